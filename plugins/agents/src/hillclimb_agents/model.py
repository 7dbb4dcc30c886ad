"""What the agents that call a model have in common."""

from functools import cached_property
from typing import Annotated

from pydantic import StringConstraints

from hillclimb.sdk import Agent, Budget, ConfigError, Duration, Settings
from hillclimb_agents.outages import Patience
from hillclimb_agents.prices import Price, Tokens, usage_of

Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class ModelParams(Settings):
    price: Price | None = None
    """Dollars for a million tokens, as `{input: 3, output: 15, cached_input: 0.3}`, or 0."""
    patience: Duration = 600
    """How long to retry through an outage before the search stops."""


class ModelAgent(Agent):
    params: ModelParams

    @property
    def paid(self) -> bool:
        price = self.params.price
        return price is None or bool(price.input or price.output)

    @cached_property
    def patience(self) -> Patience:
        return Patience(self.params.patience)

    def require_price(self, budget: Budget, model: str, url: str | None = None) -> None:
        """Refuses a cost budget that this model's calls would not count against."""
        cost = usage_of(Tokens(model, 1000, 1000), self.params.price, url=url).cost_usd
        if cost is None:
            raise ConfigError(
                f"A cost budget needs a price, and that of {model} is not known. Give it in "
                "dollars for a million tokens, as --set "
                "'agent_params.price={input: 3, output: 15}', or budget attempts or time."
            )
        if not (cost or budget.attempts or budget.time):
            raise ConfigError(
                f"The price of {model} is zero, so a cost budget would never run out. "
                "Give --attempts or --time too."
            )
