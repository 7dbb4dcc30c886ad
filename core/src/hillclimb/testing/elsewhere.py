"""Resumes the tapes in a new process, which has another hash seed and an erratic clock."""

import datetime
import os
import pickle
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import Any

from hillclimb.errors import PluginError
from hillclimb.testing.guards import CLOCKS
from hillclimb.testing.playing import Answer, Tape, resumed
from hillclimb.testing.subject import Subject

_CANNOT_IMPORT = 3


def resumed_elsewhere(
    subject: Subject, tapes: Sequence[Tape], hash_seed: int
) -> list[dict[int, Answer]] | None:
    """The answers for each tape; None if the plugin is a class that no other process can import."""
    try:
        job = pickle.dumps((subject, tapes))
    except (pickle.PicklingError, AttributeError):
        return None
    if os.environ.get("PYTHONHASHSEED") == str(hash_seed):
        hash_seed += 100
    paths = os.pathsep.join(os.path.abspath(path) for path in sys.path)  # noqa: PTH100
    with TemporaryDirectory() as folder:
        exchange = Path(folder, "exchange")
        exchange.write_bytes(job)
        done = subprocess.run(
            [sys.executable, "-P", "-c", f"from {__name__} import main; main()", exchange],
            env={**os.environ, "PYTHONHASHSEED": str(hash_seed), "PYTHONPATH": paths},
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
    _unsettle_the_clock()  # before the plugin is imported, for `from time import time`
    exchange = Path(sys.argv[1])
    try:
        subject, tapes = pickle.loads(exchange.read_bytes())
    except (ImportError, AttributeError):
        sys.exit(_CANNOT_IMPORT)
    answers = [resumed(subject, tape, (5, 2, 7)) for tape in reversed(tapes)]
    exchange.write_bytes(pickle.dumps(answers[::-1]))


def _unsettle_the_clock() -> None:
    """Each reading jumps ahead by up to some hours, in the same way in every process."""
    rng, now = Random(0), 1.9e9

    def seconds() -> float:
        nonlocal now
        now += 10 ** rng.uniform(-2, 4.5)
        return now

    class Datetime(datetime.datetime):
        @classmethod
        def now(cls, tz: datetime.tzinfo | None = None) -> Any:
            return cls.fromtimestamp(seconds(), tz)

        @classmethod
        def utcnow(cls) -> Any:
            return cls.now(datetime.UTC).replace(tzinfo=None)

    localtime, gmtime = time.localtime, time.gmtime
    vars(datetime)["datetime"] = Datetime
    vars(time).update(
        {name: (lambda: int(seconds() * 1e9)) if "_ns" in name else seconds for name in CLOCKS},
        localtime=lambda at=None: localtime(seconds() if at is None else at),
        gmtime=lambda at=None: gmtime(seconds() if at is None else at),
    )
