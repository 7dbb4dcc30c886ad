"""`./try-solution`: the model asks from its sandbox, and the verifier runs in its own."""

import os
import shlex
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from io import FileIO
from pathlib import Path
from selectors import EVENT_READ, DefaultSelector
from threading import Event

from hillclimb.sdk import Attempt, HillclimbError, Measurement

SCRIPT = "try-solution"

_SOURCE = """\
#!/bin/sh
# Scores the solution as it is now.
cd {folder} || exit 1
request=$$$(date +%s)
echo "$request" >> requests
until [ -e "$request" ]; do sleep 0.1; done
cat "$request"
"""


class Tries:
    """The program must be able to read `folder`, and to write to `pipe` alone."""

    def __init__(self, attempt: Attempt, folder: Path, most: int) -> None:
        self.pipe = folder / "requests"
        self._attempt, self._folder, self._left = attempt, folder, most
        self._trouble: Exception | None = None
        os.mkfifo(self.pipe)
        script = attempt.folder / SCRIPT
        script.write_text(_SOURCE.format(folder=shlex.quote(str(folder))))
        script.chmod(0o755)

    @contextmanager
    def offered(self) -> Iterator[None]:
        done = Event()
        # Opened as a writer too, so that it never reads as ended.
        with self.pipe.open("r+b", buffering=0) as requests, ThreadPoolExecutor(1) as pool:
            server = pool.submit(self._serve, requests, done)
            try:
                yield
            finally:
                done.set()
            server.result()
        if self._trouble:
            raise self._trouble

    def _serve(self, requests: FileIO, done: Event) -> None:
        with DefaultSelector() as selector:
            selector.register(requests, EVENT_READ)
            while not done.is_set():
                for request in requests.read(4096).split() if selector.select(0.05) else ():
                    if request.isdigit() and len(request) < 30 and not done.is_set():
                        draft = self._folder / "answer"
                        draft.write_text(self._answer() + "\n", "utf-8", "replace")
                        draft.replace(self._folder / request.decode())

    def _answer(self) -> str:
        if self._left:
            self._left -= 1
            try:
                result = self._attempt.try_solution()
                return f"{_described(self._attempt, result)}\nTries left: {self._left}"
            except (HillclimbError, OSError) as error:  # as when the disk is full
                self._left, self._trouble = 0, error
        return "No tries are left. Leave your best solution in place, and finish."


def _described(attempt: Attempt, result: Measurement) -> str:
    lines = [f"It fails. {result.error}"]
    if result.score is not None:
        direction = "higher" if attempt.brief.higher_is_better else "lower"
        lines = [f"Score: {result.score:.10g} ({direction} is better)"]
    lines += [f"{name}: {value:.6g}" for name, value in list(result.metrics.items())[:20]]
    return "\n".join([*lines, result.feedback]).rstrip()
