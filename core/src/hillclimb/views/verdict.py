"""Whether a search made things better: the figures, and the sentences that every view uses."""

from dataclasses import dataclass
from math import hypot
from typing import Any, Self

from hillclimb.history.candidate import Candidate
from hillclimb.history.events import Assessed, Estimate
from hillclimb.history.run import Run
from hillclimb.history.statistics import agree
from hillclimb.views.text import number, one_line, score_format

JUMP = 10  # times the largest earlier gain; squared where there is only one to go by


def estimate(run: Run, candidate: Candidate | None, split: str = "validation") -> Estimate | None:
    """The figure to report: the final measurement if there is one, else the search's score."""
    if candidate is None:
        return None
    if (final := run.final(candidate, split)) and final.estimate:
        return final.estimate
    if split == "validation" and candidate.val_score is not None:
        return Estimate(candidate.val_score)
    return None


@dataclass(frozen=True)
class Verdict:
    """A candidate against the baseline. `str` gives the warnings, and then the headline."""

    headline: str
    warnings: tuple[str, ...] = ()
    baseline: Estimate | None = None
    best: Estimate | None = None
    improved: bool = False  # there is a gain, and no final measurement has failed to confirm it
    gain: float | None = None  # positive for the better; None if it is not confirmed
    gain_interval: tuple[float, float] | None = None  # 95%; only from a final measurement
    holdout_confirms: bool | None = None  # None until the holdout has been scored
    worth_a_look: tuple[str, ...] = ()  # the ids of new bests whose gain dwarfs all earlier ones

    @classmethod
    def of(cls, run: Run, candidate: Candidate | None = None) -> Self:
        """Of the best, by default. Only the best has a final measurement."""
        return cls(**_Case(run, candidate or run.best).findings())

    def figures(self) -> dict[str, Any]:
        """The keys that it adds to `--json`."""
        names = ("improved", "gain", "gain_interval", "holdout_confirms")
        return {name: getattr(self, name) for name in names} | {
            "worth_a_look": list(self.worth_a_look),
            "warnings": list(self.warnings),
        }

    def __str__(self) -> str:
        return " ".join([*self.warnings, self.headline])


