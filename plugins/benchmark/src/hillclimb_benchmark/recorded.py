"""Landscapes fitted to recorded searches with Gemini 2.5 Flash and Pro.

The searches are those that CodeEvolve's authors published in October 2025
(github.com/inter-co/science-codeevolve, Apache-2.0). Each problem's scores were replaced by their
normal scores, so 0 is its median attempt and 2 is its top 2.3%. The two kinds of change were then
fitted as a mixture, by maximum likelihood.
"""

from collections.abc import Sequence
from random import Random
from typing import NamedTuple

from hillclimb_benchmark.landscape import Genes, Landscape


class Scores(NamedTuple):
    failure_rate: float
    mean: float
    deviation: float


class Recorded(Landscape):
    """A child ties with its parent, tweaks it, or is a rewrite that keeps a part of its lead.

    The genes are the score, the chance that this attempt fails, and a number that tells ties apart.
    """

    has_baseline = True
    start: float
    drafts: Scores
    repairs: Scores
    rewrites: Scores  # the failure rate is that of all children
    heritability: float
    tie_rate: float
    tweak_rate: float
    tweak: tuple[float, float]  # the mean and deviation of the change

    def baseline(self, rng: Random) -> Genes:
        return self.start, 0.0, 0.0

    def draft(self, rng: Random) -> Genes:
        return rng.gauss(*self.drafts[1:]), self.drafts.failure_rate, 0.0

    def improve(self, parent: Genes, inspirations: Sequence[Genes]) -> Genes:
        score, luck = parent[0], self.rng.random()
        if luck < self.tweak_rate:
            score += self.rng.gauss(*self.tweak)
        elif luck >= self.tweak_rate + self.tie_rate:
            score = self.heritability * score + self.rng.gauss(*self.rewrites[1:])
        return score, self.rewrites.failure_rate, luck

    def score(self, genes: Genes) -> float:
        return genes[0]

    def fails(self, genes: Genes) -> bool:
        return self.rng.random() < genes[1]

    def repair(self, genes: Genes) -> Genes | None:
        repaired = self.rng.gauss(*self.repairs[1:]), self.repairs.failure_rate, 0.0
        return None if self.fails(repaired) else repaired


class Autocorrelation(Recorded):
    """The second autocorrelation inequality: 2,815 recorded programs."""

    start = -0.08
    drafts = Scores(0.30, -0.46, 0.82)
    repairs = Scores(0.36, -0.37, 0.71)
    rewrites = Scores(0.22, -0.25, 0.94)
    heritability = 0.41
    tie_rate, tweak_rate = 0.01, 0.22
    tweak = 0.043, 0.074


class Circles26(Recorded):
    """Packing 26 circles in a square: 2,576 recorded programs."""

    start = -2.19
    drafts = Scores(0.70, -0.09, 0.77)
    repairs = Scores(0.79, -0.60, 0.84)
    rewrites = Scores(0.54, -0.04, 0.92)
    heritability = 0.27
    tie_rate, tweak_rate = 0.09, 0.43
    tweak = -0.015, 0.190


class Distances(Recorded):
    """The ratio of the least to the greatest distance among points: 1,164 recorded programs."""

    start = -2.56
    drafts = Scores(0.30, -0.82, 0.80)
    repairs = Scores(0.27, -1.01, 0.70)
    rewrites = Scores(0.34, -0.07, 0.89)
    heritability = 0.31
    tie_rate, tweak_rate = 0.05, 0.29
    tweak = -0.044, 0.259


class Circles32(Recorded):
    """Packing 32 circles in a square: 1,314 recorded programs."""

    set_aside = True
    start = -2.68
    drafts = Scores(0.75, -0.05, 0.76)
    repairs = Scores(0.81, -0.68, 1.08)
    rewrites = Scores(0.51, 0.02, 0.84)
    heritability = 0.39
    tie_rate, tweak_rate = 0.12, 0.27
    tweak = 0.025, 0.187
