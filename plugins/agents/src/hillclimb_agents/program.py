"""Runs a coding program for one attempt, in a home of its own that holds only the login."""

import json
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from time import monotonic
from typing import Annotated, ClassVar

from pydantic import BeforeValidator, Field, NonNegativeInt

from hillclimb.sdk import (
    AgentUnavailable,
    Attempt,
    AttemptFailed,
    BudgetSpent,
    CallFailed,
    ProcessResult,
    Prompt,
    Usage,
    allowed_environment,
    one_or_many,
)
from hillclimb_agents import trials
from hillclimb_agents.login import Json, Login, read_text
from hillclimb_agents.model import ModelAgent, ModelParams, Name
from hillclimb_agents.prices import Price, Tokens, max_cost, tokens_in, usage_of
from hillclimb_agents.summary import ASK_FOR_SUMMARY, summary_of
from hillclimb_agents.watchdog import CostWatchdog

Words = Annotated[list[str], BeforeValidator(one_or_many)]

NETWORK_VARIABLES = ("*_PROXY", "*_proxy", "NODE_EXTRA_CA_CERTS")

# A session asks the ledger again after this many dollars. If it reserved all that is left, no other
# could run beside it, and a kill would be charged the whole budget.
ALLOWANCE = 1.0
# One reply, by which a program can pass its allowance: its own prompt and what its tools return,
# beside our prompt, and the longest answer.
REPLY_INPUT, REPLY_OUTPUT = 30_000, 32_000
UNKNOWN_MODEL = Price(input=10, output=50)

