"""Watches for what a decision must not do: hang, or draw from a global generator."""

import random
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

import numpy as np

from hillclimb.errors import PluginError

DECISION_SECONDS = 10  # seconds of CPU for one decision


@contextmanager
def cpu_time_limit() -> Iterator[None]:
    def give_up(number: int, frame: FrameType | None) -> None:
        where = f"{frame.f_code.co_filename}:{frame.f_lineno}" if frame else "work"
        raise PluginError(
            f"It gave no answer in {DECISION_SECONDS} s of CPU time, and was at {where}."
        )

    if threading.current_thread() is not threading.main_thread():  # no signal would reach it
        yield
        return
    before = signal.signal(signal.SIGVTALRM, give_up)
    signal.setitimer(signal.ITIMER_VIRTUAL, DECISION_SECONDS, 0.1)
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
