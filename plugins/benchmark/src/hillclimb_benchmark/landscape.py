"""What a simulated search runs on."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from random import Random

Genes = tuple[float, ...]  # all that there is to a simulated program


class Landscape(ABC):
    """A problem together with the way in which an agent changes its solutions.

    Each seed makes another instance. The first line of a subclass's docstring describes it.
    """

    higher_is_better = True
    set_aside = False  # never looked at while a selector is being designed
    has_baseline = False
    failure_rate = 0.25
    repair_rate = 0.6

    def __init__(self, rng: Random) -> None:
        self.rng = rng

    @abstractmethod
    def draft(self, rng: Random) -> Genes:
        """Has a generator of its own, so that all selectors get the same drafts."""

    def baseline(self, rng: Random) -> Genes:
        return self.draft(rng)

    @abstractmethod
    def improve(self, parent: Genes, inspirations: Sequence[Genes]) -> Genes: ...

    @abstractmethod
    def score(self, genes: Genes) -> float:
        """The true score, by which a search is judged."""

    def measure(self, genes: Genes) -> float:
        """The score that the search is told."""
        return self.score(genes)

    def instances(self, genes: Genes) -> dict[str, float]:
        return {}

    def fails(self, genes: Genes) -> bool:
        return self.rng.random() < self.failure_rate

    def repair(self, genes: Genes) -> Genes | None:
        """What the failing attempt meant to write, or None if the repair fails too."""
        return genes if self.rng.random() < self.repair_rate else None
