"""`hillclimb openevolve`: OpenEvolve's command line, turned into `hillclimb run`."""

import json
import os
from pathlib import Path
from typing import Any

import click

from hillclimb.sdk import ConfigError, Document, parse_assignment, read_document, search_options
from hillclimb_openevolve.config import with_their_flags
from hillclimb_openevolve.models import Llm

_DEFAULTS = Path(__file__).with_name("defaults.yaml")
_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
_SETTINGS = {
    "iterations": "budget.attempts",
    "target_score": "target",
    "api_base": "llm.api_base",
    "primary_model": "llm.primary_model",
    "secondary_model": "llm.secondary_model",
}


@click.command()
@click.argument("initial_program", type=_FILE)
@click.argument("evaluator", type=_FILE)
@click.option("-c", "short_config", type=_FILE, hidden=True)
@click.option("--output", "-o", "--run-dir", "run_dir", type=Path, help="A new folder for the run.")
@click.option("--iterations", "-i", type=int, metavar="N", help="A budget of attempts.")
@click.option("--target-score", "-t", type=float, metavar="SCORE", help="Stop at this score.")
@click.option("--api-base", metavar="URL", help="The models' server.")
@click.option("--primary-model", metavar="NAME", help="In place of the config's models.")
@click.option("--secondary-model", metavar="NAME", help="For a sixth of the attempts.")
@click.option("--evaluator-args", metavar="JSON", help="Keyword arguments for evaluate().")
@click.option("--folder", type=_FOLDER, help="What the evaluator runs in; by default this one.")
@click.option("--checkpoint", hidden=True)
@click.option("--log-level", "-l", "--logger-prefix", hidden=True, expose_value=False)
@search_options
@click.pass_context
def openevolve(
    context: click.Context,
    /,
    initial_program: Path,
    evaluator: Path,
    folder: Path | None,
    **options: Any,
) -> None:
    """Search as `openevolve-run` would, with the config's models."""
    if options.pop("checkpoint"):
        raise ConfigError(
            "OpenEvolve's checkpoints are not read. Give the checkpoint's best program as "
            "INITIAL_PROGRAM, or go on with a run of hillclimb's with `hillclimb resume RUN`."
        )
    evaluator = evaluator.parent.resolve() / evaluator.name
    folder = folder.resolve() if folder else _folder_for(evaluator)
    config = options.pop("short_config") or options["config"] or _DEFAULTS
    settings = _their_flags(options) | {
        "problem.evaluator": os.path.relpath(evaluator, folder),
        "problem.baseline": os.path.relpath(initial_program.resolve(), folder),
    }
    assignments = [f"{key}={json.dumps(value)}" for key, value in settings.items()]
    assignments += options["assignments"]
    agent = options["agent"] or _agent_for(config, assignments)
    options |= {"config": config, "assignments": assignments, "agent": agent}

    root = context.find_root()
    assert isinstance(root.command, click.Group)
    run = root.command.get_command(root, "run")
    assert run
    context.invoke(run, problem=str(folder), **options)


def _folder_for(evaluator: Path) -> Path:
    """The current folder, as in OpenEvolve, unless that would show candidates too much."""
    here = Path.cwd()
    is_project = evaluator.is_relative_to(here) and not Path.home().resolve().is_relative_to(here)
    return here if is_project and not (here / "problem.yaml").exists() else evaluator.parent


def _their_flags(options: dict[str, Any]) -> dict[str, Any]:
    """Takes them out of `options`."""
    given = {key: options.pop(flag) for flag, key in _SETTINGS.items()}
    settings = {key: value for key, value in given.items() if value is not None}
    if given["llm.primary_model"] or given["llm.secondary_model"]:
        settings["llm.models"] = []
    if (arguments := options.pop("evaluator_args")) is not None:
        try:
            settings["evaluator.evaluator_args"] = json.loads(arguments)
        except ValueError as error:
            raise ConfigError(
                f'--evaluator-args must be JSON, as in {{"n": 2}}: {error}.'
            ) from None
    return settings


def _agent_for(config: Path, assignments: list[str]) -> str | None:
    """The one that calls the first model. Naming it has the whole ensemble called."""
    flags = Document()
    for key, value in map(parse_assignment, assignments):
        flags |= Document.of(key, value, "--set")
    file = with_their_flags(read_document(config, allow_repeats=True), flags)
    agent = next((model.agent for model in Llm.of(file).ensemble() if model.agent), None)
    if not (agent or {"agent", "agents"} & {*file.data, *flags.data}):
        raise ConfigError(
            "There is no model to call. Give a --config that has one, or --primary-model NAME, "
            "or choose an agent, such as --agent mutate."
        )
    return agent
