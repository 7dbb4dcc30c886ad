"""Answer the system calls that the seccomp filter sends to the supervisor."""

import ctypes
import errno
import fcntl
import os
import re
import select
import struct
from contextlib import ExitStack, suppress
from pathlib import Path

from hillclimb.sandbox import linux, tree
from hillclimb.sandbox.backends import seccomp
from hillclimb.sandbox.rules import Mode, Rules, mode_of

RECEIVE, SEND, ADD_DESCRIPTOR = 0xC0502100, 0xC0182101, 0x40182103
REQUEST, RESPONSE = struct.Struct("QIIiIQ6Q"), struct.Struct("QqiI")
GO_AHEAD = 1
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
        call_id, pid, _, number, _, _, *arguments = REQUEST.unpack(request)
        name = next(name for name, n in seccomp.numbers().items() if n == number)
        result: int | None = None  # None lets the kernel go ahead with the call
        failure = 0
        try:
            if name in seccomp.SIGNAL_CALLS:
                _check_signal(ctypes.c_int(arguments[0]).value)
            elif name in ("open", "openat"):
                result = _open_thread_name(listener, call_id, pid, arguments[name == "openat"])
            else:
                result = 0
                _change_file(pid, name, arguments, rules)
        except OSError as error:
            result, failure = 0, error.errno or errno.EPERM
        except OverflowError:
            result, failure = 0, errno.EFAULT
        flags = GO_AHEAD if result is None else 0
        fcntl.ioctl(listener, SEND, RESPONSE.pack(call_id, result or 0, -failure, flags))


def _check_signal(target: int) -> None:
    """Raise unless the target, as kill(2) takes it, is one of the program's own processes.

    The program has a session of its own, so a process group is wholly inside or wholly outside.
    """
    if target == 0:
        return
    for pid in tree.descendants():
        with suppress(ProcessLookupError):
            if target == -os.getpgid(pid) or Path(f"/proc/{pid}/task/{target}").exists():
                return
    os.kill(target, 0)  # sends nothing, but raises if there is no such process
    raise PermissionError(errno.EPERM, "outside the sandbox")


def _open_thread_name(listener: int, call_id: int, pid: int, address: int) -> int | None:
    """Open the file that holds the name of one of the caller's threads, if that is the path.

    NVIDIA's driver fails unless it can write there. Landlock could allow that only along with all
    of /proc. Any other path is left to the kernel, where Landlock decides.
    """
    with suppress(OSError, OverflowError):
        path = _read_memory(pid, address, PATH_MAX).partition(b"\0")[0]
        if named := re.fullmatch(rb"/proc/(?:self|\d+)/task/(\d+)/comm", path):
            with Path(f"/proc/{pid}/task/{int(named[1])}/comm").open("r+b", buffering=0) as file:
                addition = struct.pack("QIIII", call_id, 0, file.fileno(), 0, os.O_CLOEXEC)
                return linux.call("ioctl", listener, ADD_DESCRIPTOR, addition)
    return None


def _change_file(pid: int, name: str, arguments: list[int], rules: Rules) -> None:
    """Change a file's mode, times or length on the caller's behalf, if it may write there.

    We make the change ourselves, on the very file that we checked. Letting the call go ahead after
    a check would allow the process to swap the path in between.
    """
    # Bring every call to the form of the *at calls: a folder, a path, then the values.
    if name in ("chmod", "chown", "lchown", "truncate"):
        arguments = [AT_FDCWD, *arguments]
    elif name in ("fchmod", "fchown"):
        arguments = [arguments[0], 0, *arguments[1:]]
    folder, address, value = ctypes.c_int(arguments[0]).value, arguments[1], arguments[2]
    flags = {"lchown": AT_SYMLINK_NOFOLLOW, "utimensat": arguments[3], "fchownat": arguments[4]}

    with ExitStack() as stack:
        path = _read_memory(pid, address, PATH_MAX).partition(b"\0")[0] if address else b""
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
        elif name == "truncate":
            os.truncate(checked, value)
        elif name == "utimensat":
            times = _read_memory(pid, value, 32).ljust(32, b"\0") if value else None
            linux.call("utimensat", AT_FDCWD, bytes(checked), times, 0)
        # A change of owner succeeds and does nothing, which is all that `tar` and `cp -p` need.


def _read_memory(pid: int, address: int, size: int) -> bytes:
    with Path(f"/proc/{pid}/mem").open("rb", buffering=0) as memory:
        return os.pread(memory.fileno(), size, address)