HOW_TO_WORK = """\
# How to work

You are in a folder of your own, and nobody will answer questions. Edit {solution} in place, \
then finish with {summary}. This prompt is also in `TASK.md`, and \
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
GO_ON = "You were interrupted. Go on with your job."
CORRECT = "Correct this in place, and finish."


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
    out_of_allowance: bool = False
    error: Exception | None = None
    last_reply: Tokens | None = None
    last_words: str = ""


class Program(ModelAgent):
    Params = ProgramParams
    params: ProgramParams

    name: ClassVar[str]
    package: ClassVar[str]  # on npm
    key_variables: ClassVar[tuple[str, ...]]  # with one of these, it does not use the login
    login_cure: ClassVar[str]

    @classmethod
    def obstacle(cls) -> str | None:
        agent = cls()
        if not agent.find():
            return agent.not_found
        return None if agent.has_account() else f"No login or key was found. {cls.login_cure}"

    @property
    def not_found(self) -> str:
        return (
            f"The program {self.params.program or self.name} was not found. Install it with "
            f"`npm install -g {self.package}`, or set agent_params.program."
        )

    @property
    def model(self) -> str | None:
        """The one that the program will use, if that is known."""
        raise NotImplementedError

    @property
    def keeps_to_allowance(self) -> bool:
        """Whether the program stops by itself. If not, it is stopped."""
        return False

    def has_account(self) -> bool:
        """Whether it would find a login, a key or a provider that needs neither."""
        raise NotImplementedError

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
            raise AgentUnavailable(f"{self.not_found} Then resume.")
        self._add_instructions(attempt)
        # Not in the run's folder, to which no key is ever written.
        with TemporaryDirectory(prefix="hillclimb-agent-", ignore_cleanup_errors=True) as name:
            session = _Session(self, attempt, program, Path(name).resolve())
            try:
                session.send(str(attempt.prompt))
            except (AttemptFailed, BudgetSpent) as error:
                # It may have run out of time or money with good work on disk.
                if attempt.solution() in ({}, attempt.brief.files):
                    raise
                reason = str(error) or "The budget is spent."
                return attempt.log(f"[hillclimb] {reason} What it had written is scored.")
            attempt.summary = summary_of(session.report.last_words) or ""
            if session.report.has_session and (fault := attempt.precheck()):
                attempt.log(f"[sent back]\n{fault}")
                with suppress(AttemptFailed, AgentUnavailable, BudgetSpent):
                    session.send(f"{fault}\n\n{CORRECT}")
        return None

    def _add_instructions(self, attempt: Attempt) -> None:
        tries, any_command = self.params.tries, self.params.any_command
        solution = attempt.problem.solution
        how = HOW_TO_WORK.format(
            solution="the files" if solution == "." else f"`{solution}`",
            summary=ASK_FOR_SUMMARY,
            running=RUNNING.format(python=attempt.python) if any_command else NO_RUNNING,
            trying=TRYING.format(tries=tries) if tries else "It is scored once you finish.",
        )
        attempt.prompt = Prompt(f"{attempt.prompt.constant}\n\n{how}", attempt.prompt.variable)
        if not (task := attempt.folder / "TASK.md").exists():
            task.write_text(str(attempt.prompt), "utf-8", "replace")


class _Session:
    """One conversation with the model. Each start of the program is a paid call."""

    def __init__(self, agent: Program, attempt: Attempt, program: Path, private: Path) -> None:
        self.report = Report(Usage())
        self._agent, self._attempt, self._program = agent, attempt, program
        self._private = private
        self._home, self._events = private / "home", private / "events"
        self._home.mkdir()
        self._events.touch()
        self._env = allowed_environment([*NETWORK_VARIABLES, *agent.params.pass_env])
        self._env |= agent.populate(attempt, self._home)
        self._tries = trials.Tries(attempt, private, agent.params.tries)
        self._watchdog = CostWatchdog(private / "stop", lambda: self._read().usage.cost_usd or 0)
        self._message = ""

    def send(self, message: str) -> None:
        """Returns once the model has finished with it."""
        self._message, began = message, monotonic()
        while not self._agent.retrier.call(self._attempt, self._start):
            if monotonic() - began > self._attempt.limits.agent_time:
                raise AttemptFailed(f"{self._agent.name} reached the time limit.")

    def _start(self) -> bool:
        """Whether the model has finished. If not, it has used up its allowance."""
        agent, attempt, before = self._agent, self._attempt, self.report.usage
        has_key = any(map(self._env.get, agent.key_variables))
        login = nullcontext() if has_key else agent.login().lent(attempt, self._home)
        reply_cost = self._max_reply_cost()
        with agent.paid_call(attempt, ALLOWANCE + reply_cost, reply_cost) as left:
            attempt.spend(Usage())  # it is `_record` that charges for a start that is cut off
            dollars = None if left is None else min(left, ALLOWANCE)
            watched = None if agent.keeps_to_allowance else dollars
            finished = None
            with login, self._tries.offered():
                try:
                    with self._watchdog.watching(watched):
                        finished = self._run(dollars)
                finally:
                    self._record(finished)
        if self.report.usage != before:
            self._message = GO_ON
            if self.report.out_of_allowance or (self._watchdog.fired and not self.report.ended):
                return False
        self._check(finished)
        if dollars and not attempt.usage.cost_usd:
            raise AgentUnavailable(
                f"{agent.name} reported no tokens and no cost, so a cost budget cannot be kept. "
                "Resume with --set agent_params.price=0 and --attempts or --time."
            )
        return True

    def _run(self, dollars: float | None) -> ProcessResult:
        # Its events go to a file: all of them are needed, even when it is stopped.
        script = f'{self._watchdog.shell_prefix} exec "$@" >> "$0"'
        arguments = self._agent.arguments(dollars, go_on=self.report.has_session)
        certificates = [value for name, value in self._env.items() if "_CA_CERT" in name]
        named = [Path(path).expanduser() for path in (*self._agent.params.readable, *certificates)]
        return self._attempt.run(
            ["/bin/sh", "-c", script, str(self._events), str(self._program), *arguments],
            self._env,
            stdin=self._message,
            readable=[self._private, self._program, *_packages_of(self._program), *named],
            writable=[self._home, self._events, self._tries.pipe],
        )

    def _read(self) -> Report:
        return self._agent.report(list(json_lines(self._events)), self._home)

    def _record(self, finished: ProcessResult | None) -> None:
        before, self.report = self.report, self._read()
        now, then, last = self.report.usage, before.usage, self.report.last_reply
        cost = now.cost_usd and max(0, now.cost_usd - (then.cost_usd or 0))
        tokens = now.input_tokens - then.input_tokens, now.output_tokens - then.output_tokens
        self._attempt.spend(Usage(cost, *tokens))
        for entry in self.report.transcript[len(before.transcript) :]:
            self._attempt.log(entry)
        # A request may have been under way, of which the program could no longer tell.
        if last and self._watchdog.fired and not self.report.ended:  # it had only just begun
            self._attempt.spend(Usage(usage_of(last, self._agent.params.price).cost_usd))
        elif (
            not finished
            or finished.exceeded
            or (any(tokens) and finished.exit_code and not self.report.ended)
        ):
            self._attempt.spend(Usage(self._max_reply_cost()))

    def _max_reply_cost(self) -> float:
        first = Tokens(self._agent.model or "", tokens_in(str(self._attempt.prompt)))
        last = self.report.last_reply or first
        reply = replace(
            first,
            model=last.model or first.model,
            input=last.input + REPLY_INPUT,
            output=REPLY_OUTPUT,
        )
        cost = max_cost(reply, self._agent.params.price)
        return UNKNOWN_MODEL.of(reply) if cost is None else cost

    def _check(self, finished: ProcessResult) -> None:
        name, attempt, report = self._agent.name, self._attempt, self.report
        plain = re.sub(r"(?m)^\{.*\n?", "", read_text(self._events))
        for stream, text in (("output", plain), ("error", finished.stderr)):
            if text.strip():
                attempt.log(f"[{name}'s standard {stream}]\n{text.strip()}")
        if report.error:
            raise report.error
        if finished.exceeded and report.has_session:
            raise AttemptFailed(f"{name} {finished.exceeded}.")
        if finished.exceeded:
            raise AgentUnavailable(f"{name} {finished.exceeded}. The model never answered.")
        if finished.exit_code and not report.ended:
            last = " ".join((finished.stderr or plain).split())
            reason = attempt.redact(last)[-600:] or "it printed no reason."
            said = f"{name} exited with status {finished.exit_code}: {reason}"
            if report.has_session:
                raise CallFailed(said)
            raise AgentUnavailable(f"{said}\nCheck that it is up to date and works, and resume.")


def _packages_of(program: Path) -> list[Path]:
    """The folders of an npm package or a standalone Codex, whose helpers lie beside the program."""
    return [
        folder
        for folder in program.resolve().parents
        if folder.name == "node_modules" or (folder / "codex-package.json").is_file()
    ]


def json_lines(path: Path) -> Iterator[Json]:
    for line in read_text(path).split("\n"):
        with suppress(ValueError):
            if isinstance(event := json.loads(line), dict):
                yield event


def home_of(variable: str, usual: str) -> Path:
    """Where the user's own copy of a program keeps its files."""
    return Path(os.environ.get(variable) or usual).expanduser().absolute()
