"""The selector `best`."""

from pydantic import Field

from hillclimb.sdk import SearchState, Selection, SelectorParams, SelectorPolicy


class Best(SelectorPolicy):
    """Build on the best scored candidate that nobody is building on yet.

    Among equals, the one with the fewest children comes first, then the oldest.
    """

    class Params(SelectorParams):
        max_stale_children: int = Field(3, ge=0)
        """Pass over a parent after this many abandoned children in a row; 0 never does."""

    def select(self, state: SearchState, *, busy: frozenset[str] = frozenset()) -> Selection | None:
        journal, limit = state.journal, self.params.max_stale_children
        ranked = journal.ranked_parents()
        usable = (c for c in ranked if not 0 < limit <= journal.abandoned_in_a_row(c.candidate_id))
        if (top := next(usable, None)) is None:
            return None
        free = (candidate for candidate in usable if candidate.candidate_id not in busy)
        parent = next(free, top) if top.candidate_id in busy else top
        which = "to build on" if parent is top else "that nobody is building on"
        reason = f"{parent.candidate_id} is the best candidate {which} ({parent.val_score:.10g})."
        return Selection(parent.candidate_id, reason=reason)
