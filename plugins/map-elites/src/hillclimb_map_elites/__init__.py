"""The selector `map-elites`."""

from collections.abc import Collection, Mapping, Sequence
from functools import partial
from math import inf
from random import Random
from typing import Any

from hillclimb.sdk import Candidate, Journal, Panel, SearchState, Selection, SelectorPolicy
from hillclimb_map_elites import explain
from hillclimb_map_elites.members import Member
from hillclimb_map_elites.params import MapElitesParams
from hillclimb_map_elites.population import Population
from hillclimb_map_elites.sampling import draw_inspirations, draw_parent


class MapElites(SelectorPolicy):
    """Keep the best candidate of each kind, on islands, and build on a varied draw of them.

    A kind is a cell in a grid over the feature dimensions. The settings are OpenEvolve's.
    """

    Params = MapElitesParams
    params: MapElitesParams

    def __init__(self) -> None:
        self._population = Population(self.params)
        self._island_of: dict[str, int] = {}  # of every finished candidate
        self._turns = 0
        self._record = inf  # the fitness of the search's best

    def observe(self, candidate: Candidate, state: SearchState) -> None:
        island = self._choose_island(candidate)
        if candidate.is_scored:
            self._add(candidate, island, state)
        self._turns += candidate.operator == "improve"
        self._island_of[candidate.candidate_id] = island

    def select(self, state: SearchState, *, busy: frozenset[str] = frozenset()) -> Selection | None:
        params, population = self.params, self._population
        # `Random` starts, and draws single numbers, far faster than `state.rng`.
        mixed_in = 0 if params.random_seed is None else params.random_seed % 2**64 + 1
        random = Random(state.step_seed + (mixed_in << 128))
        # Repairs take no turn, or a failure at every second step would starve half the islands.
        turn = self._turns + sum(step.operator == "improve" for step in state.inflight)
        eligible = partial(self._eligible, state.journal)
        draw = draw_parent(population, turn, partial(eligible, busy), params, random)
        draw = draw or draw_parent(population, turn, partial(eligible, ()), params, random)
        if draw is None:
            return None
        inspirations = draw_inspirations(population, draw.parent, params, random)
        return Selection(
            draw.parent.candidate.candidate_id,
            [member.candidate.candidate_id for member in inspirations],
            explain.paragraph(population, draw, inspirations, state.higher_is_better),
            {"island": draw.island, "cell": list(draw.parent.cell) or None, "drawn": draw.how},
            explain.reason(draw),
        )

    def creation_meta(self, state: SearchState) -> Mapping[str, Any]:
        expected = [
            step.meta.get("island", self._island_of.get(step.parent_id or ""))
            for step in state.inflight
        ]
        return {"island": self._youngest_island(expected)}

    def panels(self, state: SearchState) -> Sequence[Panel]:
        return explain.panels(self._population)

    def _choose_island(self, candidate: Candidate) -> int:
        """The island in its note, else its parent's, else the one with the fewest births."""
        noted = candidate.climber_meta.get("island")
        if isinstance(noted, int):
            return noted % self.params.num_islands
        if candidate.parent_id in self._island_of:
            return self._island_of[candidate.parent_id]
        return self._youngest_island([])

    def _youngest_island(self, expected: list[Any]) -> int:
        islands = self._population.islands
        births = [island.generation + expected.count(n) for n, island in enumerate(islands)]
        return births.index(min(births))

    def _add(self, candidate: Candidate, island: int, state: SearchState) -> None:
        population = self._population
        values = self._values(candidate, state)
        if not population.islands[island].members and candidate.parent_id in self._island_of:
            # The founder moves in too, so that a poor first child is not all that the island has.
            founder = state.journal.get(candidate.parent_id)
            if founder.is_scored:
                place = self._values(founder, state)
                population.admit(founder, self._fitness(founder), place, island, migrant=True)
        if candidate.promoted:
            self._record = candidate.fitness or 0.0
        population.add(candidate, self._fitness(candidate), values, island)

    def _fitness(self, candidate: Candidate) -> float:
        """A lucky figure that was not confirmed only ties with the best, and so cannot oust it."""
        return min(candidate.fitness or 0.0, self._record)

    def _values(self, candidate: Candidate, state: SearchState) -> tuple[float, ...]:
        names = self.params.feature_dimensions
        values = [value for name in names if (value := state.feature(name, candidate)) is not None]
        return tuple(values) if len(values) == len(names) else ()

    def _eligible(self, journal: Journal, busy: Collection[str], member: Member) -> bool:
        name = member.candidate.candidate_id
        is_stale = 0 < self.params.max_stale_children <= journal.abandoned_in_a_row(name)
        return not is_stale and name not in busy
