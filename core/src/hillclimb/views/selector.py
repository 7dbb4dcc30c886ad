"""Questions for a run's selector. These views alone need its plugins to be installed."""

import json
from typing import Any

import msgspec

from hillclimb.history.events import Limit
from hillclimb.history.store import Reader
from hillclimb.search import Search
from hillclimb.selection.budget import BudgetLeft
from hillclimb.selection.chooser import Chooser
from hillclimb.settings.config import Config
from hillclimb.settings.document import Document
from hillclimb.views.family import outcome
from hillclimb.views.terminal import aligned
from hillclimb.views.text import number, one_line, printable

_FLAGS = {"attempts": "--attempts", "seconds": "--time", "cost_usd": "--cost"}


def chooser_of(reader: Reader) -> Chooser:
    return Chooser(Config.resolve(Document(), reader.run.config))


def next_step(reader: Reader) -> dict[str, Any]:
    """The next new decision. It changes `reader` in memory, and the run on disk not at all.

    A spent budget is taken as doubled, since the answer depends on how much is left.
    """
    run = reader.run
    open_steps = list(run.open_steps)
    limit, raised = run.limit, None
    if BudgetLeft.of(run).spent:
        dearest = len(open_steps) * (run.dearest_call or 0.0)
        used = (run.attempts, round(run.seconds), (run.usage.cost_usd or 0.0) + dearest)
        raised = {
            name: 2 * max(total, spent)
            for name, spent in zip(_FLAGS, used, strict=True)
            if (total := getattr(limit, name))
        }
        limit = Limit(**raised)
    search = Search.on(reader, chooser_of(reader), limit)
    steps = [search.ask() for _ in range(len(open_steps) + 1)]
    assert steps[-1] is not None
    return msgspec.structs.asdict(steps[-1]) | {"open_steps": open_steps, "if_budget": raised}


def describe_next(reader: Reader, step: dict[str, Any]) -> str:
    journal = reader.run.journal
    lines = []
    for waiting in map(journal.get, step["open_steps"]):
        lines.append(
            f"{waiting.candidate_id} ({waiting.operator}) is not finished, and `resume` would do "
            f"it first: {one_line(waiting.reason)}"
        )
    if raised := step["if_budget"]:
        flags = " ".join(f"{_FLAGS[name]} {number(total)}" for name, total in raised.items())
        lines.append(f"The budget is spent. This is what `resume {flags}` would decide.")
    parent = journal.get(step["parent_id"]) if step["parent_id"] else None
    rows = {
        "parent": parent and f"{parent.candidate_id} ({outcome(parent)})",
        "inspirations": ", ".join(step["inspiration_ids"]),
        "why": step["reason"],
        "note": step["meta"] and json.dumps(step["meta"], ensure_ascii=False),
        "context": step["prompt_context"],
    }
    lines += [f"Next is {step['candidate_id']}: {step['operator']}", aligned(rows)]
    return printable("\n".join(lines))