class _Case:
    def __init__(self, run: Run, candidate: Candidate | None) -> None:
        self._run, self._candidate = run, candidate
        self._metric = one_line(run.problem.metric) if run.problem else "score"
        self._own, self._base = self._finals("validation")
        self._is_final = all(f and f.estimate for f in (self._own, self._base))
        self._after, self._before = estimate(run, candidate), estimate(run, run.baseline)
        if run.baseline and not self._is_final:  # a final figure compares only with its partner
            self._after, self._before = map(_searched, (candidate, run.baseline))
        elif not run.baseline and run.problem and run.problem.baseline_score is not None:
            self._before = Estimate(run.problem.baseline_score)
        self._score = score_format(f.score for f in (self._before, self._after) if f)

    def findings(self) -> dict[str, Any]:
        run, candidate, before, after = self._run, self._candidate, self._before, self._after
        gain = self._gain(after, before, self._own if self._is_final else None)
        confirms, holdout_warning = self._holdout()
        name = candidate and candidate.candidate_id
        jumps = {n: text for n, text in _jumps(run).items() if n == name or candidate is run.best}
        failures = [
            f"{final.candidate_id} failed its final run: {_sentence(final.error)}"
            for final in dict.fromkeys((self._own, self._base))
            if final and final.error
        ]
        was_tested = bool(candidate and (candidate.promoted or not run.noisy))
        is_doubted = confirms is False or bool(self._own and self._own.error) or not was_tested
        improved = bool(gain and _is_positive(gain)) and not is_doubted
        direction = "higher" if run.higher_is_better else "lower"
        return {
            "headline": f"{self._headline(gain, improved)} ({direction} is better).",
            "warnings": (*filter(None, [holdout_warning]), *failures, *jumps.values()),
            "baseline": before,
            "best": after,
            "improved": improved,
            "gain": gain.score if gain and (improved or gain.score <= 0) else None,
            "gain_interval": gain and gain.interval,
            "holdout_confirms": confirms,
            "worth_a_look": tuple(jumps),
        }

    def _headline(self, gain: Estimate | None, improved: bool) -> str:
        run, metric, score = self._run, self._metric, self._score
        if self._after is None:
            return f"It has no {metric}" if self._candidate else f"No candidate has a {metric} yet"
        if self._before is None or gain is None:
            which = "The best" if self._candidate is run.best else "Its"
            return f"{which} {metric} is {score(self._after.score)}"
        before = self._before.score
        if self._candidate is run.baseline and len(run.finished) == 1:
            return f"The baseline's {metric} is {score(before)}"
        if self._candidate is run.best and gain.score <= 0 and not gain.interval:
            return f"Nothing beat the baseline's {metric} of {score(before)}"
        change = f"from {score(before)} to {score(self._after.score)}"
        bounds = gain.interval and " to ".join(number(bound, 3) for bound in gain.interval)
        if not improved:
            doubt = f", and the gain's 95% interval is {bounds}" if bounds else ""
            return f"No gain is confirmed: in validation, {metric} went {change}{doubt}"
        text = f"{metric} improved {change}, by {number(gain.score, 3 if bounds else 6)}"
        if before and gain.score < 9 * abs(before):
            text += f" or {100 * gain.score / abs(before):.3g}%"
        if bounds:
            return f"{text}, with a 95% interval of {bounds}"
        is_noisy = self._candidate and not agree(self._candidate.measurements)
        return f"{text}, by the search's own figures" if is_noisy and not self._is_final else text

    def _holdout(self) -> tuple[bool | None, str]:
        own, base = self._finals("holdout")
        if own is None:
            return None, ""
        name, lead = own.candidate_id, "The holdout does not confirm the result"
        if own.estimate is None:
            return False, f"{lead}: {name} failed there. {_sentence(own.error)}"
        gain = self._gain(own.estimate, base.estimate if base else None, own)
        if own is base or not (gain and base and base.estimate) or _is_positive(gain):
            return True, ""
        scores = (own.estimate.score, base.estimate.score)
        after, before = map(score_format(scores), scores)
        how = "no better than" if gain.score == 0 else "within the noise of"
        how = "worse than" if gain.score < 0 and _is_positive(_scaled(gain, -1)) else how
        return False, f"{lead}: there {name} scores {after}, {how} the baseline's {before}."

    def _finals(self, split: str) -> tuple[Assessed | None, Assessed | None]:
        run, best = self._run, self._run.best
        if best is None or best is not self._candidate:
            return None, None
        return run.final(best, split), run.final(run.baseline, split) if run.baseline else None

    def _gain(
        self, after: Estimate | None, before: Estimate | None, final: Assessed | None
    ) -> Estimate | None:
        if after is None or before is None:
            return None
        if self._candidate is self._run.baseline or not (
            after.interval or before.interval or not agree([after.score, before.score])
        ):
            return Estimate(0.0)
        difference = (final and final.difference) or _unpaired(after, before)
        return _scaled(difference, 1 if self._run.higher_is_better else -1)


def _searched(candidate: Candidate | None) -> Estimate | None:
    return None if not candidate or candidate.val_score is None else Estimate(candidate.val_score)


def _unpaired(after: Estimate, before: Estimate) -> Estimate:
    """For a baseline that is only a number, and for runs of format 1."""
    difference = after.score - before.score
    margin = hypot(*(f.interval[1] - f.score for f in (after, before) if f.interval))
    return Estimate(difference, (difference - margin, difference + margin) if margin else None)


def _scaled(figure: Estimate, sign: int) -> Estimate:
    low, high = sorted(sign * bound for bound in figure.interval or (0, 0))
    return Estimate(sign * figure.score, (low, high) if figure.interval else None)


def _is_positive(gain: Estimate) -> bool:
    return (gain.interval[0] if gain.interval else gain.score) > 0


def _sentence(error: str | None) -> str:
    return one_line(error or "", 200).rstrip(".") + "."


def _jumps(run: Run) -> dict[str, str]:
    """A sentence for each new best whose gain is far beyond all earlier ones."""
    found, largest = {}, 0.0
    for earlier, (name, gain) in enumerate(list(run.records.gains().items())[1:]):
        if largest and gain > largest * (JUMP if earlier > 1 else JUMP**2):
            found[name] = (
                f"{name} is worth a look: it gained {gain / largest:,.0f} times as much as "
                f"any candidate before it."
            )
        largest = max(largest, gain)
    return found
