"""In the search's process: leaves jobs at the desk, and turns outcomes into futures."""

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

from hillclimb.sdk import ConfigError, HillclimbError, Job, WorkerLost
from hillclimb_dask.desk import Desk
from hillclimb_dask.parcel import Parcel
from hillclimb_dask.worker import redeem

ANSWER_SECONDS = 120  # after which a silent scheduler counts as gone

log = logging.getLogger("hillclimb")


@contextmanager
def connect(
    address: str, security: Security | None, seconds: float, parcel: Parcel
) -> Iterator["Connection"]:
    connected: Future[Client] = Future()

    def dial() -> None:
        try:
            connected.set_result(
                Client(address, timeout=seconds, security=security, set_as_default=False)
            )
        except Exception as error:
            connected.set_exception(error)

    # Dask's own timeout misses a port that accepts and stays silent, as its dashboard's does.
    Thread(target=dial, daemon=True).start()
    try:
        client = connected.result(seconds + 1)
    except Exception as error:
        raise ConfigError(
            f"No Dask scheduler answers at {address} ({str(error) or 'timed out'}). Start `dask "
            f"scheduler` there or correct executor_params.address, and resume."
        ) from None
    try:
        yield Connection(client, address, parcel)
    finally:
        with suppress(OSError):
            client.close(timeout=2)


class Connection:
    def __init__(self, client: Client, address: str, parcel: Parcel) -> None:
        self._client = client
        self._address = address
        self._desk = f"hillclimb_{uuid4().hex}"
        self._lock = Lock()
        # Each with its ticket, which Dask would drop if nobody held it.
        self._pending: dict[str, tuple[Future[Any], object]] = {}
        self._broken = False
        try:
            client.register_plugin(Desk(self._desk, client.id, pickle.dumps(parcel)))
        except (ImportError, AttributeError) as error:
            raise ConfigError(
                f"The scheduler at {self._address} cannot load this executor ({error}). Install "
                f"the same hillclimb-dask there as here, and resume."
            ) from None
        self.threads = -1
        self._count_threads(self._ask("threads"))
        Thread(target=self._collect, daemon=True).start()

    def submit(self, job: Job) -> Future[Any]:
        key, payload = f"hillclimb-{uuid4().hex}", pickle.dumps(job)
        future: Future[Any] = Future()
        with self._lock:
            if not self._broken:
                with suppress(Exception):  # Dask has many ways to say that it lost its scheduler
                    self._ask("post", key=key, job=payload)
                    ticket = self._client.submit(redeem, self._desk, key=key)
                    self._pending[key] = future, ticket
                    return future
        raise HillclimbError(
            f"The Dask scheduler at {self._address} no longer answers. Start it, and resume."
        )

    def cancel(self) -> None:
        if not self._broken:
            with suppress(Exception):  # then the workers have lost it too, and stop by themselves
                self._ask("cancel", seconds=2)

    def _ask(self, action: str, seconds: float = ANSWER_SECONDS, **arguments: Any) -> Any:
        desk = getattr(self._client.scheduler, self._desk)
        return self._client.sync(desk, action=action, callback_timeout=seconds, **arguments)

    def _collect(self) -> None:
        try:
            with suppress(Exception):
                while True:
                    outcomes, threads = self._ask("collect")
                    self._count_threads(threads)
                    for key, outcome in outcomes.items():
                        self._resolve(key, pickle.loads(outcome))
        finally:
            with self._lock:
                self._broken = True
            for key in list(self._pending):
                self._resolve(key, WorkerLost("the scheduler is gone"))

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
