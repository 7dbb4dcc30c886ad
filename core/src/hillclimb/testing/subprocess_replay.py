"""Replays recordings in a new process, with another hash seed and an erratic clock."""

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
from hillclimb.testing.plugin_under_test import PluginUnderTest
from hillclimb.testing.recording import Answer, Recording, resumed

_CANNOT_IMPORT = 3
_NESTED = "HILLCLIMB_CHECKING"
_CLOCKS = [
    clock + unit
    for clock in ("time", "monotonic", "perf_counter", "process_time", "thread_time")
    for unit in ("", "_ns")
]


def replay_in_subprocess(
    tested: PluginUnderTest,
    recordings: Sequence[Recording],
    *,
    hash_seed: int = 1,
    fake_clock: bool = True,
) -> list[dict[int, Answer]] | None:
    """The answers for each recording; None if no other process can import the plugin."""
    if _NESTED in os.environ:  # a module that checks its class on import would never stop
        return None
    try:
        job = pickle.dumps((tested, recordings))
    except (pickle.PicklingError, AttributeError):
        return None
    if os.environ.get("PYTHONHASHSEED") == str(hash_seed):
        hash_seed += 100
    paths = os.pathsep.join(str(Path(path).absolute()) for path in sys.path)
    changed = {
        "PYTHONHASHSEED": str(hash_seed),
        "PYTHONPATH": paths,
        _NESTED: "",
    }
    if fake_clock:
        changed["TZ"] = "ODD-13:37:23"
    program = f"from {__name__} import main; main({fake_clock})"
    with TemporaryDirectory() as folder:
        exchange = Path(folder, "exchange")
        exchange.write_bytes(job)
        done = subprocess.run(
            [sys.executable, "-P", "-c", program, exchange],
            env=os.environ | changed,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
        )
        if done.returncode == _CANNOT_IMPORT:
            return None
        if done.returncode:
            raise PluginError(f"{tested.id} ended a new process:\n{done.stderr[-2000:]}")
        answers: list[dict[int, Answer]] = pickle.loads(exchange.read_bytes())
        return answers


def main(fake_clock: bool) -> None:
    clock = _erratic_clock()
    if fake_clock:  # before the plugin is imported, for `from time import time`
        for name in _CLOCKS:
            setattr(time, name, (lambda: int(clock() * 1e9)) if "_ns" in name else clock)
    exchange = Path(sys.argv[1])
    try:
        tested, recordings = pickle.loads(exchange.read_bytes())
    except (ImportError, AttributeError):
        sys.exit(_CANNOT_IMPORT)
    if fake_clock:
        _replace_datetime(tested.load(), clock)
    answers = [resumed(tested, recording, (5, 2, 7)) for recording in reversed(recordings)]
    exchange.write_bytes(pickle.dumps(answers[::-1]))


def _erratic_clock() -> Callable[[], float]:
    """Each reading jumps ahead by up to some hours, in the same way in every process."""
    rng = Random(0)
    return accumulate((10 ** rng.uniform(-2, 4.5) for _ in count()), initial=1.9e9).__next__


def _replace_datetime(plugin: type, clock: Callable[[], float]) -> None:
    """Only in the plugin's own modules: compiled libraries break on a fake."""

    class Datetime(datetime.datetime):
        @classmethod
        def now(cls, tz: datetime.tzinfo | None = None) -> Any:
            return datetime.datetime.fromtimestamp(clock(), tz)

    fakes = {
        id(datetime.datetime): Datetime,
        id(datetime): SimpleNamespace(**vars(datetime) | {"datetime": Datetime}),
    }
    for owner in plugin.__mro__:
        names = vars(sys.modules[owner.__module__])
        names.update({k: fakes[id(v)] for k, v in names.items() if id(v) in fakes})
