"""What each agent has done for a run."""

from typing import Any

from hillclimb.history.run import Run


def agent_figures(run: Run) -> dict[str, dict[str, Any]]:
    """By name: finished attempts, how many set a record, what those gained, and the cost."""
    figures: dict[str, dict[str, Any]] = {}
    gains = run.records.gains()
    for candidate in run.candidates:
        if (name := candidate.agent) is None:
            continue
        if name not in figures:
            figures[name] = {"attempts": 0, "gains": 0, "gain": 0.0, "cost_usd": 0.0}
        own = figures[name]
        own["attempts"] += candidate.status != "pending"
        own["cost_usd"] += candidate.usage.cost_usd or 0.0
        if candidate.promoted:
            own["gains"] += 1
            own["gain"] += gains[candidate.candidate_id]
    return {name: own | {"cost_usd": round(own["cost_usd"], 10)} for name, own in figures.items()}
