from collections import Counter

from pydantic import PositiveInt

from hillclimb.sdk import Candidate, SearchState, Selection, SelectorParams, SelectorPolicy


class Patient(SelectorPolicy):
    """Build on the best candidate that has not yet disappointed too often."""

    class Params(SelectorParams):
        patience: PositiveInt = 4
        """Children that are no better than their parent, after which it is left."""

    def __init__(self) -> None:
        self.disappointments: Counter[str] = Counter()

    def observe(self, candidate: Candidate, state: SearchState) -> None:
        if candidate.parent_id is not None:
            parent = state.journal.get(candidate.parent_id).fitness
            if parent is not None and (candidate.fitness is None or candidate.fitness <= parent):
                self.disappointments[candidate.parent_id] += 1

    def select(self, state: SearchState, *, busy: frozenset[str] = frozenset()) -> Selection | None:
        for candidate in state.journal.ranked_candidates():
            count = self.disappointments[candidate.candidate_id]
            if count < self.params.patience and candidate.candidate_id not in busy:
                return Selection(candidate.candidate_id, meta={"disappointments": count})
        return None
