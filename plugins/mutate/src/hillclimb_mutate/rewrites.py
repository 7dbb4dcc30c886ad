"""Moves that exchange or remove parts of a program."""

import ast
import re

from . import usage
from .context import Context, NoMove
from .growth import put
from .program import Edit, Program
from .sites import Site
from .trials import Kind
from .variables import numeric_odds, variables_at

_OPERATORS: dict[type[ast.AST], tuple[str, ...]] = {
    ast.Add: ("-", "-", "*"),
    ast.Sub: ("+", "+", "*", "/"),
    ast.Mult: ("/", "/", "+"),
    ast.Div: ("*", "*", "-"),
    ast.FloorDiv: ("%", "*"),
    ast.Mod: ("//",),
    ast.Pow: ("*",),
    ast.Lt: (">", ">", "<="),
    ast.LtE: (">=", "<"),
    ast.Gt: ("<", "<", ">="),
    ast.GtE: ("<=", ">"),
    ast.Eq: ("!=", "<=", ">="),
    ast.NotEq: ("==",),
    ast.And: ("or",),
    ast.Or: ("and",),
}
_KINDRED = (
    ("min", "max"),
    ("minimum", "maximum"),
    ("argmin", "argmax"),
    ("sin", "cos", "tanh"),
    ("sqrt", "log", "exp"),
    ("floor", "ceil"),
    ("mean", "median"),
    ("any", "all"),
)


def swap_operator(context: Context) -> Program:
    def operands(site: Site) -> tuple[ast.expr, ast.AST, ast.expr] | None:
        match site.node:
            case (
                ast.BinOp(left, operator, right)
                | ast.Compare(left, [operator, *_], [right, *_])
                | ast.BoolOp(operator, [left, right, *_])
            ) if type(operator) in _OPERATORS and not usage.is_collection(site.node):
                return left, operator, right
        return None

    site = context.pick_site(Kind.REWRITE, lambda site: bool(operands(site)))
    parts = operands(site)
    assert parts
    left, operator, right = parts
    start, end = site.source.span(left)[1], site.source.span(right)[0]
    found = re.match(r"[\s)]*([-+*/%<>=!]+|and|or)", site.source.text[start:end])
    if not found:
        raise NoMove
    symbol = context.rng.choice(_OPERATORS[type(operator)])
    return context.apply(
        Edit(site.source.path, start + found.start(1), start + found.end(1), symbol)
    )


def swap_word(context: Context) -> Program:
    """Exchange a variable, a function, a truth value or an option for another of its sort."""
    options: dict[str, list[str]] = {}

    def others(site: Site) -> list[str]:
        node = site.node
        if isinstance(site.parent, ast.Call) and node is site.parent.func:
            name = usage.called_name(site.parent)
            family = next((family for family in _KINDRED if name in family), ())
            prefix = ast.unparse(node).removesuffix(name) if family else ""
            is_defined = prefix or name in ("min", "max", "any", "all")
            return [prefix + other for other in family if other != name and is_defined]
        if isinstance(node, ast.Constant) and isinstance(node.value, bool):
            return [str(not node.value)]
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            is_setting = isinstance(
                site.parent, ast.Assign | ast.arguments | ast.keyword | ast.Call
            )
            if site.source.path not in options:
                options[site.source.path] = _options(site)
            known = options[site.source.path]
            is_option = is_setting and (node.value in known or isinstance(site.parent, ast.Assign))
            return [repr(word) for word in known if word != node.value and is_option]
        if isinstance(node, ast.Name) and numeric_odds(site):
            return [name for name in variables_at(site) if name not in usage.names_in(site.parent)]
        return []

    def suits(site: Site) -> float:
        return bool(others(site)) * (0.3 if isinstance(site.node, ast.Name) else 1.0)

    site = context.pick_site(Kind.REWRITE, suits)
    return context.apply(site.becomes(context.rng.choice(others(site))))


def _options(site: Site) -> list[str]:
    """The words that the file compares something with, or looks something up by."""
    words: list[ast.expr | None] = []
    for node in ast.walk(site.source.tree or site.node):
        if isinstance(node, ast.Compare):
            words += [item for side in node.comparators for item in getattr(side, "elts", [side])]
        words += node.keys if isinstance(node, ast.Dict) else []
    values = (word.value for word in words if isinstance(word, ast.Constant))
    return [v for v in dict.fromkeys(values) if isinstance(v, str) and v != "__main__"]


