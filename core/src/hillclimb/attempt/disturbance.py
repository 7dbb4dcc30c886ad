"""Finding out whether verifiers that run at the same time change each other's scores."""

import os
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import count, islice
from math import sqrt
from statistics import median

from hillclimb.attempt.noise import Best, Measure
from hillclimb.history.statistics import agree, spread, t_exceeded

ROUNDS = 2
FALSE_ALARM = 0.002  # on each side


def disturbance(measure: Measure, best: Best, slots: int, replicate: int) -> str:
    """Measures the best alone and beside itself. Returns what differed, if anything did.

    An exact score must differ in every round, or coarse noise could pass for a disturbance.
    """
    width = min(slots, max(4, 2 * (os.cpu_count() or 1)))  # a cluster's slots are not all here
    run, replicates = partial(measure, best.files), count(replicate)

    def score_alone() -> list[float]:
        score = run(next(replicates)).score if best.history else None
        return [] if score is None else [score]

    alone: list[float] = []
    together: list[float] = []
    for _ in range(ROUNDS):
        alone += score_alone()
        with ThreadPoolExecutor(width) as pool:
            results = list(pool.map(run, islice(replicates, width)))
        if errors := [result.error for result in results if result.error]:
            return f"{len(errors)} of {width} failed when they ran together. {errors[0]}"
        scores = [result.score for result in results if result.score is not None]
        if not best.history and agree([best.score, *scores]):
            return ""
        together += scores
        alone += score_alone()
    usual = median(alone or [best.score])
    if best.history:
        series = [*best.history, *alone]
        error = 1.2 * spread(series) * sqrt(1 / max(1, len(alone)) + 1 / len(together))  # medians
        if abs(median(together) - usual) <= t_exceeded(FALSE_ALARM, len(series)) * error:
            return ""
    worst = max(together, key=lambda score: abs(score - usual))
    return f"the same program scored {usual:.6g} alone, and {worst:.6g} when {width} ran together."
