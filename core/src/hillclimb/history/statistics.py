"""Student's t, for the few measurements that a costly verifier allows."""

from collections.abc import Sequence
from functools import cache
from math import atan, cos, pi, sin, sqrt
from statistics import fmean, stdev


def interval(values: Sequence[float], miss: float = 0.05) -> tuple[float, float] | None:
    """A confidence interval of the mean, by default 95%; None for fewer than two values."""
    if len(values) < 2:
        return None
    mean = fmean(values)
    half_width = t_exceeded(miss / 2, len(values) - 1) * stdev(values) / sqrt(len(values))
    return mean - half_width, mean + half_width


@cache
def t_exceeded(chance: float, freedom: int) -> float:
    """The t that is exceeded with this chance, which must be under one half."""
    low, high = 0.0, 1e6
    for _ in range(60):
        middle = (low + high) / 2
        low, high = (middle, high) if _within(middle, freedom) < 1 - 2 * chance else (low, middle)
    return low


def _within(t: float, freedom: int) -> float:
    """The chance of a value between -t and t: a finite series for whole degrees of freedom."""
    angle = atan(t / sqrt(freedom))
    odd = freedom % 2
    term, total = cos(angle) if odd else 1.0, 0.0
    for power in range(odd, freedom - 1, 2):
        total += term
        term *= cos(angle) ** 2 * (power + 1) / (power + 2)
    return (angle + sin(angle) * total) * 2 / pi if odd else sin(angle) * total
