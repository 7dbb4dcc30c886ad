"""What a run came to: the figures of `--json`, and the same in sentences."""

from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from time import time
from typing import Any, Literal

from hillclimb.history.candidate import Candidate
from hillclimb.history.events import WAITING
from hillclimb.history.run import Run
from hillclimb.selection.budget import BudgetLeft, cut_off_cost, reason_to_stop
from hillclimb.views.agents import agent_figures
from hillclimb.views.text import duration, one_line, printable, score_format
from hillclimb.views.verdict import Verdict, estimate

State = Literal["running", "finished", "stopped", "killed", "waiting"]


def stop_reason(run: Run) -> str | None:
    """None while the search goes on or waits for an outside agent, and after it was killed."""
    if run.stopped:
        return None if run.stopped == WAITING else run.stopped
    # A search from Python need not be closed, and format 1 did not record every ending.
    return None if run.open_steps or (run.opened and run.problem) else reason_to_stop(run)


def stop_details(run: Run) -> str | None:
    """The reason in words; for an error, the whole of it with its cure."""
    if (reason := stop_reason(run)) is None:
        return None
    words = {
        "stopped": "it was asked to stop.",
        "interrupted": "it was interrupted.",
        "target": "the target is reached.",
        "plateau": f"{run.config.get('plateau')} attempts in a row gave no new best.",
        "rescored": "every candidate has been scored again.",
    } | {name: f"the budget of {name} is spent." for name in ("attempts", "time", "cost")}
    return (run.stop and run.stop.details) or words.get(reason, reason.removeprefix("error: "))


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


def leading_scores(run: Run) -> list[float | None]:
    """Those that a summary may show side by side."""
    finalists = [c for c in (run.baseline, run.best) if c]
    fresh = [figure.score for c in finalists if (figure := estimate(run, c))]
    given = run.problem.baseline_score if run.problem else None
    return [*fresh, *(c.val_score for c in finalists), given]


def summary(run: Run, run_dir: Path | None, state: State) -> dict[str, Any]:
    best, left = run.best, BudgetLeft.of(run)
    # The next resume will charge the calls that a kill has cut off.
    cut_off = run.reservations.values() if state == "killed" else ()
    cost = (run.usage.cost_usd or 0.0) + sum(cut_off_cost(run, call) or 0.0 for call in cut_off)
    since = run.opened if state == "running" else (run.stop and run.stop.time) or run.time
    figures: dict[str, Any] = {
        "run_dir": run_dir and str(run_dir),
        "attempts": run.attempts - sum(s.operator != "baseline" for s in run.open_steps.values()),
        "state": state,
        "state_since": since,
        "last_event_time": run.time,
        "stop_reason": stop_reason(run),
        "stop_details": stop_details(run),
        "best_id": best and best.candidate_id,
        "cost_usd": round(cost, 10),
        "input_tokens": run.usage.input_tokens,
        "output_tokens": run.usage.output_tokens,
        "seconds": round(max(run.elapsed, run.seconds), 4),
        "budget": {key: getattr(run.limit, key) for key in ("attempts", "seconds", "cost_usd")},
        "budget_left": {
            "attempts": left.attempts_left,
            "seconds": left.seconds_left,
            "cost_usd": left.cost_left,
        },
        "open_steps": [_open_step(run, name) for name in run.open_steps],
        "hints": list(run.hints),
        "pruned": dict(run.prunes),
        "agents": agent_figures(run),
    }
    verdict = Verdict.of(run)
    sides = {"baseline": (run.baseline, verdict.baseline), "best": (best, verdict.best)}
    for name, (candidate, score) in sides.items():
        holdout = estimate(run, candidate, "holdout")
        figures[f"{name}_score"] = score and score.score
        figures[f"{name}_interval"] = score and score.interval
        figures[f"{name}_holdout_score"] = holdout and holdout.score
    return figures | verdict.figures()


def _open_step(run: Run, name: str) -> dict[str, Any]:
    step = run.open_steps[name]
    return {
        "candidate_id": name,
        "operator": step.operator,
        "parent_id": step.parent_id,
        "agent": step.agent,
        "doing": "scoring" if name in run.written else "out" if name in run.outside else "writing",
        "since": run.since.get(name) or None,
    }


