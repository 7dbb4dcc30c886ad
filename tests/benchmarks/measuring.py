"""Measures a command, or a function of these files, in a process of its own.

Linux counts a parent's memory as its child's, so whoever measures must import little.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from functools import reduce
from importlib import import_module
from pathlib import Path
from statistics import median
from typing import NamedTuple


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float  # of the largest process

    def __str__(self):
        return f"{self.seconds:.2f} s, {self.megabytes:.0f} MB"


def start(command, folder, **options):
    """With `folder` for a home and no other variables, so that no key or setting gets in."""
    (folder / "home").mkdir(parents=True, exist_ok=True)
    (folder / "tmp").mkdir(exist_ok=True)
    env = {"PATH": os.environ["PATH"], "HOME": folder / "home", "TMPDIR": folder / "tmp"}
    return subprocess.Popen(list(map(str, command)), cwd=folder, env=env, **options)


def cost(command, folder, watch=None):
    """`watch` is called with the process's id, again and again until it ends."""
    with tempfile.TemporaryFile() as errors:
        began = time.perf_counter()
        with start(command, folder, stdout=subprocess.DEVNULL, stderr=errors) as process:
            while not (ended := os.wait4(process.pid, os.WNOHANG if watch else 0))[0]:
                watch(process.pid)
        seconds = time.perf_counter() - began
        _, status, usage = ended
        errors.seek(0)
        assert status == 0, f"{command} failed:\n{errors.read()[-3000:].decode(errors='replace')}"
    return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def typical(command, folder, repeats):
    return Cost(*map(median, zip(*(cost(command, folder) for _ in range(repeats)), strict=True)))


def job(python, name, *arguments):
    """The command that calls `name`, as in "map_elites.Ours.owners"."""
    return [python, __file__, name, json.dumps(arguments, default=str)]


def call(python, name, *arguments):
    with tempfile.TemporaryDirectory() as folder:
        process = start(job(python, name, *arguments), Path(folder), stdout=subprocess.PIPE)
        output, _ = process.communicate()
    assert process.returncode == 0, f"{name} failed"
    return json.loads(output.splitlines()[-1])


def table(title, columns, rows):
    print(f"\n### {title}\n\n| {' | '.join(columns)} |\n{'|---' * len(columns)}|")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)


if __name__ == "__main__":
    module, *names = sys.argv[1].split(".")
    function = reduce(getattr, names, import_module(module))
    print(json.dumps(function(*json.loads(sys.argv[2]))))
