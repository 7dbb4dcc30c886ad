"""Faults that can be seen without the verifier: a syntax error, or a missing import."""

import ast
import subprocess
import sys
import warnings
from collections.abc import Iterator

from hillclimb.attempt.workspace import Workspace
from hillclimb.history.files import Files, changed_paths
from hillclimb.problem.packages import installed_packages

MAX_SIZE = 300_000  # characters; a larger file takes longer to parse than to run
MOST_FILES = 50
# The problem's interpreter has the last word, as it may know newer syntax than ours.
_COMPILE = "import sys; compile(sys.stdin.buffer.read(), sys.argv[1], 'exec')"


def first_fault(workspace: Workspace, start: Files, files: Files) -> str | None:
    """Of the Python files that have changed since `start`. Nothing of them is run."""
    changed = [p for p in changed_paths(start, files) if p.endswith(".py") and p in files]
    for path in changed[:MOST_FILES]:
        if len(files[path]) > MAX_SIZE:
            continue
        if (tree := _parse(files[path])) is None:
            if fault := _syntax_error(workspace, path, files[path]):
                return fault
        elif missing := _missing_modules(workspace, tree, files, path):
            return (
                f"{path} imports {', '.join(missing)}, which is not installed and cannot be. "
                f"Use only the standard library and the installed packages."
            )
    return None


def _parse(text: str) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(text.encode("utf-8", "surrogateescape"))
            compile(tree, "", "exec", dont_inherit=True)  # finds a misplaced `return`, for one
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    return tree


def _syntax_error(workspace: Workspace, path: str, text: str) -> str | None:
    command = [workspace.interpreter.path, "-I", "-S", "-c", _COMPILE, path]
    code = text.encode("utf-8", "surrogateescape")
    done = subprocess.run(command, input=code, capture_output=True, cwd="/", env={})
    report = done.stderr.decode("utf-8", "replace").rpartition('  File "')[2]
    return f'{path} is not valid Python:\nFile "{report[:1000]}'.rstrip() if report else None


def _missing_modules(workspace: Workspace, tree: ast.Module, files: Files, path: str) -> list[str]:
    """What the baseline imports is there by some route, such as the verifier's `sys.path`."""
    problem = workspace.problem
    wanted = set(_imports(tree)) - sys.stdlib_module_names
    if wanted and (baseline := _parse(problem.baseline_files.get(path, "")[:MAX_SIZE])):
        wanted -= set(_imports(baseline))
    if not wanted:
        return []
    paths = (*files, "problem", "data", *(entry.name for entry in problem.folder.iterdir()))
    own = {part.partition(".")[0] for name in paths for part in name.split("/")}
    return sorted(wanted - own - installed_packages(workspace.interpreter).modules)


def _imports(node: ast.AST) -> Iterator[str]:
    """Those that are not under a `try` or an `if`, and so must succeed."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in child.names)
        elif isinstance(child, ast.ImportFrom) and child.module and not child.level:
            yield child.module.partition(".")[0]
        elif isinstance(child, ast.FunctionDef | ast.ClassDef):
            yield from _imports(child)
