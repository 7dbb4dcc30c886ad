"""The selector `adaptive`."""

from collections import deque
from statistics import median

from pydantic import Field

from hillclimb.sdk import SearchState, Selection, SelectorParams, SelectorPolicy


class Adaptive(SelectorPolicy):
    """Build on the best candidate, less a penalty for each child that it has had."""

    class Params(SelectorParams):
        max_stale_children: int = Field(3, ge=0)
        """Pass over a parent after this many abandoned children in a row; 0 never does."""

    def __init__(self) -> None:
        self._seen = 0
        self._changes: deque[float] = deque(maxlen=20)
        self._abandoned_in_a_row: dict[str, int] = {}

    def sync(self, state: SearchState) -> None:
        finished = state.journal.finished_candidates()
        for child in finished[self._seen :]:
            if child.parent_id:
                streak = self._abandoned_in_a_row.pop(child.parent_id, 0)
                if child.status == "abandoned":
                    self._abandoned_in_a_row[child.parent_id] = streak + 1
                before = state.journal.get(child.parent_id).fitness
                if before is not None and child.fitness is not None:
                    self._changes.append(abs(child.fitness - before))
        self._seen = len(finished)

    def select(self, state: SearchState, *, busy: frozenset[str] = frozenset()) -> Selection | None:
        penalty = 0.1 * median(self._changes or [0.0])
        values = {
            top.candidate_id: (top.fitness or 0.0)
            - penalty * len(state.journal.children(top.candidate_id))
            for top in state.journal.ranked_candidates()[:50]
            if not 0
            < self.params.max_stale_children
            <= self._abandoned_in_a_row.get(top.candidate_id, 0)
        }
        if not values:
            return None
        target = max(values, key=lambda name: (name not in busy, values[name]))
        return Selection(target, reason=f"{target} is best, less a penalty for each child tried.")
