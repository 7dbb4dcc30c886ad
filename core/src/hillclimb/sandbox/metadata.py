"""Change files' modes and times on behalf of a process under Landlock, which cannot confine that.

The warden makes the change itself, on the very file that it checked. Letting the call go ahead
after a check would allow the process to swap the path in between.
"""

import ctypes
import errno
import fcntl
import os
import select
import struct
from contextlib import ExitStack, suppress
from pathlib import Path

from hillclimb.sandbox import kernel, seccomp
from hillclimb.sandbox.rules import Mode, Rules, mode_of

RECEIVE, SEND = 0xC0502100, 0xC0182101
REQUEST, RESPONSE = struct.Struct("QIIiIQ6Q"), struct.Struct("QqiI")
AT_FDCWD, AT_SYMLINK_NOFOLLOW = -100, 0x100
PATH_MAX = 4096


def answer(listener: int, rules: Rules) -> None:
    """Answer the call that waits on `listener`, if one still does."""
    waiting = select.poll()
    waiting.register(listener, select.POLLIN)
    if not any(events & select.POLLIN for _, events in waiting.poll(0)):
        return
    with suppress(FileNotFoundError, InterruptedError):  # the caller died or was interrupted
        request = fcntl.ioctl(listener, RECEIVE, bytes(REQUEST.size))
        ticket, pid, _, number, _, _, *arguments = REQUEST.unpack(request)
        name = next(name for name, n in seccomp.numbers().items() if n == number)
        try:
            _perform(pid, name, arguments, rules)
            failure = 0
        except OSError as error:
            failure = error.errno or errno.EPERM
        except OverflowError:
            failure = errno.EFAULT
        fcntl.ioctl(listener, SEND, RESPONSE.pack(ticket, 0, -failure, 0))


def _perform(pid: int, name: str, arguments: list[int], rules: Rules) -> None:
    # Bring every call to the form of the *at calls: a folder, a path, then the values.
    if name in ("chmod", "chown", "lchown"):
        arguments = [AT_FDCWD, *arguments]
    elif name in ("fchmod", "fchown"):
        arguments = [arguments[0], 0, *arguments[1:]]
    folder, address, value = ctypes.c_int(arguments[0]).value, arguments[1], arguments[2]
    flags = {"lchown": AT_SYMLINK_NOFOLLOW, "utimensat": arguments[3], "fchownat": arguments[4]}

    with ExitStack() as stack:
        memory = os.open(f"/proc/{pid}/mem", os.O_RDONLY)
        stack.callback(os.close, memory)
        path = os.pread(memory, PATH_MAX, address).partition(b"\0")[0] if address else b""
        start = f"/proc/{pid}/cwd" if folder == AT_FDCWD else f"/proc/{pid}/fd/{folder}"
        named = os.fsdecode(path).replace("/proc/self/", f"/proc/{pid}/", 1)
        follow = os.O_NOFOLLOW if path and flags.get(name, 0) & AT_SYMLINK_NOFOLLOW else 0
        file = os.open(Path(start, named), os.O_PATH | follow)
        stack.callback(os.close, file)

        checked = Path(f"/proc/self/fd/{file}")
        if mode_of(str(checked.readlink()), rules.modes) is not Mode.WRITE:
            raise PermissionError(errno.EPERM, "outside the writable folders")
        if "chmod" in name:
            checked.chmod(value & 0o1777)
        elif name == "utimensat":
            times = os.pread(memory, 32, value).ljust(32, b"\0") if value else None
            kernel.call("utimensat", AT_FDCWD, bytes(checked), times, 0)
        # A change of owner succeeds and does nothing, which is all that `tar` and `cp -p` need.
