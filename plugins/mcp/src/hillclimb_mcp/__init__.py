"""The command `mcp`."""

import click


@click.command()
@click.option(
    "--wait",
    type=click.FloatRange(0, min_open=True),
    metavar="SECONDS",
    help="Answer each call within this time, for a client whose time limit ignores progress.",
)
def mcp(wait: float | None) -> None:
    """Serve searches to a coding agent, over MCP on standard input and output."""
    from .server import make_server

    make_server(wait).run()
