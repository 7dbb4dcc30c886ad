"""The base class of agents, and the attempt that one works on."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import ClassVar

from hillclimb.attempt.brief import Brief
from hillclimb.attempt.operator import Prompt
from hillclimb.attempt.site import Site
from hillclimb.attempt.verifier import Verifier
from hillclimb.containment import Access, Finished
from hillclimb.history.events import NO_USAGE, Usage
from hillclimb.history.files import Files
from hillclimb.problem.folder import Problem
from hillclimb.problem.result import Measurement
from hillclimb.problem.solution import SolutionError, read_solution
from hillclimb.settings.config import Budget
from hillclimb.settings.model import Configurable


class Attempt:
    """One call of an agent. Its folder already holds the starting files and the inspirations."""

    def __init__(
        self,
        site: Site,
        verifier: Verifier,
        folder: Path,
        brief: Brief,
        prompt: Prompt,
        seed: int,
        cost_left: float | None,
    ) -> None:
        self.problem = site.problem
        self.python = site.interpreter.path  # the problem's interpreter
        self.folder = folder
        self.brief = brief
        self.prompt = prompt  # kept with the run, so an agent that sends more should update it
        self.seed = seed  # fixed by the search's seed and the step
        self.cost_left = cost_left  # dollars; None without a cost budget
        self.cancel = site.cancel  # once it is set, raise Cancelled
        self.usage = NO_USAGE
        self.transcript: list[str] = []
        self._site = site
        self._verifier = verifier

    def spend(self, usage: Usage) -> None:
        """Report each call as soon as it is paid for, so that it counts whatever happens next."""
        self.usage += usage

    def log(self, text: str) -> None:
        """Adds to the transcript."""
        self.transcript.append(text)

    def keep_secret(self, name: str, value: str) -> None:
        """Whatever the run stores will have `${name}` in place of this value."""
        self._site.redact.add(name, value)

    def run(
        self,
        argv: Sequence[str],
        env: Mapping[str, str],
        *,
        stdin: str = "",
        readable: Sequence[Path] = (),
        writable: Sequence[Path] = (),
        hidden: Sequence[Path] = (),
    ) -> Finished:
        """Runs a program in the folder, sandboxed: it has the network, but no private file."""
        secret = (*self.problem.private, *self.problem.holdout_inputs)
        readable, writable = (
            tuple(path for path in paths if not any(map(path.resolve().is_relative_to, secret)))
            for paths in (readable, writable)
        )
        access = Access(writable, readable, (*secret, *hidden), network=True)
        seconds = self._site.config.limits.agent_time
        return self._site.run(argv, self.folder, env, seconds, access, stdin)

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
            max_mb=self._site.config.limits.solution_mb,
        )
        return {name: self._site.redact(text) for name, text in files.items()}

    def try_solution(self) -> Measurement:
        """Scores the solution as it is now, in the verifier's sandbox. Nothing is recorded."""
        try:
            return self._verifier.measure(self.solution())
        except SolutionError as error:
            return Measurement(error=str(error))


class Agent(Configurable):
    """Writes candidates. One instance serves all the attempts in flight, from their threads."""

    memory: ClassVar[int] = 0  # how many of the last candidates to put in `brief.recent`
    harmless: ClassVar[bool] = False  # its edits of bundled problems need no sandbox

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
