"""The interface of a sandbox."""

import errno
import os
import resource
import subprocess
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import Any, ClassVar, Self

from hillclimb.sandbox import tree
from hillclimb.sandbox.job import Job
from hillclimb.sandbox.limits import MB

Streams = tuple[int, int, int]  # the descriptors of standard input, output and error


class Unavailable(Exception):
    """This sandbox does not work on this machine, for the reason given."""


class CannotStart(Exception):
    """The program is at fault, not the sandbox. The argument is the system's reason."""

    @property
    def exit_code(self) -> int:
        return 127 if str(self) == os.strerror(errno.ENOENT) else 126


class Program:
    """A program that a sandbox has started. Times are readings of the monotonic clock."""

    def __init__(self, pid: int, started_at: float) -> None:
        self.pid = pid
        self.started_at = started_at
        # The supervisor notes the exit of `pid`, unless a handler has set these before.
        self.ended_at: float | None = None
        self.exit_code: int | None = None
        # Descriptors of the sandbox's own, and what the supervisor calls when each is readable.
        self.handlers: dict[int, Callable[[], None]] = {}

    def end(self) -> None:
        """Leave none of its processes alive."""
        tree.end(self.pid)

    def confirm_start(self, stderr: str) -> None:
        """After it has exited: raise if it was the sandbox's launcher that gave up."""


class Sandbox(ABC):
    """One way to enforce a job's rules. It is made in the search and pickled for a supervisor."""

    name: ClassVar[str]
    platform: ClassVar[str]  # as in sys.platform
    blocks_signals: ClassVar[bool] = True  # whether it keeps a program from signalling others

    @classmethod
    def find(cls) -> Self:
        """Raise `Unavailable` if the machine plainly lacks it. What is found is probed next."""
        return cls()

    @classmethod
    def cure(cls) -> str:
        """What the user can do if it was not found, or failed the probe."""
        return "Run hillclimb in a Linux container."

    def warning(self) -> str | None:
        """One line on what it cannot contain on this machine."""
        return None

    @abstractmethod
    def start(self, job: Job, streams: Streams, cleanup: ExitStack) -> Program:
        """Start the program, in a supervisor. `cleanup` is run once the program has ended."""


def spawn(job: Job, argv: Sequence[str], streams: Streams, **options: Any) -> tuple[int, float]:
    """Start a child in a session of its own. Returns its pid, and the time just before."""
    # One byte over, so that a file which was cut short can be told from one that just fits.
    _limit(resource.RLIMIT_FSIZE, job.limits.file_mb * MB + 1)
    _limit(resource.RLIMIT_CORE, 0)
    options = {"cwd": job.cwd, "env": job.env, "start_new_session": True, **options}
    stdin, stdout, stderr = streams
    started_at = time.monotonic()
    try:
        process = subprocess.Popen(argv, stdin=stdin, stdout=stdout, stderr=stderr, **options)
    except ValueError as error:  # a NUL in an argument
        raise CannotStart(str(error)) from error
    except OSError as error:
        if error.filename is None:  # the machine is out of processes, memory or descriptors
            raise
        raise CannotStart(os.strerror(error.errno or 0)) from error
    process.returncode = 0  # we reap it ourselves, so Popen must not
    return process.pid, started_at


def _limit(kind: int, value: int) -> None:
    """Set a limit of our own, which children inherit: far quicker than setting theirs."""
    hard = resource.getrlimit(kind)[1]
    resource.setrlimit(kind, (value if hard == resource.RLIM_INFINITY else min(value, hard), hard))
