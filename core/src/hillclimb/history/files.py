"""Solutions' files: each distinct text is stored once, and read when it is asked for."""

from collections.abc import Callable, Iterator, Mapping
from hashlib import sha256
from pathlib import Path
from typing import Any

from hillclimb.history.events import File

# Path to text. Bytes that are not UTF-8 appear as `surrogateescape` leaves them.
Files = Mapping[str, str]


def as_event(text: str) -> File:
    data = text.encode("utf-8", "surrogatepass")
    digest = sha256(data).hexdigest()[:32]
    return File(digest, text) if text == wellformed(text) else File(digest, data=data)


def text_of(event: File) -> str:
    return event.text or event.data.decode("utf-8", "surrogatepass")


def hash_of(hashes: Mapping[str, str]) -> str:
    """One hash for a solution, from those of its files."""
    return sha256(repr(sorted(hashes.items())).encode()).hexdigest()[:32] if hashes else ""


def stays_inside(path: str) -> bool:
    return "\0" not in path and {"", ".", ".."}.isdisjoint(path.split("/"))


def wellformed(text: str) -> str:
    """The text without lone surrogates, which neither JSON nor a terminal can carry."""
    return text if text.isascii() else text.encode("utf-8", "replace").decode()


def as_text(files: Files) -> str:
    """A solution as one text: its only file, or all of them, each under its path."""
    if len(files) == 1:
        return next(iter(files.values()))
    return "\n".join(f"==> {path} <==\n{text}" for path, text in sorted(files.items()))


def write_files(folder: Path, files: Files) -> None:
    """Byte for byte as they were read. A script, by its first line, is made executable."""
    for parent in {name.rpartition("/")[0] for name in files}:
        (folder / parent).mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        path = folder / name
        path.write_bytes(text.encode("utf-8", "surrogateescape"))
        if text.startswith("#!"):
            path.chmod(0o755)


class StoredFiles(Files):
    __slots__ = ("_read", "hashes")

    def __init__(self, hashes: Mapping[str, str], read: Callable[[str], str]) -> None:
        self.hashes = hashes
        self._read = read

    def __getitem__(self, path: str) -> str:
        return self._read(self.hashes[path])

    def __contains__(self, path: object) -> bool:
        return path in self.hashes

    def __iter__(self) -> Iterator[str]:
        return iter(self.hashes)

    def __len__(self) -> int:
        return len(self.hashes)

    def __repr__(self) -> str:
        return f"<files {', '.join(self)}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)
