"""Watches for what a decision must not do: hang, or read the clock or chance from elsewhere."""

import ast
import gc
import inspect
import random
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

import numpy as np

from hillclimb.errors import PluginError

PATIENCE = 10  # seconds of CPU for one decision
CLOCKS = tuple(
    clock + unit
    for clock in ("time", "monotonic", "perf_counter", "process_time", "thread_time")
    for unit in ("", "_ns")
)
_CLOCK_CALLS = {*CLOCKS, "localtime", "gmtime", "datetime.now", "datetime.utcnow", "date.today"}


@contextmanager
def patience() -> Iterator[None]:
    def give_up(number: int, frame: FrameType | None) -> None:
        where = f"{frame.f_code.co_filename}:{frame.f_lineno}" if frame else "work"
        raise PluginError(f"It gave no answer in {PATIENCE} s of CPU time, and was at {where}.")

    if threading.current_thread() is not threading.main_thread():  # no signal would reach it
        yield
        return
    before = signal.signal(signal.SIGVTALRM, give_up)
    signal.setitimer(signal.ITIMER_VIRTUAL, PATIENCE, 0.1)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)


class GlobalGenerators:
    """Notices a draw from, or a seeding of, `random` and `np.random`, even one of no effect."""

    def __init__(self) -> None:
        # Moves them off any state that the plugin's own seeding has left, and would restore.
        random.random()
        np.random.random()
        self._states = self._read()

    def used(self) -> str | None:
        return next((name for name, now in self._read().items() if now != self._states[name]), None)

    @staticmethod
    def _read() -> dict[str, object]:
        state: Any = np.random.get_state()
        return {"random": random.getstate(), "np.random": (state[1].tobytes(), *state[2:])}


def global_draw_in_source(plugin: type) -> str | None:
    """A line of the class that uses a global generator, on a path that no scenario took."""
    generators = [vars(module)["random"].__self__ for module in (random, np.random)]
    for owner in plugin.__mro__:
        try:
            lines, first = inspect.getsourcelines(owner)
            tree = ast.parse("if True:\n" * lines[0][0].isspace() + "".join(lines))
        except (OSError, TypeError, SyntaxError):  # it has no source to read
            continue
        names = dict(vars(inspect.getmodule(owner) or object))
        for node in ast.walk(tree):  # a local name hides the module's
            if isinstance(node, ast.arg):
                names.pop(node.arg, None)
            elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                names.pop(node.id, None)
        for call in (node for node in ast.walk(tree) if isinstance(node, ast.Call)):
            bound_to = getattr(_resolve(call.func, names), "__self__", None)
            if any(bound_to is generator for generator in generators):
                line = first + call.lineno - 1 - lines[0][0].isspace()
                return f"{inspect.getsourcefile(owner)}:{line} calls {ast.unparse(call.func)}"
    return None


def _resolve(node: ast.expr, names: dict[str, Any]) -> Any:
    if isinstance(node, ast.Attribute) and inspect.ismodule(outer := _resolve(node.value, names)):
        return getattr(outer, node.attr, None)
    return names.get(node.id) if isinstance(node, ast.Name) else None


def outside_influence(action: Callable[[], object]) -> str | None:
    """The rule that explains answers which differ, if the action reads entropy or the clock."""
    read = set()

    def listen(frame: FrameType, event: str, function: Any) -> None:
        if event == "c_call":
            name = function.__qualname__
            unseeded = name == "Random.seed" and frame.f_locals.get("a", 0) is None
            if unseeded or name == "urandom":
                read.add("randomness")
            elif name in _CLOCK_CALLS and frame.f_globals.get("__name__") != "logging":
                read.add("clock")

    before, callbacks = sys.getprofile(), list(gc.callbacks)
    gc.callbacks.clear()  # those of other tools, such as hypothesis, read the clock
    sys.setprofile(listen)
    try:
        action()
    finally:
        sys.setprofile(before)
        gc.callbacks[:] = callbacks
    return next((rule for rule in ("randomness", "clock") if rule in read), None)
