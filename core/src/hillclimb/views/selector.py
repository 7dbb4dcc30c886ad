"""Questions for a run's selector. These views alone need its plugins to be installed."""

import json
from collections.abc import Mapping
from typing import Any, get_args

import msgspec

from hillclimb.errors import HillclimbError
from hillclimb.history.events import BudgetTotals
from hillclimb.history.store import Reader
from hillclimb.recorder import Recorder
from hillclimb.selection.budget import BudgetLeft
from hillclimb.selection.panels import Panel
from hillclimb.selection.planner import StepPlanner
from hillclimb.settings.config import Config
from hillclimb.settings.document import Document
from hillclimb.views.family import outcome
from hillclimb.views.text import aligned, number, one_line, printable

_FLAGS = {"attempts": "--attempts", "seconds": "--time", "cost_usd": "--cost"}


def planner_of(reader: Reader) -> StepPlanner:
    return StepPlanner(Config.resolve(Document(), reader.run.config))


class Panels:
    """The selector's views of a run. A missing or failing selector costs only these."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._planner: StepPlanner | None = None  # kept, so that a live page syncs only what is new
        self._config: object = None

    def current(self) -> tuple[list[dict[str, Any]], list[str]]:
        """The panels as plain data, and a note for each thing that went wrong."""
        config = self._reader.run.config
        try:
            if self._planner is None or config != self._config:
                self._planner, self._config = planner_of(self._reader), config
                self._planner.attach(self._reader)
            panels = self._planner.panels()
        except Exception as error:
            self._planner = None
            cause = one_line(str(error).partition("\n")[0], 300)
            return [], [f"The selector could not add its own views. {cause}"]
        views, notes = [], []
        for panel in panels:
            try:
                views.append(_plain(panel))
            except (TypeError, ValueError, AttributeError) as error:
                notes.append(f"One of the selector's views is left out: {one_line(str(error))}.")
        return views, notes


def _plain(panel: object) -> dict[str, Any]:
    kind = next((kind for kind in get_args(Panel) if isinstance(panel, kind)), None)
    if kind is None:
        raise TypeError(f"a {type(panel).__name__} is not a Grid, Bars or Table")
    text = msgspec.json.encode(panel, enc_hook=_builtin)
    plain: dict[str, Any] = msgspec.json.decode(text)
    msgspec.convert(msgspec.to_builtins(panel, enc_hook=_builtin, str_keys=True), kind)
    return plain | {"kind": kind.__name__}


def _builtin(value: Any) -> object:
    if isinstance(value, Mapping):
        return dict(value)
    return value.tolist() if hasattr(value, "tolist") else list(value)


def next_step(reader: Reader) -> dict[str, Any]:
    """The next new decision. It changes `reader` in memory, and the run on disk not at all.

    A spent budget is taken as doubled, since the answer depends on how much is left.
    """
    run = reader.run
    open_steps = list(run.open_steps)
    limit = run.limit
    raised: dict[str, Any] | None = None
    if BudgetLeft.of(run).spent:
        reserved = len(open_steps) * (run.max_call_cost or 0.0)
        used = (run.attempts, round(run.seconds), (run.usage.cost_usd or 0.0) + reserved)
        raised = {
            name: 2 * max(total, spent)
            for name, spent in zip(_FLAGS, used, strict=True)
            if (total := getattr(limit, name))
        }
        limit = BudgetTotals(**raised)
    planner = planner_of(reader)
    decision = planner.decide(Recorder.on(reader, planner, limit).next_id())
    if isinstance(decision, str):
        raise HillclimbError(f"There is no next step, as a plugin would end the search: {decision}")
    return msgspec.structs.asdict(decision) | {"open_steps": open_steps, "if_budget": raised}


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
