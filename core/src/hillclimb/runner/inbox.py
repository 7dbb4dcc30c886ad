"""Commands for a run, as files. Whoever holds the run's lock obeys them, so it has one writer."""

import os
import time
from contextlib import suppress
from typing import Literal

import msgspec

from hillclimb.errors import ConfigError, HillclimbError
from hillclimb.history.layout import RunFolder


class Request(msgspec.Struct, frozen=True, omit_defaults=True):
    """The journal records its `id` with its effect, so obeying it again does nothing."""

    kind: Literal["hint", "prune", "stop", "add", "ask", "tell"]
    candidate_id: str = ""
    text: str = ""  # a hint, a reason, a summary, or the path of a solution
    undo: bool = False  # for `prune`
    abandon: bool = False  # for `tell`
    id: str = msgspec.field(default_factory=lambda: f"{time.time_ns():x}{os.urandom(3).hex()}")

    @property
    def needs_verifier(self) -> bool:
        return self.kind in ("add", "tell")


class Inbox:
    def __init__(self, folder: RunFolder) -> None:
        self._path = folder.inbox

    def put(self, request: Request) -> None:
        self._write(f"{request.id}.json", msgspec.json.encode(request))

    def holds(self, request: Request) -> bool:
        return (self._path / f"{request.id}.json").exists()

    def requests(self) -> list[Request]:
        """Oldest first."""
        found = []
        for path in sorted(self._path.glob("*.json")) if os.access(self._path, os.R_OK) else ():
            with suppress(FileNotFoundError, msgspec.DecodeError):  # withdrawn, or not ours
                found.append(msgspec.json.decode(path.read_bytes(), type=Request))
        return found

    def remove(self, request: Request) -> None:
        (self._path / f"{request.id}.json").unlink(missing_ok=True)

    def refuse(self, request: Request, error: HillclimbError) -> None:
        self._write(f"{request.id}.refused", msgspec.json.encode((error.exit_status, str(error))))
        self.remove(request)

    def raise_refusal(self, request: Request) -> None:
        """Raises the error that the request was refused with, if it was."""
        path = self._path / f"{request.id}.refused"
        if path.exists():
            status, message = msgspec.json.decode(path.read_bytes())
            path.unlink()
            raise (ConfigError if status == ConfigError.exit_status else HillclimbError)(message)

    def _write(self, name: str, content: bytes) -> None:
        self._path.mkdir(exist_ok=True)
        (draft := self._path / f"{name}.new").write_bytes(content)
        draft.replace(self._path / name)
