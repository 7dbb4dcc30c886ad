"""The command `optimize`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from hillclimb import sdk

RUNS = ".hillclimb"  # with a dot, so that the repository's own tools pass over it


@click.command()
@click.argument("repo", default=".", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--bench", required=True, metavar="CMD", help="The benchmark, which is timed.")
@click.option("--test", metavar="CMD", help="The tests, which each candidate must pass first.")
@click.option("--build", metavar="CMD", help="Runs before both, and is not timed.")
@click.option("--profile", metavar="CMD", help="Prints a profile. Python needs none.")
@click.option(
    "--edit", multiple=True, metavar="GLOB", help="What may change; by default the source."
)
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
    from .preparation import new_run, recipe_for
    from .snapshot import Snapshot, root_of

    _check_usage(options)
    root = root_of(repo)
    config = _config(options)
    snapshot = Snapshot.of(root, options["include"])
    recipe = recipe_for(snapshot, options)
    run_dir = (run_dir or root / RUNS / sdk.new_run_dir(root.name).name).resolve()
    with new_run(snapshot, recipe, config, run_dir) as plan:
        sdk.run_search(plan.start(), as_json)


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
        others = [f"  {name}: {obstacle}" for name, obstacle in obstacles.items() if obstacle]
        lines = [
            "Choose who writes the changes, with --agent NAME. Nothing was spent.",
            f"Ready on this machine: {', '.join(ready)}.",
            *(["Not ready:", *others] if others else []),
        ]
        raise sdk.ConfigError("\n".join(lines))
    return config
