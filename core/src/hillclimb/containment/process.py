"""Run one program to its end."""

import contextlib
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from hillclimb.containment.terms import Access, Finished, Limits
from hillclimb.errors import Cancelled


def find_sandbox() -> str:
    return "bubblewrap"


def _bwrap(access: Access, scratch: str) -> list[str]:
    argv = ["bwrap", "--unshare-all", "--die-with-parent", "--cap-drop", "ALL"]
    argv += ["--share-net"] if access.network else []
    system = ["/usr", "/bin", "/lib", "/lib64", "/etc", sys.prefix, sys.base_prefix]
    system += [p for p in sys.path[1:] if p.endswith("/src")] + [str(Path.home() / ".pyenv")]
    rules = dict.fromkeys(map(Path, [*system, *access.readable]), "--ro-bind")
    rules |= dict.fromkeys([*access.writable, Path(scratch)], "--bind")
    rules |= dict.fromkeys(access.hidden, "")
    for path in sorted(p for p in rules if p.exists()):
        hide = ["--tmpfs"] if path.is_dir() else ["--ro-bind", "/dev/null"]
        argv += [rules[path], str(path), str(path)] if rules[path] else [*hide, str(path)]
    return [*argv, "--proc", "/proc", "--dev", "/dev", "--"]


def run_process(
    argv: Sequence[str],
    *,
    cwd: Path,
    env: Mapping[str, str],
    limits: Limits,
    access: Access | None,
    stdin: str = "",
    cancel: threading.Event | None = None,
) -> Finished:
    with tempfile.TemporaryDirectory() as scratch:
        full = {"HOME": scratch, **env, "TMPDIR": scratch}
        command = [*(_bwrap(access, scratch) if access else []), *argv]
        pipe = subprocess.PIPE
        try:
            child = subprocess.Popen(
                command, cwd=cwd, env=full, stdin=pipe, stdout=pipe, stderr=pipe, process_group=0
            )
        except OSError as error:
            return Finished(127, "", str(error), None)
        deadline, data = time.monotonic() + limits.seconds, stdin.encode() or None
        try:
            while time.monotonic() < deadline:
                if cancel and cancel.is_set():
                    raise Cancelled
                try:
                    out, err = child.communicate(data, timeout=0.05)
                except subprocess.TimeoutExpired:
                    data = None
                    continue
                texts = out.decode(errors="replace"), err.decode(errors="replace")
                return Finished(child.returncode, *texts, None)
            return Finished(124, "", "", f"ran past its time limit of {limits.seconds:g} s")
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGKILL)
            child.wait()
