"""What `ask`, `tell` and `add` print."""

from textwrap import indent
from typing import Any

from hillclimb.history.candidate import Candidate
from hillclimb.history.run import Run
from hillclimb.selection.budget import reason_to_stop
from hillclimb.views.reader import RunReader
from hillclimb.views.summary import budget_left_words, leading_scores
from hillclimb.views.text import one_line, printable, score_format, short_path
from hillclimb.views.verdict import estimate

FEEDBACK_LINES = 12


def describe_step(reader: RunReader, step: dict[str, Any] | None) -> str:
    if step is None:
        return _ending(reader)
    name, start = step["candidate_id"], f" {step['parent_id']}" if step["parent_id"] else ""
    tell = f'hillclimb tell {short_path(reader.run_dir)} {name} --summary "the idea, in one line"'
    return printable(
        f"{step['prompt']}\n\n---\nThis is {name} ({step['operator']}{start}).\n"
        f"Edit the files in: {step['folder']}\nThen run: {tell}"
    )


def describe_result(reader: RunReader, candidate: Candidate) -> str:
    run, name = reader.run, candidate.candidate_id
    if candidate.val_score is None:
        lines = [f"{name} is {candidate.status}. {candidate.error}"]
        if tail := candidate.feedback.strip().splitlines()[-FEEDBACK_LINES:]:
            lines.append(indent("\n".join(line[:300] for line in tail), "  "))
        lines.append(best_sentence(run))
    else:
        start = run.start_of(candidate)
        score = score_format(c.val_score for c in (candidate, start, run.best) if c)
        lines = [f"{name} scores {score(candidate.val_score)}"]
        if start and start.is_scored and start is not candidate:
            lines[0] += f", against {score(start.val_score)} for {start.candidate_id}"
        if candidate is run.best:
            lines[0] += ". It is the new best."
        elif run.best and run.beats(candidate.val_score, run.best) and not candidate.pruned:
            lines[0] += f". Its lead over {run.best.candidate_id}, the best, is within the noise."
        elif run.best:
            lines[0] += (
                f". The best is still {run.best.candidate_id}, at {score(run.best.val_score)}."
            )
        if candidate.run_seconds and candidate.run_seconds >= 1:
            lines[0] += f" It ran for {candidate.run_seconds:.1f} s."
        if candidate.feedback.strip():
            said = candidate.feedback.strip().splitlines()
            more = f" (and more: hillclimb show RUN {name})" * (len(said) > 1)
            lines.append(f"The verifier says: {one_line(said[0], 400)}{more}")
    if candidate.pruned:
        lines.append("It counts for nothing, because what it comes from has been pruned.")
    if candidate.operator != "baseline":
        is_over = reason_to_stop(run, with_reserved=False)
        lines.append(_ending(reader) if is_over else f"Left: {budget_left_words(run)}.")
    return printable("\n".join(lines))


def best_sentence(run: Run) -> str:
    figure = estimate(run, run.best)
    if not (run.best and figure):
        return "No candidate has a score."
    score = score_format(leading_scores(run))
    afresh = " when it was measured afresh" * (figure.score != run.best.val_score)
    return f"The best is {run.best.candidate_id}, at {score(figure.score)}{afresh}."


def _ending(reader: RunReader) -> str:
    if out := ", ".join(sorted(reader.run.outside)):
        return f"No new step will be given. Still out, to be told: {out}."
    how = "--branch NAME, or --patch" if reader.run.is_project else "--to DIR"
    take = f"hillclimb best {short_path(reader.run_dir)} {how}"
    return f"The search is over.\n\n{reader.describe()}\nTake the best with: {take}"
