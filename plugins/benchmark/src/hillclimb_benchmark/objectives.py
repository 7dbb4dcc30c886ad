"""Landscapes on real objectives, where the agent mutates at random."""

from abc import abstractmethod
from collections.abc import Sequence
from itertools import pairwise
from math import cos, dist, tau
from random import Random

from hillclimb_benchmark.landscape import Genes, Landscape


class Blind(Landscape):
    """The agent takes genes from an inspiration without knowing whether they are any good."""

    borrowing_rate = 0.4

    def improve(self, parent: Genes, inspirations: Sequence[Genes]) -> Genes:
        if inspirations and self.rng.random() < self.borrowing_rate:
            pairs = zip(parent, self.rng.choice(inspirations), strict=True)
            parent = tuple(theirs if self.rng.random() < 0.3 else ours for ours, theirs in pairs)
        return self.mutate(list(parent))

    @abstractmethod
    def mutate(self, genes: list[float]) -> Genes: ...


class Bits(Blind):
    size = 40

    def draft(self, rng: Random) -> Genes:
        return tuple(rng.randrange(2) for _ in range(self.size))

    def mutate(self, genes: list[float]) -> Genes:
        for place in self.rng.sample(range(self.size), self.rng.choice((1, 1, 2, 3))):
            genes[place] = 1 - genes[place]
        return tuple(genes)


class Point(Blind):
    higher_is_better = False
    size = 6
    reach = 2.0

    def draft(self, rng: Random) -> Genes:
        return tuple(rng.uniform(-self.reach, self.reach) for _ in range(self.size))

    def mutate(self, genes: list[float]) -> Genes:
        step = self.reach * 10 ** self.rng.uniform(-2, -0.3)
        for place in self.rng.sample(range(self.size), 2):
            genes[place] += self.rng.gauss(0, step)
        return tuple(genes)


class Order(Landscape):
    higher_is_better = False
    size = 20

    def draft(self, rng: Random) -> Genes:
        return tuple(rng.sample(range(self.size), self.size))


class Tour(Order):
    """The shortest round trip through 20 towns, by reversing a stretch."""

    def __init__(self, rng: Random) -> None:
        super().__init__(rng)
        self.towns = [(rng.uniform(0, 1000), rng.uniform(0, 1000)) for _ in range(self.size)]

    def improve(self, parent: Genes, inspirations: Sequence[Genes]) -> Genes:
        start, end = sorted(self.rng.sample(range(self.size), 2))
        return parent[:start] + parent[start : end + 1][::-1] + parent[end + 1 :]

    def score(self, genes: Genes) -> float:
        stops = [self.towns[int(town)] for town in (*genes, genes[0])]
        return sum(dist(*leg) for leg in pairwise(stops))


class Cut(Bits):
    """The largest cut of a graph: whole numbers, with many ties."""

    failure_rate = 0.0

    def __init__(self, rng: Random) -> None:
        super().__init__(rng)
        self.edges = [rng.sample(range(self.size), 2) for _ in range(100)]

    def score(self, genes: Genes) -> float:
        return sum(genes[one] != genes[other] for one, other in self.edges)


class Nk(Bits):
    """Kauffman's NK model with N = 24 and K = 5: very rugged."""

    size = 24
    borrowing_rate = 0.0

    def __init__(self, rng: Random) -> None:
        super().__init__(rng)
        self.tables = [[rng.random() for _ in range(64)] for _ in range(self.size)]

    def score(self, genes: Genes) -> float:
        ring = int("".join(map(str, genes * 2)), 2)
        return sum(table[ring >> at & 63] for at, table in enumerate(self.tables)) / self.size


class Rosenbrock(Point):
    """A curved valley in six dimensions, with scores over four orders of magnitude."""

    has_baseline = True

    def score(self, genes: Genes) -> float:
        return sum(100 * (y - x * x) ** 2 + (1 - x) ** 2 for x, y in pairwise(genes))


class Rastrigin(Point):
    """A bowl full of local minima, in six dimensions."""

    set_aside = True
    reach = 5.12

    def score(self, genes: Genes) -> float:
        return sum(x * x + 10 - 10 * cos(tau * x) for x in genes)


class Knapsack(Bits):
    """The most value that fits; an overfull sack fails, and a repair takes things out."""

    set_aside = True

    def __init__(self, rng: Random) -> None:
        super().__init__(rng)
        self.weights = [rng.randint(5, 60) for _ in range(self.size)]
        self.values = [weight + rng.randint(0, 60) for weight in self.weights]
        self.capacity = 0.45 * sum(self.weights)

    def score(self, genes: Genes) -> float:
        return sum(value * taken for value, taken in zip(self.values, genes, strict=True))

    def fails(self, genes: Genes) -> bool:
        load = sum(weight * taken for weight, taken in zip(self.weights, genes, strict=True))
        return load > self.capacity

    def repair(self, genes: Genes) -> Genes | None:
        while self.fails(genes):
            place = self.rng.randrange(self.size)
            genes = (*genes[:place], 0, *genes[place + 1 :])
        return genes


class FlowShop(Order):
    """The order of 20 jobs on five machines that ends soonest, by moving one job."""

    set_aside = True
    has_baseline = True

    def __init__(self, rng: Random) -> None:
        super().__init__(rng)
        self.durations = [[rng.randint(1, 99) for _ in range(5)] for _ in range(self.size)]

    def improve(self, parent: Genes, inspirations: Sequence[Genes]) -> Genes:
        order = list(parent)
        source, target = self.rng.sample(range(self.size), 2)
        order.insert(target, order.pop(source))
        return tuple(order)

    def score(self, genes: Genes) -> float:
        free = [0] * 5
        for job in genes:
            done = 0
            for machine, duration in enumerate(self.durations[int(job)]):
                done = free[machine] = max(done, free[machine]) + duration
        return free[-1]
