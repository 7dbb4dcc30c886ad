"""Feature dimensions: numbers that place a candidate, each computed once and recorded."""

import json
import logging
from collections.abc import Callable, Sequence
from itertools import islice

import pluggy

from hillclimb import registry
from hillclimb.errors import ConfigError, did_you_mean
from hillclimb.history import events
from hillclimb.history.candidate import Candidate
from hillclimb.history.numbers import finite
from hillclimb.history.store import Store
from hillclimb.hookspecs import hookimpl
from hillclimb.selection.state import SearchState
from hillclimb.settings.config import Config
from hillclimb.settings.document import merged
from hillclimb.settings.model import Configurable

PROBES = 3  # scored attempts that may all lack a name before it counts as a mistake

log = logging.getLogger("hillclimb")


class FeatureDimension(Configurable):
    """Measures one property of a candidate. Settings go under `feature_params.ID`."""

    feature_id = ""

    def extract(self, candidate: Candidate, state: SearchState) -> float | None:
        """The candidate's value. With None, or an exception, the candidate has none."""
        raise NotImplementedError(f"{type(self).__name__} must define extract")

    @hookimpl(trylast=True)
    def hillclimb_extract_feature(
        self, name: str, candidate: Candidate, state: SearchState
    ) -> float | None:
        return self.extract(candidate, state) if name == self.feature_id else None


class Features:
    """The features of one search. An installed one is loaded when it is first named."""

    def __init__(self, config: Config, manager: pluggy.PluginManager, named: Sequence[str]) -> None:
        self._config = config
        self._manager = manager
        self._params = merged(config.feature_params, config.climber.feature_params)
        self._keys: dict[str, str | None] = {}  # in the journal; None unless it is installed
        self._warned: set[str] = set()
        for name in self._params:
            self._load(name)
        self._unproven = [name for name in named if self._key(name) is None]

    def value(
        self, name: str, candidate: Candidate, store: Store, state: Callable[[], SearchState]
    ) -> float | None:
        key = self._key(name)
        recorded = store.run.features.get(key or name, {})
        if candidate.candidate_id in recorded:
            return recorded[candidate.candidate_id]
        if candidate.status == "pending":
            return None
        cause = "neither the verifier nor a feature gave a finite number"
        try:
            hook = self._manager.hook.hillclimb_extract_feature
            value = finite(hook(name=name, candidate=candidate, state=state()))
        except Exception as error:
            value, cause = None, f"its extractor raised {type(error).__name__}: {error}"
        if value is None and name not in self._warned:
            self._warned.add(name)
            log.warning(
                "%s has no %s: %s. Such a candidate keeps its score, but has no cell.",
                *(candidate.candidate_id, name, cause),
            )
        # That nothing supplies a name is not recorded, so that installing the feature cures it.
        if key or value is not None:
            store.append([events.Feature(candidate.candidate_id, key or name, value)], sync=False)
        return value

    def check_names(self, state: SearchState) -> None:
        """Stops a search whose first scored attempts all lack a dimension."""
        for name in list(self._unproven):
            attempts = [c for c in state.journal.scored_candidates() if c.operator != "baseline"]
            if any(state.feature(name, attempt) is not None for attempt in attempts):
                self._unproven.remove(name)
            elif len(attempts) >= PROBES:
                reported = sorted({key for c in islice(attempts, PROBES) for key in c.metrics})
                installed = registry.ids("feature")
                raise ConfigError(
                    f"The feature dimension {name!r} is not installed, and the first {PROBES} "
                    f"scored attempts do not report it.{did_you_mean(name, reported + installed)} "
                    f"The verifier reports: {', '.join(reported) or 'nothing but the score'}. "
                    f"Installed features: {', '.join(installed) or 'none'}. "
                    f"Correct climber.selector_params.feature_dimensions, and resume."
                )

    def _key(self, name: str) -> str | None:
        if name not in self._keys:
            if registry.find("feature", name) or name.endswith(".py"):
                self._load(name)
            else:
                self._keys[name] = None
        return self._keys[name]

    def _load(self, name: str) -> None:
        key = f"feature_params.{name}"
        if name in self._config.climber.feature_params:
            key = f"climber.{key}"
        named_by = key if name in self._params else "climber.selector_params.feature_dimensions"
        kind = self._config.load("feature", name, FeatureDimension, named_by)
        params = self._params.get(name, {})
        feature = self._config.create(kind, name, params, key)
        feature.feature_id = name
        self._manager.register(feature, f"feature {name}")
        # Other settings give other values, so those are recorded apart.
        self._keys[name] = (
            name + json.dumps(params, sort_keys=True, default=str) if params else name
        )
