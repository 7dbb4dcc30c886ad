"""Search for better programs. Plugins import `hillclimb.sdk`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hillclimb.api import Result, climb, resume
    from hillclimb.errors import HillclimbError
    from hillclimb.search import Search
    from hillclimb.views.reader import open_run

__version__ = "0.2.0"
__all__ = ["HillclimbError", "Result", "Search", "climb", "open_run", "resume"]

_HOMES = dict.fromkeys(__all__, "api") | {
    "HillclimbError": "errors",
    "Search": "search",
    "open_run": "views.reader",
}


def __getattr__(name: str) -> Any:
    # On demand, so that `--help` does not wait for pydantic.
    if name not in _HOMES:
        raise AttributeError(f"module 'hillclimb' has no attribute {name!r}")
    return getattr(import_module(f"hillclimb.{_HOMES[name]}"), name)
