"""Scores one candidate: build, tests, benchmark and profile."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from hillclimb.sdk import (
    Files,
    Measurement,
    ProcessResult,
    TestRun,
    UnitTests,
    Verifier,
    Workspace,
    changed_paths,
    exit_sentence,
)

from .commands import Commands
from .output import first_difference, metric_in, tests_passed, uncoloured
from .profile import definitions_named_in
from .recipe import Expected, Recipe

PROFILE_SIZE = 2500  # characters
LOG_SIZE = 3500


class StepFailed(Exception):
    """Its arguments are the sentence and the log."""


class RepositoryVerifier(Verifier):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.recipe = Recipe.read(workspace.problem.folder)
        self._watched_tests = UnitTests(self.problem.baseline_files, self._run_tests)

    def check(self) -> None:
        """The preflight has run the real commands."""

    def run_once(self, files: Files, replicate: int, split: str) -> Measurement:
        """Only a candidate's first run has the tests and the profile."""
        recipe, expected = self.recipe, self.recipe.expected
        assert expected, "the preflight comes first"
        try:
            if recipe.test and not replicate:
                self._check_tests(files, expected)
            with self.built(files) as commands:
                ran = succeeded("The benchmark", commands.benchmark())
                result = Measurement(self.score(ran), seconds=ran.seconds, paused=ran.paused)
                if not recipe.metric:
                    _check_output(ran, expected)
                if not replicate:
                    result = replace(result, feedback=self._profile(commands, files, expected))
                return result
        except StepFailed as failure:
            return Measurement(error=failure.args[0], feedback=failure.args[1])

    @contextmanager
    def built(self, files: Files) -> Iterator[Commands]:
        """A built copy, with nothing that a command has written there since."""
        recipe = self.recipe
        with self.workspace.built_folder(files) as folder:
            commands = Commands(self, recipe, folder.path)
            if not folder.is_built:
                if recipe.build:
                    succeeded("The build", commands.run(recipe.build))
                compiled = commands.compile(self._modules(files))
                folder.keep_changes(None if recipe.build else compiled)
            yield commands

    def score(self, ran: ProcessResult) -> float:
        if not (metric := self.recipe.metric):
            return ran.seconds
        for stream in (ran.stdout, ran.stderr):
            if (value := metric_in(stream, metric)) is not None:
                return value
        raise StepFailed(
            f"The benchmark printed no `{metric}: NUMBER` or `{metric}=NUMBER`.", log_of(ran)
        )

    def _check_tests(self, files: Files, expected: Expected) -> None:
        """A status of 0 is not enough: code under test can exit early, or skip tests."""
        if expected.tests_passed:
            ran, shortfall = self._run_tests(files, watch=False).process, None
        else:  # there is no count to go by
            ran, shortfall = self._watched_tests.check(files)
        succeeded("The tests", ran)
        passed = tests_passed(f"{ran.stdout}\n{ran.stderr}")
        if expected.tests_passed is not None and (passed is None or passed < expected.tests_passed):
            count = f": {passed or 0} passed, and {expected.tests_passed} for the baseline"
            shortfall = f"Not all the tests ran{count * bool(expected.tests_passed)}."
        if shortfall:
            raise StepFailed(shortfall, log_of(ran))

    def _run_tests(self, files: Files, *, watch: bool = True) -> TestRun:
        command = self.recipe.test or ""
        with self.built(files) as commands:
            return commands.watch_tests(command) if watch else TestRun(commands.run(command), ())

    def _modules(self, files: Files) -> list[str]:
        """The Python files that the benchmark is likely to load."""
        if not (self.recipe.expected and (loaded := self.recipe.expected.modules)):
            return []
        changed = changed_paths(self.problem.baseline_files, files)
        return sorted({*loaded, *(path for path in changed if path.endswith(".py"))})

    def _profile(self, commands: Commands, files: Files, expected: Expected) -> str:
        if command := self.recipe.profile:
            ran = commands.run(command)
            text = (ran.stdout.strip() or ran.stderr.strip())[:PROFILE_SIZE]
            return (
                f"The profile, from `{command[:200]}`:\n{text}\n{definitions_named_in(text, files)}"
            )
        return commands.profile().table() if expected.modules else ""


def succeeded(who: str, ran: ProcessResult) -> ProcessResult:
    if ran.exit_code or ran.exceeded:
        raise StepFailed(uncoloured(exit_sentence(who, ran)), log_of(ran))
    return ran


def log_of(ran: ProcessResult) -> str:
    streams = [text for stream in (ran.stdout, ran.stderr) if (text := uncoloured(stream).strip())]
    return "\n".join(text[-LOG_SIZE // len(streams) :] for text in streams)


def _check_output(ran: ProcessResult, expected: Expected) -> None:
    if fault := first_difference(ran.stdout, expected.output, expected.output_order_varies):
        raise StepFailed(f"The benchmark's output is not the baseline's. {fault}", "")
