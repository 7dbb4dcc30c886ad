"""The history as selectors see it."""

from collections.abc import Mapping, Sequence
from types import MappingProxyType

from hillclimb.history.candidate import Candidate
from hillclimb.history.index import Index
from hillclimb.history.readonly import Picked


class Journal:
    """Read-only queries, in journal order unless they say otherwise.

    A result is good for the current call, and costs no more than its own length.
    """

    def __init__(self, index: Index) -> None:
        self._index = index

    def __len__(self) -> int:
        return len(self._index.all)

    @property
    def candidates(self) -> Mapping[str, Candidate]:
        """Every candidate by its id, whatever its status."""
        return MappingProxyType(self._index.by_id)

    def get(self, candidate_id: str) -> Candidate:
        """The candidate with this id; KeyError if there is none."""
        return self._index.by_id[candidate_id]

    def scored_candidates(self) -> Sequence[Candidate]:
        return self._at(self._index.scored)

    def ranked_candidates(self) -> Sequence[Candidate]:
        """The scored candidates: the best, then the others by score, ties oldest first."""
        return self._at(self._index.ranked())

    def best_candidate(self) -> Candidate | None:
        return self._index.best

    def pending_candidates(self) -> Sequence[Candidate]:
        return self._at(list(self._index.pending))

    def finished_candidates(self) -> Sequence[Candidate]:
        """In order of finishing. It only grows at its end, so its length is `sync`'s cursor."""
        return self._at(self._index.finished)

    def drafts(self) -> Sequence[Candidate]:
        return self._at(self._index.drafts)

    def children(self, candidate_id: str) -> Sequence[Candidate]:
        return self._at(self._index.children.get(candidate_id, ()))

    def descendants(self, candidate_id: str) -> Sequence[Candidate]:
        family = list(self.children(candidate_id))
        for member in family:  # grows while it is walked
            family.extend(self.children(member.candidate_id))
        return self._at(sorted(member.position for member in family))

    def siblings(self, candidate_id: str) -> Sequence[Candidate]:
        """The other candidates with the same parent."""
        candidate = self.get(candidate_id)
        brood = self._index.children[candidate.parent_id]
        return self._at([position for position in brood if position != candidate.position])

    def debug_chain(self, candidate_id: str) -> Sequence[Candidate]:
        """From the original failure, through its repairs, to this candidate."""
        return tuple(self._index.debug_chain(self.get(candidate_id)))

    def _at(self, positions: Sequence[int]) -> Sequence[Candidate]:
        return Picked(self._index.all, positions)
