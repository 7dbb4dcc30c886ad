"""The one list of a problem's files: all that its verifier may read."""

import os
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from hillclimb.history.files import wellformed
from hillclimb.history.layout import RUNS, holds_runs

if TYPE_CHECKING:
    from hillclimb.problem.folder import Problem

# What version control, editors and Python keep beside a user's files.
_OF_TOOLS = re.compile(
    r"__pycache__|\.(git|hg|svn|jj|idea|vscode|claude|codex|tox|nox|ipynb_checkpoints)"
    r"|\.(mypy|pytest|ruff|import_linter)_cache|\.DS_Store|\.env|\.gitignore|\..*\.sw.|\.#.*|#.*#|.*~"
)


class Input(NamedTuple):
    name: str  # the same wherever the problem is moved; a folder's ends with a slash
    path: str
    target: str = ""  # for a link to a folder, that folder's name


def problem_files(problem: "Problem") -> list[Path]:
    """The files, links and folders that another machine needs in order to score."""
    paths = (Path(found.path) for found in inputs(problem, roots_of(problem)))
    return [path for path in paths if path not in problem.hidden]


def roots_of(problem: "Problem", also: Collection[Path] = ()) -> dict[Path, str]:
    """Where the problem's files are, each place with its name."""
    roots = {problem.folder: ""}
    for path in (*problem.paths(), *also, problem.baseline_path or problem.folder):
        if not any(map(path.is_relative_to, roots)):
            is_above = path in problem.folder.parents
            name = os.path.relpath(path, problem.folder) if is_above else f"../{path.name}"
            name += "~" * sum(other.rstrip("~/") == name for other in roots.values())
            roots[path] = name + "/" * path.is_dir()
    return roots


def inputs(
    problem: "Problem", roots: Mapping[Path, str], skip: Collection[Path] = ()
) -> Iterator[Input]:
    """Without runs, virtual environments and what `ignore` names. Links are followed."""
    roots = dict(roots)
    is_ignored = _matcher(problem.spec.ignore)
    walked = {str(path) for path in (*roots, *skip, problem.folder / RUNS)}
    queue = [Input(name, str(root)) for root, name in roots.items() if root not in skip]
    for found in queue:  # grows while it is walked
        if found.name and is_ignored(found.name):
            continue
        yield found
        if found.target or found.name[-1:] not in ("", "/"):
            continue
        for entry in _entries(found.path):
            name = found.name + wellformed(entry.name)
            if not os.path.isdir(entry):  # noqa: PTH112 (Path's may raise)
                queue.append(Input(name, entry.path))
            elif _is_not_an_input(Path(entry)):
                continue
            elif entry.is_symlink():
                real = Path(entry).resolve()
                if not any(map(real.is_relative_to, roots)):
                    roots[real] = f"{name}/"
                    walked.add(str(real))
                    queue.append(Input(f"{name}/", str(real)))
                root = next(filter(real.is_relative_to, roots))
                queue.append(
                    Input(f"{name}/", entry.path, f"{roots[root]}{real.relative_to(root)}")
                )
            elif entry.path not in walked:
                queue.append(Input(f"{name}/", entry.path))


def _entries(folder: str) -> list[os.DirEntry[str]]:
    with suppress(OSError), os.scandir(folder) as entries:  # nor can the verifier read it
        return sorted((e for e in entries if not _OF_TOOLS.fullmatch(e.name)), key=lambda e: e.name)
    return []


def _is_not_an_input(folder: Path) -> bool:
    return os.path.lexists(folder / "pyvenv.cfg") or holds_runs(folder)


def _matcher(patterns: list[str]) -> Callable[[str], bool]:
    if not patterns:
        return lambda name: False
    from pathspec import GitIgnoreSpec  # most problems ignore nothing

    return GitIgnoreSpec.from_lines(patterns).match_file
