"""The programs of one scoring: `build`, `run` and `score`, or a verifier in one step."""

import json
import os
import shutil
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import partial
from importlib.machinery import SourceFileLoader
from pathlib import Path

from hillclimb.attempt.reach import WrongSolution
from hillclimb.attempt.unit_tests import TestRun
from hillclimb.attempt.workspace import Workspace, remove
from hillclimb.history.files import Files, StoredFiles
from hillclimb.problem.installed import TEMPLATES
from hillclimb.problem.placeholders import fill_in
from hillclimb.problem.result import Measurement, read_outputs, read_result
from hillclimb.problem.solution import read_regular_file
from hillclimb.redaction import SECRET_NAME
from hillclimb.sandbox import Access, ProcessResult, allowed_environment

Watch = Callable[[Path], AbstractContextManager[object]]  # is around each step, given its folder

RESULT = "eval_result.json"
TESTS = "unit_tests"
_FINDINGS = ".hillclimb-findings"
_STARTUP = TEMPLATES / "startup"
_WROTE_THE_RESULT = (
    "The solution writes the verifier's result file, which only the verifier may do."
)
_THREAD_COUNTS = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMEXPR_NUM_THREADS",
)


class Steps:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.problem = workspace.problem
        self.environment = _environment(workspace)
        self._baseline_writes_result: bool | None = None
        # Saves its bytecode, which a sandboxed Python could not, and would compile at each start.
        SourceFileLoader("sitecustomize", str(_STARTUP / "sitecustomize.py")).get_code(
            "sitecustomize"
        )

    def score(self, files: Files, env: dict[str, str], watch: Watch | None = None) -> Measurement:
        """Given a `watch`, it raises WrongSolution if a scorer imports the baseline."""
        problem, spec, around = self.problem, self.problem.spec, watch or nullcontext
        is_holdout = env["HILLCLIMB_SPLIT"] == "holdout"
        shown = problem.holdout_inputs if is_holdout else ()
        score = [*problem.score, *(["--holdout"] if is_holdout else [])]
        # A format wraps another tool's verifier, and guards the result in its own way.
        is_exposed = not (problem.run or problem.format)
        with self.workspace.folder(files) as folder:
            if problem.build:
                with around(folder):
                    built, _ = self._run("run", problem.build, folder, env, None, shown)
                if built.exit_code or built.exceeded:
                    return failure("The build", built)
                self.workspace.restore(folder)  # from now on, its products are guarded too
            if problem.run:
                with around(folder):
                    ran, _ = self._run("run", problem.run, folder, env, spec.time_limit_s, shown)
                if ran.exit_code or ran.exceeded:
                    return failure("The solution", ran)
                # The scorer sees what the solution wrote, but nothing that it forged or redirected.
                self.workspace.restore(folder)
                remove(folder / RESULT)
                env = env | {"HILLCLIMB_RUN_SECONDS": repr(ran.seconds)}
                with around(folder):
                    shown = (*shown, *problem.private)
                    scored, findings = self._run("score", score, folder, env, None, shown)
            else:
                step = "verifier" if is_exposed else "run"
                with around(folder):
                    scored, findings = self._run(step, score, folder, env, spec.time_limit_s, shown)
                ran = scored
            result = self._result(scored, folder)
        if watch and "imported the baseline" in findings:
            raise WrongSolution.reading(problem, str(problem.folder / problem.solution))
        if is_exposed and self._writes_result(files, findings) and not self._solutions_may_write():
            result = Measurement(error=_WROTE_THE_RESULT)
        return replace(result, seconds=ran.seconds, paused=ran.paused or scored.paused)

    def _result(self, scored: ProcessResult, folder: Path) -> Measurement:
        if scored.exit_code or scored.exceeded:
            return failure("The verifier", scored)
        spec, portable = self.problem.spec, partial(self.workspace.portable, folder=folder)
        result = read_result(folder / RESULT, report=spec.report.enabled)
        return replace(
            result,
            error=result.error and portable(result.error),
            feedback=portable(result.feedback) or tail(scored, 1500),
            outputs=read_outputs(folder, spec.output_artifacts),
        )

    def _writes_result(self, files: Files, findings: Sequence[str]) -> bool:
        """Python is caught in the act. Any other code is judged by whether it names that file."""
        baseline = self.problem.baseline_files
        if files == baseline:
            self._baseline_writes_result = "wrote the result" in findings
            return False
        old, is_guarded = StoredFiles.of(baseline).hashes, "guarded" in findings
        new = (name for name, key in StoredFiles.of(files).hashes.items() if key != old.get(name))
        unguarded = (files[name] for name in new if not (is_guarded and name.endswith(".py")))
        return "wrote the result" in findings or any(map(_names_the_result, unguarded))

    def _solutions_may_write(self) -> bool:
        """Whether the problem leaves it to its solutions to write the result."""
        problem = self.problem
        if not problem.baseline_files:
            is_the_verifier = {"{solution}", problem.solution} & {*problem.score[:2]}
            return bool(is_the_verifier or _names_the_result(problem.contract))
        if any(map(_names_the_result, problem.baseline_files.values())):
            return True
        if self._baseline_writes_result is None:
            self.score(problem.baseline_files, {"HILLCLIMB_SPLIT": "validation"})
        return bool(self._baseline_writes_result)

    def tests(self, files: Files) -> TestRun:
        """In a fresh folder, so that the solution has prepared nothing."""
        with self.workspace.folder(files) as folder:
            shutil.copytree(str(self.problem.tests_dir), folder / TESTS, dirs_exist_ok=True)
            tests = str(folder / TESTS)
            env = {"HILLCLIMB_SPLIT": "tests", "HILLCLIMB_TESTS": tests, "PYTHONPATH": str(folder)}
            return TestRun(*self._run("tests", self.problem.tests, folder, env, None, ()))

    def _run(
        self,
        step: str,
        command: Sequence[str],
        folder: Path,
        env: dict[str, str],
        seconds: float | None,
        shown: tuple[Path, ...],
    ) -> tuple[ProcessResult, list[str]]:
        """`shown` are those of the private and holdout paths that this step may read."""
        problem = self.problem
        env = self.environment | env | {"HILLCLIMB_RESULT": str(folder / RESULT)}
        values = {
            "{python}": self.workspace.interpreter.path,
            "{engine_python}": sys.executable,
            "{hillclimb}": str(Path(__file__).parents[1]),
            "{solution}": str(folder / problem.solution),
            "{baseline}": env.get("HILLCLIMB_BASELINE", ""),
            "{result}": str(folder / RESULT),
            "{tests}": str(folder / TESTS),
        }
        hidden = sorted({*problem.private, *problem.holdout_inputs} - set(shown))
        readable = (*shown, *filter(None, [problem.baseline_path]))
        access = Access((), readable, tuple(hidden), problem.spec.allow_internet_during_solution)
        seconds = seconds or self.workspace.config.limits.verifier_time
        return self.run_program(step, fill_in(command, values), folder, env, seconds, access)

    def run_program(
        self,
        step: str,
        argv: Sequence[str],
        folder: Path,
        env: Mapping[str, str],
        seconds: float,
        access: Access,
    ) -> tuple[ProcessResult, list[str]]:
        """Runs a program with templates/startup/ in each Python, and returns its findings too.

        `step` is `run`, `score`, `verifier` for both in one, or `tests`.
        """
        path = os.pathsep.join(filter(None, (str(_STARTUP), env.get("PYTHONPATH"))))
        env = {
            **env,
            "PYTHONPATH": path,
            "HILLCLIMB_STEP": step,
            "HILLCLIMB_SOLUTION": str(folder / self.problem.solution),
            "HILLCLIMB_FINDINGS": str(folder / _FINDINGS),
        }
        access = replace(access, readable=(*access.readable, _STARTUP))
        finished = self.workspace.run(argv, folder, env, seconds, access)
        findings = read_regular_file(folder / _FINDINGS, 64 << 20) or b""
        if os.path.lexists(folder / _FINDINGS):
            remove(folder / _FINDINGS)
        return finished, self.workspace.portable(findings.decode(errors="replace"), folder).split(
            "\n"
        )


