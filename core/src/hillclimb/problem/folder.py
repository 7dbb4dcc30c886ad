"""A problem, read from its folder and checked."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hillclimb import registry
from hillclimb.errors import ConfigError, did_you_mean
from hillclimb.history.files import Files
from hillclimb.problem.formats import ProblemFormat, format_of, installed_formats
from hillclimb.problem.installed import InstalledProblem, installed_problem
from hillclimb.problem.loader import Loader
from hillclimb.problem.original import in_our_words
from hillclimb.problem.project import Project
from hillclimb.problem.solution import LINKS, MAX_BASELINE_MB, SolutionError, read_solution
from hillclimb.problem.spec import ProblemSpec
from hillclimb.settings.document import Document, KeyPath, canonical, read_document
from hillclimb.settings.model import validate

if TYPE_CHECKING:
    from hillclimb.problem.pinned import Pin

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
    build: tuple[str, ...] = ()
    tests: tuple[str, ...] = ()
    baseline_path: Path | None = None
    readable: tuple[Path, ...] = ()  # what the key of that name adds, on every machine
    tests_dir: Path | None = None
    requirements: Path | None = None
    sample_outputs: Mapping[str, Path] = field(default_factory=dict)  # where no baseline is given
    hidden: tuple[Path, ...] = ()  # files with secrets, which no program may read
    written: Document = field(default_factory=Document)  # the keys, as the folder gives them
    overrides: Mapping[str, Any] = field(default_factory=dict)
    installed: InstalledProblem | None = None  # if it was named by its id
    format: ProblemFormat | None = None  # if the folder is another tool's
    project: Project | None = None  # if the solution is the editable files of a whole folder
    pin: "Pin | None" = field(default=None, compare=False)  # in a run, to notice changed files

    @property
    def name(self) -> str:
        return self.spec.problem_id or (self.installed.name if self.installed else self.folder.name)

    @property
    def sandbox_optional(self) -> bool:
        return bool(self.installed and self.installed.sandbox_optional)

    @property
    def baseline_score(self) -> float | None:
        """A baseline that is only a number."""
        return self.spec.baseline if isinstance(self.spec.baseline, float) else None

    @property
    def links(self) -> dict[str, Path]:
        """What lies beside the solution in a working folder. A project has its own layout."""
        return {} if self.project else dict(zip(LINKS, (self.folder, self.data_dir), strict=True))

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
        problem = _with_overrides(self.folder, self.format or self.written, keys)
        return replace(problem, installed=self.installed)

    def check_same_scoring(self, before: Mapping[str, Any], now: Mapping[str, Any]) -> None:
        """Refuses a change of the setting `problem` after which scores would not compare."""
        if self.format:
            before, now = (self.format.scoring_keys(self.folder, keys) for keys in (before, now))
        keys = (key for key in {**before, **now} if canonical(key) not in _LEAVE_SCORES_ALONE)
        if changed := [f"problem.{key}" for key in keys if before.get(key) != now.get(key)]:
            raise ConfigError(
                f"{', '.join(changed)} cannot change within a run: new scores would not compare "
                f"with the old. Start a new run from this one's best, with --set "
                f"problem.baseline=PATH."
            )

    def paths(self) -> list[Path]:
        """All that scoring reads: the folder, and what its keys and links name outside it."""
        commands = (*self.build, *self.run, *self.score)
        words = (word for word in commands if word.startswith(f"{self.folder}/"))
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
            build=command(self.build),
            run=command(self.run),
            score=command(self.score),
            project=self.project and Project(moved(self.project.folder), self.spec.edit),
            tests_dir=self.tests_dir and moved(self.tests_dir),
            requirements=self.requirements and moved(self.requirements),
            baseline_path=self.baseline_path and moved(self.baseline_path),
            hidden=(*self.hidden, *map(moved, self.hidden)),
            pin=None,  # a copy does not change
        )

    def solution_in(
        self,
        folder: Path,
        start: Files,
        max_mb: int = MAX_BASELINE_MB,
        touched: Mapping[str, bool] | None = None,
    ) -> Files:
        """From a working folder that began with the files `start`. Raises SolutionError."""
        path = folder / self.solution
        if path.parent.resolve() != path.parent:  # a link could lead to a private file
            return {}
        return read_solution(
            path,
            self.solution,
            is_folder=self.solution_is_folder,
            inherited=start,
            max_mb=max_mb,
            touched=touched,
            may_hold=self.project.may_hold if self.project else None,
        )

    def solution_at(self, path: Path) -> Files:
        """A user's solution: its file or folder, or a folder that holds it, as `best` writes."""
        path = (path / self.solution if (path / self.solution).exists() else path).resolve()
        try:
            if self.project:
                files = self.solution_in(path, self.baseline_files) if path.is_dir() else {}
            else:
                files = read_solution(path, self.solution, is_folder=self.solution_is_folder)
        except SolutionError as error:
            raise ConfigError(str(error)) from None
        if not files:
            kind = "folder" if self.solution_is_folder else "file"
            like = self.project.folder if self.project else self.solution
            raise ConfigError(f"{path} is not a solution: give a {kind} like {like}.")
        return files


