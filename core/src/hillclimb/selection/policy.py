"""The base class of selectors."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

from hillclimb.hookspecs import hookimpl
from hillclimb.selection.panels import Panel
from hillclimb.selection.state import SearchState
from hillclimb.settings.config import SelectorParams
from hillclimb.settings.model import Configurable


@dataclass(frozen=True)
class Selection:
    """A selector's answer. Every id must be that of a scored candidate."""

    target_id: str  # the candidate to build on
    inspiration_ids: Sequence[str] = ()  # candidates that are copied in beside it
    prompt_context: str = ""  # a paragraph for the prompt
    meta: Mapping[str, Any] = field(default_factory=dict)  # the new candidate's climber_meta
    reason: str = ""  # why, in a sentence; `show` and the page print it


class SelectorPolicy(Configurable):
    """Chooses where the next attempt starts, whenever the schedule leaves that open.

    The schedule repairs, combines and drafts first, for every selector. A resumed search must
    choose as a live one would, so keep state only in `sync`, and draw only from `state.rng`.
    """

    Params: ClassVar[type[SelectorParams]] = SelectorParams

    def select(self, state: SearchState, *, busy: frozenset[str] = frozenset()) -> Selection | None:
        """The candidate to build on, or None for a draft.

        `busy` holds the ids that attempts in flight are building on.
        """
        raise NotImplementedError(f"{type(self).__name__} must define select")

    def sync(self, state: SearchState) -> None:
        """Fold in the `finished_candidates()` not seen yet. Called before every decision.

        After a resume the first call sees the whole history, and must end as many calls would.
        """

    def creation_meta(self, state: SearchState) -> Mapping[str, Any]:
        """The note to record on a draft."""
        return {}

    def panels(self, state: SearchState) -> Sequence[Panel]:
        """Views for the page. Called after `sync`."""
        return ()

    # pluggy passes no keyword-only arguments, so the hooks forward to the plain methods.

    @hookimpl(trylast=True)
    def hillclimb_sync(self, state: SearchState) -> None:
        self.sync(state)

    @hookimpl(trylast=True)
    def hillclimb_select(self, state: SearchState, busy: frozenset[str]) -> Selection | None:
        self._own_answer = self.select(state, busy=busy)  # to tell whose a faulty answer is
        return self._own_answer

    @hookimpl(trylast=True)
    def hillclimb_panels(self, state: SearchState) -> Sequence[Panel]:
        return self.panels(state)
