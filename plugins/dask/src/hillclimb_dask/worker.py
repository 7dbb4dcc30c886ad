"""On a worker: redeems tickets, with one context for each search."""

# mypy: disable-error-code="no-untyped-call"

import os
import pickle
import stat
from contextlib import suppress
from pathlib import Path
from tempfile import gettempdir
from threading import Condition, Lock, Thread
from typing import Any

from distributed import Worker, get_worker
from distributed.comm.core import CommClosedError
from distributed.diskutils import WorkDir, WorkSpace
from distributed.utils import sync

from hillclimb.sdk import Cancelled, HillclimbError, PluginError, WorkerContext

NANNY_HASH_SEED = "6640"
END_SECONDS = 2  # for cancelled jobs to leave their folders

_benches: dict[tuple[str, str], "Bench"] = {}
_opening = Lock()


def redeem(desk: str) -> None:
    """The Dask task. Its key is its job's."""
    worker = get_worker()
    with _opening:
        bench = _benches.get((desk, worker.id)) or Bench(desk, worker)
    bench.run(str(worker.get_current_task()))


def end_all() -> None:
    for bench in list(_benches.values()):
        bench.end()


class Bench:
    """One search's place on one worker."""

    def __init__(self, desk: str, worker: Worker) -> None:
        self._desk = desk
        self._worker = worker
        self._running = 0
        self._change = Condition()
        self._context: WorkerContext | HillclimbError
        self._folder: WorkDir | None = None
        parcel = pickle.loads(self._ask("parcel"))
        # Dask sets this for its own sake, and a solution would then score otherwise than at home.
        if os.environ.get("PYTHONHASHSEED") == NANNY_HASH_SEED:
            del os.environ["PYTHONHASHSEED"]
        try:
            root = _root()
            self._folder = WorkSpace(str(root)).new_work_dir(prefix="search-")
            self._context = parcel.unpack(Path(self._folder.dir_path).resolve(), root)
        except (HillclimbError, OSError) as error:
            self._context = HillclimbError(f"On the worker {worker.address}: {error}")
        _benches[desk, worker.id] = self
        Thread(target=self._watch, daemon=True).start()

    def run(self, key: str) -> None:
        with self._change:
            self._running += 1
        try:
            if job := self._ask("take", key=key):
                self._ask("report", key=key, outcome=pickle.dumps(self._outcome(job)))
        finally:
            with self._change:
                self._running -= 1
                self._change.notify_all()

    def end(self) -> None:
        if isinstance(self._context, WorkerContext):
            self._context.cancel()
        with self._change:
            self._change.wait_for(lambda: not self._running, END_SECONDS)
            if self._folder:
                self._folder.release()
        _benches.pop((self._desk, self._worker.id), None)

    def _outcome(self, job: bytes) -> object:
        if not isinstance(self._context, WorkerContext):
            return self._context
        try:
            return pickle.loads(job).run(self._context)
        except Cancelled as cancelled:
            return cancelled
        except (HillclimbError, OSError) as error:
            return HillclimbError(f"On the worker {self._worker.address}: {error}")
        except Exception as error:
            return PluginError(
                self._context.workspace.redact(str(PluginError.raised_by("dask", error)))
            )

    def _watch(self) -> None:
        with suppress(Exception):  # without its scheduler, a search is over too
            while True:
                with suppress(CommClosedError):  # proxies cut a connection that is idle for hours
                    self._ask("until_over")
                    break
        self.end()

    def _ask(self, action: str, **arguments: Any) -> Any:
        desk = getattr(self._worker.scheduler, self._desk)
        return sync(self._worker.loop, desk, action=action, **arguments)


def _root() -> Path:
    """One folder for all this user's workers, so that each hides the others' private files."""
    root = Path(gettempdir()).resolve() / f"hillclimb-dask-{os.getuid()}"
    root.mkdir(0o700, exist_ok=True)
    status = root.lstat()
    if status.st_uid != os.getuid() or not stat.S_ISDIR(status.st_mode):
        raise HillclimbError(f"{root} is not this user's own folder. Remove it, or set TMPDIR.")
    return root