def describe(run: Run, state: State) -> str:
    """The summary for a person, safe to print."""
    figures = summary(run, None, state)
    best, score = run.best, score_format(leading_scores(run))
    lines = [f"{_effort(run, figures)} {_status(run, figures)}", str(Verdict.of(run))]
    for name, candidate in (("baseline", run.baseline), ("best", best)):
        if candidate and (name == "baseline" or candidate is not run.baseline):
            lines.append(f"  {name:<9} {candidate.candidate_id}  {_scores(run, candidate, score)}")
    if figures["best_interval"]:
        lines.append(
            "  These were measured afresh at the end, so they differ from the search's scores."
        )
    for label, reference in run.problem.reference_lines.items() if run.problem else ():
        lines.append(f"  reference {one_line(label)}: {score(reference)}")
    ranked = run.journal.ranked_candidates()
    is_installed = run.problem and run.problem.relative_source is None  # so its verifier works
    if not is_installed and len(ranked) > 3 and ranked[0].val_score == ranked[-1].val_score:
        lines.append("All scores are equal. Check that the verifier runs $HILLCLIMB_SOLUTION.")
    return printable("\n".join(lines))


def budget_left_words(run: Run, passed: float = 0.0) -> str:
    """`passed` is the time that the search has run on since its last event."""
    left = BudgetLeft.of(run)
    parts = []
    if left.attempts_left is not None:
        parts.append(f"{left.attempts_left:,} of {run.limit.attempts:,} attempts")
    if left.seconds_left is not None:
        seconds = max(0.0, left.seconds_left - passed)
        parts.append(f"{duration(seconds)} of {duration(run.limit.seconds or 0)}")
    if left.cost_left is not None:
        parts.append(f"${left.cost_left:,.2f} of ${run.limit.cost_usd:,.2f}")
    return ", ".join(parts)


def _effort(run: Run, figures: dict[str, Any]) -> str:
    attempts = [c.status for c in run.candidates if c.operator != "baseline"]
    details = [
        f"{n} {status}" for status in ("failing", "abandoned") if (n := attempts.count(status))
    ]
    if run.usage.cost_usd is not None or figures["cost_usd"]:
        details.append(f"${figures['cost_usd']:,.4f}".replace("$0.0000", "$0"))
    if tokens := run.usage.input_tokens + run.usage.output_tokens:
        details.append(f"{tokens:,} tokens")
    count, bracket = figures["attempts"], f" ({', '.join(details)})" if details else ""
    return f"{count} attempt{'s' * (count != 1)} in {duration(figures['seconds'])}{bracket}."


def _status(run: Run, figures: dict[str, Any]) -> str:
    state, moment = figures["state"], figures["state_since"]
    when = f"{datetime.fromtimestamp(moment):%Y-%m-%d %H:%M:%S}" if moment else "an unknown time"
    age = max(0.0, time() - run.time) if state == "running" and run.time else 0.0
    left = f"Left: {budget_left_words(run, age)}."
    if state == "running":
        return f"Running since {when}; its last event was {duration(age)} ago. {left}"
    if state == "waiting":
        return f"Waiting for an outside agent since {when}. {left}"
    if state == "killed":
        return f"Killed; its last event was at {when}. It can be resumed. {left}"
    if state == "stopped":
        return f"Stopped at {when}: {figures['stop_details']}"
    return f"Finished: {one_line(figures['stop_details'], 300)}"


def _scores(run: Run, candidate: Candidate, score: Callable[[float], str]) -> str:
    parts = []
    for split in ("validation", "holdout"):
        assessed = run.final(candidate, split)
        if figure := estimate(run, candidate, split):
            parts.append(f"{split} {score(figure.score)}")
            if figure.interval:
                parts[-1] += f" (95% interval {' to '.join(map(score, figure.interval))})"
            elif split == "validation" and not assessed and len(set(candidate.measurements)) > 1:
                parts[-1] += " (noisy; measured afresh when the search ends)"
        if assessed and assessed.error:
            parts.append(f"it failed its final {split} run: {one_line(assessed.error)}")
    return ", ".join(parts) or candidate.status
