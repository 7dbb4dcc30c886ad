"""Moves on data that is written out in the program: lists and texts."""

import ast
import string

from . import usage
from .context import Context
from .program import Program
from .sites import Site
from .trials import Kind

_LONGEST_UNROLLED = 200


def reorder(context: Context) -> Program:
    """Exchange two items of a list, reverse a stretch of it, or move one item."""
    site = context.pick_site(Kind.ORDER, lambda site: max(0, len(_items(site)) - 2))
    items = _items(site)
    pairs = zip(items, _shuffled(context, [site.text_of(item) for item in items]), strict=True)
    return context.apply(*(site.becomes(text, item) for item, text in pairs))


def resize(context: Context) -> Program:
    """Give a list one more number, near another of its own, or one fewer."""

    def suits(site: Site) -> float:
        is_numbers = isinstance(site.node, ast.List) and all(map(usage.is_number, site.node.elts))
        return is_numbers * _is_answer(site) * (0.5 if _items(site) else 1)

    site = context.pick_site(Kind.GROWTH, suits)
    items, rng = _items(site), context.rng
    if not items:
        return context.apply(site.becomes(f"[{rng.randrange(10)}]"))
    at = rng.choice((-1, rng.randrange(len(items))))
    last, end = site.source.span(items[at])
    if len(items) > 1 and rng.random() < 0.3:
        start = site.source.span(items[at - 1])[1] if at else last
        end = end if at else site.source.span(items[1])[0]
        return context.apply(site.becomes("")._replace(start=start, end=end))
    value = ast.literal_eval(items[at])
    step = rng.choice((1, 1, -1)) * context.log_uniform(1, 3 + abs(value))
    new = value + round(step) if isinstance(value, int) else round(rng.uniform(-1, 1), 2)
    return context.apply(site.becomes(f", {new}")._replace(start=end, end=end))


def unroll(context: Context) -> Program:
    """Write out `[0.0] * 8` or `list(range(8))` with one change, so that its items can differ."""
    site = context.pick_site(Kind.GROWTH, lambda site: 3 * _is_answer(site) * bool(_spelled(site)))
    values, rng = _spelled(site), context.rng
    at = rng.randrange(len(values))
    if values[0] != values[-1]:
        texts = _shuffled(context, [str(value) for value in values])
    else:
        value = values[at]
        if isinstance(value, bool):
            values[at] = not value
        elif isinstance(value, int):
            values[at] = 1 - value if value in (0, 1) else value + context.sign()
        else:
            step = context.sign() * (abs(value) or 1) * context.log_uniform(0.1, 1)
            values[at] = float(f"{value + step:.3g}")
        texts = [str(value) for value in values]
    text = f"[{', '.join(texts)}]"
    if isinstance(site.node, ast.Call) and isinstance(site.node.func, ast.Attribute):
        text = f"{site.text_of(site.node.func.value)}.array({text})"
    return context.apply(site.becomes(text))


def respell(context: Context) -> Program:
    """Change, add, remove or exchange characters of a text that may be the answer."""

    def suits(site: Site) -> float:
        value = getattr(site.node, "value", None)
        is_text = isinstance(site.node, ast.Constant) and isinstance(value, str)
        return 0.1 * (is_text and _is_answer(site) and not set(str(value)) & set("./\\"))

    site = context.pick_site(Kind.REWRITE, suits)
    assert isinstance(site.node, ast.Constant) and isinstance(site.node.value, str)
    letters, rng = list(site.node.value), context.rng
    alphabet = sorted(set(letters))
    if len(alphabet) < 2 or rng.random() < 0.5:
        families = ("01", string.digits, string.ascii_uppercase)
        alphabet = list(next((f for f in families if set(f) >= set(letters) > set()), ""))
        alphabet = alphabet or list(string.ascii_lowercase + " ")
    at, new = rng.randrange(len(letters) or 1), rng.choice(alphabet)
    match rng.choices(("change", "add", "remove", "move"), (10, 1, 1, len(letters) > 2))[0]:
        case "change":
            letters[at : at + 1] = new
        case "add":
            letters.insert(rng.choice((at, len(letters))), new)
        case "remove":
            del letters[at : at + 1]
        case "move":
            letters = _shuffled(context, letters)
    text = repr("".join(letters))
    if site.text_of(site.node).endswith('"') and '"' not in letters:
        text = f'"{text[1:-1]}"'
    return context.apply(site.becomes(text))


def _shuffled(context: Context, items: list[str]) -> list[str]:
    first, last = sorted(context.rng.sample(range(len(items)), 2))
    part = items[first : last + 1]
    exchanged = [part[-1], *part[1:-1], part[0]]
    orders = (exchanged, part[::-1], part[::-1], part[1:] + part[:1], part[-1:] + part[:-1])
    return items[:first] + context.rng.choice(orders) + items[last + 1 :]


def _items(site: Site) -> list[ast.expr]:
    """The items of a list or tuple of plain data."""
    node = site.node
    if not isinstance(node, ast.List | ast.Tuple) or not isinstance(node.ctx, ast.Load):
        return []
    plain = (ast.Constant, ast.Tuple, ast.List, ast.UnaryOp)
    return node.elts if all(isinstance(item, plain) for item in node.elts) else []


def _is_answer(site: Site) -> bool:
    """Whether the value is handed over as it stands, and is not working space."""
    match site.parent:
        case ast.Return():
            return True
        case ast.Call():
            return usage.called_name(site.parent) in ("print", "dump", "dumps", "array")
        case ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)):
            return name not in usage.changed_names(site.function)
    return isinstance(site.parent, ast.Starred | ast.Dict) and site.node not in getattr(
        site.parent, "keys", ()
    )


def _spelled(site: Site) -> list[float]:
    """The items of a list that is written as a rule."""
    name = usage.called_name(site.node)
    item: ast.expr | None
    match site.node:
        case ast.BinOp(ast.List([item]), ast.Mult(), size):
            pass
        case ast.ListComp(item, [ast.comprehension(iter=ast.Call(ast.Name("range"), [size]))]):
            pass
        case ast.Call(ast.Name("list"), [ast.Call(ast.Name("range"), [size])]):
            item = None
        case ast.Call(ast.Attribute(), [size], []) if name in ("zeros", "ones"):
            item = ast.Constant(float(name == "ones"))
        case _:
            return []
    if isinstance(size, ast.Name) and site.source.tree:
        values = [value for key, value in usage.bindings(site.source.tree) if key == size.id]
        size = values[0] if len(values) == 1 else size
    count = size.value if isinstance(size, ast.Constant) else None
    if type(count) is not int or not 2 <= count <= _LONGEST_UNROLLED:
        return []
    if item is None:
        return list(range(count))
    is_plain = usage.is_number(item) or isinstance(getattr(item, "value", None), bool)
    return [ast.literal_eval(item)] * count if is_plain else []
