"""One run of the problem's verifier on one solution."""

import fcntl
import os
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import gettempdir
from typing import Literal

from hillclimb.attempt.site import Site, disarm, remove
from hillclimb.containment import Access, Finished, allowed_environment
from hillclimb.errors import Cancelled
from hillclimb.history.files import Files
from hillclimb.problem.folder import LINKS
from hillclimb.problem.result import Measurement, read_result
from hillclimb.problem.solution import read_regular_file
from hillclimb.redaction import SECRET_NAME

Split = Literal["validation", "holdout"]

RESULT = "eval_result.json"
MAX_OUTPUT_FILE_MB = 256
_THREAD_COUNTS = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMEXPR_NUM_THREADS",
)


class Verifier:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._problem = site.problem
        self._environment = _environment(site)

    def measure(self, files: Files, replicate: int = 0, split: Split = "validation") -> Measurement:
        with self._turn(), self._site.folder(files) as folder:
            measurement = self._steps(folder, files, replicate, split)
        self._site.check_disk(measurement.feedback if measurement.error else "")
        return measurement

    def _steps(self, folder: Path, files: Files, replicate: int, split: Split) -> Measurement:
        problem, spec = self._problem, self._problem.spec
        env = self._environment | {
            "HILLCLIMB_SOLUTION": str(folder / problem.solution),
            "HILLCLIMB_RESULT": str(folder / RESULT),
            "HILLCLIMB_SPLIT": split,
        }
        if replicate:
            env["HILLCLIMB_REPLICATE_SEED"] = env["HILLCLIMB_TRIAL_SEED"] = str(replicate)

        def run(command: Sequence[str], seconds: float | None, private: bool) -> Finished:
            shown = problem.holdout_inputs if split == "holdout" else ()
            shown += problem.private if private else ()
            hidden = {*problem.private, *problem.holdout_inputs} - set(shown)
            network = spec.allow_internet_during_solution
            access = Access((), shown, tuple(sorted(hidden)), network)
            seconds = seconds or self._site.config.limits.verifier_time
            return self._site.run(_filled_in(command, env), folder, env, seconds, access)

        if problem.run:
            ran = run(problem.run, spec.time_limit_s, private=False)
            if ran.exit_code or ran.exceeded:
                return _failure("The solution", ran)
            self._restore(folder, files)
        command = [*problem.score, *(["--holdout"] if split == "holdout" else [])]
        scored = run(command, None if problem.run else spec.time_limit_s, private=True)
        if scored.exit_code or scored.exceeded:
            return _failure("The verifier", scored)
        result = read_result(folder / RESULT)
        feedback = self._site.portable(result.feedback, folder) or _tail(scored, 1500)
        error = result.error and self._site.portable(result.error, folder)
        return replace(result, error=error, feedback=feedback, outputs=self._outputs(folder))

    def _restore(self, folder: Path, files: Files) -> None:
        """The scorer sees what the solution wrote, but nothing that it forged or redirected."""
        disarm(folder)
        for path in map(Path, (RESULT, *LINKS, *files)):
            for ancestor in reversed(path.parents):
                if not (folder / ancestor).is_dir():
                    remove(folder / ancestor)
            remove(folder / path)
        self._site.furnish(folder, files)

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
            if self._site.cancel.is_set():
                raise Cancelled
            yield
        finally:
            os.close(descriptor)


def _environment(site: Site) -> dict[str, str]:
    inherited = allowed_environment(site.problem.spec.pass_env)
    if not site.config.sandbox:
        inherited |= {name: os.environ[name] for name in os.environ if not SECRET_NAME.search(name)}
    cpus = os.environ.get("HILLCLIMB_CPUS", "1")
    return {
        **dict.fromkeys(_THREAD_COUNTS, cpus),
        "PYTHONHASHSEED": "0",  # or the order of a set would be noise
        **inherited,
        "PYTHONDONTWRITEBYTECODE": "1",
        "HILLCLIMB_CPUS": cpus,
        "HILLCLIMB_PYTHON": site.interpreter.path,
        "HILLCLIMB_ENGINE_PYTHON": sys.executable,
    }


def _filled_in(command: Sequence[str], env: dict[str, str]) -> list[str]:
    placeholder = re.compile(r"\{(python|engine_python|solution|result)\}")
    return [placeholder.sub(lambda m: env[f"HILLCLIMB_{m[1].upper()}"], word) for word in command]


def _failure(who: str, finished: Finished) -> Measurement:
    return Measurement(error=exit_sentence(who, finished), feedback=_tail(finished, 4000))


def exit_sentence(who: str, finished: Finished) -> str:
    """Why a program failed, with the last line that it printed."""
    if finished.exceeded:
        return f"{who} {finished.exceeded}."
    last_line = (finished.stderr.strip() or finished.stdout.strip()).rpartition("\n")[2][-500:]
    return f"{who} exited with status {finished.exit_code}{': ' + last_line if last_line else '.'}"


def _tail(finished: Finished, length: int) -> str:
    parts = (finished.stdout.strip()[-length // 2 :], finished.stderr.strip()[-length:])
    return "\n".join(filter(None, parts))
