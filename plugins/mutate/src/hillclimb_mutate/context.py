"""What every move works with."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from random import Random
from typing import TypeVar

from .program import Edit, Program
from .sites import Site, Sites, find_sites
from .trials import Kind, Trials

T = TypeVar("T")


class NoMove(Exception):
    """This move came to nothing this time."""


class NoOptions(NoMove):
    """This move has nothing to work on in this program."""


@dataclass
class Context:
    rng: Random
    trials: Trials
    inspirations: Sequence[Program]
    standard: float = 1.0  # the weight that a move's sites need in all for it to be sure to go on

    @property
    def base(self) -> Program:
        return self.trials.base

    @cached_property
    def sites(self) -> Sites:
        return find_sites(self.base)

    def pick(
        self, options: Sequence[T], weight: Callable[[T], float] = lambda _: 1.0, enough: float = 0
    ) -> T:
        """If the weights add up to less than `enough`, the move may make way for another."""
        weights = [weight(option) for option in options]
        if not any(weights):
            raise NoOptions
        if sum(weights) < enough * self.rng.random():
            raise NoMove
        return self.rng.choices(options, weights)[0]

    def pick_site(self, kind: Kind, suits: Callable[[Site], float]) -> Site:
        """A site, by how well it suits the move and how such edits have paid on its line."""

        def weight(site: Site) -> float:
            fit = suits(site)
            return fit and fit * site.weight * self.trials.promise_at(kind, site.place)

        return self.pick(self.sites.nodes, weight, self.standard)

    def log_uniform(self, low: float, high: float) -> float:
        return float(low * (high / low) ** self.rng.random())

    def sign(self) -> int:
        return self.rng.choice((-1, 1))

    def apply(self, *edits: Edit, to: Program | None = None) -> Program:
        child = (to or self.base).edited(edits)
        if child is None:
            raise NoMove
        return child


Move = Callable[[Context], Program]
