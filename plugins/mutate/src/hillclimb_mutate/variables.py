"""Which expressions are numbers, and what a new one can be made of."""

import ast
from collections.abc import Iterator

from . import usage
from .cache import cached
from .sites import Site


def numeric_odds(site: Site) -> float:
    """How sure it is that the expression is a number."""
    node, parent = site.node, site.parent
    if isinstance(getattr(node, "ctx", None), ast.Store | ast.Del):
        return 0.0
    if isinstance(parent, ast.Attribute | ast.Subscript) or usage.is_collection(node):
        return 0.0
    if node in usage.numeric_parts(parent) or usage.is_arithmetic(node):
        return 1.0
    if not isinstance(parent, ast.Return | ast.Lambda):
        return 0.0
    if isinstance(node, ast.Name):
        is_known = node.id in usage.numeric_names(site.function)
        return 1.0 if is_known else 0.1 * (node.id not in usage.object_names(site.function))
    if isinstance(node, ast.Call):
        return 0.05
    return float(isinstance(node, ast.Subscript | ast.Attribute))


@cached
def variables_at(site: Site) -> dict[str, float]:
    """The names, items and attributes in reach, each with how sure it is to be a number."""
    assert site.source.tree
    numeric = usage.numeric_names(site.function)
    unfit = usage.constant_names(site.source.tree) | usage.object_names(site.function) - numeric
    names = [name for name in site.bound if name not in unfit and name != "_"]
    local = usage.local_names(site.function) if site.function is not site.source.tree else ()
    variables = {n: 1.0 if n in numeric else 0.25 for n in names if n in numeric or n in local}
    for name in usage.default_names(site.function) & set(variables):
        variables[name] = 0.1
    for text, needed, weight in _parts(site.function, site.source.tree):
        if needed <= set(site.bound):
            variables[text] = max(weight, variables.get(text, 0))
    return variables


@cached
def _parts(function: ast.AST, tree: ast.Module) -> list[tuple[str, set[str], float]]:
    """What the function treats as a number, such as `job.due`, and the like: `job.size`."""
    nodes = list(ast.walk(function))
    parts = [part for node in nodes for part in usage.numeric_parts(node)]
    parts += [node.body for node in nodes if isinstance(node, ast.Lambda)]
    parts += [node.value for node in nodes if isinstance(node, ast.Return) and node.value]
    found = []
    for part in parts:
        is_measure = usage.called_name(part) in ("len", "sum", "dist")
        needed = {name for name in usage.names_in(part) if name in usage.local_names(function)}
        if needed and (is_measure or isinstance(part, ast.Subscript | ast.Attribute)):
            found.append((ast.unparse(part), needed, 1.0))
            found += [(text, needed, 0.7) for text in _likes(part, tree)]
    return found


def _likes(part: ast.expr, tree: ast.Module) -> Iterator[str]:
    match part:
        case ast.Subscript(container, ast.Constant(int(index))):
            yield from (f"{ast.unparse(container)}[{i}]" for i in range(max(2, min(index, 8))))
        case ast.Subscript(container, ast.Constant(str())):
            for node in ast.walk(tree):
                match node:
                    case ast.Subscript(_, ast.Constant(str(key))):
                        yield f"{ast.unparse(container)}[{key!r}]"
        case ast.Attribute(owner):
            for node in ast.walk(tree):
                match node:
                    case ast.AnnAssign(ast.Name(field), ast.Name("int" | "float"), None):
                        yield f"{ast.unparse(owner)}.{field}"
