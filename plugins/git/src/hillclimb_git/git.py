"""Running git."""

import os
import subprocess
from collections.abc import Mapping
from pathlib import Path

from hillclimb.sdk import ConfigError

# Inside a hook or `git rebase --exec`, these would turn every command to another repository.
_LOCATIONS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY")
# Half of a split index would be written into the user's .git, wherever the other half lies.
_OPTIONS = ("--no-optional-locks", "--literal-pathspecs", "-c", "core.splitIndex=false")


class GitError(ConfigError):
    """Its message is what git printed."""


def git(folder: Path, *args: str, stdin: str = "", env: Mapping[str, str] | None = None) -> str:
    """Texts pass through byte for byte, in the form that solutions have."""
    inherited = {name: value for name, value in os.environ.items() if name not in _LOCATIONS}
    try:
        done = subprocess.run(
            ["git", *_OPTIONS, "-C", folder, *args],
            input=stdin.encode("utf-8", "surrogateescape"),
            capture_output=True,
            env={**inherited, **(env or {})},
        )
    except FileNotFoundError:
        raise ConfigError("This needs git, which is not on PATH. Install it.") from None
    if done.returncode:
        raise GitError(done.stderr.decode("utf-8", "replace").strip().removeprefix("fatal: "))
    return done.stdout.decode("utf-8", "surrogateescape")


def git_paths(folder: Path, command: str, *args: str) -> list[str]:
    return git(folder, command, "-z", *args).split("\0")[:-1]


def head_of(repository: Path) -> str | None:
    """None before the first commit."""
    try:
        return git(repository, "rev-parse", "--verify", "HEAD^{commit}").strip()
    except GitError:
        return None
