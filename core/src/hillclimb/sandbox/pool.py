"""The search's side of the supervisors: start them, reuse them and hand them jobs."""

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
from hillclimb.sandbox.backends.base import Sandbox
from hillclimb.sandbox.environment import allowed_environment
from hillclimb.sandbox.job import Job
from hillclimb.sandbox.types import ProcessResult

CANCEL_SECONDS = 0.1
CLEANUP_SECONDS = 15
START_FORK_SERVER = (
    "import sys; sys.path.append(sys.argv[1]); "
    "from hillclimb.sandbox.fork_server import main; main()"
)


class SupervisorPool:
    """As many supervisors as there have been jobs at one time. Each is known by its socket."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._fork_server: tuple[subprocess.Popen[bytes], socket.socket] | None = None
        self._connections: set[socket.socket] = set()
        self._idle: list[socket.socket] = []

    def run(self, sandbox: Sandbox, job: Job, cancel: threading.Event | None) -> ProcessResult:
        try:
            reply = self._exchange(pickle.dumps((sandbox, job)), cancel)
        except (EOFError, pickle.UnpicklingError, ConnectionError):
            shutil.rmtree(job.scratch, ignore_errors=True)
            reply = "the process that watched it was killed"
        except OSError as error:
            reply = str(error)
        if isinstance(reply, str):
            raise HillclimbError(f"Could not run {job.argv[0]}: {reply}.")
        return reply

    def warm_up(self) -> None:
        """Start the fork server, if need be, without waiting for it."""
        with self._lock, suppress(OSError):  # a job tries again, and reports the error
            self._fork_server_socket()

    def close(self) -> None:
        """End the supervisors and wait, so that none is seen after this process has gone."""
        for connection in list(self._connections):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
        if self._fork_server:
            with suppress(subprocess.TimeoutExpired):
                self._fork_server[0].wait(CLEANUP_SECONDS)

    def reset_after_fork(self) -> None:
        """A forked child's copies of the sockets would hide the search's death."""
        for connection in self._connections:
            if connection.fileno() >= 0:
                os.close(connection.detach())
        self._lock, self._fork_server = threading.Lock(), None
        self._connections, self._idle = set(), []

    def _exchange(self, request: bytes, cancel: threading.Event | None) -> ProcessResult | str:
        connection = self._acquire()
        try:
            connection.settimeout(None)
            connection.sendall(request)
            while not _is_readable(connection, CANCEL_SECONDS):
                if cancel and cancel.is_set():
                    raise Cancelled
            connection.settimeout(None)
            with connection.makefile("rb") as replies:
                reply: ProcessResult | str = pickle.load(replies)
        except BaseException:
            self._disconnect(connection)
            raise
        self._idle.append(connection)
        return reply

    def _acquire(self) -> socket.socket:
        with self._lock:
            while self._idle:
                if not _is_readable(connection := self._idle.pop(), 0):
                    return connection
                self._disconnect(connection)  # an idle supervisor sends nothing, so it has died
            requests = self._fork_server_socket()
            ours, theirs = self._new_connection()
            with theirs:
                socket.send_fds(requests, [b"."], [theirs.fileno()])
                requests.recv(1)  # macOS loses a descriptor that is closed before it is received
            return ours

    def _disconnect(self, connection: socket.socket) -> None:
        """Close it, and wait until the supervisor has ended its program and itself."""
        with connection, suppress(OSError):
            connection.shutdown(socket.SHUT_WR)
            connection.settimeout(CLEANUP_SECONDS)
            while connection.recv(1 << 16):
                pass
        self._connections.discard(connection)

    def _new_connection(self) -> tuple[socket.socket, socket.socket]:
        ours, theirs = socket.socketpair()
        ours.settimeout(None)
        self._connections.add(ours)
        return ours, theirs

    def _fork_server_socket(self) -> socket.socket:
        if self._fork_server and self._fork_server[0].poll() is None:
            return self._fork_server[1]
        ours, theirs = self._new_connection()
        packages = str(Path(__file__).parents[2])
        with theirs:
            process = subprocess.Popen(
                [sys.executable, "-I", "-S", "-c", START_FORK_SERVER, packages],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                cwd="/",
                env=allowed_environment(["HOME"]),
                start_new_session=True,
            )
        self._fork_server = process, ours
        return ours


def _is_readable(connection: socket.socket, seconds: float) -> bool:
    connection.settimeout(seconds)
    try:
        connection.recv(1, socket.MSG_PEEK)
    except (TimeoutError, BlockingIOError):
        return False
    return True


supervisors = SupervisorPool()
atexit.register(supervisors.close)
os.register_at_fork(after_in_child=supervisors.reset_after_fork)
