"""The clock of the time budget."""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event, Lock, Thread
from time import monotonic

TICK_SECONDS = 0.2
MAX_GAP_SECONDS = 1.0  # a longer wait between two ticks means that the process was suspended


class ActiveClock:
    """Counts seconds, but not those in which the process or the machine was suspended."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._seconds, self._last = 0.0, monotonic()

    def __call__(self) -> float:
        with self._lock:
            now = monotonic()
            self._seconds += min(now - self._last, MAX_GAP_SECONDS)
            self._last = now
            return self._seconds

    @contextmanager
    def ticking(self) -> Iterator[None]:
        stop = Event()

        def tick() -> None:
            while not stop.wait(TICK_SECONDS):
                self()

        Thread(target=tick, daemon=True).start()
        try:
            yield
        finally:
            stop.set()
