"""Whether more drafts are worth their attempts."""

from itertools import pairwise
from math import inf

from hillclimb.sdk import Candidate

FEWEST_SCORES = 3  # for the spread of drafts to mean something
FEWEST_PAIRS = 8  # of words, for two texts to be worth comparing


class Drafts:
    """Observes drafts and baselines. A failed draft says nothing about those that work."""

    def __init__(self) -> None:
        self._new = self._not_new = 0
        self._scores: set[float] = set()
        self._baseline = -inf
        self._baseline_pairs: set[tuple[str, str]] = set()

    def observe(self, candidate: Candidate) -> None:
        fitness = candidate.fitness
        if fitness is None:
            self._not_new += candidate.status == "abandoned"
        elif candidate.operator == "baseline":
            if fitness > self._baseline:
                self._baseline, self._baseline_pairs = fitness, _word_pairs(candidate)
        elif fitness in self._scores or self._edits_baseline(candidate):
            self._not_new += 1
        else:
            self._new += 1
            self._scores.add(fitness)

    def pay(self) -> bool:
        """They do while most are new approaches, and one more could well beat the baseline."""
        if self._not_new > self._new + 1:
            return False
        if len(self._scores) < FEWEST_SCORES:
            return True
        best, worst = max(self._scores), min(self._scores)
        return self._baseline - best < best - worst

    def _edits_baseline(self, draft: Candidate) -> bool:
        """Such an edit is better made on the best candidate, where gains add up."""
        old = self._baseline_pairs
        return len(old) >= FEWEST_PAIRS and len(old & _word_pairs(draft)) > 0.75 * len(old)


def _word_pairs(candidate: Candidate) -> set[tuple[str, str]]:
    return set(pairwise(candidate.code.split()))
