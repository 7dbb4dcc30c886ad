"""The spots in a program where an edit can matter, and how much each is worth a try."""

import ast
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import PurePath

from . import usage
from .cache import cached
from .program import Edit, Place, Program, Source

# A changed argument to any of these could reach outside the candidate, and cannot help its score.
_OUTSIDE = {
    *("os", "sys", "shutil", "subprocess", "socket", "signal", "logging", "logger", "log"),
    *("warnings", "plt", "open", "exit", "quit", "Path", "print_exc"),
}
_FORMALITIES = {"strict", "dtype", "axis", "indent", "end", "sep", "flush", "file", "encoding"}
_INERT = (
    *(ast.Import, ast.ImportFrom, ast.Raise, ast.Assert, ast.Global, ast.Nonlocal, ast.Pass),
    *(ast.JoinedStr, ast.pattern),
)
_INERT_FIELDS = ("annotation", "returns", "decorator_list", "bases", "type_params", "type")
_TABLES = (ast.List, ast.Tuple, ast.Dict)
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


@dataclass(frozen=True)
class Site:
    source: Source
    node: ast.AST
    parent: ast.AST
    function: ast.AST  # the outermost one around the node, else the module
    weight: float = 1.0
    whole: bool = False  # only a whole number will do here
    bound: tuple[str, ...] = ()  # the names that certainly have a value here

    @property
    def span(self) -> tuple[int, int]:
        assert isinstance(self.node, ast.expr | ast.stmt)
        return self.source.span(self.node)

    @property
    def place(self) -> Place:
        tokens = self.source.tokens
        return tokens[bisect_right(tokens, self.span[0], key=lambda token: token.end)].place

    def text_of(self, node: ast.expr | ast.stmt) -> str:
        return self.source.text[slice(*self.source.span(node))]

    def becomes(self, text: str, node: ast.expr | ast.stmt | None = None) -> Edit:
        return Edit(self.source.path, *(self.source.span(node) if node else self.span), text)


@dataclass
class Sites:
    nodes: list[Site] = field(default_factory=list)
    numbers: dict[int, Site] = field(default_factory=dict)  # by index into the program's tokens


@cached
def find_sites(program: Program) -> Sites:
    trees = {source: source.tree for source in program.sources.values() if source.tree}
    mentions = Counter(
        getattr(node, "attr", None) or getattr(node, "id", None) or getattr(node, "name", "")
        for tree in trees.values()
        for node in ast.walk(tree)
        if isinstance(node, ast.alias) or isinstance(getattr(node, "ctx", None), ast.Load)
    )
    sites = Sites()
    offset = 0
    for source in program.sources.values():
        if source.tree and not _is_test(source.path):
            try:
                found = list(_Walk(source.tree, mentions).start(source))
            except RecursionError:
                found = []
            sites.nodes += found
            for site in found:
                if isinstance(site.node, ast.Constant):
                    sites.numbers |= {offset + index: site for index in _numbers_at(site)}
        offset += len(source.tokens)
    return sites


def _numbers_at(site: Site) -> Iterator[int]:
    tokens = site.source.tokens
    first, last = (bisect_right(tokens, at, key=lambda token: token.end) for at in site.span)
    return (index for index in range(first, last) if tokens[index].value is not None)


def _is_test(path: str) -> bool:
    name = PurePath(path).stem
    return name in ("conftest", "setup") or name.startswith("test_") or name.endswith("_test")


