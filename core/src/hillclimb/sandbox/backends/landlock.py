"""Landlock, which needs no installation, privilege or namespace, with seccomp for what it lacks.

Facts are from the kernel's Documentation/userspace-api/landlock.rst.
"""

import os
import socket
import stat
import struct
import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from hillclimb.errors import ConfigError
from hillclimb.sandbox import linux
from hillclimb.sandbox.backends import seccomp, supervised_calls
from hillclimb.sandbox.backends.base import Program, Sandbox, Streams, Unavailable, spawn
from hillclimb.sandbox.job import Job
from hillclimb.sandbox.rules import Mode, Rules, is_below

ABI_VARIABLE = "HILLCLIMB_LANDLOCK_ABI"

CREATE_RULESET, ADD_RULE, RESTRICT_SELF = 444, 445, 446
PATH_BENEATH = 1
SCOPE_SOCKETS_AND_SIGNALS = 0b11

# The version of Landlock's ABI from which it controls each of these.
MOVES_ABI, TRUNCATE_ABI, IOCTL_ABI, SIGNALS_ABI, UNIX_SOCKETS_ABI = 2, 3, 5, 6, 9

EXECUTE, WRITE_FILE, READ_FILE, READ_DIR, REMOVE_FILE, MAKE_FILE = 1, 2, 4, 8, 1 << 5, 1 << 8
MOVE, TRUNCATE, IOCTL_DEVICE, REACH_SOCKET = 1 << 13, 1 << 14, 1 << 15, 1 << 16
LATER_RIGHTS = {
    MOVE: MOVES_ABI,
    TRUNCATE: TRUNCATE_ABI,
    IOCTL_DEVICE: IOCTL_ABI,
    REACH_SOCKET: UNIX_SOCKETS_ABI,
}
EVERYTHING = (1 << 17) - 1
FILE_RIGHTS = EXECUTE | WRITE_FILE | READ_FILE | TRUNCATE | IOCTL_DEVICE | REACH_SOCKET
RIGHTS = {Mode.READ: EXECUTE | READ_FILE | READ_DIR, Mode.WRITE: EVERYTHING}

DEVICES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom")


