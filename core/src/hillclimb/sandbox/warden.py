"""The processes that run programs for a search. A warden runs one at a time.

They live in a session of their own, so neither Ctrl-C nor a kill of the search's process group
reaches them. When the search dies its sockets close, and they end what they started. The chief
forks each warden, which takes a millisecond where a new interpreter would take fifty.
"""

import os
import pickle
import select
import signal
import socket
import sys
from contextlib import suppress
from pathlib import Path

from hillclimb.errors import Cancelled
from hillclimb.sandbox import kernel, tree, watch
from hillclimb.sandbox.terms import ProcessResult


def chief() -> None:
    """Fork a warden for each socket that arrives on standard input."""
    search = socket.socket(fileno=0)
    search.setblocking(True)
    signal.pthread_sigmask(signal.SIG_SETMASK, [])
    # A handler, because programs would inherit SIG_IGN. Only the search's end ends a warden.
    for number in (signal.SIGCHLD, signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: None)
    with suppress(OSError):  # when the machine runs out of memory, a candidate goes first
        Path("/proc/self/oom_score_adj").write_text("500")
    wakeup = _become_parent()
    wardens: set[int] = set()
    sources = [wakeup, search.fileno()]
    while search.fileno() in sources or wardens or tree.descendants():
        if wakeup in select.select(sources, [], [])[0]:
            os.read(wakeup, 4096)
            if ended := tree.reap():
                wardens -= ended.keys()
                tree.kill(tree.descendants(spare=wardens))  # the orphans of a killed warden
        elif received := socket.recv_fds(search, 1, 1)[1]:
            with socket.socket(fileno=received[0]) as line:
                if not (pid := os.fork()):
                    _live_as_warden(line)
            wardens.add(pid)
        else:
            sources.remove(search.fileno())
    os._exit(0)  # the search is waiting, and there is nothing to flush


def _live_as_warden(line: socket.socket) -> None:
    try:
        os.dup2(1, 0)  # lets go of the chief's socket, so that the search notices its death
        line.setblocking(True)
        wakeup, jobs = _become_parent(), line.makefile("rb")
        while True:
            job = pickle.load(jobs)
            reply: ProcessResult | str
            try:
                reply = watch.run(job, line.fileno(), wakeup)
            except Exception as error:
                reply = str(error) or repr(error)
            line.sendall(pickle.dumps(reply))
    except (Cancelled, EOFError, pickle.UnpicklingError, ConnectionError):
        pass  # the search has gone
    finally:
        os._exit(0)


def _become_parent() -> int:
    """Adopt orphans from now on. The descriptor turns readable when a child ends."""
    if sys.platform == "linux":
        kernel.adopt_orphans()
    wakeup, ring = os.pipe()
    os.set_blocking(ring, False)
    signal.set_wakeup_fd(ring, warn_on_full_buffer=False)
    return wakeup
