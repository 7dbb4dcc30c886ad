"""New Linux namespaces for each program, in which only the allowed paths are mounted.

It is the sandbox that bwrap makes, but needs nothing installed, and most of it can be made ahead.
A child of the supervisor is the init (process 1) of the namespaces. It builds the file system,
starts one program and reports its exit. The next init is prepared while the supervisor is idle.
"""

import fcntl
import gc
import os
import pickle
import signal
import socket
import struct
import time
from contextlib import ExitStack, suppress
from typing import ClassVar, NamedTuple

from hillclimb.sandbox import linux, tree
from hillclimb.sandbox.backends import mounts
from hillclimb.sandbox.backends.base import Program, Sandbox, Streams, spawn
from hillclimb.sandbox.backends.new_root import NewRoot
from hillclimb.sandbox.job import Job

APPARMOR_SETTING = "kernel.apparmor_restrict_unprivileged_userns"
# Each kernel setting that can forbid user namespaces: the value that does, and one that does not.
SETTINGS = {
    "user.max_user_namespaces": ("0", "15000"),
    "kernel.unprivileged_userns_clone": ("0", "1"),
    APPARMOR_SETTING: ("1", "0"),
}

CLONE3 = 435
NEW_CGROUP, NEW_UTS, NEW_IPC, NEW_PID, NEW_NET = 1 << 25, 1 << 26, 1 << 27, 1 << 29, 1 << 30
PR_SET_PDEATHSIG, PR_SET_DUMPABLE = 1, 4
SET_INTERFACE_FLAGS, INTERFACE_UP = 0x8914, 1


class _Init(NamedTuple):
    pid: int
    channel: socket.socket


class Namespaces(Sandbox):
    name = "namespaces"
    platform = "linux"

    # These belong to a supervisor's process, and outlast its jobs.
    _prepared: ClassVar[_Init | None] = None  # it has no network
    _likely_steps: ClassVar[list[mounts.Step]] = []

    @classmethod
    def cure(cls) -> str:
        for name, (forbids, allows) in SETTINGS.items():
            if linux.sysctl(name) == forbids:
                return f"Allow user namespaces for all with `sudo sysctl -w {name}={allows}`."
        return (
            "It needs Linux 5.12 or later and user namespaces. Docker allows them with "
            "`--security-opt seccomp=unconfined --security-opt apparmor=unconfined "
            "--security-opt systempaths=unconfined`."
        )

    def start(self, job: Job, streams: Streams, cleanup: ExitStack) -> Program:
        common, own = mounts.plan(job)
        init, Namespaces._prepared = self._prepared, None
        if init and (job.rules.network or not _is_alive(init)):
            init.channel.close()  # which ends it
            init = None
        init = init or _fork_init(common, network=job.rules.network)
        if not job.rules.network:
            Namespaces._likely_steps = common
        cleanup.enter_context(init.channel)
        with suppress(ConnectionError):  # it has failed already, and its report says why
            socket.send_fds(init.channel, [b"."], streams)
            init.channel.sendall(pickle.dumps((job, common, own)))
        return _Program(init)

    def prepare_next(self) -> None:
        with suppress(OSError):  # the next job tries again, and reports the error
            Namespaces._prepared = _fork_init(self._likely_steps, network=False)


class _Program(Program):
    def __init__(self, init: _Init) -> None:
        super().__init__(init.pid, time.monotonic())
        self._channel = init.channel
        self.handlers[init.channel.fileno()] = self._read_report

    def _read_report(self) -> None:
        self.handlers.clear()
        # Without a report it was killed, and its own exit code stands for the program's.
        with suppress(EOFError, ConnectionError), self._channel.makefile("rb") as reports:
            report = pickle.load(reports)
            if isinstance(report, Exception):
                raise report
            self.exit_code, self.started_at, self.ended_at = report

    def end(self) -> None:
        if self.ended_at is None:  # a report is sent only when no other process is left
            super().end()


def _is_alive(init: _Init) -> bool:
    with suppress(ChildProcessError):
        return os.waitpid(init.pid, os.WNOHANG)[0] == 0
    return False


def _fork_init(likely_steps: list[mounts.Step], *, network: bool) -> _Init:
    ours, theirs = socket.socketpair()
    user, group = os.geteuid(), os.getegid()
    flags = linux.CLONE_NEWUSER | linux.CLONE_NEWNS | NEW_PID | NEW_IPC | NEW_UTS | NEW_CGROUP
    flags |= 0 if network else NEW_NET
    # In place of os.fork, which cannot make a process 1. Safe, as a supervisor has one thread.
    arguments = struct.pack("8Q", flags, 0, 0, 0, signal.SIGCHLD, 0, 0, 0)
    with theirs:
        if pid := linux.call("syscall", CLONE3, arguments, len(arguments)):
            return _Init(pid, ours)
        try:
            report: tuple[int, float, float] | Exception
            try:
                _isolate(theirs.fileno(), user, group, network=network)
                report = _run_program(theirs, likely_steps)
            except Exception as error:
                report = error
            theirs.sendall(pickle.dumps(report))
        finally:
            os._exit(0)


def _isolate(channel: int, user: int, group: int, *, network: bool) -> None:
    """The part of the set-up that is the same for every job."""
    gc.disable()  # it would copy every page that we share with the supervisor
    signal.set_wakeup_fd(-1)
    os.closerange(3, channel)
    os.closerange(channel + 1, 1 + max(int(entry.name) for entry in os.scandir("/proc/self/fd")))
    linux.call("prctl", PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)
    linux.map_ids(user, group)
    if not network:
        with socket.socket() as handle:
            fcntl.ioctl(handle, SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", INTERFACE_UP))


def _run_program(
    channel: socket.socket, likely_steps: list[mounts.Step]
) -> tuple[int, float, float]:
    """Returns its exit code, and when it started and ended."""
    root = None
    with suppress(OSError):  # the last job's folders may be gone
        root = NewRoot(likely_steps)
    stdin, stdout, stderr = socket.recv_fds(channel, 1, 3)[1]
    job, common, own = pickle.load(channel.makefile("rb"))
    if not (root and root.began_with(common)):
        root = NewRoot(common)
    root.apply(own)
    root.enter()
    linux.drop_privileges()
    # Our memory holds earlier jobs, and our channel is trusted. This keeps the program from both.
    linux.call("prctl", PR_SET_DUMPABLE, 0, 0, 0, 0)
    pid, started_at = spawn(job, job.argv, (stdin, stdout, stderr))
    for stream in (stdin, stdout, stderr):
        os.close(stream)

    while (waited := os.wait())[0] != pid:
        pass
    ended_at = time.monotonic()
    with suppress(ProcessLookupError, ChildProcessError):
        os.kill(-1, signal.SIGKILL)  # every other process in the namespace
        while True:
            os.wait()
    return tree.exit_code(waited[1]), started_at, ended_at
