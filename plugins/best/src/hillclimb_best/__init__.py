"""The selector `best`."""

from heapq import heappop, heappush, heapreplace

from pydantic import Field

from hillclimb.sdk import Candidate, SearchState, Selection, SelectorParams, SelectorPolicy

Entry = tuple[float, int, int, str]  # minus fitness, children, position, id


class Best(SelectorPolicy):
    """Build on the best scored candidate that nobody is building on yet.

    Among equals, the one with the fewest children comes first, then the oldest.
    """

    class Params(SelectorParams):
        max_stale_children: int = Field(3, ge=0)
        """Pass over a parent after this many abandoned children in a row; 0 never does."""

    def __init__(self) -> None:
        self._seen = 0
        self._abandoned_in_a_row: dict[str, int] = {}
        # A heap, because a plateau can tie thousands of candidates for first place.
        self._queue: list[Entry] = []
        self._queued: set[str] = set()

    def sync(self, state: SearchState) -> None:
        finished = state.journal.finished_candidates()
        for candidate in finished[self._seen :]:
            self._enqueue(candidate)
            if parent_id := candidate.parent_id:
                streak = self._abandoned_in_a_row.pop(parent_id, 0)
                if candidate.status == "abandoned":
                    self._abandoned_in_a_row[parent_id] = streak + 1
                else:
                    self._enqueue(state.journal.get(parent_id))
        self._seen = len(finished)

    def select(self, state: SearchState, *, busy: frozenset[str] = frozenset()) -> Selection | None:
        leaders: list[Entry] = []
        while entry := self._pop(state):
            leaders.append(entry)
            if entry[-1] not in busy:
                break
        for entry in leaders:
            heappush(self._queue, entry)
        if not leaders:
            return None
        target = next((entry[-1] for entry in leaders if entry[-1] not in busy), leaders[0][-1])
        which = "that nobody is building on" if target != leaders[0][-1] else "to build on"
        score = state.journal.get(target).val_score
        return Selection(target, reason=f"{target} is the best candidate {which} ({score:.6g}).")

    def _enqueue(self, candidate: Candidate) -> None:
        if candidate.fitness is not None and candidate.candidate_id not in self._queued:
            self._queued.add(candidate.candidate_id)
            heappush(
                self._queue, (-candidate.fitness, 0, candidate.position, candidate.candidate_id)
            )

    def _pop(self, state: SearchState) -> Entry | None:
        """The first entry that is not stale. Counts of children only grow, so they may lag."""
        while self._queue:
            loss, counted, position, candidate_id = self._queue[0]
            children = len(state.journal.children(candidate_id))
            if 0 < self.params.max_stale_children <= self._abandoned_in_a_row.get(candidate_id, 0):
                self._queued.remove(heappop(self._queue)[-1])
            elif children != counted:
                heapreplace(self._queue, (loss, children, position, candidate_id))
            else:
                return heappop(self._queue)
        return None
