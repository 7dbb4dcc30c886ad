"""The work that an executor runs: picklable jobs, and the context that each machine has."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path

from hillclimb.attempt.agent import Agent
from hillclimb.attempt.attempt import Attempt, LedgerClient
from hillclimb.attempt.brief import Brief
from hillclimb.attempt.noise import Measure
from hillclimb.attempt.operator import OperatorPolicy, Prompt, with_inspirations
from hillclimb.attempt.verifier import Split, verifier_for
from hillclimb.attempt.workspace import Workspace
from hillclimb.errors import (
    AttemptDeclined,
    AttemptFailed,
    BudgetSpent,
    CallFailed,
    Cancelled,
    ConfigError,
    HillclimbError,
    PluginError,
)
from hillclimb.history.events import NO_USAGE
from hillclimb.history.files import Files, wellformed
from hillclimb.problem.folder import Problem
from hillclimb.problem.packages import installed_packages
from hillclimb.problem.solution import SolutionError
from hillclimb.settings.config import Config

MAX_TRANSCRIPT = 2_000_000  # characters
# A prompt may have no room for all of a large environment's packages.
_LISTED_FIRST = {"jax", "numba", "numpy", "ortools", "pandas", "scikit-learn", "scipy", "torch"}


class WorkerContext:
    """What jobs need on one machine. Making one checks the agent's settings and the sandbox."""

    ledger: LedgerClient  # set before any job runs

    def __init__(
        self, problem: Problem, config: Config, scratch: Path, hidden: Sequence[Path] = ()
    ) -> None:
        """Attempts get their folders in `scratch`, and cannot see the `hidden` paths."""
        self.problem = problem = problem.overridden(config.problem)
        self.hidden = tuple(hidden)
        self.config = config
        self.agents = {name: config.create_agent(name, Agent) for name in config.agent_entries()}
        if len(self.agents) > 1 and any(agent.outside for agent in self.agents.values()):
            raise ConfigError(
                "An outside agent takes its steps when it likes, so it is not listed in `agents`. "
                "Remove it: `hillclimb ask` works beside any search."
            )
        policy_id = config.climber.operator_policy
        policy = config.load("operator", policy_id, OperatorPolicy, "climber.operator_policy")
        params = config.climber.operator_params
        self.operator_policy = config.create(policy, policy_id, params, "climber.operator_params")
        sandbox_optional = problem.sandbox_optional and all(
            agent.sandbox_optional for agent in self.agents.values()
        )
        self.workspace = Workspace(
            problem, config, scratch, hidden=hidden, sandbox_optional=sandbox_optional
        )
        self.verifier = verifier_for(self.workspace)

    def check(self) -> None:
        """Raises ConfigError if an agent cannot work on this machine."""
        for agent in self.agents.values():
            agent.check(self.problem, self.config.budget)

    def prompt(self, brief: Brief) -> Prompt:
        """The operator policy's, followed by the sections of plugins and of the user."""
        allowed = self.problem.spec.time_limit_s or self.config.limits.verifier_time
        brief = replace(brief, allowed_seconds=allowed, packages=self._packages)
        prompt = self.operator_policy.prompt(self.problem, brief)
        sections = (f"# {title}\n\n{text}" for title, text in brief.sections.items())
        return replace(prompt, variable="\n\n".join([prompt.variable, *sections]))

    @cached_property
    def _packages(self) -> tuple[str, ...]:
        """Only for a solution in Python."""
        if not any(
            path.endswith(".py") for path in (self.problem.solution, *self.problem.baseline_files)
        ):
            return ()
        versions = installed_packages(self.workspace.interpreter).versions
        names = sorted(versions, key=lambda name: (name not in _LISTED_FIRST, name))
        return tuple(f"{n} {versions[n]}" for n in names if not n.startswith("hillclimb"))

    def starting_files(self, brief: Brief) -> Files:
        """What an agent finds in its folder: the files to start from, and the inspirations."""
        return with_inspirations(self.problem, brief)

    def read_solution(self, path: str) -> Files:
        """One that the user names."""
        return self.problem.solution_at(Path(path))

    def cancel(self) -> None:
        """Ends the jobs that are running."""
        self.workspace.cancel.set()


@dataclass(frozen=True)
class AgentResult:
    """What came of an agent's work on one step."""

    files: Files = field(default_factory=dict)
    summary: str = ""
    prompt: str = ""
    transcript: str = ""
    failure: str | None = None  # the attempt is spent
    call_failed: bool = False  # the failure says nothing about the parent
    declined: bool = False  # nor about the agent
    stop: BaseException | None = None  # the search cannot go on, and the attempt is not spent


@dataclass(frozen=True)
class WriteJob:
    """Calls the agent. It may cost money, so an executor must never run it twice."""

    brief: Brief
    agent: str
    seed: int
    alone: bool = False  # verifiers disturb each other, so the agent's own trials wait too

    def run(self, context: WorkerContext) -> AgentResult:
        context.verifier.run_alone |= self.alone
        workspace, brief = context.workspace, self.brief
        with workspace.folder(context.starting_files(brief)) as folder:
            prompt = context.prompt(brief)
            attempt = Attempt(
                workspace, context.verifier, folder, brief, prompt, self.seed, context.ledger
            )
            result = self._write(context, attempt)

        def storable(text: str) -> str:
            return wellformed(workspace.redact(text))[-MAX_TRANSCRIPT:]

        return replace(
            result,
            summary=storable(str(attempt.summary)),
            prompt=storable(str(attempt.prompt)),
            transcript=storable("\n".join(attempt.transcript)),
        )

    def _write(self, context: WorkerContext, attempt: Attempt) -> AgentResult:
        agent, workspace = context.agents[self.agent], context.workspace
        stop: BaseException
        try:
            if agent.paid and not agent.reserves_calls:
                _write_as_one_call(agent, attempt)
            else:
                agent.write(attempt)
            files = attempt.solution()
            workspace.check_disk("")
            return AgentResult(files)
        except (AttemptFailed, SolutionError) as error:
            failure = wellformed(workspace.portable(str(error) or repr(error), attempt.folder))
            return AgentResult(
                failure=failure[:2000],
                call_failed=isinstance(error, CallFailed),
                declined=isinstance(error, AttemptDeclined),
            )
        except (Cancelled, BudgetSpent) as error:
            stop = error
        except HillclimbError as error:
            stop = type(error)(workspace.redact(str(error)))
        except OSError as error:
            stop = HillclimbError(f"The agent could not work: {error}. Cure that, and resume.")
        except Exception as error:
            stop = PluginError(workspace.redact(str(PluginError.raised_by(self.agent, error))))
        return AgentResult(stop=stop)


def _write_as_one_call(agent: Agent, attempt: Attempt) -> None:
    """Such an agent reports only what it has paid for, so only a cancelled call is cut off."""
    with attempt.paid_call(None):
        try:
            agent.write(attempt)
        finally:
            if not attempt.cancel.is_set():
                attempt.spend(NO_USAGE)


@dataclass(frozen=True)
class ScoreJob:
    """Runs the verifier as often as its task asks, on one machine so that the scores compare."""

    task: Callable[[Measure], object]
    split: Split = "validation"
    alone: bool = False  # verifiers disturb each other

    def run(self, context: WorkerContext) -> object:
        context.verifier.run_alone |= self.alone
        return self.task(partial(context.verifier.measure, split=self.split))


Job = WriteJob | ScoreJob
