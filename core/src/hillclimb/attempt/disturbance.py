"""Finding out whether verifiers that run at the same time change each other's scores."""

import os
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from math import sqrt
from statistics import median

from hillclimb.attempt.noise import Best, Measure
from hillclimb.history.statistics import agree, spread, t_exceeded

ROUNDS = 2
FALSE_ALARM = 0.002  # on each side


def disturbance(measure: Measure, best: Best, slots: int, replicate: int) -> str:
    """Measures the best alone and beside itself. Returns what differed, if anything did."""
    width = min(slots, max(4, 2 * (os.cpu_count() or 1)))  # a cluster's slots are not all here
    alone: list[float | None] = []
    together: list[float] = []
    for _ in range(ROUNDS if best.history else 1):
        numbers = range(replicate, replicate := replicate + width + 2)
        alone += [measure(best.files, numbers[0]).score] if best.history else []
        with ThreadPoolExecutor(width) as pool:
            results = list(pool.map(partial(measure, best.files), numbers[1:-1]))
        if failed := [result.error for result in results if result.error]:
            return f"{len(failed)} of {width} failed when they ran together. {failed[0]}"
        together += [result.score for result in results if result.score is not None]
        alone += [measure(best.files, numbers[-1]).score] if best.history else []
    scores = [score for score in alone if score is not None] or [best.score]
    if best.history:
        series = [*best.history, *scores]
        error = 1.2 * spread(series) * sqrt(1 / len(scores) + 1 / len(together))  # of medians
        shift = abs(median(together) - median(scores))
        differs = shift > t_exceeded(FALSE_ALARM, len(series) - 1) * error
    else:
        differs = not agree([best.score, *together])
    if not differs:
        return ""
    furthest = max(together, key=lambda score: abs(score - median(scores)))
    return f"the score is {median(scores):.6g} alone, and as far off as {furthest:.6g} in {width}."
