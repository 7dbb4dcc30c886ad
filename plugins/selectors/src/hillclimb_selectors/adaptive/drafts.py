"""Whether the agent's drafts are really new approaches."""

from math import inf

from hillclimb.sdk import Candidate

KEPT = 2 / 3  # a draft with more of the baseline's words than this is an edit of it
FEWEST_WORDS = 8  # for texts to be worth comparing


class Drafts:
    """A draft is nothing new if it repeats a score, or only edits the baseline without a gain."""

    def __init__(self) -> None:
        self._judged = self._new = 0
        self._scores: set[float] = set()
        self._baseline_fitness = -inf
        self._baseline_words: set[str] = set()

    @property
    def worth(self) -> float:
        """1 while at least half of them are new, and falling fast below that."""
        return min(1, 2 * (self._new + 0.5) / (self._judged + 1)) ** 2

    def weigh(self, candidate: Candidate) -> None:
        fitness = candidate.fitness
        if fitness is None:
            self._judged += candidate.status == "abandoned"
            return
        if candidate.operator != "baseline":
            self._judged += 1
            gains = fitness > self._baseline_fitness
            self._new += fitness not in self._scores and (gains or not self._is_edit(candidate))
        elif fitness > self._baseline_fitness:
            self._baseline_fitness, self._baseline_words = fitness, set(candidate.code.split())
        self._scores.add(fitness)

    def _is_edit(self, draft: Candidate) -> bool:
        words = self._baseline_words
        kept = words.intersection(draft.code.split())
        return len(words) >= FEWEST_WORDS and len(kept) > KEPT * len(words)
