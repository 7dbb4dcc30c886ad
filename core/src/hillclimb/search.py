"""Ask and tell: the only writer of the journal."""

import os
from collections.abc import Mapping, Sequence
from datetime import timedelta
from pathlib import Path
from threading import RLock
from time import monotonic
from typing import Any, Literal, Self

from hillclimb.errors import ConfigError
from hillclimb.history import events
from hillclimb.history.candidate import Candidate
from hillclimb.history.events import NO_USAGE, BudgetTotals, Code, Outcome, Step, Usage
from hillclimb.history.files import Files, wellformed
from hillclimb.history.journal import Journal
from hillclimb.history.numbers import finite, finite_values
from hillclimb.history.store import Store, Writer
from hillclimb.selection.budget import BudgetLeft
from hillclimb.selection.panels import Panel
from hillclimb.selection.planner import CLASS_PREFIX, StepPlanner
from hillclimb.selection.policy import SelectorPolicy
from hillclimb.settings.config import DEFAULT_ATTEMPTS, Config
from hillclimb.settings.document import Document

Selector = str | type[SelectorPolicy]

_KEYWORDS = {
    "selector": "climber.selector_policy",
    "selector_params": "climber.selector_params",
    "feature_params": "climber.feature_params",
    "attempts": "budget.attempts",
    "time": "budget.time",
    "cost_usd": "budget.cost_usd",
}


def keyword_settings(keywords: Mapping[str, Any]) -> Document:
    """Python keywords as settings. None leaves a setting as it is."""
    document = Document()
    for name, value in keywords.items():
        if isinstance(value, type) and issubclass(value, SelectorPolicy):
            value = CLASS_PREFIX + value.__name__
        if value is not None:
            document |= Document.of(_KEYWORDS.get(name, name), value)
    return document


