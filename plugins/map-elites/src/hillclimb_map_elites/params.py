"""The settings: OpenEvolve's `database` section, under its names and with its defaults."""

import logging
from collections.abc import Callable, Mapping
from typing import Annotated, Any, Self

from pydantic import Field, field_validator, model_validator

from hillclimb.sdk import SelectorParams, did_you_mean

DEFAULT_BINS = 10
MAX_BINS = 1000

BinCount = Annotated[int, Field(ge=1, le=MAX_BINS)]

# OpenEvolve's settings that could not change a choice, with their defaults.
_WITHOUT_EFFECT = {
    "db_path": None,
    "in_memory": True,
    "log_prompts": True,
    "artifacts_base_path": None,
    "artifact_size_threshold": 32768,
    "cleanup_old_artifacts": True,
    "artifact_retention_days": 30,
    "max_snapshot_artifacts": 100,
    "diversity_metric": "edit_distance",
    "embedding_api_base": None,
    "similarity_threshold": 0.99,
}
_NO_NOVELTY_CHECK = "there is no novelty check by a model; exact repeats are dropped unscored"
# Those that would, with the reason that they are refused.
_UNSUPPORTED = {
    "embedding_model": _NO_NOVELTY_CHECK,
    "novelty_llm": _NO_NOVELTY_CHECK,
    "island_initial_programs": "islands start from the baseline, drafts and Search.add",
}

log = logging.getLogger("hillclimb")


class MapElitesParams(SelectorParams):
    feature_dimensions: tuple[str, ...] = Field(("complexity", "diversity"), min_length=1)
    """The grid's axes: ids of installed features, or numbers that the verifier reports."""
    feature_bins: BinCount | dict[str, BinCount] = DEFAULT_BINS
    """Bins on each axis: one number, or a number by dimension (10 for any left out)."""
    diversity_reference_size: int = Field(20, ge=1)
    """`diversity` is measured against this many of the first scored candidates."""
    num_islands: int = Field(5, ge=1, le=1000)
    """Islands, in a ring. Each has its own grid, and they take turns."""
    population_size: int = Field(1000, ge=1)
    """Members of all islands together. Those that own no cell leave first, worst first."""
    archive_size: int = Field(100, ge=0)
    """The elite archive is this many of the population's best members."""
    exploration_ratio: float = Field(0.2, ge=0, le=1)
    """The chance that the parent is any member of the island."""
    exploitation_ratio: float = Field(0.7, ge=0, le=1)
    """The chance that it is from the elite archive. What the two leave is weighted by score."""
    num_inspirations: int = Field(2, ge=0, le=1000)
    """Other members of the island that are copied in beside the parent."""
    elite_selection_ratio: float = Field(0.1, ge=0, le=1)
    """The share of inspirations that are the island's best members; at least one is."""
    migration_interval: int = Field(50, ge=1)
    """Scored candidates that the busiest island gains between two migrations."""
    migration_rate: float = Field(0.1, ge=0, le=1)
    """The share of an island, best first, that joins both neighbours; 0 turns migration off."""
    max_stale_children: int = Field(3, ge=0)
    """Pass over a parent after this many abandoned children in a row; 0 never does."""
    random_seed: int | None = 42
    """Mixed with the search's seed; null leaves the search's seed alone."""

    def bins(self, dimension: str) -> int:
        bins = self.feature_bins
        return bins if isinstance(bins, int) else bins.get(dimension, DEFAULT_BINS)

    @model_validator(mode="before")
    @classmethod
    def _without_openevolves_own(cls, data: Any) -> Any:
        """So that a whole `database` section can be pasted, and nothing is silently dropped."""
        if not isinstance(data, Mapping):
            return data
        ours = {}
        for key, value in data.items():
            name = str(key).strip().lower().replace("-", "_")
            if name in _UNSUPPORTED:
                if any(value) if isinstance(value, list) else value:
                    raise ValueError(f"remove {name}, because {_UNSUPPORTED[name]}")
            elif name not in _WITHOUT_EFFECT:
                ours[key] = value
            elif value != _WITHOUT_EFFECT[name]:
                log.warning("%s is a setting of OpenEvolve that has no effect here.", name)
        return ours

    @field_validator("feature_dimensions", mode="before")
    @classmethod
    def _split(cls, names: Any) -> Any:
        return [name.strip() for name in names.split(",")] if isinstance(names, str) else names

    @field_validator("feature_dimensions")
    @classmethod
    def _distinct(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        if len(set(names)) < len(names) or not all(names):
            raise ValueError("give each dimension a name, and name it once")
        return names

    @field_validator("feature_bins", mode="wrap")
    @classmethod
    def _either_form(cls, bins: Any, validate: Callable[[Any], Any]) -> Any:
        try:
            return validate(bins)
        except ValueError:
            raise ValueError(
                f"give a whole number from 1 to {MAX_BINS}, or such a number for each dimension, "
                f"as in {{complexity: 5}}"
            ) from None

    @model_validator(mode="after")
    def _bins_belong_to_dimensions(self) -> Self:
        given = self.feature_bins if isinstance(self.feature_bins, dict) else {}
        left_out = [name for name in self.feature_dimensions if name not in given]
        for name in given:
            if name not in self.feature_dimensions:
                fault = f"feature_bins names {name}, which is not in feature_dimensions."
                if hint := did_you_mean(name, left_out):
                    raise ValueError(fault + hint)
                # No error, because a run that is resumed with other dimensions keeps its bins.
                log.warning("%s It has no effect.", fault)
        return self
