"""Line search: go on from one of the last edits, further, back the other way, or in between."""

from .context import Context, NoMove
from .program import Program
from .trials import FAILED, Change, Kind, Trial
from .tuning import blend, is_bit, with_values

Points = dict[float, float]
"""The fitness at each value that one number has been given."""


def follow_up(context: Context) -> Program:
    trials = context.trials
    for trial in trials.all[:3]:
        change = trial.change
        if context.base not in (change.before, change.after):
            continue
        if change.kind is Kind.NUMBERS and trial.gain > 0.3 * trials.good_gain:
            return blend(context, change.before, -1.5)
        if not (indexes := _line_of(change)) or is_bit(context, indexes[0]):
            continue
        points: Points = {}
        for other in trials.all:
            if _is_on_line(other.change, change.after, indexes):
                start = other.change.before.value(indexes[0]) if other.change.numbers else 0.0
                points[start] = other.before
                points[other.change.after.value(indexes[0])] = other.after
        best = max(points, key=points.__getitem__)
        if len(points) < 2 or points[best] > trials.fitness[context.base]:
            continue
        if (value := _next_value(context, points, best, trial)) is not None:
            return with_values(context, change.after, dict.fromkeys(indexes, value), near=best)
    raise NoMove


def _line_of(change: Change) -> tuple[int, ...]:
    """The numbers that, at one value of theirs, undo the change: a new term's does at zero."""
    if change.kind is Kind.GROWTH:
        tokens, old = change.after.tokens, change.before.words[change.start : change.before_end]
        for index in reversed(range(change.start, min(change.after_end, len(tokens) - 1))):
            token = tokens[index]
            if token.is_added and tokens[index + 1].text == "*" and token.value not in old:
                return (index,)
    return change.numbers if change.kind is Kind.NUMBER else ()


def _is_on_line(change: Change, through: Program, indexes: tuple[int, ...]) -> bool:
    if _line_of(change) != indexes or change.after.shape != through.shape:
        return False
    pairs = enumerate(zip(change.after.words, through.words, strict=True))
    return all(a == b or index in indexes for index, (a, b) in pairs)


def _next_value(context: Context, points: Points, best: float, trial: Trial) -> float | None:
    """None when the line is not worth another attempt."""
    values = sorted(points)
    if list(points.values()).count(points[best]) > 1:
        # The step may have been too small to tip any decision.
        is_worth_a_leap = len(values) == 2 and context.rng.random() < 0.15
        return best + context.sign() * 8 * (values[1] - values[0]) if is_worth_a_leap else None
    if best == values[0]:
        return _beyond(context, points, values[:3], trial)
    if best == values[-1]:
        return _beyond(context, points, values[::-1][:3], trial)
    at = values.index(best)
    return _between(context, points, values[at - 1 : at + 2], trial)


def _beyond(context: Context, points: Points, values: list[float], trial: Trial) -> float | None:
    """The first of these values is the best, and nothing lies past it."""
    best, inward = values[:2]
    rise, good_gain = points[best] - points[inward], context.trials.good_gain
    flatness = context.trials.flatness
    if points[inward] == FAILED:
        is_worth_it = trial.change.numbers and isinstance(inward, float)
        reach = 0.5 if is_worth_it and context.rng.random() < 0.6 else None
    elif len(values) == 2:
        # A new term that barely told, or that lost on steps, promises nothing the other way.
        is_hopeless = rise < 0.01 * good_gain or context.rng.random() < flatness
        if trial.gain < 0 and not trial.change.numbers and is_hopeless:
            return None
        reach = 8.0 if rise < 0.01 * good_gain else 2.0 if trial.gain > 0 else 0.7
    elif peak := _peak(points, values):
        is_worth_it = peak[1] - points[best] > 0.05 * good_gain
        reach = min(6.0, (peak[0] - best) / (best - inward)) if is_worth_it else None
        if reach and reach > 0.8 and len(points) > 3:
            reach = max(reach, 3.0)  # the slope has outlasted one forecast already
    else:
        reach = 3.0 if rise > 0.01 * good_gain else None
    # The slight scatter keeps attempts that run side by side from making the same child.
    return reach and best + reach * (best - inward) * context.rng.uniform(0.98, 1.02)


def _between(context: Context, points: Points, values: list[float], trial: Trial) -> float | None:
    """The middle one of these three values is the best."""
    best, good_gain = values[1], context.trials.good_gain
    worst = min(values, key=points.__getitem__)
    if points[worst] == FAILED:
        # The slope leads toward a constraint: close in on it while that can gain much.
        other = values[0] if worst == values[2] else values[2]
        promise = (points[best] - points[other]) * abs((worst - best) / (best - other)) / 2
        is_worth_it = 0.05 * good_gain < promise < -FAILED and len(points) < 9
        return (best + worst) / 2 if is_worth_it else None
    if trial.gain <= 0 and len(points) > 4:
        return None
    peak = _peak(points, values)
    is_stepped = context.rng.random() < 2 * context.trials.flatness
    if peak is None or (is_stepped and trial.gain < 0) or peak[1] - points[best] < 0.1 * good_gain:
        return None
    # A side that loses far more than anything has gained is a cliff, and no part of a parabola.
    is_cliff = points[best] - points[worst] > 30 * good_gain
    return None if is_cliff and context.rng.random() < 0.8 else peak[0]


def _peak(points: Points, values: list[float]) -> tuple[float, float] | None:
    """Where the parabola through three points is highest, and how high; None if it is a trough."""
    a, b, c = values
    left, right = (points[b] - points[a]) / (b - a), (points[c] - points[b]) / (c - b)
    bend = (right - left) / (c - a)
    if not FAILED < bend < 0:
        return None
    slope = left + bend * (b - a)
    return b - slope / (2 * bend), points[b] - slope * slope / (4 * bend)
