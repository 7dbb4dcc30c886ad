"""Feature dimensions: numbers that place a candidate, each computed once and recorded."""

import json
import logging
import reprlib
from collections.abc import Callable, Sequence
from itertools import islice
from typing import ClassVar

from hillclimb import registry
from hillclimb.errors import ConfigError, HillclimbError, JournalError, did_you_mean
from hillclimb.history import events
from hillclimb.history.candidate import Candidate
from hillclimb.history.numbers import finite
from hillclimb.history.store import Store
from hillclimb.hookspecs import hookimpl
from hillclimb.selection.plugins import Plugins
from hillclimb.selection.state import SearchState
from hillclimb.settings.config import Config
from hillclimb.settings.document import canonical, merged
from hillclimb.settings.model import Configurable

PROBES = 3  # scored attempts that may all lack a name before it counts as a mistake
_BOOLS = ("bool", "bool_")  # numpy's too, without importing it

log = logging.getLogger("hillclimb")


class FeatureDimension(Configurable):
    """Measures one property of a candidate. Settings go under `feature_params.ID`."""

    feature_id = ""
    # Those of `state.selector_params` that it reads: when one changes, it is measured afresh.
    selector_settings: ClassVar[tuple[str, ...]] = ()

    def extract(self, candidate: Candidate, state: SearchState) -> float | None:
        """A number, or a bool for 0 or 1. With None, or an exception, the candidate has none."""
        raise NotImplementedError(f"{type(self).__name__} must define extract")

    @hookimpl(trylast=True)
    def hillclimb_extract_feature(
        self, name: str, candidate: Candidate, state: SearchState
    ) -> float | None:
        return self.extract(candidate, state) if name == self.feature_id else None


class Features:
    """The features of one search. An installed one is loaded when it is first named."""

    def __init__(self, config: Config, plugins: Plugins, named: Sequence[str]) -> None:
        self._config = config
        self._plugins = plugins
        self._params = merged(config.feature_params, config.climber.feature_params)
        self._installed: dict[str, FeatureDimension | None] = {}
        self._keys: dict[str, str] = {}
        self._warned: set[str] = set()
        for name in self._params:
            self._load(name)
        self._unproven = [name for name in named if self._feature(name) is None]

    def value(
        self, name: str, candidate: Candidate, store: Store, state: Callable[[], SearchState]
    ) -> float | None:
        key = self._keys.get(name) or self._keys.setdefault(name, self._key(name, state()))
        recorded = store.run.features.get(key, {})
        if candidate.candidate_id in recorded:
            return recorded[candidate.candidate_id]
        if candidate.status == "pending":
            return None
        try:
            hook = self._plugins.hook.hillclimb_extract_feature
            answer = hook(name=name, candidate=candidate, state=state())
            value = finite(int(answer) if type(answer).__name__ in _BOOLS else answer)
            cause = "" if value is not None else self._absence(name, answer)
        except JournalError:
            raise  # the disk's fault, which must not be recorded as the candidate's
        except HillclimbError as failure:
            error = failure.__cause__ or failure
            value, cause = None, f"its extractor raised {type(error).__name__}: {error}"
        if value is None and name not in self._warned:
            self._warned.add(name)
            log.warning(
                "%s has no %s: %s. Such a candidate keeps its score, but has no cell.",
                *(candidate.candidate_id, name, cause),
            )
        # That nothing supplies a name is not recorded, so that installing the feature cures it.
        if value is not None or self._installed[name]:
            store.append([events.Feature(candidate.candidate_id, key, value)], sync=False)
        return value

    def check_names(self, state: SearchState) -> None:
        """Stops a search whose first scored attempts all lack a dimension."""
        for name in list(self._unproven):
            attempts = [c for c in state.journal.scored_candidates() if c.operator != "baseline"]
            if any(state.feature(name, attempt) is not None for attempt in attempts):
                self._unproven.remove(name)
            elif len(attempts) >= PROBES:
                reported = sorted({key for c in islice(attempts, PROBES) for key in c.metrics})
                installed = registry.installed_ids("feature")
                raise ConfigError(
                    f"The feature dimension {name!r} is not installed, and the first {PROBES} "
                    f"scored attempts do not report it.{did_you_mean(name, reported + installed)} "
                    f"The verifier reports: {', '.join(reported) or 'nothing but the score'}. "
                    f"Installed features: {', '.join(installed) or 'none'}. "
                    f"Correct climber.selector_params.feature_dimensions, and resume."
                )

    def _absence(self, name: str, answer: object) -> str:
        if answer is None and not self._installed[name]:
            return "the verifier did not report it"
        return f"its extractor gave {reprlib.repr(answer)}, not a finite number"

    def _key(self, name: str, state: SearchState) -> str:
        """What the values are recorded under. Other settings give other values, kept apart."""
        feature = self._feature(name)
        if feature is None:
            return name
        settings = self._params.get(self._section(name), {}) | state.selector_params.model_dump(
            include=set(feature.selector_settings), exclude_defaults=True
        )
        return name + json.dumps(settings, sort_keys=True, default=str) if settings else name

    def _feature(self, name: str) -> FeatureDimension | None:
        if name not in self._installed:
            if registry.find("feature", name) or name.endswith(".py"):
                self._load(name)
            else:
                self._installed[name] = None
        return self._installed[name]

    def _section(self, name: str) -> str:
        """Its key in `feature_params`, where the user may have typed it in another case."""
        return next((key for key in self._params if canonical(key) == canonical(name)), name)

    def _load(self, name: str) -> None:
        section = self._section(name)
        key = f"feature_params.{section}"
        if section in self._config.climber.feature_params:
            key = f"climber.{key}"
        named_by = key if section in self._params else "climber.selector_params.feature_dimensions"
        kind = self._config.load("feature", name, FeatureDimension, named_by)
        feature = self._config.create(kind, name, self._params.get(section, {}), key)
        feature.feature_id = name
        self._plugins.register(f"feature {name}", feature)
        self._installed[name] = feature
