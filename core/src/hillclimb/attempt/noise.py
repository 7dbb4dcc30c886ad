"""Telling a real gain from a lucky measurement: a sequential paired t-test, with futility stops.

Only the t-test promotes, and it uses only pairs that were measured for it. Everything else here,
such as the spread and the best's present level, decides when to give up. So an error in those can
cost runs or miss a gain, but cannot report a false one.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import count, pairwise
from math import hypot, inf, log, sqrt
from statistics import fmean, median

from hillclimb.history.files import Files
from hillclimb.history.statistics import FAR, agree, deviation, level, spread, t_exceeded
from hillclimb.problem.result import Measurement

EXACT_RUNS = 5  # that must agree before the first best counts as exact
CALIBRATION_RUNS = 10  # of a best that turns out to be noisy
SCREEN_RUNS = 6
FEWEST_PAIRS, MOST_PAIRS = 4, 120
FALSE_PROMOTION = 0.0001  # at each look; a search holds many, so this is far below the usual 5%
SCREEN_ODDS, TEST_ODDS = 5, 12  # against the sought gain, at which a candidate is dropped
PASSING_ODDS = 7  # for it, at which the screen ends and the test starts
SOUGHT, LEAST_SOUGHT = 2.0, 0.65  # standard deviations
SHARE_OF_COST, SHARE_OF_TIMING = 0.2, 0.1
BURSTS = 3  # a busy machine slows several runs in a row, so a very noisy timing says less
STEADY = 0.2  # of the best's deviation: the most that a steady leader varies, the least it leads

# Takes the replicate's number, from which a verifier may seed itself.
Measure = Callable[[Files, int], Measurement]


@dataclass(frozen=True)
class Best:
    """The candidate to beat."""

    files: Files
    score: float  # as recorded
    history: tuple[float, ...] = ()  # its latest measurements; none if they all gave that score
    runner_up: float | None = None  # the top score of the others


@dataclass(frozen=True)
class Rule:
    sign: int  # 1 if higher is better
    replicate: int = 1  # the first that the best has not been measured with
    repeats: int = 1  # in which a lead over an exact best must be the same; 0 repeats nothing
    is_timing: bool = False

    def sought_gain(self, history: Sequence[float]) -> float:
        """The gain that the test is sized to find, given the best's measurements.

        On a busy machine two standard deviations of a time can be half of it, so for a cost that
        is to fall, more runs are spent to find a smaller gain.
        """
        noise, share = spread(history), inf
        if min(history) > 0 and (self.is_timing or self.sign < 0):
            share = median(history) * (SHARE_OF_TIMING if self.is_timing else SHARE_OF_COST)
        return max(LEAST_SOUGHT * noise, min(SOUGHT * noise, share))


@dataclass(frozen=True)
class Judgement:
    measurement: Measurement  # with the score to record
    promoted: bool = False
    measurements: tuple[float, ...] = ()  # empty for an exact score, and for a single one
    of_best: tuple[float, ...] = ()  # taken beside them; empty while the best is exact


class _Failed(Exception):
    """A repeat failed. The argument is its measurement."""


def judge(measure: Measure, files: Files, best: Best | None, rule: Rule) -> Judgement:
    """Scores a solution, and says whether it replaces the best."""
    first = measure(files, 0)
    if first.score is None:
        return Judgement(first)
    try:
        if best:
            return _Contest(measure, files, first.score, best, rule).judgement(first)
        scores = _calibrate(measure, files, first.score, 1, EXACT_RUNS if rule.repeats else 1)
        return Judgement(replace(first, score=fmean(scores or [first.score])), True, scores)
    except OverflowError:
        return Judgement(Measurement(error="Its scores vary, and are too large to average."))
    except _Failed as failure:
        failed = failure.args[0]
        return Judgement(replace(failed, error=f"It passed at first, then failed. {failed.error}"))


def recheck(measure: Measure, best: Best, replicate: int) -> tuple[float, ...]:
    """Measures an exact best once more. If it is exact no longer, returns new measurements."""
    try:
        return _calibrate(measure, best.files, best.score, replicate, 2)[1:]
    except _Failed:
        return ()  # a broken verifier is noticed when candidates fail too


def _calibrate(
    measure: Measure, files: Files, first: float, replicate: int, exact_runs: int
) -> tuple[float, ...]:
    """Enough scores to show their spread; none if `exact_runs` of them agree."""
    scores, replicates = [first], count(replicate)
    while len(scores) < (exact_runs if agree(scores) else CALIBRATION_RUNS):
        scores.append(_score(measure, files, next(replicates)))
    return () if agree(scores) else tuple(scores)


def _score(measure: Measure, files: Files, replicate: int) -> float:
    measurement = measure(files, replicate)
    if measurement.score is None:
        raise _Failed(measurement)
    return measurement.score


def _evidence_against(sought: float, lead: float, error: float) -> float:
    """Wald's log likelihood ratio of no gain to the sought gain, given a lead and its error."""
    if not error:
        return -inf if lead > 0 else inf
    return (sought / 2 - lead) / error * (sought / error)


