"""Proof, by measuring, that a verifier scores the candidate and not the baseline beside it."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from glob import escape
from pathlib import Path, PurePosixPath

from hillclimb.errors import BaselineError, ConfigError
from hillclimb.history.files import Files
from hillclimb.problem.folder import Problem
from hillclimb.problem.reads import files_read
from hillclimb.problem.result import Measurement

# Valid Python, so that a check of its syntax does not count as running it.
_BROKEN = 'raise RuntimeError("A test of whether the verifier runs the candidate.")\n'
_NOISE_RUNS = 5


class WrongSolution(BaselineError, ConfigError):
    """Every candidate would get the same score, so the search does not begin."""

    @classmethod
    def reading(cls, problem: Problem, path: str) -> "WrongSolution":
        return cls(
            f"The verifier uses {os.path.relpath(path, problem.folder)} in the problem's folder, "
            f"which is never the candidate. Make it load $HILLCLIMB_SOLUTION, which is "
            f"{problem.solution} in its working folder. If it wants the baseline as a reference "
            f"too, that is $HILLCLIMB_BASELINE."
        )


class Reach:
    """Watches one run of the verifier. Most never read the baseline, and need no further proof."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._copies = _copies_of_the_solution(problem)
        self._read: set[str] = set()
        self._read_nothing_else = False  # of the last step, which gives the score

    @contextmanager
    def step(self, folder: Path) -> Iterator[None]:
        own = [f"{at}/{name}" for at, _, names in os.walk(folder) for name in names]
        with files_read([*self._copies, *own] if self._copies else ()) as read:
            yield
        self._read |= read & self._copies
        self._read_nothing_else = bool(read) and read <= self._copies

    def prove(self, files: Files, real: Measurement, run: Callable[[Files], Measurement]) -> None:
        """Raises unless the score has come from the candidate. `real` is the watched result."""
        if self._read and (self._read_nothing_else or _scores_the_same_broken(files, real, run)):
            raise WrongSolution.reading(self._problem, _source_of(min(self._read)))


def _scores_the_same_broken(
    files: Files, real: Measurement, run: Callable[[Files], Measurement]
) -> bool:
    """Within the noise, and with the same metrics and feedback if there is none."""
    broken, results = run(dict.fromkeys(files, _BROKEN)), [real]
    if broken.score is None:
        return False
    while len(results) < (_NOISE_RUNS if results[-1].score != real.score else 2):
        results.append(run(files))
    scores = [result.score for result in results if result.score is not None]
    if spread := max(scores) - min(scores):
        return abs(broken.score - scores[0]) <= 3 * spread
    return all(getattr(broken, k) == getattr(real, k) for k in ("score", "metrics", "feedback"))


def _copies_of_the_solution(problem: Problem) -> set[str]:
    """The baseline's files, any that have a solution's name, and what Python compiled of them."""
    paths = [problem.folder / problem.solution] if not problem.project else []
    paths += [problem.baseline_path] if problem.baseline_path else []
    found = set()
    for path in paths:
        inside = (PurePosixPath(n).relative_to(problem.solution) for n in problem.baseline_files)
        for file in [path / name for name in inside] if path.is_dir() else [path]:
            compiled = file.parent.glob(f"__pycache__/{escape(file.stem)}.*.pyc")
            found |= {str(copy) for copy in (file, *compiled) if copy.is_file()}
    return found


def _source_of(path: str) -> str:
    folder, cache, name = path.rpartition("/__pycache__/")
    return f"{folder}/{name.partition('.')[0]}.py" if cache else path
