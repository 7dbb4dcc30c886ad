"""The command `optimize`."""

from __future__ import annotations

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from hillclimb import sdk

if TYPE_CHECKING:
    from .recipe import Recipe
    from .snapshot import Snapshot

RUNS = ".hillclimb"  # with a dot, so that the repository's own tools pass over it


@click.command()
@click.argument("repo", default=".", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--bench", required=True, metavar="CMD", help="The benchmark, which is timed.")
@click.option("--test", metavar="CMD", help="The tests, which each candidate must pass first.")
@click.option("--build", metavar="CMD", help="Runs before both, and is not timed.")
@click.option("--profile", metavar="CMD", help="Prints a profile. Python needs none.")
@click.option("--edit", multiple=True, metavar="GLOB", help="What may change; by default the source.")
@click.option("--include", multiple=True, metavar="GLOB", help="Ignored files to copy too.")
@click.option("--metric", metavar="NAME", help="Score by the `NAME: number` that --bench prints.")
@click.option("--goal", type=click.Choice(["min", "max"], False), help="The metric's direction.")
@sdk.search_options
@click.option("--run-dir", type=click.Path(path_type=Path), metavar="DIR", help="A new folder.")
def optimize(repo: Path, run_dir: Path | None, as_json: bool, **options: Any) -> None:
    """Speed up the git repository REPO, by default the one that you are in.

    The commands run with `sh -c` at the root of a copy of your working tree, which itself is never
    changed. `hillclimb best RUN --branch NAME` or `--patch` gives the result.
    """
    from msgspec.structs import replace

    from .preflight import preflight
    from .recipe import TREE
    from .snapshot import Snapshot, root_of
    from .verifier import RepositoryVerifier

    _check_usage(options)
    root = root_of(repo)
    config = _config(options)
    snapshot = Snapshot.of(root, options["include"])
    recipe = _recipe(snapshot, options)
    run_dir = (run_dir or root / RUNS / sdk.new_run_dir(root.name).name).resolve()
    with _new_run(run_dir) as folder:
        snapshot.copy_to(folder / TREE)
        recipe.write(folder)
        context = sdk.Plan(sdk.load_problem(folder, config.problem), config, run_dir).context
        count = len(context.problem.baseline_files)
        click.echo(f"Trying the commands on a copy. Files that may change: {count:,}.", err=True)
        replace(recipe, expected=preflight(RepositoryVerifier(context.workspace))).write(folder)
        runner = sdk.Plan(sdk.load_problem(folder, config.problem), config, run_dir).start()
        sdk.run_search(runner, as_json)


def _check_usage(options: dict[str, Any]) -> None:
    if options["metric"] and not options["goal"]:
        raise click.UsageError("--metric needs --goal min or --goal max.")
    if options["goal"] == "max" and not options["metric"]:
        raise click.UsageError("--goal max needs --metric. Without one, the time is minimised.")
    if not options["bench"].strip():
        raise click.UsageError('--bench needs a command, as in --bench "python bench.py".')


def _config(options: dict[str, Any]) -> sdk.Config:
    given = sdk.given_settings(options)
    config = sdk.Config.resolve(given)
    if not any(given.data[key] for key in given.data if sdk.canonical(key) in ("agent", "agents")):
        obstacles = sdk.agent_readiness()
        ready = [name for name, obstacle in obstacles.items() if not obstacle]
        others = (f"  {name}: {obstacle}" for name, obstacle in obstacles.items() if obstacle)
        lead = "Choose who writes the changes, with --agent NAME. Nothing was spent."
        lines = [lead, f"Ready on this machine: {', '.join(ready)}."]
        raise sdk.ConfigError("\n".join([*lines, *["Not ready:"] * (ready != [*obstacles]), *others]))
    return config


def _recipe(snapshot: Snapshot, options: dict[str, Any]) -> Recipe:
    from .editable import edit_patterns
    from .environment import current_environment, named_outside, python_of
    from .git import head_of
    from .recipe import Recipe

    commands = {name: options[name] for name in ("bench", "test", "build", "profile") if options[name]}
    for name, command in commands.items():
        if sdk.Redactor()(command) != command:
            raise sdk.ConfigError(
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
        linked=snapshot.linked,
        readable=named_outside(commands.values(), snapshot.root),
        environment=current_environment(),
        python=python_of(commands.values(), snapshot),
    )


@contextmanager
def _new_run(run_dir: Path) -> Iterator[Path]:
    """Yields its problem's folder. If the search never begins, nothing is left behind."""
    folder = sdk.RunFolder(run_dir)
    if run_dir.exists() and (run_dir.is_file() or any(run_dir.iterdir())):
        raise sdk.ConfigError(
            f"{run_dir} already exists and is not empty. Choose another --run-dir or, if it holds "
            f"a run, go on with `hillclimb resume`."
        )
    made = [path for path in run_dir.parents if not path.exists()]
    folder.problem.mkdir(parents=True)
    (run_dir / ".gitignore").write_text("*\n")
    try:
        yield folder.problem
    finally:
        if not (run_dir / "journal.jsonl").exists():
            shutil.rmtree(run_dir, ignore_errors=True)
            for path in made:
                with suppress(OSError):
                    path.rmdir()
