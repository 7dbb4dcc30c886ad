"""`doctor`: what works on this machine, and the cure for what does not."""

import sys
from dataclasses import asdict

import click

from hillclimb.cli.options import json_option, print_json
from hillclimb.views.text import printable


@click.command()
@json_option
def doctor(as_json: bool) -> None:
    """Check which sandboxes and agents work here. It calls no model and spends nothing.

    Exits with 1 if no sandbox works.
    """
    from hillclimb.attempt.agent import agent_readiness
    from hillclimb.sandbox import LAST_RESORTS, check_sandboxes

    sandboxes, agents = check_sandboxes(), agent_readiness()
    used = next((status.name for status in sandboxes if not status.obstacle), None)
    if as_json:
        print_json(
            {
                "sandbox": used,
                "sandboxes": [asdict(status) for status in sandboxes],
                "agents": [{"name": name, "obstacle": why} for name, why in agents.items()],
            }
        )
    else:
        click.echo("Sandboxes")
        for status in sandboxes:
            if status.obstacle:
                _print_row(status.name, f"does not work: {status.obstacle}", status.cure)
            else:
                verdict = "works, and is used" if status.name == used else "works"
                _print_row(status.name, verdict, status.warning)
        if not used:
            click.echo(f"  None works, so searches are refused. {LAST_RESORTS}")
        click.echo("Agents")
        for name, obstacle in agents.items():
            _print_row(name, f"not ready: {obstacle}" if obstacle else "ready")
    sys.exit(0 if used else 1)


def _print_row(name: str, verdict: str, advice: str | None = None) -> None:
    """Lines are never wrapped, so that a cure's command can be pasted."""
    first, *rest = printable(f"{verdict}\n{advice or ''}").splitlines()
    click.echo("\n".join([f"  {name:<12} {first}", *(" " * 15 + line for line in rest)]))
