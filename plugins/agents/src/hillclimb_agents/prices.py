"""From tokens to dollars."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from pydantic import NonNegativeFloat, model_validator

from hillclimb.sdk import Settings, Usage


@dataclass(frozen=True)
class Tokens:
    model: str
    input: int = 0  # those read from the cache and written to it too
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0


class Price(Settings):
    """Dollars for a million tokens."""

    input: NonNegativeFloat
    """Dollars for a million tokens of prompt."""
    output: NonNegativeFloat
    """Dollars for a million tokens of reply, reasoning included."""
    cached_input: NonNegativeFloat | None = None
    """Dollars for a million tokens read from the provider's cache; by default as `input`."""

    @model_validator(mode="before")
    @classmethod
    def _one_number_for_all(cls, data: Any) -> Any:
        return {"input": data, "output": data} if type(data) in (int, float, str) else data

    def of(self, tokens: Tokens) -> float:
        cached = self.input if self.cached_input is None else self.cached_input
        fresh = (tokens.input - tokens.cache_read) * self.input
        return (fresh + tokens.cache_read * cached + tokens.output * self.output) / 1e6


def usage_of(
    tokens: Tokens, price: Price | None, reported: float | None = None, url: str | None = None
) -> Usage:
    """The user's price comes first, then the cost that was reported, then the list price."""
    cost = price.of(tokens) if price else reported
    return Usage(_listed(tokens, url) if cost is None else cost, tokens.input, tokens.output)


def _listed(tokens: Tokens, url: str | None) -> float | None:
    import genai_prices  # slow to import

    read = min(tokens.cache_read, tokens.input)
    counts = genai_prices.Usage(
        input_tokens=tokens.input,
        output_tokens=tokens.output,
        cache_read_tokens=read,
        cache_write_tokens=min(tokens.cache_write, tokens.input - read),
    )
    # A gateway is no known provider, but its models are known by name, as in `openai/gpt-5`.
    for model, address in ((tokens.model, url), (tokens.model.rpartition("/")[2], None)):
        with suppress(LookupError):
            found = genai_prices.calc_price(counts, model, provider_api_url=address)
            return float(found.total_price)
    return None
