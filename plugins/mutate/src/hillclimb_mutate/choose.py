"""Choose the move for one attempt."""

from collections.abc import Iterator
from random import Random
from typing import NamedTuple

from hillclimb.sdk import Brief

from . import cache, crossover, growth, lines, literals, repair, rewrites, tuning
from .context import Context, Move, NoMove, NoOptions
from .program import Program, read_program
from .summary import summarize
from .trials import Kind, Trials

# How often each move is tried before experience says otherwise.
_MOVES: dict[Move, tuple[Kind, float]] = {
    tuning.first_try: (Kind.NUMBER, 25),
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
_NUMBER_MOVES = (tuning.first_try, tuning.probe, tuning.fit, tuning.jitter, tuning.extrapolate)
_TRIES = 300


class Child(NamedTuple):
    program: Program
    move: str
    summary: str


def make_child(brief: Brief, seed: int, *, numbers_only: bool = False) -> Child | None:
    """A valid program that differs from every candidate in the brief, if one can be found."""
    cache.trim()
    trials = Trials(brief, numbers_only=numbers_only)
    base, given = trials.base, trials.given
    if numbers_only and base.shape != given.shape:
        return None  # new code that fails: its author has to repair it
    inspirations = [read_program(other.files) for other in brief.inspirations]
    context = Context(Random(seed), trials, inspirations)

    if brief.parent and not (brief.parent.is_scored or numbers_only):
        error = f"{brief.parent.error or ''}\n{brief.parent.feedback}"
        guarded = repair.guard(given, base, error)
        if guarded and guarded.words not in trials.seen:
            return Child(guarded, "guard", summarize(given, guarded))

    first = list(_first_moves(brief.operator))
    weights = {move: prior * trials.promise(kind, 3.0) for move, (kind, prior) in _MOVES.items()}
    if numbers_only:
        weights = {move: weights[move] for move in _NUMBER_MOVES if context.sites.numbers}
    for _ in range(_TRIES):
        if not weights:
            break
        move = first.pop(0) if first else context.pick(list(weights), weights.__getitem__)
        try:
            program = move(context)
            is_allowed = not numbers_only or program.shape == base.shape
            if is_allowed and program.words not in trials.seen:
                undone = "" if base.words == given.words else ", after undoing the parent's edit"
                return Child(program, move.__name__, summarize(base, program) + undone)
        except NoOptions:
            weights.pop(move, None)
        except (NoMove, RecursionError):
            context.standard *= 0.85
    return None


def _first_moves(operator: str) -> Iterator[Move]:
    """The moves that come before chance, where they apply."""
    if operator == "ensemble":
        yield from (crossover.cross, crossover.cross, crossover.graft) * 3
    if operator != "draft":
        yield from (crossover.replay, lines.follow_up)
