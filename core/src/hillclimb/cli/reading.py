"""The commands that read a run: `show` and `export`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from hillclimb.cli.options import json_option, print_json
from hillclimb.errors import ConfigError
from hillclimb.history.layout import JOURNAL
from hillclimb.views import terminal
from hillclimb.views.cache import cached_overview
from hillclimb.views.export import write_csv, write_jsonl
from hillclimb.views.reader import RunReader
from hillclimb.views.text import printable

if TYPE_CHECKING:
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
    if not (upcoming or whole_tree) and candidate is None and (cached := cached_overview(run)):
        say(cached.summary if as_json else printable(cached.text))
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
        answer = terminal.overview(reader.run, reader.state, whole_tree=whole_tree)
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
