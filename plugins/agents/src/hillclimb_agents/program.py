"""Runs a coding program for one attempt, in a home of its own that holds only the login."""

import json
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, ClassVar

from pydantic import BeforeValidator, Field, NonNegativeInt

from hillclimb.sdk import (
    AgentUnavailable,
    Attempt,
    AttemptFailed,
    ProcessResult,
    Prompt,
    Usage,
    allowed_environment,
    one_or_many,
)
from hillclimb_agents import trials
from hillclimb_agents.login import Json, Login, read_text
from hillclimb_agents.model import ModelAgent, ModelParams, Name

Words = Annotated[list[str], BeforeValidator(one_or_many)]

NETWORK_VARIABLES = ("*_PROXY", "*_proxy", "NODE_EXTRA_CA_CERTS")

HOW_TO_WORK = """\
# How to work

You are in a folder of your own, and nobody will answer questions. Edit `{solution}` in place, \
then finish with a sentence or two on what you changed. This prompt is also in `TASK.md`, and \
the task's files are in `problem/`.

{running} {trying}"""
NO_RUNNING = "Your shell is for reading and editing files: run no code in it, not even Python."
RUNNING = (
    "The task's Python is `{python}`. Do not run the solution or the verifier yourself: your shell "
    "is not where they are measured, and it can reach the user's account."
)
TRYING = (
    "Run `./try-solution` instead, at most {tries} times. It scores the solution as it is now on "
    "the validation split, and shows the verifier's feedback or the error."
)
GO_ON = "An outage cut you short. Go on with your job."


class ProgramParams(ModelParams):
    model: Name | None = None
    """By default the one in your own settings, or else the program's."""
    effort: Name | None = None
    """How hard the model thinks, in the program's words: `low`, `medium`, `high` and so on."""
    tries: NonNegativeInt = 5
    """How often the model may score its solution within one attempt."""
    any_command: bool = False
    """Let the model run code in its own shell too, which has the network and can read the login."""
    program: Name | None = None
    """The program's path, if it is not on PATH."""
    pass_env: Words = Field(default_factory=list)
    """More environment variables for the program, such as `AWS_*`."""
    readable: Words = Field(default_factory=list)
    """More paths that the program may read, such as `~/.aws`."""


@dataclass
class Report:
    """What a program has done in this attempt, over all its starts."""

    usage: Usage
    transcript: list[str] = field(default_factory=list)
    has_session: bool = False  # the model has answered, so there is something to go on with
    ended: bool = False  # the last start said how it went
    error: Exception | None = None


class Program(ModelAgent):
    Params = ProgramParams
    params: ProgramParams

    name: ClassVar[str]
    package: ClassVar[str]  # on npm
    key_variables: ClassVar[tuple[str, ...]]  # with one of these, it does not use the login

    def login(self) -> Login:
        raise NotImplementedError

    def populate(self, attempt: Attempt, home: Path) -> dict[str, str]:
        """Writes the program's settings into `home`, and returns its environment variables."""
        raise NotImplementedError

    def arguments(self, dollars: float | None, *, go_on: bool) -> list[str]:
        """For a start that may spend `dollars`, and reads its prompt from standard input."""
        raise NotImplementedError

    def report(self, events: list[Json], home: Path) -> Report:
        raise NotImplementedError

    def find(self) -> Path | None:
        found = shutil.which(Path(self.params.program or self.name).expanduser())
        return Path(found).absolute() if found else None

    def write(self, attempt: Attempt) -> None:
        if not (program := self.find()):
            raise AgentUnavailable(
                f"The program {self.params.program or self.name} was not found. Install it with "
                f"`npm install -g {self.package}` or set agent_params.program, and resume."
            )
        tries, any_command = self.params.tries, self.params.any_command
        how = HOW_TO_WORK.format(
            solution=attempt.problem.solution,
            running=RUNNING.format(python=attempt.python) if any_command else NO_RUNNING,
            trying=TRYING.format(tries=tries) if tries else "It is scored once you finish.",
        )
        attempt.prompt = Prompt(f"{attempt.prompt.constant}\n\n{how}", attempt.prompt.variable)
        if not (task := attempt.folder / "TASK.md").exists():
            task.write_text(str(attempt.prompt), "utf-8", "replace")
        # Not in the run's folder, to which no key is ever written.
        with TemporaryDirectory(prefix="hillclimb-agent-", ignore_cleanup_errors=True) as name:
            call = _Call(self, attempt, program, Path(name).resolve())
            try:
                self.patience.call(attempt, call.start)
            except AttemptFailed as error:
                # It may have run out of time or money with good work on disk.
                if attempt.solution() in ({}, dict(attempt.brief.files)):
                    raise
                attempt.log(f"[hillclimb] {error} What it had written is scored.")


