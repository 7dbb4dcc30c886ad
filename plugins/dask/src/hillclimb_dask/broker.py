"""On the scheduler: what passes between one search and its workers, all of it as bytes."""

import asyncio
import pickle
from contextlib import suppress
from typing import Any, Literal

from distributed import Scheduler, SchedulerPlugin

from hillclimb.sdk import Cancelled, HillclimbError, WorkerLost

POLL_SECONDS = 0.5

# For the search: what it is, the key of its job, and its content.
Message = tuple[Literal["reserve", "report", "outcome"], str, bytes]


class JobBroker(SchedulerPlugin):
    """Callers reach each public coroutine as `scheduler.<name>(action=..., **arguments)`."""

    def __init__(self, name: str, client: str, bundle: bytes) -> None:
        self.name = name
        self._client = client
        self._bundle = bundle
        self._waiting: dict[str, bytes] = {}
        self._taken: dict[str, bytes | None] = {}  # with the outcome, once it is reported
        self._messages: list[Message] = []  # in order, so that a call's cost precedes its outcome
        self._answers: dict[str, asyncio.Queue[bytes]] = {}  # the ledger's, for each taken job

    async def start(self, scheduler: Scheduler) -> None:
        self._scheduler = scheduler
        self._has_messages = asyncio.Event()
        self._over = asyncio.Event()
        scheduler.handlers[self.name] = lambda action, **keys: getattr(self, action)(**keys)

    # For the search

    async def post(self, key: str, job: bytes) -> None:
        self._waiting[key] = job

    async def collect(self) -> tuple[list[Message], int]:
        """The messages since the last call, and the cluster's threads."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self._has_messages.wait(), POLL_SECONDS)
        self._has_messages.clear()
        messages, self._messages = self._messages, []
        return messages, await self.threads()

    async def answer(self, key: str, answer: bytes) -> None:
        if key in self._answers:
            self._answers[key].put_nowait(answer)

    async def threads(self) -> int:
        return sum(worker.nthreads for worker in self._scheduler.running)

    async def cancel(self) -> None:
        self._over.set()
        for key in list(self._waiting):
            self._finish(key, pickle.dumps(Cancelled()))

    # For workers

    async def bundle(self) -> bytes:
        return self._bundle

    async def take(self, key: str) -> bytes | None:
        """The job, or nothing if it has been taken before."""
        job = self._waiting.pop(key, None)
        if job is not None:
            self._taken[key], self._answers[key] = None, asyncio.Queue()
        return job

    async def tell_ledger(self, message: Message) -> None:
        self._send(message)

    async def answer_for(self, key: str) -> bytes | None:
        """Nothing after a moment, so that no connection lies idle while the budget is reserved."""
        if self._over.is_set() or key not in self._answers:
            return pickle.dumps(Cancelled())
        with suppress(TimeoutError):
            async with asyncio.timeout(POLL_SECONDS):
                return await self._answers[key].get()
        return None

    async def finish(self, key: str, outcome: bytes) -> None:
        if key in self._taken:
            self._taken[key] = outcome

    async def until_over(self) -> None:
        await self._over.wait()

    # Dask's hooks

    def transition(self, key: Any, start: str, finish: str, *args: Any, **details: Any) -> None:
        """An outcome is handed on when its task ends, as only then is its thread free."""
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
        self._answers.pop(key, None)
        self._send(("outcome", key, outcome))

    def _send(self, message: Message) -> None:
        self._messages.append(message)
        self._has_messages.set()


def _never_started(error: str | None) -> Exception:
    if not error:
        return WorkerLost("workers died before the job could start")
    return HillclimbError(
        f"A worker could not start a job: {error[:500]}\nEvery worker needs the same versions of "
        f"Python, hillclimb and its plugins as this machine. Install them, and resume."
    )
