"""Moves that grow a new subtree into an expression."""

import ast
import re
from collections.abc import Mapping

from . import usage
from .context import Context, NoMove
from .program import Edit, Program
from .sites import Site
from .trials import Kind, compare
from .variables import numeric_odds, variables_at

# {u} and {v} are variables, {k} < {h} are thresholds, {w} is a frequency, {m} is the math module.
_SMOOTH_TERMS = {
    "{u}": 6,
    "{u} * {v}": 6,
    "{u} ** 2": 3,
    "{u} ** 3": 0.5,
    "{u} / (1 + abs({v}))": 1.5,
    "abs({u})": 0.5,
    "abs({u} - {k})": 0.7,
    "abs({u}) ** 0.5": 0.5,
    "{m}.sin({w} * {u})": 2,
    "{m}.cos({w} * {u})": 1,
    "{m}.exp(-{w} * abs({u}))": 0.7,
    "{m}.log1p(abs({u}))": 0.5,
}
_STEP_TERMS = {
    "({u} < {k})": 3,
    "({u} > {k})": 1,
    "({u} < {v})": 0.5,
    "({u} > {k}) * ({u} < {h})": 2,
    "({u} % {k})": 0.5,
}
# {e} is the expression ({x} if it needs no brackets), {t} a new term and {c} its coefficient with
# a sign. At a coefficient of zero the old expression is back, so later attempts can search from it.
_SUM, _PRODUCT = "{e} {c} * {t}", "{e} * (1 {c} * {t})"
_SMOOTH_FORMS = {
    _SUM: 10,
    _PRODUCT: 4,
    "{e} {c}": 1,
    "{e} * {u}": 1.5,
    "{e} / (1 + abs({u}))": 1.5,
    "{u} / (1 + abs({x}))": 0.7,
    "abs({x})": 0.4,
    "{clip}({x}, {edge})": 0.8,
}
_STEP_FORMS = {_SUM: 1.0, _PRODUCT: 1.5}
_TELLING = re.compile(r"(?<![{\w])[A-Za-z_]\w*|[<>%/]|\*\*")  # the words that set a term apart
_LARGEST_EXPRESSION = 120  # nodes


def grow(context: Context) -> Program:
    """Add a term or a factor to an expression, made of the variables in reach."""
    site = context.pick_site(Kind.GROWTH, _room_to_grow)
    for _ in range(10):
        child = context.apply(put(site, _grown(context, site)))
        if not _is_repeat(context, child):
            break
    return child


def _grown(context: Context, site: Site) -> str:
    assert isinstance(site.node, ast.expr)
    rng, trials = context.rng, context.trials
    old = site.text_of(site.node)

    def pick(weights: Mapping[str, float]) -> str:
        def promise(text: str) -> float:
            return min((trials.promise(word, 3.0) for word in _TELLING.findall(text)), default=1)

        return context.pick(list(weights), lambda text: weights[text] * promise(text))

    # Where smooth terms tip no decision, it takes a step, and a tall one.
    is_step = rng.random() < 0.1 + 1.5 * trials.flatness
    form = pick(_STEP_FORMS if is_step else _SMOOTH_FORMS)
    threshold = _threshold(context)
    size, sign = context.log_uniform(0.1, 1.5), rng.choice("+-")
    if is_step and form == _SUM:
        size *= 2 + 20 * threshold * trials.flatness
    elif is_step:
        # A factor that changes sign would turn a ranking upside down.
        size = context.log_uniform(0.5, 2 + 15 * trials.flatness)
        size = size if sign == "+" else size / (1 + size)

    variables = {name: w * (3 if name in old else 1) for name, w in variables_at(site).items()}
    u = pick(variables)
    library = "np" if "import numpy as np" in site.source.text else "math"
    term = pick(_STEP_TERMS if is_step else _SMOOTH_TERMS).format(
        u=u,
        v=pick(variables | {u: 1e-6}),
        k=_short(threshold),
        h=_short(threshold * context.log_uniform(1.5, 6)),
        w=_short(context.log_uniform(0.3, 2.5)),
        m=library,
    )
    binds_tighter = form.startswith(("{e} *", "{e} /"))
    is_loose = isinstance(site.node, ast.IfExp) or (binds_tighter and _is_sum(site.node))
    if form == _SUM and re.search(rf"\d \* {re.escape(term)}( [-+]|$)", old):
        raise NoMove  # the term is there already, and has a number to tune
    return form.format(
        e=f"({old})" if is_loose else old,
        x=old,
        u=u,
        t=term,
        c=f"{sign} {_short(size)}",
        clip=rng.choice(("np.minimum", "np.maximum") if library == "np" else ("min", "max")),
        edge=rng.choice(("0.0", "0.0", _short(threshold))),
    )


def _is_repeat(context: Context, child: Program) -> bool:
    """Whether the same term was tried on this line lately. Another threshold makes another term."""
    change = compare(context.base, child)
    words = sorted(change.new_words)
    return not {"<", ">", "%"} & set(words) and any(
        trial.change.place == change.place and sorted(trial.change.new_words) == words
        for trial in context.trials.all[:60]
        if trial.change.kind is Kind.GROWTH
    )


def put(site: Site, text: str) -> Edit:
    """Put an expression at a site, in brackets only if it would otherwise come apart."""
    start, end = site.span
    around = site.source.text
    is_bracketed = around[start - 1 : start] == "(" and around[end : end + 1] == ")"
    is_operand = isinstance(site.parent, ast.BinOp | ast.UnaryOp | ast.Attribute | ast.Starred)
    try:
        node = ast.parse(f"({text})", mode="eval").body
    except SyntaxError:
        raise NoMove from None
    is_atom = isinstance(node, ast.Name | ast.Call | ast.Subscript | ast.Attribute | ast.Constant)
    leads_sum = _is_sum(site.parent) and (
        not _is_sum(node) or getattr(site.parent, "left", None) is site.node
    )
    needs_brackets = (is_operand and not is_atom and not leads_sum) or (
        "\n" in text or isinstance(node, ast.IfExp | ast.Compare | ast.BoolOp)
    )
    return site.becomes(f"({text})" if needs_brackets and not is_bracketed else text)


def _is_sum(node: ast.AST) -> bool:
    return isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Sub)


def _room_to_grow(site: Site) -> float:
    if site.whole or not numeric_odds(site) or not variables_at(site):
        return 0.0
    if isinstance(site.parent, ast.Return | ast.Lambda):
        weight = 10.0
    elif site.node in usage.numeric_parts(site.parent) and usage.is_arithmetic(site.parent):
        weight = 0.0 if usage.is_number(site.node) else 0.06
    elif isinstance(site.parent, ast.Compare):
        weight = 0.1 if usage.is_number(site.node) else 0.5
    else:
        weight = 0.2 if usage.is_number(site.node) else 1.5
    size = sum(isinstance(node, ast.expr) for node in ast.walk(site.node))
    return weight * numeric_odds(site) * max(0.0, 1 - (size / _LARGEST_EXPRESSION) ** 2)


def _threshold(context: Context) -> float:
    """Nothing tells the range of a variable, but the program's own numbers hint at it."""
    hints = [abs(token.value) for token in context.base.tokens if token.value]
    if hints and context.rng.random() < 0.25:
        return context.rng.choice(hints) * context.log_uniform(0.1, 1.5)
    return context.log_uniform(0.3 + 4 * context.trials.flatness, 40)


def _short(number: float) -> str:
    return repr(float(f"{number:.2g}"))
