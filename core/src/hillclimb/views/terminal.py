"""What `show` prints: a run, or one candidate."""

import json
from collections.abc import Callable, Iterator, Mapping
from difflib import unified_diff
from statistics import fmean
from textwrap import indent
from time import time
from typing import Any

from hillclimb.history.candidate import Candidate
from hillclimb.history.files import Files, changed_paths
from hillclimb.history.run import Run
from hillclimb.history.statistics import agree
from hillclimb.views import family
from hillclimb.views.export import record
from hillclimb.views.reader import RunReader
from hillclimb.views.summary import State, describe, summary
from hillclimb.views.text import aligned, duration, number, one_line, printable, score_format
from hillclimb.views.verdict import Verdict

TOP = 5
TREE_ROWS = 50


def overview(run: Run, state: State, *, whole_tree: bool = False) -> str:
    journal = run.journal
    parts = [describe(run, state)]
    parts += [
        _section(title, "\n".join(rows)) for title, rows in _lists(run, state).items() if rows
    ]
    if top := journal.ranked_candidates()[:TOP]:
        score = score_format(candidate.val_score for candidate in top)
        rows = (
            f"{c.candidate_id:<7} {score(c.val_score):<11} {c.operator:<8}  "
            + one_line(c.summary or c.reason, 68)
            for c in top
        )
        title = "Top candidates" + ", by their scores in the search" * run.noisy
        parts.append(_section(title, "\n".join(rows)))
    elif failed := [c for c in journal.finished_candidates() if c.error]:
        parts.append(_section(f"The last error, of {failed[-1].candidate_id}", failed[-1].error))
    shown = run.candidates if whole_tree else family.trimmed(journal, TREE_ROWS)
    if shown:
        title = "Family tree"
        if len(shown) < (total := len(run.candidates)):
            title += f" ({len(shown)} of {total:,} candidates; --all shows every one)"
        parts.append(_section(title, "\n".join([*family.tree(journal, shown), family.LEGEND])))
    return printable("\n\n".join(parts))


def details(reader: RunReader, candidate: Candidate) -> dict[str, Any]:
    """The exported line, with the diff, the prompt and the transcript."""
    parent = reader.run.journal.get(candidate.parent_id) if candidate.parent_id else None
    return record(candidate, reader.run) | {
        "diff": "".join(_diff(parent, candidate)) if parent and candidate.files else None,
        "prompt": reader.prompt(candidate.candidate_id),
        "transcript": reader.transcript(candidate.candidate_id),
    }


def explanation(reader: RunReader, candidate: Candidate) -> str:
    journal = reader.run.journal
    facts = details(reader, candidate)
    title = f"{candidate.candidate_id}: {candidate.operator}, {candidate.status}"
    if candidate is journal.best_candidate():
        title += ", the best"
    elif candidate.pruned:
        title += ", pruned"
    relatives = {
        "parent": [journal.get(candidate.parent_id)] if candidate.parent_id else [],
        "inspirations": [journal.get(name) for name in candidate.inspiration_ids],
        "children": journal.children(candidate.candidate_id),
    }
    score = score_format(c.val_score for kin in ([candidate], *relatives.values()) for c in kin)
    usage = candidate.usage
    rows = {
        "warning": " ".join(Verdict.of(reader.run, candidate).warnings),
        "score": _score(reader.run, candidate, score),
        "idea": candidate.summary,
        "agent": candidate.agent,
        "why": candidate.reason,
        "note": candidate.climber_meta and json.dumps(candidate.climber_meta, ensure_ascii=False),
        **{
            role: one_line(
                ", ".join(f"{c.candidate_id} ({family.outcome(c, score)})" for c in kin), 400
            )
            for role, kin in relatives.items()
        },
        "metrics": _numbers(candidate.metrics),
        "instances": _numbers(candidate.instance_scores),
        "cost": usage.cost_usd is not None and f"${number(usage.cost_usd)}",
        "tokens": usage.input_tokens + usage.output_tokens
        and f"{usage.input_tokens:,} in, {usage.output_tokens:,} out",
    }
    sections = {
        "Error": candidate.error,
        "Feedback": candidate.feedback,
        "Code": facts["diff"] is None and facts["code"],
        f"Diff against {candidate.parent_id}": (facts["diff"] == "" and "No change.")
        or facts["diff"],
        "Prompt": facts["prompt"],
        "Transcript": facts["transcript"],
    }
    parts = [f"{title}\n{aligned(rows)}"]
    parts += [f"== {name} ==\n{text.rstrip()}" for name, text in sections.items() if text]
    return printable("\n\n".join(parts))


def _lists(run: Run, state: State) -> dict[str, list[str]]:
    """The steps in flight, the steering and the agents, by title."""
    figures = summary(run, None, state)
    agents = figures["agents"] if len(figures["agents"]) > 1 else {}
    return {
        "In flight": [_doing(step, figures["state"]) for step in figures["open_steps"]],
        "Hints": [one_line(hint, 300) for hint in figures["hints"]],
        "Pruned": [f"{name}  {one_line(why)}".strip() for name, why in figures["pruned"].items()],
        "Agents": [
            f"{one_line(name)}: attempts {own['attempts']}, new bests {own['gains']}, "
            f"gain {number(own['gain'], 3)}, cost ${number(own['cost_usd'], 3)}"
            for name, own in agents.items()
        ],
    }


def _doing(step: dict[str, Any], state: str) -> str:
    doing = "with an outside agent" if step["doing"] == "out" else step["doing"]
    if step["doing"] != "out" and state != "running":
        doing = f"cut off while {doing}"
    elif step["since"]:
        doing += f" for {duration(max(0.0, time() - step['since']))}"
    return f"{step['candidate_id']:<7} {step['operator']:<8}  {doing}"


def _section(title: str, body: str | None) -> str:
    return f"{title}\n{indent(body or '', '  ')}"


def _numbers(values: Mapping[str, float]) -> str:
    return ", ".join(f"{one_line(name)} {number(value)}" for name, value in values.items())


def _score(run: Run, candidate: Candidate, score: Callable[[float], str]) -> str | None:
    if candidate.val_score is None:
        return None
    text = score(candidate.val_score)
    before = run.journal.get(candidate.parent_id).val_score if candidate.parent_id else None
    if before is not None:
        text += f" ({candidate.val_score - before:+.6g} against its parent)"
    if len(set(candidate.measurements)) > 1:
        text += f", the mean of {len(candidate.measurements)} measurements"
        if not agree([candidate.val_score, fmean(candidate.measurements)]):
            text += ", corrected for drift"
    return text


def _diff(parent: Candidate, child: Candidate) -> Iterator[str]:
    for path in changed_paths(parent.files, child.files):
        names = f"{parent.candidate_id}/{path}", f"{child.candidate_id}/{path}"
        lines = list(unified_diff(_lines(parent.files, path), _lines(child.files, path), *names))
        yield from lines or [f"{path}: only an empty file, or the last line end, came or went\n"]


def _lines(files: Files, path: str) -> list[str]:
    text = files.get(path, "")
    return [f"{line}\n" for line in text.removesuffix("\n").split("\n")] if text else []
