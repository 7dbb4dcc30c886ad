"""Time a program, leaving out the time for which the machine was paused."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import FileIO

from hillclimb.sandbox import tree

SHORTEST_PAUSE = 0.25
SAMPLE_SECONDS = 0.5


class Clock:
    """A pause shows as a wait of the supervisor that ends far too late.

    A program could make that happen in two ways, and neither earns it time. It could keep every
    core busy, so the time that the supervisor spent in the queue for one is no pause. Without a
    sandbox it could stop the supervisor, so then the time for which it computed is no pause
    either. That second rule is not used always, because a paused virtual machine charges the pause
    to whichever process was running.
    """

    def __init__(self, *, signals_blocked: bool) -> None:
        self.paused = False
        self._paused_seconds = 0.0
        self._sampled_at, self._queued = time.monotonic(), _seconds_queued()
        self._counts_cpu = not signals_blocked or self._queued is None
        self._cpu, self._busy_cores = tree.cpu_seconds() if self._counts_cpu else 0, 1.0

    def seconds(self, start: float, end: float | None = None) -> float:
        """Between two readings of the monotonic clock, or until now."""
        return max(0, (end or time.monotonic()) - start - self._paused_seconds)

    @contextmanager
    def waiting(self, timeout: float) -> Iterator[None]:
        """Put this around a wait that ends after `timeout` seconds at the latest."""
        if time.monotonic() - self._sampled_at > SAMPLE_SECONDS:
            self._sample()
        began, began_by_date = time.monotonic(), time.time()
        yield
        waited = time.monotonic() - began
        if time.time() - began_by_date - waited > SHORTEST_PAUSE:
            self.paused = True  # a suspended machine, whose monotonic clock stood still
        if waited - timeout > SHORTEST_PAUSE:
            pause = min(waited - timeout, self._sample())
            if pause > SHORTEST_PAUSE:
                self.paused = True
                self._paused_seconds += pause

    def _sample(self) -> float:
        """The most of the time since the last sample that can have been a pause."""
        now, queued = time.monotonic(), _seconds_queued()
        elapsed = now - self._sampled_at
        running = (queued or 0) - (self._queued or 0)
        self._sampled_at, self._queued = now, queued
        if self._counts_cpu:
            cpu = tree.cpu_seconds()
            running = max(running, (cpu - self._cpu) / self._busy_cores)
            self._cpu, self._busy_cores = cpu, max(1, (cpu - self._cpu) / elapsed)
        return elapsed - running


def _seconds_queued() -> float | None:
    """How long this process has waited for a core, where the kernel says."""
    with suppress(OSError), FileIO("/proc/self/schedstat") as file:
        return int(file.read().split()[1]) / 1e9
    return None
