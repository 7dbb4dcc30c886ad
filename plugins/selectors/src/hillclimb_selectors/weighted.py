"""The selector `weighted`, after ShinkaEvolve."""

from math import tanh
from statistics import median
from sys import float_info

from pydantic import Field

from hillclimb.sdk import SearchState, Selection, SelectorParams, SelectorPolicy


class Weighted(SelectorPolicy):
    """Draw a parent from the top candidates, favouring a high score and few children.

    Its weight is sigmoid(sharpness * (score - median) / MAD) / (1 + children). The best of the
    others and one more at random are the inspirations.
    """

    class Params(SelectorParams):
        archive_size: int = Field(40, ge=1, le=1000)
        """How many of the top candidates can be drawn."""
        sharpness: float = Field(10, ge=0)
        """How much a score above the median counts; 0 ignores the score."""

    def select(self, state: SearchState, *, busy: frozenset[str] = frozenset()) -> Selection | None:
        top = state.journal.ranked_candidates()[: self.params.archive_size]
        if not top:
            return None
        ids = [candidate.candidate_id for candidate in top]
        leads = _in_deviations([candidate.fitness or 0.0 for candidate in top])
        # Children in flight count too, which is what spreads parallel steps.
        weights = [
            _sigmoid(self.params.sharpness * lead) / (1 + len(state.journal.children(name)))
            for name, lead in zip(ids, leads, strict=True)
        ]
        total = sum(weights)
        place = int(state.rng.choice(len(ids), p=[weight / total for weight in weights]))
        target, chance = ids.pop(place), weights[place] / total
        inspirations = ids[:1]
        if len(ids) > 1:
            inspirations.append(ids[int(state.rng.integers(1, len(ids)))])
        return Selection(
            target,
            inspirations,
            meta={"rank": place + 1, "chance": chance},
            reason=f"{target}, number {place + 1} by score, was drawn with chance {chance:.0%}.",
        )


def _in_deviations(values: list[float]) -> list[float]:
    """Each value's lead over the median, in median absolute deviations, up to a million."""
    quarters = [value / 4 for value in values]  # so that no sum or difference overflows
    middle = median(quarters)
    leads = [value - middle for value in quarters]
    deviation = median(map(abs, leads))
    return [lead / max(deviation, abs(lead) / 1e6, float_info.min) for lead in leads]


def _sigmoid(x: float) -> float:
    return (1 + tanh(x / 2)) / 2
