"""What a selector answers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Selection:
    """A selector's answer. Every id must be that of a scored candidate."""

    target_id: str  # the candidate to build on
    inspiration_ids: Sequence[str] = ()  # candidates that are copied in beside it
    prompt_context: str = ""  # a paragraph for the prompt
    meta: Mapping[str, Any] = field(default_factory=dict)  # the new candidate's climber_meta
    reason: str = ""  # why, in a sentence; `show` and the page print it
    agent: str | None = None  # a name from `state.agents`; by default the search chooses
