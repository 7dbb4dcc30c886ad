"""A filter on system calls, for what Landlock leaves open, which is more on older kernels.

Facts are from the manual pages seccomp(2) and seccomp_unotify(2).
"""

import ctypes
import errno
import os
import struct
from collections.abc import Iterable
from functools import cache

from hillclimb.sandbox import linux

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
    "io_uring_setup": (425, 425),
    "truncate": (76, 45),
    "open": (2, None),
    "openat": (257, 56),
    "openat2": (437, 437),
    "fcntl": (72, 25),
    "kill": (62, 129),
    "tkill": (200, 130),
    "tgkill": (234, 131),
    "rt_sigqueueinfo": (129, 138),
    "rt_tgsigqueueinfo": (297, 240),
    "pidfd_send_signal": (424, 424),
}
METADATA_CALLS = (
    "chmod",
    "fchmod",
    "fchmodat",
    "chown",
    "lchown",
    "fchown",
    "fchownat",
    "utimensat",
)
SIGNAL_CALLS = ("kill", "tkill", "tgkill", "rt_sigqueueinfo", "rt_tgsigqueueinfo")
# Programs expect that these may be missing, and do without.
UNSUPPORTED = {
    "extended attributes": ((188, 189, 190, 197, 198, 199), (5, 6, 7, 14, 15, 16)),
    "older forms of utimensat": ((132, 235, 261), ()),
    "key rings": ((248, 249, 250), (217, 218, 219)),
    "System V IPC": ((29, 30, 31, 64, 65, 66, 68, 69, 70, 71, 220), range(186, 198)),
}
FIRST_UNKNOWN = 452  # fchmodat2; later calls include new ways to change metadata
SET_FILE_FLAGS = (0x40086602, 0x401C5820)  # FS_IOC_SETFLAGS and FS_IOC_FSSETXATTR
# A file's owner is sent a signal of the setter's choice whenever the file is ready.
SET_FILE_OWNER = (8, 15)  # F_SETOWN and F_SETOWN_EX
SET_SOCKET_OWNER = (0x8901, 0x8902)  # FIOSETOWN and SIOCSPGRP
ACCESS_MODE = 3
AF_UNIX, SOCK_STREAM, SOCK_SEQPACKET = 1, 1, 5

LOAD, AND, IF_EQUAL, IF_AT_LEAST, RETURN = 0x20, 0x54, 0x15, 0x35, 0x06
NUMBER, ARCHITECTURE, ARGUMENTS = 0, 4, 16
ALLOW, ASK_SUPERVISOR, FAIL = 0x7FFF0000, 0x7FC00000, 0x00050000
DENY = FAIL | errno.EACCES
SET_MODE_FILTER, NEW_LISTENER, WAIT_THROUGH_SIGNALS = 1, 8, 32


@cache
def numbers() -> dict[str, int]:
    """The numbers that system calls have on this machine."""
    column, _ = MACHINES[os.uname().machine]
    return {name: n for name, row in NUMBERS.items() if (n := row[column]) is not None}


@cache
def make_filter(
    *,
    network: bool,
    unix_sockets: bool,
    signals: bool,
    devices: bool,
    truncation: bool,
    thread_names: bool,
) -> bytes:
    """The BPF program. Each argument says whether the filter has to see to that matter."""
    column, architecture = MACHINES[os.uname().machine]
    missing, deny = _step(RETURN, FAIL | errno.ENOSYS), _step(RETURN, DENY)
    ask, allow = _step(RETURN, ASK_SUPERVISOR), _step(RETURN, ALLOW)

    rules = dict.fromkeys(METADATA_CALLS, ask)
    rules["io_uring_setup"] = missing  # its operations would bypass this filter
    requests = (*SET_FILE_FLAGS, *(SET_SOCKET_OWNER if signals else ()))
    rules["ioctl"] = _argument(1) + _among(requests, deny) + allow
    rules["prlimit64"] = _argument(0) + _among((0,), allow) + deny  # only its own limits
    if network:
        rules["socket"] = _argument(0) + _among((AF_UNIX,), allow) + deny
    if unix_sockets:
        rules["socket"] = deny
        # One of a pair of datagram sockets could send to any other.
        connected = _among((SOCK_STREAM, SOCK_SEQPACKET), allow)
        rules["socketpair"] = _argument(1) + _step(AND, 0xF) + connected + deny
    if signals:
        rules |= dict.fromkeys(SIGNAL_CALLS, ask)
        rules["pidfd_send_signal"] = missing  # its target could be swapped after a check
        rules["fcntl"] = _argument(1) + _among(SET_FILE_OWNER, deny) + allow
    if truncation:
        rules["truncate"] = ask
    if devices or truncation or thread_names:
        check = _step(AND, ACCESS_MODE | os.O_TRUNC)
        if devices:  # this mode opens for ioctl alone, which Landlock takes for no access at all
            check += _among((ACCESS_MODE, ACCESS_MODE | os.O_TRUNC), deny)
        if truncation:
            check += _among((os.O_RDONLY | os.O_TRUNC,), deny)
        if thread_names:
            check += _step(AND, ACCESS_MODE) + _among((os.O_WRONLY, os.O_RDWR), ask)
        rules["open"], rules["openat"] = (_argument(n) + check + allow for n in (1, 2))
        rules["openat2"] = missing  # its flags lie where a filter cannot see them

    program = _step(LOAD, ARCHITECTURE) + _step(IF_EQUAL, architecture, 1, 0) + missing
    program += _step(LOAD, NUMBER) + _step(IF_AT_LEAST, FIRST_UNKNOWN, 0, 1) + missing
    for row in UNSUPPORTED.values():
        program += _among(row[column], _step(RETURN, FAIL | errno.ENOTSUP))
    for name, number in numbers().items():
        if name in rules:
            program += _among((number,), rules[name])
    return program + allow


def enforce(program: bytes, *, wait_through_signals: bool) -> int:
    """Filter this process and all that it starts. Supervised calls arrive on the descriptor."""
    steps = ctypes.create_string_buffer(program)
    header = struct.pack("HP", len(program) // 8, ctypes.addressof(steps))
    flags = NEW_LISTENER | (WAIT_THROUGH_SIGNALS if wait_through_signals else 0)
    return linux.call("syscall", numbers()["seccomp"], SET_MODE_FILTER, flags, header)


def _step(code: int, value: int, skip_if_true: int = 0, skip_if_false: int = 0) -> bytes:
    return struct.pack("HBBI", code, skip_if_true, skip_if_false, value)


def _argument(index: int) -> bytes:
    return _step(LOAD, ARGUMENTS + 8 * index)


def _among(values: Iterable[int], steps: bytes) -> bytes:
    """Take `steps`, which must return, if the loaded value is one of these."""
    return b"".join(_step(IF_EQUAL, value, 0, len(steps) // 8) + steps for value in values)
