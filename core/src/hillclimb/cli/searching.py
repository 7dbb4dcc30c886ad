"""`run`, `resume` and `rescore`."""

from __future__ import annotations

import sys
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from hillclimb.cli.options import (
    config_options,
    given_settings,
    json_option,
    print_json,
    problem_and_config,
    search_options,
)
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
    run_search(runner, as_json)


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
        run_search(launch.resume(run, given, problem, accept_changes=accept_changes), as_json)


@click.command()
@click.argument("run", type=FOLDER)
@click.option("--run-dir", type=FOLDER, metavar="NEW", required=True, help="For the new run.")
@click.option("--problem", metavar="DIR", help="The problem, if not the one that RUN had.")
@click.option("--parallel", metavar="N", help="Candidates to score at once.")
@config_options
@json_option
def rescore(run: Path, run_dir: Path, problem: str | None, as_json: bool, **options: Any) -> None:
    """Make a new run with RUN's candidates, scored by the problem as it is now.

    No agent is called, and RUN stays as it is. If this is cut short, the same command goes on.
    """
    from hillclimb.cli.reading import read_run
    from hillclimb.runner.rescore import rescore

    runner = rescore(read_run(run), run_dir, partial(given_settings, options, None), problem)
    run_search(runner, as_json, score_only=True)


def run_search(runner: Runner, as_json: bool, *, score_only: bool = False) -> None:
    """Runs a search as the command `run` does, with its progress, summary and exit status."""
    from hillclimb.views.progress import progress

    run, place = runner.recorder.run, short_path(runner.folder.path)
    heading = f"Scoring {len(run.written):,} candidates again" if score_only else _heading(runner)
    click.echo(printable(f"{runner.context.problem.name}: {heading}, in {place}"), err=True)
    try:
        with progress(run) as listener:
            reason = runner.run(listener, score_only=score_only)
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
    if run.best is None and reason not in ("waiting", "stopped"):
        raise HillclimbError(f"The search found no solution. See why with: hillclimb show {place}")


def _heading(runner: Runner) -> str:
    config, agents = runner.context.config, runner.context.agents
    default = "" if any(config.budget.model_dump().values()) else " (the default budget)"
    return (
        f"agent{'s' * (len(agents) > 1)} {' and '.join(agents)}, selector "
        f"{config.climber.selector_policy}, {budget_words(runner.recorder.run.limit)}{default}"
    )


def _conclude(runner: Runner, as_json: bool) -> None:
    from hillclimb.views.cache import save_overview
    from hillclimb.views.summary import describe, state_of, summary

    run, folder = runner.recorder.run, runner.folder
    state, place = state_of(run, locked=False), short_path(folder.path)
    save_overview(run, folder.path)
    if as_json:
        print_json(summary(run, folder.path, state))
        return
    click.echo("\n" + describe(run, state))
    if state == "waiting":
        click.echo(f"Take a step with: hillclimb ask {place}")
        return
    if run.best and runner.context.problem.project:
        if run.best is not run.baseline:
            click.echo(f"The change:        hillclimb best {place} --patch, or --branch NAME")
    elif run.best:
        click.echo(
            f"The best solution: {short_path(folder.best / runner.context.problem.solution)}"
        )
    if state == "finished":
        click.echo(f"See how it went:   hillclimb report {place} -o report.html")
    else:
        click.echo(f"To go on:          hillclimb resume {place}")
