"""The history as selectors see it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import TYPE_CHECKING

from hillclimb.history.candidate import Candidate
from hillclimb.history.readonly import Picked

if TYPE_CHECKING:
    from hillclimb.history.run import Run


class Journal:
    """Read-only queries, in journal order unless they say otherwise.

    A result is good for the current call, and costs no more than its own length. Only `get` finds
    a pruned candidate, or an attempt that came to nothing in an outage.
    """

    def __init__(self, run: Run) -> None:
        self._run = run

    def __len__(self) -> int:
        return len(self._run.index.by_id)

    @property
    def candidates(self) -> Mapping[str, Candidate]:
        """Every candidate by its id, whatever its status."""
        return MappingProxyType(self._run.index.by_id)

    def get(self, candidate_id: str) -> Candidate:
        """The candidate with this id; KeyError if there is none."""
        return self._run.get(candidate_id)

    def scored_candidates(self) -> Sequence[Candidate]:
        return self._at(self._run.index.scored)

    def ranked_candidates(self) -> Sequence[Candidate]:
        """The scored candidates: the best, then the others by score, ties oldest first."""
        return self._at(self._run.index.ranked())

    def ranked_parents(self) -> Iterator[Candidate]:
        """The same, but among equal scores those with the fewest children come first."""
        ranking, best = self._run.index.by_children(), self.best_candidate()
        # Under noise, another may have the higher figure without being confirmed as better.
        leader = best if best and ranking[-1][0] != best.fitness else None
        if leader:
            yield leader
        for *_, negated_position in reversed(ranking):
            if (candidate := self._run.candidates[-negated_position]) is not leader:
                yield candidate

    def top_distinct(self, count: int) -> Sequence[Candidate]:
        """The best `count` with distinct code, or as many as there are, without combinations."""
        count = min(count, len(self._run.index.combinable_hashes))
        distinct: dict[str, Candidate] = {}
        for candidate in self.ranked_candidates():
            if len(distinct) == count:
                break
            if candidate.code_hash and candidate.operator != "ensemble":
                distinct.setdefault(candidate.code_hash, candidate)
        return tuple(distinct.values())

    def records(self) -> Sequence[Candidate]:
        """The candidates that have been the best, from the first to the present one."""
        return self._at(self._run.index.records)

    def attempts_since_record(self) -> int:
        """How many attempts have finished since the best last changed."""
        return self._run.index.attempts_since_record

    def best_candidate(self) -> Candidate | None:
        return self._run.best

    def pending_candidates(self) -> Sequence[Candidate]:
        return self._at(list(self._run.index.pending))

    def finished_candidates(self) -> Sequence[Candidate]:
        """In order of finishing. It only grows at its end, which `sync` relies on."""
        return self._at(self._run.index.finished)

    def agents(self) -> Sequence[str]:
        """The names of the agents that have finished an attempt."""
        return tuple(self._run.index.by_agent)

    def finished_by(self, agent: str) -> Sequence[Candidate]:
        """One agent's finished attempts, in order of finishing."""
        return self._at(self._run.index.by_agent.get(agent, ()))

    def drafts(self) -> Sequence[Candidate]:
        return self._at(self._run.index.drafts)

    def live_drafts(self) -> int:
        """How many drafts there are, not counting those whose whole family has failed."""
        return self._run.index.live_drafts

    def newest_repairable(self, max_fixes: int) -> tuple[Candidate, int] | None:
        """The newest failure with fewer than `max_fixes` failed fixes, and how many it has had."""
        by_fixes = self._run.index.repairable.items()
        newest = [(failures[-1], fixes) for fixes, failures in by_fixes if failures]
        position, fixes = max((n for n in newest if n[1] < max_fixes), default=(None, 0))
        return None if position is None else (self._run.candidates[position], fixes)

    def abandoned_in_a_row(self, candidate_id: str) -> int:
        """How many of this candidate's last finished children were abandoned."""
        return self._run.index.abandoned_in_a_row.get(candidate_id, 0)

    def children(self, candidate_id: str) -> Sequence[Candidate]:
        return self._at(self._run.index.children.get(candidate_id, ()))

    def descendants(self, candidate_id: str) -> Sequence[Candidate]:
        family = list(self.children(candidate_id))
        for member in family:  # grows while it is walked
            family.extend(self.children(member.candidate_id))
        return self._at(sorted(member.position for member in family))

    def siblings(self, candidate_id: str) -> Sequence[Candidate]:
        """The other candidates with the same parent."""
        candidate = self.get(candidate_id)
        positions = self._run.index.children[candidate.parent_id]
        return self._at([position for position in positions if position != candidate.position])

    def debug_chain(self, candidate_id: str) -> Sequence[Candidate]:
        """From the original failure, through its repairs, to this candidate."""
        return tuple(self._run.index.debug_chain(self.get(candidate_id)))

    def _at(self, positions: Sequence[int]) -> Sequence[Candidate]:
        return Picked(self._run.candidates, positions)
