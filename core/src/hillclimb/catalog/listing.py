"""The installed plugins, imported in order to say whether they work and what they do."""

import sys
from contextlib import redirect_stdout
from typing import Any

from hillclimb import registry
from hillclimb.errors import ConfigError, did_you_mean
from hillclimb.sdk import (
    Agent,
    Executor,
    FeatureDimension,
    OperatorPolicy,
    ProblemFormat,
    RunGroup,
    SelectorPolicy,
)

# The kinds that `plugins new` and `plugins check` serve.
BASES: dict[str, type[Any]] = {"selector": SelectorPolicy, "feature": FeatureDimension}
_EVERY_BASE = BASES | {"operator": OperatorPolicy, "agent": Agent, "executor": Executor}
_EVERY_BASE |= {"format": ProblemFormat, "run_group": RunGroup}


def load(kind: str, plugin_id: str) -> Any:
    with redirect_stdout(sys.stderr):  # what an import prints is no part of our output
        if kind in _EVERY_BASE:
            return registry.load_class(kind, plugin_id, _EVERY_BASE[kind])
        return registry.load(kind, plugin_id)


def identity(plugin: registry.Installed) -> dict[str, Any]:
    return {key: getattr(plugin, key) for key in ("kind", "id", "distribution", "version")}


def settings_key(plugin: registry.Installed) -> str:
    """Where its settings stand in a configuration."""
    keys = {"selector": "climber.selector_params", "feature": f"feature_params.{plugin.id}"}
    keys["operator"] = "climber.operator_params"
    return keys.get(plugin.kind, f"{plugin.kind}_params")


def rows() -> list[dict[str, Any]]:
    return [identity(plugin) | {"error": _error(plugin)} for plugin in registry.installed()]


def named(plugin_id: str, kind: str | None = None) -> list[registry.Installed]:
    """One plugin of each kind that has this id."""
    kinds = [kind] if kind else registry.KINDS
    found = [claims[0] for k in kinds if (claims := registry.find(k, plugin_id))]
    if found:
        return found
    if kind or registry.looks_like_a_path(plugin_id):
        raise ConfigError(registry.not_installed(kind or "selector", plugin_id))
    known = sorted({plugin.id for plugin in registry.installed()})
    cure = did_you_mean(plugin_id, known) or " Install its package into this environment."
    raise ConfigError(f"No plugin {plugin_id!r} is installed. Installed: {', '.join(known)}.{cure}")


def _error(plugin: registry.Installed) -> str | None:
    try:
        load(plugin.kind, plugin.id)
    except ConfigError as error:
        return str(error)
    return None
