"""Solutions' files: each distinct text is stored once, and read when it is asked for."""

from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from hashlib import sha256
from pathlib import Path
from typing import Any, TypeVar

from hillclimb.history.events import File

# Path to text. Bytes that are not UTF-8 appear as `surrogateescape` leaves them.
Files = Mapping[str, str]

MANY_FILES = 20  # a solution with more is handled as its changes from the baseline
REMOVED = ""  # in place of a hash
WHOLE_FOLDER = "."  # the solution of a project, which is the working folder itself
_RANGE_SIZE = 16  # about as many characters as one takes in the journal

T = TypeVar("T")


def text_hash(text: str) -> str:
    return sha256(text.encode("utf-8", "surrogatepass")).hexdigest()[:32]


def as_event(text: str, digest: str) -> File:
    if text == wellformed(text):
        return File(digest, text)
    return File(digest, data=text.encode("utf-8", "surrogatepass"))


def as_edit(event: File, base: str, old: str) -> File:
    """The same file as pieces of an `old` one with the hash `base`, if that is much shorter."""
    starts: dict[str, int] = {}
    offset = 0
    for line in old.splitlines(keepends=True):
        starts.setdefault(line, offset)
        offset += len(line)
    pieces: list[str | tuple[int, int]] = []
    for line in event.text.splitlines(keepends=True):
        last = pieces[-1] if pieces else ""
        if isinstance(last, tuple) and old.startswith(line, last[1]):
            pieces[-1] = last[0], last[1] + len(line)
        else:
            start = starts.get(line)
            pieces.append(line if start is None else (start, start + len(line)))
    size = sum(len(piece) if isinstance(piece, str) else _RANGE_SIZE for piece in pieces)
    return (
        File(event.hash, base=base, pieces=tuple(pieces)) if 2 * size < len(event.text) else event
    )


def text_of(event: File, read: Callable[[str], str]) -> str:
    """`read` gives the text of a hash."""
    if event.base:
        old = read(event.base)
        return "".join(p if isinstance(p, str) else old[p[0] : p[1]] for p in event.pieces)
    return event.text or event.data.decode("utf-8", "surrogatepass")


def hash_of(hashes: Mapping[str, str]) -> str:
    """One hash for a solution, from those of its files."""
    if len(hashes) == 1:  # the usual case, which reading a large run must not wait for
        ((path, digest),) = hashes.items()
        return digest[:24] + _short_hash(path)
    return sha256(repr(sorted(hashes.items())).encode()).hexdigest()[:32] if hashes else ""


@lru_cache(maxsize=256)
def _short_hash(path: str) -> str:
    return text_hash(path)[:8]


@lru_cache(maxsize=256)
def stays_inside(path: str) -> bool:
    return "\0" not in path and {"", ".", ".."}.isdisjoint(path.split("/"))


def wellformed(text: str) -> str:
    """The text without lone surrogates, which neither JSON nor a terminal can carry."""
    return text if text.isascii() else text.encode("utf-8", "replace").decode()


def as_text(files: Files) -> str:
    """A solution as one text: its only file, or all of them, each under its path."""
    if len(files) == 1:
        return next(iter(files.values()))
    return under_paths(files)


def under_paths(files: Files) -> str:
    return "\n".join(f"==> {path} <==\n{text}" for path, text in sorted(files.items()))


def changed_paths(before: Files, after: Files) -> list[str]:
    """The paths that were added, changed or removed. It reads no text that has a hash."""
    if isinstance(before, StoredFiles) and isinstance(after, StoredFiles):
        return sorted(after.changes_from(before))
    changed = [path for path, value in after.items() if before.get(path) != value]
    return sorted([*changed, *(before.keys() - after.keys())])


def differing(files: Files, others: Files) -> Files:
    return {path: files[path] for path in changed_paths(others, files) if path in files}


def write_files(folder: Path, files: Files, modes: Mapping[str, int] | None = None) -> None:
    """Byte for byte as they were read. A script that is not in `modes` is made executable."""
    for parent in {name.rpartition("/")[0] for name in files}:
        (folder / parent).mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        path = folder / name
        path.write_bytes(text.encode("utf-8", "surrogateescape"))
        if modes and name in modes:
            path.chmod(modes[name] & 0o777)
        elif text.startswith("#!"):
            path.chmod(0o755)


class StoredFiles(Files):
    """Files known by their hashes, so that the work on a solution follows the size of its edit."""

    __slots__ = ("_base", "_own", "_read", "_results")

    def __init__(
        self,
        hashes: Mapping[str, str],
        read: Callable[[str], str],
        base: "StoredFiles | None" = None,
    ) -> None:
        """`read` gives the text of a hash. With a `base`, the hashes are the changes from it."""
        self._own = hashes
        self._read = read
        self._base = base
        self._results: dict[Callable[[str], Any], dict[str, Any]] | None = None

    @classmethod
    def of(cls, files: Files) -> "StoredFiles":
        if type(files) is StoredFiles:  # isinstance is slow for an abstract class
            return files
        hashes, texts = {}, {}
        for path, text in files.items():
            hashes[path] = digest = text_hash(text)
            texts[digest] = text
        return cls(hashes, texts.__getitem__)

    def edited(self, texts: Mapping[str, str | None]) -> "StoredFiles":
        """A copy with these texts in place. None removes a file."""
        base = self if self._base is None and len(self._own) > MANY_FILES else self._base
        own = {} if base is self else dict(self._own)
        new: dict[str, str] = {}
        for path, text in texts.items():
            if text is not None:
                own[path] = text_hash(text)
                new[own[path]] = text
            elif base is not None and path in base:
                own[path] = REMOVED
            else:
                own.pop(path, None)
        read = self._read
        return StoredFiles(own, lambda digest: new[digest] if digest in new else read(digest), base)

    @property
    def hashes(self) -> Mapping[str, str]:
        """The hash of each file, by its path."""
        if self._base is None:
            return self._own
        merged = {**self._base.hashes, **self._own}
        for path, digest in self._own.items():
            if digest == REMOVED:
                del merged[path]
        return merged

    def changes_from(self, other: "StoredFiles") -> dict[str, str]:
        """The hash of each file that differs, or REMOVED."""
        ours, theirs = self.hashes, other.hashes
        changes = dict(ours.items() - theirs.items())
        return changes | dict.fromkeys(theirs.keys() - ours.keys(), REMOVED)

    def each(self, function: Callable[[str], T]) -> Mapping[str, T]:
        """The function of each text, by path. A baseline's results are computed once."""
        if self._base is not None:
            results = {
                p: value for p, value in self._base.each(function).items() if p not in self._own
            }
            return results | {path: function(self[path]) for path in self._own if path in self}
        self._results = self._results or {}
        if function not in self._results:
            self._results[function] = {path: function(text) for path, text in self.items()}
        return self._results[function]

    def __getitem__(self, path: str) -> str:
        if self._base is not None and path not in self._own:
            return self._base[path]
        if (digest := self._own[path]) == REMOVED:
            raise KeyError(path)
        return self._read(digest)

    def __contains__(self, path: object) -> bool:
        if isinstance(path, str) and path in self._own:
            return self._own[path] != REMOVED
        return self._base is not None and path in self._base

    def __iter__(self) -> Iterator[str]:
        return iter(self.hashes)

    def __len__(self) -> int:
        return len(self.hashes)

    def __eq__(self, other: object) -> bool:
        if isinstance(other, StoredFiles):
            return self.hashes == other.hashes
        return isinstance(other, Mapping) and len(self) == len(other) and super().__eq__(other)

    def __repr__(self) -> str:
        return f"<files {', '.join(self)}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)
