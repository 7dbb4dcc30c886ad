"""The data that the page opens with. All else is in `Texts`, and is read when it is wanted."""

from time import time
from typing import Any

from hillclimb.sdk import Candidate, RunGroup, RunReader, Verdict, wellformed
from hillclimb_web.overlay import overlay, records, spent_by
from hillclimb_web.runs import NamedRun, Runs
from hillclimb_web.texts import Texts


def page_data(runs: Runs, texts: Texts) -> dict[str, Any]:
    problems = [reader.run.problem for reader in runs.readers if reader.run.problem]
    names = [problem.name for problem in problems] or [path.name for path in runs.paths]
    return {
        "title": wellformed(", ".join(dict.fromkeys(names))),
        "time": time(),
        "metric": problems[0].metric if problems else "score",
        "higher_is_better": runs.readers[0].run.higher_is_better,
        "references": list(problems[0].reference_lines.items()) if problems else [],
        "runs": [_run(run, texts) for run in runs],
        "groups": overlay(list(runs)) if len(runs.readers) > 1 else [],
        "comparisons": [_comparison(name, group) for name, group in runs.groups().items()],
    }


def _run(named: NamedRun, texts: Texts) -> dict[str, Any]:
    reader, run = named.reader, named.reader.run
    description = reader.describe()
    summary = reader.summary()  # the last call that takes in new lines
    views, notes = reader.panels()
    candidates = reader.candidates
    return {
        "name": named.name,
        "summary": summary | {"run_dir": None},
        "description": description,
        "resume": "hillclimb resume" if run.problem else "Search.open",
        "headline": Verdict.of(run).headline,
        "selector": run.config.get("climber", {}).get("selector_policy"),
        "agent": ", ".join(summary["agents"]) or None,
        "seed": run.config.get("seed"),
        "panels": views,
        "notes": notes,
        "finished": run.finished,
        "records": [candidate.position for candidate in records(reader)],
        # By column, which compresses to a fraction of the same by row.
        "candidates": {
            "id": [c.candidate_id for c in candidates],
            "parent": [c.parent_id for c in candidates],
            "inspirations": [c.inspiration_ids for c in candidates],
            "operator": [_operator(reader, c) for c in candidates],
            "status": [c.status for c in candidates],
            "score": [c.val_score for c in candidates],
            "pruned": [c.pruned for c in candidates],
            "price": [c.usage.cost_usd for c in candidates],
            "facts": [texts.facts(reader, c) for c in candidates],
            **spent_by(reader),
        },
    }


def _operator(reader: RunReader, candidate: Candidate) -> str:
    """The journal has `baseline` for all work that was given and not searched for."""
    is_added = candidate.operator == "baseline" and candidate is not reader.run.baseline
    return "added" if is_added else candidate.operator


def _comparison(name: str, group: RunGroup) -> dict[str, Any]:
    """Its verdict or, until it has one, what `show` says of it."""
    verdict = group.summary()["verdict"]
    return {"name": name, "verdict": verdict, "progress": None if verdict else group.describe()}
