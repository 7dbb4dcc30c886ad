"""The command `best`."""

import os
import shutil
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from hillclimb.cli.reading import read_run, run_argument
from hillclimb.errors import ConfigError, HillclimbError
from hillclimb.history.files import Files, write_files
from hillclimb.history.layout import RunFolder
from hillclimb.views.cache import Winner, cached_overview
from hillclimb.views.reader import RunReader
from hillclimb.views.text import printable

if TYPE_CHECKING:
    from hillclimb.problem.project import Project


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
    cached = cached_overview(run) if folder and candidate is None else None
    if folder and cached and cached.best and cached.best_files:
        _copy(run, cached.best, cached.best_files, None, folder)
        return
    reader = read_run(run)
    winner = reader.run.best if candidate is None else reader.run.find(candidate)
    if winner is None:
        raise HillclimbError(f"No candidate of {run} has a score yet. See: hillclimb show {run}")
    if not (winner.files or RunFolder(reader.run_dir).outputs(winner.candidate_id).is_dir()):
        raise HillclimbError(f"{winner.candidate_id} has no code, so there is nothing to copy.")
    about = Winner.of(reader.run, winner)
    if folder:
        _copy(run, about, winner.files, _project_of(reader), folder)
        return
    from hillclimb import registry

    for warning in about.warnings:
        click.echo(warning, err=patch)
    if patch:
        text = registry.load("exporter", "patch")(reader, winner)
        is_shown = sys.stdout.isatty()  # a file or a pipe gets it byte for byte
        click.echo(
            printable(text) if is_shown else text.encode("utf-8", "surrogateescape"), nl=False
        )
    else:
        click.echo(printable(registry.load("exporter", "branch")(reader, winner, branch)))


def _copy(run: Path, winner: Winner, files: Files, project: "Project | None", folder: Path) -> None:
    kept = RunFolder(run).outputs(winner.candidate_id)
    found = (path for path in sorted(kept.rglob("*")) if path.is_file() and not path.is_symlink())
    outputs = [name for path in found if (name := str(path.relative_to(kept))) not in files]
    for name in (*files, *outputs, *(project.fixed if project else ())):
        _refuse_to_overwrite(folder, Path(name))
    (project.write if project else write_files)(folder, files)
    for name in outputs:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(kept / name, folder / name)
    lines = [*winner.warnings, f"Copied {winner.candidate_id}, which scores {winner.score}:"]
    names = [""] if project else [*files, *outputs]
    click.echo(printable("\n".join([*lines, *(f"  {folder / name}" for name in names)])))


def _project_of(reader: RunReader) -> "Project | None":
    """A project is copied whole, with the files that may not change."""
    if not (reader.run.is_project and (record := reader.run.problem)):
        return None
    from hillclimb.problem.pinned import recorded_problem

    overrides = reader.run.config.get("problem", {})
    return recorded_problem(record, reader.run_dir, None, overrides).project


def _refuse_to_overwrite(folder: Path, name: Path) -> None:
    folders = (folder / parent for parent in name.parents if not (folder / parent).is_dir())
    for path in (folder / name, *folders):
        if os.path.lexists(path):
            raise ConfigError(
                f"{path} already exists, so nothing was copied. Move it, or choose another --to."
            )
