import dataclasses
import os
import subprocess
import sys
from textwrap import dedent

import pytest

from hillclimb.errors import ConfigError
from hillclimb.sandbox import Access, Limits, allowed_environment, find_sandbox, run_process
from support import require

SANDBOXES = ["seatbelt"] if sys.platform == "darwin" else ["namespaces", "bubblewrap", "landlock"]
# Seccomp does more below ABI 6, and most at ABI 1.
OLD_KERNELS = [] if sys.platform == "darwin" else ["landlock ABI 1"]
ONE_PROGRAM = """
import sys
from pathlib import Path
from hillclimb.sandbox import Access, Limits, run_process

options = {"cwd": Path.cwd(), "env": {}, "limits": Limits(60, 500, 1, 1)}
done = run_process([sys.executable, "-c", sys.argv[1]], access=Access((Path.cwd(),)), **options)
print(done.stdout + done.stderr, end="")
"""


class Box:
    """Runs programs in the folder `work`, under one sandbox or none."""

    def __init__(self, sandbox, abi, work):
        self.sandbox, self.abi, self.work = sandbox, abi, work

    def run(self, *argv, env=None, stdin="", cancel=None, **options):
        limits = Limits(seconds=60, memory_mb=1024, output_mb=16, file_mb=64)
        chosen = {name: options.pop(name) for name in dataclasses.asdict(limits) if name in options}
        return run_process(
            [str(argument) for argument in argv],
            cwd=self.work,
            env=allowed_environment() | (env or {}),
            limits=dataclasses.replace(limits, **chosen),
            access=Access(**{"writable": (self.work,), **options}) if self.sandbox else None,
            stdin=stdin,
            cancel=cancel,
        )

    def sh(self, script, *arguments, **options):
        return self.run("sh", "-c", dedent(script), "sh", *arguments, **options)

    def python(self, source, *arguments, **options):
        return self.run(sys.executable, "-S", "-c", dedent(source), *arguments, **options)

    def python_on_machine(self, bwrap_options, source):
        """What it prints, with the whole search on a machine that these options have changed."""
        command = [require("bwrap"), "--dev-bind", "/", "/", *bwrap_options]
        command += [sys.executable, "-c", ONE_PROGRAM, dedent(source)]
        return subprocess.check_output(command, cwd=self.work, text=True)


def make_box(sandbox, tmp_path, monkeypatch):
    if sandbox not in (*SANDBOXES, None) and sys.platform == "darwin":
        pytest.skip(f"{sandbox} is for Linux")
    sandbox, _, abi = sandbox.partition(" ABI ") if sandbox else (None, "", "")
    monkeypatch.setenv("HILLCLIMB_LANDLOCK_ABI", abi)
    if sandbox == "bubblewrap":
        require("bwrap")
    if sandbox:
        monkeypatch.setenv("HILLCLIMB_SANDBOX", sandbox)
        try:
            find_sandbox()
        except ConfigError as error:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(str(error))
    work = tmp_path / "run" / "work" / "c001"
    work.mkdir(parents=True)
    return Box(sandbox, abi, work)


@pytest.fixture(params=[*SANDBOXES, *OLD_KERNELS])
def box(request, tmp_path, monkeypatch):
    return make_box(request.param, tmp_path, monkeypatch)


@pytest.fixture(params=[*SANDBOXES, None])
def any_box(request, tmp_path, monkeypatch):
    return make_box(request.param, tmp_path, monkeypatch)
