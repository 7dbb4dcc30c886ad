"""Checks of what plugins answer. Each returns the answer in the form that the journal stores."""

import reprlib
from collections.abc import Collection, Mapping
from typing import Any

import msgspec

from hillclimb.errors import PluginError
from hillclimb.history.events import Operator
from hillclimb.history.files import wellformed
from hillclimb.history.run import Run
from hillclimb.selection.schedule import ScheduledStep
from hillclimb.selection.selection import Selection

MAX_SECTION = 20_000  # characters
_PARENT_STATUS: dict[Operator, str | None] = {
    "draft": None,
    "debug": "failing",
    "improve": "passing",
    "ensemble": "passing",
}
_encoder = msgspec.json.Encoder(
    enc_hook=lambda value: dict(value) if isinstance(value, Mapping) else value.tolist(),
)


def selection(author: str, answer: object, run: Run) -> Selection:
    if not isinstance(answer, Selection):
        raise PluginError(
            f"The plugin {author} answered {reprlib.repr(answer)}: not a Selection. "
            f"Return Selection(candidate.candidate_id), or None for a draft."
        )
    return Selection(
        _with_status(author, answer.target_id, "passing", run),
        _inspirations(author, answer.inspiration_ids, run),
        wellformed(str(answer.prompt_context or "")),
        note(author, answer.meta),
        wellformed(str(answer.reason or "")),
        answer.agent,
    )


def scheduled_step(author: str, answer: object, run: Run) -> ScheduledStep:
    if not isinstance(answer, ScheduledStep) or answer.operator not in _PARENT_STATUS:
        raise PluginError(
            f"The schedule of {author} answered {reprlib.repr(answer)}. Return None, or a "
            f"ScheduledStep whose operator is one of {', '.join(_PARENT_STATUS)}."
        )
    status = _PARENT_STATUS[answer.operator]
    return ScheduledStep(
        answer.operator,
        wellformed(str(answer.reason)),
        status and _with_status(author, answer.parent_id, status, run),
        _inspirations(author, answer.inspiration_ids, run),
    )


def note(author: str, answer: object) -> dict[str, Any]:
    """The note as it reads back from the journal, so that live and resumed searches agree."""
    try:
        return msgspec.json.decode(_encoder.encode(answer), type=dict) if answer else {}
    except (TypeError, ValueError, AttributeError, RecursionError) as error:
        raise PluginError(
            f"The plugin {author} gave a note that cannot be recorded ({error}). "
            f"A note is a dict of text, numbers, lists and dicts."
        ) from None


def sections(author: str, answer: object) -> object:
    if isinstance(answer, list):  # a wrapper answers for all plugins
        return [sections(author, part) for part in answer]
    if not isinstance(answer, Mapping) or not all(
        isinstance(title, str) and isinstance(body, str | None) for title, body in answer.items()
    ):
        raise PluginError(
            f"The plugin {author} answered {reprlib.repr(answer)} for the prompt's sections. "
            f"Return a dict of texts by title, or None."
        )
    if any(len(title) + len(body or "") > MAX_SECTION for title, body in answer.items()):
        raise PluginError(
            f"The plugin {author} gave a prompt section of over {MAX_SECTION:,} characters. "
            f"Shorten it."
        )
    return {wellformed(title): wellformed(body) for title, body in answer.items() if body}


def stop_reason(author: str, answer: object) -> str | None:
    if answer and not isinstance(answer, str):
        raise PluginError(
            f"The plugin {author} answered {reprlib.repr(answer)} when asked whether to stop. "
            f"Return the reason as a text, or None to go on."
        )
    return wellformed(str(answer))[:500] if answer else None


def agent(author: str, answer: object, names: Collection[str]) -> str:
    if not isinstance(answer, str) or (names and answer not in names):
        raise PluginError(
            f"The plugin {author} chose the agent {reprlib.repr(answer)}, which this search does "
            f"not have. Its agents are: {', '.join(names)}. Add it under `agents`."
        )
    return answer


def _inspirations(author: str, names: object, run: Run) -> tuple[str, ...]:
    if isinstance(names, str) or not hasattr(names, "__iter__"):
        raise PluginError(f"The plugin {author} must give inspiration_ids as a list of ids.")
    return tuple([_with_status(author, name, "passing", run) for name in names])


def _with_status(author: str, name: object, status: str, run: Run) -> str:
    found = run.get(name) if isinstance(name, str) and name in run else None
    if found is None or found.status != status:
        fault = f"is {found.status}" if found else "is not the id of any candidate"
        wanted = "scored" if status == "passing" else status
        raise PluginError(
            f"The plugin {author} selected {reprlib.repr(name)}, which {fault}. "
            f"It may name only {wanted} candidates here, by their candidate_id."
        )
    return found.candidate_id
