"""The executor `dask`.

The search posts each job to a `broker` on Dask's scheduler, and submits a Dask task that holds only
the job's key. Dask may run a task again, but the broker hands a job out once. A `worker` unpacks
the problem's `bundle`, runs the job and reports the outcome to the broker. Its paid calls reach the
search's ledger by the same way.
"""

from __future__ import annotations

from concurrent.futures import Future
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any, Self

from pydantic import Field, model_validator

from hillclimb.sdk import Duration, Executor, Job, Settings, WorkerContext

if TYPE_CHECKING:
    from hillclimb_dask.connection import Connection


class Dask(Executor):
    """Run attempts on a Dask cluster: one on this machine, or yours at an address."""

    class Params(Settings):
        address: str | None = Field(None, min_length=1)
        """The scheduler, as in tcp://10.0.0.5:8786. Without one, a local cluster is started."""
        workers: int | None = Field(None, ge=1, le=256)
        """Processes of the local cluster; by default one for each slot, up to one for each core."""
        connect_time: Duration = 15
        """How long to wait for the scheduler to answer."""

        @model_validator(mode="after")
        def _one_cluster(self) -> Self:
            if self.address and self.workers:
                raise ValueError("`workers` is for a local cluster, so give it or `address`")
            return self

    _connection: Connection | None = None

    def __init__(self) -> None:
        super().__init__()
        self._open = ExitStack()

    def start(self, context: WorkerContext) -> None:
        # Dask takes a second to import, which `hillclimb plugins` should not pay.
        from hillclimb_dask.bundle import ProblemBundle
        from hillclimb_dask.connection import connect
        from hillclimb_dask.local import local_cluster
        from hillclimb_dask.quiet import quiet_dask

        super().start(context)
        self._open.enter_context(quiet_dask())
        address, security = self.params.address, None
        bundle = ProblemBundle.of(context, with_files=bool(address))
        if not address:
            cluster = local_cluster(context.config.parallel, self.params.workers)
            address, security = self._open.enter_context(cluster)
        connection = connect(address.strip(), security, self.params.connect_time, bundle, context)
        self._connection = self._open.enter_context(connection)

    def slots(self) -> int:
        """Every thread of the cluster, unless `parallel` was given and is less."""
        config, threads = self.context.config, self._connection.threads if self._connection else 0
        return min(config.parallel, threads) if "parallel" in config.model_fields_set else threads

    def submit(self, job: Job) -> Future[Any]:
        assert self._connection, "start comes first"
        return self._connection.submit(job)

    def cancel(self) -> None:
        super().cancel()  # which ends the waits for the ledger
        if self._connection:
            self._connection.cancel()

    def close(self) -> None:
        self._connection = None
        self._open.close()
