"""The selector `pareto`, after GEPA."""

from collections import Counter
from math import inf

from hillclimb.sdk import Candidate, SearchState, Selection, SelectorPolicy


class Pareto(SelectorPolicy):
    """Draw a parent from those that are best on some instance, in proportion to instances won.

    A candidate is dominated, and dropped, when others that are kept share all its wins. Where the
    verifier reports no instances, the score is the only one.
    """

    def __init__(self) -> None:
        self._seen = 0
        self._records: dict[str, float] = {}  # by instance
        self._wins: dict[Candidate, set[str]] = {}

    def sync(self, state: SearchState) -> None:
        finished = state.journal.finished_candidates()
        for candidate in finished[self._seen :]:
            if candidate.val_score is not None:
                sign = 1 if state.higher_is_better else -1
                scores = candidate.instance_scores or {"": candidate.val_score}
                self._enter(candidate, {name: sign * score for name, score in scores.items()})
        self._seen = len(finished)

    def select(self, state: SearchState, *, busy: frozenset[str] = frozenset()) -> Selection | None:
        front = [member for member in self._wins if member.candidate_id not in busy]
        tickets = [member for member in front or self._wins for _ in self._wins[member]]
        if not tickets:
            return None
        target = tickets[int(state.rng.integers(len(tickets)))]
        won = len(self._wins[target])
        return Selection(
            target.candidate_id,
            meta={"instances_won": won, "front": len(self._wins)},
            reason=f"{target.candidate_id} is best on {won} of {len(self._records)} instances, "
            f"and was drawn from a front of {len(self._wins)}.",
        )

    def _enter(self, candidate: Candidate, results: dict[str, float]) -> None:
        won = {name for name, result in results.items() if result >= self._records.get(name, -inf)}
        if not won:
            return
        broken = {name for name in won if results[name] != self._records.get(name)}
        self._records.update({name: results[name] for name in broken})
        self._wins = {member: wins - broken for member, wins in self._wins.items()}
        self._wins[candidate] = won
        holders = Counter(name for wins in self._wins.values() for name in wins)
        for member in sorted(self._wins, key=lambda member: member.fitness or 0.0):
            if all(holders[name] > 1 for name in self._wins[member]):
                holders.subtract(self._wins.pop(member))
