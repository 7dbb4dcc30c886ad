"""The base class of executors, and `local`."""

from concurrent.futures import Future
from threading import Thread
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

    def submit(self, job: Job) -> "Future[Any]":
        future: Future[Any] = Future()

        def work() -> None:
            try:
                future.set_result(job.run(self.context))
            except BaseException as error:
                future.set_exception(error)

        # Not a pool: that would keep a stopped search waiting for a model's reply.
        Thread(target=work, daemon=True).start()
        return future
