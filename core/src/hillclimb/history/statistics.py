"""Statistics for the few measurements that a costly verifier allows.

Squares go through `hypot`, so that scores such as 1e200 and 1e-200 neither overflow nor vanish.
"""

from collections.abc import Sequence
from functools import cache
from itertools import pairwise
from math import atan, cos, hypot, isclose, pi, sin, sqrt
from statistics import fmean, median

ROUNDING = 1e-12  # relative; scores that are closer differ as a sum does when its order varies
FAR = 4  # standard deviations, beyond which a value is a slip or the machine has changed
# Of the latest value in a moving average and in its trend: for a slow drift, and for a fast one.
WEIGHTS = ((0.15, 0.015), (0.35, 0.06))


def agree(values: Sequence[float]) -> bool:
    """Whether they differ only by rounding, which whole numbers never do."""
    low, high = min(values, default=0), max(values, default=0)
    are_counts = low % 1 == high % 1 == 0 and abs(high) < 1e15
    return low == high if are_counts else isclose(low, high, rel_tol=ROUNDING)


def deviation(values: Sequence[float]) -> float:
    """The sample standard deviation; 0 for a single value."""
    mean = fmean(values)
    return hypot(*(value - mean for value in values)) / sqrt(max(1, len(values) - 1))


def typical_size(values: Sequence[float]) -> float:
    """The root mean square, in which an outlier counts as four times the median.

    Zeros stay out of that median, or coarse values that mostly tie would have no size at all.
    """
    sizes = [abs(value) for value in values if value]
    limit = 4 * median(sizes or [0])
    return hypot(*(min(size, limit) for size in sizes)) / sqrt(len(values) or 1)


def spread(series: Sequence[float]) -> float:
    """The standard deviation, from successive differences so that drift does not inflate it."""
    return typical_size([after - before for before, after in pairwise(series)]) / sqrt(2)


def level(series: Sequence[float]) -> tuple[float, float]:
    """Where a series stands now, and the standard error of that.

    It is an exponential moving average with a trend (Holt's method), with the weights that have
    predicted this series best. It starts afresh at a value that is far from it.
    """
    noise = spread(series)

    def smoothed(weights: tuple[float, float]) -> tuple[float, float, float]:
        least_weight, trend_weight = weights
        average, trend, weight, misses = series[0], 0.0, 1.0, []
        for value in series[1:]:
            average += trend
            misses.append(value - average)
            is_far = abs(misses[-1]) > FAR * noise
            weight = 1.0 if is_far else max(least_weight, weight / (1 + weight))
            average += weight * misses[-1]
            trend += 0.0 if is_far else trend_weight * misses[-1]
        return typical_size(misses), average, noise * sqrt(weight)

    return min(map(smoothed, WEIGHTS))[1:]


def interval(values: Sequence[float], miss: float = 0.05) -> tuple[float, float] | None:
    """A confidence interval of the mean, by default 95%; None for fewer than two values."""
    if len(values) < 2:
        return None
    mean = fmean(values)
    half_width = t_exceeded(miss / 2, len(values) - 1) * deviation(values) / sqrt(len(values))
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
