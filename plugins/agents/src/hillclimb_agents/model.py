"""What the agents that call a model have in common."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from typing import Annotated, ClassVar

from pydantic import StringConstraints

from hillclimb.sdk import Agent, Attempt, Budget, ConfigError, Duration, Settings
from hillclimb_agents.prices import Price, Tokens, usage_of
from hillclimb_agents.retry import Retrier

Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class ModelParams(Settings):
    depends_on: ClassVar[Mapping[str, tuple[str, ...]]] = {"price": ("model",)}

    price: Price | None = None
    """Dollars for a million tokens, as `{input: 3, output: 15, cached_input: 0.3}`, or 0."""
    patience: Duration = 600
    """How long to retry through an outage before the search stops."""


class ModelAgent(Agent):
    params: ModelParams
    reserves_calls = True

    _max_call_cost = 0.0

    @property
    def paid(self) -> bool:
        price = self.params.price
        return price is None or bool(price.input or price.output)

    @cached_property
    def retrier(self) -> Retrier:
        return Retrier(self.params.patience)

    @contextmanager
    def paid_call(
        self, attempt: Attempt, max_cost: float | None, overrun: float
    ) -> Iterator[float | None]:
        """`attempt.paid_call` for a call that is held to the yielded dollars, plus `overrun`.

        Some providers bill more than their caps allow, as for hidden reasoning. Once that has
        happened, later calls reserve the difference too.
        """
        if not self.paid:
            yield None
            return
        if max_cost is not None and self._max_call_cost > max_cost:
            max_cost, overrun = self._max_call_cost, overrun + self._max_call_cost - max_cost
        before = attempt.usage.cost_usd or 0
        try:
            with attempt.paid_call(max_cost, capped=max_cost is not None, overrun=overrun) as left:
                yield left
        finally:
            self._max_call_cost = max(self._max_call_cost, (attempt.usage.cost_usd or 0) - before)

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
