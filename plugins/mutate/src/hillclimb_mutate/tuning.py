"""Moves that change only a program's numbers."""

import ast
import math
from collections import Counter
from collections.abc import Mapping
from decimal import Decimal

import numpy as np

from .cache import cached
from .context import Context, NoMove
from .program import Place, Program
from .sites import find_sites
from .surrogate import best_step, short_of
from .trials import FAILED, Kind
from .usage import numeric_parts

_MOST_DIMENSIONS = 40


def probe(context: Context) -> Program:
    """Try another value for one number."""
    return _probe_at(context, _pick_number(context))


def _probe_at(context: Context, index: int) -> Program:
    base, rng = context.base, context.rng
    value = base.value(index)
    indexes = [index]
    if rng.random() < 0.3:
        indexes = _twins(context, index)
    if is_bit(context, index):
        new = 1 - value
    elif rng.random() < 0.12 + 0.5 * context.trials.stagnation:
        size = (abs(value) or 1) * context.log_uniform(0.5, 10)
        new = rng.choice((value + size, value - size, value * 10, value / 10, -value, 0))
    elif isinstance(value, int) and (value in (0, 1) or not _may_be_real(context, base, index)):
        new = round(value * context.log_uniform(1.05, 3) ** context.sign())
        new = new if new != value else value + context.sign()
    else:
        new = value + context.sign() * _step(context, index)
    if context.sites.numbers[index].whole and new <= 0 < value:
        raise NoMove
    return with_values(context, base, dict.fromkeys(indexes, new))


def first_try(context: Context) -> Program:
    """Change a setting that no attempt has changed yet: the likeliest gain in any program."""
    base, numbers = context.base, context.sites.numbers
    tried = _tried_numbers(context)

    def weight(index: int) -> float:
        site, token = numbers[index], base.tokens[index]
        is_operand = numeric_parts(site.parent) and not isinstance(site.parent, ast.UnaryOp)
        is_setting = not (isinstance(site.parent, ast.AugAssign) or is_operand)
        is_safe = site.weight >= 0.3 and token.place not in context.trials.brittle_places
        return site.weight * (is_setting and is_safe and index not in tried)

    index = context.pick(list(numbers), weight)
    value = base.value(index)
    if numbers[index].whole and value > 1:
        # A count is mostly one of rounds or samples, and more of those is better.
        return with_values(context, base, {index: round(value * context.log_uniform(2, 6))})
    return _probe_at(context, index)


def jitter(context: Context) -> Program:
    """Move a few numbers at once, each by a random step."""
    indexes = dict.fromkeys(_pick_number(context) for _ in range(context.rng.choice((2, 2, 3, 6))))
    base = context.base
    if len(indexes) < 2:
        raise NoMove
    values = {
        i: 1 - base.value(i)
        if is_bit(context, i)
        else base.value(i) + context.rng.gauss(0, 0.6) * _step(context, i)
        for i in indexes
    }
    return with_values(context, base, values)


def extrapolate(context: Context) -> Program:
    """Go further along the way from an ancestor to here."""
    base = context.base
    ancestor = context.pick([p for p in context.trials.lineage[2:8] if p.shape == base.shape])
    return blend(context, ancestor, -context.log_uniform(0.3, 1.5))


def blend(context: Context, other: Program, share: float) -> Program:
    """Move every number this share of the way to its value in a program of the same shape."""
    base = context.base
    values = {
        i: base.value(i) + share * (other.value(i) - base.value(i)) for i in _tunable(context)
    }
    return with_values(context, base, values)


def fit(context: Context) -> Program:
    """Step to where a quadratic, fitted to the scores of the same code, promises most."""
    base, fitness = context.base, context.trials.fitness
    indexes = _tunable(context)
    others = [p for p, f in fitness.items() if f > FAILED and p.shape == base.shape]
    if not indexes or len(others) < 4 or fitness.get(base, FAILED) == FAILED:
        raise NoMove
    origin = np.array([base.value(i) for i in indexes], dtype=float)
    offsets = np.array([[p.value(i) for i in indexes] for p in others], dtype=float) - origin
    varied = np.argsort(-np.count_nonzero(offsets, axis=0), kind="stable")[:_MOST_DIMENSIONS]
    gains = np.array([fitness[p] - fitness[base] for p in others])
    step = best_step(offsets[:, varied], gains, context.log_uniform(0.4, 3))
    if step is None:
        raise NoMove
    failed = [p for p, f in fitness.items() if f == FAILED and p.shape == base.shape]
    if failed:
        walls = np.array([[p.value(i) for i in indexes] for p in failed], dtype=float) - origin
        step = short_of(walls[:, varied], step)
    values = {indexes[j]: float(origin[j] + change) for j, change in zip(varied, step, strict=True)}
    return with_values(context, base, values)


def _tunable(context: Context) -> list[int]:
    tokens, brittle = context.base.tokens, context.trials.brittle_places
    numbers = context.sites.numbers
    return [i for i in numbers if tokens[i].place not in brittle and not is_bit(context, i)]


