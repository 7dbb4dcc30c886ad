"""`compare`."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Any

import click

from hillclimb.cli.options import given_settings, print_json, search_options
from hillclimb.errors import ConfigError
from hillclimb.views.text import budget_words, number, printable, short_path

DEFAULT_SEEDS = 5


@click.command()
@click.argument("problem")
@click.option("--selectors", required=True, metavar="A,B", help="The first is the reference.")
@click.option("--seeds", type=click.IntRange(1, 10_000), default=DEFAULT_SEEDS, show_default=True)
@search_options
@click.option("--run-dir", type=click.Path(path_type=Path), metavar="DIR", help="For the runs.")
def compare(problem: str, selectors: str, seeds: int, run_dir: Path | None, **options: Any) -> None:
    """Run each selector on PROBLEM with the same seeds, and say which is better.

    The budget is that of each run. To go on after a stop, repeat the command with its --run-dir,
    or use `resume` on that folder.
    """
    run_comparison(problem, selectors.replace(",", " ").split(), seeds, run_dir, options)


def run_comparison(
    problem: str, selectors: list[str], seeds: int, folder: Path | None, options: dict[str, Any]
) -> None:
    from hillclimb.problem.folder import load_problem
    from hillclimb.runner.launch import new_run_dir
    from hillclimb.settings.config import Config
    from hillclimb.views.progress import progress
    from hillclimb.views.summary import summary
    from hillclimb_benchmark.compare.plan import ComparisonPlan
    from hillclimb_benchmark.compare.record import Comparison
    from hillclimb_benchmark.compare.verdict import comparison, describe

    if options["selector"]:
        raise ConfigError("A comparison takes --selectors A,B, not --selector.")
    loaded = load_problem(problem)
    folder = (folder or new_run_dir(f"compare-{loaded.name}")).resolve()
    earlier = Comparison.at(folder)
    config = Config.resolve(
        given_settings(options, loaded.folder), earlier.config if earlier else None
    )
    plan = ComparisonPlan(loaded, config, folder, selectors, seeds)
    runs = len(selectors) * seeds
    click.echo(
        f"{len(selectors)} selectors x {seeds} seeds = {runs} runs of {budget_words(plan.limit)}: "
        f"at most {budget_words(plan.limit, runs)} in total, in {short_path(folder)}",
        err=True,
    )
    settings_files = [options["config"].resolve()] if options["config"] else []
    runners = plan.runners(settings_files, accept_changes=options.get("accept_changes", False))
    for place, runner in enumerate(runners, 1):
        run, path = runner.search.run, runner.folder.path
        with progress(run, lines=False) as listener:
            if runner.run(listener) == "interrupted":
                click.echo(f"To go on: hillclimb resume {short_path(folder)}", err=True)
                sys.exit(130)
        score = number(summary(run, path, "finished")["best_score"])
        click.echo(printable(f"[{place}/{runs}] {path.relative_to(folder)}: {score}"), err=True)
    figures = comparison(folder, plan.record)
    if options["as_json"]:
        print_json(figures)
    else:
        click.echo(f"\n{describe(figures)}")
        click.echo(f"See the curves: hillclimb report {short_path(folder)} -o report.html")
