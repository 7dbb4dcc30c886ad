"""What a name holds, guessed from how the code uses it. The code is never run."""

import ast
from collections import Counter
from collections.abc import Iterator

from .cache import cached

ARITHMETIC = (ast.Add, ast.Sub, ast.Mult, ast.Div, ast.FloorDiv, ast.Mod, ast.Pow)
ORDERINGS = (ast.Lt, ast.LtE, ast.Gt, ast.GtE)
_BITWISE = (ast.BitAnd, ast.BitOr, ast.BitXor, ast.LShift, ast.RShift)
_COLLECTIONS = (
    *(ast.List, ast.Tuple, ast.Set, ast.Dict, ast.JoinedStr),
    *(ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp),
)
_TAKE_COUNTS = {
    *("range", "zeros", "ones", "empty", "eye", "reshape", "randint", "randrange", "rand"),
    *("randn", "divmod", "seed", "Random", "default_rng", "combinations", "permutations"),
}
_TAKE_NUMBERS = {
    *("abs", "sqrt", "exp", "log", "log1p", "sin", "cos", "tan", "tanh", "floor", "ceil"),
    *("hypot", "pow"),
}
_TAKE_OBJECTS = {
    "len",
    "sum",
    "sorted",
    "list",
    "set",
    "tuple",
    "enumerate",
    "zip",
    "reversed",
    "dist",
}
_GIVE_NUMBERS = _TAKE_NUMBERS | {
    *("len", "sum", "float", "dist", "norm", "mean", "random", "uniform", "gauss", "normal"),
    *("zeros_like", "ones_like"),
}


def called_name(node: ast.AST) -> str:
    """`sin` for both `sin(x)` and `math.sin(x)`; empty for what is no call."""
    function = node.func if isinstance(node, ast.Call) else None
    return str(getattr(function, "attr", None) or getattr(function, "id", ""))


def names_in(node: ast.AST) -> list[str]:
    return [child.id for child in ast.walk(node) if isinstance(child, ast.Name)]


def is_number(node: ast.AST) -> bool:
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub):
        node = node.operand
    return isinstance(node, ast.Constant) and type(node.value) in (int, float)


def is_collection(node: ast.AST) -> bool:
    """Plainly a container or a text."""
    if isinstance(node, ast.BinOp):
        return is_collection(node.left) or is_collection(node.right)
    if isinstance(node, ast.Constant):
        return isinstance(node.value, str | bytes)
    builders = ("list", "tuple", "set", "dict", "sorted", "str", "range", "join")
    return isinstance(node, _COLLECTIONS) or called_name(node) in builders


def is_arithmetic(node: ast.AST) -> bool:
    """Plainly a number, or an array of them."""
    if isinstance(node, ast.BinOp):
        return isinstance(node.op, ARITHMETIC) and not is_collection(node)
    if isinstance(node, ast.UnaryOp):
        return isinstance(node.op, ast.USub)
    if isinstance(node, ast.IfExp):
        return is_arithmetic(node.body)
    if isinstance(node, ast.Call) and called_name(node) in ("min", "max"):
        return any(map(is_arithmetic, node.args))
    return is_number(node) or called_name(node) in _GIVE_NUMBERS


def numeric_parts(node: ast.AST) -> list[ast.expr]:
    """The children that this node treats as numbers."""
    match node:
        case ast.BinOp(left, _, right) if is_arithmetic(node):
            return [left, right]
        case ast.UnaryOp(ast.USub(), operand):
            return [operand]
        case ast.Compare(left, [operator, *_], others) if isinstance(operator, ORDERINGS):
            return [left, *others]
        case ast.Call(args=arguments) if called_name(node) in _TAKE_NUMBERS:
            return arguments
    return []


def whole_parts(node: ast.AST) -> list[ast.expr]:
    """The children that this node needs to be whole numbers."""
    match node:
        case ast.Subscript(slice=index):
            return [index]
        case ast.BinOp(left, operator, right):
            if isinstance(operator, _BITWISE):
                return [left, right]
            if isinstance(operator, ast.Mult) and is_collection(left):
                return [right]
        case ast.Call(args=arguments) if called_name(node) in _TAKE_COUNTS:
            return arguments
        case ast.Call(args=[_, digits]) if called_name(node) == "round":
            return [digits]
        case ast.keyword("size" | "k" | "axis" | "shape" | "num" | "start", value):
            return [value]
    return []


