"""`benchmark`."""

import sys

import click

from hillclimb.sdk import ConfigError, json_option, parse_assignment, print_json, printable


@click.command()
@click.argument("selectors", nargs=-1, required=True, metavar="SELECTOR...")
@click.option("--seeds", type=click.IntRange(2, 1000), default=16, show_default=True)
@click.option("--set-aside", is_flag=True, help="Use the landscapes that are kept for reports.")
@click.option(
    "--param",
    "assignments",
    multiple=True,
    metavar="KEY=VALUE",
    help="One of the selector_params, as YAML. The rivals keep their defaults.",
)
@json_option
def benchmark(
    selectors: tuple[str, ...],
    seeds: int,
    set_aside: bool,
    assignments: tuple[str, ...],
    as_json: bool,
) -> None:
    """Measure each SELECTOR against the published rules, on 15 simulated landscapes.

    It calls no model and runs no program. To find out on a problem of your own, use `compare`.
    """
    from hillclimb.sdk import Search
    from hillclimb_benchmark import scaling, table

    params = dict(parse_assignment(assignment, "--param") for assignment in assignments)
    names = dict.fromkeys(" ".join(selectors).replace(",", " ").split())
    if not names:
        raise ConfigError("Name a selector, as in: hillclimb benchmark adaptive")
    entrants = [scaling.Entrant(name, params) for name in names]
    for entrant in entrants:  # a wrong id or setting is refused before any time is spent
        Search(entrant.selector, selector_params=entrant.params).close()

    rivals = scaling.installed_rivals()
    if missing := [rival.selector for rival in scaling.RIVALS if rival not in rivals]:
        click.echo(f"note: not installed, and so no rivals: {', '.join(missing)}", err=True)
    landscapes = [one for one in scaling.LANDSCAPES if one.set_aside == set_aside]
    series = len(rivals) + len(table.BUDGETS) * len(set(map(str, entrants + rivals)))
    with click.progressbar(
        length=series * len(landscapes) * seeds, file=sys.stderr, hidden=not sys.stderr.isatty()
    ) as bar:
        measured = scaling.Benchmark(seeds, rivals, on_search=lambda: bar.update(1))
        found = table.figures(measured, landscapes, entrants)
    if as_json:
        print_json(found)
    else:
        click.echo(printable(table.describe(found, entrants)))
