"""What `optimize` was told and what it found out, as stored in the problem's folder."""

import os
from hashlib import sha256
from pathlib import Path

import msgspec

from hillclimb.sdk import ConfigError

# A run is pinned to the first, so it has only what decides a score. The second has all.
MARKER, RECIPE = "optimize.json", "recipe.json"
TREE = ".tree"  # with a dot, so that the user's test runner and linter pass over it


class Python(msgspec.Struct, frozen=True):
    """The interpreter that the commands use, and how it finds the repository's code."""

    executable: str = ""
    roots: list[str] = []  # folders of the repository to put on the module path
    folders: list[str] = []  # its installation and its packages


class Expected(msgspec.Struct, frozen=True):
    """What the baseline did."""

    seconds: float
    output: list[list[str | None]]  # see `output.repeatable_part`
    output_order_varies: bool
    tests_passed: int | None  # None if the tests printed nothing
    modules: list[str]  # the Python files that the benchmark loaded


class Recipe(msgspec.Struct, frozen=True, kw_only=True):
    repository: str
    commit: str | None
    bench: str
    test: str | None = None
    build: str | None = None
    profile: str | None = None
    metric: str | None = None
    goal: str = "min"
    edit: list[str]  # patterns, as in .gitignore
    include: list[str]  # patterns of ignored files that are copied too
    linked: list[str]  # installed dependencies in the repository, which each copy links to
    readable: list[str]  # what the commands name outside the repository
    environment: dict[str, str]  # as it was at the start, so that any shell can resume
    python: Python
    expected: Expected | None = None  # None until the preflight has run

    @property
    def commands(self) -> dict[str, str]:
        """In the order that they run."""
        given = {"build": self.build, "test": self.test, "bench": self.bench}
        return {name: command for name, command in given.items() if command}

    def write(self, folder: Path) -> None:
        (folder / RECIPE).write_bytes(msgspec.json.encode(self))
        scoring = {**self.commands, "metric": self.metric, "goal": self.goal}
        if self.expected:  # the tree is final
            scoring["files"] = _digest(folder / TREE)
        (folder / MARKER).write_bytes(msgspec.json.format(msgspec.json.encode(scoring)))

    @classmethod
    def read(cls, folder: Path) -> "Recipe":
        try:
            return msgspec.json.decode((folder / RECIPE).read_bytes(), type=cls)
        except (OSError, ValueError) as error:
            raise ConfigError(
                f"{folder / RECIPE} cannot be read ({error}). Restore it, or start a new run."
            ) from None


def _digest(tree: Path) -> str:
    digest = sha256()
    for path in sorted(str(path) for path in tree.rglob("*") if path.is_file()):
        digest.update(os.fsencode(path.removeprefix(str(tree))) + b"\0" + Path(path).read_bytes())
    return digest.hexdigest()[:32]
