"""`hint`, `add`, `prune` and `stop`, and `ask` and `tell` for an agent outside."""

from pathlib import Path
from typing import Any

import click

from hillclimb.cli.options import json_option, print_json
from hillclimb.cli.reading import refuse_group, run_argument
from hillclimb.client import RunClient
from hillclimb.views import steps
from hillclimb.views.text import one_line, printable, short_path


@click.command()
@run_argument
@click.argument("text", required=False)
@click.option("--clear", is_flag=True, help="Remove all hints.")
def hint(run: Path, text: str | None, clear: bool) -> None:
    """Put TEXT in every later prompt of RUN. Hints add up."""
    if text is None and not clear:
        raise click.UsageError("Give the hint's text, or --clear to remove all hints.")
    client = _client(run)
    if clear:
        client.clear_hints()
    if text is not None:
        client.hint(text)
    count = len(client.run.hints)
    click.echo(f"Later prompts will have {count or 'no'} hint{'s' * (count != 1)}.")


@click.command()
@run_argument
@click.argument("path", type=click.Path(path_type=Path))
@json_option
def add(run: Path, path: Path, as_json: bool) -> None:
    """Verify the solution at PATH and add it to RUN. It costs no attempt."""
    client = _client(run)
    _say_result(client, client.add(path), as_json)


@click.command()
@run_argument
@click.argument("candidate")
@click.option("--reason", default="", metavar="TEXT", help="Why. Later prompts will give it.")
@click.option("--undo", is_flag=True, help="Bring it back.")
def prune(run: Path, candidate: str, reason: str, undo: bool) -> None:
    """Withdraw CANDIDATE, its descendants, and the combinations made from them."""
    client = _client(run)
    changed = one_line(", ".join(client.prune(candidate, reason, undo=undo)), 400)
    verb = "Brought back" if undo else "Pruned"
    click.echo(f"{verb} {changed or 'no further candidate'}. {steps.best_sentence(client.run)}")


@click.command()
@run_argument
def stop(run: Path) -> None:
    """Stop the search in RUN once its attempts in flight have finished."""
    client = _client(run)
    client.stop()
    if client.state == "running":
        click.echo("The search will stop once its attempts in flight have finished.")
    else:
        click.echo(f"{client.describe()}\nTo go on: hillclimb resume {short_path(run)}")


@click.command()
@run_argument
@click.argument("candidate", default="")
@click.option("--list", "only_list", is_flag=True, help="List the steps that are out; take none.")
@json_option
def ask(run: Path, candidate: str, only_list: bool, as_json: bool) -> None:
    """Take the next step of RUN: a folder to work in, and the prompt.

    Each call is a new step. With CANDIDATE, it gives a step that is already out once more.
    """
    client = _client(run)
    if only_list:
        out = client.steps_out()
        lines = [f"{step['candidate_id']}  {step['operator']:<8}  {step['folder']}" for step in out]
        print_json(out) if as_json else click.echo(printable("\n".join(lines) or "No step is out."))
        return
    step = client.ask(candidate)
    print_json(step) if as_json else click.echo(steps.describe_step(client, step))


@click.command()
@run_argument
@click.argument("candidate")
@click.option("--summary", default="", metavar="TEXT", help="The idea, in one line.")
@click.option("--abandon", is_flag=True, help="Give the step up, and verify nothing.")
@json_option
def tell(run: Path, candidate: str, summary: str, abandon: bool, as_json: bool) -> None:
    """Verify what is in the folder of CANDIDATE, a step from `ask`, and say how it went."""
    client = _client(run)
    _say_result(client, client.tell(candidate, summary, abandon=abandon), as_json)


@click.command()
def skill() -> None:
    """Print the SKILL.md that teaches a coding agent to use `ask` and `tell`."""
    click.echo(Path(__file__).with_name("SKILL.md").read_text("utf-8"), nl=False)


def _say_result(client: RunClient, result: dict[str, Any], as_json: bool) -> None:
    if as_json:
        print_json(result)
    else:
        click.echo(steps.describe_result(client, client.run.get(result["candidate_id"])))


def _client(run: Path) -> RunClient:
    refuse_group(run)
    return RunClient(run)
