"""What an agent is given to work on one step."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, Protocol

from hillclimb.attempt.brief import Brief
from hillclimb.attempt.listing import Listing, by_importance, differing, is_shown
from hillclimb.attempt.operator import Prompt
from hillclimb.attempt.precheck import first_fault
from hillclimb.attempt.verifier import Verifier
from hillclimb.attempt.workspace import Workspace
from hillclimb.history.events import NO_USAGE, Usage
from hillclimb.history.files import Files, changed_paths
from hillclimb.problem.blocks import edit_outside_blocks
from hillclimb.problem.result import Measurement
from hillclimb.problem.solution import SolutionError
from hillclimb.sandbox import Access, ProcessResult


class Reservation(NamedTuple):
    call: str
    cap: float | None  # the dollars that the call may use; None without a cost budget


class LedgerClient(Protocol):
    """The search's ledger, as a worker reaches it."""

    def reserve(
        self, candidate_id: str, max_cost: float | None, overrun: float | None
    ) -> Reservation:
        """Waits until the budget has room, or raises BudgetSpent. A capped call has `overrun`."""

    def report(self, candidate_id: str, usage: Usage | None, call: str | None) -> None:
        """None for `usage` means that the call was cut off."""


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
        ledger: LedgerClient,
    ) -> None:
        self.problem = workspace.problem
        self.python = workspace.interpreter.path  # the problem's interpreter
        self.folder = folder
        self.brief = brief
        self.prompt = prompt  # kept with the run, so an agent that sends more should update it
        self.seed = seed  # fixed by the search's seed and the step
        self.summary = ""  # the idea of this attempt in one line, for the agent to set
        self.cancel = workspace.cancel  # once it is set, raise Cancelled
        self.limits = workspace.config.limits
        self.usage = NO_USAGE
        self.transcript: list[str] = []
        self._workspace = workspace
        self._verifier = verifier
        self._ledger = ledger
        self._unreported: list[Usage] | None = None  # inside a paid call

    @contextmanager
    def paid_call(
        self, max_cost: float | None, *, capped: bool = False, overrun: float = 0
    ) -> Iterator[float | None]:
        """Reserves the most that one call can cost, and yields the dollars that it may use.

        With None for `max_cost`, no other call starts beside this one. `capped` says that the
        provider is held to the yielded amount, which it passes by at most `overrun`. A block that
        calls no `spend` was cut off, and is charged its reservation. Raises BudgetSpent if the
        budget allows no further call.
        """
        name = self.brief.candidate_id
        reservation = self._ledger.reserve(name, max_cost, overrun if capped else None)
        spent: list[Usage] = []
        self._unreported = spent
        try:
            yield reservation.cap
        finally:
            self._unreported = None
            self._ledger.report(name, sum(spent, NO_USAGE) if spent else None, reservation.call)

    def spend(self, usage: Usage) -> None:
        """Report each call as soon as it is paid for, so that it counts whatever happens next."""
        self.usage += usage
        if self._unreported is not None:
            self._unreported.append(usage)
        elif usage != NO_USAGE:
            self._ledger.report(self.brief.candidate_id, usage, None)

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
            elif listing.add_parts(path, files[path], prompt):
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
        return collect_solution(self._workspace, self.folder, self.brief.files)

    def precheck(self) -> str | None:
        """What is wrong with the solution that can be seen without the verifier, if anything."""
        try:
            files = self.solution()
        except SolutionError as error:
            return str(error)
        violation = edit_outside_blocks(self.problem.baseline_files, files)
        return violation or first_fault(self._workspace, self.brief.files, files)

    def try_solution(self) -> Measurement:
        """Scores the solution as it is now, in the verifier's sandbox. Nothing is recorded."""
        try:
            files = self.solution()
        except SolutionError as error:
            return Measurement(error=str(error))
        violation = edit_outside_blocks(self.problem.baseline_files, files)
        return Measurement(error=violation) if violation else self._verifier.measure(files)


def collect_solution(workspace: Workspace, folder: Path, start: Files) -> Files:
    """What an agent left in its folder. Raises SolutionError if a run cannot store that."""
    files = workspace.solution_in(folder, start)
    for name in changed_paths(start, files):
        text = files.get(name, "")
        for secret in workspace.redact.secrets_in(text):
            if not any(secret in workspace.redact.secrets_in(old) for old in start.values()):
                raise SolutionError(
                    f"{name} holds the value of the secret {secret}, which a run must not store."
                )
    return files
