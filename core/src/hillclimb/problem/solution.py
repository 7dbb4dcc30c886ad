"""Reading a solution, one file or a folder, from disk."""

import os
import stat
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from hillclimb.history.files import MANY_FILES, Files, StoredFiles, wellformed
from hillclimb.history.files import WHOLE_FOLDER as WHOLE_FOLDER
from hillclimb.history.layout import JOURNAL

LINKS = ("problem", "data")  # beside the solution, in every working folder
MAX_FILES = 100_000
MAX_BASELINE_MB = 1024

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
    inherited: Files | None = None,
    max_mb: int = MAX_BASELINE_MB,
    touched: Mapping[str, bool] | None = None,
    may_hold: Callable[[str], bool] | None = None,
) -> Files:
    """The files at `path`, keyed as if it were called `name`. Links are never followed.

    They may be `max_mb` larger than the `inherited` files. If it is known which keys were `touched`
    since those were written, and whether a plain file is there now, no others are read.

    Compiled files are build products, and so, given `inherited`, is any new binary file. They are
    left out unless the folder's .gitignore takes them back, as with `!table.bin`.
    """
    start = StoredFiles.of(inherited or {})
    prefix = "" if name == WHOLE_FOLDER else f"{name}/"
    if is_folder:
        rules = _IgnoreRules(path, name)
        if touched is None:
            found = (prefix + relative for relative in rules.walk())
            touched = dict.fromkeys(start, False) | dict.fromkeys(found, True)
    else:
        touched = dict.fromkeys(start, False) | {name: True}
    texts: dict[str, str | None] = {}
    room = max_mb << 20
    for key, is_file in sorted(touched.items()):
        file = path / key.removeprefix(prefix) if is_folder else path
        is_kept: bool | None = True
        if key in start:
            room += len(start[key])
        elif is_folder:
            is_inside = is_file and key.startswith(prefix) and (not may_hold or may_hold(key))
            is_kept = is_inside and rules.keeps(key.removeprefix(prefix))
        content = read_regular_file(file, room + 1) if is_file and is_kept is not False else None
        if content is None or (
            is_kept is None and _is_built(content, is_new=inherited is not None)
        ):
            if key in start:
                texts[key] = None
            continue
        room -= len(content)
        if room < 0 or len(texts) == MAX_FILES:
            raise SolutionError(f"{name} is over the limit of {max_mb} MB or {MAX_FILES:,} files.")
        texts[wellformed(key)] = content.decode("utf-8", "surrogateescape")
    if len(start) > MANY_FILES:
        texts = {key: text for key, text in texts.items() if text != start.get(key)}
    return start.edited(texts)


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


def _is_built(content: bytes, *, is_new: bool) -> bool:
    return content.startswith(_COMPILED) or (is_new and b"\0" in content[:8192])


class _IgnoreRules:
    """Which files of a folder belong to the solution."""

    def __init__(self, root: Path, name: str) -> None:
        from pathspec import GitIgnoreSpec  # most solutions are one file

        self._root = root
        own = None if root.is_symlink() else read_regular_file(root / ".gitignore", 1 << 20)
        lines = (own or b"").decode("utf-8-sig", "replace").splitlines()
        self._never = GitIgnoreSpec.from_lines(_NEVER)
        try:
            self._ignored = GitIgnoreSpec.from_lines([*_BUILD_PRODUCTS, *lines])
        except ValueError as error:
            raise SolutionError(f"{name}/.gitignore cannot be read: {error}") from None

    def keeps(self, relative: str) -> bool | None:
        """None if no pattern has a say."""
        if self._never.match_file(relative):
            return False
        is_ignored = self._ignored.check_file(relative).include
        return None if is_ignored is None else not is_ignored

    def walk(self) -> Iterator[str]:
        if self._root.is_symlink():
            return
        for parent, folders, names in os.walk(self._root):
            inside = f"{parent}/".removeprefix(f"{self._root}/")
            is_run = JOURNAL in names and ".gitignore" in names  # one that lies in its project
            if inside and (is_run or "pyvenv.cfg" in names):
                folders.clear()
                continue
            folders[:] = (
                name for name in folders if not self._never.match_file(f"{inside}{name}/")
            )
            yield from (inside + name for name in names)
