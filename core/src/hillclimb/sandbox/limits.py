"""Measure what a running program uses, and say which limit it broke."""

import os
import stat
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress

from hillclimb.sandbox import tree
from hillclimb.sandbox.types import Limits

MB = 1 << 20
HEAD_BYTES, TAIL_BYTES = MB // 8, MB - MB // 8
MAX_PROCESSES = 2048
FULL_FILES = 4  # all the files that a program writes may hold as much as this many of the largest
BLOCK_BYTES = 4096  # what even an empty file is taken to cost
FASTEST_ALLOCATION = 8192 * MB  # in a second; decides how long memory may go unwatched
LONGEST_WAIT = 0.1  # so much of a pause of the machine can go unnoticed


class Output:
    """The head and the tail of a stream."""

    def __init__(self) -> None:
        self.size = 0
        self._kept = bytearray()

    def add(self, data: bytes) -> None:
        self.size += len(data)
        self._kept += data
        if len(self._kept) > 4 * MB:
            del self._kept[HEAD_BYTES:-TAIL_BYTES]

    def text(self) -> str:
        kept = self._kept
        if self.size > HEAD_BYTES + TAIL_BYTES:
            head, tail = kept[:HEAD_BYTES], kept[-TAIL_BYTES:]
            head = head[: head.rfind(b"\n") + 1] or head + b"\n"
            kept = head + b"[output left out]\n" + tail[tail.find(b"\n", 0, -1) + 1 :]
        return kept.decode(errors="replace")


class LimitChecker:
    """Each method gives the phrase for a broken limit, or None."""

    def __init__(self, limits: Limits, folders: Iterable[str], changed_since_ns: int) -> None:
        self._limits, self._folders, self._since = limits, list(folders), changed_since_ns
        now = time.monotonic()
        self._memory_due, self._files_due = now + 0.01, now + 0.1
        self.file_too_large = f"wrote a file past its size limit of {limits.file_mb} MB"

    def seconds_until_due(self, elapsed: float) -> float:
        measurement = min(self._memory_due, self._files_due) - time.monotonic()
        return max(0, min(self._limits.seconds - elapsed, measurement, LONGEST_WAIT))

    def check_time(self, elapsed: float) -> str | None:
        late = elapsed >= self._limits.seconds
        return f"ran past its time limit of {self._limits.seconds:g} s" if late else None

    def check_output(self, outputs: Iterable[Output]) -> str | None:
        over = sum(output.size for output in outputs) > self._limits.output_mb * MB
        return f"printed past its output limit of {self._limits.output_mb} MB" if over else None

    def check_memory(self) -> str | None:
        if (started := time.monotonic()) < self._memory_due:
            return None
        pids, limit = tree.descendants(), self._limits.memory_mb * MB
        if len(pids) > MAX_PROCESSES:
            return f"went past its limit of {MAX_PROCESSES} processes"
        used = tree.memory_bytes(pids, exact=False)
        if used > limit and (used := tree.memory_bytes(pids, exact=True)) > limit:
            return f"went past its memory limit of {self._limits.memory_mb} MB"
        self._memory_due = _next(started, min(max((limit - used) / FASTEST_ALLOCATION, 0.01), 0.2))
        return None

    def check_files(self, *, now: bool = False) -> str | None:
        if (started := time.monotonic()) < self._files_due and not now:
            return None
        total, limit = 0, self._limits.file_mb * MB
        for file in _walk(self._folders):
            if file.st_ctime_ns >= self._since:
                if file.st_size > limit:
                    return self.file_too_large
                total += max(file.st_size, BLOCK_BYTES)
        if total > FULL_FILES * limit:
            return f"wrote files past their total size limit of {FULL_FILES * limit // MB} MB"
        self._files_due = _next(started, 0.25)
        return None


def _next(started: float, pause: float) -> float:
    """When to measure again: after `pause`, or later if measuring was slow."""
    now = time.monotonic()
    return now + max(pause, min(4 * (now - started), 2))


def _walk(paths: Iterable[str]) -> Iterator[os.stat_result]:
    pending = list(paths)
    while pending:
        path = pending.pop()
        with suppress(OSError):  # files come and go as we look
            yield (status := os.lstat(path))
            if stat.S_ISDIR(status.st_mode):
                pending += [entry.path for entry in os.scandir(path)]
