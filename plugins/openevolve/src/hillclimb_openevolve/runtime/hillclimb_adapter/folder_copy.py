"""A throw-away copy of the problem's folder, in which an evaluator may write.

Small files are copied at once. Large files and folders stay links to the originals, which are
read-only, until the evaluator's own process is about to change one: then just that is copied.
"""

from __future__ import annotations

import os
import shutil
import sys
from contextlib import suppress
from pathlib import Path
from threading import RLock
from typing import Any

# What is copied at once.
MAX_FILE_BYTES = 1 << 20
MAX_TOTAL_BYTES = 16 << 20
MAX_FOLDER_ENTRIES = 500
MAX_TOTAL_ENTRIES = 2000

_BULKY_NAMES = {".git", "__pycache__", "node_modules", "openevolve_output"}
_BULKY_MARKS = {"pyvenv.cfg", "conda-meta", "journal.jsonl"}  # of environments and runs
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT
# Audit events that change a folder, with the positions of the paths among their arguments.
_CHANGES = {"os.mkdir": (0,), "os.remove": (0,), "os.rename": (0, 1), "os.symlink": (1,)}
_EVENTS = {"open", "os.scandir", "os.rmdir", "shutil.rmtree", *_CHANGES}


class FolderCopy:
    """Each file lies under its whole original path, so that `../data` leads where it did."""

    def __init__(self, folder: Path, working: Path, not_to_copy: list[str]) -> None:
        self._not_to_copy = set(map(Path, not_to_copy))
        self._folder, self._working = folder, working
        self._base = working / "copy-of-"  # in output, the original's path then reads `problem`
        self._base.symlink_to("/")
        self._lock = RLock()
        self._bytes_left, self._entries_left = MAX_TOTAL_BYTES, MAX_TOTAL_ENTRIES

    def path_of(self, original: Path) -> Path:
        return self._base / original.relative_to("/")

    def add_link(self, original: Path) -> None:
        """Makes the folders on the way to it, even those that the sandbox does not list."""
        for parent in reversed(original.parents):
            self._link(parent)
            if self._is_linked(parent):
                names = _names_in(parent)
                is_wanted = parent.is_relative_to(self._folder) or len(names) <= MAX_FOLDER_ENTRIES
                self._expand(parent, names if is_wanted else [])
        self._link(original)

    def add_file(self, original: Path, text: str) -> None:
        self._make_own(original.parent)
        self.path_of(original).unlink(missing_ok=True)
        self.path_of(original).write_text(text, "utf-8")

    def add_folder(self, top: Path) -> None:
        """Copies breadth first, for as long as the limits allow."""
        self.add_link(top)
        folders = [top]
        for folder in folders:  # grows while it is walked
            names = _names_in(folder)
            if self._is_linked(folder):
                too_many = len(names) > min(MAX_FOLDER_ENTRIES, self._entries_left)
                if folder != top and (too_many or not _BULKY_MARKS.isdisjoint(names)):
                    continue
                self._entries_left -= len(names)
                self._expand(folder, names)
            for path in (folder / name for name in names if name not in _BULKY_NAMES):
                with suppress(OSError):  # it is hidden by the sandbox
                    if path.is_symlink() or path == self._working or path in self._not_to_copy:
                        continue
                    if path.is_dir():
                        folders.append(path)
                    elif path.is_file() and self._is_linked(path) and self._has_room_for(path):
                        self._copy(path)

    def copy_on_write(self) -> None:
        """From now on, this process replaces a link before it writes through it."""
        sys.addaudithook(self._before)

    def _before(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event not in _EVENTS or (event == "open" and not arguments[2] & _WRITING):
            return
        with self._lock, suppress(OSError):  # the operation itself then reports what is wrong
            for position in _CHANGES.get(event, (0,)):
                if (original := self._original(arguments[position])) is None:
                    continue
                if event in _CHANGES:
                    self._make_own(original.parent)
                elif event == "os.scandir":
                    self._expand_subfolders(original)
                else:
                    self._make_own(original, empty=event == "open" and arguments[2] & os.O_TRUNC)

    def _original(self, path: Any) -> Path | None:
        if isinstance(path, int):
            return None
        whole = os.path.abspath(os.fsdecode(path or "."))  # noqa: PTH100 (links stay unresolved)
        inside = whole.startswith(f"{self._base}/")
        return Path(whole[len(str(self._base)) :]) if inside else None

    def _make_own(self, original: Path, *, empty: bool = False) -> None:
        for path in (*reversed(original.parents), original):
            if self._is_linked(path):
                if path.is_dir():
                    self._expand(path, _names_in(path))
                elif path.is_file():
                    self._copy(path, empty=empty)

    def _expand_subfolders(self, folder: Path) -> None:
        """`os.walk` and `rglob` do not follow links, and would silently miss files."""
        for path in (folder / name for name in _names_in(folder)):
            is_linked = self._is_linked(path) and path != self._working
            if is_linked and path.is_dir() and not path.is_symlink():
                self._expand(path, _names_in(path))

    def _is_linked(self, original: Path) -> bool:
        try:
            return self.path_of(original).readlink() == original
        except OSError:
            return False

    def _has_room_for(self, file: Path) -> bool:
        """Modules are always copied, because they find their folder by resolving `__file__`."""
        size = file.stat().st_size
        if file.suffix != ".py" and size > min(MAX_FILE_BYTES, self._bytes_left):
            return False
        self._bytes_left -= size
        return True

    def _link(self, original: Path) -> None:
        with suppress(FileExistsError):
            self.path_of(original).symlink_to(original)

    def _expand(self, folder: Path, names: list[str]) -> None:
        """Replaces the link to a folder by a folder of links."""
        self.path_of(folder).unlink()
        self.path_of(folder).mkdir()
        for name in names:
            self._link(folder / name)

    def _copy(self, file: Path, *, empty: bool = False) -> None:
        copy, status = self.path_of(file), file.stat()
        with file.open("rb") as source:
            copy.unlink()
            with copy.open("xb") as target:
                if not empty:
                    shutil.copyfileobj(source, target)
        copy.chmod(status.st_mode & 0o777 | 0o600)
        os.utime(copy, ns=(status.st_atime_ns, status.st_mtime_ns))  # `make` compares them


def _names_in(folder: Path) -> list[str]:
    try:
        return sorted(os.listdir(folder))  # noqa: PTH208 (Path's calls scandir, which is audited)
    except OSError:
        return []
