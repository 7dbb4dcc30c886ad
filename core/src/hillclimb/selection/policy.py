"""The base class of selectors."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from hillclimb.history.candidate import Candidate
from hillclimb.hookspecs import hookimpl
from hillclimb.selection.panels import Panel
from hillclimb.selection.schedule import ScheduledStep, combination_step, draft_step, repair_step
from hillclimb.selection.selection import Selection
from hillclimb.selection.state import SearchState
from hillclimb.settings.config import SelectorParams
from hillclimb.settings.model import Configurable


class SelectorPolicy(Configurable):
    """Chooses where the next attempt starts, whenever the schedule leaves that open.

    Each decision calls `sync`, then `schedule`, and then `select` if the schedule gave no step. A
    resumed search must choose as a live one would, so change state only in `observe` or `sync`, and
    draw only from `state.rng`.
    """

    Params: ClassVar[type[SelectorParams]] = SelectorParams
    __observed = 0

    def select(self, state: SearchState, *, busy: frozenset[str] = frozenset()) -> Selection | None:
        """The candidate to build on, or None for a draft.

        `busy` holds the ids that attempts in flight are building on.
        """
        raise NotImplementedError(f"{type(self).__name__} must define select")

    def observe(self, candidate: Candidate, state: SearchState) -> None:
        """Learn from one finished candidate. Called once for each, in order of finishing.

        After a resume or a prune, a new instance observes the whole history, so `state` may be
        further on than it was when the candidate finished.
        """

    def sync(self, state: SearchState) -> None:
        """Catch up with the journal. By default this calls `observe` for each new candidate."""
        if type(self).observe is not SelectorPolicy.observe:
            for candidate in state.journal.finished_candidates()[self.__observed :]:
                self.observe(candidate, state)
                self.__observed += 1

    def schedule(self, state: SearchState) -> ScheduledStep | None:
        """The step that comes before any choice of `select`: a repair, a combination or a draft."""
        return repair_step(state) or combination_step(state) or draft_step(state)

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
        return self.select(state, busy=busy)

    @hookimpl(trylast=True)
    def hillclimb_panels(self, state: SearchState) -> Sequence[Panel]:
        return self.panels(state)
