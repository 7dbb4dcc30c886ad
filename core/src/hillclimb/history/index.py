"""The indexes that grow with each event, so that a query does not walk the history."""

from bisect import bisect_left, insort
from collections import Counter, defaultdict

from hillclimb.history.candidate import Candidate


class Index:
    """Of the candidates that selectors may see.

    Lists hold positions in `all`, because a pending candidate is replaced when it finishes.
    """

    def __init__(self, candidates: list[Candidate], records: list[int]) -> None:
        self.all = candidates  # the run's own list, which has the hidden ones too
        self.by_id: dict[str, Candidate] = {}
        self.children: defaultdict[str | None, list[int]] = defaultdict(list)
        self.drafts: list[int] = []
        self.pending: dict[int, None] = {}
        self.finished: list[int] = []
        self.by_agent: dict[str, list[int]] = {}  # the same, of each agent
        self.scored: list[int] = []
        self.records = records  # the run's too; the last of them is the best
        self.attempts_since_record = 0
        self.abandoned_in_a_row: dict[str, int] = {}  # of each parent's last children
        self.live_drafts = 0
        self.combinable_hashes: set[str] = set()
        self.repairable: defaultdict[int, list[int]] = defaultdict(list)  # by failed fixes
        self._failed_fixes: dict[int, int] = {}  # of each failing candidate
        self._draft_of: dict[int, int] = {}
        self._live_members: Counter[int] = Counter()  # of each draft's family
        self._ranked: list[int] = []
        self._unranked: list[int] = []
        self._by_children: list[tuple[float, int, int]] | None = None

    def begin(self, candidate: Candidate) -> None:
        parent, position = self._parent(candidate), candidate.position
        if self._by_children and parent and parent.is_scored:
            del self._by_children[bisect_left(self._by_children, key := self._parent_key(parent))]
            insort(self._by_children, (key[0], key[1] - 1, key[2]))
        self.by_id[candidate.candidate_id] = candidate
        self.children[candidate.parent_id].append(position)
        self.pending[position] = None
        if candidate.operator == "draft":
            self.drafts.append(position)
            self._draft_of[position] = position
        elif parent and parent.position in self._draft_of:
            self._draft_of[position] = self._draft_of[parent.position]
        self._count_live(position, +1)
        if parent and parent.status == "failing":
            self._review_failure(parent)

    def finish(self, candidate: Candidate) -> None:
        position, parent = candidate.position, self._parent(candidate)
        del self.pending[position]
        self.finished.append(position)
        if candidate.agent:
            self.by_agent.setdefault(candidate.agent, []).append(position)
        self.attempts_since_record += candidate.operator != "baseline"
        if candidate.is_scored:
            self._score(candidate)
        elif (candidate.status, candidate.operator) != ("abandoned", "draft"):
            self._count_live(position, -1)
        if candidate.status == "failing":
            self._review_failure(candidate)
        if parent:
            streak = self.abandoned_in_a_row.pop(parent.candidate_id, 0)
            if candidate.status == "abandoned":
                self.abandoned_in_a_row[parent.candidate_id] = streak + 1
            if parent.status == "failing":
                self._review_failure(parent)

    def demote_best(self) -> None:
        if self._ranked:  # the old best leads it, whatever its score
            self._unranked.append(self._ranked.pop(0))
        self.attempts_since_record = 0

    def ranked(self) -> list[int]:
        """Sorted on demand, so that opening a run costs one sort and not an insertion each."""
        best = self.records[-1] if self.records else None

        def key(position: int) -> tuple[bool, float, int]:
            # The best leads even when a noisy rival, not confirmed, has the higher figure.
            return position != best, -(self.all[position].fitness or 0.0), position

        if len(self._unranked) > 64:
            self._ranked = sorted(self._ranked + self._unranked, key=key)
        else:
            for position in self._unranked:
                insort(self._ranked, position, key=key)
        self._unranked.clear()
        return self._ranked

    def by_children(self) -> list[tuple[float, int, int]]:
        """Fitness, minus children and minus position, ascending. Kept from its first use on."""
        if self._by_children is None:
            self._by_children = sorted(self._parent_key(self.all[p]) for p in self.scored)
        return self._by_children

    def debug_chain(self, candidate: Candidate) -> list[Candidate]:
        chain = [candidate]
        while chain[-1].operator == "debug" and (parent := self._parent(chain[-1])):
            chain.append(parent)
        return chain[::-1]

    def _parent(self, candidate: Candidate) -> Candidate | None:
        return self.by_id.get(candidate.parent_id or "")

    def _parent_key(self, candidate: Candidate) -> tuple[float, int, int]:
        children = len(self.children.get(candidate.candidate_id, ()))
        return candidate.fitness or 0.0, -children, -candidate.position

    def _score(self, candidate: Candidate) -> None:
        insort(self.scored, candidate.position)
        if candidate.code_hash and candidate.operator != "ensemble":
            self.combinable_hashes.add(candidate.code_hash)
        if self._by_children is not None:
            insort(self._by_children, self._parent_key(candidate))
        self._unranked.append(candidate.position)

    def _count_live(self, position: int, change: int) -> None:
        if (draft := self._draft_of.get(position)) is not None:
            was_live = self._live_members[draft] > 0
            self._live_members[draft] += change
            self.live_drafts += (self._live_members[draft] > 0) - was_live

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
