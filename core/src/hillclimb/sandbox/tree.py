"""The descendants of this process: find them, measure them and end them."""

import io
import os
import re
import resource
import signal
import subprocess
import sys
import time
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from hillclimb.sandbox import linux

HAS_PROC = Path("/proc/thread-self/children").exists()
PATIENCE_SECONDS = 10  # for a process that is stuck in the kernel, or belongs to another user


class ProcessInfo(NamedTuple):
    parent: int
    memory_kb: int
    cpu_seconds: float


def adopt_orphans() -> int:
    """Become the parent of orphans from now on. The descriptor turns readable when a child ends."""
    if sys.platform == "linux":
        linux.become_subreaper()
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    signal.set_wakeup_fd(writer, warn_on_full_buffer=False)
    return reader


def descendants(spare: Collection[int] = ()) -> list[int]:
    """Parents come first. The processes in `spare` are left out, with all below them."""
    table = {} if HAS_PROC else process_table()
    found = [os.getpid()]
    for pid in found:
        children = _children(pid) if HAS_PROC else [p for p in table if table[p].parent == pid]
        found += [child for child in children if child not in spare]
    return found[1:]


def memory_bytes(pids: Collection[int], *, exact: bool) -> int:
    """The memory in use, without mapped files and reserved address space.

    The quick figure counts pages that forked processes share once for each, so is never too low.
    """
    if not HAS_PROC:
        return 1024 * sum(info.memory_kb for pid, info in process_table().items() if pid in pids)
    total = 0
    for pid in pids:
        if exact and "Pss_Anon" in (sizes := _sizes(f"/proc/{pid}/smaps_rollup")):
            total += sizes["Pss_Anon"] + sizes["Pss_Shmem"] + sizes["SwapPss"]
        else:
            sizes = _sizes(f"/proc/{pid}/status")
            total += sizes.get("VmRSS", 0) - sizes.get("RssFile", 0) + sizes.get("VmSwap", 0)
    return 1024 * total


def cpu_seconds() -> float:
    """The processor time that all descendants have used, living or not."""
    pids = descendants()
    if HAS_PROC:
        fields = (read_text(f"/proc/{pid}/stat").rpartition(")")[2].split() for pid in pids)
        ticks = sum(int(count) for row in fields for count in row[11:15])
        living = ticks / os.sysconf("SC_CLK_TCK")
    else:
        living = sum(info.cpu_seconds for pid, info in process_table().items() if pid in pids)
    reaped = resource.getrusage(resource.RUSAGE_CHILDREN)
    return living + reaped.ru_utime + reaped.ru_stime


def exit_code(status: int) -> int:
    """The status from `os.wait`, as a shell gives it."""
    code = os.waitstatus_to_exitcode(status)
    return code if code >= 0 else 128 - code


def reap() -> dict[int, int]:
    """Collect the children that have ended, with their exit codes."""
    ended = {}
    with suppress(ChildProcessError):
        while (waited := os.waitpid(-1, os.WNOHANG))[0]:
            ended[waited[0]] = exit_code(waited[1])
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


def process_table() -> dict[int, ProcessInfo]:
    """Every process, according to `ps`. It serves where there is no /proc, as on macOS."""
    command = ["ps", "-A", "-o", "pid=", "-o", "ppid=", "-o", "rss=", "-o", "time="]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as ps:
        rows = [line.split() for line in ps.communicate()[0].splitlines()]
    return {
        int(pid): ProcessInfo(int(parent), int(size), _seconds(used))
        for pid, parent, size, used in rows
        if int(pid) != ps.pid
    }


def _seconds(text: str) -> float:
    """Of [[days-]hours:]minutes:seconds."""
    parts = reversed(re.split("[-:]", text.replace(",", ".")))
    return sum(float(part) * unit for part, unit in zip(parts, (1, 60, 3600, 86400), strict=False))


def _children(pid: int) -> Iterator[int]:
    with suppress(OSError):
        for thread in os.scandir(f"/proc/{pid}/task"):
            yield from map(int, read_text(f"{thread.path}/children").split())


def _sizes(path: str) -> dict[str, int]:
    return {
        name: int(size) for name, size in re.findall(r"(?m)^(\w+):\s+(\d+) kB$", read_text(path))
    }


def read_text(path: str) -> str:
    """Of a file in /proc. It is empty if the file is gone."""
    with suppress(OSError), io.FileIO(path) as file:
        return file.readall().decode(errors="replace")
    return ""
