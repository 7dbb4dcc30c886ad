"""The commands that read a run: `show`, `export` and `best`."""

import os
import shutil
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from hillclimb.cli.options import json_option, print_json
from hillclimb.errors import ConfigError, HillclimbError
from hillclimb.history.candidate import Candidate
from hillclimb.history.files import WHOLE_FOLDER, write_files
from hillclimb.history.layout import JOURNAL, RunFolder
from hillclimb.views import terminal
from hillclimb.views.export import write_csv, write_jsonl
from hillclimb.views.reader import RunReader
from hillclimb.views.summary import leading_scores
from hillclimb.views.text import printable, score_format
from hillclimb.views.verdict import Verdict, estimate

if TYPE_CHECKING:
    from hillclimb.problem.project import Project
    from hillclimb.views.groups import RunGroup

run_argument = click.argument("run", type=click.Path(path_type=Path))


@click.command()
@run_argument
@click.argument("candidate", required=False)
@click.option("--next", "upcoming", is_flag=True, help="Say what the selector would do now.")
@click.option("--all", "whole_tree", is_flag=True, help="Draw the whole family tree.")
@json_option
def show(run: Path, candidate: str | None, upcoming: bool, whole_tree: bool, as_json: bool) -> None:
    """Show a run's summary, top candidates and tree, or one CANDIDATE and why it was made.

    CANDIDATE is an id such as c007, or `best`. Nothing is spent, and the run may still be going.
    For the folder of a `compare`, it gives the comparison, or how far that has come.
    """
    if upcoming and candidate is not None:
        raise click.UsageError("--next is about the whole run. Leave out the candidate.")
    say = print_json if as_json else click.echo
    if not upcoming and candidate is None and (group := _group_at(run)):
        say(group.summary() if as_json else group.describe())
        return
    reader = read_run(run)
    answer: object
    if upcoming:
        from hillclimb.views.selector import describe_next, next_step

        step = next_step(reader)
        answer = step if as_json else describe_next(reader, step)
    elif candidate is not None:
        view = terminal.details if as_json else terminal.explanation
        answer = view(reader, reader.run.find(candidate))
    elif as_json:
        answer = reader.summary()
    else:
        answer = terminal.overview(reader, whole_tree=whole_tree)
    say(answer)


@click.command()
@run_argument
@click.option(
    "--format",
    "kind",
    type=click.Choice(["jsonl", "csv"], case_sensitive=False),
    default="jsonl",
    help="jsonl, the default, is exact; csv is safe to open in a spreadsheet.",
)
def export(run: Path, kind: str) -> None:
    """Print one line for each candidate, oldest first."""
    write = write_csv if kind == "csv" else write_jsonl
    write(read_run(run).run, sys.stdout)
    sys.stdout.flush()


@click.command()
@run_argument
@click.argument("candidate", required=False)
@click.option(
    "--to",
    "folder",
    type=click.Path(file_okay=False, path_type=Path),
    help="Copy it, and its output files, into this folder, which is made if need be.",
)
@click.option("--patch", is_flag=True, help="Print the change from the baseline, for `git apply`.")
@click.option("--branch", metavar="NAME", help="After `optimize`: commit it on a new branch.")
def best(
    run: Path, candidate: str | None, folder: Path | None, patch: bool, branch: str | None
) -> None:
    """Take the best solution, or CANDIDATE, out of a run.

    Nothing is overwritten: if any of the files exists, or the branch does, nothing is written.
    """
    if (folder is not None) + patch + (branch is not None) != 1:
        raise click.UsageError("Give one of --to DIR, --patch and --branch NAME.")
    reader = read_run(run)
    winner = reader.run.best if candidate is None else reader.run.find(candidate)
    if winner is None:
        raise HillclimbError(f"No candidate of {run} has a score yet. See: hillclimb show {run}")
    if not (winner.files or RunFolder(reader.run_dir).outputs(winner.candidate_id).is_dir()):
        raise HillclimbError(f"{winner.candidate_id} has no code, so there is nothing to copy.")
    for warning in Verdict.of(reader.run, winner).warnings:
        click.echo(warning, err=patch)
    if folder:
        _copy(reader, winner, folder)
        return
    from hillclimb import registry

    if patch:
        text = registry.load("exporter", "patch")(reader, winner)
        is_shown = sys.stdout.isatty()  # a file or a pipe gets it byte for byte
        click.echo(
            printable(text) if is_shown else text.encode("utf-8", "surrogateescape"), nl=False
        )
    else:
        click.echo(printable(registry.load("exporter", "branch")(reader, winner, branch)))


def _copy(reader: RunReader, winner: Candidate, folder: Path) -> None:
    files, project = winner.files, _project_of(reader)
    kept = RunFolder(reader.run_dir).outputs(winner.candidate_id)
    found = (path for path in sorted(kept.rglob("*")) if path.is_file() and not path.is_symlink())
    outputs = [name for path in found if (name := str(path.relative_to(kept))) not in files]
    for name in (*files, *outputs, *(project.fixed if project else ())):
        _refuse_to_overwrite(folder, Path(name))
    (project.write if project else write_files)(folder, files)
    for name in outputs:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(kept / name, folder / name)
    figure = estimate(reader.run, winner)
    score = score_format(leading_scores(reader.run))(figure.score if figure else None)
    lines = [f"Copied {winner.candidate_id}, which scores {score}:"]
    names = [""] if project else [*files, *outputs]
    click.echo(printable("\n".join([*lines, *(f"  {folder / name}" for name in names)])))


def _project_of(reader: RunReader) -> "Project | None":
    """A project is copied whole, with the files that may not change."""
    if not (record := reader.run.problem) or record.solution != WHOLE_FOLDER:
        return None
    from hillclimb.problem.pinned import recorded_problem

    overrides = reader.run.config.get("problem", {})
    return recorded_problem(record, reader.run_dir, None, overrides).project


def read_run(run: Path) -> RunReader:
    refuse_group(run)
    return RunReader(run)


def refuse_group(run: Path) -> None:
    if group := _group_at(run):
        example = next(iter(group.runs()), "those in its folders")
        raise ConfigError(f"{run} holds several runs. Name one of its runs, such as {example}.")


def _group_at(run: Path) -> "RunGroup | None":
    if (run / JOURNAL).exists():  # spares an ordinary run the import of the registry
        return None
    from hillclimb.views.groups import RunGroup

    return RunGroup.at(run)


def _refuse_to_overwrite(folder: Path, name: Path) -> None:
    folders = (folder / parent for parent in name.parents if not (folder / parent).is_dir())
    for path in (folder / name, *folders):
        if os.path.lexists(path):
            raise ConfigError(
                f"{path} already exists, so nothing was copied. Move it, or choose another --to."
            )
