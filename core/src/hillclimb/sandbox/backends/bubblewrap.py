"""Namespaces made by the program bwrap, which some systems allow where they do not allow us."""

import os
import shutil
import socket
import time
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Self

from hillclimb.sandbox import linux
from hillclimb.sandbox.backends import mounts
from hillclimb.sandbox.backends.base import (
    CannotStart,
    Program,
    Sandbox,
    Streams,
    Unavailable,
    spawn,
)
from hillclimb.sandbox.backends.namespaces import APPARMOR_SETTING, Namespaces
from hillclimb.sandbox.job import Job

INSTALL = "Install it with `sudo apt install bubblewrap` or `sudo dnf install bubblewrap`."
ALLOW_IN_APPARMOR = (
    "AppArmor restricts user namespaces here. Allow them for bwrap with `sudo apt install "
    "bubblewrap apparmor-profiles && sudo install -m 644 "
    "/usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/ && "
    "sudo apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict`."
)


@dataclass(frozen=True)
class Bubblewrap(Sandbox):
    name = "bubblewrap"
    platform = "linux"

    bwrap: str

    @classmethod
    def find(cls) -> Self:
        if not (found := shutil.which("bwrap")):
            raise Unavailable("bwrap is not on PATH")
        return cls(str(Path(found).absolute()))

    @classmethod
    def cure(cls) -> str:
        if linux.sysctl(APPARMOR_SETTING) == "1":
            return ALLOW_IN_APPARMOR
        return Namespaces.cure() if shutil.which("bwrap") else INSTALL

    def start(self, job: Job, streams: Streams, cleanup: ExitStack) -> Program:
        if not os.access(self.bwrap, os.X_OK):
            raise RuntimeError(f"{self.bwrap} is gone")
        argv = [self.bwrap, "--unshare-all", "--die-with-parent", "--cap-drop", "ALL"]
        argv += ["--chdir", job.cwd, *(["--share-net"] if job.rules.network else [])]
        # bwrap itself runs unconfined, so it must not load libraries that a candidate could write.
        env = {name: value for name, value in job.env.items() if not name.startswith("LD_")}
        for name in job.env.keys() - env.keys():
            argv += ["--setenv", name, job.env[name]]
        for step, *paths in chain(*mounts.plan(job)):
            argv += [f"--{step}", *paths]
            if step == "proc":  # bwrap leaves these settings writable, if the search runs as root
                argv += ["--ro-bind-try", "/proc/sys", "/proc/sys"]

        status = os.memfd_create("status")
        cleanup.callback(os.close, status)
        # bwrap reads a byte from this socket and closes it, as the last step of its set-up.
        ours, theirs = map(cleanup.enter_context, socket.socketpair())
        ours.send(b".")
        argv += ["--json-status-fd", str(status), "--block-fd", str(theirs.fileno())]
        with theirs:
            options = {"cwd": "/", "env": env, "pass_fds": [status, theirs.fileno()]}
            pid, started_at = spawn(job, [*argv, "--", *job.argv], streams, **options)
        return _Program(pid, started_at, status, ours.fileno())


class _Program(Program):
    def __init__(self, pid: int, started_at: float, status: int, set_up: int) -> None:
        super().__init__(pid, started_at)
        self._status = status
        self.handlers[set_up] = self._note_start

    def _note_start(self) -> None:
        self.started_at = time.monotonic()
        self.handlers.clear()

    def confirm_start(self, stderr: str) -> None:
        if b'"exit-code"' in os.pread(self._status, 1 << 16, 0):  # only if it was started
            return
        if stderr.startswith(("bwrap: execvp", "bwrap: Can't chdir")):
            raise CannotStart(stderr.strip().rpartition(": ")[2])
        raise RuntimeError(stderr.strip() or "bwrap was killed")
