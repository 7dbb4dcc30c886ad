"""What a run came to: the figures of `--json`, and the same in sentences."""

from pathlib import Path
from typing import Any, Literal

from hillclimb.history.candidate import Candidate
from hillclimb.history.events import WAITING, Estimate
from hillclimb.history.run import Run
from hillclimb.selection.budget import BudgetLeft
from hillclimb.views.text import number, one_line, printable

State = Literal["running", "finished", "stopped", "killed", "waiting"]


def stop_reason(run: Run) -> str | None:
    """None while the search goes on or waits for an outside agent, and after it was killed."""
    if run.stopped:
        return None if run.stopped == WAITING else run.stopped
    return None if run.open_steps or run.opened else BudgetLeft.of(run).spent


def state_of(run: Run, *, locked: bool) -> State:
    """`locked` says whether a process is writing to the run."""
    if run.stopped == WAITING:
        return "waiting"
    if locked and not run.stopped:
        return "running"
    if (reason := stop_reason(run)) is None:
        return "killed"
    cut_short = reason in ("interrupted", "stopped") or reason.startswith("error: ")
    return "stopped" if cut_short else "finished"


def estimate(run: Run, candidate: Candidate | None, split: str = "validation") -> Estimate | None:
    """The figure to report: from fresh measurements, if the score was noisy."""
    if candidate is None:
        return None
    assessed = run.assessed.get((candidate.candidate_id, split))
    if assessed and assessed.estimate:
        return assessed.estimate
    if split == "validation" and candidate.val_score is not None:
        return Estimate(candidate.val_score)
    return None


def summary(run: Run, run_dir: Path | None, state: State) -> dict[str, Any]:
    best = run.journal.best_candidate()
    figures: dict[str, Any] = {
        "run_dir": run_dir and str(run_dir),
        "attempts": run.attempts - len(run.open_steps),
        "state": state,
        "stop_reason": stop_reason(run),
        "best_id": best and best.candidate_id,
        "cost_usd": round(run.usage.cost_usd or 0.0, 10),
        "input_tokens": run.usage.input_tokens,
        "output_tokens": run.usage.output_tokens,
        "seconds": run.seconds,
    }
    for name, candidate in (("baseline", run.baseline), ("best", best)):
        score, holdout = estimate(run, candidate), estimate(run, candidate, "holdout")
        figures[f"{name}_score"] = score and score.score
        figures[f"{name}_interval"] = score and score.interval
        figures[f"{name}_holdout_score"] = holdout and holdout.score
    if run.baseline is None and run.problem:
        figures["baseline_score"] = run.problem.baseline_score
    return figures


def describe(run: Run, state: State) -> str:
    """The summary for a person, safe to print."""
    figures = summary(run, None, state)
    best = run.journal.best_candidate()
    metric = one_line(run.problem.metric) if run.problem else "score"
    direction = "higher" if run.higher_is_better else "lower"
    lines = [_effort(run, figures), f"{_verdict(run, figures, metric)} ({direction} is better)."]
    for name, candidate in (("baseline", run.baseline), ("best", best)):
        if candidate and (name == "baseline" or candidate is not run.baseline):
            lines.append(f"  {name:<9} {candidate.candidate_id}  {_scores(run, candidate)}")
    for label, score in run.problem.reference_lines.items() if run.problem else ():
        lines.append(f"  reference {one_line(label)}: {number(score)}")
    ranked = run.journal.ranked_candidates()
    if len(ranked) > 3 and ranked[0].val_score == ranked[-1].val_score:
        lines.append("All scores are equal. Check that the verifier runs $HILLCLIMB_SOLUTION.")
    return printable("\n".join(lines))


def _effort(run: Run, figures: dict[str, Any]) -> str:
    attempts = [c for c in run.journal.finished_candidates() if c.operator != "baseline"]
    details = [
        f"{count} {status}"
        for status in ("failing", "abandoned")
        if (count := sum(candidate.status == status for candidate in attempts))
    ]
    if run.usage.cost_usd is not None:
        details.append(f"${run.usage.cost_usd:,.4f}".replace("$0.0000", "$0"))
    if tokens := run.usage.input_tokens + run.usage.output_tokens:
        details.append(f"{tokens:,} tokens")
    reason = figures["stop_reason"]
    if reason in ("attempts", "time", "cost"):
        ending = f"The budget of {reason} is spent."
    else:
        ending = (
            f"Stopped: {one_line(reason.removeprefix('error: '))}"
            if reason
            else "Still going, or ready to resume."
        )
    noun = "attempt" if len(attempts) == 1 else "attempts"
    bracket = f" ({', '.join(details)})" if details else ""
    return f"{len(attempts)} {noun} in {run.seconds:,.0f} s{bracket}. {ending}"


def _verdict(run: Run, figures: dict[str, Any], metric: str) -> str:
    before, after = figures["baseline_score"], figures["best_score"]
    if after is None:
        return f"No candidate has a {metric} yet"
    if before is None:
        return f"The best {metric} is {number(after)}"
    if run.fitness(after) <= run.fitness(before):
        return f"Nothing beat the baseline's {metric} of {number(before)}"
    gain = abs(after - before)
    share = f" or {100 * gain / abs(before):.3g}%" if before and gain < 9 * abs(before) else ""
    return f"{metric} improved from {number(before)} to {number(after)}, by {number(gain)}{share}"


def _scores(run: Run, candidate: Candidate) -> str:
    parts = []
    for split in ("validation", "holdout"):
        assessed = run.assessed.get((candidate.candidate_id, split))
        if figure := estimate(run, candidate, split):
            parts.append(f"{split} {number(figure.score)}")
            if figure.interval:
                parts[-1] += f" (95% interval {' to '.join(map(number, figure.interval))})"
            elif split == "validation" and not assessed and len(set(candidate.measurements)) > 1:
                parts[-1] += " (noisy; measured afresh when the search ends)"
        if assessed and assessed.error:
            parts.append(f"it failed its final {split} run: {one_line(assessed.error)}")
    return ", ".join(parts) or candidate.status
