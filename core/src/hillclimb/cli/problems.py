"""`init`, `verify` and `problems`."""

import shlex
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click

from hillclimb.cli.options import config_options, json_option, print_json, problem_and_config
from hillclimb.errors import ConfigError
from hillclimb.views.text import number, one_line, printable


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
def init(folder: Path) -> None:
    """Make DIR a small problem that already runs, to turn into your own."""
    from hillclimb.problem.installed import STARTER

    files = sorted(path for path in STARTER.iterdir() if path.is_file())
    if taken := [path.name for path in files if (folder / path.name).exists()]:
        raise ConfigError(f"{folder} already has {', '.join(taken)}. Choose another folder.")
    folder.mkdir(parents=True, exist_ok=True)
    for path in files:
        shutil.copyfile(path, folder / path.name)
    name = printable(shlex.quote(str(folder)))
    click.echo(f"Made {name}: {', '.join(path.name for path in files)}")
    click.echo(f"Score its baseline:  hillclimb verify {name}")
    click.echo(f"Search:              hillclimb run {name}")


@click.command()
@click.argument("problem")
@click.argument("solution", required=False, type=click.Path(exists=True, path_type=Path))
@click.option("--holdout", is_flag=True, help="Score it on the hidden split.")
@config_options
@json_option
def verify(
    problem: str, solution: Path | None, holdout: bool, as_json: bool, **options: Any
) -> None:
    """Score SOLUTION on PROBLEM; by default, its baseline."""
    from hillclimb.attempt.verifier import verifier_for
    from hillclimb.attempt.workspace import Workspace
    from hillclimb.problem.packages import MissingPackage
    from hillclimb.problem.result import Measurement

    loaded, config = problem_and_config(problem, options)
    if holdout and not loaded.spec.holdout:
        raise ConfigError(f"{loaded.name} has no hidden split. Drop --holdout.")
    files = loaded.solution_at(solution) if solution else loaded.baseline_files
    if not files and loaded.sample_outputs:
        files = {loaded.solution: "", **loaded.sample_files()}  # scored as they are
    if files:
        with TemporaryDirectory(prefix="hillclimb-") as scratch:
            workspace = Workspace(
                loaded,
                config,
                Path(scratch),
                sandbox_optional=loaded.sandbox_optional and not solution,
            )
            verifier = verifier_for(workspace)
            verifier.prove_with = files
            try:
                result = verifier.measure(files, split="holdout" if holdout else "validation")
            except MissingPackage as missing:
                result = Measurement(error=str(missing))
    elif loaded.baseline_score is not None:
        note = "The baseline is only a number, so nothing was run."
        result = Measurement(loaded.baseline_score, feedback=note)
    else:
        raise ConfigError(f"{loaded.name} has no baseline. Name the SOLUTION to score.")
    error = result.error and f"{result.error}\n{result.advice}".rstrip()
    if as_json:
        print_json({"score": result.score, "metrics": result.metrics, "error": error})
    else:
        score = f"{one_line(loaded.spec.metric)}: {result.score!r}"
        lines = [f"failing: {error}" if error else score]
        lines += [f"  {one_line(name)}: {number(value)}" for name, value in result.metrics.items()]
        click.echo(printable("\n".join([*lines, result.feedback]).rstrip()))
    sys.exit(1 if result.error else 0)


@click.command()
@json_option
def problems(as_json: bool) -> None:
    """List the problems that `run` and `verify` know by name."""
    from hillclimb.problem.installed import installed_problems

    rows = [
        {
            "name": problem.name,
            "summary": " ".join(_first_paragraph(problem.folder / "description.md").split()),
            "folder": str(problem.folder),
        }
        for problem in installed_problems()
    ]
    if as_json:
        print_json(rows)
        return
    formatter = click.HelpFormatter()
    formatter.write_dl([(row["name"], row["summary"]) for row in rows])
    click.echo(formatter.getvalue(), nl=False)


def _first_paragraph(path: Path) -> str:
    text = path.read_text("utf-8-sig", "replace") if path.is_file() else ""
    return next((part for part in text.split("\n\n") if not part.startswith("#")), "")
