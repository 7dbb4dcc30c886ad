import dataclasses
import os
import sys
from textwrap import dedent

import pytest

from hillclimb.errors import ConfigError
from hillclimb.sandbox import Access, Limits, allowed_environment, find_sandbox, run_process
from support import require


class Box:
    """Runs programs in the folder `work`, under one sandbox or none."""

    def __init__(self, sandbox, work):
        self.sandbox, self.work = sandbox, work

    def run(self, *argv, env=None, stdin="", cancel=None, **terms):
        limits = Limits(seconds=60, memory_mb=1024, output_mb=16, file_mb=64)
        chosen = {name: terms.pop(name) for name in dataclasses.asdict(limits) if name in terms}
        return run_process(
            [str(argument) for argument in argv],
            cwd=self.work,
            env=allowed_environment() | (env or {}),
            limits=dataclasses.replace(limits, **chosen),
            access=Access(**{"writable": (self.work,), **terms}) if self.sandbox else None,
            stdin=stdin,
            cancel=cancel,
        )

    def sh(self, script, *arguments, **terms):
        return self.run("sh", "-c", dedent(script), "sh", *arguments, **terms)

    def python(self, source, *arguments, **terms):
        return self.run(sys.executable, "-S", "-c", dedent(source), *arguments, **terms)


def make_box(sandbox, tmp_path, monkeypatch):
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
    return Box(sandbox, work)


@pytest.fixture(params=["bubblewrap", "landlock"])
def box(request, tmp_path, monkeypatch):
    return make_box(request.param, tmp_path, monkeypatch)


@pytest.fixture(params=["bubblewrap", "landlock", None])
def any_box(request, tmp_path, monkeypatch):
    return make_box(request.param, tmp_path, monkeypatch)
