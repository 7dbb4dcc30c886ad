"""Ask and tell from Python, for a caller that writes and scores the candidates itself."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import timedelta
from threading import RLock
from typing import Any, Self

from msgspec.structs import replace

from hillclimb.errors import ConfigError, JournalError
from hillclimb.history import events
from hillclimb.history.candidate import Candidate
from hillclimb.history.events import NO_USAGE, BudgetTotals, Step, Usage
from hillclimb.history.files import Files
from hillclimb.history.numbers import finite
from hillclimb.history.outcome import outcome_of
from hillclimb.history.store import Store, Writer
from hillclimb.recorder import Recorder
from hillclimb.runner.send import obey_steering
from hillclimb.selection.panels import Panel
from hillclimb.selection.planner import CLASS_PREFIX, StepPlanner
from hillclimb.selection.policy import SelectorPolicy
from hillclimb.settings.config import DEFAULT_ATTEMPTS, Config
from hillclimb.settings.document import Document
from hillclimb.views.cache import save_overview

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
    return document.as_flags()


class Search(Recorder):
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

    def _attach(self, store: Store, planner: StepPlanner, limit: BudgetTotals) -> None:
        super()._attach(store, planner, limit)
        self._lock = RLock()

    def ask(self) -> Step | None:
        """The next step, or None when the search is over. Never waits for steps that are out."""
        with self._lock:
            has_work = self._has_begun or self._inherited_steps or self.run.stop_requested
            if has_work or not self.reason_to_stop():
                self.begin()
            if isinstance(self._store, Writer):
                obey_steering(self._store)
            return self.take_step()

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
        summary: str = "",
        cost_usd: float | None = None,
        usage: Usage = NO_USAGE,
        abandoned: bool = False,
        measurements: Sequence[float] = (),
        promote: bool | None = None,
    ) -> Candidate:
        """Records how a step ended. Without a finite score, or with an error, it is failing.

        `code` is a text, or texts by path. An `abandoned` attempt yielded nothing worth repairing.
        `promote` overrides the comparison with the best, for a caller that has tested it for noise.
        In a run that has a verifier, a score that is told here never makes the best.
        """
        if cost_usd is not None:
            if not (finite(cost_usd) is not None and cost_usd >= 0):
                raise ConfigError(f"cost_usd must be a number from 0 up, not {cost_usd!r}.")
            usage += Usage(float(cost_usd))
        with self._lock:
            self._check_open(step)
            promoted = self._is_best(score) if promote is None else bool(promote)
            told = (score, error, metrics, instance_scores, feedback, measurements)
            outcome = outcome_of(*told, promoted=promoted, abandoned=abandoned)
            if self.run.problem and outcome.score is not None:
                outcome = replace(outcome, promoted=False, unverified=True)
            solution = None if code is None else (self._files(code), None)
            self.begin()
            return self.finish(step, solution, outcome, usage=usage, summary=str(summary))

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
    ) -> Candidate:
        """Records known work, with the operator `baseline`. It costs no attempt."""
        with self._lock:
            if parent_id is not None and parent_id not in self.journal.candidates:
                raise ConfigError(f"parent_id {parent_id!r} is not the id of any candidate.")
            if self.run.problem and score is not None:
                raise ConfigError(
                    f"This run's scores come from its verifier, so it takes none from Python. "
                    f"Have the solution verified with: hillclimb add {self.run_dir} PATH"
                )
            step = Step(self.next_id(first=0), "baseline", "Given, not searched for.", parent_id)
            told = (score, error, metrics, instance_scores, feedback, measurements)
            outcome = outcome_of(*told, promoted=self._is_best(score))
            solution = None if code is None else (self._files(code), None)
            self.begin()
            return self.finish(step, solution, outcome)

    def panels(self) -> list[Panel]:
        """The selector's views of the search as it stands, such as the grids of `map-elites`."""
        with self._lock:
            return self._planner.panels()

    def close(self) -> None:
        with self._lock:
            if self._has_begun and not self.run.stopped:
                with suppress(JournalError):  # it is closed already, or the disk is full
                    self.stop((not self.run.open_steps and self.reason_to_stop()) or "stopped")
                    save_overview(self.run, self.run_dir)
            super().close()

    def _is_best(self, score: object) -> bool:
        number = finite(score)
        return number is not None and self.run.beats(number, self.run.best)

    def _files(self, code: object) -> Files:
        if isinstance(code, str):
            return {self.run.problem.solution if self.run.problem else "solution.py": code}
        if isinstance(code, Mapping) and all(isinstance(p, str) for p in (*code, *code.values())):
            return code
        raise ConfigError("code must be a text, or a dict of texts by relative path.")

    def _check_open(self, step: object) -> None:
        if not isinstance(step, Step):
            raise ConfigError(f"Give the step that ask() returned, not {step!r}.")
        if step.candidate_id not in self.run.open_steps:
            known = step.candidate_id in self.run
            fault = "has been told already" if known else "was not asked of this search"
            raise ConfigError(f"The step {step.candidate_id} {fault}. Tell each step once.")


def _planner(keywords: Mapping[str, Any], stored: Mapping[str, Any] | None) -> StepPlanner:
    selector = keywords.get("selector")
    config = Config.resolve(keyword_settings(keywords), stored)
    return StepPlanner(config, selector if isinstance(selector, type) else None)