def _names_the_result(text: str) -> bool:
    return "HILLCLIMB_RESULT" in text or RESULT in text


def _environment(workspace: Workspace) -> dict[str, str]:
    problem = workspace.problem
    inherited = allowed_environment(problem.spec.pass_env)
    if not workspace.config.sandbox:
        inherited |= {name: os.environ[name] for name in os.environ if not SECRET_NAME.search(name)}
    cpus = os.environ.get("HILLCLIMB_CPUS", "1")
    return {
        **dict.fromkeys(_THREAD_COUNTS, cpus),
        "PYTHONHASHSEED": "0",  # or the order of a set would be noise
        **inherited,
        **({"HILLCLIMB_BASELINE": str(problem.baseline_path)} if problem.baseline_path else {}),
        "PYTHONDONTWRITEBYTECODE": "1",
        "HILLCLIMB_CPUS": cpus,
        "HILLCLIMB_PYTHON": workspace.interpreter.path,
        "HILLCLIMB_ENGINE_PYTHON": sys.executable,
        "HILLCLIMB_DIR": str(problem.folder),
        "HILLCLIMB_VERIFIER_PARAMS": json.dumps(problem.spec.verifier_params, default=str),
    }


def failure(who: str, finished: ProcessResult) -> Measurement:
    return Measurement(
        error=exit_sentence(who, finished),
        feedback=tail(finished, 4000),
        seconds=finished.seconds,
        paused=finished.paused,
    )


def exit_sentence(who: str, finished: ProcessResult) -> str:
    """Why a program failed, with the last line that it printed."""
    if finished.exceeded:
        return f"{who} {finished.exceeded}."
    last_line = (finished.stderr.strip() or finished.stdout.strip()).rpartition("\n")[2][-500:]
    return f"{who} exited with status {finished.exit_code}{': ' + last_line if last_line else '.'}"


def tail(finished: ProcessResult, length: int) -> str:
    parts = (finished.stdout.strip()[-length // 2 :], finished.stderr.strip()[-length:])
    return "\n".join(filter(None, parts))
