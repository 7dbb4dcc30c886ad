"""The descendants of this process: find them, weigh them and end them."""

import io
import os
import re
import signal
import subprocess
import time
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

HAS_PROC = Path("/proc/thread-self/children").exists()
PATIENCE_SECONDS = 10  # for a process that is stuck in the kernel, or belongs to another user


def descendants(spare: Collection[int] = ()) -> list[int]:
    """Parents come first. The processes in `spare` are left out, with all below them."""
    table = None if HAS_PROC else _process_table()
    found = [os.getpid()]
    for pid in found:
        children = _children(pid) if table is None else [p for p in table if table[p][0] == pid]
        found += [child for child in children if child not in spare]
    return found[1:]


def memory_bytes(pids: Collection[int], *, exact: bool) -> int:
    """The memory in use, without mapped files and reserved address space.

    The quick figure counts pages that forked processes share once for each, so is never too low.
    """
    if not HAS_PROC:
        return 1024 * sum(size for pid, (_, size) in _process_table().items() if pid in pids)
    total = 0
    for pid in pids:
        if exact and "Pss_Anon" in (sizes := _sizes(f"/proc/{pid}/smaps_rollup")):
            total += sizes["Pss_Anon"] + sizes["Pss_Shmem"] + sizes["SwapPss"]
        else:
            sizes = _sizes(f"/proc/{pid}/status")
            total += sizes.get("VmRSS", 0) - sizes.get("RssFile", 0) + sizes.get("VmSwap", 0)
    return 1024 * total


def reap() -> dict[int, int]:
    """Collect the children that have ended, with exit codes as a shell gives them."""
    ended = {}
    with suppress(ChildProcessError):
        while (waited := os.waitpid(-1, os.WNOHANG))[0]:
            code = os.waitstatus_to_exitcode(waited[1])
            ended[waited[0]] = code if code >= 0 else 128 - code
    return ended


def kill(pids: Collection[int]) -> None:
    for pid in pids:
        with suppress(ProcessLookupError, PermissionError):
            os.kill(pid, signal.SIGKILL)


def end(group: int) -> None:
    """End every descendant. Orphans become our children, so none is missed for long."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    pids = descendants()
    # The whole group at once, which also stops processes that fork faster than we can look.
    kill([-group])
    while pids and time.monotonic() < deadline:
        kill(pids)
        time.sleep(0.0002)
        reap()
        pids = descendants()


def _children(pid: int) -> Iterator[int]:
    with suppress(OSError):
        for thread in os.scandir(f"/proc/{pid}/task"):
            yield from map(int, _read(f"{thread.path}/children").split())


def _sizes(path: str) -> dict[str, int]:
    return {name: int(size) for name, size in re.findall(r"(?m)^(\w+):\s+(\d+) kB$", _read(path))}


def _read(path: str) -> str:
    with suppress(OSError), io.FileIO(path) as file:
        return file.readall().decode(errors="replace")
    return ""


def _process_table() -> dict[int, tuple[int, int]]:
    """Each process's parent and its size in KB, where there is no /proc, as on macOS."""
    command = ["ps", "-A", "-o", "pid=", "-o", "ppid=", "-o", "rss="]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as ps:
        rows = [map(int, line.split()) for line in ps.communicate()[0].splitlines()]
    return {pid: (parent, size) for pid, parent, size in rows if pid != ps.pid}
