"""The keys of a problem.yaml, checked against its folder and turned into paths and commands."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath

from hillclimb.errors import ConfigError, did_you_mean
from hillclimb.history.files import Files, stays_inside
from hillclimb.problem.project import Project
from hillclimb.problem.scripts import command_for
from hillclimb.problem.solution import LINKS, WHOLE_FOLDER, SolutionError, read_solution
from hillclimb.problem.spec import ProblemSpec
from hillclimb.settings.document import Document


@dataclass(frozen=True)
class Loader:
    """Each error names the line of the key at fault."""

    folder: Path
    document: Document
    spec: ProblemSpec

    @cached_property
    def solution(self) -> str:
        solution = PurePosixPath(self.spec.solution).as_posix()
        if solution == WHOLE_FOLDER and isinstance(self.spec.baseline, str):
            return solution
        if not stays_inside(solution) or solution.split("/")[0] in LINKS:
            raise self._error(
                "solution", "must be a relative path, like kernel.c or src/, not problem or data."
            )
        return solution

    @property
    def solution_is_folder(self) -> bool:
        spec = self.spec
        return spec.solution.endswith("/") or (
            "solution" in spec.model_fields_set
            and isinstance(spec.baseline, str)
            and self.path("baseline", spec.baseline).is_dir()
        )

    def sample_outputs(self) -> dict[str, Path]:
        named = self.spec.baseline_files
        for name in named:
            if not stays_inside(name) or name.split("/")[0] in LINKS:
                raise self._error("baseline_files", f"needs a plain file name, not {name!r}.")
        paths = {name: self.path("baseline_files", path, "file") for name, path in named.items()}
        return paths if self.spec.baseline is None else {}

    @cached_property
    def project(self) -> Project | None:
        if self.solution != WHOLE_FOLDER:
            return None
        return Project(self.path("baseline", str(self.spec.baseline), "folder"), self.spec.edit)

    def baseline(self) -> Files:
        if not isinstance(self.spec.baseline, str):
            return {}
        path, is_folder = self.path("baseline", self.spec.baseline), self.solution_is_folder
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
            if self.project:
                files = self.project.baseline
            else:
                files = read_solution(path, self.solution, is_folder=is_folder)
        except SolutionError as error:
            raise self._error("baseline", f"cannot be used: {error}") from None
        if not files:
            raise self._error("baseline", f"is empty: {path}. Put the starting code there.")
        return files

    def readable(self) -> tuple[Path, ...]:
        names = (os.path.expandvars(Path(name).expanduser()) for name in self.spec.readable)
        return tuple(self.path("readable", name) for name in names)

    def build(self) -> tuple[str, ...]:
        return self._command("build", self.spec.build) if self.spec.build else ()

    def run(self) -> tuple[str, ...]:
        if not self.spec.score:
            return ()
        if self.spec.run:
            return self._command("run", self.spec.run)
        if not self.solution.endswith(".py"):
            raise self._error("run", f"is missing: say how {self.solution} is built and run.")
        return ("{python}", "{solution}")

    def score(self) -> tuple[str, ...]:
        if self.spec.score:
            if script := next(filter(self._is_a_file, self.spec.score), None):
                self._check_scorer(script)
            return self._command("score", self.spec.score)
        words = self.spec.verifier
        if len(words) == 1 and " " not in words[0]:
            self.path("verifier", words[0], "file")
        return self._command("verifier", words)

    def _check_scorer(self, script: str) -> None:
        if self._is_of_the_solution(script):
            raise self._error(
                "score", f"runs {script}, which agents may rewrite. Move it out of the solution."
            )

    def _command(self, key: str, words: list[str]) -> tuple[str, ...]:
        """Words that name the problem's files become absolute, as a command runs elsewhere.

        Those that name the solution's stay as they are: the problem's copy is the baseline.
        """
        command = [
            str(self.folder / word)
            if self._is_a_file(word) and not self._is_of_the_solution(word)
            else word
            for word in words
        ]
        if len(words) == 1 and " " in words[0] and not self._is_a_file(words[0]):
            raise self._error(key, f"is one word, never split. Write a list: {words[0].split()}")
        if len(words) == 1 and words[0].endswith(".py"):
            if not self._is_of_the_solution(words[0]):
                self.path(key, words[0])
            return ("{python}", *command)
        if command[0] == words[0]:
            return tuple(command)
        if not os.access(command[0], os.X_OK):
            raise self._error(key, f"is not executable. Run: chmod +x {command[0]}")
        return (*command_for(Path(command[0])), *command[1:])

    def _is_a_file(self, word: str) -> bool:
        return os.path.isfile(self.folder / word)  # noqa: PTH113 (Path raises for too long a word)

    def _is_of_the_solution(self, word: str) -> bool:
        if self.solution == WHOLE_FOLDER:
            return os.path.lexists(self.folder / str(self.spec.baseline) / word)
        return PurePosixPath(word).is_relative_to(self.solution)

    def text(self, key: str, named: str | None) -> str:
        path = self.path(key, named) if named else self.folder / f"{key}.md"
        return path.read_text("utf-8-sig", "replace").strip() if path.is_file() else ""

    def path(self, key: str, name: str, kind: str | None = None) -> Path:
        path = self.folder / name
        if not os.path.exists(path):  # noqa: PTH110 (Path.exists raises for prose in place of a name)
            nearest = did_you_mean(name, (entry.name for entry in self.folder.iterdir()))
            raise self._error(key, f"names {name[:80]!r}, which is not in {self.folder}.{nearest}")
        if kind and path.is_dir() != (kind == "folder"):
            raise self._error(key, f"must name a {kind}, and {name} is not one.")
        return path.resolve()

    def _error(self, key: str, fault: str) -> ConfigError:
        return ConfigError(f"{self.document.origin(tuple(key.split('.')))}: {key} {fault}")
