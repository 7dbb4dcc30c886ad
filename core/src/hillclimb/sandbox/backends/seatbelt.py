"""The sandbox of macOS: a profile for sandbox-exec that denies all that it does not name."""

import os
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import PurePath
from typing import Self

from hillclimb.sandbox.backends.base import (
    CannotStart,
    Program,
    Sandbox,
    Streams,
    Unavailable,
    spawn,
)
from hillclimb.sandbox.job import Job
from hillclimb.sandbox.rules import Mode, Rules, mode_of

# Not all of sysctl: kern.procargs2 holds other processes' environments.
ALWAYS = """
(version 1)
(deny default)
(deny process-info*)
(allow process-fork ipc-posix-sem ipc-posix-shm)
(allow signal process-info* (target same-sandbox))
(allow sysctl-read
  (sysctl-name-prefix "hw.") (sysctl-name-prefix "machdep.cpu.") (sysctl-name-prefix "kern.os")
  (sysctl-name-prefix "kern.max") (sysctl-name-prefix "kern.proc.pid.")
  (sysctl-name "kern.argmax") (sysctl-name "kern.hostname") (sysctl-name "kern.ngroups")
  (sysctl-name "kern.secure_kernel") (sysctl-name "kern.usrstack64") (sysctl-name "kern.version")
  (sysctl-name "sysctl.proc_cputype") (sysctl-name "sysctl.proc_translated")
  (sysctl-name "vm.loadavg"))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
(allow system-socket (socket-domain AF_UNIX))
(allow file-read-metadata)
(allow file-read* (literal "/") (literal "/dev/random") (literal "/dev/urandom"))
(allow file-read* file-write-data (literal "/dev/null") (literal "/dev/zero") (subpath "/dev/fd"))
"""
# The internet, and the system's services for names and certificates; no other Unix socket.
WITH_NETWORK = """
(allow system-socket)
(allow network-bind network-inbound (local ip "*:*"))
(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))
(allow sysctl-read (sysctl-name-prefix "net."))
(allow mach-lookup
  (global-name "com.apple.SystemConfiguration.DNSConfiguration")
  (global-name "com.apple.SystemConfiguration.configd") (global-name "com.apple.networkd")
  (global-name "com.apple.SecurityServer") (global-name "com.apple.trustd.agent")
  (global-name "com.apple.ocspd"))
"""
READING = "file-read* file-map-executable process-exec"
WRITING = "file-write* network-bind network-outbound"


@dataclass(frozen=True)
class Seatbelt(Sandbox):
    name = "seatbelt"
    platform = "darwin"

    sandbox_exec: str = "/usr/bin/sandbox-exec"  # never from PATH, where a candidate could put one

    @classmethod
    def find(cls) -> Self:
        if not os.access((sandbox := cls()).sandbox_exec, os.X_OK):
            raise Unavailable(f"{sandbox.sandbox_exec} is missing")
        return sandbox

    @classmethod
    def cure(cls) -> str:
        return "Start hillclimb outside any other sandbox, since macOS cannot nest them."

    def start(self, job: Job, streams: Streams, cleanup: ExitStack) -> Program:
        argv = [self.sandbox_exec, *arguments(job.rules), "--", *job.argv]
        return _Program(*spawn(job, argv, streams))


class _Program(Program):
    def confirm_start(self, stderr: str) -> None:
        if self.exit_code == os.EX_OSERR and stderr.startswith("sandbox-exec: execvp"):
            raise CannotStart(stderr.strip().rpartition(": ")[2])


def arguments(rules: Rules) -> list[str]:
    """sandbox-exec's options. Paths are passed as parameters, so that none needs quoting."""
    lines, definitions = [ALWAYS, WITH_NETWORK if rules.network else ""], []
    for number, (action, scope, path) in enumerate(_path_rules(rules)):
        lines.append(f'({action} ({scope} (param "P{number}")))')
        definitions.append(f"-DP{number}={path}")
    return ["-p", "\n".join(lines), *definitions]


def _path_rules(rules: Rules) -> Iterator[tuple[str, str, str]]:
    """Of the rules that match a path the last one counts, so parents come first."""
    for path, mode in rules.modes.items():
        yield f"{'deny' if mode is Mode.HIDDEN else 'allow'} {READING}", "subpath", path
        yield f"{'allow' if mode is Mode.WRITE else 'deny'} {WRITING}", "subpath", path
    for folder in rules.import_folders:
        yield "allow file-read*", "literal", folder
    # Rules go by name, so renaming a folder would take what lies in it out of their reach.
    folders = {str(parent) for path in rules.modes for parent in PurePath(path).parents}
    for folder in sorted(folders):
        if mode_of(folder, rules.modes) is Mode.WRITE:
            yield "deny file-write-unlink", "literal", folder
