"""On the scheduler: one search's jobs and their outcomes. To the desk, both are only bytes."""

import asyncio
import pickle
from contextlib import suppress
from typing import Any

from distributed import Scheduler, SchedulerPlugin

from hillclimb.sdk import Cancelled, HillclimbError, WorkerLost

POLL_SECONDS = 0.5


class Desk(SchedulerPlugin):
    """Callers reach each public coroutine as `scheduler.<name>(action=..., **arguments)`."""

    def __init__(self, name: str, client: str, parcel: bytes) -> None:
        self.name = name
        self._client = client
        self._parcel = parcel
        self._waiting: dict[str, bytes] = {}
        self._taken: dict[str, bytes | None] = {}  # with the outcome, once it is reported
        self._finished: dict[str, bytes] = {}

    async def start(self, scheduler: Scheduler) -> None:
        self._scheduler = scheduler
        self._news = asyncio.Event()
        self._over = asyncio.Event()
        scheduler.handlers[self.name] = lambda action, **keys: getattr(self, action)(**keys)

    # For the search

    async def post(self, key: str, job: bytes) -> None:
        self._waiting[key] = job

    async def collect(self) -> tuple[dict[str, bytes], int]:
        """The outcomes since the last call, and the cluster's threads."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self._news.wait(), POLL_SECONDS)
        self._news.clear()
        finished, self._finished = self._finished, {}
        return finished, await self.threads()

    async def threads(self) -> int:
        return sum(worker.nthreads for worker in self._scheduler.running)

    async def cancel(self) -> None:
        self._over.set()
        for key in list(self._waiting):
            self._finish(key, pickle.dumps(Cancelled()))

    # For workers

    async def parcel(self) -> bytes:
        return self._parcel

    async def take(self, key: str) -> bytes | None:
        """The job, or nothing if it has been taken before."""
        job = self._waiting.pop(key, None)
        if job is not None:
            self._taken[key] = None
        return job

    async def report(self, key: str, outcome: bytes) -> None:
        if key in self._taken:
            self._taken[key] = outcome

    async def until_over(self) -> None:
        await self._over.wait()

    # Dask's hooks

    def transition(self, key: Any, start: str, finish: str, *args: Any, **details: Any) -> None:
        """An outcome is handed on when its ticket ends, as only then is its thread free."""
        if key in self._taken and start == "processing":
            self._finish(key, self._taken[key] or pickle.dumps(WorkerLost("a worker died")))
        elif key in self._waiting and finish == "erred":
            self._finish(key, pickle.dumps(_never_started(details.get("exception_text"))))

    def remove_client(self, scheduler: Scheduler, client: str) -> None:
        """Also when the search was killed, so that nothing of it stays on the cluster."""
        if client == self._client:
            self._over.set()
            del scheduler.handlers[self.name]
            scheduler.remove_plugin(self.name)

    def _finish(self, key: str, outcome: bytes) -> None:
        self._waiting.pop(key, None)
        self._taken.pop(key, None)
        self._finished[key] = outcome
        self._news.set()


def _never_started(error: str | None) -> Exception:
    if not error:
        return WorkerLost("workers died before the job could start")
    return HillclimbError(
        f"A worker could not start a job: {error[:500]}\nEvery worker needs the same versions of "
        f"Python, hillclimb and its plugins as this machine. Install them, and resume."
    )
