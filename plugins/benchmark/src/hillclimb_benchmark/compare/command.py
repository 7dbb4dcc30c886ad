"""`compare`."""

import sys
from pathlib import Path
from typing import Any

import click

from hillclimb.sdk import (
    ConfigError,
    budget_words,
    given_settings,
    number,
    print_json,
    printable,
    search_options,
    short_path,
)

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
    from hillclimb.sdk import Config, load_problem, new_run_dir, open_run, progress
    from hillclimb_benchmark.compare.plan import ComparisonPlan
    from hillclimb_benchmark.compare.record import Comparison, has_begun
    from hillclimb_benchmark.compare.status import ComparisonFolder

    if options["selector"]:
        raise ConfigError("A comparison takes --selectors A,B, not --selector.")
    loaded = load_problem(problem)
    folder = (folder or new_run_dir(f"compare-{loaded.name}")).resolve()
    earlier = Comparison.at(folder)
    stored = earlier.config if earlier else None
    config = Config.resolve(given_settings(options, loaded.folder, stored), stored)
    planned = ComparisonPlan(loaded, config, folder, selectors, seeds)
    runs = len(selectors) * seeds
    each, total = budget_words(planned.limit), budget_words(planned.limit, runs)
    click.echo(
        f"{len(selectors)} selectors x {seeds} seeds = {runs} runs of {each}: "
        f"at most {total} in total, in {short_path(folder)}",
        err=True,
    )
    settings_files = [options["config"].resolve()] if options["config"] else []
    for place, plan in enumerate(planned.plans(), 1):
        path = plan.folder.path
        if has_begun(path):
            runner = plan.resume(accept_changes=options.get("accept_changes", False))
        else:
            runner = plan.start(settings_files)
        with progress(runner.recorder.run, lines=False) as listener:
            reason = runner.run(listener)
        summary = open_run(path).summary()
        if summary["state"] != "finished":
            break
        score = number(summary["best_score"], 10)
        click.echo(printable(f"[{place}/{runs}] {path.relative_to(folder)}: {score}"), err=True)

    group = ComparisonFolder(folder)
    if options["as_json"]:
        print_json(group.summary())
    else:
        click.echo(f"\n{group.describe()}")
        click.echo(f"See the curves: hillclimb report {short_path(folder)} -o report.html")
    if reason == "interrupted":
        sys.exit(130)
