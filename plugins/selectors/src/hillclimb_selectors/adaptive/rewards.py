"""Which kinds of attempt have set records in this search."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Literal

from hillclimb.sdk import Candidate, Step

Move = Literal["plain", "inspired", "repair"]

FIRST_CREDIT = 0.75  # in mean rewards; below 1, since most repairs in recorded searches fail
RETRY_EVERY = 50  # attempts, after which a move that has not paid gets one more chance


def move_of(attempt: Candidate | Step) -> Move:
    if attempt.operator == "debug":
        return "repair"
    return "inspired" if attempt.inspiration_ids else "plain"


class Rewards:
    """A bandit over the moves. A record earns 1, second place 1/4, third place 1/9, and so on.

    Beating the parent earns nothing by itself, because the worst parents are the easiest to beat.
    """

    def __init__(self) -> None:
        self.attempts: Counter[Move] = Counter()
        self._earned: dict[Move, float] = {"plain": 0.0, "inspired": 0.0, "repair": 0.0}

    def add(self, move: Move, place: int | None) -> None:
        """`place` is the candidate's in the ranking when it finished, or None without a score."""
        self.attempts[move] += 1
        self._earned[move] += place**-2 if place else 0.0

    def favour(self, move: Move, others: Sequence[Move], in_flight: Iterable[Step]) -> bool:
        """Whether `move` promises more than the others do together.

        Each side has the same credit beside its earnings, which counts for more on the side that
        has been tried less. An attempt in flight has earned nothing yet.
        """
        total = self.attempts.total()
        mean = (sum(self._earned.values()) + 0.5) / (total + 1)
        credit = mean * (FIRST_CREDIT + total / RETRY_EVERY)
        attempts = self.attempts + Counter(move_of(step) for step in in_flight if step.parent_id)

        def promise(moves: Sequence[Move]) -> float:
            earned = sum(self._earned[one] for one in moves)
            return (earned + credit) / (sum(attempts[one] for one in moves) + 1)

        return promise([move]) > promise(others)

    def rows(self) -> list[tuple[str, int, float]]:
        return [(move, count, self._earned[move] / count) for move, count in self.attempts.items()]
