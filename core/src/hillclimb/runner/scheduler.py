"""Runs coroutines that wait for the executor's jobs, all on the journal's one thread.

It is not asyncio, so that `climb` also works where an event loop is running, as in a notebook.
"""

import logging
import signal
from collections.abc import Callable, Coroutine, Generator, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from queue import Empty, SimpleQueue
from threading import current_thread, main_thread
from time import monotonic
from types import coroutine
from typing import Any, TypeVar

from hillclimb.attempt.executor import Executor
from hillclimb.attempt.jobs import Job
from hillclimb.errors import Cancelled, JournalError, WorkerLost

GRACE_SECONDS = 3  # for cancelled jobs to report what they spent
WORKER_RETRIES = 3  # for a job that costs nothing, and whose worker died
POLL_SECONDS = 0.1

T = TypeVar("T")
Task = Coroutine[Any, Any, T]

log = logging.getLogger("hillclimb")


@coroutine
def wait_for(future: "Future[T]") -> Generator["Future[T]", None, T]:
    """Lets the other coroutines run until this future is done."""
    yield future
    return future.result()


class Scheduler:
    def __init__(self, executor: Executor) -> None:
        self.interrupted = False
        self.error: BaseException | None = None
        self._executor = executor
        self._tasks: set[Task[Any]] = set()
        self._ready: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self._give_up_at: float | None = None

    @property
    def busy(self) -> bool:
        return bool(self._tasks) and not (self._give_up_at and monotonic() > self._give_up_at)

    @property
    def stopping(self) -> bool:
        """Whether no more work should be started."""
        return self.interrupted or self.error is not None

    def slots(self) -> int:
        return self._executor.slots()

    async def run(self, job: Job, *, retries: int = WORKER_RETRIES) -> Any:
        """The job's result. Raises WorkerLost if its worker dies `retries` times and once more."""
        if self._give_up_at:
            raise Cancelled
        try:
            return await wait_for(self._executor.submit(job))
        except WorkerLost:
            if not retries:
                raise
        return await self.run(job, retries=retries - 1)

    def start(self, task: Task[object]) -> None:
        """Runs the coroutine up to its first wait. What it raises stops the search."""
        self._tasks.add(task)
        self._advance(task)

    def start_from_thread(self, task: Task[object]) -> None:
        self._ready.put(lambda: self.start(task))

    def step(self) -> None:
        """Handles one finished job or signal, or gives up after a moment."""
        try:
            continuation = self._ready.get(timeout=POLL_SECONDS)
        except Empty:
            return
        continuation()

    @contextmanager
    def recording_errors(self) -> Iterator[None]:
        """An error stops new attempts, but those in flight are paid for and go on."""
        try:
            yield
        except Cancelled:
            self.interrupted = self.interrupted or self.error is None
        except Exception as error:
            self.error = self.error or error
            if isinstance(error, JournalError):  # nothing more can be recorded
                self.cancel()

    def cancel(self) -> None:
        self._give_up_at = self._give_up_at or monotonic() + GRACE_SECONDS
        self._executor.cancel()

    @contextmanager
    def handling_signals(self) -> Iterator[None]:
        """The first Ctrl-C lets attempts in flight finish; the second, or SIGTERM, stops them."""

        def on_signal(number: int, frame: object) -> None:
            is_first = number == signal.SIGINT and not self.interrupted
            self.interrupted = True
            notice = "Finishing the attempts in flight. Press Ctrl-C again to stop them now."
            self._ready.put((lambda: log.warning(notice)) if is_first else self.cancel)

        numbers = [signal.SIGINT, signal.SIGTERM] if current_thread() is main_thread() else []
        if numbers and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as under nohup
            numbers.append(signal.SIGHUP)
        previous = {number: signal.signal(number, on_signal) for number in numbers}
        try:
            yield
        finally:
            for number, handler in previous.items():
                signal.signal(number, handler)

    def _advance(self, task: Task[object]) -> None:
        with self.recording_errors():
            try:
                future = task.send(None)
            except BaseException as ending:
                self._tasks.remove(task)
                if isinstance(ending, StopIteration):
                    return
                raise
            future.add_done_callback(lambda _: self._ready.put(lambda: self._advance(task)))
