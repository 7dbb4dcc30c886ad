"""The installed plugins, imported in order to say whether they work and what they do."""

import sys
from contextlib import redirect_stdout
from typing import Any

from hillclimb import registry
from hillclimb.errors import ConfigError, did_you_mean
from hillclimb.selection.features import FeatureDimension
from hillclimb.selection.policy import SelectorPolicy

BASES: dict[str, type[Any]] = {"selector": SelectorPolicy, "feature": FeatureDimension}


def load(kind: str, plugin_id: str) -> Any:
    with redirect_stdout(sys.stderr):  # what an import prints is no part of our output
        if kind in BASES:
            return registry.load_class(kind, plugin_id, BASES[kind])
        return registry.load(kind, plugin_id)


def identity(plugin: registry.Installed) -> dict[str, Any]:
    return {key: getattr(plugin, key) for key in ("kind", "id", "distribution", "version")}


def listing() -> list[dict[str, Any]]:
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