class _Contest:
    """One candidate against the best."""

    def __init__(
        self, measure: Measure, files: Files, first: float, best: Best, rule: Rule
    ) -> None:
        self._measure, self._files, self._best, self._rule = measure, files, best, rule
        self._replicates = count(rule.replicate)
        self._first = first
        self._own = [first]
        self._of_best: list[float] = []
        self._pairs: list[tuple[float, float]] = []  # the candidate's score and the best's
        self._evidence = 0.0  # against a gain, from the screen

    def judgement(self, first: Measurement) -> Judgement:
        best = self._best
        if not (best.history and self._rule.repeats):
            ahead = self._lead(self._first, best.score) > 0
            if not ahead or self._repeats_agree():
                return Judgement(first, ahead)
        promoted = (not best.history or self._screen()) and self._test()
        if self._pairs:  # the earlier runs are why there were more, so they would flatter it
            self._own = [own for own, _ in self._pairs]
        return Judgement(
            replace(first, score=self._comparable_score(promoted)),
            promoted,
            tuple(self._own) if len(self._own) > 1 else (),
            tuple(self._of_best) if best.history or not agree(self._history()) else (),
        )

    def _repeats_agree(self) -> bool:
        """More than one repeat is asked for while there is doubt, and then the best has one too."""
        while len(self._own) <= self._rule.repeats and agree(self._own):
            self._own.append(self._measure_own(next(self._replicates)))
        if self._rule.repeats > 1 and agree(self._own):
            self._measure_best(next(self._replicates))
        return agree(self._own) and agree(self._history())

    def _screen(self) -> bool:
        """Whether it is worth a test. Most are not, and cost one or two runs and one of the best.

        A score of either that is far from the usual may be a hiccup, and is taken again.
        """
        latest = self._measure_best(next(self._replicates))
        noise = spread(self._history())
        if abs(latest - level(self._best.history)[0]) > FAR * noise:
            self._measure_best(next(self._replicates))
        if self._lead(self._first, level(self._history())[0]) < -FAR * noise:
            self._own = [self._measure_own(next(self._replicates))]
        while True:
            theirs, their_error = level(self._history())
            lead = self._lead(fmean(self._own), theirs)
            error = hypot(noise / sqrt(len(self._own)), their_error)
            sought = self._rule.sought_gain(self._history())
            self._evidence = _evidence_against(sought, lead, error)
            if self._rule.is_timing and sought < SOUGHT * spread(self._history()):
                self._evidence /= BURSTS
            if self._evidence > log(SCREEN_ODDS) and not self._is_steady_leader(self._own):
                return False
            if len(self._own) == SCREEN_RUNS or self._evidence < -log(PASSING_ODDS):
                return True
            if len(self._own) == SCREEN_RUNS // 2:
                self._measure_best(next(self._replicates))
            self._own.append(self._measure_own(next(self._replicates)))

    def _test(self) -> bool:
        """Both are measured in turn, with the same replicate, and each pair in the other order."""
        while len(self._pairs) < MOST_PAIRS:
            replicate = next(self._replicates)
            if len(self._pairs) % 2:
                own, theirs = self._measure_own(replicate), self._measure_best(replicate)
            else:
                theirs, own = self._measure_best(replicate), self._measure_own(replicate)
            self._pairs.append((own, theirs))
            if (outcome := self._look()) is not None:
                return outcome
        return False

    def _look(self) -> bool | None:
        """Whether the pairs so far promote the candidate; None if more are needed.

        Outlying differences are clipped, alike on both sides of zero, which keeps the test valid.
        Coarse differences can all be equal by chance, so their deviation has a floor.
        """
        raw, number = [self._lead(*pair) for pair in self._pairs], len(self._pairs)
        usual = sqrt(2) * spread(self._history())
        limit = max(2.5 * usual, 2 * median(abs(lead) for lead in raw))
        leads = [max(-limit, min(lead, limit)) for lead in raw]
        lead, seen = fmean(leads), deviation(leads)
        if number >= FEWEST_PAIRS and sum(raw) > 0:
            error = max(seen, usual / 2) / sqrt(number)
            if lead > t_exceeded(FALSE_PROMOTION, number - 1) * error:
                return True
        own = [score for score, _ in self._pairs]
        sought = self._rule.sought_gain(self._history() if usual else own)  # whichever varies
        sought = max(sought, LEAST_SOUGHT * seen / sqrt(2))
        evidence = _evidence_against(sought, lead, max(seen, usual) / sqrt(number))
        is_futile = max(0.0, self._evidence) + evidence > log(TEST_ODDS)
        goes_on = not is_futile or (number == 1 and not usual) or self._is_steady_leader(own)
        return None if goes_on else False

    def _is_steady_leader(self, own: Sequence[float]) -> bool:
        """A steady candidate can beat a best that often slips, though their usual scores are equal.

        Only many pairs show that, so one that tops all other scores is tested while it is steady.
        """
        history, runner_up = self._history(), self._best.runner_up
        margin = STEADY * deviation(history)
        jitter = hypot(*(b - a for a, b in pairwise(history))) / sqrt(2 * len(history))
        return (
            (runner_up is None or self._lead(self._first, runner_up) > 0)
            and self._lead(median(history), fmean(history)) > margin
            and self._lead(fmean(own), fmean(history)) > margin
            and deviation([self._first, *own]) < STEADY * jitter  # in which drift does not count
        )

    def _comparable_score(self, promoted: bool) -> float:
        """Its mean, corrected by as much as the best's scores have clearly moved from its record.

        A new best's score must in any case beat the old one's. An exact score does not drift.
        """
        mean, record, history = fmean(self._own), self._best.score, self._history()
        noise, (now, error) = spread(history), level(history)
        if len(theirs := [score for _, score in self._pairs]) > 1:
            now, error = fmean(theirs), max(noise, deviation(theirs)) / sqrt(len(theirs))
        has_moved = abs(now - record) > 3 * hypot(error, noise / sqrt(CALIBRATION_RUNS))
        is_exact = len(theirs) > 2 and agree(self._own) and not agree(theirs)
        if (has_moved and not is_exact) or (promoted and self._lead(mean, record) <= 0):
            scales = min(mean, now, record) > 2 * noise  # as a time does
            return mean * (record / now) if scales else mean + (record - now)
        return mean

    def _lead(self, score: float, other: float) -> float:
        return 0.0 if agree([score, other]) else self._rule.sign * (score - other)

    def _measure_own(self, replicate: int) -> float:
        return _score(self._measure, self._files, replicate)

    def _measure_best(self, replicate: int) -> float:
        """If the best fails now, its level stands in: that is no fault of the candidate's."""
        score = self._measure(self._best.files, replicate).score
        if score is None:
            return level(self._history())[0]
        self._of_best.append(score)
        return score

    def _history(self) -> list[float]:
        return [*(self._best.history or [self._best.score]), *self._of_best]
