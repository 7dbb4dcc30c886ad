"""What `optimize` was told and what it found out, as stored in the problem's folder."""

from pathlib import Path

import msgspec

from hillclimb.sdk import ConfigError

RECIPE = "optimize.json"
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

    @classmethod
    def read(cls, folder: Path) -> "Recipe":
        try:
            return msgspec.json.decode((folder / RECIPE).read_bytes(), type=cls)
        except (OSError, ValueError) as error:
            raise ConfigError(
                f"{folder / RECIPE} cannot be read ({error}). Restore it, or start a new run."
            ) from None
