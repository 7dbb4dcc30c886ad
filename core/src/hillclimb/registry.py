"""Installed plugins, found through entry points. Nothing is imported until it is named."""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import PurePath
from typing import Any, TypeVar

from importlib_metadata import EntryPoint, entry_points

from hillclimb.errors import ConfigError, did_you_mean

KINDS = (
    *("selector", "feature", "operator", "plugin", "agent", "executor"),
    *("command", "problem", "format", "exporter", "run_group"),
)
# Only for the message about a missing plugin: the folder in the checkout that has its package.
_PACKAGES = {
    "web": ("report", "watch"),
    "benchmark": ("compare", "benchmark"),
    "git": ("optimize", "patch", "branch"),
    "mcp": ("mcp",),
    "dask": ("dask",),
    "problems": ("bin-packing",),
}

T = TypeVar("T")


@dataclass(frozen=True)
class Installed:
    kind: str
    entry_point: EntryPoint

    @property
    def id(self) -> str:
        return str(self.entry_point.name)

    @property
    def distribution(self) -> str:
        return self.entry_point.dist.name if self.entry_point.dist else "unknown"

    @property
    def version(self) -> str:
        return self.entry_point.dist.version if self.entry_point.dist else "unknown"


@cache
def installed() -> tuple[Installed, ...]:
    found = entry_points()
    return tuple(
        Installed(kind, entry_point)
        for kind in KINDS
        for entry_point in sorted(found.select(group=f"hillclimb.{kind}s"), key=lambda e: e.name)
    )


def installed_ids(kind: str) -> list[str]:
    return list(dict.fromkeys(plugin.id for plugin in installed() if plugin.kind == kind))


def find(kind: str, plugin_id: str) -> list[Installed]:
    """The packages that claim this id. Letter case and `-` or `_` matter only to tell two apart."""
    of_kind = [plugin for plugin in installed() if plugin.kind == kind]
    exact = [plugin for plugin in of_kind if plugin.id == plugin_id]
    return exact or [plugin for plugin in of_kind if _folded(plugin.id) == _folded(plugin_id)]


def load(kind: str, plugin_id: str) -> Any:
    if not find(kind, plugin_id):
        installed.cache_clear()  # it may have been installed since, as from a notebook
    claims = find(kind, plugin_id)
    if not claims:
        raise ConfigError(not_installed(kind, plugin_id))
    if len(claims) > 1:
        packages = " and ".join(sorted(claim.distribution for claim in claims))
        raise ConfigError(f"The {kind} id {plugin_id} is claimed by {packages}. Uninstall one.")
    try:
        return claims[0].entry_point.load()
    except (Exception, SystemExit) as error:
        raise ConfigError(
            f"The {kind} {plugin_id} fails on import ({type(error).__name__}: {error}). "
            f"Fix or reinstall {claims[0].distribution}."
        ) from error


def load_class(kind: str, plugin_id: str, base: type[T]) -> type[T]:
    loaded = load(kind, plugin_id)
    if not (isinstance(loaded, type) and issubclass(loaded, base)):
        raise ConfigError(
            f"The {kind} {plugin_id} is not a subclass of hillclimb.sdk.{base.__name__}. "
            f"Fix the entry point of {find(kind, plugin_id)[0].distribution}."
        )
    return loaded


def looks_like_a_path(plugin_id: str) -> bool:
    return bool(re.search(r"\.py$|[/\\:]", plugin_id, re.IGNORECASE))


def _folded(plugin_id: str) -> str:
    return plugin_id.lower().replace("_", "-")


def how_to_install(kind: str, plugin_id: str) -> str:
    """A sentence that names the package of one of our own plugins, with a space before it."""
    for name, plugin_ids in _PACKAGES.items():
        if plugin_id in plugin_ids:
            target = f'".[{name}]"' if name in ("dask", "mcp") else f"./plugins/{name}"
            return (
                f" The package hillclimb-{name} brings that {kind}. In hillclimb's checkout, run: "
                f"pip install {target}"
            )
    return ""


def not_installed(kind: str, plugin_id: str) -> str:
    if looks_like_a_path(plugin_id):
        path = re.sub(r":\w+$", "", plugin_id)
        new_id = _folded(PurePath(path).stem)
        flag = " --kind feature" if kind == "feature" else ""
        cure = (
            f"hillclimb plugins new {new_id}{flag} --from {path}"
            if kind in ("selector", "feature")
            else f"give it an entry point in the group hillclimb.{kind}s"
        )
        return (
            f"{plugin_id} is a path, but a {kind} is named by the id of an installed package. "
            f"To make it one: {cure}"
        )
    known = installed_ids(kind)
    cure = how_to_install(kind, plugin_id) or did_you_mean(plugin_id, known)
    cure = cure or " Install its package into this environment."
    return f"No {kind} {plugin_id!r} is installed. Installed: {', '.join(known) or 'none'}.{cure}"
