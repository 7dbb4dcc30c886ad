"""The base class of agents, and the attempt that one works on."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import ClassVar

from hillclimb.attempt.brief import Brief
from hillclimb.attempt.listing import Listing, by_importance, differing, is_shown
from hillclimb.attempt.operator import Prompt
from hillclimb.attempt.verifier import Verifier
from hillclimb.attempt.workspace import Workspace
from hillclimb.history.events import NO_USAGE, Usage
from hillclimb.history.files import Files
from hillclimb.problem.blocks import edit_outside_blocks
from hillclimb.problem.folder import Problem
from hillclimb.problem.result import Measurement
from hillclimb.problem.solution import SolutionError, read_solution
from hillclimb.sandbox import Access, ProcessResult
from hillclimb.settings.config import Budget
from hillclimb.settings.model import Configurable


class Attempt:
    """One call of an agent. Its folder already holds the starting files and the inspirations."""

    def __init__(
        self,
        workspace: Workspace,
        verifier: Verifier,
        folder: Path,
        brief: Brief,
        prompt: Prompt,
        seed: int,
        cost_left: float | None,
    ) -> None:
        self.problem = workspace.problem
        self.python = workspace.interpreter.path  # the problem's interpreter
        self.folder = folder
        self.brief = brief
        self.prompt = prompt  # kept with the run, so an agent that sends more should update it
        self.seed = seed  # fixed by the search's seed and the step
        self.cost_left = cost_left  # dollars; None without a cost budget
        self.cancel = workspace.cancel  # once it is set, raise Cancelled
        self.limits = workspace.config.limits
        self.usage = NO_USAGE
        self.transcript: list[str] = []
        self._workspace = workspace
        self._verifier = verifier

    def spend(self, usage: Usage) -> None:
        """Report each call as soon as it is paid for, so that it counts whatever happens next."""
        self.usage += usage

    def log(self, text: str) -> None:
        """Adds to the transcript."""
        self.transcript.append(text)

    def keep_secret(self, name: str, value: str) -> None:
        """Whatever the run stores will have `${name}` in place of this value."""
        self._workspace.redact.add(name, value)

    def redact(self, text: str) -> str:
        """For text that is shown or clipped before the run stores it."""
        return self._workspace.redact(text)

    def show_code(self, size: int) -> dict[str, bool]:
        """For a model that sees only the prompt: adds up to `size` characters of the files that
        it lacks. Returns the starting files that it then shows, and whether each is whole.
        """
        prompt, files, listing = str(self.prompt), self.brief.files, Listing(size)
        shown = {}
        for path in by_importance(files, prompt):
            if is_shown(files[path], prompt) or listing.add(f"`{path}`:", path, files[path]):
                shown[path] = True
            elif listing.add_blocks(path, files[path]):
                shown[path] = False
        for other in self.brief.inspirations:
            for path, text in differing(other.files, files).items():
                if not is_shown(text, prompt):
                    listing.add(f"`{path}` of {other.candidate_id}:", path, text)
        if listing.entries:
            parts = [self.prompt.variable, "# The longer files", *listing.entries]
            self.prompt = replace(self.prompt, variable="\n\n".join(parts))
        return shown

    def run(
        self,
        argv: Sequence[str],
        env: Mapping[str, str],
        *,
        stdin: str = "",
        readable: Sequence[Path] = (),
        writable: Sequence[Path] = (),
        hidden: Sequence[Path] = (),
    ) -> ProcessResult:
        """Runs a program in the folder, sandboxed: it has the network, but no private file."""
        secret = (*self.problem.private, *self.problem.holdout_inputs)
        readable, writable = (
            tuple(path for path in paths if not self.problem.keeps_secret(path))
            for paths in (readable, writable)
        )
        access = Access(writable, readable, (*secret, *hidden), network=True)
        return self._workspace.run(argv, self.folder, env, self.limits.agent_time, access, stdin)

    def solution(self) -> Files:
        """The solution's files as they are now. Raises SolutionError if they are too large."""
        path = self.folder / self.problem.solution
        if path.parent.resolve() != path.parent:  # a link could lead to a private file
            return {}
        files = read_solution(
            path,
            self.problem.solution,
            is_folder=self.problem.solution_is_folder,
            inherited=self.brief.files,
            max_mb=self.limits.solution_mb,
        )
        return {name: self._workspace.redact(text) for name, text in files.items()}

    def try_solution(self) -> Measurement:
        """Scores the solution as it is now, in the verifier's sandbox. Nothing is recorded."""
        try:
            files = self.solution()
        except SolutionError as error:
            return Measurement(error=str(error))
        trespass = edit_outside_blocks(self.problem.baseline_files, files)
        return Measurement(error=trespass) if trespass else self._verifier.measure(files)


class Agent(Configurable):
    """Writes candidates. One instance serves all the attempts in flight, from their threads."""

    memory: ClassVar[int] = 0  # how many of the last candidates to put in `brief.recent`
    sandbox_optional: ClassVar[bool] = False  # its edits of bundled problems need no sandbox

    @property
    def paid(self) -> bool:
        """Whether attempts cost money. If so, the default budget is smaller."""
        return False

    def check(self, problem: Problem, budget: Budget) -> None:
        """Raises ConfigError if this search cannot work. Called before anything is spent."""

    def write(self, attempt: Attempt) -> None:
        """Leaves the candidate in the solution's files under `attempt.folder`.

        Raises AttemptFailed if this attempt came to nothing, and AgentUnavailable if the next
        would too, as with a wrong key.
        """
        raise NotImplementedError(f"{type(self).__name__} must define write")
