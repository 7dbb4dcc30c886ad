"""The scores that a search reports: measured afresh, so that they played no part in any choice."""

from collections.abc import Sequence
from statistics import fmean

from hillclimb.attempt.noise import MOST_PAIRS, Measure
from hillclimb.history.events import Estimate
from hillclimb.history.files import Files
from hillclimb.history.statistics import agree, interval

FEWEST_ROUNDS = 8
EARLY_STOP = 0.002  # so strict that the 95% interval needs no correction (Haybittle and Peto)


def assess(
    measure: Measure,
    finalists: Sequence[Files],
    expected: Sequence[float],
    replicate: int,
    *,
    noisy: bool,
) -> tuple[list[Estimate | str], Estimate | None]:
    """Each finalist's figure or error, and by how much the first is above the second.

    They are measured in turn, each round in the other order. One round is enough unless they are
    `noisy`, or do not give the `expected` scores.
    """
    scores: list[list[float]] = [[] for _ in finalists]
    errors: dict[int, str] = {}
    order = list(range(len(finalists)))
    for rounds in range(1, MOST_PAIRS + 1):
        for n in (n for n in order if n not in errors):
            measurement = measure(finalists[n], replicate)
            if measurement.score is None:
                errors[n] = str(measurement.error)
            else:
                scores[n].append(measurement.score)
        order, replicate = order[::-1], replicate + 1
        noisy = noisy or not all(agree([e, *own]) for e, own in zip(expected, scores, strict=False))
        is_paired = len(finalists) == 2 and not errors
        differences = [a - b for a, b in zip(*scores, strict=True)] if is_paired else []
        if not noisy or (rounds >= FEWEST_ROUNDS and rounds % 2 == 0 and _is_clear(differences)):
            break
    figures = [errors.get(n) or _estimate(own) for n, own in enumerate(scores)]
    return figures, _estimate(differences) if differences else None


def _is_clear(differences: Sequence[float]) -> bool:
    bounds = interval(differences, EARLY_STOP)
    return not (bounds and bounds[0] < 0 < bounds[1])


def _estimate(values: Sequence[float]) -> Estimate:
    return Estimate(values[0]) if agree(values) else Estimate(fmean(values), interval(values))