def load_problem(
    source: str | os.PathLike[str], overrides: Mapping[str, Any] | None = None
) -> Problem:
    """From a folder, or by the name of an installed problem, with the setting `problem`."""
    source, overrides = os.fspath(source), overrides or {}
    path = Path(source).expanduser().resolve()
    if problem := _read_folder(path.parent if path.name == "problem.yaml" else path, overrides):
        return problem
    if registry.find("problem", source):
        installed = installed_problem(source)
        if problem := _read_folder(path := installed.folder, overrides):
            return replace(problem, installed=installed)
    raise _not_a_problem(source, path)


def folder_of(source: str) -> Path:
    """Where a problem would be found, without reading it."""
    path = Path(source).expanduser().resolve()
    if not path.exists() and registry.find("problem", source):
        return installed_problem(source).folder
    return path.parent if path.name == "problem.yaml" else path


def _read_folder(folder: Path, overrides: Mapping[str, Any]) -> Problem | None:
    if (folder / "problem.yaml").is_file():
        written = in_our_words(read_document(folder / "problem.yaml"), folder)
        return _with_overrides(folder, written, overrides)
    reader = format_of(folder, overrides)
    return _with_overrides(folder, reader, overrides) if reader else None


def _with_overrides(
    folder: Path, source: Document | ProblemFormat, overrides: Mapping[str, Any]
) -> Problem:
    """`source` is the folder's problem.yaml, or the format that stands in for it."""
    origins: dict[KeyPath, str] = {(canonical(key),): "The setting `problem`" for key in overrides}
    given, hidden, reader = Document(dict(overrides), origins), [folder / ".env"], None
    if isinstance(source, ProblemFormat):
        reader, source = source, source.problem_keys(folder, given)
        hidden += reader.secret_files(folder)
        given = Document({k: v for k, v in overrides.items() if k not in reader.file_keys}, origins)
    problem = _load(folder, source | given, tuple(hidden))
    return replace(problem, written=source, overrides=overrides, format=reader)


def _load(folder: Path, document: Document, hidden: tuple[Path, ...]) -> Problem:
    spec = validate(ProblemSpec, document.data, document)
    load, tests, requirements = Loader(folder, document, spec), spec.unit_tests, spec.requirements
    data_dir = spec.data_dir or ("data" if (folder / "data").is_dir() else ".")
    return Problem(
        folder=folder,
        spec=spec,
        solution=load.solution,
        solution_is_folder=load.solution_is_folder,
        description=f"{spec.task}\n\n{load.text('description', spec.description)}".strip(),
        contract=load.text("contract", spec.contract),
        baseline_files=load.baseline(),
        data_dir=load.path("data_dir", data_dir),
        private=tuple(load.path("private", path) for path in spec.private),
        holdout_inputs=tuple(load.path("holdout_inputs", path) for path in spec.holdout_inputs),
        baseline_path=load.path("baseline", spec.baseline)
        if isinstance(spec.baseline, str)
        else None,
        readable=load.readable(),
        build=load.build(),
        run=load.run(),
        score=load.score(),
        tests=tuple(tests.command) if tests else (),
        tests_dir=load.path("unit_tests.root", tests.root, "folder") if tests else None,
        requirements=load.path("requirements", requirements, "file") if requirements else None,
        sample_outputs=load.sample_outputs(),
        hidden=hidden,
        project=load.project,
        written=document,
    )


def _not_a_problem(source: str, path: Path) -> ConfigError:
    markers = ["problem.yaml", *(reader.marker for reader in installed_formats() if reader.marker)]
    if path.is_file():
        return ConfigError(
            f"{source} is a file. Give the folder that has its {' or '.join(markers)}, or make one "
            f"with `hillclimb init DIR`."
        )
    if path.is_dir():
        return ConfigError(
            f"{path} is not a problem: it has no {', nor '.join(markers)}. "
            f"`hillclimb init DIR` makes a folder to start from. Another tool's folder needs the "
            f"plugin that reads its format (installed: "
            f"{', '.join(registry.installed_ids('format')) or 'none'}); `pip install .` in "
            f"hillclimb's checkout brings those that come with it."
        )
    names = registry.installed_ids("problem")
    return ConfigError(
        f"{source} is neither a folder nor a bundled problem ({', '.join(names) or 'none'})."
        + (registry.how_to_install("problem", source) or did_you_mean(source, names))
    )
