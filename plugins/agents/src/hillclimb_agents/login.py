"""Lends the user's login to one attempt, and hands a refreshed token back.

The program gets a copy, because the folder of the real one also holds the user's history and
hooks. A refresh token works only once, so the two are kept alike while the program runs.
"""

import fcntl
import json
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import NamedTemporaryFile
from threading import Event, Thread
from time import monotonic, time
from typing import Any

from hillclimb.sdk import Attempt, Cancelled

REFRESH_SECONDS = 300  # before a token expires, when both programs renew it
TURN_SECONDS = 20  # for one attempt to renew it, before the next starts all the same
POLL_SECONDS = 0.05

Json = dict[str, Any]


@dataclass(frozen=True)
class Login:
    path: Path
    lend: Callable[[Json], Json]  # the part of the file that the program needs
    expiry: Callable[[Json], float]  # of the access token; may raise if there is none

    @contextmanager
    def lent(self, attempt: Attempt, folder: Path) -> Iterator[None]:
        """While the token needs renewing, only one attempt on this machine gets it."""
        if not self.path.is_file():
            yield
            return
        copy, done = folder / self.path.name, Event()
        lock = os.open(self.path.parent, os.O_RDONLY)

        def keep_alike() -> None:
            end_of_turn = monotonic() + TURN_SECONDS
            while not done.wait(POLL_SECONDS):
                with suppress(OSError):  # the last sync, below, reports it
                    self._sync(attempt, copy)
                    if not self._is_due() or monotonic() > end_of_turn:
                        fcntl.flock(lock, fcntl.LOCK_UN)

        try:
            while self._is_due() and not _take(lock):
                if attempt.cancel.wait(POLL_SECONDS):
                    raise Cancelled
            write_json(copy, self.lend(read_json(self.path.resolve())))
            self._sync(attempt, copy)
            keeper = Thread(target=keep_alike, daemon=True)
            keeper.start()
            try:
                yield
            finally:
                done.set()
                keeper.join()
                self._sync(attempt, copy)
        finally:
            os.close(lock)

    def _sync(self, attempt: Attempt, copy: Path) -> None:
        """The token that lasts longer replaces the other. A user who logged out stays so."""
        path = self.path.resolve()
        real = read_json(path)
        try:
            ours = json.loads(read_text(copy)) if copy.exists() else {}
        except ValueError:  # half written: replacing it would lose the new token
            return
        keep_secrets(attempt, [real, ours])
        if self._expiry(real) > self._expiry(ours):
            write_json(copy, self.lend(real))
        elif self._expiry(ours) > self._expiry(real) > 0:
            write_json(path, real | self.lend(ours))

    def _is_due(self) -> bool:
        return 0 < self._expiry(read_json(self.path.resolve())) < time() + REFRESH_SECONDS

    def _expiry(self, login: Json) -> float:
        try:
            return float(self.expiry(login))
        except (LookupError, TypeError, ValueError, AttributeError):
            return 0


def _take(lock: int) -> bool:
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:  # NFS cannot lock a folder, which is no reason to stop
        return not isinstance(error, BlockingIOError)
    return True


def keep_secrets(attempt: Attempt, value: Any, name: str = "") -> None:
    """All the tokens and keys in a program's settings."""
    if isinstance(value, dict):
        for key, inner in value.items():
            keep_secrets(attempt, inner, key)
    elif isinstance(value, list):
        for inner in value:
            keep_secrets(attempt, inner, name)
    elif isinstance(value, str) and re.search("(?i)(token|api.?key|authorization|headers)$", name):
        attempt.keep_secret(name, value)


def read_text(path: Path) -> str:
    """Empty unless it is a plain file: the model may have left a link or a pipe there."""
    with suppress(OSError):
        if path.is_file() and not path.is_symlink():
            return path.read_text("utf-8-sig", "replace")
    return ""


def read_json(path: Path) -> Json:
    with suppress(ValueError):
        if isinstance(data := json.loads(read_text(path)), dict):
            return data
    return {}


def write_json(path: Path, data: Json) -> None:
    """All at once, and for the owner alone."""
    with NamedTemporaryFile("w", dir=path.parent, delete=False) as file:
        json.dump(data, file)
        file.flush()
        os.fsync(file.fileno())
    Path(file.name).replace(path)