def _tried_numbers(context: Context) -> set[int]:
    base = context.base
    tried: set[int] = set()
    # Once the code has changed shape, a number is known again by its line and its value.
    known: set[tuple[Place, float | None]] = set()
    for change in (trial.change for trial in context.trials.all):
        if change.after.shape == base.shape:
            tried.update(change.numbers)
        else:
            tokens = [p.tokens[i] for i in change.numbers for p in (change.before, change.after)]
            known.update((token.place, token.value) for token in tokens)
    numbers = context.sites.numbers
    return tried | {i for i in numbers if (base.tokens[i].place, base.tokens[i].value) in known}


def _pick_number(context: Context) -> int:
    base, trials = context.base, context.trials
    # A number tried lately, with no gain or with no effect at all, can wait for the others.
    rest: Counter[int] = Counter()
    for trial in trials.all:
        if trial.change.kind is Kind.NUMBER and trial.change.after.shape == base.shape:
            is_dead = trial.gain == FAILED or abs(trial.gain) <= 0.01 * trials.good_gain
            for index in trial.change.numbers:
                rest[index] += 3 if is_dead else 2 if trial.age < 15 else 0
    least = min((rest[index] for index in context.sites.numbers), default=0)
    tried = _tried_numbers(context)

    def weight(index: int) -> float:
        site, token = context.sites.numbers[index], base.tokens[index]
        prior = site.weight * trials.promise_at(Kind.NUMBER, token.place)
        if isinstance(site.parent, ast.BinOp | ast.AugAssign) and token.text.strip("+- ") in (
            "1",
            "2",
        ):
            prior *= 0.05  # as in `1 - x` or `x / 2`: part of the formula, not a setting
        if index not in tried:
            prior *= 3
        if token.place in trials.brittle_places:
            prior *= 0.05
        return prior / math.pow(1 + rest[index] - least, 1.5)

    return context.pick(list(context.sites.numbers), weight, context.standard)


def _twins(context: Context, index: int) -> list[int]:
    """The number and its repeats on the same line, which often stand for one quantity."""
    base, numbers = context.base, context.sites.numbers
    token = base.tokens[index]
    if not isinstance(numbers[index].parent, ast.BinOp):
        return [index]
    return [
        i
        for i in numbers
        if base.tokens[i].place == token.place and base.tokens[i].text == token.text
    ]


def _step(context: Context, index: int) -> float:
    """A step at one of several scales: the last that was tried, the digits written, the size."""
    base, rng = context.base, context.rng
    value = base.value(index)
    for trial in context.trials.all:
        change = trial.change
        if index in change.numbers and change.after.shape == base.shape:
            if rng.random() < 0.7:
                last = abs(change.after.value(index) - change.before.value(index))
                if trial.gain == 0:
                    return last * context.log_uniform(1.5, 5)
                return last * context.log_uniform(0.2, 1.5 if trial.gain > 0 else 0.8)
            break
    if not value:
        peers = [abs(base.value(i)) for i in context.sites.numbers if base.value(i)]
        return rng.choice([1.0, max(peers, default=1.0)]) * context.log_uniform(0.2, 1)
    last_digit = 10.0 ** int(Decimal(repr(value)).normalize().as_tuple().exponent)
    if last_digit < abs(value) / 1000 and rng.random() < 0.7:
        return min(abs(value) / 3, last_digit * context.log_uniform(10, 300))
    return abs(value) * context.log_uniform(0.08, 0.7)


def is_bit(context: Context, index: int) -> bool:
    """Whether the number is one of a row of zeros and ones, which are probably choices."""
    site = context.sites.numbers.get(index)
    return site is not None and _is_row_of_bits(site.parent)


@cached
def _is_row_of_bits(node: ast.AST) -> bool:
    row = getattr(node, "elts", ())
    return len(row) > 9 and all(repr(getattr(item, "value", None)) in ("0", "1") for item in row)


def _may_be_real(context: Context, program: Program, index: int) -> bool:
    """Whether a number written as a whole one can take a fraction."""
    site = find_sites(program).numbers.get(index)
    if site is None or site.whole or isinstance(getattr(site.parent, "op", None), ast.Pow):
        return False
    place = program.tokens[index].place
    whole_tries = 0
    for trial in context.trials.all:
        change = trial.change
        if change.numbers and change.place == place:
            old, new = change.before.words, change.after.words
            if any(isinstance(old[i], int) and isinstance(new[i], float) for i in change.numbers):
                return trial.gain not in (0, FAILED)
            whole_tries += index in change.numbers
    is_coefficient = isinstance(site.parent, ast.BinOp) and abs(program.value(index)) < 9
    return is_coefficient or whole_tries >= 2


def with_values(
    context: Context, program: Program, values: Mapping[int, float], near: float | None = None
) -> Program:
    """Write the values with no more digits than the step to them justifies."""
    edits = []
    for index, value in values.items():
        old = program.value(index)
        step = abs(value - (old if near is None else near))
        if not step:
            continue
        if not 1e-300 < step < 1e100:
            raise NoMove
        if isinstance(old, int) and (value % 1 == 0 or not _may_be_real(context, program, index)):
            value = round(value)
        else:
            value = round(float(value), 2 - math.floor(math.log10(step)))
        if value != old:
            edits.append(program.tokens[index].set_to(value))
    return context.apply(*edits, to=program)
