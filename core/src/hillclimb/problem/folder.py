"""A problem, read from its folder and checked."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from typing import Any

from hillclimb.errors import ConfigError, did_you_mean
from hillclimb.history.files import Files, stays_inside
from hillclimb.problem import openevolve
from hillclimb.problem.bundle import bundled_problems
from hillclimb.problem.original import in_our_words
from hillclimb.problem.scripts import command_for
from hillclimb.problem.solution import SolutionError, read_solution
from hillclimb.problem.spec import ProblemSpec
from hillclimb.settings.document import Document, KeyPath, canonical, read_document
from hillclimb.settings.model import validate

LINKS = ("problem", "data")  # beside the solution, in every working folder
_LEAVE_SCORES_ALONE = {"task", "requirements", "pass_env"}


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
    tests: tuple[str, ...] = ()
    tests_dir: Path | None = None
    requirements: Path | None = None
    sample_outputs: Mapping[str, Path] = field(default_factory=dict)  # where no baseline is given
    hidden: tuple[Path, ...] = ()  # files with secrets, which no program may read
    written: Document = field(default_factory=Document)  # the keys, as the folder gives them
    overrides: Mapping[str, Any] = field(default_factory=dict)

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

    def keeps_secret(self, path: Path) -> bool:
        """Whether the path leads into a private or holdout one."""
        return any(map(path.resolve().is_relative_to, (*self.private, *self.holdout_inputs)))

    def sample_files(self) -> Files:
        return {
            name: path.read_bytes().decode("utf-8", "surrogateescape")
            for name, path in self.sample_outputs.items()
        }

    def overridden(self, keys: Mapping[str, Any]) -> "Problem":
        """With these keys, the setting `problem`, in place of the folder's."""
        if keys == self.overrides:
            return self
        origins: dict[KeyPath, str] = {(canonical(key),): "The setting `problem`" for key in keys}
        problem = _load(self.folder, self.written | Document(dict(keys), origins), self.hidden)
        return replace(problem, written=self.written, overrides=keys)

    def paths(self) -> list[Path]:
        """All that scoring reads: the folder, and what its keys and links name outside it."""
        words = (word for word in (*self.run, *self.score) if word.startswith(f"{self.folder}/"))
        links = filter(Path.is_symlink, self.folder.iterdir())
        named = (self.folder, self.data_dir, self.tests_dir, self.requirements, *links)
        paths = (*filter(None, named), *self.private, *self.holdout_inputs, *map(Path, words))
        real = sorted({path.resolve() for path in paths if path.exists()})
        return [path for path in real if not any(outer in path.parents for outer in real)]

    def under(self, root: Path) -> "Problem":
        """The problem on a machine where each of its `paths` has been copied below `root`."""

        def moved(path: Path) -> Path:
            return root / path.relative_to("/")

        def command(words: tuple[str, ...]) -> tuple[str, ...]:
            return tuple(f"{root}{w}" if w.startswith(f"{self.folder}/") else w for w in words)

        return replace(
            self,
            folder=moved(self.folder),
            data_dir=moved(self.data_dir),
            private=tuple(map(moved, self.private)),
            holdout_inputs=tuple(map(moved, self.holdout_inputs)),
            run=command(self.run),
            score=command(self.score),
            tests_dir=self.tests_dir and moved(self.tests_dir),
            requirements=self.requirements and moved(self.requirements),
        )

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
    hidden = (folder / ".env",)
    if (folder / "problem.yaml").is_file():
        return _load(folder, in_our_words(read_document(folder / "problem.yaml"), folder), hidden)
    return _load(folder, openevolve.keys_of(folder), (*hidden, *openevolve.key_files(folder)))


def check_same_scoring(before: Mapping[str, Any], now: Mapping[str, Any]) -> None:
    """Refuses a change of the setting `problem` after which scores would not compare."""
    keys = (key for key in {**before, **now} if canonical(key) not in _LEAVE_SCORES_ALONE)
    if changed := [f"problem.{key}" for key in keys if before.get(key) != now.get(key)]:
        raise ConfigError(
            f"{', '.join(changed)} cannot change within a run: new scores would not compare with "
            f"the old. Start a new run from this one's best, with --set problem.baseline=PATH."
        )


def _load(folder: Path, document: Document, hidden: tuple[Path, ...]) -> Problem:
    problem = _Loader(folder, document, validate(ProblemSpec, document.data, document)).problem()
    return replace(problem, hidden=hidden, written=document)


def _find(source: str) -> Path:
    path = Path(source).expanduser().resolve()
    folder = path.parent if path.name == "problem.yaml" else path
    bundled = bundled_problems()
    if (folder / "problem.yaml").is_file() or (folder / openevolve.EVALUATOR).is_file():
        return folder
    if source.lower() in bundled:
        return bundled[source.lower()]
    if folder.is_dir():
        raise ConfigError(
            f"{folder} is not a problem: it has no problem.yaml, nor OpenEvolve's evaluator.py. "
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
        data_dir, tests = self.folder / "data", spec.unit_tests
        return Problem(
            folder=self.folder,
            spec=spec,
            description=f"{spec.task}\n\n{self._text('description', spec.description)}".strip(),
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
            tests=tuple(tests.command) if tests else (),
            tests_dir=self._path("unit_tests.root", tests.root, "folder") if tests else None,
            requirements=self._path("requirements", name, "file")
            if (name := spec.requirements)
            else None,
            sample_outputs=self._sample_outputs(),
        )

    def _sample_outputs(self) -> dict[str, Path]:
        named = self.spec.baseline_files
        for name in named:
            if not stays_inside(name) or name.split("/")[0] in LINKS:
                raise self._error("baseline_files", f"needs a plain file name, not {name!r}.")
        paths = {name: self._path("baseline_files", path, "file") for name, path in named.items()}
        return paths if self.spec.baseline is None else {}

    def _baseline(self, path: Path, solution: str, is_folder: bool) -> Files:
        if path.is_dir() != is_folder:
            raise self._error(
                "baseline",
                f"and the solution ({self.spec.solution}) must both be files or both folders. "
                f"For a folder, write `solution: src/`.",
            )
        for name in (*self.spec.private, *self.spec.holdout_inputs):
            if (self.folder / name).resolve().is_relative_to(path):
                raise self._error("baseline", f"holds {name}, which agents must not see. Move it.")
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
        words = self.spec.verifier
        if len(words) == 1 and " " not in words[0]:
            self._path("verifier", words[0], "file")
        return self._command("verifier", words)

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
        if command[0] == words[0]:
            return tuple(command)
        if not os.access(command[0], os.X_OK):
            raise self._error(key, f"is not executable. Run: chmod +x {command[0]}")
        return (*command_for(Path(command[0])), *command[1:])

    def _text(self, key: str, named: str | None) -> str:
        path = self._path(key, named) if named else self.folder / f"{key}.md"
        return path.read_text("utf-8-sig", "replace").strip() if path.is_file() else ""

    def _path(self, key: str, name: str, kind: str | None = None) -> Path:
        path = self.folder / name
        if not os.path.exists(path):  # noqa: PTH110 (Path.exists raises for prose in place of a name)
            nearest = did_you_mean(name, (entry.name for entry in self.folder.iterdir()))
            raise self._error(key, f"names {name[:80]!r}, which is not in {self.folder}.{nearest}")
        if kind and path.is_dir() != (kind == "folder"):
            raise self._error(key, f"must name a {kind}, and {name} is not one.")
        return path.resolve()

    def _error(self, key: str, fault: str) -> ConfigError:
        return ConfigError(f"{self.document.origin(tuple(key.split('.')))}: {key} {fault}")
