"""The hashes of files, each computed once for as long as its file stays untouched."""

import json
import os
import stat
from collections.abc import Collection
from contextlib import suppress
from hashlib import file_digest, sha256
from pathlib import Path
from typing import NamedTuple

# Less than this is hashed about as fast as a cache is read.
_CACHE_FROM_BYTES, _CACHE_FROM_FILES = 4 << 20, 300


class Stamp(NamedTuple):
    """What any write to a file changes."""

    inode: int = 0
    size: int = 0
    written: int = 0
    changed: int = 0

    @classmethod
    def of(cls, path: str) -> "Stamp":
        """All zeros for anything but a plain file or a link to one."""
        try:
            found = os.stat(path)  # noqa: PTH116 (several times as fast)
        except OSError:
            return cls()
        numbers = found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns
        return cls(*numbers) if stat.S_ISREG(found.st_mode) else cls()


class Digests:
    def __init__(self) -> None:
        self._known = {Stamp(): ""}

    def of(self, path: str, stamp: Stamp) -> str:
        """Empty for a file that cannot be read."""
        if stamp not in self._known:
            try:
                with Path(path).open("rb") as file:
                    self._known[stamp] = file_digest(file, "sha256").hexdigest()[:32]
            except OSError:
                return ""
        return self._known[stamp]

    def prepare(self, folder: Path, files: Collection[tuple[str, Stamp]]) -> None:
        """Hashes a problem's files, with the help of what earlier commands have found."""
        if len(files) < _CACHE_FROM_FILES and sum(s.size for _, s in files) < _CACHE_FROM_BYTES:
            return
        cache = cache_folder() / "digests" / sha256(os.fsencode(folder)).hexdigest()[:20]
        with suppress(OSError, ValueError, TypeError):
            self._known |= {Stamp(*key): value for key, value in json.loads(cache.read_bytes())}
        if any(stamp not in self._known for _, stamp in files):
            found = [(stamp, digest) for path, stamp in files if (digest := self.of(path, stamp))]
            with suppress(OSError):  # then the next command hashes again
                cache.parent.mkdir(parents=True, exist_ok=True)
                cache.write_text(json.dumps(found))


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute() / "hillclimb"
