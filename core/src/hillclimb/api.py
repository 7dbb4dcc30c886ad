"""A whole search in one call."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, nullcontext
from dataclasses import dataclass, field, fields
from functools import partial
from pathlib import Path
from typing import Any

from hillclimb.errors import ConfigError
from hillclimb.history.candidate import Candidate
from hillclimb.problem.folder import load_problem
from hillclimb.problem.formats import settings_from
from hillclimb.problem.function import function_problem
from hillclimb.problem.spec import ProblemSpec
from hillclimb.runner import launch
from hillclimb.runner.loop import Runner
from hillclimb.search import keyword_settings
from hillclimb.settings.config import Config
from hillclimb.settings.document import Document
from hillclimb.views import progress as progress_view
from hillclimb.views.cache import save_overview
from hillclimb.views.summary import state_of, summary
from hillclimb.views.verdict import Verdict

Location = str | os.PathLike[str]

_PROBLEM_KEYS = ProblemSpec.model_fields.keys() - Config.model_fields.keys()


@dataclass(frozen=True)
class Result:
    run_dir: Path
    stop_reason: str
    attempts: int
    cost_usd: float
    baseline_score: float | None
    best_score: float | None  # from fresh measurements, if the score is noisy
    best_interval: tuple[float, float] | None
    best_holdout_score: float | None
    verdict: Verdict  # whether the gain is confirmed
    best: Candidate | None = field(repr=False)
    history: Sequence[Candidate] = field(repr=False)  # oldest first

    @property
    def best_code(self) -> str | None:
        return self.best.code if self.best else None


def climb(
    problem: Location | Callable[[str], float | Mapping[str, Any]],
    *,
    baseline: str | None = None,
    run_dir: Location | None = None,
    config: Location | None = None,
    progress: bool = False,
    **keywords: Any,
) -> Result:
    """Searches a problem: a folder, a bundled problem's name, or a scoring function.

    A function takes a candidate's code, and returns its score or a result like a verifier's. It
    runs in the sandbox. `baseline` is then the code to start from, `description` is the task, and
    any key of problem.yaml is a keyword, such as `higher_is_better` (True unless given).

    The other keywords are those of `Search` and of the config, such as `agent` and `parallel`.
    """
    keys = {key: keywords.pop(key) for key in list(keywords) if key in _PROBLEM_KEYS}
    settings = Config.resolve(_given(config, keywords))
    selector = keywords["selector"] if isinstance(keywords.get("selector"), type) else None
    with ExitStack() as stack:
        if callable(problem):
            folder = Path(run_dir or launch.new_run_dir(getattr(problem, "__name__", "function")))
            loaded = stack.enter_context(function_problem(problem, baseline, keys, folder))
        elif keys or baseline is not None:
            name = next(iter(keys), "baseline")
            raise ConfigError(f"{name} goes with a function. A folder has it in problem.yaml.")
        else:
            loaded = load_problem(problem, settings.problem)
            folder = Path(run_dir or launch.new_run_dir(loaded.name))
        return _finish(launch.Plan(loaded, settings, folder, selector).start(), progress)


def resume(
    run_dir: Location, *, config: Location | None = None, progress: bool = False, **keywords: Any
) -> Result:
    """Goes on with a run of `climb` or of the command line. A budget is the new total."""
    selector = keywords["selector"] if isinstance(keywords.get("selector"), type) else None
    given = partial(_given, config, keywords)
    return _finish(launch.resume(Path(run_dir), given, selector=selector), progress)


def _given(
    config: Location | None, keywords: Mapping[str, Any], stored: Mapping[str, Any] | None = None
) -> Document:
    path = None if config is None else Path(config)
    return settings_from(path, keyword_settings(keywords), stored)


def _finish(runner: Runner, show_progress: bool) -> Result:
    run = runner.recorder.run
    with progress_view.progress(run) if show_progress else nullcontext() as listener:
        if runner.run(listener) == "interrupted":
            raise KeyboardInterrupt(f"Go on with hillclimb.resume({str(runner.folder.path)!r}).")
    save_overview(run, runner.folder.path)
    figures: dict[str, Any] = summary(run, runner.folder.path, state_of(run, locked=False)) | {
        "run_dir": runner.folder.path,
        "verdict": Verdict.of(run),
        "best": runner.recorder.best,
        "history": tuple(run.candidates),
    }
    return Result(**{entry.name: figures[entry.name] for entry in fields(Result)})
