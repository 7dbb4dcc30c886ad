"""Sends a command to a run, whether a search is going in it or not."""

import logging
from contextlib import closing, suppress
from pathlib import Path
from time import monotonic, sleep, time

from hillclimb.errors import ConfigError, HillclimbError, RunLocked
from hillclimb.history.events import Stopped
from hillclimb.history.layout import RunFolder
from hillclimb.history.store import Writer
from hillclimb.runner import steering
from hillclimb.runner.inbox import Inbox, Request
from hillclimb.runner.run_files import copy_best

POLL_SECONDS = 0.02
NOTICE_SECONDS = 5

log = logging.getLogger("hillclimb")


def send(run_dir: Path, request: Request) -> None:
    """Returns once the run has recorded the request, and raises the error if it was refused.

    A search that is going obeys it. If there is none, or it dies, this process does.
    """
    inbox = Inbox(RunFolder(run_dir))
    inbox.put(request)
    notice_at: float | None = monotonic() + NOTICE_SECONDS
    try:
        while inbox.holds(request):
            try:
                store = Writer(run_dir, wait=0)
            except RunLocked:
                if notice_at and monotonic() > notice_at and not request.needs_verifier:
                    log.warning("Waiting for the process that has %s open.", run_dir)
                    notice_at = None
                sleep(POLL_SECONDS)
                continue
            with closing(store):
                if inbox.holds(request):
                    _obey(store, request)
    finally:
        inbox.remove(request)
    inbox.raise_refusal(request)


def obey_steering(store: Writer) -> None:
    """Obeys each hint, prune and stop that is waiting, oldest first."""
    inbox = Inbox(RunFolder(store.run_dir))
    for request in inbox.requests():
        if request.kind in steering.KINDS:
            _steer(store, inbox, request)


def _obey(store: Writer, request: Request) -> None:
    obey_steering(store)
    if request.kind not in steering.KINDS:
        _serve(store, request)
    elif request.id in store.run.requests and steering.needs_runner(store.run, request):
        try:
            _serve(store, request)
        except HillclimbError as error:  # the request itself is recorded
            log.warning("The final figures could not be taken. %s", error)


def _steer(store: Writer, inbox: Inbox, request: Request) -> None:
    run = store.run
    try:
        if request.id not in run.requests:
            store.append([steering.event_for(run, request)])
    except ConfigError as error:
        return inbox.refuse(request, error)
    if request.kind == "stop" and run.stopped is None:  # it was killed, or is a `Search`
        store.append([Stopped("stopped", time=time())])
    if request.kind == "prune" and run.problem:
        with suppress(FileNotFoundError):
            copy_best(RunFolder(store.run_dir), run)
    return inbox.remove(request)


def _serve(store: Writer, request: Request) -> None:
    # A hint should wait for neither import. The sandbox starts while the second one loads.
    from hillclimb.sandbox import supervisors

    if request.kind != "ask":
        supervisors.warm_up()
    from hillclimb.runner.launch import open_for_command

    open_for_command(store).serve(request)
