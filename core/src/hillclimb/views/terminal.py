"""What `show` prints: a run, or one candidate."""

import json
from collections.abc import Iterator, Mapping
from difflib import unified_diff
from textwrap import indent
from typing import Any

from hillclimb.history.candidate import Candidate
from hillclimb.history.files import Files, changed_paths
from hillclimb.history.run import Run
from hillclimb.views import family
from hillclimb.views.export import record
from hillclimb.views.reader import RunReader
from hillclimb.views.text import aligned, number, one_line, printable

TOP = 5
TREE_ROWS = 50


def overview(reader: RunReader, *, whole_tree: bool = False) -> str:
    journal = reader.run.journal
    parts = [reader.describe()]
    if top := journal.ranked_candidates()[:TOP]:
        rows = (
            f"{c.candidate_id:<7} {family.outcome(c):<11} {c.operator:<8}  {one_line(c.reason, 68)}"
            for c in top
        )
        parts.append(_section("Top candidates", "\n".join(rows)))
    elif failed := [c for c in journal.finished_candidates() if c.error]:
        parts.append(_section(f"The last error, of {failed[-1].candidate_id}", failed[-1].error))
    shown = reader.candidates if whole_tree else family.trimmed(journal, TREE_ROWS)
    if shown:
        title = "Family tree"
        if len(shown) < (total := len(reader.run.candidates)):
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
    relatives = {
        "parent": [journal.get(candidate.parent_id)] if candidate.parent_id else [],
        "inspirations": map(journal.get, candidate.inspiration_ids),
        "children": journal.children(candidate.candidate_id),
    }
    usage = candidate.usage
    rows = {
        "score": _score(reader.run, candidate),
        "why": candidate.reason,
        "note": candidate.climber_meta and json.dumps(candidate.climber_meta, ensure_ascii=False),
        **{
            role: one_line(", ".join(f"{c.candidate_id} ({family.outcome(c)})" for c in kin), 400)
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


def _section(title: str, body: str | None) -> str:
    return f"{title}\n{indent(body or '', '  ')}"


def _numbers(values: Mapping[str, float]) -> str:
    return ", ".join(f"{one_line(name)} {number(value)}" for name, value in values.items())


def _score(run: Run, candidate: Candidate) -> str | None:
    if candidate.val_score is None:
        return None
    text = number(candidate.val_score)
    before = run.journal.get(candidate.parent_id).val_score if candidate.parent_id else None
    if before is not None:
        text += f" ({candidate.val_score - before:+.6g} against its parent)"
    if len(set(candidate.measurements)) > 1:
        text += f", the mean of {len(candidate.measurements)} measurements"
    return text


def _diff(parent: Candidate, child: Candidate) -> Iterator[str]:
    for path in changed_paths(parent.files, child.files):
        yield from unified_diff(
            _lines(parent.files, path),
            _lines(child.files, path),
            f"{parent.candidate_id}/{path}",
            f"{child.candidate_id}/{path}",
        )


def _lines(files: Files, path: str) -> list[str]:
    text = files.get(path, "")
    return [f"{line}\n" for line in text.removesuffix("\n").split("\n")] if text else []
