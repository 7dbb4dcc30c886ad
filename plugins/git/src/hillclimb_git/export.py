"""A candidate as a patch, or as a branch. Git itself makes both."""

import re
import shlex
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from hillclimb.sdk import (
    Candidate,
    ConfigError,
    Files,
    HillclimbError,
    RunReader,
    changed_paths,
    short_path,
)

from .git import GitError, git, git_paths, head_of
from .message import commit_message
from .recipe import RECIPE, TREE, Recipe

_FILE, _EXECUTABLE = "100644", "100755"
_OUR_OWN = {"GIT_CONFIG_GLOBAL": "/dev/null", "GIT_CONFIG_NOSYSTEM": "1"}


@dataclass(frozen=True)
class Change:
    """A candidate's files and the baseline's, as far as they differ."""

    before: Files
    after: Files
    tree: Path | None  # the copy of the repository, which has the files' modes

    @classmethod
    def of(cls, reader: RunReader, candidate: Candidate) -> "Change":
        baseline = reader.run.baseline.files if reader.run.baseline else {}
        if not (paths := changed_paths(baseline, candidate.files)):
            raise HillclimbError(
                f"{candidate.candidate_id} is the baseline, so there is no change to give. "
                f"See how the others did with: hillclimb show {short_path(reader.run_dir)}"
            )
        before, after = ({p: f[p] for p in paths if p in f} for f in (baseline, candidate.files))
        folder = _problem_folder(reader)
        return cls(before, after, folder and folder / TREE)

    @property
    def paths(self) -> list[str]:
        return sorted({*self.before, *self.after})

    def mode(self, path: str) -> str:
        if self.tree and path in self.before:
            return _EXECUTABLE if (self.tree / path).stat().st_mode & 0o100 else _FILE
        return _EXECUTABLE if {**self.after, **self.before}[path].startswith("#!") else _FILE


def patch(reader: RunReader, candidate: Candidate) -> str:
    """The change from the baseline, for `git apply`."""
    return _diff(Change.of(reader, candidate), "--binary")


def branch(reader: RunReader, candidate: Candidate, name: str) -> str:
    """Makes the branch with one commit, and returns what to tell the user."""
    run = shlex.quote(short_path(reader.run_dir))
    instead = f"hillclimb best {run} {candidate.candidate_id} --patch | git apply"
    if not (folder := _problem_folder(reader)):
        raise ConfigError(f"Only a run of `hillclimb optimize` has a repository. Try: {instead}")
    recipe, change = Recipe.read(folder), Change.of(reader, candidate)
    repository = _repository(recipe, reader.run_dir)
    _check_name(repository, name)
    obstacles = ["everything, as the repository has no commit"]
    for base in filter(None, (recipe.commit, head_of(repository))):
        with suppress(GitError):  # that commit is gone
            if not (obstacles := _uncommitted(repository, base, recipe, change, reader)):
                break
    if obstacles or not base:
        raise HillclimbError(
            f"Uncommitted work is in the way of a branch: the search started from a working tree "
            f"that no commit matches, in {', '.join(obstacles[:10])}. Commit that work as it was "
            f"and try again, or apply the change to your working tree with:\n  {instead}"
        )
    modes = {path: mode for path, (mode, _) in _entries(repository, base).items()}
    tree = _tree(repository, base, change.after, change, modes, convert=True)
    message = commit_message(reader, candidate, folder, _diff(change, "--stat=72"))
    commit = git(
        repository, "commit-tree", tree, "-p", base, stdin=message, env=_identity(repository)
    )
    git(repository, "update-ref", "-m", "hillclimb best", f"refs/heads/{name}", commit.strip(), "")
    return f"Made the branch {name} on top of {base[:10]}, in {repository}:\n\n{message}"


def _problem_folder(reader: RunReader) -> Path | None:
    """None for a run that `optimize` did not start. One made by `rescore` shares the old one's."""
    record = reader.run.problem
    places = (record.relative_source, record.source) if record else ()
    folders = (reader.run_dir / place for place in places if place)
    return next((folder for folder in folders if (folder / RECIPE).is_file()), None)


def _repository(recipe: Recipe, run_dir: Path) -> Path:
    """A run that lies in a repository belongs to it, also after both were moved or copied."""
    runs = run_dir.resolve().parent
    if runs.name == ".hillclimb" and (runs.parent / ".git").exists():
        return runs.parent
    if not Path(recipe.repository).is_dir():
        raise ConfigError(f"The repository is no longer at {recipe.repository}. Use --patch.")
    return Path(recipe.repository)


