"""The plugin under test, as something that answers: a feature is put inside a selector."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from hillclimb import registry
from hillclimb.catalog import listing
from hillclimb.errors import ConfigError, PluginError
from hillclimb.history.numbers import finite
from hillclimb.search import keyword_settings
from hillclimb.selection.features import FeatureDimension
from hillclimb.selection.planner import StepPlanner
from hillclimb.selection.policy import SelectorPolicy
from hillclimb.selection.schedule import ScheduledStep
from hillclimb.selection.selection import Selection
from hillclimb.selection.state import SearchState
from hillclimb.settings.config import Config
from hillclimb.testing.scenarios import Scenario


class WatchedPlanner(StepPlanner):
    """Notes the pruned candidates that a search would silently leave out of a step."""

    named_pruned: tuple[str, ...] = ()

    def _usable(self, names: Sequence[str], parent_id: str | None) -> tuple[str, ...]:
        self.named_pruned += tuple(name for name in names if self._store.run.get(name).pruned)
        return super()._usable(names, parent_id)

    def _instead_of_pruned(self, parent_id: str) -> ScheduledStep:
        self.named_pruned += (parent_id,)
        return super()._instead_of_pruned(parent_id)


@dataclass(frozen=True)
class PluginUnderTest:
    kind: str
    plugin: str | type  # an id, or a class
    params: Mapping[str, Any]

    @property
    def id(self) -> str:
        return self.plugin if isinstance(self.plugin, str) else self.plugin.__name__

    def load(self) -> Any:
        if isinstance(self.plugin, str):
            return listing.load(self.kind, self.plugin)
        return self.plugin

    def start(self, scenario: Scenario, seed: int) -> WatchedPlanner:
        """A new instance, as a search makes it."""
        if self.kind == "feature":
            return _planner(self._probe(), scenario.schedule, seed)
        try:
            return _planner(self.plugin, {**self.params, **scenario.schedule}, seed)
        except ConfigError:  # its Params may narrow the schedule's
            return _planner(self.plugin, self.params, seed)

    def _probe(self) -> type[SelectorPolicy]:
        """A selector whose reason is the feature's value for the newest scored candidate."""
        kind, name, params = self.load(), self.id, self.params

        class Probe(SelectorPolicy):
            def __init__(self) -> None:  # a search, too, makes its features afresh after a prune
                self.feature: FeatureDimension
                self.feature = Config().create(kind, name, params, f"feature_params.{name}")
                self.feature.feature_id = name

            def sync(self, state: SearchState) -> None:
                self.outside_a_decision = state  # as a feature is given it: without `rng`

            def select(
                self, state: SearchState, *, busy: frozenset[str] = frozenset()
            ) -> Selection | None:
                if not (scored := state.journal.scored_candidates()):
                    return None
                newest = scored[-1]
                try:
                    value = self.feature.extract(newest, self.outside_a_decision)
                except Exception as error:
                    raise PluginError.raised_by(name, error) from error
                value = int(value) if isinstance(value, bool | np.bool_) else value
                if value is not None and finite(value) is None:
                    raise PluginError(
                        f"The feature {name} gave {value!r} for {newest.candidate_id}. "
                        f"A value is a finite number, a bool or None."
                    )
                return Selection(
                    newest.candidate_id, reason=f"{finite(value)} for {newest.candidate_id}"
                )

        return Probe


def find_plugin(plugin: str | type, params: Mapping[str, Any], kind: str | None) -> PluginUnderTest:
    if isinstance(plugin, str):
        registry.installed.cache_clear()
        kinds = [found.kind for found in listing.named(plugin, kind)]
    elif isinstance(plugin, type):
        kinds = [name for name, base in listing.BASES.items() if issubclass(plugin, base)]
    else:
        raise ConfigError(f"Give the plugin's id or its class, not {plugin!r}.")
    checkable = [name for name in kinds if name in listing.BASES]
    if not checkable:
        raise ConfigError(f"{plugin} is neither a selector nor a feature; only those are checked.")
    if len(checkable) > 1:
        raise ConfigError(f"{plugin} is both a selector and a feature. Say which, with --kind.")
    return PluginUnderTest(checkable[0], plugin, params)


def _planner(selector: Any, params: Mapping[str, Any], seed: int) -> WatchedPlanner:
    keywords = {"selector": selector, "selector_params": dict(params), "seed": seed}
    config = Config.resolve(keyword_settings(keywords))
    return WatchedPlanner(config, selector if isinstance(selector, type) else None)
