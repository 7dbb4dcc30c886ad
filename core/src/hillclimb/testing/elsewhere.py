"""Resumes the tapes in a new process, which has another hash seed and an erratic clock."""

import datetime
import os
import pickle
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from itertools import accumulate, count
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from typing import Any

from hillclimb.errors import PluginError
from hillclimb.testing.guards import CLOCKS
from hillclimb.testing.playing import Answer, Tape, resumed
from hillclimb.testing.subject import Subject

_CANNOT_IMPORT = 3
_MARK = "HILLCLIMB_CHECKING"


def resumed_elsewhere(
    subject: Subject, tapes: Sequence[Tape], hash_seed: int
) -> list[dict[int, Answer]] | None:
    """The answers for each tape; None if the plugin is a class that no other process can import."""
    if _MARK in os.environ:  # a module that checks its class on import would never stop
        return None
    try:
        job = pickle.dumps((subject, tapes))
    except (pickle.PicklingError, AttributeError):
        return None
    if os.environ.get("PYTHONHASHSEED") == str(hash_seed):
        hash_seed += 100
    paths = os.pathsep.join(str(Path(path).absolute()) for path in sys.path)
    changed = {
        "PYTHONHASHSEED": str(hash_seed),
        "PYTHONPATH": paths,
        "TZ": "ODD-13:37:23",
        _MARK: "",
    }
    with TemporaryDirectory() as folder:
        exchange = Path(folder, "exchange")
        exchange.write_bytes(job)
        done = subprocess.run(
            [sys.executable, "-P", "-c", f"from {__name__} import main; main()", exchange],
            env=os.environ | changed,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
        )
        if done.returncode == _CANNOT_IMPORT:
            return None
        if done.returncode:
            raise PluginError(f"{subject.id} ended a new process:\n{done.stderr[-2000:]}")
        answers: list[dict[int, Answer]] = pickle.loads(exchange.read_bytes())
        return answers


def main() -> None:
    clock = _erratic_clock()
    # Before the plugin is imported, for `from time import time`.
    vars(time).update({n: (lambda: int(clock() * 1e9)) if "_ns" in n else clock for n in CLOCKS})
    exchange = Path(sys.argv[1])
    try:
        subject, tapes = pickle.loads(exchange.read_bytes())
    except (ImportError, AttributeError):
        sys.exit(_CANNOT_IMPORT)
    _replace_datetime(subject.load(), clock)
    answers = [resumed(subject, tape, (5, 2, 7)) for tape in reversed(tapes)]
    exchange.write_bytes(pickle.dumps(answers[::-1]))


def _erratic_clock() -> Callable[[], float]:
    """Each reading jumps ahead by up to some hours, in the same way in every process."""
    rng = Random(0)
    return accumulate((10 ** rng.uniform(-2, 4.5) for _ in count()), initial=1.9e9).__next__


def _replace_datetime(plugin: type, clock: Callable[[], float]) -> None:
    """Only in the plugin's own modules: compiled libraries break on a stand-in."""

    class Datetime(datetime.datetime):
        @classmethod
        def now(cls, tz: datetime.tzinfo | None = None) -> Any:
            return datetime.datetime.fromtimestamp(clock(), tz)

    stand_ins = {
        id(datetime.datetime): Datetime,
        id(datetime): SimpleNamespace(**vars(datetime) | {"datetime": Datetime}),
    }
    for owner in plugin.__mro__:
        names = vars(sys.modules[owner.__module__])
        names.update({k: stand_ins[id(v)] for k, v in names.items() if id(v) in stand_ins})