def _check_name(repository: Path, name: str) -> None:
    try:
        if name.startswith("-") or name == "HEAD":
            raise GitError
        git(repository, "check-ref-format", f"refs/heads/{name}")
    except GitError:
        raise ConfigError(f"{name!r} cannot be the name of a branch. Choose another.") from None
    if git(repository, "for-each-ref", f"refs/heads/{name}"):
        raise ConfigError(f"The branch {name} already exists. Choose another name.")


def _uncommitted(
    repository: Path, base: str, recipe: Recipe, change: Change, reader: RunReader
) -> list[str]:
    """The files that the change touches, or may rest on, and that the commit has otherwise."""
    assert reader.run.baseline and change.tree and recipe.expected
    baseline, committed = reader.run.baseline.files, _entries(repository, base)
    loaded, written = {*recipe.expected.modules}, "\n".join(change.after.values())

    def matters(path: str) -> bool:
        is_idle_module = bool(loaded) and path.endswith(".py") and path not in loaded
        return not is_idle_module or bool(re.search(rf"\b{re.escape(Path(path).stem)}\b", written))

    paths = sorted({*change.paths, *filter(matters, baseline)})
    with TemporaryDirectory() as scratch:  # git compares as it would on `git add`, with its filters
        env = {"GIT_INDEX_FILE": f"{scratch}/index", "GIT_WORK_TREE": str(change.tree)}
        env["GIT_DIR"] = git(repository, "rev-parse", "--absolute-git-dir").removesuffix("\n")
        git(change.tree, "read-tree", base, env=env)
        differing = git(change.tree, "diff", "-z", "--name-only", "--no-renames", env=env)
    modified = {*differing.split("\0")}
    return [p for p in paths if p in modified or (p in baseline) != (p in committed)]


def _entries(repository: Path, commit: str) -> dict[str, tuple[str, str]]:
    """The mode and the object of each path."""
    lines = (line.split("\t", 1) for line in git_paths(repository, "ls-tree", "-r", commit))
    return {path: (about.split()[0], about.split()[2]) for about, path in lines}


def _tree(
    repository: Path,
    base: str | None,
    files: Files,
    change: Change,
    modes: Mapping[str, str],
    *,
    convert: bool,
) -> str:
    """The base's tree with these files in place of the changed ones, through an index of its own.

    To `convert` is to treat line ends and filters as `git add` would.
    """
    with TemporaryDirectory() as scratch:
        env = {"GIT_INDEX_FILE": f"{scratch}/index"}
        git(repository, "read-tree", base or "--empty", env=env)
        gone = "".join(f"{path}\0" for path in change.paths if path not in files)
        git(repository, "update-index", "--force-remove", "-z", "--stdin", stdin=gone, env=env)
        for path, text in files.items():
            how = f"--path={path}" if convert else "--no-filters"
            blob = git(repository, "hash-object", "-w", how, "--stdin", stdin=text, env=env).strip()
            entry = f"{modes.get(path) or change.mode(path)},{blob},{path}"
            git(repository, "update-index", "--add", "--cacheinfo", entry, env=env)
        return git(repository, "write-tree", env=env).strip()


def _diff(change: Change, option: str) -> str:
    """In a repository of its own, so that no setting of the user's changes the form."""
    with TemporaryDirectory() as folder:
        scratch = Path(folder)
        git(scratch, "init", "--quiet", "--template=", env=_OUR_OWN)
        sides = (change.before, change.after)
        trees = [_tree(scratch, None, files, change, {}, convert=False) for files in sides]
        return git(scratch, "diff-tree", "-r", option, *trees, env=_OUR_OWN)


def _identity(repository: Path) -> dict[str, str]:
    """The user's own, if git knows one."""
    with suppress(GitError):
        git(repository, "var", "GIT_COMMITTER_IDENT")
        git(repository, "var", "GIT_AUTHOR_IDENT")
        return {}
    parts = {"NAME": "hillclimb", "EMAIL": "hillclimb@localhost"}
    return {f"GIT_{who}_{part}": parts[part] for who in ("AUTHOR", "COMMITTER") for part in parts}
