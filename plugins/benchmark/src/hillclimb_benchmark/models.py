"""Landscapes that model what searches with language models show."""

from collections.abc import Sequence
from math import floor
from random import Random

from hillclimb_benchmark.landscape import Genes, Landscape


class Steady(Landscape):
    """Gains that never run out, far below zero: nothing can beat greedy by much."""

    def draft(self, rng: Random) -> Genes:
        return (rng.gauss(0, 2),)

    def improve(self, parent: Genes, inspirations: Sequence[Genes]) -> Genes:
        return (parent[0] + self.rng.gauss(-0.7, 1),)

    def score(self, genes: Genes) -> float:
        return 300 * genes[0] - 1e6


class Noisy(Steady):
    """Steady gains, measured with an error that is larger than most of them."""

    def score(self, genes: Genes) -> float:
        return genes[0]

    def measure(self, genes: Genes) -> float:
        return genes[0] + self.rng.gauss(0, 1.5)


class Plateaus(Steady):
    """Tests passed: most changes tie, and progress between two steps does not show."""

    def improve(self, parent: Genes, inspirations: Sequence[Genes]) -> Genes:
        broken = self.rng.random() < 0.2
        return (parent[0] + self.rng.gauss(0.03, 0.4) - 3 * broken,)

    def score(self, genes: Genes) -> float:
        return floor(genes[0])


class Fragile(Steady):
    """Some approaches fail far more often than others, and few repairs work."""

    repair_rate = 0.35

    def draft(self, rng: Random) -> Genes:
        return rng.gauss(0, 2), rng.uniform(0.05, 0.8)

    def improve(self, parent: Genes, inspirations: Sequence[Genes]) -> Genes:
        return *super().improve(parent, inspirations), parent[1]

    def fails(self, genes: Genes) -> bool:
        return self.rng.random() < genes[1]


class Shrinking(Landscape):
    """A tiny error, which gets harder to cut with every gain."""

    higher_is_better = False
    has_baseline = True

    def draft(self, rng: Random) -> Genes:
        return (rng.uniform(0.5, 1),)

    def improve(self, parent: Genes, inspirations: Sequence[Genes]) -> Genes:
        (error,) = parent
        if self.rng.random() < 0.1 + 0.3 * error:
            return (error * self.rng.uniform(0.8, 1),)
        return (error + self.rng.expovariate(20),)

    def score(self, genes: Genes) -> float:
        return 1e-6 * genes[0]


class Ceilings(Landscape):
    """A draft's approach caps the score, and its first score hints at that cap."""

    def draft(self, rng: Random) -> Genes:
        return rng.gauss(0.7, 0.1), rng.uniform(0.55, 0.8)

    def improve(self, parent: Genes, inspirations: Sequence[Genes]) -> Genes:
        ceiling, polish = parent
        if self.rng.random() < 0.3:
            return ceiling, polish + (1 - polish) * self.rng.uniform(0, 0.5)
        return ceiling, polish - self.rng.expovariate(25)

    def score(self, genes: Genes) -> float:
        return genes[0] * genes[1]


class Valleys(Landscape):
    """Gains run out, until a rewrite that scores worse makes room for more."""

    def draft(self, rng: Random) -> Genes:
        return rng.gauss(50, 2), 4.0

    def improve(self, parent: Genes, inspirations: Sequence[Genes]) -> Genes:
        value, room = parent
        luck = self.rng.random()
        if luck < 0.15:
            return value - self.rng.uniform(0.2, 1.2), 4.0
        if luck < 0.45:
            gain = room * self.rng.uniform(0.3, 0.9)
            return value + gain, room - gain
        return value - self.rng.expovariate(0.7), room

    def score(self, genes: Genes) -> float:
        return genes[0]


class Parts(Landscape):
    """Eight parts, one for each instance; the agent can spot a better one in an inspiration."""

    def draft(self, rng: Random) -> Genes:
        return tuple(rng.gauss(0, 1) for _ in range(8))

    def improve(self, parent: Genes, inspirations: Sequence[Genes]) -> Genes:
        place = self.rng.randrange(len(parent))
        part = parent[place] + self.rng.gauss(-0.3, 0.5)
        if inspirations and self.rng.random() < 0.5:
            part = max(part, *(other[place] for other in inspirations))
        return (*parent[:place], part, *parent[place + 1 :])

    def score(self, genes: Genes) -> float:
        return sum(genes)

    def instances(self, genes: Genes) -> dict[str, float]:
        return {f"part {place}": part for place, part in enumerate(genes)}


class LateBloomers(Landscape):
    """Accuracy to three digits, a little noisy; a first score says little about the cap."""

    set_aside = True

    def draft(self, rng: Random) -> Genes:
        ceiling = 0.6 + 0.38 * rng.betavariate(2, 3)
        return ceiling - rng.uniform(0.03, 0.3), ceiling

    def improve(self, parent: Genes, inspirations: Sequence[Genes]) -> Genes:
        accuracy, ceiling = parent
        change = (ceiling - accuracy) * self.rng.gauss(-0.05, 0.25) - self.rng.expovariate(200)
        return min(ceiling, accuracy + change), ceiling

    def score(self, genes: Genes) -> float:
        return genes[0]

    def measure(self, genes: Genes) -> float:
        return round(genes[0] + self.rng.gauss(0, 0.003), 3)


class Speedups(Landscape):
    """A noisy running time, cut by tricks that are rarely found and easily copied."""

    set_aside = True
    higher_is_better = False
    has_baseline = True

    def __init__(self, rng: Random) -> None:
        super().__init__(rng)
        self.factors = [1 / (1 + 0.15 * rng.expovariate(1)) for _ in range(30)]

    def draft(self, rng: Random) -> Genes:
        return rng.lognormvariate(0, 0.15), *(rng.random() < 0.1 for _ in self.factors)

    def improve(self, parent: Genes, inspirations: Sequence[Genes]) -> Genes:
        child = [parent[0] * self.rng.lognormvariate(0.03, 0.03), *parent[1:]]
        places = range(1, len(child))
        shown = [at for other in inspirations for at in places if other[at] > child[at]]
        luck = self.rng.random()
        if luck < 0.15:
            child[self.rng.choice(places)] = True
        elif luck < 0.3 and shown:
            child[self.rng.choice(shown)] = True
        elif luck > 0.6:
            child[self.rng.choice(places)] = False
        return tuple(child)

    def score(self, genes: Genes) -> float:
        seconds = 900 * genes[0]
        for factor, used in zip(self.factors, genes[1:], strict=True):
            seconds *= factor if used else 1
        return seconds

    def measure(self, genes: Genes) -> float:
        return self.score(genes) * self.rng.lognormvariate(0, 0.02)


class DeadEnds(Landscape):
    """Hacks raise the score but make later gains rarer; a clean-up costs a little."""

    set_aside = True

    def draft(self, rng: Random) -> Genes:
        return rng.gauss(-200, 6), 0

    def improve(self, parent: Genes, inspirations: Sequence[Genes]) -> Genes:
        value, hacks = parent
        luck = self.rng.random()
        if luck < 0.1:
            return value - self.rng.expovariate(1), 0
        if luck < 0.25:
            return value, hacks + self.rng.random() / 10
        if self.rng.random() < 0.45 / 3**hacks:
            return value + self.rng.expovariate(0.5), hacks + (self.rng.random() < 0.4)
        return value - self.rng.expovariate(0.3), hacks

    def score(self, genes: Genes) -> float:
        return genes[0]
