"""Ends a program that takes no cap once it has spent its allowance."""

import os
import shlex
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from io import FileIO
from pathlib import Path
from threading import Event, Thread
from time import thread_time

POLL_SECONDS = 0.02


class CostWatchdog:
    """The program's shell must start with `shell_prefix`, and be able to read `pipe`."""

    def __init__(self, pipe: Path, spent: Callable[[], float]) -> None:
        os.mkfifo(pipe)
        self.fired = False
        self.shell_prefix = f"(read line < {shlex.quote(str(pipe))} && kill -9 $$) >&- 2>&- &"
        self._pipe, self._spent = pipe, spent

    @contextmanager
    def watching(self, dollars: float | None) -> Iterator[None]:
        self.fired, done = False, Event()
        # Opened as a reader too, so that opening it does not wait for the shell.
        with self._pipe.open("r+b", buffering=0) as pipe:
            if dollars is None:
                yield
                return
            thread = Thread(target=self._watch, args=(self._spent() + dollars, pipe, done))
            thread.start()
            try:
                yield
            finally:
                done.set()
                thread.join()

    def _watch(self, limit: float, pipe: FileIO, done: Event) -> None:
        work = 0.0
        while not done.wait(POLL_SECONDS + 20 * work):  # a long session takes longer to read
            began = thread_time()
            if self._spent() >= limit:
                self.fired = True
                pipe.write(b"\n")
                return
            work = thread_time() - began
