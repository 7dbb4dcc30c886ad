"""Run one program to its end, under the sandbox that works on this machine."""

import os
import shutil
import stat
import sys
import tempfile
import threading
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

from hillclimb.errors import Cancelled, ConfigError, HillclimbError, did_you_mean
from hillclimb.sandbox import landlock, seccomp
from hillclimb.sandbox.environment import allowed_environment
from hillclimb.sandbox.launch import Job
from hillclimb.sandbox.pool import wardens
from hillclimb.sandbox.rules import make_rules
from hillclimb.sandbox.terms import Access, Limits, ProcessResult

SANDBOXES = ("bubblewrap", "landlock")

_choosing = threading.Lock()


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
    sandbox = find_sandbox() if access else None
    return wardens.run(_make_job(argv, cwd, env, limits, access, stdin, sandbox), cancel)


def find_sandbox() -> str:
    """The first of "bubblewrap" and "landlock" that works here, unless HILLCLIMB_SANDBOX says."""
    with _choosing:
        return _choose(os.environ.get("HILLCLIMB_SANDBOX", "").strip().lower())


@cache
def _choose(forced: str) -> str:
    if forced and forced not in SANDBOXES:
        raise ConfigError(
            f"HILLCLIMB_SANDBOX is {forced!r}, but must be bubblewrap or landlock."
            f"{did_you_mean(forced, SANDBOXES)} To run without one, set `sandbox: false`."
        )
    obstacles = []
    for sandbox in [forced] if forced else SANDBOXES:
        if not (obstacle := _obstacle(sandbox)):
            return sandbox
        obstacles.append(f"  {sandbox}: {obstacle}\n")
    raise ConfigError(
        f"No sandbox works here, so candidate code cannot be contained.\n{''.join(obstacles)}"
        "On Linux, install bubblewrap (`apt install bubblewrap`, `dnf install bubblewrap`) and "
        "allow it user namespaces, or use Linux 6.12 or later. Elsewhere, run hillclimb in a Linux "
        "container. Or set `sandbox: false`, which lets candidates do all that you can do."
    )


def _obstacle(sandbox: str) -> str | None:
    if sys.platform != "linux":
        return "it needs Linux"
    if sandbox == "bubblewrap" and not _find_bwrap(os.environ.get("PATH")):
        return "bwrap is not on PATH"
    if sandbox == "landlock" and landlock.version() < landlock.SIGNALS_VERSION:
        return "it is turned off, or this kernel is older than 6.12"
    if sandbox == "landlock" and os.uname().machine not in seccomp.MACHINES:
        return f"it is not supported on {os.uname().machine}"
    # chmod, because under Landlock it takes every part of the sandbox to work.
    argv = ["/bin/sh", "-c", 'chmod 700 "$TMPDIR"']
    env = allowed_environment()
    env["PATH"] = f"{env.get('PATH', '')}:{os.defpath}"
    job = _make_job(argv, Path("/"), env, Limits(60, 1024, 1, 1), Access(()), "", sandbox)
    try:
        trial = wardens.run(job, None)
    except HillclimbError as error:
        return str(error)
    return (
        f"a trial run failed: {trial.exceeded or trial.stderr.strip()}" if trial.exit_code else None
    )


def _make_job(
    argv: Sequence[str],
    cwd: Path,
    env: Mapping[str, str],
    limits: Limits,
    access: Access | None,
    stdin: str,
    sandbox: str | None,
) -> Job:
    scratch = f"{_scratch_root()}/{os.urandom(6).hex()}"
    bwrap = (_find_bwrap(os.environ.get("PATH")) or "bwrap") if sandbox == "bubblewrap" else None
    return Job(
        argv=[os.fspath(argument) for argument in argv],
        cwd=os.path.realpath(cwd),
        env={"HOME": f"{scratch}/home", **env, "TMPDIR": f"{scratch}/tmp"},
        stdin=stdin.encode(errors="replace"),
        limits=limits,
        scratch=scratch,
        rules=make_rules(access, env, scratch) if access else None,
        bwrap=bwrap,
    )


@cache
def _find_bwrap(path: str | None) -> str | None:
    found = shutil.which("bwrap", path=path)
    return found and str(Path(found).absolute())


def _scratch_root() -> str:
    """One folder for all of this user's searches, so that each sandbox can hide the others'."""
    try:
        root = Path(os.path.realpath(tempfile.gettempdir()), f"hillclimb-{os.getuid()}")
        root.mkdir(0o700, exist_ok=True)
        status = root.lstat()
    except OSError as error:
        raise HillclimbError(f"Cannot make a temporary folder: {error}. Set TMPDIR.") from error
    if status.st_uid != os.getuid() or not stat.S_ISDIR(status.st_mode):
        raise HillclimbError(f"{root} belongs to another user. Remove it, or set TMPDIR.")
    return str(root)
