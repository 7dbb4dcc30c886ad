"""`plugins`: list, describe, make and check them."""

import shlex
import sys
from pathlib import Path

import click

from hillclimb.cli.options import json_option, parse_assignment, print_json
from hillclimb.views.text import columns, printable

plugin_id = click.argument("plugin_id", metavar="ID")
checkable = click.Choice(["selector", "feature"], case_sensitive=False)


@click.group(invoke_without_command=True)
@json_option
@click.pass_context
def plugins(context: click.Context, as_json: bool) -> None:
    """List, describe, make and check plugins. Without a command, list the installed ones."""
    if context.invoked_subcommand:
        context.default_map = {context.invoked_subcommand: {"as_json": as_json}}
        return
    from hillclimb.catalog.listing import rows

    found = rows()
    if as_json:
        print_json(found)
        return
    names = ["kind", "id", "distribution", "version"]
    table = [
        [*(str(row[name]) for name in names), f"error: {row['error']}" if row["error"] else ""]
        for row in found
    ]
    _print(columns([[*names, ""], *table]))


@plugins.command()
@plugin_id
@json_option
def show(plugin_id: str, as_json: bool) -> None:
    """Show a plugin's description and its settings, with defaults."""
    from hillclimb.catalog import describe, listing

    records, pages = [], []
    for found in listing.named(plugin_id):
        plugin = listing.load(found.kind, found.id)
        own, every = describe.own_settings(plugin), describe.settings_of(plugin)
        records.append(
            listing.identity(found)
            | {"description": describe.description(plugin)}
            | {"settings": [setting._asdict() for setting in every]}
        )
        place = listing.settings_key(found)
        schedule = [setting for setting in every if setting not in own]
        pages += [
            f"{found.id}: {found.kind} from {found.distribution} {found.version}",
            describe.description(plugin),
            f"Its settings, under {place}:\n{describe.as_text(own)}" if own else "",
            f"The schedule's, under {place}:\n{describe.as_text(schedule)}" if schedule else "",
            "" if every else "It has no settings.",
        ]
    if as_json:
        print_json(records[0] if len(records) == 1 else records)
    else:
        _print("\n\n".join(filter(None, pages)))


@plugins.command()
@plugin_id
@click.option("--kind", type=checkable, help="By default that of the file's class, or selector.")
@click.option("--from", "origin", metavar="FILE.py[:CLASS]", help="Package this file.")
@click.option(
    "--dir", "folder", type=click.Path(path_type=Path), help="By default ./hillclimb-KIND-ID."
)
def new(plugin_id: str, kind: str | None, origin: str | None, folder: Path | None) -> None:
    """Make a package that is ready for `pip install`."""
    from hillclimb.testing.scaffold import create

    package = create(plugin_id, kind, origin, folder)
    # A bare name would send pip to the package index.
    path = str(package.folder) if package.folder.is_absolute() else f"./{package.folder}"
    _print(
        f"Made {package.folder}. The code is in {package.module_file}. Next:\n\n"
        f"  pip install -e {shlex.quote(path)}\n"
        f"  hillclimb plugins check {plugin_id}\n"
        f"  hillclimb run bin-packing {package.run_options}"
    )


@plugins.command()
@plugin_id
@click.option("--kind", type=checkable, help="If a selector and a feature share the id.")
@click.option("--set", "settings", metavar="KEY=VALUE", multiple=True, help="One of its settings.")
@json_option
def check(plugin_id: str, kind: str | None, settings: tuple[str, ...], as_json: bool) -> None:
    """Run the conformance suite on a selector or a feature. Exit status 1 names a broken rule."""
    from hillclimb import testing
    from hillclimb.settings.document import Document

    params = Document()
    for key, value in map(parse_assignment, settings):
        own_key = key.removeprefix("climber.").removeprefix("selector_params.")
        own_key = own_key.removeprefix(f"feature_params.{plugin_id}.")
        params |= Document.of(own_key, value)
    report = testing.check(plugin_id, params.data, kind=kind)
    if as_json:
        print_json(report.as_dict())
    else:
        _print(str(report))
    sys.exit(0 if report.passed else 1)


def _print(text: str) -> None:
    click.echo(printable(text))
