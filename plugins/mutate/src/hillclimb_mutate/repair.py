"""Keep a failing edit, by guarding the operation that the error names."""

import ast
import re

from . import usage
from .program import Edit, Program
from .sites import Site, find_sites
from .trials import compare


def guard(failing: Program, working: Program, error: str) -> Program | None:
    """The failing program with its new code, and the lines in the traceback, made safe."""
    change = compare(working, failing)
    changed = {token.place for token in failing.tokens[change.start : change.after_end + 1]}
    blamed = {(name, int(line)) for name, line in re.findall(r'([^/\\"]+\.py)", line (\d+)', error)}
    edits: list[Edit] = []
    for site in find_sites(failing).nodes:
        line = (site.source.path.rpartition("/")[2], getattr(site.node, "lineno", 0))
        if (line in blamed or site.place in changed) and (form := _guard_for(site, error)):
            start, end = site.span
            before, after = form.split("{}")
            path = site.source.path
            edits += [Edit(path, start, start, before), Edit(path, end, end, after)]
    # Guards that begin or end at one spot would have to be nested in order; one at a time will do.
    spots = [(edit.path, edit.start) for edit in edits]
    return failing.edited(edits if len(set(spots)) == len(spots) else edits[:2]) if edits else None


def _guard_for(site: Site, error: str) -> str | None:
    node, parent = site.node, site.parent
    assert isinstance(node, ast.expr | ast.stmt)
    text = site.text_of(node)
    if usage.is_number(node) or "abs(" in text[:6] or " or " in text:
        return None
    is_argument = isinstance(parent, ast.Call) and node in parent.args
    function = usage.called_name(parent) if is_argument else ""
    left_domain = re.search(
        r"domain error|expected a (nonnegative|positive)|complex|\bnan\b", error
    )
    match parent:
        case ast.BinOp(_, ast.Div() | ast.FloorDiv() | ast.Mod(), divisor) if node is divisor:
            if "ZeroDivisionError" in error:
                return "({} or 1)" if site.whole else "({} or 1e-9)"
        case ast.BinOp(base, ast.Pow(), _) if node is base and left_domain:
            return "abs({})"
        case ast.Call() if left_domain and function in ("sqrt", "log"):
            return "abs({})" if function == "sqrt" else "abs({}) + 1e-9"
        case ast.Call() if function == "exp" and "OverflowError" in error:
            return "min({}, 700.0)"
        case ast.Call() if function == "range" and "as an integer" in error:
            return "round({})"
    return None
