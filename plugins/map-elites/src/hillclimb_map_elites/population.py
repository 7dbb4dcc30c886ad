"""The islands, their grids and the rules for joining and leaving them. Nothing here is random."""

from bisect import bisect_left, insort
from collections import Counter
from dataclasses import dataclass, field
from itertools import count
from operator import attrgetter

from hillclimb.sdk import Candidate
from hillclimb_map_elites.members import Axis, Bins, Member, discard
from hillclimb_map_elites.params import MapElitesParams

_rank = attrgetter("rank")
_standing = attrgetter("standing")


@dataclass
class Island:
    """Its lists run from the worst to the best, so the last member in a cell is the owner."""

    members: list[Member] = field(default_factory=list)
    grid: dict[Bins, list[Member]] = field(default_factory=dict)
    solutions: Counter[str] = field(default_factory=Counter)
    generation: int = 0


class Population:
    def __init__(self, params: MapElitesParams) -> None:
        self.axes = {name: Axis(params.bins(name)) for name in params.feature_dimensions}
        self.islands = [Island() for _ in range(params.num_islands)]
        self.members: list[Member] = []  # from the worst to the best
        self.lowest_fitness = 0.0
        self._params = params
        self._by_standing: list[Member] = []
        self._arrivals = count()
        self._next_migration = params.migration_interval

    def add(
        self, candidate: Candidate, fitness: float, values: tuple[float, ...], island: int
    ) -> None:
        """A candidate is born on an island, which may set off a migration."""
        self.admit(candidate, fitness, values, island, migrant=False)
        self.islands[island].generation += 1
        if self.islands[island].generation >= self._next_migration:
            self._next_migration += self._params.migration_interval
            self._migrate()

    def admit(
        self,
        candidate: Candidate,
        fitness: float,
        values: tuple[float, ...],
        island: int,
        *,
        migrant: bool,
    ) -> None:
        member = Member(candidate, fitness, values, island, next(self._arrivals), migrant)
        self.lowest_fitness = min(self.lowest_fitness, fitness)
        self.islands[island].solutions[_solution(candidate)] += 1
        insort(self.islands[island].members, member, key=_rank)
        insort(self.members, member, key=_rank)
        insort(self._by_standing, member, key=_standing)
        if values:
            for axis, value in zip(self.axes.values(), values, strict=True):
                for moved in axis.widen(value):
                    self._leave_cell(moved)
                    self._enter_cell(moved)
                axis.add(value, member)
            if beaten := self._enter_cell(member):
                self._remove(beaten)
        if len(self.members) > self._params.population_size:
            best = self.members[-1]
            others = (m for m in self._by_standing if m is not best and m is not member)
            self._remove(next(others, self.members[0]))

    def archive(self, members: list[Member]) -> list[Member]:
        """Those of an island's members, or of all, that are in the elite archive."""
        size = self._params.archive_size
        if size >= len(self.members):
            return members
        return members[bisect_left(members, self.members[-size].rank, key=_rank) :] if size else []

    def _migrate(self) -> None:
        rate, ring = self._params.migration_rate, len(self.islands)
        if rate == 0 or ring == 1:
            return
        emigrants = []
        for island in self.islands:
            natives = [member for member in reversed(island.members) if not member.migrant]
            emigrants += natives[: max(1, int(len(natives) * rate))]
        for member in emigrants:
            solution = _solution(member.candidate)
            for to in ((member.island + 1) % ring, (member.island - 1) % ring):
                # An earlier migrant may have driven this one out.
                at_home = self.islands[member.island].solutions[solution]
                if at_home and not self.islands[to].solutions[solution]:
                    self.admit(member.candidate, member.fitness, member.values, to, migrant=True)

    def _remove(self, member: Member) -> None:
        if member.values:
            self._leave_cell(member)
            for axis, value in zip(self.axes.values(), member.values, strict=True):
                axis.remove(value, member)
        island, solution = self.islands[member.island], _solution(member.candidate)
        island.solutions[solution] -= 1
        if not island.solutions[solution]:
            island.solutions.pop(solution)
        discard(island.members, member, _rank)
        discard(self.members, member, _rank)
        discard(self._by_standing, member, _standing)

    def _enter_cell(self, member: Member) -> Member | None:
        """Puts a member in its cell on the current ranges, and returns the owner that it beats."""
        member.cell = tuple(map(Axis.bin, self.axes.values(), member.values))
        rivals = self.islands[member.island].grid.setdefault(member.cell, [])
        insort(rivals, member, key=_rank)
        owns = rivals[-1] is member
        self._mark(member, owns=owns)
        if owns and len(rivals) > 1:
            self._mark(rivals[-2], owns=False)
            return rivals[-2]
        return None

    def _leave_cell(self, member: Member) -> None:
        grid = self.islands[member.island].grid
        rivals = grid[member.cell]
        discard(rivals, member, _rank)
        if rivals:
            self._mark(rivals[-1], owns=True)
        else:
            del grid[member.cell]

    def _mark(self, member: Member, *, owns: bool) -> None:
        if member.standing[0] != owns:
            discard(self._by_standing, member, _standing)
            member.standing = (owns, member.fitness, member.arrival)
            insort(self._by_standing, member, key=_standing)


def _solution(candidate: Candidate) -> str:
    return candidate.code_hash or candidate.candidate_id
