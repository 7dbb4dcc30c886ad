"""Scores from landscapes of any unit, put on one scale that the rivals define."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

from hillclimb.sdk import ConfigError, installed_ids
from hillclimb_benchmark import models, objectives, recorded
from hillclimb_benchmark.agent import simulate
from hillclimb_benchmark.landscape import Landscape

ZERO_AT, ONE_AT = 20, 200  # attempts

LANDSCAPES: tuple[type[Landscape], ...] = (
    objectives.Tour,
    objectives.Cut,
    objectives.Nk,
    objectives.Rosenbrock,
    models.Steady,
    models.Noisy,
    models.Plateaus,
    models.Fragile,
    models.Shrinking,
    models.Ceilings,
    models.Valleys,
    models.Parts,
    recorded.Autocorrelation,
    recorded.Circles26,
    recorded.Distances,
    objectives.Rastrigin,
    objectives.Knapsack,
    objectives.FlowShop,
    models.LateBloomers,
    models.Speedups,
    models.DeadEnds,
    recorded.Circles32,
)


def name(landscape: type[Landscape]) -> str:
    return re.sub(r"\B(?=[A-Z])", "-", landscape.__name__).lower()


@dataclass(frozen=True)
class Entrant:
    """A selector with its settings."""

    selector: str
    params: Mapping[str, Any] = field(default_factory=dict)

    def __str__(self) -> str:
        return " ".join([self.selector, *(f"{key}={value}" for key, value in self.params.items())])


RIVALS = (
    Entrant("best"),
    Entrant("best", {"num_drafts": 12}),
    *map(Entrant, ("map-elites", "epsilon-greedy", "weighted", "puct", "pareto")),
)


def installed_rivals() -> list[Entrant]:
    rivals = [rival for rival in RIVALS if rival.selector in installed_ids("selector")]
    if not rivals:
        raise ConfigError("No rival is installed to set the scale. Install hillclimb-best.")
    return rivals


class Benchmark:
    """On each landscape, 0 is the rivals' mean after 20 attempts and 1 the best rival's after 200.

    Every search is run once, when first needed, and is told its own budget.
    """

    def __init__(
        self, seeds: int, rivals: Sequence[Entrant], on_search: Callable[[], object] = lambda: None
    ) -> None:
        self.seeds = seeds
        self.rivals = rivals
        self.results: dict[str, list[float]] = {}
        self._on_search = on_search

    def scaled(
        self, landscape: type[Landscape], entrant: Entrant, attempts: int, parallel: int = 1
    ) -> list[float]:
        """One figure for each seed; all 1 where no rival gains anything after its 20th attempt."""
        zero = fmean(fmean(self._fitness(landscape, rival, ZERO_AT)) for rival in self.rivals)
        one = fmean(self._fitness(landscape, self.best_rival(landscape), ONE_AT))
        reached = self._fitness(landscape, entrant, attempts, parallel)
        return [(value - zero) / (one - zero) if one > zero else 1.0 for value in reached]

    def overall(
        self,
        landscapes: Sequence[type[Landscape]],
        entrant: Entrant,
        attempts: int,
        parallel: int = 1,
    ) -> list[float]:
        """For each seed, the mean over the landscapes."""
        rows = (self.scaled(landscape, entrant, attempts, parallel) for landscape in landscapes)
        return list(map(fmean, zip(*rows, strict=True)))

    def best_rival(self, landscape: type[Landscape]) -> Entrant:
        return max(self.rivals, key=lambda rival: fmean(self._fitness(landscape, rival, ONE_AT)))

    def _fitness(
        self, landscape: type[Landscape], entrant: Entrant, attempts: int, parallel: int = 1
    ) -> list[float]:
        found = self.results.setdefault(f"{name(landscape)}|{entrant}|{attempts}|{parallel}", [])
        for seed in range(len(found), self.seeds):
            score = simulate(
                landscape,
                entrant.selector,
                selector_params=entrant.params,
                attempts=attempts,
                parallel=parallel,
                seed=seed,
            )
            found.append(score if landscape.higher_is_better else -score)
            self._on_search()
        return found[: self.seeds]
