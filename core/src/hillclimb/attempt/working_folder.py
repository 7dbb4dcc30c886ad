"""A folder that programs run in, and that is repaired afterwards in place of being made anew."""

import os
import stat
import time
from collections.abc import Callable, Collection, Iterator
from pathlib import Path

from hillclimb.history.files import Files, StoredFiles, write_files
from hillclimb.problem.folder import Problem
from hillclimb.problem.project import folders_of
from hillclimb.sandbox import discard_folder

# What a path is to hold, besides the hash of a solution's file.
_FIXED, _LINK, _BUILT = "fixed", "link", "built"
_FOLDER_MODE = 0o755

# Mode, inode, size, and the times of the last write and change. No program can set the last.
Status = tuple[int, int, int, int, int]


class WorkingFolder:
    """Knows the status of each file that it wrote, so one pass finds all that a program did."""

    def __init__(self, path: Path, problem: Problem) -> None:
        self.path = path
        self.files = StoredFiles.of({})
        self.is_built = False  # whether what was kept for these files is all still there
        self._problem = problem
        self._baseline = StoredFiles.of(problem.project.baseline if problem.project else {}).hashes
        self._wanted: dict[str, str] = {}
        self._folders: set[str] = set()
        self._seen: set[str] = set()  # the folders that the last scan entered
        self._written: dict[str, tuple[str, Status]] = {}
        # Files are dated in the past, so a write shows even where the clock is coarse.
        self._date = time.time() - 60

    def fill(self, files: Files) -> None:
        """Leaves these files and the problem's, and nothing else."""
        project = self._problem.project
        self.files, self.is_built = StoredFiles.of(files), False
        self._wanted = dict.fromkeys(project.fixed if project else (), _FIXED)
        self._wanted |= dict.fromkeys(self._problem.links, _LINK)
        self._wanted |= self.files.hashes
        self._folders = folders_of(self._wanted)
        self.repair()

    def keep_changes(self, new_files: Collection[str] | None = None) -> None:
        """Makes what a build has done a part of the folder, until it is filled again.

        If it is known to have made only these `new_files`, no others are looked at.
        """
        if new_files is None:
            found = dict(self._scan(self._add_folder))
            self._wanted = {path: self._wanted[path] for path in self._wanted.keys() & found.keys()}
        else:
            found = {path: _status(os.lstat(self.path / path)) for path in new_files}
            self._folders |= folders_of(new_files)
        for path, status in found.items():
            if self._written.get(path) != (self._wanted.get(path), status):
                self._wanted[path], self._written[path] = _BUILT, (_BUILT, status)
        self.is_built = True

    def repair(self, keep: Callable[[str], bool] = lambda path: False) -> None:
        """Undoes what programs have done, except for the new files and folders that are to `keep`.

        A folder's path is given with a slash at its end.
        """

        def enters(folder: str) -> bool:
            is_kept = folder not in self._wanted and keep(f"{folder}/")
            return folder in self._folders or (is_kept and self._add_folder(folder))

        intact, root = {}, self.path
        for path, status in self._scan(enters):
            if self._written.get(path) == (record := (self._wanted.get(path), status)):
                intact[path] = self._written[path]
            elif (
                not record[0]
                and stat.S_ISREG(status[0])
                and path not in self._folders
                and keep(path)
            ):
                self._wanted[path], intact[path] = _BUILT, (_BUILT, status)
            else:
                remove(root / path)
        self._written = intact
        for folder in sorted(self._folders - self._seen):
            (root / folder).mkdir(_FOLDER_MODE)
        for path in self._wanted.keys() - intact.keys():
            self._write(path)

    def touched(self) -> dict[str, bool]:
        """The paths that programs have changed, and whether each is a plain file now."""
        touched = dict.fromkeys(self._written, False)
        for path, status in self._scan(lambda folder: True):
            if path in self._written and self._written[path][1] == status:
                del touched[path]
            else:
                touched[path] = stat.S_ISREG(status[0])
        return touched

    def _add_folder(self, folder: str) -> bool:
        self._folders.add(folder)
        return True

    def _write(self, path: str) -> None:
        problem, content, date = self._problem, self._wanted[path], self._date
        if content == _BUILT:
            self.is_built = False
            del self._wanted[path]
            return
        if content == _LINK:
            (self.path / path).symlink_to(problem.links[path])
        elif problem.project and content == _FIXED:
            problem.project.copy_fixed(path, self.path)
        else:
            modes = problem.project.modes if problem.project else None
            write_files(self.path, {path: self.files[path]}, modes)
            # To make, an edited source must be newer than the checked-in files that come from it.
            date += 30 * (self._baseline.get(path) != content)
        file = f"{self.path}/{path}"
        os.utime(file, (date, date), follow_symlinks=False)
        self._written[path] = content, _status(os.lstat(file))

    def _scan(self, enters: Callable[[str], bool]) -> Iterator[tuple[str, Status]]:
        """Everything but the folders that it `enters`, whose permissions it restores."""
        if self.path.is_symlink() or not self.path.is_dir():
            remove(self.path)
            self.path.mkdir(parents=True)
        self.path.chmod(_FOLDER_MODE)
        self._seen.clear()
        prefixes = [""]
        for prefix in prefixes:  # grows while it is walked
            descriptor = os.open(f"{self.path}/{prefix}", os.O_RDONLY)
            try:
                for name in os.listdir(descriptor):  # noqa: PTH208 (several times as fast)
                    path, status = prefix + name, os.lstat(name, dir_fd=descriptor)
                    if not (stat.S_ISDIR(status.st_mode) and len(path) < 2000 and enters(path)):
                        yield path, _status(status)
                        continue
                    if stat.S_IMODE(status.st_mode) != _FOLDER_MODE:
                        os.chmod(name, _FOLDER_MODE, dir_fd=descriptor)
                    self._seen.add(path)
                    prefixes.append(f"{path}/")
            finally:
                os.close(descriptor)


def remove(path: Path) -> None:
    """Whatever is there, even if untrusted code has taken its permissions away."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
    else:
        discard_folder(path)


def _status(found: os.stat_result) -> Status:
    return found.st_mode, found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns
