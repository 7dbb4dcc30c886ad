"""The selector `puct`: flat rank PUCT, as in Google's ERA."""

from bisect import insort
from collections import Counter
from heapq import heappop, heappush
from math import inf, sqrt

from pydantic import Field

from hillclimb.sdk import Candidate, SearchState, Selection, SelectorParams, SelectorPolicy


class Puct(SelectorPolicy):
    """Build on the candidate whose rank, plus a bonus for having few visits, is highest.

    Ranks run from 0 to 1, and the bonus is c * sqrt(total visits) / N / (1 + visits) among N
    scored candidates. An attempt is a visit to its own candidate and to all its ancestors.
    """

    class Params(SelectorParams):
        c: float = Field(1, ge=0)
        """The weight of the bonus; 0 always builds on the best."""

    def __init__(self) -> None:
        self._total = 0
        self._ranking: list[Candidate] = []  # worst first; of equals the newest ranks highest
        self._scored_ancestry: dict[str | None, int] = {None: 0}
        self._visits: Counter[str] = Counter()
        # A lineage can be thousands deep, so visits are passed up only as far as `select` looks.
        self._to_propagate: list[tuple[int, str, int]] = []  # minus position, id, visits

    def observe(self, candidate: Candidate, state: SearchState) -> None:
        depth = self._scored_ancestry.get(candidate.parent_id, 0) + candidate.is_scored
        self._scored_ancestry[candidate.candidate_id] = depth
        self._total += depth
        heappush(self._to_propagate, (-candidate.position, candidate.candidate_id, 1))
        if candidate.is_scored:
            insort(self._ranking, candidate, key=lambda scored: scored.fitness or 0.0)

    def select(self, state: SearchState, *, busy: frozenset[str] = frozenset()) -> Selection | None:
        ranked = self._ranking
        if not ranked:
            return None
        in_flight = Counter(step.parent_id for step in state.inflight)
        scale = self.params.c * sqrt(self._total) / len(ranked)
        highest, choice = -inf, ("", 0, 0)
        for place, candidate in enumerate(reversed(ranked)):
            rank = 1 - place / max(1, len(ranked) - 1)
            if rank + scale / 2 <= highest:  # not even a single visit could win from here on
                break
            visits = self._visits_to(candidate, state) + in_flight[candidate.candidate_id]
            if (value := rank + scale / (1 + visits)) > highest:
                highest, choice = value, (candidate.candidate_id, place + 1, visits)
        target, place, visits = choice
        return Selection(
            target,
            meta={"rank": place, "visits": visits, "value": highest},
            reason=f"{target} best balances rank (number {place}) against visits ({visits}).",
        )

    def _visits_to(self, candidate: Candidate, state: SearchState) -> int:
        queue = self._to_propagate
        while queue and -queue[0][0] >= candidate.position:
            _, name, visits = heappop(queue)
            while queue and queue[0][1] == name:
                visits += heappop(queue)[2]
            self._visits[name] += visits
            if parent_id := state.journal.get(name).parent_id:
                heappush(queue, (-state.journal.get(parent_id).position, parent_id, visits))
        return self._visits[candidate.candidate_id]
