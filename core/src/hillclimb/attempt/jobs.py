"""The work that an executor runs: picklable jobs, and the context that each machine has."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from hillclimb.attempt import noise
from hillclimb.attempt.agent import Agent, Attempt
from hillclimb.attempt.brief import Brief
from hillclimb.attempt.operator import OperatorPolicy, inspiration_name
from hillclimb.attempt.verifier import Split, Verifier
from hillclimb.attempt.workspace import Workspace
from hillclimb.errors import AttemptFailed, Cancelled, HillclimbError, PluginError
from hillclimb.history.candidate import Candidate
from hillclimb.history.events import Assessed, Usage
from hillclimb.history.files import Files, wellformed
from hillclimb.problem.folder import Problem
from hillclimb.problem.solution import SolutionError
from hillclimb.settings.config import Config

MAX_TRANSCRIPT = 2_000_000  # characters


class WorkerContext:
    """What jobs need on one machine. Making one checks the agent's settings and the sandbox."""

    def __init__(
        self, problem: Problem, config: Config, scratch: Path, hidden: Sequence[Path] = ()
    ) -> None:
        """Attempts get their folders in `scratch`, and cannot see the `hidden` paths."""
        self.problem = problem = problem.overridden(config.problem)
        self.hidden = tuple(hidden)
        self.config = config
        agent = config.load("agent", config.agent, Agent, "agent")
        self.agent = config.create(agent, config.agent, config.agent_params, "agent_params")
        policy_id = config.climber.operator_policy
        policy = config.load("operator", policy_id, OperatorPolicy, "climber.operator_policy")
        params = config.climber.operator_params
        self.operator_policy = config.create(policy, policy_id, params, "climber.operator_params")
        sandbox_optional = agent.sandbox_optional and problem.sandbox_optional
        self.workspace = Workspace(
            problem, config, scratch, hidden=hidden, sandbox_optional=sandbox_optional
        )
        self.verifier = Verifier(self.workspace)

    def cancel(self) -> None:
        """Ends the jobs that are running."""
        self.workspace.cancel.set()


@dataclass(frozen=True)
class AgentResult:
    """What came of an agent's call."""

    files: Files
    usage: Usage
    prompt: str
    transcript: str
    failure: str | None = None  # the attempt is spent
    stop: BaseException | None = None  # the search cannot go on, and the attempt is not spent


@dataclass(frozen=True)
class WriteJob:
    """Calls the agent. It may cost money, so an executor must never run it twice."""

    brief: Brief
    seed: int
    cost_left: float | None

    def run(self, context: WorkerContext) -> AgentResult:
        workspace, problem, brief = context.workspace, context.problem, self.brief
        start = dict(brief.files)
        for number, inspiration in enumerate(brief.inspirations, 1):
            name = inspiration_name(problem, number)
            for path, text in inspiration.files.items():
                start.setdefault(name + path.removeprefix(problem.solution), text)
        files: Files = {}
        failure: str | None = None
        stop: BaseException | None = None
        with workspace.folder(start) as folder:
            prompt = context.operator_policy.prompt(problem, brief)
            attempt = Attempt(
                workspace, context.verifier, folder, brief, prompt, self.seed, self.cost_left
            )
            try:
                context.agent.write(attempt)
                files = attempt.solution()
                workspace.check_disk("")
            except (AttemptFailed, SolutionError) as error:
                failure = workspace.portable(str(error), folder)[:2000]
            except Cancelled as error:
                stop = error
            except HillclimbError as error:
                stop = type(error)(workspace.redact(str(error)))
            except OSError as error:
                stop = HillclimbError(f"The agent could not work: {error}. Cure that, and resume.")
            except Exception as error:
                report = PluginError.raised_by(context.config.agent, error)
                stop = PluginError(workspace.redact(str(report)))
        texts = (str(attempt.prompt), "\n".join(attempt.transcript))
        sent, transcript = (wellformed(workspace.redact(text))[-MAX_TRANSCRIPT:] for text in texts)
        return AgentResult(files, attempt.usage, sent, transcript, failure, stop)


@dataclass(frozen=True)
class ScoreJob:
    files: Files
    best: Candidate | None  # to be beaten
    runner_up: Candidate | None = None

    def run(self, context: WorkerContext) -> noise.Verdict:
        sign = 1 if context.problem.spec.higher_is_better else -1
        measure, remeasure = context.verifier.measure, context.config.remeasure
        return noise.judge(
            measure, self.files, self.best, sign, remeasure=remeasure, runner_up=self.runner_up
        )


@dataclass(frozen=True)
class AssessJob:
    candidate: Candidate
    split: Split

    def run(self, context: WorkerContext) -> Assessed:
        candidate = self.candidate
        measure = partial(context.verifier.measure, split=self.split)
        figure = noise.assess(measure, candidate.files, noisy=bool(candidate.measurements))
        if isinstance(figure, str):
            return Assessed(candidate.candidate_id, self.split, error=wellformed(figure))
        return Assessed(candidate.candidate_id, self.split, figure)


Job = WriteJob | ScoreJob | AssessJob
