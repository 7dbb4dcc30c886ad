"""The bubblewrap sandbox: new namespaces, in which only the allowed paths are mounted."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path

from hillclimb.sandbox.rules import Mode, Rules, is_below, mode_of


def arguments(rules: Rules, cwd: str, env: Mapping[str, str], private: str) -> Iterator[str]:
    """bwrap's options. The `private` folder stands in for /tmp and /dev/shm."""
    yield from ("--unshare-all", "--die-with-parent", "--cap-drop", "ALL", "--chdir", cwd)
    if rules.network:
        yield "--share-net"
    for name in env.keys() - environment(env).keys():
        yield from ("--setenv", name, env[name])
    yield from _mounts(rules, private)


def environment(env: Mapping[str, str]) -> dict[str, str]:
    """bwrap itself runs unconfined, so it must not load libraries that a candidate could write."""
    return {name: value for name, value in env.items() if not name.startswith("LD_")}


def _mounts(rules: Rules, private: str) -> Iterator[str]:
    modes = dict(rules.modes)
    links = {k: v for k, v in rules.links.items() if mode_of(k, modes) is Mode.HIDDEN}
    if not rules.network:  # a read-only mount does not stop a connection to a socket in it
        modes |= {s: Mode.HIDDEN for s in _sockets() if mode_of(s, modes) is Mode.READ}
    sealed = ["/dev"]
    if modes.pop("/", None):
        yield from ("--bind" if rules.modes["/"] is Mode.WRITE else "--ro-bind", "/", "/")
    else:
        sealed.append("/")
    yield from ("--proc", "/proc", "--dev", "/dev")
    for device in graphics_devices():
        yield from ("--dev-bind", device, device)

    for shared in ("/dev/shm", "/tmp"):
        if shared == "/dev/shm" or mode_of(shared, rules.modes) is Mode.HIDDEN:
            modes.pop(shared, None)
            yield from ("--bind", private, shared)
            # The folders on the way to a mount must not become writable along with `shared`.
            for path in [*modes, *links]:
                if is_below(path, shared) and "/" in (rest := path[len(shared) + 1 :]):
                    modes.setdefault(f"{shared}/{rest.partition('/')[0]}", Mode.HIDDEN)

    for path, mode in sorted(modes.items()):
        if mode is not Mode.HIDDEN:
            yield from ("--bind" if mode is Mode.WRITE else "--ro-bind", path, path)
        elif Path(path).is_dir():
            yield from ("--tmpfs", path)
            sealed.append(path)
        else:  # mounted without device access, so opening it fails
            yield from ("--ro-bind", "/dev/null", path)
    for link, target in links.items():
        if not link.startswith(("/proc/", "/dev/fd", "/dev/std")):
            yield from ("--symlink", target, link)
    for path in sealed:
        yield from ("--remount-ro", path)


def _sockets() -> list[str]:
    """The Unix sockets on which this machine's programs listen now."""
    with suppress(OSError):
        names = set(re.findall(rb"(?m) \d+ (/.*)$", Path("/proc/net/unix").read_bytes()))
        paths = (os.path.realpath(os.fsdecode(name)) for name in names)
        return [path for path in paths if os.access(path, os.W_OK) and Path(path).is_socket()]
    return []


@cache
def graphics_devices() -> list[str]:
    """The devices through which programs compute on a GPU."""
    patterns = ("nvidia*", "dri/renderD*", "kfd", "dxg")
    return [str(device) for pattern in patterns for device in Path("/dev").glob(pattern)]
