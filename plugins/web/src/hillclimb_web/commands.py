"""The commands of the page: `report` and `watch`."""

import logging
from pathlib import Path

import click

from hillclimb.sdk import ConfigError, printable

runs_argument = click.argument(
    "runs", metavar="RUN...", nargs=-1, required=True, type=click.Path(path_type=Path)
)


@click.command()
@runs_argument
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    default="report.html",
    show_default=True,
    help="The file to write.",
)
@click.option(
    "--max-mb",
    type=click.IntRange(min=3),
    default=15,
    show_default=True,
    help="Past this size, the prompts and then the code of lesser candidates are left out.",
)
def report(runs: tuple[Path, ...], output: Path, max_mb: int) -> None:
    """Write one HTML file that works offline.

    Several runs, or the folder of a `compare`, are overlaid with intervals.
    """
    from hillclimb_web import document
    from hillclimb_web.runs import Runs

    if output.is_file() and output.stat().st_size and output.suffix.lower() != ".html":
        raise ConfigError(f"{output} exists, and is not an .html file. Choose another name.")
    html, complete = document.report(Runs(runs), max_mb * 10**6)
    output.parent.mkdir(parents=True, exist_ok=True)
    size = output.write_bytes(html.encode())
    click.echo(printable(f"Wrote {output} ({size / 10**6:.1f} MB)."))
    if not complete:
        logging.getLogger("hillclimb").warning(
            f"Some prompts or code did not fit in {max_mb} MB. Raise --max-mb to keep them all."
        )


@click.command()
@runs_argument
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    help="By default the same runs get the same port, so an open tab outlasts a restart.",
)
def watch(runs: tuple[Path, ...], port: int | None) -> None:
    """Serve the page live, to this machine only, until Ctrl-C. The search is not disturbed."""
    from hillclimb_web.runs import Runs
    from hillclimb_web.server import listen

    with listen(Runs(runs), port) as server:
        click.echo(f"Watching at {server.url} until Ctrl-C.")
        server.serve_forever()
