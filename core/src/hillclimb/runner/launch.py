"""Starting and resuming: every setting is checked before anything is recorded or spent."""

import os
import re
from collections.abc import Callable, Collection, Mapping
from datetime import datetime
from pathlib import Path
from typing import Any

from hillclimb.attempt.executor import Executor, Local
from hillclimb.attempt.jobs import WorkerContext
from hillclimb.errors import ConfigError
from hillclimb.history.events import FORMAT, BudgetTotals, Configured, Started
from hillclimb.history.layout import JOURNAL, RunFolder, holds_runs
from hillclimb.history.store import Writer
from hillclimb.problem.folder import Problem
from hillclimb.problem.record import record_of, recorded_problem, refuse_changes
from hillclimb.runner.loop import Runner
from hillclimb.search import Search
from hillclimb.selection.planner import StepPlanner
from hillclimb.selection.policy import SelectorPolicy
from hillclimb.settings.config import DEFAULT_ATTEMPTS, Config
from hillclimb.settings.document import Document

DEFAULT_PAID_ATTEMPTS = 20
RUNS = "runs"


class Plan:
    """A search whose settings all fit. Making one changes nothing on disk."""

    def __init__(
        self,
        problem: Problem,
        config: Config,
        run_dir: Path,
        selector: type[SelectorPolicy] | None = None,
    ) -> None:
        self.folder = RunFolder(run_dir.resolve())
        self.planner = StepPlanner(config, selector)
        kind = config.load("executor", config.executor, Executor, "executor")
        params = config.executor_params
        self.executor = config.create(kind, config.executor, params, "executor_params")
        hidden = _runs_near(self.folder.path, problem)
        self.context = WorkerContext(problem, config, self.folder.work, hidden)
        agent = self.context.agent
        agent.check(self.context.problem, config.budget)
        if isinstance(self.executor, Local):  # other machines check for themselves
            self.context.verifier.check()
        default = DEFAULT_PAID_ATTEMPTS if agent.paid else DEFAULT_ATTEMPTS
        self.limit = config.budget.limit(BudgetTotals(default))
        if not (agent.paid or self.limit.attempts or self.limit.seconds):
            raise ConfigError(
                f"The agent {config.agent} costs nothing, so a cost budget would never run out. "
                f"Give --attempts or --time too."
            )

    def start(self, settings_files: Collection[Path] = ()) -> Runner:
        """Creates the run. `settings_files` may be edited before a resume."""
        path, problem = self.folder.path, self.context.problem
        contents = set(path.iterdir()) - {self.folder.problem} if path.is_dir() else set()
        if contents and path / JOURNAL not in contents:
            raise ConfigError(f"{path} already exists and is not empty. Choose another --run-dir.")
        record = record_of(problem, path, settings_files)
        started = Started(FORMAT, problem.spec.higher_is_better, record)
        configured = Configured(self.planner.config.stored(), self.limit)
        # The settings are in the same write, so that a run is never there without them.
        return self.on(Writer(path, [started, configured]))

    def on(self, store: Writer) -> Runner:
        self.context.problem.check_same_scoring(
            store.run.config.get("problem", {}), self.planner.config.stored()["problem"]
        )
        search = Search.on(store, self.planner, self.limit)
        return Runner(search, self.folder, self.context, self.executor)


def resume(
    run_dir: Path,
    given: Callable[[Mapping[str, Any]], Document],
    problem_moved_to: str | None = None,
    selector: type[SelectorPolicy] | None = None,
    *,
    accept_changes: bool = False,
) -> Runner:
    """`given` takes the run's stored settings, and returns those that the user gives now."""
    store = Writer(run_dir)
    try:
        if store.run.problem is None:
            raise ConfigError(
                f"{run_dir} was made through ask and tell, and has no problem to run. "
                f"Go on with Search.open."
            )
        config = Config.resolve(given(store.run.config), store.run.config)
        overrides = store.run.config.get("problem", {})
        problem = recorded_problem(store.run.problem, store.run_dir, problem_moved_to, overrides)
        if not accept_changes:
            refuse_changes(store.run.problem, problem)
        return Plan(problem, config, run_dir, selector).on(store)
    except BaseException:
        store.close()
        raise


def _runs_near(run_dir: Path, problem: Problem) -> list[Path]:
    """This run and the others that candidates might reach: they hold holdout scores."""
    nearby = (*run_dir.parents, *problem.folder.iterdir())
    return [run_dir, *(folder for folder in nearby if folder.name == RUNS or holds_runs(folder))]


def new_run_dir(name: str) -> Path:
    """A name under `runs` that no other search takes, even one started in the same second."""
    stem = re.sub(r"[^\w-]+", "-", name)[:60]
    return Path(RUNS, f"{stem}-{datetime.now():%Y%m%d-%H%M%S}-{os.urandom(2).hex()}")
