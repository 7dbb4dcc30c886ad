"""Choosing a sandbox, and refusing to run without one."""

import os
import subprocess
import sys

import pytest

from support import require, write_files

BROKEN_BWRAP = "#!/bin/sh\necho 'bwrap: No permissions to create new namespace' >&2; exit 1"


def choose(prelude="", **env):
    source = f"""
from hillclimb.sandbox import find_sandbox, landlock
from hillclimb.errors import ConfigError
{prelude}
try:
    print(find_sandbox())
except ConfigError as error:
    print(error)
"""
    env = os.environ | {"HILLCLIMB_SANDBOX": ""} | env
    return subprocess.check_output([sys.executable, "-c", source], env=env, text=True).strip()


def test_bubblewrap_comes_first():
    require("bwrap")
    assert choose() == "bubblewrap"


@pytest.mark.parametrize("box", ["landlock"], indirect=True)
@pytest.mark.parametrize("programs", [{}, {"bwrap": BROKEN_BWRAP}], ids=["absent", "broken"])
def test_landlock_stands_in_for_bubblewrap(box, programs):
    assert choose(PATH=str(write_files(box.work, programs))) == "landlock"


def test_with_neither_the_error_gives_each_cause_and_the_ways_on(tmp_path):
    path = str(write_files(tmp_path, {"bwrap": BROKEN_BWRAP}))
    message = choose("landlock.version = lambda: 4", PATH=path)
    for part in ("No permissions", "6.12", "install bubblewrap", "container", "sandbox: false"):
        assert part in message


def test_other_systems_are_refused():
    assert "it needs Linux" in choose("import sys; sys.platform = 'darwin'")


def test_a_misspelt_sandbox_is_refused():
    assert "Did you mean landlock?" in choose(HILLCLIMB_SANDBOX="landlok")