class _Call:
    def __init__(self, agent: Program, attempt: Attempt, program: Path, private: Path) -> None:
        self._agent, self._attempt, self._program = agent, attempt, program
        self._private = private
        self._home, self._events = private / "home", private / "events"
        self._home.mkdir()
        self._events.touch()
        self._env = allowed_environment([*NETWORK_VARIABLES, *agent.params.pass_env])
        self._env |= agent.populate(attempt, self._home)
        self._report = Report(Usage())
        self._tries = trials.Tries(attempt, private, agent.params.tries)

    def start(self) -> None:
        agent, attempt = self._agent, self._attempt
        dollars = None
        if dollars is not None and dollars <= 0:
            raise AgentUnavailable("The cost budget ran out during an outage. Resume with more.")
        has_key = any(map(self._env.get, agent.key_variables))
        login = nullcontext() if has_key else agent.login().lent(attempt, self._home)
        try:
            with login, self._tries.offered():
                finished = self._run(dollars)
        finally:
            self._record()
        plain = re.sub(r"(?m)^\{.*\n?", "", read_text(self._events))
        for stream, text in (("output", plain), ("error", finished.stderr)):
            if text.strip():
                attempt.log(f"[{agent.name}'s standard {stream}]\n{text.strip()}")
        if self._report.error:
            raise self._report.error
        if finished.exceeded:
            kind = AttemptFailed if self._report.has_session else AgentUnavailable
            silence = "" if self._report.has_session else " The model never answered."
            raise kind(f"{agent.name} {finished.exceeded}.{silence}")
        if finished.exit_code and not self._report.ended:
            last = " ".join((finished.stderr or plain).split())
            reason = attempt.redact(last)[-600:] or "it printed no reason."
            said = f"{agent.name} exited with status {finished.exit_code}: {reason}"
            if self._report.has_session:
                raise AttemptFailed(said)
            raise AgentUnavailable(f"{said}\nCheck that it is up to date and works, and resume.")
        if dollars and agent.paid and not attempt.usage.cost_usd:
            raise AgentUnavailable(
                f"{agent.name} reported no tokens and no cost, so a cost budget cannot be kept. "
                "Resume with --set agent_params.price=0 and --attempts or --time."
            )

    def _run(self, dollars: float | None) -> ProcessResult:
        go_on, real = self._report.has_session, self._program.resolve()
        # Its events go to a file: all of them are needed, even when it is stopped.
        redirected = ["/bin/sh", "-c", 'exec "$@" >> "$0"', str(self._events)]
        packages = [folder for folder in real.parents if folder.name == "node_modules"]
        certificates = [value for name, value in self._env.items() if "_CA_CERT" in name]
        named = [Path(path).expanduser() for path in (*self._agent.params.readable, *certificates)]
        return self._attempt.run(
            [*redirected, str(self._program), *self._agent.arguments(dollars, go_on=go_on)],
            self._env,
            stdin=GO_ON if go_on else str(self._attempt.prompt),
            readable=[self._private, self._program, *packages, *named],
            writable=[self._home, self._events, self._tries.pipe],
        )

    def _record(self) -> None:
        before = self._report
        self._report = self._agent.report(list(json_lines(self._events)), self._home)
        now, then = self._report.usage, before.usage
        cost = now.cost_usd and max(0, now.cost_usd - (then.cost_usd or 0))
        tokens = now.input_tokens - then.input_tokens, now.output_tokens - then.output_tokens
        if cost or any(tokens):
            self._attempt.spend(Usage(cost, *tokens))
        for entry in self._report.transcript[len(before.transcript) :]:
            self._attempt.log(entry)


def json_lines(path: Path) -> Iterator[Json]:
    for line in read_text(path).split("\n"):
        with suppress(ValueError):
            if isinstance(event := json.loads(line), dict):
                yield event


def home_of(variable: str, usual: str) -> Path:
    """Where the user's own copy of a program keeps its files."""
    return Path(os.environ.get(variable) or usual).expanduser().absolute()
