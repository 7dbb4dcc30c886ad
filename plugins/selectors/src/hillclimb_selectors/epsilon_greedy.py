"""The selector `epsilon-greedy`."""

from pydantic import Field

from hillclimb.sdk import SearchState, Selection, SelectorParams, SelectorPolicy


class EpsilonGreedy(SelectorPolicy):
    """Build on the best candidate or, now and then, on any scored one."""

    class Params(SelectorParams):
        epsilon: float = Field(0.2, ge=0, le=1)
        """How often the parent is drawn at random."""

    def select(self, state: SearchState, *, busy: frozenset[str] = frozenset()) -> Selection | None:
        ranked = state.journal.ranked_candidates()
        if not ranked:
            return None
        explore = state.rng.random() < self.params.epsilon
        if explore:
            target = ranked[int(state.rng.integers(len(ranked)))]
            why = f"was drawn at random from all {len(ranked)} scored candidates"
        else:
            target = next((free for free in ranked if free.candidate_id not in busy), ranked[0])
            why = "is the best candidate" + (" that nobody is building on" if busy else "")
        return Selection(
            target.candidate_id,
            meta={"move": "explore" if explore else "exploit"},
            reason=f"{target.candidate_id} {why} ({target.val_score:.10g}).",
        )
