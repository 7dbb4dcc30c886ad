"""Turn an `Access` into rules on real paths, which every sandbox can enforce."""

# ruff: noqa: PTH114, PTH115, PTH118

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import Enum
from functools import lru_cache
from pathlib import Path

from hillclimb.sandbox import toolchains
from hillclimb.sandbox.types import Access


class Mode(Enum):
    HIDDEN = "hidden"
    READ = "read"
    WRITE = "write"


@dataclass(frozen=True)
class Rules:
    """Paths are strings here, because `Path` objects would cost more than the sandbox does."""

    modes: dict[str, Mode]  # parents first; each differs from the one above it
    links: dict[str, str]  # the symbolic links by which those paths were named
    import_folders: tuple[str, ...]  # Python must be able to list these
    network: bool

    @property
    def writable(self) -> list[str]:
        return [path for path, mode in self.modes.items() if mode is Mode.WRITE]


def make_rules(access: Access, env: Mapping[str, str], scratch: Path) -> Rules:
    """The rules for one process, whose own `scratch` folder lies among those of others."""
    settings = tuple((name, env[name]) for name in toolchains.VARIABLES if name in env)
    standard = _standard_rules(settings, Path.home())
    links = dict(standard.links)
    writable = dict.fromkeys(_real_paths(access.writable, links), Mode.WRITE)
    # A toolchain inside a writable folder is no exception to it.
    modes = {p: m for p, m in standard.modes.items() if mode_of(p, writable) is not Mode.WRITE}
    modes |= dict.fromkeys(_real_paths(access.readable, links), Mode.READ)
    modes |= writable
    modes |= dict.fromkeys(_real_paths(access.hidden, {}), Mode.HIDDEN)
    root = _resolve(str(scratch.parent), links)
    modes |= {root: Mode.HIDDEN, f"{root}/{scratch.name}": Mode.WRITE}
    needed: dict[str, Mode] = {}
    for path in sorted(modes):
        if modes[path] is not mode_of(path, needed):
            needed[path] = modes[path]
    return Rules(needed, links, standard.import_folders, access.network)


def mode_of(path: str, modes: Mapping[str, Mode]) -> Mode:
    """The mode of the most specific rule that covers `path`."""
    while path and path not in modes:
        path = path.rpartition("/")[0]
    return modes.get(path or "/", Mode.HIDDEN)


def is_below(path: str, folder: str) -> bool:
    return path != folder and path.startswith(folder.rstrip("/") + "/")


@lru_cache(maxsize=16)
def _standard_rules(settings: tuple[tuple[str, str], ...], _home: Path) -> Rules:
    env = dict(settings)
    links: dict[str, str] = {}
    modes = dict.fromkeys(_real_paths(toolchains.hidden_paths(), {}), Mode.HIDDEN)
    modes |= dict.fromkeys(_real_paths(toolchains.toolchain_paths(env), links), Mode.READ)
    folders = tuple(_real_paths(toolchains.import_folders(env), links))
    return Rules(modes, links, folders, network=False)


def _real_paths(paths: Iterable[Path], links: dict[str, str]) -> list[str]:
    """Resolve those paths that exist, and add each link on the way to `links`."""
    return [_resolve(str(path.absolute()), links) for path in paths if os.access(path, os.F_OK)]


def _resolve(path: str, links: dict[str, str]) -> str:
    real = ""
    for name in path.split("/"):
        if name == "..":
            real = real.rpartition("/")[0]
        elif name not in ("", "."):
            folder, real = real, f"{real}/{name}"
            if os.path.islink(real):
                target = links[real] = os.readlink(real)
                real = _resolve(os.path.join(folder or "/", target), links).rstrip("/")
    return real or "/"
