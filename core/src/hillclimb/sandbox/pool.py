"""The search's side of the wardens: start them, reuse them and hand them jobs."""

import atexit
import os
import pickle
import shutil
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

from hillclimb.errors import Cancelled, HillclimbError
from hillclimb.sandbox.environment import allowed_environment
from hillclimb.sandbox.launch import Job
from hillclimb.sandbox.terms import ProcessResult

CANCEL_SECONDS = 0.1
CLEANUP_SECONDS = 15
CHIEF = (
    "import sys; sys.path.append(sys.argv[1]); from hillclimb.sandbox.warden import chief; chief()"
)


class Pool:
    """As many wardens as there have been jobs at one time. Each is known by its socket."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._chief: tuple[subprocess.Popen[bytes], socket.socket] | None = None
        self._lines: set[socket.socket] = set()
        self._idle: list[socket.socket] = []

    def run(self, job: Job, cancel: threading.Event | None) -> ProcessResult:
        try:
            reply = self._exchange(job, cancel)
        except (EOFError, pickle.UnpicklingError, ConnectionError):
            shutil.rmtree(job.scratch, ignore_errors=True)
            reply = "the process that watched it was killed"
        except OSError as error:
            reply = str(error)
        if isinstance(reply, str):
            raise HillclimbError(f"Could not run {job.argv[0]}: {reply}.")
        return reply

    def close(self) -> None:
        """End the wardens and wait, so that none is seen after this process has gone."""
        for line in list(self._lines):
            with suppress(OSError):
                line.shutdown(socket.SHUT_RDWR)
        if self._chief:
            with suppress(subprocess.TimeoutExpired):
                self._chief[0].wait(CLEANUP_SECONDS)

    def disown(self) -> None:
        """In a forked child, whose copies of the sockets would hide the search's death."""
        for line in self._lines:
            if line.fileno() >= 0:
                os.close(line.detach())
        self._lock, self._chief, self._lines, self._idle = threading.Lock(), None, set(), []

    def _exchange(self, job: Job, cancel: threading.Event | None) -> ProcessResult | str:
        line = self._take()
        try:
            line.settimeout(None)
            line.sendall(pickle.dumps(job))
            while not _has_news(line, CANCEL_SECONDS):
                if cancel and cancel.is_set():
                    raise Cancelled
            line.settimeout(None)
            with line.makefile("rb") as replies:
                reply: ProcessResult | str = pickle.load(replies)
        except BaseException:
            self._dismiss(line)
            raise
        self._idle.append(line)
        return reply

    def _take(self) -> socket.socket:
        with self._lock:
            while self._idle:
                if not _has_news(line := self._idle.pop(), 0):
                    return line
                self._dismiss(line)  # an idle warden's only news is its death
            if self._chief is None or self._chief[0].poll() is not None:
                self._chief = self._start_chief()
            ours, theirs = self._new_line()
            with theirs:
                socket.send_fds(self._chief[1], [b"."], [theirs.fileno()])
            return ours

    def _dismiss(self, line: socket.socket) -> None:
        """Hang up, and wait until the warden has ended its program and itself."""
        with line, suppress(OSError):
            line.shutdown(socket.SHUT_WR)
            line.settimeout(CLEANUP_SECONDS)
            while line.recv(1 << 16):
                pass
        self._lines.discard(line)

    def _new_line(self) -> tuple[socket.socket, socket.socket]:
        ours, theirs = socket.socketpair()
        self._lines.add(ours)
        return ours, theirs

    def _start_chief(self) -> tuple["subprocess.Popen[bytes]", socket.socket]:
        ours, theirs = self._new_line()
        with theirs:
            process = subprocess.Popen(
                [sys.executable, "-I", "-S", "-c", CHIEF, str(Path(__file__).parents[2])],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                cwd="/",
                env=allowed_environment(["HOME"]),
                start_new_session=True,
            )
        return process, ours


def _has_news(line: socket.socket, seconds: float) -> bool:
    line.settimeout(seconds)
    try:
        line.recv(1, socket.MSG_PEEK)
    except (TimeoutError, BlockingIOError):
        return False
    return True


wardens = Pool()
atexit.register(wardens.close)
os.register_at_fork(after_in_child=wardens.disown)
