"""On a worker: runs jobs, with one context for each search."""

# mypy: disable-error-code="no-untyped-call"

import os
import pickle
from contextlib import suppress
from pathlib import Path
from threading import Condition, Lock, Thread
from typing import Any

from distributed import Worker, get_worker
from distributed.comm.core import CommClosedError
from distributed.diskutils import WorkDir, WorkSpace
from distributed.utils import sync

from hillclimb.sdk import (
    Cancelled,
    HillclimbError,
    PluginError,
    Reservation,
    Usage,
    WorkerContext,
    WriteJob,
    private_temp_folder,
)

# Dask's nanny sets these for its own sake.
NANNY_HASH_SEED = "6640"
NANNY_THREAD_COUNTS = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS")
END_SECONDS = 2  # for cancelled jobs to leave their folders

_states: dict[tuple[str, str], "WorkerState"] = {}
_opening = Lock()


def run_job(broker: str) -> None:
    """The Dask task. Its key is its job's."""
    worker = get_worker()
    with _opening:
        state = _states.get((broker, worker.id)) or WorkerState(broker, worker)
    state.run(str(worker.get_current_task()))


def end_all() -> None:
    for state in list(_states.values()):
        state.end()


class WorkerState:
    """What one worker keeps for one search. To that search's agents, it is also the ledger."""

    def __init__(self, broker: str, worker: Worker) -> None:
        self._broker = broker
        self._worker = worker
        self._running = 0
        self._change = Condition()
        self._context: WorkerContext | HillclimbError
        self._folder: WorkDir | None = None
        self._agents_checked = False
        self._keys: dict[str, str] = {}  # of the jobs that call an agent, by candidate
        bundle = pickle.loads(self._call("bundle"))
        if worker.nanny:
            _undo_nanny_settings()
        try:
            # One folder for all this user's workers, so that each hides the others' private files.
            root = private_temp_folder("hillclimb-dask")
            self._folder = WorkSpace(str(root)).new_work_dir(prefix="search-")
            self._context = bundle.unpack(Path(self._folder.dir_path).resolve(), root)
            self._context.ledger = self
        except (HillclimbError, OSError) as error:
            self._context = self._located(error)
        _states[broker, worker.id] = self
        Thread(target=self._watch, daemon=True).start()

    def run(self, key: str) -> None:
        with self._change:
            self._running += 1
        try:
            if job := self._call("take", key=key):
                self._call("finish", key=key, outcome=pickle.dumps(self._outcome(key, job)))
        finally:
            with self._change:
                self._running -= 1
                self._change.notify_all()

    def reserve(
        self, candidate_id: str, max_cost: float | None, overrun: float | None
    ) -> Reservation:
        self._tell_ledger("reserve", candidate_id, max_cost, overrun)
        while not (pickled := self._call("answer_for", key=self._keys[candidate_id])):
            pass
        answer: Reservation | BaseException = pickle.loads(pickled)
        if isinstance(answer, BaseException):
            raise answer
        return answer

    def report(self, candidate_id: str, usage: Usage | None, call: str | None) -> None:
        self._tell_ledger("report", candidate_id, usage, call)

    def end(self) -> None:
        if isinstance(self._context, WorkerContext):
            self._context.cancel()
        with self._change:
            self._change.wait_for(lambda: not self._running, END_SECONDS)
            if self._folder:
                self._folder.release()
        _states.pop((self._broker, self._worker.id), None)

    def _tell_ledger(self, kind: str, candidate_id: str, *arguments: object) -> None:
        content = pickle.dumps((candidate_id, *arguments))
        self._call("tell_ledger", message=(kind, self._keys[candidate_id], content))

    def _outcome(self, key: str, pickled: bytes) -> object:
        if not isinstance(self._context, WorkerContext):
            return self._context
        try:
            job = pickle.loads(pickled)
            if isinstance(job, WriteJob):
                self._keys[job.brief.candidate_id] = key
                if not self._agents_checked:  # only now, as `rescore` needs no agent
                    self._context.check()
                    self._agents_checked = True
            return job.run(self._context)
        except Cancelled as cancelled:
            return cancelled
        except (HillclimbError, OSError) as error:
            return self._located(error)
        except Exception as error:
            return PluginError(
                self._context.workspace.redact(str(PluginError.raised_by("dask", error)))
            )

    def _located(self, error: HillclimbError | OSError) -> HillclimbError:
        kind = type(error) if isinstance(error, HillclimbError) else HillclimbError
        return kind(f"On the worker {self._worker.address}: {error}")

    def _watch(self) -> None:
        with suppress(Exception):  # without its scheduler, a search is over too
            while True:
                with suppress(CommClosedError):  # proxies cut a connection that is idle for hours
                    self._call("until_over")
                    break
        self.end()

    def _call(self, action: str, **arguments: Any) -> Any:
        broker = getattr(self._worker.scheduler, self._broker)
        return sync(self._worker.loop, broker, action=action, **arguments)


def _undo_nanny_settings() -> None:
    """Or a solution would score otherwise than on the search's own machine."""
    if os.environ.get("PYTHONHASHSEED") == NANNY_HASH_SEED:
        del os.environ["PYTHONHASHSEED"]
    for name in NANNY_THREAD_COUNTS:
        if os.environ.get(name) == "1":
            os.environ[name] = os.environ.get("HILLCLIMB_CPUS", "1")
