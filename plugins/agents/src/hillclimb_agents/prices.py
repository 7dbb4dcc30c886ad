"""From tokens to dollars."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from pydantic import NonNegativeFloat, model_validator

from hillclimb.sdk import Settings, Usage

BYTES_PER_TOKEN = 3  # on the costly side


@dataclass(frozen=True)
class Tokens:
    model: str
    input: int = 0  # those read from the cache and written to it too
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    service_tier: str = ""


class Price(Settings):
    """Dollars for a million tokens."""

    input: NonNegativeFloat
    """Dollars for a million tokens of prompt."""
    output: NonNegativeFloat
    """Dollars for a million tokens of reply, reasoning included."""
    cached_input: NonNegativeFloat | None = None
    """Dollars for a million tokens read from the provider's cache; by default as `input`."""
    cache_write: NonNegativeFloat | None = None
    """Dollars for a million tokens written to the provider's cache; by default as `input`."""

    @model_validator(mode="before")
    @classmethod
    def _one_number_for_all(cls, data: Any) -> Any:
        return {"input": data, "output": data} if type(data) in (int, float, str) else data

    def of(self, tokens: Tokens) -> float:
        parts = [
            (tokens.input - tokens.cache_read - tokens.cache_write, self.input),
            (tokens.cache_read, self.cached_input),
            (tokens.cache_write, self.cache_write),
            (tokens.output, self.output),
        ]
        return sum(count * (self.input if rate is None else rate) for count, rate in parts) / 1e6


def tokens_in(text: str) -> int:
    """An estimate, for a text that no server has counted."""
    return len(text.encode(errors="replace")) // BYTES_PER_TOKEN


def usage_of(
    tokens: Tokens, price: Price | None, reported: float | None = None, url: str | None = None
) -> Usage:
    """The user's price comes first, then the cost that was reported, then the list price."""
    cost = price.of(tokens) if price else reported
    return Usage(_listed(tokens, url) if cost is None else cost, tokens.input, tokens.output)


def max_cost(tokens: Tokens, price: Price | None, url: str | None = None) -> float | None:
    """The cost of these tokens if none is read from the cache, where writing to it costs more."""
    cases = (tokens, replace(tokens, cache_write=tokens.input))
    costs = [usage_of(case, price, url=url).cost_usd for case in cases]
    return max((cost for cost in costs if cost is not None), default=None)


def _listed(tokens: Tokens, url: str | None) -> float | None:
    import genai_prices  # slow to import

    read = min(tokens.cache_read, tokens.input)
    counts = genai_prices.Usage(
        input_tokens=tokens.input,
        output_tokens=tokens.output,
        cache_read_tokens=read,
        cache_write_tokens=min(tokens.cache_write, tokens.input - read),
    )
    context = {"service_tier": tokens.service_tier} if tokens.service_tier else None
    # A gateway is no known provider, but its models are known by name, as in `maker/model`.
    for model, address in ((tokens.model, url), (tokens.model.rpartition("/")[2], None)):
        with suppress(LookupError):
            found = genai_prices.calc_price(
                counts, model, provider_api_url=address, price_context=context
            )
            return float(found.total_price)
    return None
