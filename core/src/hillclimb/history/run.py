"""Everything that a run's events add up to."""

from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from hillclimb.errors import ConfigError
from hillclimb.history import events
from hillclimb.history.candidate import Candidate
from hillclimb.history.events import BASELINE_ID, NO_USAGE, BudgetTotals, Code, Step, Usage
from hillclimb.history.files import MANY_FILES, WHOLE_FOLDER, Files, StoredFiles, differing, hash_of
from hillclimb.history.index import Index
from hillclimb.history.journal import Journal
from hillclimb.history.readonly import frozen
from hillclimb.history.records import Records
from hillclimb.history.statistics import agree


class Run:
    """Changed only by `apply`, so a run read from disk equals the live one."""

    def __init__(self, started: events.Started, read_file: Callable[[str], str]) -> None:
        self.higher_is_better = started.higher_is_better
        self.problem = started.problem
        self.rescored_from = started.rescored_from
        self.config: dict[str, Any] = {}
        self.limit = BudgetTotals()
        self.journal = Journal(self)

        self.candidates: list[Candidate] = []  # with the pruned and excused ones
        self.finished: list[int] = []  # their positions, in order of finishing
        self.records = Records(self.candidates, self.beats)
        self.open_steps: dict[str, Step] = {}
        self.written: dict[str, Code] = {}  # of open steps whose agent has finished
        self.outside: set[str] = set()  # open steps that an outside agent has
        self.since: dict[str, float] = {}  # when each open step's writing or scoring began
        self.by_fingerprint: dict[str, str] = {}
        self.base: StoredFiles | None = None  # later solutions are stored as changes from this
        self.features: dict[str, dict[str, float | None]] = {}
        self.finished_when_assessed = 0  # candidates, at the last final measurement
        self.probe: events.Probed | None = None
        self.noisy = False  # whether repeated measurements have ever differed

        self.attempts = 0  # open steps included
        self.combinations = 0  # since the budget was last raised
        self.usage = NO_USAGE
        self.max_call_cost: float | None = None
        self.reservations: dict[str, events.Reserved] = {}  # of calls under way
        self.failed_calls: list[str] = []  # the attempts since the last call that worked

        self.hints: list[str] = []
        self.prunes: dict[str, str] = {}  # the reason, by the id that the user named
        self.excused: set[str] = set()
        self.requests: dict[str, events.AnyEvent] = {}  # what each command led to
        self.revision = 0  # rises when finished candidates are hidden or come back

        self.seconds = 0.0  # of the time budget, which stands still while a search is suspended
        self.seconds_at = 0.0  # the Unix time at which it was last read
        self.time: float | None = None  # of the last event
        self.opened: float | None = None  # when the last search started or resumed
        self.stop_requested: str | None = None
        self.stop: events.Stopped | None = None  # unless the search has gone on since

        self._read_file = read_file
        self._base_hash = ""
        self._elapsed_before = 0.0  # the last search was opened
        self._is_open = False
        self._positions: dict[str, int] = {}
        self._baseline: int | None = None
        self._measured: dict[str, list[float]] = {}
        self._assessed: dict[str, dict[str, events.Assessed]] = {"validation": {}, "holdout": {}}
        self._index: Index | None = None

    @property
    def index(self) -> Index:
        """Built on first use and after each revision, and then kept up to date."""
        if self._index is None:
            index = self._index = Index(self.candidates, self.records.positions)
            for candidate in filter(self._is_visible, self.candidates):
                index.begin(candidate)
            best = self.best
            for candidate in map(self.candidates.__getitem__, self.finished):
                if self._is_visible(candidate):
                    index.finish(candidate)
                if candidate is best:
                    index.attempts_since_record = 0
        return self._index

    @property
    def baseline(self) -> Candidate | None:
        return None if self._baseline is None else self.candidates[self._baseline]

    @property
    def best(self) -> Candidate | None:
        return self.records.best

    @property
    def elapsed(self) -> float:
        """The seconds on the clock for which a search was open."""
        since = self.seconds_at - self.opened if self._is_open and self.opened else 0.0
        return self._elapsed_before + max(0.0, since)

    @property
    def stopped(self) -> str | None:
        return self.stop.reason if self.stop else None

    @property
    def is_project(self) -> bool:
        return self.problem is not None and self.problem.solution == WHOLE_FOLDER

    def __contains__(self, candidate_id: object) -> bool:
        return candidate_id in self._positions

    def get(self, candidate_id: str) -> Candidate:
        return self.candidates[self._positions[candidate_id]]

    def start_of(self, attempt: Step | Candidate) -> Candidate | None:
        """Its parent or, for a draft, the baseline."""
        return self.get(attempt.parent_id) if attempt.parent_id else self.baseline

    def find(self, name: str) -> Candidate:
        """The candidate that a user means by `c007`, `C7`, `7` or `best`."""
        word = name.strip().lower()
        candidate_id = "c" + word.removeprefix("c").lstrip("0").zfill(3)
        if word == "best" and self.best:
            return self.best
        if word not in ("", "c") and candidate_id in self:
            return self.get(candidate_id)
        ids = list(self._positions)
        choice = f"Its ids run from {ids[0]} to {ids[-1]}." if ids else "It has none yet."
        raise ConfigError(f"This run has no candidate {name[:100]!r}. {choice}")

    def files(self, code: Code) -> Files:
        return StoredFiles(code.files, self._read_file, self.base if code.relative else None)

    def result_files(self, candidate: Candidate) -> Files:
        """Its files or, of a project with many, those that differ from the baseline's."""
        if self.base is None or not self.is_project:
            return candidate.files
        return differing(candidate.files, self.base)

    def fitness(self, score: float) -> float:
        return score if self.higher_is_better else -score

    def beats(self, score: float, rival: Candidate | None) -> bool:
        """By the figures alone."""
        if rival is None or rival.val_score is None:
            return True
        is_rounding = self.problem and agree([score, rival.val_score])
        return self.fitness(score) > self.fitness(rival.val_score) and not is_rounding

    def scores(self, candidate: Candidate, most: int) -> tuple[float, ...]:
        """Its latest single measurements, oldest first. An exact score has none."""
        later = self._measured.get(candidate.candidate_id, [])
        return (*candidate.measurements, *later[-most:])[-most:]

    def final(self, candidate: Candidate, split: str) -> events.Assessed | None:
        """Its final measurement, if that was taken for the present best."""
        event, best = self._assessed[split].get(candidate.candidate_id), self.best
        return event if event and best and event.beside in (None, best.candidate_id) else None

    def unsettled(self) -> list[Candidate]:
        """Those that a prune has left to be compared with the new best."""
        return self.records.unsettled(self.journal.ranked_candidates()[1:]) if self.revision else []

    def apply(self, event: events.AnyEvent) -> None:
        """Raises KeyError or ValueError for an event that cannot follow the earlier ones."""
        if type(event) is events.Feature:  # the commonest, in a search that has features
            self.features.setdefault(event.key, {})[event.candidate_id] = event.value
            return
        if time := getattr(event, "time", None):
            self.time = time
        if request := getattr(event, "request", None):
            self.requests[request] = event
        match event:
            case events.Asked():
                step = event.step
                self._begin(step)
                self._hand_out(step.candidate_id, event)
                self.attempts += step.operator != "baseline"
                self.combinations += step.operator == "ensemble"
                self._advance(event)
            case events.Told():
                self._finish(event.candidate_id, event, event.usage)
                self._advance(event)
            case events.Written():
                self._spend(event.candidate_id, event.usage)
                self._update(self.get(event.candidate_id), summary=event.summary)
                self.written[event.candidate_id] = event.code
                self._note_base(event.code)
                self.since[event.candidate_id] = event.time
                self.failed_calls.clear()
                self._advance(event)
            case events.Added():
                self._begin(event.step)
                self._finish(event.step.candidate_id, event, NO_USAGE)
                if self._baseline is None and not event.request:
                    self._baseline = len(self.candidates) - 1
                self._advance(event)
            case events.Reserved():
                self.reservations[event.call] = event
            case events.Spent():
                self.reservations.pop(event.call or "", None)
                self._spend(event.candidate_id, event.usage)
            case _:
                self._apply_rare(event)

    def _apply_rare(self, event: events.AnyEvent) -> None:
        match event:
            case events.Configured():
                if event.limit.exceeds(self.limit):
                    self.combinations = 0
                self.config, self.limit = event.config, event.limit
            case events.Opened():
                if event.format > events.FORMAT:
                    raise events.NewerFormat(event.format)
                self._elapsed_before, self._is_open = max(self.elapsed, self.seconds), True
                self.opened, self.stop, self.stop_requested = event.time, None, None
            case events.Repinned():
                self.problem = event.problem
            case events.Assigned():
                step = replace(self.open_steps[event.candidate_id], agent=event.agent)
                self.open_steps[event.candidate_id] = step
                self._update(self.get(event.candidate_id), agent=event.agent)
                self._hand_out(event.candidate_id, event)
            case events.Reopened():
                self._reopen(self.get(event.candidate_id), event.code)
            case events.Excused():
                self.excused.update(self.get(name).candidate_id for name in event.candidate_ids)
                self._revise()
            case events.Promoted():
                rival = self._positions[event.rival_id] if event.rival_id else None
                self.records.note_comparison(self._positions[event.candidate_id], rival, event.won)
                self._replay_comparisons()
            case events.Hinted():
                self.hints = [*self.hints, event.text] if event.text else []
            case events.Pruned():
                self._prune(event)
            case events.Assessed():
                if event.beside == event.candidate_id:  # the first of a new pair
                    self._assessed[event.split].clear()
                self._assessed[event.split][event.candidate_id] = event
                self.finished_when_assessed = len(self.finished)
            case events.Measured():
                name = self.get(event.candidate_id).candidate_id
                self._measured.setdefault(name, []).extend(event.scores)
                self.noisy = True
            case events.Probed():
                self.probe = event
            case events.StopRequested():
                self.stop_requested = event.reason
            case events.Stopped():
                if event.seconds is not None:  # else a command wrote it, some time after a kill
                    self.seconds, self.seconds_at = event.seconds, event.time
                self._elapsed_before, self._is_open = self.elapsed, False
                self.stop = event

    def _advance(self, event: events.Asked | events.Written | events.Told | events.Added) -> None:
        self.seconds, self.seconds_at = event.seconds, event.time
        if not event.time:  # format 1 has no `opened` event
            self.stop = None

    def _hand_out(self, candidate_id: str, event: events.Asked | events.Assigned) -> None:
        self.since[candidate_id] = event.time
        (self.outside.add if event.request else self.outside.discard)(candidate_id)

    def _begin(self, step: Step) -> None:
        parent = self.get(step.parent_id) if step.parent_id else None
        if step.candidate_id in self._positions or not all(
            map(self._positions.__contains__, step.inspiration_ids)
        ):
            raise ValueError(f"{step.candidate_id} does not follow from the candidates before it")
        has_agent = self.problem and step.operator != "baseline"
        candidate = Candidate(
            step.candidate_id,
            len(self.candidates),
            step.parent_id,
            step.inspiration_ids,
            step.operator,
            step.reason,
            frozen(step.meta),
            step.agent or (self.config.get("agent") if has_agent else None),
            pruned=parent is not None and parent.pruned,
        )
        self._positions[step.candidate_id] = candidate.position
        self.candidates.append(candidate)
        if step.candidate_id == BASELINE_ID:
            self._baseline = candidate.position
        self.open_steps[step.candidate_id] = step
        if self._index and not candidate.pruned:
            self._index.begin(candidate)

    def _spend(self, candidate_id: str, usage: Usage) -> None:
        candidate = self.get(candidate_id)
        self._update(candidate, usage=self._charged(candidate, usage))

    def _charged(self, candidate: Candidate, usage: Usage) -> Usage:
        """Adds to the run's totals, and returns the candidate's."""
        if usage is NO_USAGE:
            return candidate.usage
        self.usage += usage
        if usage.cost_usd is not None and usage.cost_usd >= (self.max_call_cost or 0.0):
            self.max_call_cost = usage.cost_usd
        return candidate.usage + usage

    def _finish(self, candidate_id: str, event: events.Told | events.Added, usage: Usage) -> None:
        code, outcome, candidate = event.code, event.outcome, self.get(candidate_id)
        del self.open_steps[candidate_id]
        self.written.pop(candidate_id, None)
        self.since.pop(candidate_id, None)
        self.outside.discard(candidate_id)
        self._note_base(code)
        if code.fingerprint:
            self.by_fingerprint.setdefault(code.fingerprint, candidate_id)
        if outcome.call_failed:
            self.failed_calls.append(candidate_id)
        candidate = replace(
            candidate,
            status=outcome.status,
            val_score=outcome.score,
            fitness=None if outcome.score is None else self.fitness(outcome.score),
            metrics=frozen(outcome.metrics),
            instance_scores=frozen(outcome.instance_scores),
            error=outcome.error,
            feedback=outcome.feedback,
            measurements=outcome.measurements,
            run_seconds=outcome.run_seconds,
            promoted=outcome.promoted and not candidate.pruned,
            files=self.files(code),
            code_hash=self._hash(code),
            usage=self._charged(candidate, usage),
            seconds=event.seconds,
            summary=event.summary or candidate.summary,
        )
        candidate = self._put(candidate)
        position = candidate.position
        self.finished.append(position)
        self.noisy = self.noisy or bool(outcome.measurements)
        if outcome.unverified:
            self.records.unverified.add(position)
        if outcome.score is not None:
            records = self.records.positions
            rival = records[-1] if records and not candidate.pruned else None
            self.records.note_comparison(position, rival, outcome.promoted)
        if self._index and self._is_visible(candidate):
            self._index.finish(candidate)
            if candidate.promoted:
                self._index.demote_best()
        if candidate.promoted:
            self.records.positions.append(position)

    def _note_base(self, code: Code) -> None:
        if self.base is None and code.relative:
            raise ValueError("it has changes from a solution that is not stored in this run")
        if self.base is None and len(code.files) > MANY_FILES:
            self.base = StoredFiles(code.files, self._read_file)
            self._base_hash = hash_of(code.files)

    def _hash(self, code: Code) -> str:
        if not code.relative:
            return hash_of(code.files)
        return hash_of({"": self._base_hash, **code.files}) if code.files else self._base_hash

    def _reopen(self, candidate: Candidate, code: Code) -> None:
        name = candidate.candidate_id
        if candidate.status != "failing":
            raise ValueError(f"{name} is not failing")
        self.finished.remove(candidate.position)
        self._update(candidate, status="pending", error=None, feedback="")
        self.by_fingerprint = {key: to for key, to in self.by_fingerprint.items() if to != name}
        step = Step(name, candidate.operator, candidate.reason, candidate.parent_id)
        self.open_steps[name], self.written[name] = replace(step, agent=candidate.agent), code
        self._revise()

    def _prune(self, event: events.Pruned) -> None:
        if event.undo:
            del self.prunes[event.candidate_id]
        else:
            self.prunes[self.get(event.candidate_id).candidate_id] = event.reason
        pruned = set(self.prunes)
        for candidate in self.candidates:
            parts = candidate.inspiration_ids if candidate.operator == "ensemble" else ()
            if not pruned.isdisjoint((candidate.parent_id, *parts)):
                pruned.add(candidate.candidate_id)
            if candidate.pruned != (candidate.candidate_id in pruned):
                self._update(candidate, pruned=not candidate.pruned)
        self._replay_comparisons()

    def _replay_comparisons(self) -> None:
        self.records.replay(noisy=self.noisy)
        records = set(self.records.positions)
        for candidate in self.candidates:
            if candidate.promoted != (candidate.position in records):
                self._update(candidate, promoted=not candidate.promoted)
        self._revise()

    def _revise(self) -> None:
        self.revision += 1
        self._index = None

    def _update(self, candidate: Candidate, **changes: object) -> Candidate:
        return self._put(replace(candidate, **changes))

    def _put(self, candidate: Candidate) -> Candidate:
        self.candidates[candidate.position] = candidate
        if self._index and candidate.candidate_id in self._index.by_id:
            self._index.by_id[candidate.candidate_id] = candidate
        return candidate

    def _is_visible(self, candidate: Candidate) -> bool:
        return not (candidate.pruned or candidate.candidate_id in self.excused)
