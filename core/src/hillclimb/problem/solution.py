"""Reading a solution, one file or a folder, from disk."""

import os
import stat
from collections.abc import Container, Iterator
from pathlib import Path

from hillclimb.history.files import Files, wellformed

LINKS = ("problem", "data")  # beside the solution, in every working folder
MAX_FILES = 5000
DEFAULT_MAX_MB = 16

# In the syntax of .gitignore, which a solution's own may add to.
_NEVER = [".git", ".venv/", "__pycache__/", ".*_cache/", "node_modules/", ".DS_Store", ".env"]
_BUILD_PRODUCTS = ["/build/", "/target/", "/dist/", "CMakeFiles/", "*.egg-info/", "*.o", "*.pyc"]
_BUILD_PRODUCTS += ["CMakeCache.txt", "cmake_install.cmake"]
# How programs, libraries and classes begin: ELF, ar, Mach-O and Java.
_COMPILED = (b"\x7fELF", b"!<arch>\n", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")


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

    Compiled files are build products, and so, given the `inherited` paths, is any new binary file.
    They are left out unless the folder's .gitignore takes them back, as with `!table.bin`.
    """
    found = _folder_files(path, name, inherited or ()) if is_folder else iter([(name, path, True)])
    files: dict[str, str] = {}
    room = max_mb << 20
    for key, file, is_wanted in found:
        content = read_regular_file(file, room + 1)
        if content is None:
            continue
        is_new_binary = inherited is not None and b"\0" in content[:8192]
        if not is_wanted and (is_new_binary or content.startswith(_COMPILED)):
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


def read_start(path: Path) -> str:
    """The first megabyte of one of the problem's own files, to search in; empty for no file."""
    return (read_regular_file(path.resolve(), 1 << 20) or b"").decode("utf-8-sig", "replace")


def _folder_files(
    root: Path, name: str, inherited: Container[str]
) -> Iterator[tuple[str, Path, bool]]:
    """Each file's key, its path, and whether it is to be kept whatever it holds."""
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
            if key in inherited:
                yield key, root / relative, True
            elif not never.match_file(relative):
                is_ignored = ignored.check_file(relative).include  # None if no pattern has a say
                if not is_ignored:
                    yield key, root / relative, is_ignored is False
