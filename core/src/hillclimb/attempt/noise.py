"""Telling a real gain from a lucky measurement."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import hypot, inf, isclose, sqrt
from statistics import fmean, stdev

from hillclimb.history.candidate import Candidate
from hillclimb.history.events import Estimate
from hillclimb.history.files import Files
from hillclimb.history.statistics import interval, t_exceeded
from hillclimb.problem.result import Measurement

FIRST_BEST_RUNS = 8  # for a noisy candidate that has no rival yet
PROMISING = 1.0  # the lead, in standard deviations of the best, that is worth a duel
FEWEST_ROUNDS, MOST_ROUNDS = 3, 10  # of a duel; each measures both sides once
FINAL_RUNS = 8
# A steady candidate can be better than an erratic best by less than the best's own spread.
STEADY = 0.25  # its deviation, at most, as a share of the best's
STEADY_RUNS = 20
FALSE_STEADY_PROMOTION = 0.01  # no stricter, as an equal candidate seldom stays steady so long
# For each round of each duel. A search holds many, so this is far below the usual 5%.
FALSE_PROMOTION = 0.0005

# Takes the replicate's number, from which a verifier may seed itself.
Measure = Callable[[Files, int], Measurement]


@dataclass(frozen=True)
class Verdict:
    measurement: Measurement  # with the score to record
    promoted: bool = False
    measurements: tuple[float, ...] = ()  # empty unless they differed


class _Unreliable(Exception):
    """A repeat failed. Its argument is that measurement."""


def judge(
    measure: Measure,
    files: Files,
    best: Candidate | None,
    sign: int,
    *,
    remeasure: bool,
    runner_up: Candidate | None = None,
) -> Verdict:
    """Scores a solution, and says whether it replaces the best. `sign` is 1 if higher is better."""
    first = measure(files, 0)
    if first.score is None:
        return Verdict(first)
    ahead = best is None or best.fitness is None or sign * first.score > best.fitness
    if not (ahead and remeasure):
        return Verdict(first, ahead)
    own = _Sample(measure, files, sign, earlier=[], seen=[sign * first.score])
    try:
        own.grow()
        # Only one that tops all the others gets the long test, or each would.
        tops_all = not runner_up or sign * first.score > (runner_up.fitness or 0.0)
        promoted = _duel(own, best, measure, sign, tops_all) if best else _settle(own)
        score = sign * fmean(own.fresh)
    except OverflowError:
        return Verdict(Measurement(error="Its scores vary, and are too large to average."))
    except _Unreliable as unreliable:
        failed = unreliable.args[0]
        return Verdict(replace(failed, error=f"It passed at first, then failed. {failed.error}"))
    if own.is_exact:
        return Verdict(first, promoted)
    # The first measurement is why there were more, so it would flatter the mean.
    scores = tuple(sign * value for value in own.fresh)
    return Verdict(replace(first, score=score), promoted, scores)


def assess(measure: Measure, files: Files, *, noisy: bool) -> Estimate | str:
    """A final figure, from measurements that decide nothing; or why there is none."""
    scores = []
    for replicate in range(1000, 1000 + FINAL_RUNS) if noisy else [0]:
        measurement = measure(files, replicate)
        if measurement.score is None:
            return str(measurement.error)
        scores.append(measurement.score)
    return Estimate(scores[0]) if _agree(scores) else Estimate(fmean(scores), interval(scores))


class _Sample:
    """One side's fitness values. Only fresh ones give its mean; all show its spread."""

    def __init__(
        self, measure: Measure, files: Files, sign: int, earlier: list[float], seen: list[float]
    ) -> None:
        self.fresh: list[float] = []
        self._measure = partial(measure, files)
        self._sign = sign
        self._earlier = earlier  # a batch of its own, as a machine's speed may have drifted since
        self._seen = seen

    def grow(self) -> None:
        measurement = self._measure(len(self._earlier) + len(self.fresh) + 1)
        if measurement.score is None:
            raise _Unreliable(measurement)
        self.fresh.append(self._sign * measurement.score)

    @property
    def is_exact(self) -> bool:
        return _agree([*self._earlier, *self._seen, *self.fresh])

    @property
    def deviation(self) -> float:
        return stdev(self._seen + self.fresh)

    def error(self) -> tuple[float, int]:
        """The standard error of the mean, and its degrees of freedom."""
        batches = [batch for batch in (self._earlier, self._seen + self.fresh) if len(batch) > 1]
        freedom = sum(len(batch) - 1 for batch in batches)
        shares = (stdev(batch) * sqrt((len(batch) - 1) / freedom) for batch in batches)
        return hypot(*shares) / sqrt(len(self.fresh)), freedom


def _settle(own: _Sample) -> bool:
    while not own.is_exact and len(own.fresh) < FIRST_BEST_RUNS:
        own.grow()
    return True


def _duel(own: _Sample, best: Candidate, measure: Measure, sign: int, tops_all: bool) -> bool:
    """Measures both sides in turn, until the lead is beyond doubt or no longer promising."""
    earlier = [sign * score for score in best.measurements]
    spread = stdev(earlier) if len(earlier) > 1 else 0.0
    record = best.fitness or 0.0
    if own.is_exact and own.fresh[0] - record > 4 * spread:
        return True
    # Most would-be bests are luck, and are dropped here before the best is run again.
    while (promising := fmean(own.fresh) - record > PROMISING * spread) and len(own.fresh) < 2:
        own.grow()
    rival = _Sample(measure, best.files, sign, earlier, seen=[])
    if promising:
        for rounds in range(FEWEST_ROUNDS, MOST_ROUNDS + 1):
            own.grow()
            lead, freedom = _lead(own, rival, record)
            if lead > t_exceeded(FALSE_PROMOTION, freedom):
                return True
            if lead < 0.3 * rounds:
                break
    while tops_all and own.deviation < STEADY * spread and fmean(own.fresh) > record:
        if len(own.fresh) >= STEADY_RUNS:
            lead, freedom = _lead(own, rival, record)
            return lead > t_exceeded(FALSE_STEADY_PROMOTION, freedom)
        own.grow()
    return False


def _lead(own: _Sample, rival: _Sample, record: float) -> tuple[float, int]:
    """Welch's t and its degrees of freedom, once the rival has been measured as often."""
    try:
        while len(rival.fresh) < len(own.fresh):
            rival.grow()
    except _Unreliable:
        return inf if fmean(own.fresh) > record else -inf, 1  # a best that fails cannot defend
    lead = fmean(own.fresh) - fmean(rival.fresh)
    errors = [own.error(), rival.error()]
    error = hypot(*(part for part, _ in errors))
    if error == 0:
        return inf if lead > 0 else -inf, 1
    return lead / error, max(1, int(1 / sum((part / error) ** 4 / n for part, n in errors)))


def _agree(values: Sequence[float]) -> bool:
    """Up to rounding, as in a sum whose order varies."""
    return isclose(min(values), max(values), rel_tol=1e-11)
