"""The base class of agents."""

from typing import ClassVar

from hillclimb import registry
from hillclimb.attempt.attempt import Attempt
from hillclimb.errors import ConfigError
from hillclimb.problem.folder import Problem
from hillclimb.settings.config import Budget
from hillclimb.settings.model import Configurable


class Agent(Configurable):
    """Writes candidates. One instance serves all the attempts in flight, from their threads."""

    memory: ClassVar[int] = 0  # how many of the last candidates to put in `brief.recent`
    sandbox_optional: ClassVar[bool] = False  # its edits of bundled problems need no sandbox
    # Whether `write` makes each paid call inside `attempt.paid_call`. If not, the whole of `write`
    # counts as one call of unknown cost, and runs alone under a cost budget.
    reserves_calls: ClassVar[bool] = False
    outside: ClassVar[bool] = False  # it takes its steps through `hillclimb ask`

    @classmethod
    def obstacle(cls) -> str | None:
        """Why this agent cannot work on this machine, with the cure. It must spend nothing."""
        return None

    @property
    def paid(self) -> bool:
        """Whether attempts cost money. If so, the default budget is smaller."""
        return False

    @property
    def only_tunes(self) -> bool:
        """Whether it can only adjust a working program. Other agents then draft and repair."""
        return False

    def check(self, problem: Problem, budget: Budget) -> None:
        """Raises ConfigError if this search cannot work. Called before anything is spent."""

    def write(self, attempt: Attempt) -> None:
        """Leaves the candidate in the solution's files under `attempt.folder`.

        Raises AttemptFailed if this attempt came to nothing, CallFailed if the call itself failed,
        and AgentUnavailable if the next would too, as with a wrong key. AttemptDeclined leaves
        the parent to the search's other agents.
        """
        raise NotImplementedError(f"{type(self).__name__} must define write")


def agent_readiness() -> dict[str, str | None]:
    """For each installed agent: None if it can work on this machine, or else the cause and cure."""
    found = {}
    for name in registry.installed_ids("agent"):
        try:
            found[name] = registry.load_class("agent", name, Agent).obstacle()
        except ConfigError as error:
            found[name] = str(error)
    return found
