"""Plan a file system in which only the allowed paths exist."""

import os
import re
from contextlib import suppress
from pathlib import Path

from hillclimb.sandbox import linux
from hillclimb.sandbox.job import Job
from hillclimb.sandbox.rules import Mode, is_below, mode_of

Step = tuple[str, ...]  # the name of bwrap's option for it, then its paths
BIND = {Mode.READ: "ro-bind", Mode.WRITE: "bind"}


def plan(job: Job) -> tuple[list[Step], list[Step]]:
    """The steps that build it on an empty root: those that jobs mostly share, then the others.

    Makes the folder in the job's scratch folder that stands in for /tmp and /dev/shm.
    """
    rules, private = job.rules, f"{job.scratch}/shared"
    Path(private).mkdir()
    modes = dict(rules.modes)
    links = {k: v for k, v in rules.links.items() if mode_of(k, modes) is Mode.HIDDEN}
    if not rules.network:  # a read-only mount does not stop a connection to a socket in it
        modes |= {s: Mode.HIDDEN for s in _sockets() if mode_of(s, modes) is Mode.READ}
    common: list[Step] = []
    own: list[Step] = []
    read_only = ["/dev"]
    if root := modes.pop("/", None):
        common.append((BIND[root], "/", "/"))
    else:
        read_only.append("/")
    common += [("proc", "/proc"), ("dev", "/dev")]
    common += [("dev-bind", device, device) for device in linux.gpu_devices()]

    mounted = set()
    for shared in ("/dev/shm", "/tmp"):
        if shared == "/dev/shm" or mode_of(shared, rules.modes) is Mode.HIDDEN:
            modes.pop(shared, None)
            own.append(("bind", private, shared))
            mounted.add(shared)
            # The folders on the way to a mount must not become writable along with `shared`.
            for path in [*modes, *links]:
                if is_below(path, shared) and "/" in (rest := path[len(shared) + 1 :]):
                    modes.setdefault(f"{shared}/{rest.partition('/')[0]}", Mode.HIDDEN)

    # What lies inside another mount has to come after it.
    inside = tuple(f"{path}/" for path in (*mounted, *modes))
    for path, mode in sorted(modes.items()):
        if mode is Mode.READ and not path.startswith(inside):
            common.append((BIND[mode], path, path))
        elif mode is not Mode.HIDDEN:
            own.append((BIND[mode], path, path))
        elif Path(path).is_dir():
            own.append(("tmpfs", path))
            read_only.append(path)
        else:  # mounted without device access, so opening it fails
            own.append(("ro-bind", "/dev/null", path))
    for link, target in links.items():
        if not link.startswith(("/proc/", "/dev/fd", "/dev/std")):
            (own if link.startswith(inside) else common).append(("symlink", target, link))
    return common, own + [("remount-ro", path) for path in read_only]


def _sockets() -> list[str]:
    """The Unix sockets on which this machine's programs listen now."""
    with suppress(OSError):
        names = set(re.findall(rb"(?m) \d+ (/.*)$", Path("/proc/net/unix").read_bytes()))
        paths = (os.path.realpath(os.fsdecode(name)) for name in names)
        return [path for path in paths if os.access(path, os.W_OK) and Path(path).is_socket()]
    return []
