"""`hint`, `prune` and `stop`. They need only the journal, so they work whatever else is broken."""

from time import time

from hillclimb.errors import ConfigError
from hillclimb.history import events
from hillclimb.history.events import WAITING
from hillclimb.history.run import Run
from hillclimb.runner.inbox import Request

MAX_HINTS = 8_000  # characters, of all hints together
MAX_REASON = 1_000
KINDS = ("hint", "prune", "stop")


def event_for(run: Run, request: Request) -> events.AnyEvent:
    """Raises ConfigError for a request that does not fit the run."""
    if request.kind == "hint":
        if sum(map(len, run.hints)) + len(request.text) > MAX_HINTS:
            raise ConfigError(
                f"All hints together may hold {MAX_HINTS:,} characters, since every prompt has "
                f"them. Shorten this one, or remove the others with --clear."
            )
        return events.Hinted(request.text, time(), request.id)
    if request.kind == "prune":
        name = _prunable(run, request)
        return events.Pruned(name, request.text, time(), request.id, request.undo)
    return events.StopRequested("stopped", time(), request.id)


def needs_runner(run: Run, request: Request) -> bool:
    """Whether, with no search going, the request leaves final figures to be taken."""
    if request.kind == "stop":
        return run.stopped == WAITING
    return request.kind == "prune" and run.problem is not None and run.stopped is not None


def _prunable(run: Run, request: Request) -> str:
    candidate = run.find(request.candidate_id)
    name = candidate.candidate_id
    if len(request.text) > MAX_REASON:
        raise ConfigError(f"A reason may hold {MAX_REASON:,} characters. Shorten it.")
    if request.undo and name not in run.prunes:
        if candidate.pruned:
            raise ConfigError(
                f"{name} was pruned along with a candidate that it comes from. Undo that one: "
                f"the pruned ones are {', '.join(run.prunes)}."
            )
        raise ConfigError(f"{name} is not pruned, so there is nothing to undo.")
    if candidate is run.baseline:
        raise ConfigError(
            f"{name} is the baseline, which every draft starts from and every gain is measured "
            f"against. To leave it behind, start a new run with another baseline."
        )
    return name
