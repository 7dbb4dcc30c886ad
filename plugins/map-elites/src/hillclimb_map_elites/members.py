"""Members of the population, and the axes that sort them into bins."""

from bisect import bisect_left, insort
from collections.abc import Callable
from dataclasses import dataclass, field
from math import inf
from typing import Any

from hillclimb.sdk import Candidate

Bins = tuple[int, ...]


@dataclass(slots=True, eq=False)
class Member:
    """A scored candidate on one island. A migrant is the same candidate on another."""

    candidate: Candidate
    fitness: float
    values: tuple[float, ...]  # one for each dimension; none unless it has them all
    island: int
    arrival: int
    migrant: bool
    cell: Bins = ()
    rank: tuple[float, int] = field(init=False)  # higher is better; a tie goes to the older
    standing: tuple[bool, float, int] = field(init=False)  # the lowest is the first to leave

    def __post_init__(self) -> None:
        self.rank = (self.fitness, -self.arrival)
        self.standing = (False, self.fitness, self.arrival)


def discard(members: list[Member], member: Member, key: Callable[[Member], Any]) -> None:
    """Removes a member from a list that is sorted by a key which no two share."""
    del members[bisect_left(members, key(member), key=key)]


class Axis:
    """One dimension: equal bins over the range of all the values seen so far."""

    def __init__(self, bins: int) -> None:
        self.bins = bins
        self.low = inf
        self.high = -inf
        self._sorted: dict[int, list[tuple[float, int, Member]]] = {}  # by bin

    def bin(self, value: float) -> int:
        span = self.high / 2 - self.low / 2  # halves, which cannot overflow
        scaled = (value / 2 - self.low / 2) / span if span else 0.5
        return int(scaled * self.bins) if scaled < 1 else self.bins - 1

    def add(self, value: float, member: Member) -> None:
        insort(self._sorted.setdefault(self.bin(value), []), (value, member.arrival, member))

    def remove(self, value: float, member: Member) -> None:
        entries = self._sorted[self.bin(value)]
        del entries[bisect_left(entries, (value, member.arrival))]

    def widen(self, value: float) -> list[Member]:
        """Takes the value into the range, and returns the members that this puts in another bin.

        They are at the ends of their bins, so the work is in those that move, not in the rest.
        """
        if self.low <= value <= self.high:
            return []
        self.low, self.high = min(self.low, value), max(self.high, value)
        moved = []
        for index, entries in self._sorted.items():
            while entries and self.bin(entries[0][0]) < index:
                moved.append(entries.pop(0))
            while entries and self.bin(entries[-1][0]) > index:
                moved.append(entries.pop())
        for own_value, _, member in moved:
            self.add(own_value, member)
        return [member for *_, member in moved]
