"""The Linux calls that the standard library lacks, and what the kernel says of this machine."""

import ctypes
import os
from contextlib import suppress
from functools import cache
from pathlib import Path

_libc = ctypes.CDLL(None, use_errno=True)

PR_SET_CHILD_SUBREAPER = 36
PR_SET_NO_NEW_PRIVS = 38
CAPABILITY_VERSION_3 = 0x20080522
CLONE_NEWUSER, CLONE_NEWNS, MS_BIND = 0x10000000, 0x20000, 0x1000


def call(function: str, *arguments: int | bytes | None) -> int:
    """Call a function of the C library, and raise `OSError` if it fails."""
    words = [ctypes.c_long(a) if isinstance(a, int) else a for a in arguments]
    result: int = getattr(_libc, function)(*words)
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def become_subreaper() -> None:
    """Become the parent of every descendant whose own parent dies."""
    call("prctl", PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def drop_privileges() -> None:
    """Give up root's powers, and the right to regain them by starting a program."""
    call("prctl", PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    call("capset", bytes((ctypes.c_uint32 * 2)(CAPABILITY_VERSION_3, 0)), bytes(24))


def map_ids(user: int, group: int) -> None:
    """In a new user namespace, go on as the user and group that we were outside."""
    settings = {"setgroups": "deny", "uid_map": f"{user} {user} 1", "gid_map": f"{group} {group} 1"}
    for name, value in settings.items():
        Path("/proc/self", name).write_bytes(value.encode())


def mount_privately(folder: str, over: str) -> None:
    """Show `folder` in place of `over`, to this process and its descendants alone."""
    user, group = os.geteuid(), os.getegid()
    call("unshare", CLONE_NEWUSER | CLONE_NEWNS)
    map_ids(user, group)
    call("mount", os.fsencode(folder), os.fsencode(over), None, MS_BIND, None)


@cache
def can_mount_privately() -> bool:
    """Tried in a child, because a failure half way cannot be undone."""
    if not (child := os.fork()):
        try:
            mount_privately("/dev/shm", "/dev/shm")
            os._exit(0)
        finally:
            os._exit(1)
    return os.waitpid(child, 0)[1] == 0


@cache
def gpu_devices() -> list[str]:
    """The devices through which programs compute on a GPU."""
    patterns = ("nvidia*", "dri/renderD*", "kfd", "dxg")
    return [str(device) for pattern in patterns for device in Path("/dev").glob(pattern)]


def sysctl(name: str) -> str | None:
    with suppress(OSError):
        return Path("/proc/sys", *name.split(".")).read_text().strip()
    return None
