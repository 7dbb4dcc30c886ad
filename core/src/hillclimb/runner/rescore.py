"""A new run with an old one's candidates, which are all still to be scored."""

import shutil
from collections.abc import Callable, Mapping
from pathlib import Path
from time import time
from typing import Any

from hillclimb.errors import ConfigError
from hillclimb.history.events import Excused, Hinted, Pruned, Step, Usage
from hillclimb.history.layout import JOURNAL, RunFolder
from hillclimb.history.store import Reader
from hillclimb.problem.fingerprint import fingerprint
from hillclimb.problem.folder import load_problem
from hillclimb.problem.formats import format_of
from hillclimb.problem.pinned import recorded_problem
from hillclimb.runner.launch import Plan, resume
from hillclimb.runner.loop import Runner
from hillclimb.selection.budget import cut_off_cost
from hillclimb.settings.config import Config
from hillclimb.settings.document import Document


def rescore(
    old: Reader,
    run_dir: Path,
    given: Callable[[Mapping[str, Any]], Document],
    problem_source: str | None = None,
) -> Runner:
    """For a `run_dir` that an earlier `rescore` of the same run has made, it goes on there."""
    origin = str(old.run_dir.resolve())
    if not (run_dir / JOURNAL).exists():
        runner = _plan(old, run_dir, given, problem_source).start(rescored_from=origin)
    elif Reader(run_dir).run.rescored_from == origin:
        runner = resume(run_dir, given, problem_source, calls_agents=False)
    else:
        raise ConfigError(f"{run_dir} already holds another run. Choose a new --run-dir.")
    if not runner.recorder.run.opened:
        _copy_history(old, runner)
    return runner


def _plan(
    old: Reader, run_dir: Path, given: Callable[[Mapping[str, Any]], Document], source: str | None
) -> Plan:
    config = Config.resolve(given(old.run.config), old.run.config)
    if not source and (stored := RunFolder(old.run_dir).problem).is_dir():
        if run_dir.is_dir() and any(run_dir.iterdir()):
            raise ConfigError(f"{run_dir} already exists and is not empty. Choose another one.")
        source = str(shutil.copytree(stored, RunFolder(run_dir.resolve()).problem, symlinks=True))
        if reader := format_of(Path(source), config.problem):
            reader.refresh(Path(source), config)
    if source:
        problem = load_problem(source, config.problem)
    elif old.run.problem:
        problem = recorded_problem(old.run.problem, old.run_dir, None, config.problem)
    else:
        raise ConfigError(f"{old.run_dir} has no problem of its own. Name one with --problem.")
    return Plan(problem, config, run_dir, calls_agents=False)


def _copy_history(old: Reader, runner: Runner) -> None:
    """It adds only what is missing, since a kill may have cut an earlier copy short."""
    recorder, run = runner.recorder, old.run
    for c in run.candidates:
        if (name := c.candidate_id) in recorder.run:
            continue
        step = Step(
            name,
            c.operator,
            c.reason,
            c.parent_id,
            c.inspiration_ids,
            "",
            dict(c.climber_meta),
            c.agent,
        )
        files = c.files if c.status != "pending" else None
        if name in run.written:
            files = run.files(run.written[name])
        mark = fingerprint(files or {}, runner.context.problem.baseline_files if files else None)
        cut_off = (call for call in run.reservations.values() if call.candidate_id == name)
        usage = sum((Usage(cut_off_cost(run, call)) for call in cut_off), c.usage)
        recorder.adopt(run.open_steps.get(name, step), files, mark, c.summary, usage)
    if excused := run.excused - recorder.run.excused:
        recorder.record(Excused(tuple(sorted(excused))))
    for name, reason in list(run.prunes.items())[len(recorder.run.prunes) :]:
        recorder.record(Pruned(name, reason, time(), ""))
    for hint in run.hints[len(recorder.run.hints) :]:
        recorder.record(Hinted(hint, time(), ""))
    if (texts := RunFolder(old.run_dir).prompt("").parent).is_dir():
        shutil.copytree(texts, runner.folder.prompt("").parent, dirs_exist_ok=True)
