"""Run one program to its end, under the sandbox that works on this machine."""

import threading
from collections.abc import Mapping, Sequence
from pathlib import Path

from hillclimb.errors import Cancelled
from hillclimb.sandbox.backends.unconfined import Unconfined
from hillclimb.sandbox.choice import chosen_sandbox
from hillclimb.sandbox.job import make_job
from hillclimb.sandbox.pool import supervisors
from hillclimb.sandbox.types import Access, Limits, ProcessResult


def run_process(
    argv: Sequence[str],
    *,
    cwd: Path,
    env: Mapping[str, str],
    limits: Limits,
    access: Access | None,
    stdin: str = "",
    cancel: threading.Event | None = None,
) -> ProcessResult:
    """Run a program, and end all that it started. Without `access` there is no sandbox.

    It gets `env`, a private TMPDIR and, unless `env` has one, a private HOME. A program that
    cannot be started has exit code 127 or 126; one ended by signal N has 128 + N.
    Raises `Cancelled` once `cancel` is set, and `HillclimbError` if the sandbox itself fails.
    """
    if cancel and cancel.is_set():
        raise Cancelled
    sandbox = chosen_sandbox() if access else Unconfined()
    return supervisors.run(sandbox, make_job(argv, cwd, env, limits, access, stdin), cancel)
