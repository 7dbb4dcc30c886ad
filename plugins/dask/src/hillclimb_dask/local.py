"""A cluster on this machine: a scheduler in the search's process, and worker processes.

Dask's own worker processes would get the terminal's Ctrl-C, and import the user's script again.
These have a session of their own, and end when their standard input does.
"""

# mypy: disable-error-code="no-untyped-call"

import asyncio
import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from threading import Event, Lock, Thread

import dask.config
from distributed import LocalCluster, Security, Worker

from hillclimb.sdk import HillclimbError
from hillclimb_dask.quiet import quiet_dask
from hillclimb_dask.worker import end_all

LOOPBACK = "127.0.0.1"
RESTART_SECONDS = 1
EXIT_SECONDS = 3

# Dask always starts an HTTP server, but with these it serves nothing.
_SETTINGS = {
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    "distributed.worker.profile.enabled": False,
}


@contextmanager
def local_cluster(slots: int, workers: int | None) -> Iterator[tuple[str, Security]]:
    """Its address and its keys. Without keys, any local program could run code through it."""
    count = workers or min(slots, os.cpu_count() or 1)
    threads = [max(1, len(range(number, slots, count))) for number in range(count)]
    security = Security.temporary()
    with dask.config.set(_SETTINGS):
        cluster = LocalCluster(
            n_workers=0,
            host=LOOPBACK,
            scheduler_port=0,
            dashboard_address=f"{LOOPBACK}:0",
            scheduler_kwargs={"dashboard": False},
            security=security,
            silence_logs=False,
        )
    closing = Event()
    processes = [_WorkerProcess((cluster.scheduler_address, security, n), closing) for n in threads]
    try:
        while cluster.scheduler and len(cluster.scheduler.running) < count:
            if any(process.has_died for process in processes):
                raise HillclimbError("A local Dask worker could not start; its error is above.")
            closing.wait(0.02)
        yield cluster.scheduler_address, security
    finally:
        closing.set()
        for process in processes:
            process.ask_to_exit()
        for process in processes:
            process.finish()
        cluster.close()


class _WorkerProcess:
    """Keeps one worker process running."""

    def __init__(self, arguments: tuple[str, Security, int], closing: Event) -> None:
        self.has_died = False
        self._arguments = pickle.dumps(arguments)
        self._closing = closing
        self._lock = Lock()
        self._process = self._start()
        Thread(target=self._restart_when_dead, daemon=True).start()

    def ask_to_exit(self) -> None:
        with self._lock:
            assert self._process.stdin
            self._process.stdin.close()

    def finish(self) -> None:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(EXIT_SECONDS)
        self._process.kill()
        self._process.wait()

    def _restart_when_dead(self) -> None:
        while True:
            self._process.wait()
            self.has_died = True
            self.ask_to_exit()
            self._closing.wait(RESTART_SECONDS)
            with self._lock:
                if self._closing.is_set():
                    return
                self._process = self._start()

    def _start(self) -> "subprocess.Popen[bytes]":
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            start_new_session=True,
        )
        assert process.stdin
        process.stdin.write(self._arguments)
        return process


async def _work(address: str, security: Security, threads: int) -> None:
    worker = await Worker(
        address,
        nthreads=threads,
        security=security,
        host=LOOPBACK,
        protocol="tls",
        dashboard_address=f"{LOOPBACK}:0",
        memory_limit=0,
    )
    await worker.finished()


def _exit_after(wait: Callable[[], object]) -> None:
    wait()
    end_all()
    os._exit(0)  # a thread may be waiting for a model's reply


if __name__ == "__main__":
    dask.config.set(_SETTINGS)
    arguments = pickle.load(sys.stdin.buffer)
    Thread(target=_exit_after, args=[lambda: os.read(0, 1)], daemon=True).start()
    with quiet_dask():
        _exit_after(lambda: asyncio.run(_work(*arguments)))
