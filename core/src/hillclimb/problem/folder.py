"""A problem, read from its folder and checked."""

import os
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from hillclimb.errors import ConfigError, did_you_mean
from hillclimb.history.files import Files, stays_inside
from hillclimb.problem.bundle import bundled_problems
from hillclimb.problem.solution import SolutionError, read_solution
from hillclimb.problem.spec import ProblemSpec
from hillclimb.settings.document import Document, read_document
from hillclimb.settings.model import validate

LINKS = ("problem", "data")  # beside the solution, in every working folder


@dataclass(frozen=True)
class Problem:
    folder: Path
    spec: ProblemSpec
    description: str
    contract: str
    solution: str  # the file's or folder's path inside a candidate's folder
    solution_is_folder: bool
    baseline_files: Files  # empty when the baseline is a number, or absent
    data_dir: Path
    private: tuple[Path, ...]
    holdout_inputs: tuple[Path, ...]
    # Commands, with placeholders. A one-step verifier is a `score` with no `run`.
    run: tuple[str, ...]
    score: tuple[str, ...]

    @property
    def name(self) -> str:
        return self.spec.problem_id or self.folder.name

    @property
    def is_bundled(self) -> bool:
        return bundled_problems().get(self.folder.name) == self.folder

    @property
    def baseline_score(self) -> float | None:
        """A baseline that is only a number."""
        return self.spec.baseline if isinstance(self.spec.baseline, float) else None

    def solution_at(self, path: Path) -> Files:
        """A user's solution: its file or folder, or a folder that holds it, as `best` writes."""
        path = path / self.solution if (path / self.solution).exists() else path
        try:
            files = read_solution(path.resolve(), self.solution, is_folder=self.solution_is_folder)
        except SolutionError as error:
            raise ConfigError(str(error)) from None
        if not files:
            kind = "folder" if self.solution_is_folder else "file"
            raise ConfigError(f"{path} is not a solution: give a {kind} like {self.solution}.")
        return files


def load_problem(source: str | os.PathLike[str]) -> Problem:
    """From a folder, or by the name of a bundled problem."""
    folder = _find(os.fspath(source))
    document = read_document(folder / "problem.yaml")
    return _Loader(folder, document, validate(ProblemSpec, document.data, document)).problem()


def _find(source: str) -> Path:
    path = Path(source).expanduser().resolve()
    folder = path.parent if path.name == "problem.yaml" else path
    bundled = bundled_problems()
    if (folder / "problem.yaml").is_file():
        return folder
    if source.lower() in bundled:
        return bundled[source.lower()]
    if folder.is_dir():
        raise ConfigError(
            f"{folder} is not a problem: it has no problem.yaml. "
            f"`hillclimb init DIR` makes a folder to start from."
        )
    raise ConfigError(
        f"{source} is neither a folder nor a bundled problem ({', '.join(bundled)})."
        + did_you_mean(source, bundled)
    )


@dataclass(frozen=True)
class _Loader:
    folder: Path
    document: Document
    spec: ProblemSpec

    def problem(self) -> Problem:
        spec = self.spec
        solution = PurePosixPath(spec.solution).as_posix()
        if not stays_inside(solution) or solution.split("/")[0] in LINKS:
            raise self._error(
                "solution", "must be a relative path, like kernel.c or src/, not problem or data."
            )
        baseline = self._path("baseline", spec.baseline) if isinstance(spec.baseline, str) else None
        is_folder = spec.solution.endswith("/") or bool(
            baseline and baseline.is_dir() and "solution" in spec.model_fields_set
        )
        data_dir = self.folder / "data"
        return Problem(
            folder=self.folder,
            spec=spec,
            description=self._text("description", spec.description),
            contract=self._text("contract", spec.contract),
            solution=solution,
            solution_is_folder=is_folder,
            baseline_files=self._baseline(baseline, solution, is_folder) if baseline else {},
            data_dir=self._path(
                "data_dir", spec.data_dir or ("data" if data_dir.is_dir() else ".")
            ),
            private=tuple(self._path("private", path) for path in spec.private),
            holdout_inputs=tuple(self._path("holdout_inputs", p) for p in spec.holdout_inputs),
            run=self._run(solution) if spec.score else (),
            score=self._command("score", spec.score) if spec.score else self._verifier(),
        )

    def _baseline(self, path: Path, solution: str, is_folder: bool) -> Files:
        if path.is_dir() != is_folder:
            raise self._error(
                "baseline",
                f"and the solution ({self.spec.solution}) must both be files or both folders. "
                f"For a folder, write `solution: src/`.",
            )
        try:
            files = read_solution(path, solution, is_folder=is_folder)
        except SolutionError as error:
            raise self._error("baseline", f"cannot be used: {error}") from None
        if not files:
            raise self._error("baseline", f"is empty: {path}. Put the starting code there.")
        return files

    def _run(self, solution: str) -> tuple[str, ...]:
        if self.spec.run:
            return self._command("run", self.spec.run)
        if not solution.endswith(".py"):
            raise self._error("run", f"is missing: say how {solution} is built and run.")
        return ("{python}", "{solution}")

    def _verifier(self) -> tuple[str, ...]:
        self._path("verifier", self.spec.verifier)
        return self._command("verifier", [self.spec.verifier])

    def _command(self, key: str, words: list[str]) -> tuple[str, ...]:
        """Words that name the problem's files become absolute, as a command runs elsewhere."""
        solution = PurePosixPath(self.spec.solution).as_posix()
        command = [
            str(self.folder / word)
            if word != solution and os.path.isfile(self.folder / word)  # noqa: PTH113 (too long a word)
            else word
            for word in words
        ]
        if len(words) == 1 and " " in words[0] and command == words:
            raise self._error(key, f"is one word, never split. Write a list: {words[0].split()}")
        if len(words) == 1 and words[0].endswith(".py"):
            if words[0] != solution:
                self._path(key, words[0])
            return ("{python}", *command)
        if command[0] != words[0] and not os.access(command[0], os.X_OK):
            raise self._error(key, f"is not executable. Run: chmod +x {command[0]}")
        return tuple(command)

    def _text(self, key: str, named: str | None) -> str:
        path = self._path(key, named) if named else self.folder / f"{key}.md"
        return path.read_text("utf-8-sig", "replace").strip() if path.is_file() else ""

    def _path(self, key: str, name: str) -> Path:
        path = self.folder / name
        if not os.path.exists(path):  # noqa: PTH110 (Path.exists raises for prose in place of a name)
            nearest = did_you_mean(name, (entry.name for entry in self.folder.iterdir()))
            raise self._error(key, f"names {name[:80]!r}, which is not in {self.folder}.{nearest}")
        return path.resolve()

    def _error(self, key: str, fault: str) -> ConfigError:
        return ConfigError(f"{self.document.origin((key,))}: {key} {fault}")
