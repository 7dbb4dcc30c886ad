"""Where a problem's programs run on this machine: their folders, and what they may touch."""

import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from threading import Event

from hillclimb.attempt.folder_pool import FolderPool
from hillclimb.attempt.working_folder import WorkingFolder
from hillclimb.attempt.working_folder import remove as remove
from hillclimb.errors import ConfigError, HillclimbError
from hillclimb.history.files import Files
from hillclimb.problem.environment import interpreter_for
from hillclimb.problem.folder import Problem
from hillclimb.problem.installed import installed_problems
from hillclimb.redaction import Redactor
from hillclimb.sandbox import (
    Access,
    Limits,
    ProcessResult,
    find_sandbox,
    run_process,
)
from hillclimb.settings.config import Config

FULL_DISK_BYTES = 1 << 16


class Workspace:
    def __init__(
        self,
        problem: Problem,
        config: Config,
        scratch: Path,
        *,
        hidden: Sequence[Path] = (),
        sandbox_optional: bool = False,
    ) -> None:
        """Code that is `sandbox_optional` runs even on a machine that has no sandbox."""
        self.problem = problem
        self.config = config
        self.sandboxed = config.sandbox and _has_sandbox(required=not sandbox_optional)
        self.interpreter = interpreter_for(problem, config.python)
        self.cancel = Event()
        self.redact = Redactor()
        self._scratch = scratch.resolve()
        self._pool = FolderPool(problem, self._scratch)
        others = problem.format.readable_files(problem.folder) if problem.format else ()
        self._readable = (*_own_paths(problem), *self.interpreter.folders, *others)
        self._readable += tuple(p for p in problem.readable if not problem.keeps_secret(p))
        self._hidden = (self._pool.root, *hidden, *problem.hidden, *_copies_of_private(problem))

    @contextmanager
    def folder(self, files: Files) -> Iterator[Path]:
        """A working folder with these files and the problem's, and nothing from an earlier use."""
        with self._pool.lend(files) as folder:
            folder.fill(files)
            yield folder.path

    @contextmanager
    def built_folder(self, files: Files) -> Iterator[WorkingFolder]:
        """The same, but it `is_built` if it still has what was kept for these very files."""
        with self._pool.lend(files) as folder:
            if folder.is_built and folder.files == files:
                folder.repair()
            if not (folder.is_built and folder.files == files):
                folder.fill(files)
            yield folder

    def populate(self, folder: Path, files: Files) -> None:
        """Fills a folder that is not ours to remove."""
        WorkingFolder(folder, self.problem).fill(files)

    def restore(self, folder: Path) -> None:
        """Puts back what a working folder began with. Of the rest, only plain files stay."""
        self._pool.lent[folder].repair(keep=lambda path: True)

    def solution_in(self, folder: Path, start: Files) -> Files:
        """What an agent has left in a folder. Raises SolutionError if it is too large."""
        ours = self._pool.lent.get(folder) if self.problem.solution_is_folder else None
        max_mb = self.config.limits.solution_mb
        return self.problem.solution_in(folder, start, max_mb, ours.touched() if ours else None)

    def run(
        self,
        argv: Sequence[str],
        folder: Path,
        env: Mapping[str, str],
        seconds: float,
        access: Access,
        stdin: str = "",
    ) -> ProcessResult:
        """Runs a program in `folder`, with `access` on top of the folder and the problem."""
        limits = self.config.limits
        access = Access(
            writable=(folder, *access.writable),
            readable=(*self._readable, *access.readable),
            hidden=(*self._hidden, *access.hidden),
            network=access.network,
        )
        finished = run_process(
            argv,
            cwd=folder,
            env=env,
            limits=Limits(seconds, limits.memory_mb, limits.output_mb, limits.file_mb),
            access=access if self.sandboxed else None,
            stdin=stdin,
            cancel=self.cancel,
        )
        stdout, stderr = (self.portable(t, folder) for t in (finished.stdout, finished.stderr))
        return replace(finished, stdout=stdout, stderr=stderr)

    def check_disk(self, output: str) -> None:
        """A full disk stops the search: it is no candidate's fault. Call it after cleaning up."""
        ran_out = "No space left on device" in output or "Disk quota exceeded" in output
        needed = self.config.limits.file_mb << 20 if ran_out else FULL_DISK_BYTES
        if shutil.disk_usage(self._pool.root).free < needed:
            raise HillclimbError(
                f"No space is left on the disk of {self._pool.root}. Free some, then resume."
            )

    def portable(self, output: str, folder: Path) -> str:
        """Without secrets, and without paths that differ from one run to the next."""
        output = output.replace(f"{folder}/", "").replace(str(folder), ".")
        return self.redact(output.replace(f"{self.problem.folder}/", "problem/"))


def _own_paths(problem: Problem) -> list[Path]:
    """Its folders, and what their links lead to."""
    folders = dict.fromkeys((problem.folder, problem.data_dir))
    entries = (entry for folder in folders if folder.is_dir() for entry in folder.iterdir())
    targets = [entry.resolve() for entry in entries if entry.is_symlink()]
    return [*folders, *(target for target in targets if not problem.keeps_secret(target))]


def _copies_of_private(problem: Problem) -> list[Path]:
    """In git's objects, in compiled modules, and in the bundled problem that it was copied from."""
    repositories = (folder / ".git" for folder in (problem.folder, *problem.folder.parents))
    compiled = (c for p in problem.private for c in p.parent.glob(f"__pycache__/{p.stem}.*.pyc"))
    folders = (other.folder for other in installed_problems())
    originals = (folder / "private" for folder in folders if folder != problem.folder)
    return [*repositories, *compiled, *originals]


def _has_sandbox(*, required: bool) -> bool:
    try:
        return bool(find_sandbox())
    except ConfigError:
        if required:
            raise
        return False
