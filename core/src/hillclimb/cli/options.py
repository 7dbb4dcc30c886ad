"""The options that `run`, `resume` and `compare` share, and the settings they add up to."""

from __future__ import annotations

import json
import logging
import os
import re
import sys
from collections.abc import Callable, Mapping
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from hillclimb.errors import ConfigError

if TYPE_CHECKING:
    from hillclimb.problem.folder import Problem
    from hillclimb.settings.config import Config
    from hillclimb.settings.document import Document

Command = TypeVar("Command", bound=Callable[..., None])

# Each flag's setting, placeholder and help. Values stay text until the settings' models read them.
FLAGS = {
    "agent": ("agent", "ID", "Who writes candidates; see `hillclimb plugins`."),
    "selector": ("climber.selector_policy", "ID", "Where attempts start; see `hillclimb plugins`."),
    "attempts": ("budget.attempts", "N", "A budget of attempts."),
    "time": ("budget.time", "30m", "A budget of time."),
    "cost": ("budget.cost_usd", "USD", "A budget of dollars."),
    "target": ("target", "SCORE", "End the search once the best has reached this score."),
    "plateau": ("plateau", "N", "End the search after this many attempts with no new best."),
    "parallel": ("parallel", "N", "Attempts in flight at once."),
    "seed": ("seed", "N", "Fixes every random choice."),
}
# Looked for in the problem's folder, and then in the current one.
_PROBLEM_PATHS = ("baseline", "requirements", "data_dir")

log = logging.getLogger("hillclimb")


def _keep_stdout_for_json(context: click.Context, option: click.Option, as_json: bool) -> bool:
    """Whatever a plugin prints goes to standard error instead."""
    if as_json:
        context.meta.setdefault("json_stream", sys.stdout)
        context.with_resource(redirect_stdout(sys.stderr))
    return as_json


json_option = click.option(
    "--json", "as_json", is_flag=True, callback=_keep_stdout_for_json, help="Print one JSON value."
)


def config_options(command: Command) -> Command:
    command = click.option(
        "--set", "assignments", multiple=True, metavar="KEY=VALUE", help="Any setting, as YAML."
    )(command)
    return click.option(
        "--config", type=click.Path(path_type=Path), metavar="FILE", help="Settings, as YAML."
    )(command)


def search_options(command: Command) -> Command:
    command = config_options(json_option(command))
    for flag, (_, placeholder, text) in reversed(FLAGS.items()):
        command = click.option(f"--{flag}", metavar=placeholder, help=text)(command)
    return command


def problem_and_config(source: str, options: dict[str, Any]) -> tuple[Problem, Config]:
    """The settings come first, as they may say which files of a folder make the problem."""
    from hillclimb.problem.folder import folder_of, load_problem
    from hillclimb.settings.config import Config

    config = Config.resolve(given_settings(options, folder_of(source)))
    problem = load_problem(source, config.problem)
    reader = None if options["config"] else problem.format
    if reader and (unread := reader.config_file(problem.folder)):
        log.warning("To apply the settings in %s, give it with --config.", unread)
    return problem, config


def given_settings(
    options: dict[str, Any], folder: Path | None = None, stored: Mapping[str, Any] | None = None
) -> Document:
    """The config file, ours or another tool's, then the flags, then each `--set`.

    `folder` is the problem's, and `stored` has the settings of a run that is being resumed.
    """
    from hillclimb.problem.formats import settings_from
    from hillclimb.settings.document import Document

    document = Document()
    for flag, (key, _, _) in FLAGS.items():
        if options.get(flag) is not None:
            value = None if str(options[flag]).lower() == "null" else options[flag]
            document |= Document.of(key, value, f"--{flag}")
    for key, value in map(parse_assignment, options["assignments"]):
        if folder and isinstance(value, str) and _names_a_path(key):
            here = Path(value).expanduser()
            if os.path.exists(here) and not (folder / value).exists():  # noqa: PTH110
                value = str(here.resolve())
        document |= Document.of(key, value, "--set")
    path = options["config"]
    if folder and path and not path.exists() and (folder / path).is_file():
        raise ConfigError(f"There is no {path} here. Did you mean {folder / path}?")
    return settings_from(path, document.as_flags(), stored)


def _names_a_path(key: str) -> bool:
    from hillclimb.problem.formats import installed_formats
    from hillclimb.settings.document import canonical

    section, _, name = canonical(key).partition(".")
    return section == "problem" and (
        name in _PROBLEM_PATHS or any(name in reader.file_keys for reader in installed_formats())
    )


def parse_assignment(assignment: str, flag: str = "--set") -> tuple[str, Any]:
    """The value is YAML; but a plain line, such as a command, is not cut at ` #` or `: `."""
    from hillclimb.settings.document import parse

    key, equals, text = assignment.partition("=")
    if not ((key := key.strip()) and equals):
        raise ConfigError(f"{flag} {assignment}: write KEY=VALUE, with no space between them.")
    is_yaml = re.match(r"""\s*(["'\[{]|- |[\w-]+:\s)|.*\n""", text)
    if not is_yaml and re.search(r"(^|\s)#|:(\s|$)", text):
        return key, text.strip()
    return key, parse(text, f"{flag} {key}")[0]


def print_json(value: object) -> None:
    click.echo(json.dumps(value), click.get_current_context().meta.get("json_stream"))
