"""Starting and resuming: every setting is checked before anything is recorded or spent."""

import logging
import os
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any

from hillclimb.attempt.executor import Executor, Local
from hillclimb.attempt.jobs import WorkerContext
from hillclimb.errors import ConfigError
from hillclimb.history.events import FORMAT, BudgetTotals, Configured, Repinned, Started
from hillclimb.history.layout import JOURNAL, RUNS, RunFolder, holds_runs
from hillclimb.history.run import Run
from hillclimb.history.store import Writer
from hillclimb.problem.folder import Problem
from hillclimb.problem.pinned import Pin, recorded_problem
from hillclimb.recorder import Recorder
from hillclimb.runner.loop import Runner
from hillclimb.selection.planner import StepPlanner
from hillclimb.selection.policy import SelectorPolicy
from hillclimb.settings.config import DEFAULT_ATTEMPTS, Config
from hillclimb.settings.document import Document

DEFAULT_PAID_ATTEMPTS = 20

log = logging.getLogger("hillclimb")


class Plan:
    """A search whose settings all fit. Making one changes nothing on disk."""

    def __init__(
        self,
        problem: Problem,
        config: Config,
        run_dir: Path,
        selector: type[SelectorPolicy] | None = None,
        *,
        calls_agents: bool = True,
        executor: Executor | None = None,
    ) -> None:
        """Without `calls_agents`, no agent needs to be ready. `executor` replaces the config's."""
        self.folder = RunFolder(run_dir.resolve())
        self.planner = StepPlanner(config, selector)
        self.executor = executor or _executor(config)
        hidden = _runs_near(self.folder.path, problem)
        problem = problem.overridden(config.problem)
        self._pin = Pin(problem)
        self.context = WorkerContext(
            replace(problem, pin=self._pin), config, self.folder.work, hidden
        )
        if calls_agents:
            self.context.check()
        if isinstance(self.executor, Local):  # other machines check for themselves
            self.context.verifier.check()
        agents = self.context.agents.values()
        is_paid = any(agent.paid for agent in agents)
        is_slow = is_paid or any(agent.outside for agent in agents)
        default = BudgetTotals(DEFAULT_PAID_ATTEMPTS if is_slow else DEFAULT_ATTEMPTS)
        self.limit = config.budget.limit(default)
        if calls_agents and not (is_paid or self.limit.attempts or self.limit.seconds):
            raise ConfigError(
                f"The agent {', '.join(self.context.agents)} costs nothing here, so a cost budget "
                f"would never run out. Give --attempts or --time too."
            )

    def start(
        self, settings_files: Collection[Path] = (), *, rescored_from: str | None = None
    ) -> Runner:
        """Creates the run. `settings_files` may be edited before a resume."""
        path, problem = self.folder.path, self.context.problem
        prepared = {self.folder.problem, path / ".gitignore"}
        contents = set(path.iterdir()) - prepared if path.is_dir() else set()
        if contents and path / JOURNAL not in contents:
            raise ConfigError(f"{path} already exists and is not empty. Choose another --run-dir.")
        record = self._pin.record(path, settings_files)
        started = Started(FORMAT, problem.spec.higher_is_better, record, rescored_from)
        configured = Configured(self.planner.config.stored(), self.limit)
        # The settings are in the same write, so that a run is never there without them.
        return self._runner(Writer(path, [started, configured]))

    def hold_to(self, other: Run) -> None:
        """Before `start`: refuses a problem that is not the one that gave another run's scores."""
        if other.problem:
            self._pin.resume(other.problem)

    def resume(self, *, accept_changes: bool = False) -> Runner:
        """Goes on with the run in its folder, under this plan's settings."""
        return self.on(Writer(self.folder.path), accept_changes=accept_changes)

    def on(self, store: Writer, *, accept_changes: bool = False) -> Runner:
        """Goes on with a run, if its problem is still the same."""
        self.context.problem.check_same_scoring(
            store.run.config.get("problem", {}), self.planner.config.stored()["problem"]
        )
        record = store.run.problem
        changed = self._pin.resume(record, accept_changes=accept_changes) if record else []
        runner = self._runner(store)
        if changed:
            runner.changes = self._pin.record(store.run_dir), changed
        elif record and record.notes is None:  # format 1 pinned fewer files
            runner.recorder.record(Repinned(self._pin.record(store.run_dir)))
        return runner

    def _runner(self, store: Writer) -> Runner:
        recorder = Recorder.on(store, self.planner, self.limit)
        return Runner(recorder, self.folder, self.context, self.executor)


def resume(
    run_dir: Path,
    given: Callable[[Mapping[str, Any]], Document],
    problem_moved_to: str | None = None,
    selector: type[SelectorPolicy] | None = None,
    *,
    accept_changes: bool = False,
    calls_agents: bool = True,
) -> Runner:
    """`given` takes the run's stored settings, and returns those that the user gives now."""
    store = Writer(run_dir)
    try:
        problem = _problem_of(store, problem_moved_to)
        before = Config.resolve(Document(), store.run.config)
        config = Config.resolve(given(store.run.config), store.run.config)
        plan = Plan(problem, config, run_dir, selector, calls_agents=calls_agents)
        runner = plan.on(store, accept_changes=accept_changes)
        for change in config.changes_from(before):
            log.warning("%s", change)
        return runner
    except BaseException:
        store.close()
        raise


def open_for_command(store: Writer) -> Runner:
    """For a command such as `tell`, with no search going. It runs on this machine."""
    problem = _problem_of(store, None)
    config, local = Config.resolve(Document(), store.run.config), Local.create(Local.Params())
    plan = Plan(problem, config, store.run_dir, calls_agents=False, executor=local)
    plan.limit = store.run.limit
    return plan.on(store)


def _problem_of(store: Writer, moved_to: str | None) -> Problem:
    if (record := store.run.problem) is None:
        raise ConfigError(
            f"{store.run_dir} was made from Python, and has no problem to run. "
            f"Go on with Search.open."
        )
    overrides = store.run.config.get("problem", {})
    return recorded_problem(record, store.run_dir, moved_to, overrides)


def _executor(config: Config) -> Executor:
    kind = config.load("executor", config.executor, Executor, "executor")
    return config.create(kind, config.executor, config.executor_params, "executor_params")


def _runs_near(run_dir: Path, problem: Problem) -> list[Path]:
    """This run and the others that candidates might reach: they hold holdout scores."""
    nearby = (*run_dir.parents, *problem.folder.iterdir())
    return [run_dir, *(folder for folder in nearby if folder.name == RUNS or holds_runs(folder))]


def new_run_dir(name: str) -> Path:
    """A name under `runs` that no other search takes, even one started in the same second."""
    stem = re.sub(r"[^\w-]+", "-", name)[:60]
    return Path(RUNS, f"{stem}-{datetime.now():%Y%m%d-%H%M%S}-{os.urandom(2).hex()}")
