"""A baseline folder of which only some files may change, as in a repository."""

import os
import re
import shutil
import stat
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path, PurePosixPath

from hillclimb.history.files import Files, StoredFiles, wellformed, write_files
from hillclimb.problem.solution import WHOLE_FOLDER, read_solution

_INSPIRATION = re.compile(r"candidate_\d+/")  # laid beside the solution for an agent to read


class Project:
    """The solution is the files that match `edit`. All others are copied around it unchanged."""

    def __init__(self, folder: Path, edit: Sequence[str]) -> None:
        """Raises SolutionError if the editable files are too many or too large."""
        from pathspec import GitIgnoreSpec  # most solutions are one file

        self.folder = folder
        self._edit = GitIgnoreSpec.from_lines(edit or ["*"])
        self.modes = _modes(folder)
        found = read_solution(
            folder,
            WHOLE_FOLDER,
            is_folder=True,
            touched={path: stat.S_ISREG(mode) for path, mode in self.modes.items()},
            may_hold=self._may_change,
        )
        # A file that is named in full is source, even where build products usually lie.
        named = {re.sub(r"\\(.)", r"\1", pattern).lstrip("/") for pattern in edit} - found.keys()
        texts = {
            path: (folder / path).read_bytes().decode("utf-8", "surrogateescape")
            for path in sorted(named)
            if stat.S_ISREG(self.modes.get(path, 0)) and self._may_change(path)
        }
        self.baseline = StoredFiles.of({**found, **texts}) if texts else found
        self.fixed = self.modes.keys() - self.baseline.keys()
        self._fixed_folders = folders_of(self.fixed)

    def _may_change(self, path: str) -> bool:
        return path == wellformed(path) and self._edit.match_file(path)

    def may_hold(self, path: str) -> bool:
        """Whether a new file can be a part of the solution, and replaces nothing that is fixed."""
        parents = map(str, PurePosixPath(path).parents)
        is_free = self.fixed.isdisjoint((path, *parents)) and path not in self._fixed_folders
        return is_free and self._edit.match_file(path) and not _INSPIRATION.match(path)

    def copy_fixed(self, path: str, target: Path) -> None:
        """Into a folder that exists. A link stays a link."""
        shutil.copyfile(self.folder / path, target / path, follow_symlinks=False)
        if stat.S_ISREG(self.modes[path]):
            (target / path).chmod(stat.S_IMODE(self.modes[path]))

    def write(self, target: Path, files: Files) -> None:
        """The whole project with this solution. Each file has the mode it has in the baseline."""
        for folder in sorted({"", *self._fixed_folders}):
            (target / folder).mkdir(parents=True, exist_ok=True)
        for path in self.fixed:
            self.copy_fixed(path, target)
        write_files(target, files, self.modes)


def folders_of(paths: Iterable[str]) -> set[str]:
    """All the folders that these relative paths lie in, other than the top one."""
    folders: set[str] = set()
    level = set(paths)
    while level := {path.rpartition("/")[0] for path in level} - folders - {""}:
        folders |= level
    return folders


def _modes(root: Path) -> Mapping[str, int]:
    """Of each file and link."""
    modes = {}
    prefixes = [""]
    for prefix in prefixes:  # grows while it is walked
        for entry in list(os.scandir(root / prefix)):
            if entry.is_dir(follow_symlinks=False):
                prefixes.append(f"{prefix}{entry.name}/")
            elif entry.is_symlink() or entry.is_file():
                modes[prefix + entry.name] = entry.stat(follow_symlinks=False).st_mode
    return modes
