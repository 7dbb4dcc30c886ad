"""The jobs in flight, and the reasons to stop starting them."""

import logging
import signal
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from queue import Empty, SimpleQueue
from threading import current_thread, main_thread
from time import monotonic
from typing import Any

from hillclimb.attempt.executor import Executor
from hillclimb.attempt.jobs import Job
from hillclimb.errors import Cancelled, HillclimbError, JournalError, WorkerLost

GRACE_SECONDS = 3  # for cancelled jobs to report what they spent
MOST_LOSSES = 3  # of the workers that held one job

log = logging.getLogger("hillclimb")


class InFlight:
    """Runs each job's continuation on the thread that calls `wait`, the journal's one writer."""

    def __init__(self, executor: Executor) -> None:
        self.interrupted = False
        self.error: BaseException | None = None
        self._executor = executor
        self._count = 0
        self._ready: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self._give_up_at: float | None = None

    def __len__(self) -> int:
        return 0 if self._give_up_at and monotonic() > self._give_up_at else self._count

    @property
    def stopping(self) -> bool:
        return self.interrupted or self.error is not None

    def submit(
        self,
        job: Job,
        then: Callable[[Any], None],
        lost: Callable[[], None] | None = None,
        retries: int = 0,
    ) -> None:
        """If the job's worker dies `retries` times and once more, `lost` is called instead."""
        if self._give_up_at:
            return

        def finish(future: "Future[Any]") -> None:
            self._count -= 1
            try:
                result = future.result()
            except WorkerLost as error:
                if retries:
                    return self.submit(job, then, lost, retries - 1)
                if lost is None:
                    raise HillclimbError(f"Workers keep dying: {error}") from None
                return lost()
            return then(result)

        future = self._executor.submit(job)
        self._count += 1
        future.add_done_callback(lambda done: self._ready.put(lambda: finish(done)))

    def wait(self) -> None:
        """Handles one finished job or signal, or gives up after a moment."""
        try:
            continuation = self._ready.get(timeout=0.5)
        except Empty:
            return
        with self.guard():
            continuation()

    @contextmanager
    def guard(self) -> Iterator[None]:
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
    def taking_signals(self) -> Iterator[None]:
        """The first Ctrl-C lets attempts in flight finish; the second, or SIGTERM, stops them."""

        def on_signal(number: int, frame: object) -> None:
            patient = number == signal.SIGINT and not self.interrupted
            self.interrupted = True
            notice = "Finishing the attempts in flight. Press Ctrl-C again to stop them now."
            self._ready.put((lambda: log.warning(notice)) if patient else self.cancel)

        numbers = [signal.SIGINT, signal.SIGTERM] if current_thread() is main_thread() else []
        if numbers and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as under nohup
            numbers.append(signal.SIGHUP)
        previous = {number: signal.signal(number, on_signal) for number in numbers}
        try:
            yield
        finally:
            for number, handler in previous.items():
                signal.signal(number, handler)
