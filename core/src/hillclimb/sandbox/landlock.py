"""The Landlock sandbox, which needs no installation and no privilege.

Facts are from the kernel's Documentation/userspace-api/landlock.rst.
"""

import os
import stat
import struct
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from hillclimb.sandbox import kernel
from hillclimb.sandbox.bubblewrap import graphics_devices
from hillclimb.sandbox.rules import Mode, Rules, is_below

CREATE_RULESET, ADD_RULE, RESTRICT_SELF = 444, 445, 446
PATH_BENEATH = 1
SCOPE_SOCKETS_AND_SIGNALS = 0b11

SIGNALS_VERSION = 6  # Linux 6.12; before it, a candidate could kill the search
UNIX_SOCKETS_VERSION = 9

EXECUTE, WRITE_FILE, READ_FILE, READ_DIR, REMOVE_FILE, MAKE_FILE = 1, 2, 4, 8, 1 << 5, 1 << 8
TRUNCATE, IOCTL_DEVICE, REACH_SOCKET = 1 << 14, 1 << 15, 1 << 16
EVERYTHING = (1 << 17) - 1
FILE_RIGHTS = EXECUTE | WRITE_FILE | READ_FILE | TRUNCATE | IOCTL_DEVICE | REACH_SOCKET
RIGHTS = {Mode.READ: EXECUTE | READ_FILE | READ_DIR, Mode.WRITE: EVERYTHING}

DEVICES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom")


@cache
def version() -> int:
    """The version of Landlock in this kernel, or 0."""
    try:
        return kernel.call("syscall", CREATE_RULESET, None, 0, 1)
    except OSError:
        return 0


def make_ruleset(rules: Rules, shared_memory: str | None) -> int:
    """A file descriptor for `enforce`. `shared_memory` is the folder behind /dev/shm."""
    handled = EVERYTHING if version() >= UNIX_SOCKETS_VERSION else EVERYTHING & ~REACH_SOCKET
    attributes = struct.pack("QQQ", handled, 0, SCOPE_SOCKETS_AND_SIGNALS)
    ruleset = kernel.call("syscall", CREATE_RULESET, attributes, len(attributes), 0)
    for path, rights in _grants(rules, shared_memory):
        with suppress(FileNotFoundError, PermissionError):
            _allow(ruleset, path, rights & handled)
    return ruleset


def enforce(ruleset: int) -> None:
    """Confine this process and all that it starts, for good."""
    kernel.call("syscall", RESTRICT_SELF, ruleset, 0)


def _allow(ruleset: int, path: str, rights: int) -> None:
    target = os.open(path, os.O_PATH | os.O_NOFOLLOW)
    try:
        rights &= EVERYTHING if stat.S_ISDIR(os.fstat(target).st_mode) else FILE_RIGHTS
        if rights:
            rule = struct.pack("=Qi", rights, target)
            kernel.call("syscall", ADD_RULE, ruleset, PATH_BENEATH, rule, 0)
    finally:
        os.close(target)


def _grants(rules: Rules, shared_memory: str | None) -> Iterator[tuple[str, int]]:
    # Landlock itself keeps a process out of the memory, environment and files of others in /proc.
    yield "/proc", READ_FILE | READ_DIR
    for device in (*DEVICES, *graphics_devices()):
        yield device, FILE_RIGHTS
    if shared_memory:
        yield shared_memory, READ_FILE | WRITE_FILE | TRUNCATE | MAKE_FILE | REMOVE_FILE
    for folder in rules.import_folders:
        yield folder, READ_DIR
    # As in bubblewrap, the disks under /dev stay closed, even to root with all of / readable.
    modes = {"/dev": Mode.HIDDEN} | rules.modes
    for path, mode in modes.items():
        if mode is not Mode.HIDDEN:
            stricter = (Mode.HIDDEN,) if mode is Mode.READ else (Mode.HIDDEN, Mode.READ)
            yield from _around(path, RIGHTS[mode], [p for p in modes if modes[p] in stricter])


def _around(path: str, rights: int, exceptions: list[str]) -> Iterator[tuple[str, int]]:
    """Landlock allows only whole trees, so a folder with exceptions is allowed entry by entry."""
    below = [exception for exception in exceptions if is_below(exception, path)]
    if not below:
        yield path, rights
        return
    # Imports need a listing. It reaches all the way down, so none is given above the home folder.
    if not is_below(str(Path.home()), path):
        yield path, READ_DIR
    with suppress(FileNotFoundError, PermissionError), os.scandir(path) as entries:
        for entry in entries:
            if entry.path not in below and not entry.is_symlink():
                yield from _around(entry.path, rights, below)
