"""Whether the agent's drafts are really new approaches."""

from math import inf

from hillclimb.sdk import Candidate

FEWEST_WORDS = 8  # for texts to be worth comparing


class Drafts:
    """A draft is nothing new if it repeats a score, or only edits the baseline without a gain."""

    def __init__(self) -> None:
        self._judged = self._new = self._edits = 0
        self._scores: set[float] = set()
        self._baseline_fitness = -inf
        self._baseline_words: set[str] = set()

    @property
    def worth(self) -> float:
        """1 while at least half of them are new, and falling fast below that."""
        return min(1, 2 * (self._new + 0.5) / (self._judged + 1)) ** 2

    @property
    def are_edits(self) -> bool:
        """Such an agent tunes one thing after another, so small gains foretell nothing."""
        return 2 * self._edits > self._judged

    def weigh(self, candidate: Candidate) -> None:
        fitness = candidate.fitness
        if fitness is None:
            self._judged += candidate.status == "abandoned"
            return
        if candidate.operator != "baseline":
            self._judged += 1
            gains, edit = fitness > self._baseline_fitness, self._is_edit(candidate)
            self._edits += edit
            self._new += fitness not in self._scores and (gains or not edit)
        elif fitness > self._baseline_fitness:
            self._baseline_fitness, self._baseline_words = fitness, set(candidate.code.split())
        self._scores.add(fitness)

    def _is_edit(self, draft: Candidate) -> bool:
        """Whether it and the baseline share most of the words that either has."""
        old, new = self._baseline_words, set(draft.code.split())
        return len(old) >= FEWEST_WORDS and 2 * len(old & new) > len(old | new)
