"""The best score against what has been spent: for one run, and as a mean over several."""

import json
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean
from typing import Any

from hillclimb.sdk import Candidate, RunReader, budget_words, interval
from hillclimb_web.runs import NamedRun

AXES = ("attempts", "seconds", "cost")
SELECTOR = "climber.selector_policy"
SELECTOR_PARAMS = "climber.selector_params."
POINTS = 300  # on a mean curve


def spent_by(reader: RunReader) -> dict[str, list[Any]]:
    """What the search had spent when each candidate finished, in journal order; None if pending."""
    candidates = reader.candidates
    spent: dict[str, list[Any]] = {axis: [None] * len(candidates) for axis in AXES}
    attempts, cost = 0, 0.0
    for position in reader.run.finished:
        candidate = candidates[position]
        attempts += candidate.operator != "baseline"
        cost += candidate.usage.cost_usd or 0.0
        spent["attempts"][position] = attempts
        spent["seconds"][position] = candidate.seconds
        spent["cost"][position] = round(cost, 8)
    return spent


def records(reader: RunReader) -> list[Candidate]:
    """The steps of the best so far. After a prune, an older candidate can replace newer ones."""
    order = {position: number for number, position in enumerate(reader.run.finished)}
    steps: list[Candidate] = []
    for record in reader.journal.records():
        while steps and order[steps[-1].position] >= order[record.position]:
            steps.pop()
        steps.append(record)
    return steps


def overlay(runs: Sequence[NamedRun]) -> list[dict[str, Any]]:
    """Runs that differ only in seed are a group. Its means are of those that have finished."""
    groups: defaultdict[frozenset[tuple[str, str]], list[NamedRun]] = defaultdict(list)
    for run in runs:
        groups[frozenset(_settings(run).items())].append(run)
    settings = [dict(key) for key in groups]
    return [
        {"name": _name(own, settings), **_group(members)}
        for own, members in zip(settings, groups.values(), strict=True)
    ]


def _group(members: Sequence[NamedRun]) -> dict[str, Any]:
    copies = _copies(members)
    finished = [run for run in members if run.name not in copies and run.reader.state == "finished"]
    readers = [run.reader for run in finished]
    spent = [spent_by(reader) for reader in readers]
    return {
        "runs": [run.name for run in members],
        "counted": [run.name for run in finished],
        "copies": copies,
        "searched": _mean([reader.best and reader.best.val_score for reader in readers]),
        "final": _mean([reader.summary()["best_score"] for reader in readers]),
        "curves": {axis: _curve(readers, [s[axis] for s in spent]) for axis in AXES},
    }


def _copies(runs: Sequence[NamedRun]) -> dict[str, str]:
    """The original of each run whose whole history, times included, is the start of another's."""
    copies = {}
    originals: dict[str, list[object]] = {}
    for run in sorted(runs, key=lambda run: -len(run.reader.run.finished)):
        stored = run.reader.run
        finished = (stored.candidates[position] for position in stored.finished)
        history = [stored.config.get("seed"), *((c.code_hash, c.seconds) for c in finished)]
        same = [name for name, other in originals.items() if other[: len(history)] == history]
        if same and stored.finished:
            copies[run.name] = same[0]
        else:
            originals[run.name] = history
    return copies


def _curve(readers: Sequence[RunReader], spent: Sequence[list[Any]]) -> list[dict[str, Any]]:
    """From where every run has a score to where the first one ends: always a mean of them all."""
    steps = [
        ([amounts[c.position] for c in best], [c.val_score for c in best])
        for best, amounts in zip(map(records, readers), spent, strict=True)
    ]
    if not steps or not all(xs for xs, _ in steps):
        return []
    start = max(xs[0] for xs, _ in steps)
    end = min(max(filter(None, amounts), default=0) for amounts in spent)
    changes = sorted({x for xs, _ in steps for x in xs if start <= x <= end})
    return [
        {"x": x, **_mean([scores[bisect_right(xs, x) - 1] for xs, scores in steps])}
        for x in ([*changes[:: len(changes) // POINTS + 1], end] if changes else [])
    ]


def _mean(scores: Sequence[Any]) -> dict[str, float | None]:
    if not scores or None in scores:
        return dict.fromkeys(("mean", "low", "high"))
    low, high = interval(scores) or (None, None)
    return {"mean": fmean(scores), "low": low, "high": high}


def _settings(run: NamedRun) -> dict[str, str]:
    stored = run.reader.run
    alike = {"seed": 0, "budgets_from_flags": None}  # neither sets a group apart
    settings = dict(_flattened(stored.config | alike | {"budget": budget_words(stored.limit)}))
    return settings | ({SELECTOR: run.label} if run.label else {})


def _flattened(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for name, value in settings.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value if isinstance(value, str) else json.dumps(value)


def _name(settings: dict[str, str], groups: list[dict[str, str]]) -> str:
    """The selector and all that differs; its own settings only if they differ for that selector."""
    selector = settings.get(SELECTOR, "no selector")
    rivals = [other for other in groups if other.get(SELECTOR) == selector]
    parts = [selector]
    for name, value in sorted(settings.items()):
        others = rivals if name.startswith(SELECTOR_PARAMS) else groups
        if name != SELECTOR and any(other.get(name) != value for other in others):
            parts.append(value if name == "budget" else f"{name.rpartition('.')[2]}={value[:40]}")
    return ", ".join(parts)
