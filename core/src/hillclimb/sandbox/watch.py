"""See one job through: feed it, read it, hold it to its limits and clean up after it."""

import os
import select
import shutil
import signal
import subprocess
import time
from contextlib import ExitStack, suppress
from pathlib import Path

from hillclimb.errors import Cancelled
from hillclimb.sandbox import tree
from hillclimb.sandbox.launch import CannotStart, Job, Launched, launch
from hillclimb.sandbox.meters import MB, Meters, Output
from hillclimb.sandbox.terms import ProcessResult

TIMED_OUT, KILLED = 124, 128 + signal.SIGKILL


def run(job: Job, search: int, wakeup: int) -> ProcessResult:
    """`search` turns readable when the search cancels or dies, and `wakeup` when a child ends."""
    with ExitStack() as cleanup:
        (scratch := Path(job.scratch)).mkdir(0o700)
        cleanup.callback(discard_folder, scratch)
        for name in ("tmp", "home"):
            (scratch / name).mkdir()
        folders = job.rules.writable if job.rules else [job.cwd, job.scratch]
        # Files are stamped by a coarser clock than ours, so the start is read from one.
        meters = Meters(job.limits, folders, scratch.stat().st_ctime_ns)
        try:
            return _Watch(launch(job, cleanup), meters, job.stdin).finish(search, wakeup)
        except CannotStart as failure:
            return ProcessResult(failure.args[0], "", failure.args[1], None)


class _Watch:
    def __init__(self, launched: Launched, meters: Meters, stdin: bytes) -> None:
        self._launched, self._process, self._meters = launched, launched.process, meters
        assert self._process.stdin and self._process.stdout and self._process.stderr
        self._stdin, self._unsent = self._process.stdin, memoryview(stdin)
        self._outputs = {p.fileno(): Output() for p in (self._process.stdout, self._process.stderr)}
        self._open = set(self._outputs)
        self._started = launched.started
        for pipe in (self._stdin.fileno(), *self._outputs):
            os.set_blocking(pipe, False)

    def finish(self, search: int, wakeup: int) -> ProcessResult:
        meters = self._meters
        with self._process:
            try:
                code, exceeded = self._follow(search, wakeup)
                seconds = time.monotonic() - self._started
            finally:
                tree.end(self._process.pid)
                self._process.returncode = 0  # reaped already; Popen must not wait for it
            for pipe in self._outputs:
                while self._read(pipe):
                    pass
        stdout, stderr = (output.text() for output in self._outputs.values())
        if exceeded:
            return ProcessResult(code, stdout, stderr, exceeded, seconds)
        self._launched.confirm_start(stderr)
        exceeded = meters.check_output(self._outputs.values()) or meters.check_files(now=True)
        if code == 128 + signal.SIGXFSZ:
            exceeded = meters.file_too_large
        return ProcessResult(KILLED if exceeded else code, stdout, stderr, exceeded, seconds)

    def _follow(self, search: int, wakeup: int) -> tuple[int, str | None]:
        meters, requests = self._meters, self._launched.requests
        set_up = [] if self._launched.set_up is None else [self._launched.set_up]
        while True:
            self._feed()
            sources = [search, wakeup, *self._open, *requests, *set_up]
            sinks = [self._stdin] if self._unsent else []
            for ready in select.select(sources, sinks, [], meters.seconds_until_due())[0]:
                if ready == search:
                    raise Cancelled
                if ready == wakeup:
                    os.read(wakeup, 4096)
                    if (code := tree.reap().get(self._process.pid)) is not None:
                        return code, None
                elif ready in set_up:
                    self._started, set_up = time.monotonic(), []
                elif ready in requests:
                    requests[ready]()
                else:
                    self._read(ready)
            if late := meters.check_time():
                return TIMED_OUT, late
            printed = meters.check_output(self._outputs.values())
            if exceeded := printed or meters.check_memory() or meters.check_files():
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


def discard_folder(folder: Path) -> None:
    """Remove a folder, whatever untrusted code has made of it."""
    try:
        shutil.rmtree(folder)
    except (OSError, RecursionError):  # locked folders, as Go's cache has, or very deep ones
        for command in (["chmod", "-R", "u+rwx"], ["rm", "-rf"]):
            subprocess.run([*command, folder], stderr=subprocess.DEVNULL, check=False)
