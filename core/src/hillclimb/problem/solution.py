"""Reading a solution, one file or a folder, from disk."""

import os
import stat
from collections.abc import Container, Iterator
from pathlib import Path

from hillclimb.history.files import Files, wellformed

MAX_FILES = 5000
DEFAULT_MAX_MB = 16

# In the syntax of .gitignore, which a solution's own may add to.
_NEVER = [".git", ".venv/", "__pycache__/", ".*_cache/", "node_modules/", ".DS_Store"]
_BUILD_PRODUCTS = ["/build/", "/target/", "/dist/", "CMakeFiles/", "*.egg-info/", "*.o", "*.pyc"]


class SolutionError(Exception):
    """What is there cannot be a solution."""


def read_solution(
    path: Path,
    name: str,
    *,
    is_folder: bool,
    inherited: Container[str] | None = None,
    max_mb: int = DEFAULT_MAX_MB,
) -> Files:
    """The files at `path`, keyed as if it were called `name`. Links are never followed.

    Given the `inherited` paths, new binary files count as build products, and are left out.
    """
    found = _folder_files(path, name, inherited or ()) if is_folder else iter([(name, path)])
    files: dict[str, str] = {}
    room = max_mb << 20
    for key, file in found:
        content = read_regular_file(file, room + 1)
        is_new = is_folder and inherited is not None and key not in inherited
        if content is None or (is_new and b"\0" in content[:8192]):
            continue
        room -= len(content)
        if room < 0 or len(files) == MAX_FILES:
            raise SolutionError(f"{name} is over the limit of {max_mb} MB or {MAX_FILES} files.")
        files[wellformed(key)] = content.decode("utf-8", "surrogateescape")
    return files


def read_regular_file(path: Path, most: int) -> bytes | None:
    """None for a link, a pipe or nothing: untrusted code chose what is there."""
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    except OSError:
        return None
    try:
        status = os.fstat(descriptor)
        is_regular = stat.S_ISREG(status.st_mode)
        return os.read(descriptor, min(most, status.st_size)) if is_regular else None
    finally:
        os.close(descriptor)


def _folder_files(root: Path, name: str, inherited: Container[str]) -> Iterator[tuple[str, Path]]:
    from pathspec import GitIgnoreSpec  # most solutions are one file

    if root.is_symlink():
        return
    own = (read_regular_file(root / ".gitignore", 1 << 20) or b"").decode("utf-8-sig", "replace")
    never = GitIgnoreSpec.from_lines(_NEVER)
    try:
        ignored = GitIgnoreSpec.from_lines([*_BUILD_PRODUCTS, *own.splitlines()])
    except ValueError as error:
        raise SolutionError(f"{name}/.gitignore cannot be read: {error}") from None
    for parent, folders, names in os.walk(root):
        inside = Path(parent).relative_to(root)
        folders[:] = sorted(f for f in folders if not never.match_file(f"{inside / f}/"))
        for relative in (inside / file for file in sorted(names)):
            key = f"{name}/{relative}"
            if key in inherited or not (never.match_file(relative) or ignored.match_file(relative)):
                yield key, root / relative
