"""One run of the problem's verifier on one solution."""

import fcntl
import json
import os
import re
import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from importlib import resources
from pathlib import Path
from statistics import median
from tempfile import gettempdir
from typing import Literal

from hillclimb.attempt.workspace import Workspace, remove
from hillclimb.errors import Cancelled
from hillclimb.history.files import Files
from hillclimb.problem.packages import Packages
from hillclimb.problem.result import Measurement, read_result
from hillclimb.problem.solution import read_regular_file
from hillclimb.redaction import SECRET_NAME
from hillclimb.sandbox import Access, ProcessResult, allowed_environment

Split = Literal["validation", "holdout"]

RESULT = "eval_result.json"
TESTS = "unit_tests"
MAX_OUTPUT_FILE_MB = 256
_THREAD_COUNTS = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMEXPR_NUM_THREADS",
)


class Verifier:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._problem = workspace.problem
        self._environment = _environment(workspace)
        self._packages = Packages(workspace.problem, workspace.interpreter)

    def check(self) -> None:
        """Raises MissingPackage if no solution could be scored."""
        self._packages.check()

    def measure(self, files: Files, replicate: int = 0, split: Split = "validation") -> Measurement:
        """Raises MissingPackage if the verifier, not the solution, lacked a package."""
        with self._turn():
            measurement = self._replicates(files, replicate, split)
            if self._problem.tests and not (measurement.error or replicate or split == "holdout"):
                measurement = self._unit_tests(files) or measurement
        self._workspace.check_disk(measurement.feedback if measurement.error else "")
        if error := measurement.error:
            cure = self._packages.explain(f"{measurement.feedback}\n{error}", files)
            return replace(measurement, error=f"{error.rstrip('.')}.{cure}" if cure else error)
        return measurement

    def _replicates(self, files: Files, replicate: int, split: Split) -> Measurement:
        count = self._problem.spec.evaluation.n_replicates
        runs: list[tuple[float, Measurement]] = []
        for seed in range(replicate * count, (replicate + 1) * count):
            env = {"HILLCLIMB_SPLIT": str(split)}
            if seed or count > 1:
                env["HILLCLIMB_REPLICATE_SEED"] = env["HILLCLIMB_TRIAL_SEED"] = str(seed)
            with self._workspace.folder(files) as folder:
                run = self._steps(folder, files, env, split)
            if run.score is None:
                return run
            runs.append((run.score, run))
        runs.sort(key=lambda pair: pair[0])
        return replace(runs[count // 2][1], score=median(score for score, _ in runs))

    def _steps(self, folder: Path, files: Files, env: dict[str, str], split: Split) -> Measurement:
        problem, spec = self._problem, self._problem.spec
        shown = problem.holdout_inputs if split == "holdout" else ()
        if problem.run:
            ran = self._run(problem.run, folder, env, spec.time_limit_s, shown)
            if ran.exit_code or ran.exceeded:
                return _failure("The solution", ran)
            # The scorer sees what the solution wrote, but nothing that it forged or redirected.
            self._workspace.restore(folder)
            remove(folder / RESULT)
        command = [*problem.score, *(["--holdout"] if split == "holdout" else [])]
        seconds = None if problem.run else spec.time_limit_s
        scored = self._run(command, folder, env, seconds, (*shown, *problem.private))
        if scored.exit_code or scored.exceeded:
            return _failure("The verifier", scored)
        result = read_result(folder / RESULT, report=spec.report.enabled)
        feedback = self._workspace.portable(result.feedback, folder) or _tail(scored, 1500)
        error = result.error and self._workspace.portable(result.error, folder)
        return replace(result, error=error, feedback=feedback, outputs=self._outputs(folder))

    def _unit_tests(self, files: Files) -> Measurement | None:
        """Their failure, if any. A fresh folder, so that the solution has prepared nothing."""
        with self._workspace.folder(files) as folder:
            shutil.copytree(str(self._problem.tests_dir), folder / TESTS, dirs_exist_ok=True)
            tests = str(folder / TESTS)
            env = {"HILLCLIMB_SPLIT": "tests", "HILLCLIMB_TESTS": tests, "PYTHONPATH": str(folder)}
            ran = self._run(self._problem.tests, folder, env, None, ())
        return _failure("The unit tests", ran) if ran.exit_code or ran.exceeded else None

    def _run(
        self,
        command: Sequence[str],
        folder: Path,
        env: dict[str, str],
        seconds: float | None,
        shown: tuple[Path, ...],
    ) -> ProcessResult:
        """`shown` are those of the private and holdout paths that this step may read."""
        problem = self._problem
        solution, result = str(folder / problem.solution), str(folder / RESULT)
        env = self._environment | env | {"HILLCLIMB_SOLUTION": solution, "HILLCLIMB_RESULT": result}
        values = {
            "{python}": self._workspace.interpreter.path,
            "{engine_python}": sys.executable,
            "{hillclimb}": str(Path(__file__).parents[1]),
            "{solution}": solution,
            "{result}": result,
            "{tests}": str(folder / TESTS),
        }
        words = (re.sub(r"\{package:(\w+)\}", _package_folder, word) for word in command)
        argv = [re.sub(r"\{\w+\}", lambda m: values.get(m[0], m[0]), word) for word in words]
        hidden = sorted({*problem.private, *problem.holdout_inputs} - set(shown))
        access = Access((), shown, tuple(hidden), problem.spec.allow_internet_during_solution)
        seconds = seconds or self._workspace.config.limits.verifier_time
        return self._workspace.run(argv, folder, env, seconds, access)

    def _outputs(self, folder: Path) -> dict[str, bytes]:
        most = MAX_OUTPUT_FILE_MB << 20
        names = (Path(name).name for name in self._problem.spec.output_artifacts)
        found = {name: read_regular_file(folder / name, most) for name in names}
        return {name: data for name, data in found.items() if data and len(data) < most}

    @contextmanager
    def _turn(self) -> Iterator[None]:
        """A timing waits for the others on this machine, whichever search they belong to."""
        if not self._problem.spec.run_alone:
            yield
            return
        path = Path(gettempdir(), f"hillclimb-{os.getuid()}-timing.lock")
        descriptor = os.open(path, os.O_CREAT | os.O_RDONLY | os.O_NOFOLLOW, 0o600)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            if self._workspace.cancel.is_set():
                raise Cancelled
            yield
        finally:
            os.close(descriptor)


def verifier_for(workspace: Workspace) -> Verifier:
    reader = workspace.problem.format
    return (reader and reader.verifier(workspace)) or Verifier(workspace)


def _environment(workspace: Workspace) -> dict[str, str]:
    inherited = allowed_environment(workspace.problem.spec.pass_env)
    if not workspace.config.sandbox:
        inherited |= {name: os.environ[name] for name in os.environ if not SECRET_NAME.search(name)}
    cpus = os.environ.get("HILLCLIMB_CPUS", "1")
    return {
        **dict.fromkeys(_THREAD_COUNTS, cpus),
        "PYTHONHASHSEED": "0",  # or the order of a set would be noise
        **inherited,
        "PYTHONDONTWRITEBYTECODE": "1",
        "HILLCLIMB_CPUS": cpus,
        "HILLCLIMB_PYTHON": workspace.interpreter.path,
        "HILLCLIMB_ENGINE_PYTHON": sys.executable,
        "HILLCLIMB_DIR": str(workspace.problem.folder),
        "HILLCLIMB_VERIFIER_PARAMS": json.dumps(
            workspace.problem.spec.verifier_params, default=str
        ),
    }


def _package_folder(placeholder: re.Match[str]) -> str:
    """For a plugin's own scripts, which lie elsewhere on each machine."""
    return str(resources.files(placeholder[1]))


def _failure(who: str, finished: ProcessResult) -> Measurement:
    return Measurement(error=exit_sentence(who, finished), feedback=_tail(finished, 4000))


def exit_sentence(who: str, finished: ProcessResult) -> str:
    """Why a program failed, with the last line that it printed."""
    if finished.exceeded:
        return f"{who} {finished.exceeded}."
    last_line = (finished.stderr.strip() or finished.stdout.strip()).rpartition("\n")[2][-500:]
    return f"{who} exited with status {finished.exit_code}{': ' + last_line if last_line else '.'}"


def _tail(finished: ProcessResult, length: int) -> str:
    parts = (finished.stdout.strip()[-length // 2 :], finished.stderr.strip()[-length:])
    return "\n".join(filter(None, parts))