def prune(context: Context) -> Program:
    """Replace an expression with one of its parts."""

    def parts(site: Site) -> list[ast.expr]:
        node = site.node
        if isinstance(node, ast.IfExp):
            return [node.body, node.orelse]
        if isinstance(node, ast.BoolOp):
            return node.values
        if isinstance(node, ast.Call) and usage.called_name(node) in ("min", "max"):
            return node.args if len(node.args) > 1 else []
        inner = usage.numeric_parts(node) if usage.is_arithmetic(node) else []
        return [part for part in inner if not usage.is_number(part)]

    site = context.pick_site(Kind.REWRITE, lambda site: bool(parts(site)))
    return context.apply(put(site, site.text_of(context.rng.choice(parts(site)))))


def replace_subtree(context: Context) -> Program:
    """Replace an expression with a variable, its negative, or a ratio or product of two."""

    def suits(site: Site) -> float:
        if site.whole or not numeric_odds(site) or not variables_at(site):
            return 0.0
        size = sum(isinstance(node, ast.expr) for node in ast.walk(site.node))
        return (
            numeric_odds(site)
            * (8 if isinstance(site.parent, ast.Return | ast.Lambda) else 0.3)
            / size
        )

    site = context.pick_site(Kind.REWRITE, suits)
    variables = variables_at(site)
    forms = ["{}", "-{}"]
    if len(variables) > 1:
        forms += ["{} / {}", "{} / {}", "-{} / {}", "{} * {}", "{} - {}"]
    u = context.pick(list(variables), variables.__getitem__)
    v = context.pick(list(variables), lambda name: 1e-6 if name == u else variables[name])
    return context.apply(put(site, context.rng.choice(forms).format(u, v)))


def resort(context: Context) -> Program:
    """Have a loop or a list take its items in another order."""
    site = context.pick_site(Kind.REWRITE, lambda site: min(2, len(_orders(site))) ** 2 / 2)
    return context.apply(site.becomes(context.rng.choice(_orders(site))))


def _orders(site: Site) -> list[str]:
    node, parent = site.node, site.parent
    if not isinstance(node, ast.Name | ast.Call):
        return []
    text = site.text_of(node)
    if isinstance(node, ast.Call) and usage.called_name(node) in ("sorted", "sort"):
        if any(keyword.arg == "reverse" for keyword in node.keywords):
            return []
        comma = ", " if node.args or node.keywords else ""
        return [f"{text[:-1].rstrip().rstrip(',')}{comma}reverse=True)"]
    is_looped_over = isinstance(parent, ast.For) and node is parent.iter
    if not is_looped_over and not isinstance(parent, ast.Return | ast.Assign):
        return []
    is_copy = isinstance(node, ast.Call) and usage.called_name(node) == "list" and node.args
    items = node.args[0] if isinstance(node, ast.Call) and is_copy else node
    match items:
        case ast.Call(ast.Name("range"), [ast.Call(ast.Name("len"), [ast.Name(name)])]):
            keys = [f", key=lambda at: {name}[at]{field}" for field in ("", "", "[0]", "[1]")]
        case ast.Call(ast.Name("range")) if is_looped_over:
            return [f"reversed({text})"]
        case ast.Name() if is_looped_over or is_copy:
            fields = range(len(getattr(getattr(parent, "target", None), "elts", ())))
            keys = ["", *(f", key=lambda each: each[{field}]" for field in fields)]
        case _:
            return []
    ends = (")", ", reverse=True)")
    return [f"sorted({site.text_of(items)}{key}{end}" for key in keys for end in ends]


def drop(context: Context) -> Program:
    """Remove a statement that nothing else needs in order to run."""

    def suits(site: Site) -> float:
        node = site.node
        if isinstance(node, ast.Assign):
            return all(name in site.bound for t in node.targets for name in usage.names_in(t))
        if isinstance(node, ast.Expr):
            is_step = isinstance(node.value, ast.Call) and usage.called_name(node.value) != "print"
            return 0.3 * is_step
        return isinstance(node, ast.AugAssign | ast.Break | ast.Continue)

    site = context.pick_site(Kind.REWRITE, suits)
    return context.apply(site.becomes("pass"))