def bindings(scope: ast.AST) -> Iterator[tuple[str, ast.expr]]:
    """Each name that is given a value, by assignment or as a default, with that value."""
    for node in ast.walk(scope):
        match node:
            case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)):
                pairs = zip(targets, values, strict=False)
                yield from ((t.id, value) for t, value in pairs if isinstance(t, ast.Name))
            case (
                ast.Assign([ast.Name(name), *_], value)
                | ast.AugAssign(ast.Name(name), _, value)
                | ast.AnnAssign(ast.Name(name), _, ast.expr() as value)
            ):
                yield name, value
            case ast.arguments(args=parameters, defaults=defaults):
                names = [parameter.arg for parameter in parameters]
                yield from zip(reversed(names), reversed(defaults), strict=False)


def whole_names(tree: ast.AST) -> set[str]:
    """The names that serve as an index or a count."""

    def operands(node: ast.AST) -> Iterator[str]:
        if isinstance(node, ast.Name):
            yield node.id
        elif not isinstance(node, ast.Call | ast.Subscript | ast.Attribute | ast.Compare):
            for child in ast.iter_child_nodes(node):
                yield from operands(child)

    parts = [part for node in ast.walk(tree) for part in whole_parts(node)]
    names = {name for part in parts for name in operands(part)}
    return names | {n for name, value in bindings(tree) if name in names for n in operands(value)}


@cached
def numeric_names(scope: ast.AST) -> set[str]:
    """The names that arithmetic can probably be done on."""
    nodes = list(ast.walk(scope))
    used = set(names_in(scope))
    names = {p.id for node in nodes for p in numeric_parts(node) if isinstance(p, ast.Name)}
    names |= {name for name, value in bindings(scope) if is_arithmetic(value)}
    returned = {getattr(node.value, "id", "") for node in nodes if isinstance(node, ast.Return)}
    for node in nodes:
        if isinstance(node, ast.arg):
            annotation = ast.unparse(node.annotation) if node.annotation else ""
            declared = annotation in ("int", "float", "np.ndarray")
            unexplained = node.arg not in used - returned and not node.annotation
            if declared or (unexplained and node.arg not in ("self", "cls", "_")):
                names.add(node.arg)
    return names - {name for name, value in bindings(scope) if is_collection(value)}


@cached
def object_names(scope: ast.AST) -> set[str]:
    """The names that are indexed, looped over, unpacked, called or asked for an attribute."""
    used: list[ast.expr] = []
    for node in ast.walk(scope):
        match node:
            case ast.Subscript(value) | ast.Attribute(value) | ast.Starred(value):
                used.append(value)
            case ast.For(iter=value) | ast.comprehension(iter=value):
                used.append(value)
            case ast.Assign([ast.Tuple()], value):
                used.append(value)
            case ast.Call(function, arguments):
                used += [function, *(arguments if called_name(node) in _TAKE_OBJECTS else ())]
    names = {node.id for node in used if isinstance(node, ast.Name)} | {"self", "cls"}
    return names | {name for name, value in bindings(scope) if is_collection(value)}


@cached
def local_names(scope: ast.AST) -> Counter[str]:
    """How often each name is given a value."""
    return Counter(
        getattr(node, "arg", None) or getattr(node, "id", "")
        for node in ast.walk(scope)
        if isinstance(node, ast.arg) or isinstance(getattr(node, "ctx", None), ast.Store)
    )


@cached
def constant_names(tree: ast.AST) -> set[str]:
    """The names that only ever hold one number, and so add nothing to a new term."""
    assigned = (node for node in ast.walk(tree) if isinstance(node, ast.Assign))
    names = {name for node in assigned if is_number(node.value) for name in names_in(node)}
    return {name for name in names if local_names(tree)[name] == 1}


@cached
def changed_names(scope: ast.AST) -> set[str]:
    """The names of containers that are filled in or changed in place."""
    changed: list[ast.expr] = []
    for node in ast.walk(scope):
        match node:
            case ast.Subscript(container, _, ast.Store()) | ast.AugAssign(container):
                changed.append(container)
            case ast.Attribute(container, "append" | "extend" | "insert" | "pop" | "remove"):
                changed.append(container)
    return {name for container in changed for name in names_in(container)}


@cached
def default_names(function: ast.AST) -> set[str]:
    """The parameters that default to a number: settings, which seldom vary from call to call."""
    signature = getattr(function, "args", None)
    return {name for name, value in bindings(signature) if is_number(value)} if signature else set()
