"""`run` and `resume`."""

from __future__ import annotations

import sys
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from hillclimb.cli.options import given_settings, print_json, problem_and_config, search_options
from hillclimb.errors import BaselineError, ConfigError, HillclimbError
from hillclimb.views.text import budget_words, printable, short_path

if TYPE_CHECKING:
    from hillclimb.runner.loop import Runner

FOLDER = click.Path(path_type=Path)


@click.command()
@click.argument("problem")
@search_options
@click.option("--run-dir", type=FOLDER, metavar="DIR", help="A new folder for the run.")
def run(problem: str, run_dir: Path | None, as_json: bool, **options: Any) -> None:
    """Search for a better solution to PROBLEM: a folder, or a name from `hillclimb problems`.

    The first budget to run out ends the search. With none it makes 100 attempts, or 20 with an
    agent that costs money.
    """
    from hillclimb.runner.launch import Plan, new_run_dir

    loaded, config = problem_and_config(problem, options)
    plan = Plan(loaded, config, run_dir or new_run_dir(loaded.name))
    runner = plan.start([options["config"].resolve()] if options["config"] else [])
    _search(runner, as_json)


@click.command()
@click.argument("run", type=FOLDER)
@search_options
@click.option("--problem", metavar="DIR", help="Where the problem is now, if it has moved.")
@click.option("--accept-changes", is_flag=True, help="Go on though the problem's files changed.")
@click.option("--run-dir", type=FOLDER, hidden=True)
def resume(
    run: Path,
    problem: str | None,
    accept_changes: bool,
    run_dir: Path | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Go on with RUN, with other settings if you like. A budget given here is the new total."""
    from hillclimb.runner import launch
    from hillclimb.views.groups import RunGroup

    if run_dir and run_dir.resolve() != run.resolve():
        raise ConfigError("A run goes on in its own folder. Drop --run-dir, or copy the run first.")
    if group := RunGroup.at(run):
        options |= {"as_json": as_json, "accept_changes": accept_changes, "problem": problem}
        group.resume(options)
    else:
        given = partial(given_settings, options, None)
        _search(launch.resume(run, given, problem, accept_changes=accept_changes), as_json)


def _search(runner: Runner, as_json: bool) -> None:
    from hillclimb.views.progress import progress

    click.echo(_heading(runner), err=True)
    try:
        with progress(runner.search.run) as listener:
            reason = runner.run(listener)
    except BaselineError:
        raise
    except (HillclimbError, OSError):
        with suppress(OSError):
            _conclude(runner, as_json)
        raise
    with suppress(BrokenPipeError):  # the exit status must still tell how the search ended
        _conclude(runner, as_json)
    if reason == "interrupted":
        sys.exit(130)


def _heading(runner: Runner) -> str:
    config, limit = runner.context.config, runner.search.run.limit
    budget = budget_words(limit)
    default = "" if any(config.budget.model_dump().values()) else " (the default budget)"
    return printable(
        f"{runner.context.problem.name}: agent {config.agent}, selector "
        f"{config.climber.selector_policy}, {budget}{default}, in {short_path(runner.folder.path)}"
    )


def _conclude(runner: Runner, as_json: bool) -> None:
    from hillclimb.views.summary import describe, state_of, summary

    run, folder = runner.search.run, runner.folder
    if as_json:
        print_json(summary(run, folder.path, state_of(run, locked=False)))
        return
    click.echo("\n" + describe(run, state_of(run, locked=False)))
    if runner.search.best:
        solution = folder.best / runner.context.problem.solution
        click.echo(f"The best solution: {short_path(solution)}")
    if run.stopped in ("attempts", "time", "cost"):
        click.echo(f"See how it went:   hillclimb report {short_path(folder.path)} -o report.html")
    else:
        click.echo(f"To go on:          hillclimb resume {short_path(folder.path)}")
