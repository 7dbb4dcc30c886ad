"""Moves that take something from another candidate."""

import ast
import builtins
from difflib import SequenceMatcher

from . import usage
from .context import Context, NoMove
from .growth import put
from .program import Edit, Program
from .sites import Site, find_sites
from .trials import Kind, compare
from .tuning import blend
from .variables import numeric_odds

_CONTEXT = 3  # tokens on each side of an edit that must match before it is repeated elsewhere
_LONGEST_DIFF = 5000  # tokens; matching them takes quadratic time


def cross(context: Context) -> Program:
    """Take some of the places where an inspiration differs, or blend the two sets of numbers."""
    base, other = context.base, context.pick(context.inspirations)
    if other.shape == base.shape and context.rng.random() < 0.5:
        return blend(context, other, context.rng.choice((0.5, 0.25, -0.5)))
    change = compare(base, other)
    start = change.start
    mine, theirs = base.words[start : change.before_end], other.words[start : change.after_end]
    if max(len(mine), len(theirs)) > _LONGEST_DIFF:
        raise NoMove
    hunks = [(i - start, i - start + 1) * 2 for i in change.numbers] or [
        opcode[1:]
        for opcode in SequenceMatcher(None, mine, theirs, autojunk=False).get_opcodes()
        if opcode[0] != "equal"
    ]
    edits = [
        _transplant(base, start + a, start + b, other, start + c, start + d)
        for a, b, c, d in hunks
        if context.rng.random() < 0.5
    ]
    return _checked(context, edits)


def graft(context: Context) -> Program:
    """Put a subtree of an inspiration in place of one of ours, or add it to it."""
    donors = [
        donor
        for donor in find_sites(context.pick(context.inspirations)).nodes
        if isinstance(donor.node, ast.BinOp | ast.Call) and numeric_odds(donor)
    ]
    donor = context.pick(donors, lambda donor: donor.weight)
    assert isinstance(donor.node, ast.expr)
    text, needed = donor.text_of(donor.node), set(usage.names_in(donor.node)) & set(donor.bound)

    def suits(site: Site) -> float:
        fits = numeric_odds(site) and site.whole == donor.whole and needed <= set(site.bound)
        return (
            fits * (type(site.parent) is type(donor.parent)) * (1 + 9 * (site.place == donor.place))
        )

    site = context.pick_site(Kind.GROWTH, suits)
    assert isinstance(site.node, ast.expr)
    if not site.whole and text not in site.source.text and context.rng.random() < 0.5:
        text = f"{site.text_of(site.node)} + 0.5 * ({text})"
    return _checked(context, [put(site, text)])


def replay(context: Context) -> Program:
    """Repeat here an edit that paid in another branch."""
    base, trials = context.base, context.trials
    paid = [t for t in trials.all if t.gain > 0 and t.change.after not in trials.lineage]
    change = context.pick([t for t in paid if t.age < 10], lambda trial: trial.gain).change
    low = max(0, change.start - _CONTEXT)
    if change.numbers and base.shape == change.before.shape:
        unchanged = [i for i in change.numbers if base.words[i] == change.before.words[i]]
        return context.apply(*(base.tokens[i].set_to(change.after.value(i)) for i in unchanged))
    wanted = change.before.shape[low : change.before_end + _CONTEXT]
    for shift in (0, len(base.words) - len(change.before.words)):
        if low + shift >= 0 and base.shape[low + shift : low + shift + len(wanted)] == wanted:
            start, end = change.start + shift, change.before_end + shift
            edit = _transplant(base, start, end, change.after, change.start, change.after_end)
            return _checked(context, [edit])
    raise NoMove


def _transplant(base: Program, a: int, b: int, other: Program, c: int, d: int) -> Edit:
    """Replace `base.tokens[a:b]` with `other.tokens[c:d]`, spaced as they are in `other`."""
    if not (0 < a <= b <= len(base.tokens) and 0 < c <= d <= len(other.tokens)):
        raise NoMove
    tokens = (base.tokens[a - 1], base.tokens[b - 1], other.tokens[c - 1], other.tokens[d - 1])
    path = tokens[0].place[0]
    if any(token.place[0] != path for token in tokens):
        raise NoMove
    text = other.sources[path].text[tokens[2].end : tokens[3].end]
    return Edit(path, tokens[0].end, tokens[1].end, text)


def _checked(context: Context, edits: list[Edit]) -> Program:
    """Refuse a child that reads a name which it never defines."""
    child = context.apply(*edits)
    for path, source in child.sources.items():
        before = context.base.sources[path]
        if source.tree and before.tree and _undefined(source.tree) - _undefined(before.tree):
            raise NoMove
    return child


def _undefined(tree: ast.Module) -> set[str]:
    defined = set(dir(builtins))
    for node in ast.walk(tree):
        if not isinstance(getattr(node, "ctx", None), ast.Load):
            defined |= {getattr(node, field, "") for field in ("id", "arg", "name", "asname")}
    return set(usage.names_in(tree)) - defined
