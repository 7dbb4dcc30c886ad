"""The best score against what has been spent: for one run, and as a mean over several."""

import json
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean
from typing import Any

from hillclimb.history.run import Run
from hillclimb.history.statistics import interval
from hillclimb.views.summary import summary

AXES = ("attempts", "seconds", "cost")
SELECTOR = "climber.selector_policy"
POINTS = 300  # on a mean curve

Spent = dict[str, list[Any]]


def spent_by(run: Run) -> Spent:
    """What the search had spent when each candidate finished, in journal order; None if pending."""
    spent: Spent = {axis: [None] * len(run.journal) for axis in AXES}
    attempts, cost = 0, 0.0
    for candidate in run.journal.finished_candidates():
        attempts += candidate.operator != "baseline"
        cost += candidate.usage.cost_usd or 0.0
        for axis, amount in zip(AXES, (attempts, candidate.seconds, round(cost, 8)), strict=True):
            spent[axis][candidate.position] = amount
    return spent


def overlay(runs: Sequence[Run], labels: Sequence[str | None]) -> list[dict[str, Any]]:
    """Runs that differ only in seed are a group, with a mean and a 95% interval."""
    groups: defaultdict[frozenset[tuple[str, str]], list[int]] = defaultdict(list)
    for number, (run, label) in enumerate(zip(runs, labels, strict=True)):
        problem = run.problem and run.problem.name
        settings = dict(_flattened({**run.config, "seed": None, "problem": problem}))
        groups[frozenset((settings | ({SELECTOR: label} if label else {})).items())].append(number)
    answer = []
    for key, numbers in groups.items():
        members = [runs[number] for number in numbers]
        spent = [spent_by(run) for run in members]
        finals = [summary(run, None, "finished")["best_score"] for run in members]
        answer.append(
            {
                "name": _name(dict(key), [dict(other) for other in groups]),
                "runs": numbers,
                "final": _mean(finals),
                "curves": {axis: _curve(members, [s[axis] for s in spent]) for axis in AXES},
            }
        )
    return answer


def _curve(runs: Sequence[Run], spent: Sequence[list[Any]]) -> list[dict[str, float | None]]:
    """From where every run has a score to where the first one ends: always a mean of them all."""
    steps = []
    for run, amounts in zip(runs, spent, strict=True):
        records = [c for c in run.journal.finished_candidates() if c.promoted]
        if not records:
            return []
        steps.append(([amounts[c.position] for c in records], [c.val_score for c in records]))
    start = max(xs[0] for xs, _ in steps)
    end = min(max(filter(None, amounts), default=0) for amounts in spent)
    changes = sorted({x for xs, _ in steps for x in xs if start <= x <= end})
    return [
        {"x": x, **_mean([scores[bisect_right(xs, x) - 1] for xs, scores in steps])}
        for x in ([*changes[:: len(changes) // POINTS + 1], end] if changes else [])
    ]


def _mean(scores: Sequence[Any]) -> dict[str, float | None]:
    if None in scores:
        return {}
    low, high = interval(scores) or (None, None)
    return {"mean": fmean(scores), "low": low, "high": high}


def _flattened(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for name, value in settings.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value if isinstance(value, str) else json.dumps(value)


def _name(settings: dict[str, str], groups: list[dict[str, str]]) -> str:
    """The selector, and whatever tells this group from others with that selector."""
    rivals = [other for other in groups if other.get(SELECTOR) == settings.get(SELECTOR)]
    differences = [
        f"{name.rpartition('.')[2]}={value[:40]}"
        for name, value in sorted(settings.items())
        if any(rival.get(name) != value for rival in rivals)
    ]
    return ", ".join([settings.get(SELECTOR, "no selector"), *differences])
