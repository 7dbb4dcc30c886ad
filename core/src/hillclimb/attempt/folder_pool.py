"""The working folders of one search on one machine."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from tempfile import gettempdir, mkdtemp
from threading import Lock
from weakref import finalize

from hillclimb.attempt.working_folder import WorkingFolder, remove
from hillclimb.history.files import MANY_FILES, Files
from hillclimb.problem.folder import Problem

KEPT_BUILDS = 2  # the best and its challenger, which are measured in turns
_PREFIX = "hillclimb-work-"


class FolderPool:
    """Lends folders out. One with many files is used again, and any other is removed."""

    def __init__(self, problem: Problem, scratch: Path) -> None:
        self.root = self._temporary_folder() if problem.project else scratch
        self.lent: dict[Path, WorkingFolder] = {}
        self._problem = problem
        self._free: list[WorkingFolder] = []  # the one that was used last comes last
        self._serial = count()
        self._lock = Lock()

    @contextmanager
    def lend(self, files: Files) -> Iterator[WorkingFolder]:
        """One that is built for these files, if there is one. It is as its last user left it."""
        with self._lock:
            folder = self._take(files)
            self.lent[folder.path] = folder
        is_reusable = False
        try:
            yield folder
            is_reusable = bool(self._problem.project) or len(files) > MANY_FILES
        finally:
            del self.lent[folder.path]
            if is_reusable:
                self._free.append(folder)
            else:
                remove(folder.path)

    def _take(self, files: Files) -> WorkingFolder:
        built = [folder for folder in self._free if folder.is_built]
        choices = [
            *(folder for folder in built if folder.files == files),
            *(folder for folder in self._free if not folder.is_built),
            *(built if len(built) >= KEPT_BUILDS else ()),
        ]
        if not choices:
            # Names are equally long, as even the size of its environment can affect a timing.
            return WorkingFolder(
                self.root / f"{os.getpid()}-{next(self._serial):04}", self._problem
            )
        self._free.remove(choices[0])
        return choices[0]

    def _temporary_folder(self) -> Path:
        """A run folder may lie in the project, where pytest, cargo and git would look upwards."""
        for other in Path(gettempdir()).glob(f"{_PREFIX}*"):
            with suppress(OSError), (other / "lock").open("rb") as lock:
                if other.lstat().st_uid == os.getuid():
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    remove(other)  # its search was killed
        root = Path(mkdtemp(prefix=_PREFIX)).resolve()
        descriptor = os.open(root / "new", os.O_CREAT | os.O_WRONLY)
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        (root / "new").rename(root / "lock")
        finalize(self, os.close, descriptor)
        finalize(self, remove, root)
        return root
