"""Copies the working tree as it stands, and changes nothing in it."""

import os
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from pathspec import GitIgnoreSpec

from hillclimb.sdk import ConfigError

from .git import GitError, git, git_paths

MAX_MB = 2048
# A file of secrets counts as ignored, even if nobody has told git so.
_UNTRACKED = ("--others", "--exclude-standard", "--exclude=.env", "--exclude=.env.*")
_GENERATED_MODULES = (".py", ".so", ".pyd")  # as an editable install leaves in a package


@dataclass(frozen=True)
class Snapshot:
    root: Path
    own: list[str]  # the files that a commit of this repository could hold
    borrowed: list[str]  # submodules' files, and ignored ones that the commands need
    linked: list[str]  # virtual environments and node_modules

    @classmethod
    def of(cls, root: Path, include: Sequence[str]) -> "Snapshot":
        listed = _listed(root)
        ignored = git_paths(root, "ls-files", *_UNTRACKED, "--ignored", "--directory")
        venvs = [path.removesuffix("pyvenv.cfg") for path in listed if path.endswith("/pyvenv.cfg")]
        linked = {p.rstrip("/") for p in (*ignored, *venvs) if _holds_dependencies(root / p)}
        inside = tuple(f"{folder}/" for folder in linked)
        listed = [path for path in listed if not f"{path}/".startswith(inside)]
        own = [path for path in listed if _is_file(root / path)]
        borrowed = [
            *(inner for path in listed for inner in _nested(root, path.rstrip("/"))),
            *(path for path in ignored if _is_generated_module(root / path)),
            *_included(root, include),
        ]
        links = sorted(path for path in linked if not path.startswith(inside))
        return cls(root, own, sorted({*borrowed} - {*own}), links)

    def copy_to(self, target: Path) -> None:
        paths = [*self.own, *self.borrowed]
        if sum(os.lstat(self.root / path).st_size for path in paths) > MAX_MB << 20:
            raise ConfigError(
                f"{self.root} holds more than {MAX_MB} MB, too much to copy for each attempt. Move "
                f"large data out of it, and give its absolute path in the command that needs it."
            )
        for folder in {PurePosixPath(path).parent for path in (*paths, *self.linked)}:
            (target / folder).mkdir(parents=True, exist_ok=True)
        for path in paths:
            shutil.copy(self.root / path, target / path, follow_symlinks=False)
        for path in self.linked:
            (target / path).symlink_to(self.root / path)


def root_of(folder: Path) -> Path:
    try:
        return Path(git(folder, "rev-parse", "--show-toplevel").removesuffix("\n")).resolve()
    except GitError as error:
        if "not a git repository" not in str(error):
            raise
        raise ConfigError(
            f"{folder.resolve()} is not a git repository. Name one, as in `hillclimb optimize "
            f"PATH`, or make this one with `git init`."
        ) from None


def _listed(root: Path) -> list[str]:
    return sorted({*git_paths(root, "ls-files", "--cached", *_UNTRACKED)})


def _is_file(path: Path) -> bool:
    """Git also lists deleted files, and submodules."""
    return path.is_symlink() or path.is_file()


def _nested(root: Path, folder: str) -> Iterator[str]:
    if not (root / folder).is_symlink() and os.path.lexists(root / folder / ".git"):
        for path in (f"{folder}/{inner}".rstrip("/") for inner in _listed(root / folder)):
            yield from [path] if _is_file(root / path) else _nested(root, path)


def _holds_dependencies(path: Path) -> bool:
    marks = ("pyvenv.cfg", "conda-meta")
    return path.name == "node_modules" or any(os.path.lexists(path / mark) for mark in marks)


def _is_generated_module(path: Path) -> bool:
    return (
        path.suffix in _GENERATED_MODULES
        and path.is_file()
        and path.with_name("__init__.py").is_file()
    )


def _included(root: Path, globs: Sequence[str]) -> Iterator[str]:
    ignored = git_paths(root, "ls-files", *_UNTRACKED, "--ignored") if globs else []
    ignored = [path for path in ignored if not path.startswith(".hillclimb/")]
    for glob in globs:
        found = list(GitIgnoreSpec.from_lines([glob.removeprefix("./")]).match_files(ignored))
        if not found:
            raise ConfigError(f"--include {glob} matches no file that git ignores in {root}.")
        yield from (path for path in map(str, found) if _is_file(root / path))
