"""Makes the problem's folder inside a run: a copy of the working tree, and a recipe."""

import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import click
import msgspec
from pathspec import GitIgnoreSpec

from hillclimb.sdk import Config, ConfigError, Plan, Redactor, RunFolder, Workspace, load_problem

from .editable import edit_patterns
from .environment import current_environment, named_outside, python_of
from .git import head_of
from .preflight import preflight
from .recipe import TREE, Recipe
from .snapshot import Snapshot
from .verifier import RepositoryVerifier

_COMMANDS = ("bench", "test", "build", "profile")


def recipe_for(snapshot: Snapshot, options: Mapping[str, Any]) -> Recipe:
    commands = {name: options[name] for name in _COMMANDS if options[name]}
    for name, command in commands.items():
        if Redactor()(command) != command:
            raise ConfigError(
                f"--{name} holds the value of a secret, and a run stores its commands. Write the "
                f"variable's name in single quotes, and add --set problem.pass_env=NAME."
            )
    return Recipe(
        repository=str(snapshot.root),
        commit=head_of(snapshot.root),
        **commands,
        metric=options["metric"],
        goal=options["goal"] or "min",
        edit=edit_patterns(snapshot, options["edit"], commands),
        include=list(options["include"]),
        linked=snapshot.linked,
        readable=named_outside(commands.values(), snapshot.root),
        environment=current_environment(),
        python=python_of(commands.values(), snapshot),
    )


@contextmanager
def new_run(snapshot: Snapshot, recipe: Recipe, config: Config, run_dir: Path) -> Iterator[Plan]:
    """A search that is ready to start. If it never does, nothing is left behind."""
    if run_dir.exists() and (run_dir.is_file() or any(run_dir.iterdir())):
        raise ConfigError(
            f"{run_dir} already exists and is not empty. Choose another --run-dir or, if it holds "
            f"a run, go on with `hillclimb resume`."
        )
    folder = RunFolder(run_dir).problem
    with _removed_on_failure(run_dir):
        snapshot.copy_to(folder / TREE)
        recipe.write(folder)
        # A plan checks the agent, which should not have to wait for the tests.
        _try(Plan(load_problem(folder, config.problem), config, run_dir).context.workspace)
        yield Plan(load_problem(folder, config.problem), config, run_dir)


def take_up_changes(folder: Path, config: Config) -> None:
    """Replaces the tests, the benchmark and all else that may not change with today's."""
    recipe, tree = Recipe.read(folder), folder / TREE
    with _removed_on_failure(folder.parent):
        if not Path(recipe.repository).is_dir():
            raise ConfigError(
                f"The repository is no longer at {recipe.repository}. To score with the run's own "
                f"copy of it, give --problem RUN/problem."
            )
        baseline = load_problem(folder, config.problem).baseline_files
        for path in list(tree.rglob("*")):
            if (path.is_symlink() or path.is_file()) and str(
                path.relative_to(tree)
            ) not in baseline:
                path.unlink()
        now, editable = Snapshot.of(Path(recipe.repository), recipe.include), set(baseline)
        sources = GitIgnoreSpec.from_lines(recipe.edit).match_files(now.own)
        editable.update(str(path) for path in sources if not (now.root / path).is_symlink())
        replace(now, own=[path for path in now.own if path not in editable]).copy_to(tree)
        msgspec.structs.replace(recipe, expected=None, linked=now.linked).write(folder)
        problem = load_problem(folder, config.problem)
        _try(Workspace(problem, config, RunFolder(folder.parent).work))


def _try(workspace: Workspace) -> None:
    count = len(workspace.problem.baseline_files)
    click.echo(f"Trying the commands on a copy. Files that may change: {count:,}.", err=True)
    verifier = RepositoryVerifier(workspace)
    recipe = msgspec.structs.replace(verifier.recipe, expected=preflight(verifier))
    recipe.write(workspace.problem.folder)


@contextmanager
def _removed_on_failure(run_dir: Path) -> Iterator[None]:
    """Makes a run's folder, which git does not see. One that holds a journal is never removed."""
    made = [path for path in run_dir.parents if not path.exists()]
    RunFolder(run_dir).problem.mkdir(parents=True, exist_ok=True)
    (run_dir / ".gitignore").write_text("*\n")
    try:
        yield
    except BaseException:
        if not (run_dir / "journal.jsonl").exists():
            shutil.rmtree(run_dir, ignore_errors=True)
            for path in made:
                with suppress(OSError):
                    path.rmdir()
        raise
