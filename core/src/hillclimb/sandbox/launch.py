"""Start a job's program under its sandbox. This runs in a warden."""

import errno
import os
import resource
import socket
import subprocess
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hillclimb.sandbox import bubblewrap, kernel, landlock, metadata, seccomp
from hillclimb.sandbox.meters import MB
from hillclimb.sandbox.rules import Rules, is_below
from hillclimb.sandbox.terms import Limits


@dataclass(frozen=True)
class Job:
    """All that a warden needs to run one program."""

    argv: list[str]
    cwd: str
    env: dict[str, str]
    stdin: bytes
    limits: Limits
    scratch: str
    rules: Rules | None
    bwrap: str | None  # the program's path; with rules and without this, Landlock is used


class CannotStart(Exception):
    """The program is at fault, not the sandbox. The arguments are an exit code and a reason."""


@dataclass(frozen=True)
class Launched:
    process: "subprocess.Popen[bytes]"
    started: float  # on the monotonic clock
    # A pipe that breaks when the sandbox is set up, if that comes after `started`.
    set_up: int | None = None
    # Descriptors on which the sandbox asks for something, and what answers each.
    requests: dict[int, Callable[[], None]] = field(default_factory=dict)
    # Given the standard error of a program that has ended, raises if it never really began.
    confirm_start: Callable[[str], None] = lambda stderr: None


def launch(job: Job, cleanup: ExitStack) -> Launched:
    # One byte over, so that a file which was cut short can be told from one that just fits.
    _limit(resource.RLIMIT_FSIZE, job.limits.file_mb * MB + 1)
    _limit(resource.RLIMIT_CORE, 0)
    if job.rules is None:
        started = time.monotonic()
        return Launched(_start(job, job.argv, cwd=job.cwd, env=job.env), started)
    if job.bwrap:
        return _under_bubblewrap(job, job.bwrap, job.rules, cleanup)
    return _under_landlock(job, job.rules, cleanup)


def _under_bubblewrap(job: Job, bwrap: str, rules: Rules, cleanup: ExitStack) -> Launched:
    status = cleanup.enter_context(os.fdopen(os.memfd_create("status"), "rb"))
    options = bubblewrap.arguments(rules, job.cwd, job.env, _private_folder(job))
    # bwrap reads a byte from this socket and closes it as the last step of its set-up.
    ours, theirs = map(cleanup.enter_context, socket.socketpair())
    ours.send(b".")
    argv = [bwrap, "--json-status-fd", str(status.fileno()), "--block-fd", str(theirs.fileno())]
    argv += [*options, "--", *job.argv]
    if not os.access(bwrap, os.X_OK):
        raise RuntimeError(f"{bwrap} is gone")

    def confirm_start(stderr: str) -> None:
        status.seek(0)
        if b'"exit-code"' in status.read():  # written only for a program that was started
            return
        if not stderr.startswith(("bwrap: execvp", "bwrap: Can't chdir")):
            raise RuntimeError(stderr.strip() or "bwrap was killed")
        raise _cannot_start(job, stderr.strip().rpartition(": ")[2])

    env = bubblewrap.environment(job.env)
    started = time.monotonic()
    with theirs:
        process = _start(job, argv, env=env, pass_fds=[status.fileno(), theirs.fileno()])
    return Launched(process, started, ours.fileno(), confirm_start=confirm_start)


def _under_landlock(job: Job, rules: Rules, cleanup: ExitStack) -> Launched:
    # Semaphores, and so multiprocessing, need /dev/shm; but not at the price of a run kept there.
    shared_memory = None
    if not any(is_below(path, "/dev/shm") for path in rules.modes):
        shared_memory = _private_folder(job) if kernel.can_mount_privately() else "/dev/shm"
    ruleset = landlock.make_ruleset(rules, shared_memory)
    cleanup.callback(os.close, ruleset)
    unix_sockets = landlock.version() >= landlock.UNIX_SOCKETS_VERSION
    program = seccomp.make_filter(network=rules.network, unix_sockets=unix_sockets)
    ours, theirs = map(cleanup.enter_context, socket.socketpair())

    def confine() -> None:
        if shared_memory and kernel.can_mount_privately():
            kernel.mount_privately(shared_memory, over="/dev/shm")
        kernel.drop_privileges()
        landlock.enforce(ruleset)
        listener = seccomp.enforce(program)
        socket.send_fds(theirs, [b"%f" % time.monotonic()], [listener])

    process = _start(job, job.argv, cwd=job.cwd, env=job.env, preexec_fn=confine)
    started, [listener], _, _ = socket.recv_fds(ours, 64, 1)
    cleanup.callback(os.close, listener)
    return Launched(
        process, float(started), None, {listener: lambda: metadata.answer(listener, rules)}
    )


def _private_folder(job: Job) -> str:
    (folder := Path(job.scratch, "shared")).mkdir()
    return str(folder)


def _start(job: Job, argv: Sequence[str], **options: Any) -> "subprocess.Popen[bytes]":
    pipe = subprocess.PIPE
    try:
        return subprocess.Popen(
            argv, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True, **options
        )
    except ValueError as error:  # a NUL in an argument
        raise _cannot_start(job, str(error)) from error
    except OSError as error:
        if error.filename is None:  # the machine is out of processes, memory or descriptors
            raise
        raise _cannot_start(job, os.strerror(error.errno or 0)) from error


def _cannot_start(job: Job, reason: str) -> CannotStart:
    code = 127 if reason == os.strerror(errno.ENOENT) else 126
    return CannotStart(code, f"cannot start {job.argv[0]}: {reason}\n")


def _limit(kind: int, value: int) -> None:
    """Set a limit of the warden, which its children inherit: far quicker than setting theirs."""
    hard = resource.getrlimit(kind)[1]
    resource.setrlimit(kind, (value if hard == resource.RLIM_INFINITY else min(value, hard), hard))
