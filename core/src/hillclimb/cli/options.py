"""The options that `run`, `resume` and `compare` share, and the settings they add up to."""

from __future__ import annotations

import json
import logging
import os
import re
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from hillclimb.errors import ConfigError

if TYPE_CHECKING:
    from hillclimb.problem.folder import Problem
    from hillclimb.settings.document import Document

Command = TypeVar("Command", bound=Callable[..., None])

# Each flag's setting, placeholder and help. Values stay text until the settings' models read them.
FLAGS = {
    "agent": ("agent", "ID", "Who writes candidates; see `hillclimb plugins`."),
    "selector": ("climber.selector_policy", "ID", "Where attempts start; see `hillclimb plugins`."),
    "attempts": ("budget.attempts", "N", "A budget of attempts."),
    "time": ("budget.time", "30m", "A budget of time."),
    "cost": ("budget.cost_usd", "USD", "A budget of dollars."),
    "parallel": ("parallel", "N", "Attempts in flight at once."),
    "seed": ("seed", "N", "Fixes every random choice."),
}
# Looked for in the problem's folder, and then in the current one.
_PROBLEM_PATHS = ("problem.baseline", "problem.requirements", "problem.data_dir")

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


def given_settings(options: dict[str, Any], problem: Problem | None = None) -> Document:
    """The config file, ours or another tool's, then the flags, then each `--set`."""
    from hillclimb.problem.formats import format_of, settings_from
    from hillclimb.settings.document import Document, canonical

    document = Document()
    for flag, (key, _, _) in FLAGS.items():
        if options.get(flag) is not None:
            document |= Document.of(key, options[flag], f"--{flag}")
    for key, value in map(parse_assignment, options["assignments"]):
        if problem and canonical(key) in _PROBLEM_PATHS and isinstance(value, str):
            here = Path(value).expanduser()
            if os.path.exists(here) and not (problem.folder / value).exists():  # noqa: PTH110
                value = str(here.resolve())
        document |= Document.of(key, value, "--set")
    path = options["config"]
    if problem and path and not path.exists() and (problem.folder / path).is_file():
        raise ConfigError(f"There is no {path} here. Did you mean {problem.folder / path}?")
    reader = problem and not path and format_of(problem.folder)
    if problem and reader and (unread := reader.config_file(problem.folder)):
        log.warning("To apply the settings in %s, give it with --config.", unread)
    return settings_from(path, document)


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
