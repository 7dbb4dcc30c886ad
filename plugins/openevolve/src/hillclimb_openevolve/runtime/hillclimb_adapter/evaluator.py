"""The evaluator, in a child process.

It usually runs the candidate in its own process. However that hangs or exits, the parent is left to
write the result.
"""

from __future__ import annotations

import json
import multiprocessing
import os
import sys
import traceback
from collections.abc import Coroutine
from importlib import import_module
from importlib.machinery import SourceFileLoader
from importlib.util import module_from_spec, spec_from_file_location
from multiprocessing.connection import Connection
from pathlib import Path
from time import monotonic
from types import ModuleType
from typing import Any

from .folder_copy import FolderCopy
from .returned import Returned, plain

MODULE_NAME = "evaluation_module"  # as in OpenEvolve, which leaves the name `evaluator` free
INSTALL_OPENEVOLVE = (
    ". hillclimb supplies only openevolve.evaluation_result. For the rest, name a Python that has "
    "OpenEvolve with --set python=PATH."
)


class Failure(Exception):
    """The evaluator gave no answer."""

    def __init__(self, message: str, trace: str = "") -> None:
        self.message, self.trace = message, trace


class Raised(Failure):
    """It raised an exception, and can be called again."""


class EvaluatorProcess:
    def __init__(self, copy: FolderCopy, root: Path, script: Path, solution: Path) -> None:
        context = multiprocessing.get_context("fork")
        self.imported = False
        self._connection, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(copy, root, script, solution, theirs))
        self._process.start()
        theirs.close()

    def names(self) -> list[str]:
        """Waits for the import, and returns what the evaluator defines."""
        names: list[str] = self._answer("Importing the evaluator", float("inf"))
        self.imported = True
        return names

    def call(self, name: str, seconds: float, arguments: dict[str, Any]) -> Returned:
        _send(self._connection, name, arguments)
        return Returned(*self._answer(name, seconds))

    def stop(self) -> None:
        self._process.kill()

    def _answer(self, name: str, seconds: float) -> Any:
        deadline = monotonic() + seconds
        try:
            # Its own children inherit the connection, which so may stay open after it has exited.
            while not self._connection.poll(0.1):
                if not (self._process.is_alive() or self._connection.poll()):
                    raise EOFError
                if monotonic() > deadline:
                    raise Failure(f"{name} ran past its time limit of {seconds:g} s.")
            raised, value = json.loads(self._connection.recv_bytes())
        except (EOFError, OSError, ValueError):
            self._process.join(5)
            raise Failure(f"{name} exited with status {self._process.exitcode}.") from None
        if raised:
            raise Raised(f"{name} raised {raised}", value)
        return value


def _serve(
    copy: FolderCopy, root: Path, script: Path, solution: Path, connection: Connection
) -> None:
    """In the child: sends the evaluator's names, then answers each call."""
    for stream in (sys.stdout, sys.stderr):  # this process is killed, and so never flushes
        stream.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    os.chdir(root)
    copy.copy_on_write()
    try:
        module = _import(root, script)
    except BaseException as error:
        _send(connection, *_described(error))
        return
    _send(connection, None, dir(module))
    while True:
        name, arguments = json.loads(connection.recv_bytes())
        try:
            returned = getattr(module, name)(str(solution), **arguments)
            if isinstance(returned, Coroutine):
                returned = import_module("asyncio").run(returned)
            _send(connection, None, plain(returned))
        except BaseException as error:
            _send(connection, *_described(error))


def _import(root: Path, script: Path) -> ModuleType:
    stand_in = Path(__file__).parents[1]
    # Where the project's own packages are, for whoever ran OpenEvolve with them installed.
    own = dict.fromkeys((root / "src", script.parent / "src", root))
    sys.path[:] = [str(script.parent), *sys.path, *map(str, filter(Path.is_dir, own))]
    sys.argv[:] = [str(script)]
    # Evaluators start other Pythons, which need the stand-in and those packages too.
    projects = (path for path in own if (path.parent / "pyproject.toml").is_file())
    inherited = [stand_in, os.environ.get("PYTHONPATH"), *(p for p in projects if p != root)]
    os.environ["PYTHONPATH"] = os.pathsep.join(map(str, filter(None, inherited)))
    os.environ["PWD"] = str(root)

    loader = SourceFileLoader(MODULE_NAME, str(script))
    spec = spec_from_file_location(MODULE_NAME, script, loader=loader)
    assert spec  # only a missing loader gives none
    module = sys.modules[MODULE_NAME] = module_from_spec(spec)
    loader.exec_module(module)
    return module


def _described(error: BaseException) -> tuple[str, str]:
    """Its message, and its traceback from the evaluator's first frame on."""
    frames = error.__traceback__
    while frames and frames.tb_frame.f_code.co_filename.startswith((__file__, "<frozen")):
        frames = frames.tb_next
    trace = "".join(traceback.format_exception(type(error), error, frames))
    is_theirs = isinstance(error, ImportError) and f"{error.name}.".startswith("openevolve.")
    return f"{type(error).__name__}: {error}{INSTALL_OPENEVOLVE * is_theirs}", trace


def _send(connection: Connection, *message: Any) -> None:
    """As JSON: a pickle from a candidate's process could run code in the parent."""
    connection.send_bytes(json.dumps(message).encode())
