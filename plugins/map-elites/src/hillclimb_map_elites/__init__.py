"""The selector `map-elites`."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from functools import partial
from math import inf
from random import Random
from typing import Any

from hillclimb.sdk import Candidate, Panel, SearchState, Selection, SelectorPolicy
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

    def __init__(self, params: MapElitesParams | None = None) -> None:
        super().__init__(params)
        self._population = Population(self.params)
        self._homes: dict[str, int] = {}  # the island of every finished candidate
        self._turns = 0
        self._record = inf  # the fitness of the search's best
        self._abandoned_in_a_row: Counter[str] = Counter()
        self._stale: set[str] = set()

    def sync(self, state: SearchState) -> None:
        for candidate in state.journal.finished_candidates()[len(self._homes) :]:
            home = self._home(candidate, state)
            if candidate.is_scored:
                self._settle(candidate, home, state)
            if candidate.parent_id:
                self._note_child(candidate.parent_id, abandoned=candidate.status == "abandoned")
            self._turns += candidate.operator == "improve"
            self._homes[candidate.candidate_id] = home

    def select(self, state: SearchState, *, busy: frozenset[str] = frozenset()) -> Selection | None:
        params, population = self.params, self._population
        # Seeded by the search alone; `Random` draws single numbers far faster than numpy does.
        random = Random(f"{state.rng.bit_generator.random_raw()} {params.random_seed}")
        # Repairs take no turn, or a failure at every second step would starve half the islands.
        turn = self._turns + sum(step.operator == "improve" for step in state.inflight)
        draw = draw_parent(population, turn, partial(self._eligible, busy), params, random)
        draw = draw or draw_parent(population, turn, partial(self._eligible, ()), params, random)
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
            step.meta.get("island", self._homes.get(step.parent_id or ""))
            for step in state.inflight
        ]
        return {"island": self._youngest_island(expected)}

    def panels(self, state: SearchState) -> Sequence[Panel]:
        return explain.panels(self._population)

    def _home(self, candidate: Candidate, state: SearchState) -> int:
        """The island in its note, else its parent's, else the one with the fewest births."""
        noted = candidate.climber_meta.get("island")
        if isinstance(noted, int):
            return noted % self.params.num_islands
        if candidate.parent_id in self._homes:
            return self._homes[candidate.parent_id]
        return self._youngest_island([])

    def _youngest_island(self, expected: list[Any]) -> int:
        islands = self._population.islands
        births = [island.generation + expected.count(n) for n, island in enumerate(islands)]
        return births.index(min(births))

    def _settle(self, candidate: Candidate, home: int, state: SearchState) -> None:
        population = self._population
        values = self._values(candidate, state)
        if not population.islands[home].members and candidate.parent_id in self._homes:
            # The founder moves in too, so that a poor first child is not all that the island has.
            founder = state.journal.get(candidate.parent_id)
            if founder.is_scored:
                place = self._values(founder, state)
                population.admit(founder, self._fitness(founder), place, home, migrant=True)
        if candidate.promoted:
            self._record = candidate.fitness or 0.0
        population.add(candidate, self._fitness(candidate), values, home)

    def _fitness(self, candidate: Candidate) -> float:
        """A lucky figure that was not confirmed only ties with the best, and so cannot oust it."""
        return min(candidate.fitness or 0.0, self._record)

    def _values(self, candidate: Candidate, state: SearchState) -> tuple[float, ...]:
        names = self.params.feature_dimensions
        values = [value for name in names if (value := state.feature(name, candidate)) is not None]
        return tuple(values) if len(values) == len(names) else ()

    def _note_child(self, parent_id: str, *, abandoned: bool) -> None:
        if abandoned:
            self._abandoned_in_a_row[parent_id] += 1
            if self._abandoned_in_a_row[parent_id] == self.params.max_stale_children:
                self._stale.add(parent_id)
        else:
            self._abandoned_in_a_row.pop(parent_id, None)
            self._stale.discard(parent_id)

    def _eligible(self, busy: Collection[str], member: Member) -> bool:
        candidate_id = member.candidate.candidate_id
        return candidate_id not in busy and candidate_id not in self._stale
