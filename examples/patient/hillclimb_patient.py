from collections import Counter

from pydantic import PositiveInt

from hillclimb.sdk import SearchState, Selection, SelectorParams, SelectorPolicy


class Patient(SelectorPolicy):
    """Build on the best candidate that has not yet disappointed too often."""

    class Params(SelectorParams):
        patience: PositiveInt = 4
        """Children that are no better than their parent, after which it is left."""

    def __init__(self) -> None:
        self.seen = 0
        self.disappointments: Counter[str] = Counter()

    def sync(self, state: SearchState) -> None:
        for child in state.journal.finished_candidates()[self.seen :]:
            self.seen += 1
            if child.parent_id is not None:
                parent = state.journal.get(child.parent_id).fitness
                if parent is not None and (child.fitness is None or child.fitness <= parent):
                    self.disappointments[child.parent_id] += 1

    def select(self, state: SearchState, *, busy: frozenset[str] = frozenset()) -> Selection | None:
        for candidate in state.journal.ranked_candidates():
            count = self.disappointments[candidate.candidate_id]
            if count < self.params.patience and candidate.candidate_id not in busy:
                return Selection(candidate.candidate_id, meta={"disappointments": count})
        return None
