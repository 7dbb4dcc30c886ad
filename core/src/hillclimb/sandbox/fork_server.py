"""The process that forks supervisors: a millisecond each, where a new interpreter takes fifty.

They all live in a session of their own, so neither Ctrl-C nor a kill of the search's process group
reaches them. When the search dies its sockets close, and they end what they started.
"""

import os
import select
import signal
import socket
from contextlib import suppress
from pathlib import Path

from hillclimb.sandbox import supervisor, tree


def main() -> None:
    """Fork a supervisor for each socket that arrives on standard input."""
    search = socket.socket(fileno=0)
    search.setblocking(True)
    signal.pthread_sigmask(signal.SIG_SETMASK, [])
    # A handler, because programs would inherit SIG_IGN. Only the search's end ends a supervisor.
    for number in (signal.SIGCHLD, signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: None)
    with suppress(OSError):  # when the machine runs out of memory, a candidate goes first
        Path("/proc/self/oom_score_adj").write_text("500")
    child_ended = tree.adopt_orphans()
    supervisors: set[int] = set()
    sources = [child_ended, search.fileno()]
    while search.fileno() in sources or supervisors or tree.descendants():
        if child_ended in select.select(sources, [], [])[0]:
            os.read(child_ended, 4096)
            if ended := tree.reap():
                supervisors -= ended.keys()
                tree.kill(tree.descendants(spare=supervisors))  # a killed supervisor's orphans
        elif connection := _receive(search):
            with connection:
                supervisors.add(_fork_supervisor(connection))
        else:
            sources.remove(search.fileno())
    os._exit(0)  # the search is waiting, and there is nothing to flush


def _receive(search: socket.socket) -> socket.socket | None:
    """The next supervisor's socket, or None if the search has gone."""
    with suppress(ConnectionError):
        for descriptor in socket.recv_fds(search, 1, 1)[1]:
            search.send(b".")
            return socket.socket(fileno=descriptor)
    return None


def _fork_supervisor(connection: socket.socket) -> int:
    if pid := os.fork():
        return pid
    try:
        os.dup2(1, 0)  # lets go of the fork server's socket, so that the search notices its death
        supervisor.serve(connection)
    finally:
        os._exit(0)
