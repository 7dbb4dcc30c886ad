"""The indexes that grow with each event, so that no decision walks the history."""

from bisect import bisect_left, insort
from collections import Counter, defaultdict

from hillclimb.history.candidate import Candidate


class Index:
    """Lists hold positions in `all`, because a pending candidate is replaced when it finishes."""

    def __init__(self) -> None:
        self.all: list[Candidate] = []
        self.by_id: dict[str, Candidate] = {}
        self.children: defaultdict[str | None, list[int]] = defaultdict(list)
        self.drafts: list[int] = []
        self.pending: dict[int, None] = {}
        self.finished: list[int] = []
        self.scored: list[int] = []
        self.best: Candidate | None = None
        self.standing_drafts = 0
        self.combinable_hashes: set[str] = set()
        self.repairable: defaultdict[int, list[int]] = defaultdict(list)  # by failed fixes
        self._failed_fixes: dict[int, int] = {}  # of each failing candidate
        self._draft_of: list[int | None] = []
        self._standing: Counter[int] = Counter()  # by draft: the members that keep it standing
        self._ranked: list[int] = []
        self._unranked: list[int] = []
        self._rank_keys: dict[int, tuple[bool, float, int]] = {}

    def begin(self, candidate: Candidate) -> None:
        parent = self._parent(candidate)
        position = candidate.position
        self.all.append(candidate)
        self.by_id[candidate.candidate_id] = candidate
        self.children[candidate.parent_id].append(position)
        self.pending[position] = None
        if candidate.operator == "draft":
            self.drafts.append(position)
            self._draft_of.append(position)
        else:
            self._draft_of.append(self._draft_of[parent.position] if parent else None)
        self._count_standing(position, +1)
        if parent and parent.status == "failing":
            self._review_failure(parent)

    def update(self, candidate: Candidate) -> None:
        self.all[candidate.position] = self.by_id[candidate.candidate_id] = candidate

    def finish(self, candidate: Candidate) -> None:
        position = candidate.position
        del self.pending[position]
        self.update(candidate)
        self.finished.append(position)
        if candidate.fitness is not None:
            self._score(candidate, candidate.fitness)
        elif (candidate.status, candidate.operator) != ("abandoned", "draft"):
            self._count_standing(position, -1)
        if candidate.status == "failing":
            self._review_failure(candidate)
        parent = self._parent(candidate)
        if parent and parent.status == "failing":
            self._review_failure(parent)

    def ranked(self) -> list[int]:
        """Sorted on demand, so that opening a run costs one sort and not an insertion each."""
        if len(self._unranked) > 64:
            self._ranked = sorted(self._ranked + self._unranked, key=self._rank_keys.__getitem__)
        else:
            for position in self._unranked:
                insort(self._ranked, position, key=self._rank_keys.__getitem__)
        self._unranked.clear()
        return self._ranked

    def debug_chain(self, candidate: Candidate) -> list[Candidate]:
        chain = [candidate]
        while chain[-1].operator == "debug" and (parent := self._parent(chain[-1])):
            chain.append(parent)
        return chain[::-1]

    def _parent(self, candidate: Candidate) -> Candidate | None:
        return None if candidate.parent_id is None else self.by_id[candidate.parent_id]

    def _score(self, candidate: Candidate, fitness: float) -> None:
        position = candidate.position
        insort(self.scored, position)
        if candidate.code_hash and candidate.operator != "ensemble":
            self.combinable_hashes.add(candidate.code_hash)
        if candidate.promoted:
            if self.best:
                self._demote(self.best.position)
            self.best = candidate
        # The best leads even when a noisy rival, not confirmed, has the higher figure.
        self._rank_keys[position] = (not candidate.promoted, -fitness, position)
        self._unranked.append(position)

    def _demote(self, position: int) -> None:
        self._rank_keys[position] = (True, *self._rank_keys[position][1:])
        if self._ranked and self._ranked[0] == position:
            self._unranked.append(self._ranked.pop(0))

    def _count_standing(self, position: int, change: int) -> None:
        draft = self._draft_of[position]
        if draft is not None:
            stood = self._standing[draft] > 0
            self._standing[draft] += change
            self.standing_drafts += (self._standing[draft] > 0) - stood

    def _review_failure(self, failure: Candidate) -> None:
        position = failure.position
        if position in self._failed_fixes:
            peers = self.repairable[self._failed_fixes.pop(position)]
            del peers[bisect_left(peers, position)]
        children = [self.all[child] for child in self.children.get(failure.candidate_id, ())]
        if all(child.status == "abandoned" for child in children):
            fixes = [*self.debug_chain(failure), *children]
            count = self._failed_fixes[position] = sum(fix.operator == "debug" for fix in fixes)
            insort(self.repairable[count], position)
