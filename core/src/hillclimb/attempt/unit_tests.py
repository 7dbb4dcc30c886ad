"""Unit tests pass only if those that passed for the baseline ran and passed."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from hillclimb.history.files import Files
from hillclimb.sandbox import ProcessResult

# How other test runners say so: "ok 3 - parses", "test a ... ok", "--- PASS: TestA", "7 passed".
_PASS = re.compile(r"(?i)^.*\b(?:ok|pass|passed|passing|success)\b.*$", re.MULTILINE)
_NOT_A_COUNT = re.compile(r"(?i)\d[\d.]*(?:e[+-]?\d+)?(?![\d.]| (?:tests? )?pass)|\(cached\)")
_COLOR = re.compile(r"\x1b\[[\d;]*m")


class TestRun(NamedTuple):
    process: ProcessResult
    findings: Sequence[str]  # from templates/startup/sitecustomize.py

    @property
    def was_cut_off(self) -> bool:
        return self.findings.count("ended") < self.findings.count("started")

    @property
    def passed(self) -> set[str]:
        """The names of pytest's and unittest's tests; else the lines that report a pass."""
        if names := {line[7:] for line in self.findings if line.startswith("passed ")}:
            return names
        output = _COLOR.sub("", f"{self.process.stdout}\n{self.process.stderr}")
        return {" ".join(_NOT_A_COUNT.sub("", line).split()) for line in _PASS.findall(output)}


class UnitTests:
    def __init__(self, baseline: Files, run: Callable[[Files], TestRun]) -> None:
        self._baseline = baseline
        self._run = run
        self._references: list[TestRun] = []  # with the baseline

    def check(self, files: Files) -> tuple[ProcessResult, str | None]:
        """Runs them. The text says what is missing from a run that exited with 0, if anything."""
        run = self._run(files)
        if run.process.exit_code or run.process.exceeded:
            return run.process, None
        if files == self._baseline:
            self._references = [*self._references, run][:2]
            return run.process, None
        # The second reference leaves out what differs from run to run, such as a random name.
        while self._baseline and (not self._references or self._needs_second_reference(run)):
            self._references.append(self._run(self._baseline))
        return run.process, self._shortfall(run)

    def _needs_second_reference(self, run: TestRun) -> bool:
        return len(self._references) < 2 and self._shortfall(run) is not None

    def _shortfall(self, run: TestRun) -> str | None:
        references = self._references
        expected = set.intersection(*(r.passed for r in references)) if references else set()
        if missing := sorted(expected - run.passed):
            more = f" and {len(missing) - 3} more" if len(missing) > 3 else ""
            return (
                f"The unit tests exited with 0, but did not report what passed for the baseline: "
                f"{', '.join(name[:200] for name in missing[:3])}{more}."
            )
        if run.was_cut_off and not any(reference.was_cut_off for reference in references):
            return "The unit tests did not run to their end: the solution ended their process."
        return None
