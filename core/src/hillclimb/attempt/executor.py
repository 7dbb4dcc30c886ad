"""The base class of executors, and `local`."""

from concurrent.futures import Future
from functools import partial
from queue import SimpleQueue
from threading import Semaphore, Thread
from typing import Any

from hillclimb.attempt.jobs import Job, WorkerContext
from hillclimb.settings.model import Configurable


class Executor(Configurable):
    """Says where jobs run. On another machine it rebuilds the `WorkerContext` it is given."""

    context: WorkerContext

    def start(self, context: WorkerContext) -> None:
        self.context = context

    def slots(self) -> int:
        """How many attempts to keep in flight now. Asked again every second."""
        return self.context.config.parallel

    def submit(self, job: Job) -> "Future[Any]":
        """The future of `job.run(context)`. It raises WorkerLost if the job's worker dies."""
        raise NotImplementedError(f"{type(self).__name__} must define submit")

    def cancel(self) -> None:
        """Ends the jobs that are running, so that their futures finish soon."""
        self.context.cancel()

    def close(self) -> None:
        pass


class Local(Executor):
    """Run attempts on this machine."""

    def start(self, context: WorkerContext) -> None:
        super().start(context)
        self._jobs: SimpleQueue[tuple[Job, Future[Any]] | None] = SimpleQueue()
        self._idle = Semaphore(0)

    def submit(self, job: Job) -> "Future[Any]":
        future: Future[Any] = Future()
        self._jobs.put((job, future))
        if not self._idle.acquire(blocking=False):
            # Not a ThreadPoolExecutor, which would keep a stopped search waiting for a reply.
            Thread(target=self._work, daemon=True).start()
        return future

    def close(self) -> None:
        if hasattr(self, "_jobs"):
            self._jobs.put(None)

    def _work(self) -> None:
        while item := self._jobs.get():
            job, future = item
            try:
                finish = partial(future.set_result, job.run(self.context))
            except BaseException as error:
                finish = partial(future.set_exception, error)
            self._idle.release()
            finish()
        self._jobs.put(None)  # for the next thread
