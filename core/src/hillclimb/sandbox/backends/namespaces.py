"""Linux namespaces, in which only the allowed paths are mounted.

It is the sandbox that bwrap makes, but needs nothing installed and is several times as fast.
A child of the supervisor is the init (process 1) of a user and a process namespace. For each
program it makes new namespaces for mounts, IPC and the network, mostly while it is idle. Then it
starts the program, ends all that the program left behind, and reports its exit.
"""

import fcntl
import gc
import os
import pickle
import resource
import select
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
PR_SET_PDEATHSIG, PR_SET_DUMPABLE, PR_CAPBSET_DROP = 1, 4, 24
RESOURCE_LIMITS = range(16)
SET_INTERFACE_FLAGS, INTERFACE_UP = 0x8914, 1


class _Init(NamedTuple):
    pid: int
    channel: socket.socket
    machine_state: str


class Namespaces(Sandbox):
    name = "namespaces"
    platform = "linux"

    # A supervisor's inits, by whether they have the network. They outlast its jobs.
    _inits: ClassVar[dict[bool, _Init]] = {}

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
        network, state = job.rules.network, _machine_state()
        init = self._inits.pop(network, None)
        if init and (init.machine_state != state or not _is_reusable(init)):
            init.channel.close()  # which ends it
            init = None
        init = self._inits[network] = init or _Init(*_fork_init(network=network), state)
        with suppress(ConnectionError):  # it has failed already, and its report says why
            socket.send_fds(init.channel, [b"."], streams)
            init.channel.sendall(pickle.dumps((job, *mounts.plan(job))))
        return _Program(init)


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

    def confirm_start(self, stderr: str) -> None:
        if self.handlers:  # the init's exit was noticed before its report of an error
            self._read_report()


def _machine_state() -> str:
    """An init is replaced when this changes.

    It would not see a new mount, and a program could leave a key in its key ring for the next one.
    """
    return tree.read_text("/proc/self/mounts") + tree.read_text("/proc/key-users")


def _is_reusable(init: _Init) -> bool:
    """Also restores its resource limits, which a program can change and the next would inherit."""
    if select.select([init.channel], [], [], 0)[0]:  # an idle init sends nothing
        return False
    with suppress(OSError, ValueError):
        for kind in RESOURCE_LIMITS:
            resource.prlimit(init.pid, kind, resource.getrlimit(kind))
        return True
    return False


def _fork_init(*, network: bool) -> tuple[int, socket.socket]:
    ours, theirs = socket.socketpair()
    user, group = os.geteuid(), os.getegid()
    flags = linux.CLONE_NEWUSER | linux.CLONE_NEWNS | NEW_PID | NEW_UTS | NEW_CGROUP
    # In place of os.fork, which cannot make a process 1. Safe, as a supervisor has one thread.
    arguments = struct.pack("8Q", flags, 0, 0, 0, signal.SIGCHLD, 0, 0, 0)
    with theirs:
        if pid := linux.call("syscall", CLONE3, arguments, len(arguments)):
            return pid, ours
        try:
            _become_init(theirs.fileno(), user, group)
            _serve(theirs, network=network)
        except Exception as error:
            theirs.sendall(pickle.dumps(error))
        finally:
            os._exit(0)


def _become_init(channel: int, user: int, group: int) -> None:
    gc.freeze()  # a collection would copy every page that we share with the supervisor
    signal.set_wakeup_fd(-1)
    os.closerange(3, channel)
    os.closerange(channel + 1, 1 + max(int(entry.name) for entry in os.scandir("/proc/self/fd")))
    linux.call("prctl", PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)
    linux.map_ids(user, group)
    # We keep the privileges that mounting needs. These two calls keep them from all that we start.
    linux.call("prctl", linux.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    for capability in range(1 + int(linux.sysctl("kernel.cap_last_cap") or "")):
        linux.call("prctl", PR_CAPBSET_DROP, capability, 0, 0, 0)
    # Our memory holds earlier jobs, and our channel is trusted. This keeps programs from both.
    linux.call("prctl", PR_SET_DUMPABLE, 0, 0, 0, 0)


def _serve(channel: socket.socket, *, network: bool) -> None:
    machine_mounts = os.open("/proc/self/ns/mnt", os.O_RDONLY)
    likely_steps: list[mounts.Step] = []
    while True:
        linux.call("unshare", linux.CLONE_NEWNS | NEW_IPC | (0 if network else NEW_NET))
        if not network:
            _start_loopback()
        root = None
        with suppress(OSError):  # the last job's folders may be gone
            root = NewRoot(likely_steps)

        stdin, stdout, stderr = socket.recv_fds(channel, 1, 3)[1]
        job, likely_steps, own_steps = pickle.load(channel.makefile("rb"))
        if not (root and root.began_with(likely_steps)):
            root = NewRoot(likely_steps)
        root.apply(own_steps)
        root.enter()
        channel.sendall(pickle.dumps(_run_program(job, (stdin, stdout, stderr))))
        linux.call("setns", machine_mounts, linux.CLONE_NEWNS)


def _start_loopback() -> None:
    with socket.socket() as handle:
        fcntl.ioctl(handle, SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", INTERFACE_UP))


def _run_program(job: Job, streams: Streams) -> tuple[int, float, float]:
    """Returns its exit code, and when it started and ended."""
    pid, started_at = spawn(job, job.argv, streams)
    for stream in streams:
        os.close(stream)
    while (waited := os.wait())[0] != pid:
        pass
    ended_at = time.monotonic()
    with suppress(ProcessLookupError, ChildProcessError):
        os.kill(-1, signal.SIGKILL)  # every other process in the namespace
        while True:
            os.wait()
    return tree.exit_code(waited[1]), started_at, ended_at
