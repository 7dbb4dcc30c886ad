"""Which of some files are read while a program runs, as the kernel reports it."""

import ctypes
import os
import struct
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress

_FIRST_READ = 0x10 | 0x80000000  # IN_CLOSE_NOWRITE | IN_ONESHOT
_CLOSED_AFTER_READING = 0x10
_EVENT = struct.Struct("iIII")  # with no name after it, as only files are watched
_MOST_FILES = 8000  # which with their IN_IGNORED events fit into the kernel's queue


@contextmanager
def files_read(paths: Collection[str]) -> Iterator[set[str]]:
    """Yields a set that, after the block, holds those of the files that any process has read.

    A file that exists and cannot be watched, as on a system other than Linux, counts as read.
    """
    unwatched = {path for path in paths if os.path.isfile(path)}  # noqa: PTH113
    libc = ctypes.CDLL(None)
    can_watch = unwatched and hasattr(libc, "inotify_init1")
    queue = libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC) if can_watch else -1
    if queue < 0:
        yield unwatched
        return
    try:
        watched: dict[int, list[str]] = {}  # links to one file share a watch
        for path in sorted(unwatched)[:_MOST_FILES]:
            if (watch := libc.inotify_add_watch(queue, os.fsencode(path), _FIRST_READ)) >= 0:
                watched.setdefault(watch, []).append(path)
                unwatched.remove(path)
        read = set(unwatched)
        yield read
        with suppress(BlockingIOError):
            for watch, mask, _, _ in _EVENT.iter_unpack(os.read(queue, 1 << 20)):
                read.update(watched[watch] if mask & _CLOSED_AFTER_READING else ())
    finally:
        os.close(queue)