class Search:
    """Selection without the harness: `ask` where to start, do the work, `tell` the result."""

    def __init__(
        self,
        selector: Selector | None = None,
        *,
        selector_params: Mapping[str, Any] | None = None,
        feature_params: Mapping[str, Mapping[str, Any]] | None = None,
        higher_is_better: bool = True,
        attempts: int | None = None,
        time: float | str | timedelta | None = None,
        cost_usd: float | None = None,
        seed: int = 0,
        plugins: Sequence[str] = (),
        run_dir: str | os.PathLike[str] | None = None,
    ) -> None:
        """Starts a search, in memory unless it is given a `run_dir`."""
        if higher_is_better not in (True, False):
            raise ConfigError(f"higher_is_better must be True or False, not {higher_is_better!r}.")
        keywords = {
            "selector": selector,
            "selector_params": selector_params,
            "feature_params": feature_params,
            "attempts": attempts,
            "time": time,
            "cost_usd": cost_usd,
            "seed": seed,
            "plugins": plugins,
        }
        planner = _planner(keywords, stored=None)
        started = events.Started(events.FORMAT, bool(higher_is_better))
        limit = planner.config.budget.limit(BudgetTotals(DEFAULT_ATTEMPTS))
        opening = [started, events.Configured(planner.config.stored(), limit)]
        self._attach(
            Store(started) if run_dir is None else Writer(run_dir, opening), planner, limit
        )

    @classmethod
    def open(cls, run_dir: str | os.PathLike[str], **overrides: Any) -> Self:
        """Goes on with a stored run. Takes the constructor's keywords; a budget is a new total."""
        store = Writer(run_dir)
        try:
            direction = store.run.higher_is_better
            if overrides.pop("higher_is_better", direction) != direction:
                raise ConfigError(
                    f"This run has higher_is_better={direction}, and its history depends on that. "
                    f"Start a new run for the other direction."
                )
            planner = _planner(overrides, store.run.config)
            default = store.run.limit if store.run.config else BudgetTotals(DEFAULT_ATTEMPTS)
            return cls.on(store, planner, planner.config.budget.limit(default))
        except BaseException:
            store.close()
            raise

    @classmethod
    def on(cls, store: Store, planner: StepPlanner, limit: BudgetTotals) -> Self:
        """A search from parts that the caller has already checked."""
        search = cls.__new__(cls)
        search._attach(store, planner, limit)
        return search

    def _attach(self, store: Store, planner: StepPlanner, limit: BudgetTotals) -> None:
        self.run = store.run
        self._store = store
        self._planner = planner
        planner.attach(store)
        self._lock = RLock()
        self._untold = dict(self.run.open_steps)
        self._epoch = monotonic() - self.run.seconds
        configured = events.Configured(planner.config.stored(), limit)
        if configured != events.Configured(self.run.config, self.run.limit):
            store.append([configured])

    @property
    def journal(self) -> Journal:
        return self.run.journal

    @property
    def best(self) -> Candidate | None:
        return self.journal.best_candidate()

    @property
    def run_dir(self) -> Path | None:
        return self._store.run_dir

    def ask(self) -> Step | None:
        """The next step, or None when the budget is spent. Never waits for steps that are out."""
        with self._lock:
            if self._untold:
                return self._untold.pop(next(iter(self._untold)))
            if BudgetLeft.of(self.run).spent:
                return None
            step = self._planner.decide(self._next_id(first=1))
            assert isinstance(step, Step)
            self._store.append([events.Asked(step, self._seconds())])
            return step

    def tell(
        self,
        step: Step,
        code: str | Files | None = None,
        score: float | None = None,
        *,
        error: str | None = None,
        metrics: Mapping[str, Any] | None = None,
        instance_scores: Mapping[str, float] | None = None,
        feedback: str = "",
        cost_usd: float | None = None,
        usage: Usage = NO_USAGE,
        abandoned: bool = False,
        measurements: Sequence[float] = (),
        promote: bool | None = None,
    ) -> Candidate:
        """Records how a step ended. Without a finite score, or with an error, it is failing.

        `code` is a text, or texts by path. An `abandoned` attempt yielded nothing worth repairing.
        `promote` overrides the comparison with the best, for a caller that has tested it for noise.
        """
        if cost_usd is not None and not (finite(cost_usd) is not None and cost_usd >= 0):
            raise ConfigError(f"cost_usd must be a number from 0 up, not {cost_usd!r}.")
        with self._lock:
            candidate_id = self._open_id(step)
            outcome = self._outcome(
                score, error, metrics, instance_scores, feedback, abandoned, measurements, promote
            )
            written = self.run.written.get(candidate_id) if code is None else None
            stored, files = (written, []) if written else self._code(code)
            if cost_usd is not None:
                usage += Usage(float(cost_usd))
            told = events.Told(candidate_id, stored, outcome, self._seconds(), usage)
            return self._finish(candidate_id, [*files, told])

    def add(
        self,
        code: str | Files,
        score: float | None = None,
        *,
        error: str | None = None,
        metrics: Mapping[str, Any] | None = None,
        instance_scores: Mapping[str, float] | None = None,
        feedback: str = "",
        parent_id: str | None = None,
        measurements: Sequence[float] = (),
        fingerprint: str | None = None,
    ) -> Candidate:
        """Records known work, with the operator `baseline`. It costs no attempt."""
        with self._lock:
            if parent_id is not None and parent_id not in self.journal.candidates:
                raise ConfigError(f"parent_id {parent_id!r} is not the id of any candidate.")
            step = Step(self._next_id(first=0), "baseline", "Given, not searched for.", parent_id)
            outcome = self._outcome(
                score, error, metrics, instance_scores, feedback, False, measurements, None
            )
            stored, files = self._code(code, fingerprint)
            added = events.Added(step, stored, outcome, self._seconds())
            return self._finish(step.candidate_id, [*files, added])

    def save(
        self, step: Step, code: str | Files, usage: Usage = NO_USAGE, fingerprint: str | None = None
    ) -> None:
        """Records a step's code before it is scored, so that a crash cannot cost it again."""
        with self._lock:
            stored, files = self._code(code, fingerprint)
            written = events.Written(self._open_id(step), stored, self._seconds(), usage)
            self._store.append([*files, written])

    def note(self, event: events.Spent | events.Assessed | events.Stopped) -> None:
        """Records a fact about the run that finishes no candidate."""
        with self._lock:
            self._store.append([event])

    def panels(self) -> list[Panel]:
        """The selector's views of the search as it stands, such as the grids of `map-elites`."""
        with self._lock:
            return self._planner.panels()

    def close(self) -> None:
        self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _finish(self, candidate_id: str, batch: list[events.AnyEvent]) -> Candidate:
        self._store.append(batch)
        self._untold.pop(candidate_id, None)
        candidate = self.journal.get(candidate_id)
        self._planner.announce(candidate)
        return candidate

    def _outcome(
        self,
        score: object,
        error: object,
        metrics: Mapping[str, Any] | None,
        instance_scores: Mapping[str, float] | None,
        feedback: str,
        abandoned: bool,
        measurements: Sequence[float],
        promote: bool | None,
    ) -> Outcome:
        number = None if abandoned or error else finite(score)
        status: Literal["passing", "failing", "abandoned"] = "passing"
        if abandoned:
            status, error = "abandoned", error or "The attempt was abandoned."
        elif number is None:
            status, error = "failing", error or f"The score is {score!r}, not a finite number."
        repeats = [finite(value) for value in measurements]
        if None in repeats:
            raise ConfigError(f"measurements must be finite numbers, not {measurements!r}.")
        return Outcome(
            status,
            number,
            finite_values(metrics),
            finite_values(instance_scores),
            wellformed(str(error) or repr(error)) if error else None,
            wellformed(str(feedback or "")),
            tuple(map(float, measurements)),
            number is not None
            and (self.run.beats(number, self.run.best) if promote is None else bool(promote)),
        )

    def _code(
        self, code: str | Files | None, fingerprint: str | None = None
    ) -> tuple[Code, list[events.File]]:
        if isinstance(code, str):
            code = {self.run.problem.solution if self.run.problem else "solution.py": code}
        if code is not None and not (
            isinstance(code, Mapping)
            and all(isinstance(part, str) for part in (*code, *code.values()))
        ):
            raise ConfigError("code must be a text, or a dict of texts by relative path.")
        hashes, files = self._store.new_files(code or {})
        return Code(hashes, fingerprint), files

    def _open_id(self, step: Step) -> str:
        if not isinstance(step, Step):
            raise ConfigError(f"Give the step that ask() returned, not {step!r}.")
        if step.candidate_id not in self.run.open_steps:
            known = step.candidate_id in self.journal.candidates
            fault = "has been told already" if known else "was not asked of this search"
            raise ConfigError(f"The step {step.candidate_id} {fault}. Tell each step once.")
        return step.candidate_id

    def _next_id(self, *, first: int) -> str:
        """c000 is kept for the baseline, so that c001 is the first attempt with or without one."""
        candidates = self.run.candidates
        return f"c{int(candidates[-1].candidate_id[1:]) + 1 if candidates else first:03d}"

    def _seconds(self) -> float:
        return round(monotonic() - self._epoch, 4)


def _planner(keywords: Mapping[str, Any], stored: Mapping[str, Any] | None) -> StepPlanner:
    selector = keywords.get("selector")
    config = Config.resolve(keyword_settings(keywords), stored)
    return StepPlanner(config, selector if isinstance(selector, type) else None)