class _Walk:
    def __init__(self, tree: ast.Module, mentions: Counter[str]) -> None:
        self.tree = tree
        self.mentions = mentions
        whole = usage.whole_names(tree)
        self.counts = {value for name, value in usage.bindings(tree) if name in whole}
        self.seeds = {value for name, value in usage.bindings(tree) if "seed" in name.lower()}

    def start(self, source: Source) -> Iterator[Site]:
        return self._children(Site(source, self.tree, self.tree, self.tree))

    def _children(self, site: Site) -> Iterator[Site]:
        node = site.node
        if isinstance(node, _FUNCTIONS) and site.function is self.tree:
            site = replace(site, function=node)
        for name, value in ast.iter_fields(node):
            if name in _INERT_FIELDS or _never_runs(node, name):
                continue
            bound = site.bound + _bound_inside(node, name)
            whole_parts = usage.whole_parts(node)
            for child in value if isinstance(value, list) else [value]:
                if not isinstance(child, ast.AST) or isinstance(child, ast.expr_context):
                    continue
                inner = replace(site, node=child, parent=node, bound=bound)
                if not self._is_inert(inner):
                    inner = self._weighed(inner, child in whole_parts)
                    if isinstance(child, ast.expr | ast.stmt) and _is_editable(site.source, child):
                        yield inner
                    yield from self._children(inner)
                if isinstance(child, ast.Return | ast.Raise | ast.Break | ast.Continue):
                    break
                if isinstance(child, ast.Assign | ast.AnnAssign):
                    bound += _stored(child)

    def _is_inert(self, site: Site) -> bool:
        node = site.node
        is_local = site.function is not self.tree
        match node:
            case ast.Expr(ast.Constant()):
                return True
            case ast.FunctionDef(name) | ast.Assign([ast.Name(name)]) if not self.mentions[name]:
                # A public name that nothing here reads may be the one that the verifier reads.
                is_method = isinstance(site.parent, ast.ClassDef) and name.endswith("__")
                return is_local or (name.startswith("_") and not is_method)
            case ast.Expr(ast.Call() as call):
                return self._is_inert(replace(site, node=call))
            case ast.Compare(ast.Name("__name__")):
                return True
            case ast.Call(function):
                called = {*usage.names_in(function)[:1], usage.called_name(node)}
                is_logarithm = usage.called_name(node) == "log" and len(node.args) == 1
                is_output = usage.called_name(node) in ("write", "write_text", "writelines")
                return bool(called & _OUTSIDE) and not is_logarithm and not is_output
        return isinstance(node, _INERT)

    def _weighed(self, site: Site, is_whole_part: bool) -> Site:
        node, parent = site.node, site.parent
        if isinstance(node, _TABLES) and not isinstance(parent, _TABLES):
            # A large table is more often the problem's data than its answer.
            size = sum(isinstance(item, ast.Constant) for item in ast.walk(node))
            site = replace(site, weight=site.weight * min(1, 12 / max(size, 1)))
        if isinstance(node, ast.If) and "__name__" in usage.names_in(node.test):
            return replace(site, weight=site.weight * 0.1)
        if isinstance(node, ast.keyword) and node.arg in _FORMALITIES:
            return replace(site, weight=0.0)
        if node in self.seeds or usage.called_name(parent) in ("seed", "Random", "default_rng"):
            return replace(site, whole=True, weight=site.weight * 0.1)
        if is_whole_part and not site.whole:
            is_loop = usage.called_name(parent) == "range"
            return replace(site, whole=True, weight=site.weight * (0.3 if is_loop else 0.04))
        if node in self.counts and not isinstance(getattr(node, "value", None), float):
            # A count that starts at zero or steps by one is bookkeeping, not a choice.
            is_choice = isinstance(node, ast.Constant) and node.value not in (0, 1)
            return replace(site, whole=True, weight=site.weight * (0.6 if is_choice else 0.1))
        if isinstance(parent, ast.While) and node is parent.test:
            return replace(site, weight=site.weight * 0.2)  # a mistake here costs a time limit
        if isinstance(parent, ast.Compare) and not usage.numeric_parts(parent):
            return replace(site, weight=site.weight * 0.2)
        if isinstance(parent, ast.BinOp) and isinstance(parent.op, ast.Pow):
            return replace(site, weight=site.weight * (0.3 if node is parent.right else 1))
        return site


def _is_editable(source: Source, node: ast.expr | ast.stmt) -> bool:
    return {node.lineno, node.end_lineno} <= source.editable_lines


def _never_runs(node: ast.AST, field_name: str) -> bool:
    if isinstance(node, ast.If | ast.While) and isinstance(node.test, ast.Constant):
        return field_name != ("body" if node.test.value else "orelse")
    return False


def _stored(node: ast.AST) -> tuple[str, ...]:
    inner = {n for c in ast.walk(node) if isinstance(c, ast.comprehension) for n in ast.walk(c)}
    names = (n for n in ast.walk(node) if isinstance(n, ast.Name) and n not in inner)
    return tuple(name.id for name in names if isinstance(name.ctx, ast.Store))


def _bound_inside(node: ast.AST, field_name: str) -> tuple[str, ...]:
    if isinstance(node, _FUNCTIONS) and field_name == "body":
        return tuple(
            a.arg for a in (*node.args.posonlyargs, *node.args.args, *node.args.kwonlyargs)
        )
    if isinstance(node, ast.For) and field_name == "body":
        return _stored(node.target)
    if isinstance(node, _COMPREHENSIONS) and field_name != "generators":
        return tuple(name for clause in node.generators for name in _stored(clause.target))
    if isinstance(node, ast.comprehension) and field_name == "ifs":
        return _stored(node.target)
    return ()
