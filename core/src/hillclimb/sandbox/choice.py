"""Find out which sandboxes work on this machine, and choose one."""

import logging
import os
import sys
import threading
from dataclasses import dataclass
from functools import cache

from hillclimb.errors import ConfigError, did_you_mean
from hillclimb.sandbox.backends import SANDBOXES
from hillclimb.sandbox.backends.base import Sandbox, Unavailable
from hillclimb.sandbox.backends.landlock import ABI_VARIABLE
from hillclimb.sandbox.probe import probe

SANDBOX_VARIABLE = "HILLCLIMB_SANDBOX"
LAST_RESORTS = (
    "You can also run hillclimb in a Linux container, or set `sandbox: false`, which lets "
    "candidates do all that you can do."
)

log = logging.getLogger("hillclimb")
_choosing = threading.Lock()


@dataclass(frozen=True)
class SandboxStatus:
    name: str
    obstacle: str | None = None  # why it does not work here
    cure: str | None = None
    warning: str | None = None  # what it cannot contain here, though it works


def find_sandbox() -> str:
    """The name of the sandbox in use. Raises `ConfigError`, with the cures, if none works."""
    return chosen_sandbox().name


def chosen_sandbox() -> Sandbox:
    with _choosing:
        return _choose(_allowed(), os.environ.get(ABI_VARIABLE))


def check_sandboxes() -> list[SandboxStatus]:
    """Try each sandbox that may be used here. A search uses the first that works."""
    return [_check(kind)[1] for kind in _allowed()]


def _allowed() -> tuple[type[Sandbox], ...]:
    named = {kind.name: kind for kind in SANDBOXES}
    if not (forced := os.environ.get(SANDBOX_VARIABLE, "").strip().lower()):
        return tuple(kind for kind in SANDBOXES if kind.platform == sys.platform)
    if forced not in named:
        raise ConfigError(
            f"{SANDBOX_VARIABLE} is {forced!r}, but must be one of {', '.join(named)}."
            f"{did_you_mean(forced, named)} To run without one, set `sandbox: false`."
        )
    return (named[forced],)


@cache
def _choose(kinds: tuple[type[Sandbox], ...], _landlock_abi: str | None) -> Sandbox:
    lines = ["No sandbox works here, so candidate code cannot be contained."]
    for kind in kinds:
        sandbox, status = _check(kind)
        if sandbox:
            if status.warning:
                log.warning("%s See `hillclimb doctor` for a stronger sandbox.", status.warning)
            return sandbox
        lines += [f"  {status.name}: {status.obstacle}", f"    {status.cure}"]
    raise ConfigError("\n".join([*lines, LAST_RESORTS]))


def _check(kind: type[Sandbox]) -> tuple[Sandbox | None, SandboxStatus]:
    if kind.platform != sys.platform:
        obstacle = f"it is for {kind.platform}, and this is {sys.platform}"
        return None, SandboxStatus(kind.name, obstacle, f"Unset {SANDBOX_VARIABLE}.")
    try:
        sandbox = kind.find()
        probe(sandbox)
    except Unavailable as error:
        return None, SandboxStatus(kind.name, str(error), kind.cure())
    return sandbox, SandboxStatus(kind.name, warning=sandbox.warning())
