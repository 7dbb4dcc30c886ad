from hillclimb.sdk import Selection, SelectorPolicy


class Oldest(SelectorPolicy):
    """Build on the oldest scored candidate."""

    def select(self, state, *, busy=frozenset()):
        scored = state.journal.scored_candidates()
        return Selection(scored[0].candidate_id, prompt_context="Oldest first.") if scored else None
