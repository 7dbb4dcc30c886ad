"""Choose the move for one attempt."""

from collections.abc import Iterator
from random import Random
from typing import NamedTuple

from hillclimb.sdk import Brief

from . import cache, crossover, growth, lines, literals, repair, rewrites, tuning
from .context import Context, Move, NoMove
from .program import Program, read_program
from .trials import Kind, Trials

# How often each move is tried before experience says otherwise.
_MOVES: dict[Move, tuple[Kind, float]] = {
    tuning.probe: (Kind.NUMBER, 10),
    tuning.fit: (Kind.NUMBERS, 4),
    tuning.jitter: (Kind.NUMBERS, 1),
    tuning.extrapolate: (Kind.NUMBERS, 1),
    growth.grow: (Kind.GROWTH, 14),
    literals.reorder: (Kind.ORDER, 1.5),
    literals.unroll: (Kind.NUMBER, 10),
    literals.resize: (Kind.GROWTH, 1.5),
    literals.respell: (Kind.REWRITE, 2),
    rewrites.swap_operator: (Kind.REWRITE, 1),
    rewrites.swap_word: (Kind.REWRITE, 1.2),
    rewrites.replace_subtree: (Kind.REWRITE, 1),
    rewrites.prune: (Kind.REWRITE, 0.8),
    rewrites.resort: (Kind.REWRITE, 0.8),
    rewrites.drop: (Kind.REWRITE, 0.3),
    crossover.cross: (Kind.REWRITE, 3),
    crossover.graft: (Kind.GROWTH, 1.5),
}
_TRIES = 200


class Child(NamedTuple):
    program: Program
    move: str


def make_child(brief: Brief, seed: int) -> Child | None:
    """A valid program that differs from every candidate in the brief, if one can be found."""
    cache.trim()
    trials = Trials(brief)
    inspirations = [read_program(other.files) for other in brief.inspirations]
    context = Context(Random(seed), trials, inspirations)

    if brief.parent and not brief.parent.is_scored:
        error = f"{brief.parent.error or ''}\n{brief.parent.feedback}"
        guarded = repair.guard(trials.given, trials.base, error)
        if guarded and guarded.words not in trials.seen:
            return Child(guarded, "guard")
    for move in _moves(context, brief.operator):
        try:
            program = move(context)
        except (NoMove, RecursionError):
            continue
        if program.words not in trials.seen:
            return Child(program, move.__name__)
    return None


def _moves(context: Context, operator: str) -> Iterator[Move]:
    """The moves to try, in order, until one gives something new."""
    if operator == "ensemble":
        yield from (crossover.cross, crossover.cross, crossover.graft) * 3
    if operator != "draft":
        yield crossover.replay
        yield lines.follow_up
    weights = [prior * context.trials.promise(kind, 3.0) for kind, prior in _MOVES.values()]
    for move in context.rng.choices(list(_MOVES), weights, k=_TRIES):
        yield move
        context.standard *= 0.92