@dataclass(frozen=True)
class Landlock(Sandbox):
    name = "landlock"
    platform = "linux"

    abi: int

    @classmethod
    def find(cls) -> Self:
        if os.uname().machine not in seccomp.MACHINES:
            raise Unavailable(f"it is not supported on {os.uname().machine}")
        try:
            abi = linux.call("syscall", CREATE_RULESET, None, 0, 1)
        except OSError as error:
            raise Unavailable(f"this kernel does not offer it ({error.strerror})") from error
        cap = os.environ.get(ABI_VARIABLE, "").strip() or str(abi)
        if not cap.isdecimal():
            raise ConfigError(f"{ABI_VARIABLE} is {cap!r}, but must be a whole number, such as 4.")
        if int(cap) == 0:
            raise Unavailable(f"{ABI_VARIABLE} is 0")
        return cls(min(abi, int(cap)))

    @classmethod
    def cure(cls) -> str:
        return (
            "It needs Linux 5.13 or later on x86-64 or ARM64, with `landlock` among the kernel's "
            "security modules (the boot option `lsm=`)."
        )

    def warning(self) -> str | None:
        if self.abi >= UNIX_SOCKETS_ABI:
            return None
        moves = ", and refuses all renaming between folders" if self.abi < MOVES_ABI else ""
        return (
            f"This kernel's Landlock (ABI {self.abi}) cannot keep a program that has the network, "
            f"such as an agent, from this machine's Unix sockets{moves}."
        )

    def start(self, job: Job, streams: Streams, cleanup: ExitStack) -> Program:
        rules, private_mount = job.rules, linux.can_mount_privately()
        # Semaphores, and so multiprocessing, need /dev/shm; but not at the price of a run in it.
        shared_memory = None
        if not any(is_below(path, "/dev/shm") for path in rules.modes):
            shared_memory = f"{job.scratch}/shared" if private_mount else "/dev/shm"
            Path(job.scratch, "shared").mkdir()
        ruleset = self._make_ruleset(rules, shared_memory, cleanup)
        call_filter = self._make_filter(network=rules.network)
        ours, theirs = map(cleanup.enter_context, socket.socketpair())

        def confine() -> None:
            if shared_memory and private_mount:
                linux.mount_privately(shared_memory, over="/dev/shm")
            linux.drop_privileges()
            linux.call("syscall", RESTRICT_SELF, ruleset, 0)
            # The kernel that brought the second ABI also brought this option.
            listener = seccomp.enforce(call_filter, wait_through_signals=self.abi >= 2)
            socket.send_fds(theirs, [b"%f" % time.monotonic()], [listener])

        pid, _ = spawn(job, job.argv, streams, preexec_fn=confine)
        started_at, [listener], _, _ = socket.recv_fds(ours, 64, 1)
        cleanup.callback(os.close, listener)
        program = Program(pid, float(started_at))
        program.handlers[listener] = lambda: supervised_calls.answer(listener, rules)
        return program

    def _make_ruleset(self, rules: Rules, shared_memory: str | None, cleanup: ExitStack) -> int:
        handled = EVERYTHING - sum(right for right, abi in LATER_RIGHTS.items() if abi > self.abi)
        scopes = SCOPE_SOCKETS_AND_SIGNALS if self.abi >= SIGNALS_ABI else 0
        attributes = struct.pack("QQQ", handled, 0, scopes)
        ruleset = linux.call("syscall", CREATE_RULESET, attributes, len(attributes), 0)
        cleanup.callback(os.close, ruleset)
        for path, rights in _grants(rules, shared_memory):
            with suppress(FileNotFoundError, PermissionError):
                _allow(ruleset, path, rights & handled)
        return ruleset

    def _make_filter(self, *, network: bool) -> bytes:
        return seccomp.make_filter(
            network=not network,
            unix_sockets=not network and self.abi < UNIX_SOCKETS_ABI,
            signals=self.abi < SIGNALS_ABI,
            devices=self.abi < IOCTL_ABI,
            truncation=self.abi < TRUNCATE_ABI,
            thread_names=any("nvidia" in device for device in linux.gpu_devices()),
        )


def _allow(ruleset: int, path: str, rights: int) -> None:
    target = os.open(path, os.O_PATH | os.O_NOFOLLOW)
    try:
        rights &= EVERYTHING if stat.S_ISDIR(os.fstat(target).st_mode) else FILE_RIGHTS
        if rights:
            rule = struct.pack("=Qi", rights, target)
            linux.call("syscall", ADD_RULE, ruleset, PATH_BENEATH, rule, 0)
    finally:
        os.close(target)


def _grants(rules: Rules, shared_memory: str | None) -> Iterator[tuple[str, int]]:
    # Landlock itself keeps a process out of the memory, environment and files of others in /proc.
    yield "/proc", READ_FILE | READ_DIR
    for device in (*DEVICES, *linux.gpu_devices()):
        yield device, FILE_RIGHTS
    if shared_memory:
        yield shared_memory, READ_FILE | WRITE_FILE | TRUNCATE | MAKE_FILE | REMOVE_FILE
    for folder in rules.import_folders:
        yield folder, READ_DIR
    # The disks under /dev stay closed, even to root with all of / readable.
    modes = {"/dev": Mode.HIDDEN} | rules.modes
    for path, mode in modes.items():
        if mode is not Mode.HIDDEN:
            stricter = (Mode.HIDDEN,) if mode is Mode.READ else (Mode.HIDDEN, Mode.READ)
            yield from _around(path, RIGHTS[mode], [p for p in modes if modes[p] in stricter])


def _around(path: str, rights: int, exceptions: list[str]) -> Iterator[tuple[str, int]]:
    """Landlock allows only whole trees, so a folder with exceptions is allowed entry by entry."""
    below = [exception for exception in exceptions if is_below(exception, path)]
    if not below:
        yield path, rights
        return
    # Imports need a listing. It reaches all the way down, so none is given above the home folder.
    if not is_below(str(Path.home()), path):
        yield path, READ_DIR
    with suppress(FileNotFoundError, PermissionError), os.scandir(path) as entries:
        for entry in entries:
            if entry.path not in below and not entry.is_symlink():
                yield from _around(entry.path, rights, below)
