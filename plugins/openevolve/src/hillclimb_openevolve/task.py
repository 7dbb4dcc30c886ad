"""The task that OpenEvolve would give the model: its system message and its own templates."""

import re
from pathlib import Path
from typing import Any

from hillclimb.sdk import read_start

# OpenEvolve's built-in system messages, which say nothing about any one task.
_GENERIC = {"system_message", "evaluator_system_message"}
_PLACEHOLDER = re.compile(r"\{\{|\}\}|\{(\w+)(?:[!:][^{}]*)?\}")
# What hillclimb's own prompt shows further down.
_SHOWN_LATER = "(see below)"


def task_of(config: dict[str, Any], path: Path) -> str:
    """`config` is the content of the file at `path`."""
    prompt = config.get("prompt")
    if not isinstance(prompt, dict):
        return ""
    templates = _templates(prompt.get("template_dir"), path.parent)
    is_rewrite = config.get("diff_based_evolution") is False
    template = templates.get("full_rewrite_user" if is_rewrite else "diff_user")
    parts = [_system_message(prompt, config, templates)]
    if template:
        parts.append(_filled(read_start(template), prompt, config.get("language")))
    return "\n\n".join(filter(None, parts))


def _templates(template_dir: Any, beside: Path) -> dict[str, Path]:
    """OpenEvolve looks beside the config. Its older versions looked in the current folder."""
    if not template_dir:
        return {}
    named = Path(str(template_dir))
    places = (beside / named, named, beside / named.name)
    folder = next((place for place in places if place.is_dir()), None)
    return {file.stem: file for file in folder.glob("*.txt")} if folder else {}


def _system_message(
    prompt: dict[str, Any], config: dict[str, Any], templates: dict[str, Path]
) -> str:
    """With a message for each island, the model gets them all."""

    def text(message: str) -> str:
        if message in templates:
            return read_start(templates[message]).strip()
        return "" if message in _GENERIC else message.strip()

    shared = str(prompt.get("system_message") or "system_message")
    by_island = prompt.get("island_system_messages")
    by_island = by_island if isinstance(by_island, list) else []
    database = config.get("database")
    islands = database.get("num_islands", 5) if isinstance(database, dict) else 5
    names = [str(shared if message is None else message) for message in by_island]
    if len(by_island) != islands:
        names.insert(0, shared)
    messages = list(dict.fromkeys(filter(None, map(text, names))))
    if len(messages) < 2:
        return "".join(messages)
    versions = (f"## Version {number}\n\n{message}" for number, message in enumerate(messages, 1))
    return "\n\n".join(["The task has several versions. Follow one of them.", *versions])


def _filled(template: str, prompt: dict[str, Any], language: Any) -> str:
    """A user template, in which people often state the task."""
    values = {"language": str(language or "")}
    variations = prompt.get("template_variations")
    for name, options in variations.items() if isinstance(variations, dict) else ():
        if options and isinstance(options, list):
            values[name] = str(options[0])

    def value(match: re.Match[str]) -> str:
        return values.get(match[1], _SHOWN_LATER) if match[1] else match[0][0]

    return _PLACEHOLDER.sub(value, template).strip()
