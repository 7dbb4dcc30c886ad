"""Choosing a sandbox, probing it, and refusing to run without one."""

import os
import shutil
import subprocess
import sys

import pytest

from hillclimb.sandbox.backends.base import Unavailable
from hillclimb.sandbox.backends.seatbelt import Seatbelt
from hillclimb.sandbox.probe import probe
from support import require, write_files

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="it needs Linux")

NO_NAMESPACES = ["--unshare-user", "--disable-userns"]
CHOOSE = """
from hillclimb.sandbox import find_sandbox
from hillclimb.errors import ConfigError
try:
    find_sandbox()
    print(find_sandbox())
except ConfigError as error:
    print(error)
"""


def choose(machine=(), **env):
    """What is printed and logged. `machine` has bwrap's options for the machine to do it on."""
    around = [require("bwrap"), "--dev-bind", "/", "/", *map(str, machine)] if machine else []
    env = os.environ | {"HILLCLIMB_SANDBOX": "", "HILLCLIMB_LANDLOCK_ABI": ""} | env
    command = [*around, sys.executable, "-c", CHOOSE]
    return subprocess.check_output(command, env=env, text=True, stderr=subprocess.STDOUT).strip()


@pytest.mark.parametrize("box", ["namespaces"], indirect=True)
def test_namespaces_come_first_and_need_no_program(box):
    assert choose(PATH="") == "namespaces"


@pytest.mark.parametrize("box", ["landlock"], indirect=True)
def test_without_namespaces_landlock_stands_in_and_an_old_one_says_once_what_it_lacks(box):
    warning, name = choose(NO_NAMESPACES, HILLCLIMB_LANDLOCK_ABI="4").splitlines()
    assert name == "landlock"
    assert "ABI 4" in warning
    assert "Unix sockets" in warning


@linux_only
def test_with_none_the_error_gives_each_cause_and_its_cure():
    message = choose(NO_NAMESPACES, HILLCLIMB_LANDLOCK_ABI="0", PATH="")
    parts = ("namespaces: ", "not on PATH", "apt install bubblewrap", "5.13", "sandbox: false")
    assert [part for part in parts if part not in message] == []


@linux_only
def test_where_apparmor_forbids_namespaces_the_cure_is_its_profile_for_bwrap(tmp_path):
    settings = write_files(tmp_path / "kernel", {"apparmor_restrict_unprivileged_userns": "1\n"})
    machine = ["--ro-bind", settings, "/proc/sys/kernel"]
    message = choose(machine, HILLCLIMB_SANDBOX="bubblewrap", PATH="")
    assert "apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict" in message


@linux_only
@pytest.mark.parametrize(
    ("flaw", "action"),
    [
        ("--share-net", "connect to a port"),
        ("--ro-bind $TMPDIR/../.. $TMPDIR/../..", "a trial run failed"),
        ("--bind $TMPDIR/../.. $TMPDIR/../..", "read a hidden file"),
        ("--bind $TMPDIR/../.. $TMPDIR/../..", "write to a read-only file"),
    ],
)
def test_a_sandbox_that_fails_the_probe_is_refused(tmp_path, flaw, action):
    flawed = f"""\
        #!{shutil.which("bash")}
        for word; do [ "$word" = --json-status-fd ] && words+=({flaw}); words+=("$word"); done
        exec {require("bwrap")} "${{words[@]}}"
    """
    path = write_files(tmp_path, {"bwrap": flawed.replace("$TMPDIR/../..", "${TMPDIR%/*/*}")})
    message = choose(HILLCLIMB_SANDBOX="bubblewrap", PATH=str(path))
    assert message.startswith("No sandbox works here")
    assert action in message


def test_a_sandbox_exec_that_confines_nothing_fails_the_probe(tmp_path):
    script = '#!/bin/sh\nwhile [ "$1" != -- ]; do shift; done; shift; exec "$@"'
    program = write_files(tmp_path, {"sandbox-exec": script}) / "sandbox-exec"
    with pytest.raises(Unavailable, match=r"let a program read a hidden file.*connect to a port"):
        probe(Seatbelt(str(program)))


@pytest.mark.parametrize(
    ("env", "advice"),
    [
        ({"HILLCLIMB_SANDBOX": "landlok"}, "Did you mean landlock?"),
        pytest.param({"HILLCLIMB_SANDBOX": "seatbelt"}, "it is for darwin", marks=linux_only),
        pytest.param(
            {"HILLCLIMB_SANDBOX": "landlock", "HILLCLIMB_LANDLOCK_ABI": "v4"},
            "must be a whole number",
            marks=linux_only,
        ),
    ],
)
def test_a_wrong_variable_is_refused(env, advice):
    assert advice in choose(**env)
