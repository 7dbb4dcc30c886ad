"""One measurement of one solution, with the checks that make it a score to be trusted."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import gettempdir
from typing import Literal

from hillclimb.attempt.reach import Reach
from hillclimb.attempt.steps import Steps, failure, tail
from hillclimb.attempt.steps import exit_sentence as exit_sentence
from hillclimb.attempt.unit_tests import UnitTests
from hillclimb.attempt.workspace import Workspace
from hillclimb.errors import Cancelled
from hillclimb.history.files import Files
from hillclimb.problem.packages import advice_on, check_programs
from hillclimb.problem.result import Measurement

Split = Literal["validation", "holdout"]


class Verifier:
    """A format that scores in a way of its own overrides `run_once`."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.problem = problem = workspace.problem
        self.steps = Steps(workspace)
        self.environment = self.steps.environment
        self.run_alone = problem.spec.run_alone
        # The solution on whose first run it is proven that the verifier scores the candidate.
        self.prove_with: Files | None = problem.baseline_files or None
        self._unit_tests = UnitTests(problem.baseline_files, self.steps.tests)

    def check(self) -> None:
        """Raises MissingPackage if no solution could be scored."""
        check_programs(self.problem)

    def measure(self, files: Files, replicate: int = 0, split: Split = "validation") -> Measurement:
        """Raises if the problem is at fault: it has changed, lacks a package or scores other code.

        With no `files` it is a trial that looks only for that, for a problem with no baseline.
        """
        measure = partial(self._measure, files, replicate, split)
        with self._turn():
            result = self.problem.pin.guard(measure) if self.problem.pin else measure()
        self.workspace.check_disk(result.feedback if result.error else "")
        return result

    def _measure(self, files: Files, replicate: int, split: Split) -> Measurement:
        problem, workspace, stand_in = self.problem, self.workspace, {}
        if not files:
            name = f"{problem.solution}/empty" if problem.solution_is_folder else problem.solution
            self.prove_with = stand_in = {name: "", **problem.sample_files()}
        result = self.run_once(files or stand_in, replicate, split)
        if result.paused:  # a timing would be spoilt
            result = self.run_once(files or stand_in, replicate, split)
        if result.error is None:
            return result
        self.check()
        output = f"{result.feedback}\n{result.error}"
        advice = advice_on(output, files, problem, workspace.interpreter, workspace.sandboxed)
        return replace(result, advice=advice)

    def run_once(self, files: Files, replicate: int, split: Split) -> Measurement:
        """The median of the problem's replicates, if the unit tests pass too."""
        count = self.problem.spec.evaluation.n_replicates
        runs: list[tuple[float, Measurement]] = []
        for seed in range(replicate * count, (replicate + 1) * count):
            env = {"HILLCLIMB_SPLIT": str(split)}
            if seed or count > 1:
                env["HILLCLIMB_REPLICATE_SEED"] = env["HILLCLIMB_TRIAL_SEED"] = str(seed)
            run = self._score(files, env)
            if run.score is None:
                return run
            runs.append((run.score, run))
        if self.problem.tests and not replicate and split == "validation":
            tested, shortfall = self._unit_tests.check(files)
            if tested.exit_code or tested.exceeded:
                return failure("The unit tests", tested)
            if shortfall:
                return Measurement(error=shortfall, feedback=tail(tested, 4000))
        runs.sort(key=lambda pair: pair[0])
        score, paused = median(score for score, _ in runs), any(run.paused for _, run in runs)
        return replace(runs[count // 2][1], score=score, paused=paused)

    def _score(self, files: Files, env: dict[str, str]) -> Measurement:
        if files != self.prove_with:
            return self.steps.score(files, env)
        reach = Reach(self.problem)
        result = self.steps.score(files, env, reach.step)
        if result.error is None:
            reach.prove(files, result, partial(self.steps.score, env=env))
            self.prove_with = None
        return result

    @contextmanager
    def _turn(self) -> Iterator[None]:
        """A timing waits for the others on this machine, whichever search they belong to."""
        if not self.run_alone:
            yield
            return
        path = Path(gettempdir(), f"hillclimb-{os.getuid()}-timing.lock")
        descriptor = os.open(path, os.O_CREAT | os.O_RDWR | os.O_NOFOLLOW, 0o600)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            if self.workspace.cancel.is_set():
                raise Cancelled
            yield
        finally:
            os.close(descriptor)


def verifier_for(workspace: Workspace) -> Verifier:
    reader = workspace.problem.format
    return (reader and reader.verifier(workspace)) or Verifier(workspace)
