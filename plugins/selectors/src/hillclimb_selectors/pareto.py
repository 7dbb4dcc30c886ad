"""The selector `pareto`, after GEPA."""

from collections import Counter
from math import inf

from hillclimb.sdk import Candidate, SearchState, Selection, SelectorPolicy


class Pareto(SelectorPolicy):
    """Draw a parent from those that are best on some instance, in proportion to instances won.

    A candidate is dominated, and dropped, when others that are kept share all its wins. Until the
    verifier reports instances, the score is the only one.
    """

    def __init__(self) -> None:
        self._has_instances = False
        self._records: dict[str, float] = {}  # by instance
        self._contenders: dict[Candidate, set[str]] = {}  # with their wins; may rejoin the front
        self._front: dict[Candidate, set[str]] = {}

    def observe(self, candidate: Candidate, state: SearchState) -> None:
        if candidate.val_score is None:
            return
        if candidate.instance_scores and not self._has_instances:
            self._has_instances, self._records, self._contenders = True, {}, {}
        scores = candidate.instance_scores if self._has_instances else {"": candidate.val_score}
        sign = 1 if state.higher_is_better else -1
        self._update_front(candidate, {name: sign * score for name, score in scores.items()})

    def select(self, state: SearchState, *, busy: frozenset[str] = frozenset()) -> Selection | None:
        free = [member for member in self._front if member.candidate_id not in busy]
        by_wins = [member for member in free or self._front for _ in self._front[member]]
        if not by_wins:
            return None
        target = by_wins[int(state.rng.integers(len(by_wins)))]
        won = len(self._front[target])
        return Selection(
            target.candidate_id,
            meta={"instances_won": won, "front": len(self._front)},
            reason=f"{target.candidate_id} is best on {won} of {len(self._records)} instances, "
            f"and was drawn from a front of {len(self._front)}.",
        )

    def _update_front(self, candidate: Candidate, results: dict[str, float]) -> None:
        won = {name for name, result in results.items() if result >= self._records.get(name, -inf)}
        if not won:
            return
        broken = {name for name in won if results[name] != self._records.get(name)}
        self._records.update({name: results[name] for name in broken})
        wins = {member: held - broken for member, held in self._contenders.items()}
        wins[candidate] = won
        worst_first = sorted(wins, key=lambda member: member.fitness or 0.0)
        holders = Counter(name for held in wins.values() for name in held)
        best_holder = {name: member for member in worst_first for name in wins[member]}
        # One whose wins are all shared by better candidates can never come back.
        needed = set(best_holder.values())
        self._contenders = {member: held for member, held in wins.items() if member in needed}
        for member in worst_first:
            if all(holders[name] > 1 for name in wins[member]):
                holders.subtract(wins.pop(member))
        self._front = wins
