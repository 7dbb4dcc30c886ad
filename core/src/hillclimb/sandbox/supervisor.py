"""Run a search's programs, one at a time: feed each, read it, limit it and clean up after it."""

import os
import pickle
import select
import shutil
import signal
import socket
from contextlib import ExitStack, suppress
from io import FileIO
from pathlib import Path

from hillclimb.errors import Cancelled
from hillclimb.sandbox import tree
from hillclimb.sandbox.backends.base import CannotStart, Sandbox
from hillclimb.sandbox.clock import Clock
from hillclimb.sandbox.folders import discard_folder
from hillclimb.sandbox.job import Job
from hillclimb.sandbox.limits import MB, LimitChecker, Output
from hillclimb.sandbox.types import ProcessResult

TIMED_OUT, KILLED = 124, 128 + signal.SIGKILL


def serve(search: socket.socket) -> None:
    """Answer each job with its result, or with why it could not run, until the search has gone."""
    search.setblocking(True)
    child_ended, requests = tree.adopt_orphans(), search.makefile("rb")
    with suppress(Cancelled, EOFError, pickle.UnpicklingError, ConnectionError):
        while True:
            sandbox, job = pickle.load(requests)
            with ExitStack() as cleanup:
                reply: ProcessResult | str
                try:
                    reply = _run(sandbox, job, search.fileno(), child_ended, cleanup)
                except Exception as error:
                    reply = str(error) or repr(error)
                # The search waits for the clean-up only if it could take the disk for full.
                if isinstance(reply, str) or _free_mb(job) < job.limits.file_mb:
                    cleanup.close()
                search.sendall(pickle.dumps(reply))


def _run(
    sandbox: Sandbox, job: Job, search: int, child_ended: int, cleanup: ExitStack
) -> ProcessResult:
    """`search` turns readable when the search cancels or dies."""
    (scratch := Path(job.scratch)).mkdir(0o700)
    cleanup.callback(discard_folder, scratch)
    for name in ("tmp", "home"):
        (scratch / name).mkdir()
    try:
        return _Execution(sandbox, job, cleanup).finish(search, child_ended)
    except CannotStart as failure:
        message = f"cannot start {job.argv[0]}: {failure}\n"
        return ProcessResult(failure.exit_code, "", message, None)


class _Execution:
    """One program, from its start to its result."""

    def __init__(self, sandbox: Sandbox, job: Job, cleanup: ExitStack) -> None:
        # Files are stamped by a coarser clock than ours, so the start is read from one.
        since = Path(job.scratch).stat().st_ctime_ns
        self._limits = LimitChecker(job.limits, job.rules.writable, since)
        self._clock = Clock(signals_blocked=sandbox.blocks_signals)
        their_stdin, self._stdin = _pipe(cleanup)
        stdout, their_stdout = _pipe(cleanup)
        stderr, their_stderr = _pipe(cleanup)
        self._unsent = memoryview(job.stdin)
        self._outputs = {stdout.fileno(): Output(), stderr.fileno(): Output()}
        self._open = set(self._outputs)
        for pipe in (self._stdin.fileno(), *self._outputs):
            os.set_blocking(pipe, False)
        with their_stdin, their_stdout, their_stderr:
            streams = their_stdin.fileno(), their_stdout.fileno(), their_stderr.fileno()
            self._program = sandbox.start(job, streams, cleanup)

    def finish(self, search: int, child_ended: int) -> ProcessResult:
        program, limits, clock = self._program, self._limits, self._clock
        try:
            code, exceeded = self._wait(search, child_ended)
            seconds = clock.seconds(program.started_at, program.ended_at)
        finally:
            program.end()
        for pipe in self._outputs:
            while self._read(pipe):
                pass
        stdout, stderr = (output.text() for output in self._outputs.values())
        if not exceeded:
            program.confirm_start(stderr)
            exceeded = limits.check_output(self._outputs.values()) or limits.check_files(now=True)
            if code == 128 + signal.SIGXFSZ:
                exceeded = limits.file_too_large
            if exceeded:
                code = KILLED
        return ProcessResult(code, stdout, stderr, exceeded, seconds, clock.paused)

    def _wait(self, search: int, child_ended: int) -> tuple[int, str | None]:
        """Until it exits or breaks a limit. Returns the exit code and that limit."""
        program, limits = self._program, self._limits
        while True:
            self._feed()
            sources = [search, *program.handlers, child_ended, *self._open]
            sinks = [self._stdin] if self._unsent else []
            timeout = limits.seconds_until_due(self._clock.seconds(program.started_at))
            with self._clock.waiting(timeout):
                readable = select.select(sources, sinks, [], timeout)[0]
            for ready in readable:
                if ready == search:
                    raise Cancelled
                if ready == child_ended:
                    os.read(child_ended, 4096)
                    program.exit_code = tree.reap().get(program.pid)
                elif ready in program.handlers:
                    program.handlers[ready]()
                else:
                    self._read(ready)
                if program.exit_code is not None:
                    break
            # Also for one that has exited: it may have kept us from looking in time.
            if late := limits.check_time(self._clock.seconds(program.started_at, program.ended_at)):
                return TIMED_OUT, late
            if program.exit_code is not None:
                return program.exit_code, None
            printed = limits.check_output(self._outputs.values())
            if exceeded := printed or limits.check_memory() or limits.check_files():
                return KILLED, exceeded

    def _feed(self) -> None:
        try:
            if self._unsent:
                self._unsent = self._unsent[os.write(self._stdin.fileno(), self._unsent) :]
        except BlockingIOError:
            pass
        except BrokenPipeError:
            self._unsent = self._unsent[:0]
        if not self._unsent:
            self._stdin.close()

    def _read(self, pipe: int) -> bool:
        with suppress(BlockingIOError):
            if data := os.read(pipe, MB // 16):
                self._outputs[pipe].add(data)
                return True
            self._open.discard(pipe)
        return False


def _free_mb(job: Job) -> int:
    return shutil.disk_usage(job.scratch).free // MB


def _pipe(cleanup: ExitStack) -> tuple[FileIO, FileIO]:
    reader, writer = os.pipe()
    return cleanup.enter_context(FileIO(reader)), cleanup.enter_context(FileIO(writer, "w"))
