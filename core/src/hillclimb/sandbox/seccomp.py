"""A filter on system calls, for what Landlock leaves open: sockets and files' metadata.

Facts are from the manual pages seccomp(2) and seccomp_unotify(2).
"""

import ctypes
import errno
import os
import struct
from functools import cache

from hillclimb.sandbox import kernel

# For each machine: its column in the tables below, and its AUDIT_ARCH value.
MACHINES = {"x86_64": (0, 0xC000003E), "aarch64": (1, 0xC00000B7)}
NUMBERS = {
    "chmod": (90, None),
    "fchmod": (91, 52),
    "fchmodat": (268, 53),
    "chown": (92, None),
    "lchown": (94, None),
    "fchown": (93, 55),
    "fchownat": (260, 54),
    "utimensat": (280, 88),
    "ioctl": (16, 29),
    "prlimit64": (302, 261),
    "seccomp": (317, 277),
    "socket": (41, 198),
    "socketpair": (53, 199),
}
SUPERVISED = ("chmod", "fchmod", "fchmodat", "chown", "lchown", "fchown", "fchownat", "utimensat")
# Programs expect that these may be missing, and do without.
UNSUPPORTED = {
    "extended attributes": ((188, 189, 190, 197, 198, 199), (5, 6, 7, 14, 15, 16)),
    "older forms of utimensat": ((132, 235, 261), ()),
    "key rings": ((248, 249, 250), (217, 218, 219)),
    "System V IPC": ((29, 30, 31, 64, 65, 66, 68, 69, 70, 71, 220), range(186, 198)),
}
IO_URING_SETUP = 425  # its operations would bypass this filter
FIRST_UNKNOWN = 452  # fchmodat2; later calls include new ways to change metadata
SET_FILE_FLAGS = (0x40086602, 0x401C5820)  # FS_IOC_SETFLAGS and FS_IOC_FSSETXATTR
AF_UNIX, SOCK_STREAM, SOCK_SEQPACKET = 1, 1, 5

LOAD, AND, IF_EQUAL, IF_AT_LEAST, RETURN = 0x20, 0x54, 0x15, 0x35, 0x06
NUMBER, ARCHITECTURE, FIRST_ARGUMENT, SECOND_ARGUMENT = 0, 4, 16, 24
ALLOW, ASK_WARDEN, FAIL = 0x7FFF0000, 0x7FC00000, 0x00050000
DENY = FAIL | errno.EACCES
SET_MODE_FILTER, NEW_LISTENER, WAIT_THROUGH_SIGNALS = 1, 8, 32


@cache
def numbers() -> dict[str, int]:
    """The numbers that system calls have on this machine."""
    column, _ = MACHINES[os.uname().machine]
    return {name: n for name, row in NUMBERS.items() if (n := row[column]) is not None}


@cache
def make_filter(*, network: bool, unix_sockets: bool) -> bytes:
    """The BPF program. `unix_sockets` says whether Landlock can confine those."""
    column, architecture = MACHINES[os.uname().machine]
    calls = numbers()
    missing = _step(RETURN, FAIL | errno.ENOSYS)
    program = _step(LOAD, ARCHITECTURE) + _step(IF_EQUAL, architecture, 1, 0) + missing
    program += _step(LOAD, NUMBER) + _step(IF_AT_LEAST, FIRST_UNKNOWN, 0, 1) + missing
    program += _when(IO_URING_SETUP, missing)
    for row in UNSUPPORTED.values():
        for number in row[column]:
            program += _when(number, _step(RETURN, FAIL | errno.ENOTSUP))
    for name in SUPERVISED:
        if name in calls:
            program += _when(calls[name], _step(RETURN, ASK_WARDEN))
    first, second = _step(LOAD, FIRST_ARGUMENT), _step(LOAD, SECOND_ARGUMENT)
    program += _when(calls["ioctl"], second + _choose(SET_FILE_FLAGS, DENY, ALLOW))
    program += _when(calls["prlimit64"], first + _choose((0,), ALLOW, DENY))  # only its own limits
    if not network:
        families = (AF_UNIX,) if unix_sockets else ()
        program += _when(calls["socket"], first + _choose(families, ALLOW, DENY))
        if not unix_sockets:  # one of a pair of datagram sockets could send to any other
            connected = _choose((SOCK_STREAM, SOCK_SEQPACKET), ALLOW, DENY)
            program += _when(calls["socketpair"], second + _step(AND, 0xF) + connected)
    return program + _step(RETURN, ALLOW)


def enforce(program: bytes) -> int:
    """Filter this process and all that it starts. Supervised calls arrive on the descriptor."""
    steps = ctypes.create_string_buffer(program)
    header = struct.pack("HP", len(program) // 8, ctypes.addressof(steps))
    flags = NEW_LISTENER | WAIT_THROUGH_SIGNALS
    return kernel.call("syscall", numbers()["seccomp"], SET_MODE_FILTER, flags, header)


def _step(code: int, value: int, skip_if_true: int = 0, skip_if_false: int = 0) -> bytes:
    return struct.pack("HBBI", code, skip_if_true, skip_if_false, value)


def _when(value: int, steps: bytes) -> bytes:
    return _step(IF_EQUAL, value, 0, len(steps) // 8) + steps


def _choose(values: tuple[int, ...], among: int, otherwise: int) -> bytes:
    matches = b"".join(_when(value, _step(RETURN, among)) for value in values)
    return matches + _step(RETURN, otherwise)
