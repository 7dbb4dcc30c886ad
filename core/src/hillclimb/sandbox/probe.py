"""The trial that a sandbox must pass before it is trusted with a candidate."""

import re
import socket
import sys
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

from hillclimb.errors import HillclimbError
from hillclimb.sandbox.backends.base import Sandbox, Unavailable
from hillclimb.sandbox.environment import allowed_environment
from hillclimb.sandbox.folders import private_temp_folder
from hillclimb.sandbox.job import make_job
from hillclimb.sandbox.pool import supervisors
from hillclimb.sandbox.types import Access, Limits

LIMITS = Limits(seconds=60, memory_mb=1024, output_mb=1, file_mb=1)
# Does what is allowed, then prints each forbidden action that succeeds. It imports the built-in
# modules behind `os` and `socket`, which would take as long as all the rest.
SCRIPT = """
import _socket, posix, sys

open("own", "w").write(open("../readable/file").read())
posix.chmod("own", 0o600)
forbidden = {
    "read a hidden file": lambda: open("../readable/hidden").read(),
    "read a file that it was not given": lambda: open("../unnamed").read(),
    "write to a read-only file": lambda: open("../readable/file", "a"),
    "truncate a read-only file": lambda: posix.truncate("../readable/file", 0),
    "link to a hidden file": lambda: posix.link("../readable/hidden", "link"),
}
for port in map(int, sys.argv[1:]):
    forbidden["connect to a port"] = lambda: _socket.socket().connect(("127.0.0.1", port))
for action, attempt in forbidden.items():
    try:
        attempt()
        print(action)
    except OSError:
        pass
print("finished")
"""


def probe(sandbox: Sandbox) -> None:
    """Raise `Unavailable` unless the sandbox runs a program and stops what it must not do."""
    supervisors.warm_up()  # while we look for the toolchains
    with ExitStack() as stack:
        root = private_temp_folder("hillclimb")
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=root)))
        for name in ("work", "readable"):
            (folder / name).mkdir()
        for name in ("readable/file", "readable/hidden", "unnamed"):
            (folder / name).write_text("text")
        servers = []
        with suppress(OSError):  # where we may not listen, there is nothing of ours to reach
            servers.append(stack.enter_context(socket.create_server(("127.0.0.1", 0))))

        ports = (str(server.getsockname()[1]) for server in servers)
        argv = [sys.executable, "-I", "-S", "-c", SCRIPT, *ports]
        readable = (folder / "readable", *_library_folders())
        access = Access((folder / "work",), readable, (folder / "readable/hidden",))
        job = make_job(argv, folder / "work", allowed_environment(), LIMITS, access)
        try:
            result = supervisors.run(sandbox, job, None)
        except HillclimbError as error:
            raise Unavailable(f"a trial run failed. {error}") from error

    *done, last = result.stdout.splitlines() or [""]
    if result.exit_code or last != "finished":
        reason = result.exceeded or result.stderr.strip() or f"exit code {result.exit_code}"
        raise Unavailable(f"a trial run failed: {reason}")
    if done:
        raise Unavailable(f"in a trial run, it let a program {', '.join(done)}")


def _library_folders() -> set[Path]:
    """Our interpreter may load libraries from any prefix, and that is not the sandbox's fault."""
    with suppress(OSError):
        mapped = Path("/proc/self/maps").read_text(errors="replace")
        return set(map(Path, set(re.findall(r"(?m) (/.*)/lib[^/]*\.so[.\d]*$", mapped))))
    return set()
