"""Which of several agents takes a step, when neither a plugin nor the selector says."""

from hillclimb.history.events import Step
from hillclimb.selection.state import SearchState
from hillclimb.settings.config import Config


def choose_agent(step: Step, state: SearchState, config: Config) -> str:
    """By the agents' weights, which are equal unless they are given."""
    if len(state.agents) == 1:
        return state.agents[0]
    weights = [
        1.0 if entry.weight is None else entry.weight for entry in config.agent_entries().values()
    ]
    chances = [weight / sum(weights) for weight in weights]
    return state.agents[state.rng.choice(len(chances), p=chances)]
