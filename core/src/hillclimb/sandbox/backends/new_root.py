"""Carry out the steps that `mounts` plans, and make the result this process's root.

Facts are from the manual pages mount(2), mount_setattr(2) and pivot_root(2).
"""

# `Path` objects would cost more than the mounts do.
# ruff: noqa: PTH102, PTH110, PTH112, PTH120, PTH121, PTH211

import os
import struct
from collections.abc import Iterable

from hillclimb.sandbox import linux
from hillclimb.sandbox.backends.mounts import Step

ROOT = "/proc"  # where the new root is built: it always exists, and is never a mount's source

NO_SETUID, NO_DEVICES, NO_EXEC = 2, 4, 8  # the same bits for mount and mount_setattr
READ_ONLY, RECURSIVE, UNBINDABLE, PRIVATE, SLAVE = 1, 1 << 14, 1 << 17, 1 << 18, 1 << 19
MOUNT_SETATTR, AT_FDCWD, AT_RECURSIVE, DETACH = 442, -100, 0x8000, 2

BIND_FLAGS = {
    "dev-bind": NO_SETUID,
    "bind": NO_SETUID | NO_DEVICES,
    "ro-bind": NO_SETUID | NO_DEVICES | READ_ONLY,
}
DEVICES = ("null", "zero", "full", "random", "urandom", "tty")
DEVICE_LINKS = {
    "stdin": "/proc/self/fd/0",
    "stdout": "/proc/self/fd/1",
    "stderr": "/proc/self/fd/2",
    "fd": "/proc/self/fd",
    "ptmx": "pts/ptmx",
}
KERNEL_CONTROLS = ("sys", "sysrq-trigger", "irq", "bus")  # root may write these with no privilege


class NewRoot:
    """Only for a process with a mount namespace of its own. A second one covers the first."""

    def __init__(self, steps: list[Step]) -> None:
        self._first_steps = steps
        _mount(None, "/", None, RECURSIVE | SLAVE)
        self._tmpfs("")
        _mount(None, ROOT, None, UNBINDABLE)  # or binding / would repeat it
        self.apply(steps)

    def began_with(self, steps: list[Step]) -> bool:
        """Whether it was made from these steps, and none of their sources was replaced since."""
        bound = (step[1] for step in steps if step[0] == "ro-bind")
        return steps == self._first_steps and all(os.path.samefile(p, ROOT + p) for p in bound)

    def apply(self, steps: Iterable[Step]) -> None:
        for name, *paths in steps:
            if name in BIND_FLAGS:
                self._bind(*paths, flags=BIND_FLAGS[name])
            else:
                getattr(self, f"_{name.replace('-', '_')}")(*paths)

    def enter(self) -> None:
        """Leave the machine's own file system behind, for good."""
        os.chdir(ROOT)
        _mount(None, ".", None, PRIVATE)
        linux.call("pivot_root", b".", b".")
        linux.call("umount2", b".", DETACH)
        os.chdir("/")

    def _bind(self, source: str, path: str, *, flags: int) -> None:
        target = self._mount_point(path, is_folder=os.path.isdir(source))
        _mount(source, target, None, linux.MS_BIND | RECURSIVE)
        _restrict(target, flags, AT_RECURSIVE)

    def _tmpfs(self, path: str) -> None:
        _mount("tmpfs", self._mount_point(path), "tmpfs", NO_SETUID | NO_DEVICES, "mode=755")

    def _proc(self, path: str) -> None:
        proc = self._mount_point(path)
        _mount("proc", proc, "proc", NO_SETUID | NO_DEVICES | NO_EXEC)
        for name in KERNEL_CONTROLS:
            if os.path.exists(f"{proc}/{name}"):
                self._bind(f"{proc}/{name}", f"{path}/{name}", flags=BIND_FLAGS["ro-bind"])

    def _dev(self, path: str) -> None:
        self._tmpfs(path)
        for name in DEVICES:  # read-only keeps their modes safe, and does not stop writing
            self._bind(f"/dev/{name}", f"{path}/{name}", flags=NO_SETUID | READ_ONLY)
        for name, target in DEVICE_LINKS.items():
            self._symlink(target, f"{path}/{name}")
        terminals = self._mount_point(f"{path}/pts")
        _mount("devpts", terminals, "devpts", NO_SETUID | NO_EXEC, "ptmxmode=666,mode=620")

    def _symlink(self, target: str, path: str) -> None:
        self._mount_point(os.path.dirname(path))
        os.symlink(target, ROOT + path)

    def _remount_ro(self, path: str) -> None:
        _restrict(ROOT + path, READ_ONLY, 0)

    def _mount_point(self, path: str, *, is_folder: bool = True) -> str:
        target = ROOT + path
        if not os.access(target, os.F_OK):
            self._mount_point(os.path.dirname(path))
            if is_folder:
                os.mkdir(target, 0o755)
            else:
                os.mknod(target)
        return target


def _mount(source: str | None, target: str, kind: str | None, flags: int, data: str = "") -> None:
    names = (None if name is None else os.fsencode(name) for name in (source, target, kind))
    try:
        linux.call("mount", *names, flags, data.encode())
    except OSError as error:
        raise OSError(error.errno, f"cannot mount {source or target}: {error.strerror}") from None


def _restrict(target: str, flags: int, depth: int) -> None:
    change = struct.pack("4Q", flags, 0, 0, 0)
    linux.call("syscall", MOUNT_SETATTR, AT_FDCWD, os.fsencode(target), depth, change, len(change))
