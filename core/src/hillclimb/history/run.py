"""Everything that a run's events add up to."""

from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from hillclimb.history import events
from hillclimb.history.candidate import Candidate
from hillclimb.history.events import NO_USAGE, Code, Limit, Outcome, Step, Usage
from hillclimb.history.files import Files, StoredFiles, hash_of
from hillclimb.history.index import Index
from hillclimb.history.journal import Journal
from hillclimb.history.readonly import frozen


class Run:
    """Changed only by `apply`, so a run read from disk equals the live one."""

    def __init__(self, started: events.Started, read_file: Callable[[str], str]) -> None:
        self.higher_is_better = started.higher_is_better
        self.problem = started.problem
        self.config: dict[str, Any] = {}
        self.limit = Limit()
        self.index = Index()
        self.journal = Journal(self.index)
        self.open_steps: dict[str, Step] = {}
        self.written: dict[str, Code] = {}  # of open steps whose agent has finished
        self.attempts = 0  # open steps included
        self.seconds = 0.0
        self.usage = NO_USAGE
        self.dearest_call: float | None = None
        self.combinations = 0  # since the budget was last raised
        self.baseline: Candidate | None = None
        self.by_fingerprint: dict[str, str] = {}
        self.features: dict[str, dict[str, float | None]] = {}
        self.assessed: dict[tuple[str, str], events.Assessed] = {}  # by candidate and split
        self.stopped: str | None = None  # why, unless the search has gone on since
        self._read_file = read_file

    def fitness(self, score: float) -> float:
        return score if self.higher_is_better else -score

    def beats_best(self, score: float) -> bool:
        best = self.index.best
        return best is None or best.fitness is None or self.fitness(score) > best.fitness

    def files(self, code: Code) -> Files:
        return StoredFiles(code.files, self._read_file)

    def apply(self, event: events.AnyEvent) -> None:
        """Raises KeyError or ValueError for an event that cannot follow the earlier ones."""
        match event:
            case events.Asked():
                self._begin(event.step)
                self.attempts += 1
                self.combinations += event.step.operator == "ensemble"
                self.seconds, self.stopped = event.seconds, None
            case events.Told():
                self._spend(event.candidate_id, event.usage)
                self._finish(event.candidate_id, event.code, event.outcome, event.seconds)
            case events.Feature():
                self.features.setdefault(event.key, {})[event.candidate_id] = event.value
            case events.Written():
                self._spend(event.candidate_id, event.usage)
                self.written[event.candidate_id] = event.code
                self.seconds, self.stopped = event.seconds, None
            case events.Added():
                self._begin(event.step)
                self._finish(event.step.candidate_id, event.code, event.outcome, event.seconds)
                self.baseline = self.baseline or self.index.all[-1]
            case events.Spent() if event.candidate_id in self.open_steps:
                self._spend(event.candidate_id, event.usage)
            case events.Spent():  # a finished candidate never changes
                self.usage += event.usage
            case events.Configured():
                if event.limit.exceeds(self.limit):
                    self.combinations = 0
                self.config, self.limit = event.config, event.limit
            case events.Assessed():
                self.assessed[event.candidate_id, event.split] = event
            case events.Stopped():
                self.stopped = event.reason

    def _begin(self, step: Step) -> None:
        known = self.index.by_id
        if step.candidate_id in known or any(other not in known for other in step.inspiration_ids):
            raise ValueError(f"{step.candidate_id} does not follow from the candidates before it")
        self.index.begin(
            Candidate(
                step.candidate_id,
                len(known),
                step.parent_id,
                step.inspiration_ids,
                step.operator,
                step.reason,
                frozen(step.meta),
            )
        )
        self.open_steps[step.candidate_id] = step

    def _spend(self, candidate_id: str, usage: Usage) -> None:
        if candidate_id not in self.open_steps:
            raise ValueError(f"{candidate_id} is not an open step")
        if usage != NO_USAGE:
            candidate = self.index.by_id[candidate_id]
            self.index.update(replace(candidate, usage=candidate.usage + usage))
            self.usage += usage
            if usage.cost_usd is not None:
                self.dearest_call = max(self.dearest_call or 0.0, usage.cost_usd)

    def _finish(self, candidate_id: str, code: Code, outcome: Outcome, seconds: float) -> None:
        del self.open_steps[candidate_id]
        self.written.pop(candidate_id, None)
        if code.fingerprint:
            self.by_fingerprint.setdefault(code.fingerprint, candidate_id)
        self.seconds, self.stopped = seconds, None
        self.index.finish(
            replace(
                self.index.by_id[candidate_id],
                status=outcome.status,
                val_score=outcome.score,
                fitness=None if outcome.score is None else self.fitness(outcome.score),
                metrics=frozen(outcome.metrics),
                instance_scores=frozen(outcome.instance_scores),
                error=outcome.error,
                feedback=outcome.feedback,
                measurements=outcome.measurements,
                promoted=outcome.promoted,
                files=self.files(code),
                code_hash=hash_of(code.files),
                seconds=seconds,
            )
        )
