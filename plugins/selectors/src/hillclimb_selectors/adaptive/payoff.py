"""What two ways of making an attempt have lately gained."""

from math import sqrt

FADE = 0.98  # per attempt, so that the last 50 or so count


class Payoff:
    """Compares attempts made one way (True) with those made the other (False).

    Each way starts with one average gain to its credit, so that a little luck decides little.
    """

    def __init__(self) -> None:
        self._attempts = [0.0, 0.0]
        self._gained = [0.0, 0.0]
        self._gains = 0.0

    def attempt(self, way: bool) -> None:
        self._attempts = [FADE * count for count in self._attempts]
        self._gained = [FADE * amount for amount in self._gained]
        self._gains *= FADE
        self._attempts[way] += 1

    def gain(self, way: bool, amount: float) -> None:
        self._gained[way] += amount
        self._gains += 1

    def ratio(self) -> float:
        """How many times as much an attempt gains this way as the other."""
        return self._rate(True) / self._rate(False)

    def hope(self, way: bool) -> float:
        """Its rate plus a standard error, so that a way that was seldom tried gets its turn."""
        return self._rate(way) + 1 / sqrt(self._expected(way))

    def _rate(self, way: bool) -> float:
        """Its gain per attempt, where 1 is the average of both ways."""
        total = sum(self._gained)
        earned = self._gains * (self._gained[way] / total) if total else 0.0
        return (earned + 1) / self._expected(way)

    def _expected(self, way: bool) -> float:
        return 1 + self._attempts[way] * (self._gains + 0.5) / (sum(self._attempts) + 2)
