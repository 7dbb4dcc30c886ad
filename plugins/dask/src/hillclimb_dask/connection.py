"""In the search's process: posts jobs to the broker, and handles the messages that come back."""

# mypy: disable-error-code="no-untyped-call"

import logging
import pickle
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from threading import Lock, Thread
from typing import Any
from uuid import uuid4

from distributed import Client, Security

from hillclimb.sdk import (
    BudgetSpent,
    Cancelled,
    ConfigError,
    HillclimbError,
    Job,
    Usage,
    WorkerContext,
    WorkerLost,
)
from hillclimb_dask.broker import JobBroker
from hillclimb_dask.bundle import ProblemBundle
from hillclimb_dask.worker import run_job

ANSWER_SECONDS = 120  # after which a silent scheduler counts as gone

log = logging.getLogger("hillclimb")


@contextmanager
def connect(
    address: str,
    security: Security | None,
    seconds: float,
    bundle: ProblemBundle,
    context: WorkerContext,
) -> Iterator["Connection"]:
    connected: Future[Client] = Future()

    def open_client() -> None:
        try:
            connected.set_result(
                Client(address, timeout=seconds, security=security, set_as_default=False)
            )
        except Exception as error:
            connected.set_exception(error)

    # Dask's own timeout misses a port that accepts and stays silent, as its dashboard's does.
    Thread(target=open_client, daemon=True).start()
    try:
        client = connected.result(seconds + 1)
    except Exception as error:
        raise ConfigError(
            f"No Dask scheduler answers at {address} ({str(error) or 'timed out'}). Start `dask "
            f"scheduler` there or correct executor_params.address, and resume."
        ) from None
    try:
        yield Connection(client, address, bundle, context)
    finally:
        with suppress(OSError):
            client.close(timeout=2)


class Connection:
    def __init__(
        self, client: Client, address: str, bundle: ProblemBundle, context: WorkerContext
    ) -> None:
        self._context = context
        self._client = client
        self._address = address
        self._broker = f"hillclimb_{uuid4().hex}"
        self._lock = Lock()
        # Each with its task, which Dask would drop if nobody held it.
        self._pending: dict[str, tuple[Future[Any], object]] = {}
        self._broken = False
        try:
            client.register_plugin(JobBroker(self._broker, client.id, pickle.dumps(bundle)))
        except (ImportError, AttributeError) as error:
            raise ConfigError(
                f"The scheduler at {self._address} cannot load this executor ({error}). Install "
                f"the same hillclimb-dask there as here, and resume."
            ) from None
        self.threads = -1
        self._count_threads(self._call("threads"))
        Thread(target=self._collect, daemon=True).start()

    def submit(self, job: Job) -> Future[Any]:
        key, payload = f"hillclimb-{uuid4().hex}", pickle.dumps(job)
        future: Future[Any] = Future()
        with self._lock:
            if not self._broken:
                with suppress(Exception):  # Dask has many ways to say that it lost its scheduler
                    self._call("post", key=key, job=payload)
                    task = self._client.submit(run_job, self._broker, key=key)
                    self._pending[key] = future, task
                    return future
        raise HillclimbError(
            f"The Dask scheduler at {self._address} no longer answers. Start it, and resume."
        )

    def cancel(self) -> None:
        if not self._broken:
            with suppress(Exception):  # then the workers have lost it too, and stop by themselves
                self._call("cancel", seconds=2)

    def _call(self, action: str, seconds: float = ANSWER_SECONDS, **arguments: Any) -> Any:
        broker = getattr(self._client.scheduler, self._broker)
        return self._client.sync(broker, action=action, callback_timeout=seconds, **arguments)

    def _collect(self) -> None:
        try:
            with suppress(Exception):
                while True:
                    messages, threads = self._call("collect")
                    self._count_threads(threads)
                    for kind, key, content in messages:
                        self._handle(kind, key, pickle.loads(content))
        finally:
            with self._lock:
                self._broken = True
            for key in list(self._pending):
                self._resolve(key, WorkerLost("the scheduler is gone"))

    def _handle(self, kind: str, key: str, content: Any) -> None:
        if kind == "reserve":  # which may wait for calls that are yet to be reported
            Thread(target=self._reserve, args=(key, *content), daemon=True).start()
        elif kind == "report":
            self._context.ledger.report(*content)
        else:
            self._resolve(key, content)

    def _reserve(
        self, key: str, candidate_id: str, max_cost: float | None, overrun: float | None
    ) -> None:
        answer: object
        try:
            answer = reservation = self._context.ledger.reserve(candidate_id, max_cost, overrun)
            with self._lock:
                is_lost = key not in self._pending
            if is_lost:  # its worker died while it waited, and so made no call
                self._context.ledger.report(candidate_id, Usage(0.0), reservation.call)
        except (BudgetSpent, Cancelled) as refusal:
            answer = refusal
        with suppress(Exception):  # `_collect` notices a lost scheduler
            self._call("answer", key=key, answer=pickle.dumps(answer))

    def _resolve(self, key: str, outcome: object) -> None:
        with self._lock:
            future, _ = self._pending.pop(key)
        if isinstance(outcome, BaseException):
            future.set_exception(outcome)
        else:
            future.set_result(outcome)

    def _count_threads(self, threads: int) -> None:
        if self.threads and not threads:
            log.warning("The Dask cluster at %s has no workers. Waiting for one.", self._address)
        self.threads = threads
