"""A run's events in memory, or in `journal.jsonl` with one writer and any number of readers."""

import fcntl
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from time import monotonic, sleep
from weakref import WeakSet, finalize

import msgspec

from hillclimb.errors import ConfigError, JournalError, RunLocked
from hillclimb.history import events
from hillclimb.history.files import (
    REMOVED,
    Files,
    StoredFiles,
    as_edit,
    as_event,
    stays_inside,
    text_hash,
    text_of,
)
from hillclimb.history.layout import JOURNAL
from hillclimb.history.run import Run

_LONG_TEXT = 100_000  # characters
_RECENT_CHARACTERS = 48_000_000

_WITH_CODE = (events.Told, events.Written, events.Added, events.Reopened)
_encoder = msgspec.json.Encoder()
_decoder: msgspec.json.Decoder[events.AnyEvent] = msgspec.json.Decoder(events.AnyEvent)


class Store:
    """A run whose new events are kept in memory only."""

    run_dir: Path | None = None

    def __init__(self, started: events.Started) -> None:
        # A file's text, or the offset and length of its line.
        self._files: dict[str, str | tuple[int, int]] = {}
        self._recent: dict[str, str] = {}  # long texts, the last one used first
        self.run = Run(started, self._read_file)

    def append(self, batch: Sequence[events.AnyEvent], *, sync: bool = True) -> None:
        for event in batch:
            if isinstance(event, events.File):
                self._files[event.hash] = text_of(event, self._read_file)
            else:
                self.run.apply(event)

    def new_code(
        self, files: Files, fingerprint: str | None
    ) -> tuple[events.Code, list[events.File]]:
        """How the journal names these files, and the events for the texts that it lacks."""
        stored, base = StoredFiles.of(files), self.run.base
        changes = None if base is None else stored.changes_from(base)
        is_relative = changes is not None and len(changes) < len(stored)
        hashes = dict(sorted((changes or {} if is_relative else stored.hashes).items()))
        texts: dict[str, events.File] = {}
        for path, digest in hashes.items():
            if not stays_inside(path):
                raise ConfigError(f"{path!r} is not a relative path inside the solution.")
            if not (digest == REMOVED or digest in self._files or digest in texts):
                event = as_event(text := stored[path], digest)
                if is_relative and base and path in base:
                    event = as_edit(event, base.hashes[path], base[path])
                self._remember(digest, text)
                texts[digest] = event
        return events.Code(hashes, fingerprint, is_relative), list(texts.values())

    def close(self) -> None:
        pass

    def _read_file(self, digest: str) -> str:
        if isinstance(place := self._files[digest], str):
            return place
        if (text := self._recent.get(digest)) is None:
            text = self._read_line(digest, *place)
        self._remember(digest, text)
        return text

    def _remember(self, digest: str, text: str) -> None:
        """One attempt reads its parent's text and its own many times, from several threads."""
        if len(text) >= _LONG_TEXT:
            kept, room = {}, _RECENT_CHARACTERS
            for key, value in {digest: text, **self._recent}.items():
                if (room := room - len(value)) >= 0:
                    kept[key] = value
            self._recent = kept

    def _read_line(self, digest: str, offset: int, length: int) -> str:
        raise NotImplementedError


class Reader(Store):
    """A run on disk, as far as it is written. It takes no lock, and never changes the file."""

    run_dir: Path

    def __init__(self, run_dir: str | os.PathLike[str]) -> None:
        self.run_dir = Path(run_dir).absolute()
        self._path = self.run_dir / JOURNAL
        # Held until the last candidate is dropped, because code is read on demand.
        self._descriptor = _open(self._path, os.O_RDONLY)
        finalize(self, os.close, self._descriptor)
        with self._lines(0) as lines:
            first = next(lines, b"")
        super().__init__(self._header(first))
        self._end = len(first)
        self._line_count = 1
        self.refresh()

    def refresh(self) -> bool:
        """Takes in the lines written since the last call, and says whether there were any."""
        before = self._end
        with self._lines(before) as lines:
            for line in lines:
                try:
                    if not line.isspace():
                        self._take(_decoder.decode(line), len(line))
                except events.NewerFormat as newer:
                    raise self._too_new(newer.args[0]) from None
                except (ValueError, LookupError, RecursionError) as error:
                    if _is_cut_off(line, error, lines):
                        break
                    raise self._damaged(self._line_count + 1, error) from None
                self._end += len(line)
                self._line_count += line.endswith(b"\n")
        return self._end > before

    @property
    def bytes_read(self) -> int:
        """It rises whenever new lines are taken in."""
        return self._end

    @property
    def replaced(self) -> bool:
        """Whether the run has been deleted, or another has taken its folder."""
        with suppress(OSError):
            return not os.path.samestat(os.fstat(self._descriptor), self._path.stat())
        return True

    def is_locked(self) -> bool:
        """Whether a process is writing to the run now."""
        try:
            fcntl.flock(self._descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except OSError as error:
            return isinstance(error, BlockingIOError)
        fcntl.flock(self._descriptor, fcntl.LOCK_UN)
        return False

    def _take(self, event: events.AnyEvent, length: int) -> None:
        if isinstance(event, events.File):
            if event.base and (event.base not in self._files or event.hash in self._files):
                raise ValueError("it is an edit of a file that is not stored before it")
            self._files[event.hash] = (self._end, length)
            return
        if isinstance(event, _WITH_CODE):
            for path, digest in event.code.files.items():
                is_known = digest in self._files or (digest == REMOVED and event.code.relative)
                if not (is_known and stays_inside(path)):
                    raise ValueError(f"its file {path!r} is not stored in this run")
        self.run.apply(event)

    def _header(self, line: bytes) -> events.Started:
        if not line.endswith(b"\n"):
            raise ConfigError(
                f"{self.run_dir} was stopped before it recorded anything. Start it with `run`."
            )
        try:
            header = msgspec.json.decode(line.decode("utf-8-sig"), type=dict)
            version = header.get("format")
            if isinstance(version, int) and version > events.FORMAT:
                raise self._too_new(version)
            return msgspec.convert(header, events.Started)
        except (ValueError, RecursionError) as error:
            raise self._damaged(1, error) from None

    def _read_line(self, digest: str, offset: int, length: int) -> str:
        with suppress(ValueError):
            line = os.pread(self._descriptor, length, offset)
            text = text_of(msgspec.json.decode(line, type=events.File), self._read_file)
            if text_hash(text) == digest:
                return text
        number = os.pread(self._descriptor, offset, 0).count(b"\n") + 1
        raise self._damaged(number, "the code does not match its hash")

    def _too_new(self, version: int) -> JournalError:
        return JournalError(
            f"{self._path} is in run format version {version}, and this hillclimb reads up to "
            f"version {events.FORMAT}. Upgrade hillclimb to open it."
        )

    def _damaged(self, number: int, cause: object) -> JournalError:
        detail = f"it refers to the unknown {cause}" if isinstance(cause, KeyError) else cause
        return JournalError(
            f"{self._path}:{number}: line {number} is damaged ({detail}). Restore the file from "
            f"a copy, or keep only the lines before it to go on from there."
        )

    @contextmanager
    def _lines(self, offset: int) -> Iterator[Iterator[bytes]]:
        with os.fdopen(self._descriptor, "rb", 1 << 20, closefd=False) as file:
            file.seek(offset)
            yield file


class Writer(Reader):
    """The one writer of a run. Its lock dies with its process."""

    def __init__(
        self,
        run_dir: str | os.PathLike[str],
        opening: Sequence[events.Event] = (),
        wait: float = 0.5,
    ) -> None:
        """Opens a run or, given its first events, creates it.

        It waits a moment for the lock, which a reader or a short command may be holding.
        """
        self._path = Path(run_dir).absolute() / JOURNAL
        self._output = _open(self._path, os.O_RDWR | os.O_APPEND | (os.O_CREAT if opening else 0))
        self._unlock = finalize(self, os.close, self._output)
        _writers.add(self)
        try:
            self._lock(monotonic() + wait)
            if opening:
                self._create(opening)
            super().__init__(run_dir)
            os.ftruncate(self._output, self._end)  # drops a cut-off last line
            if os.pread(self._output, 1, self._end - 1) != b"\n":
                self._write(b"\n", sync=True)
                self._end += 1
        except BaseException:
            self.close()
            raise

    def append(self, batch: Sequence[events.AnyEvent], *, sync: bool = True) -> None:
        """Events are on disk before anything can act on them."""
        if not self._unlock.alive:
            raise JournalError("This search is closed. Go on with Search.open(run_dir).")
        lines = [_encoder.encode(event) + b"\n" for event in batch]
        start, applying = self._end, False
        try:
            self._write(b"".join(lines), sync=sync)
            applying = True
            for event, line in zip(batch, lines, strict=True):
                self._take(event, len(line))
                self._end += len(line)
        except BaseException as error:  # the file and the run must not part ways
            if not applying or isinstance(error, Exception):  # a full disk, or an impossible event
                with suppress(OSError):
                    os.ftruncate(self._output, start)
            if applying:
                self.close()
            raise

    def close(self) -> None:
        self._unlock()

    def _lock(self, deadline: float) -> None:
        # On the journal itself, and not through a library's lock file, as every release does.
        while True:
            try:
                return fcntl.flock(self._output, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                if monotonic() >= deadline:
                    raise RunLocked(
                        f"{self._path.parent} is locked: another search is already running in it. "
                        f"Wait for it or stop it; `show` and `watch` work meanwhile."
                    ) from None
                sleep(0.02)
            except OSError as error:
                raise ConfigError(
                    f"The file system of {self._path.parent} cannot lock files ({error.strerror}), "
                    f"so two searches could damage the run. Choose a --run-dir on a local disk."
                ) from None

    def _create(self, opening: Sequence[events.Event]) -> None:
        with self._path.open("rb") as existing:
            if existing.readline().endswith(b"\n"):
                raise ConfigError(
                    f"{self._path.parent} already holds a run. Go on with it (`hillclimb resume`, "
                    f"or Search.open), or choose another folder."
                )
        os.ftruncate(self._output, 0)
        self._write(_encoder.encode_lines(opening), sync=True)
        folder = os.open(self._path.parent, os.O_RDONLY)
        os.fsync(folder)  # or a power cut could lose the file's name
        os.close(folder)

    def _write(self, data: bytes, *, sync: bool) -> None:
        try:
            while data:
                data = data[os.write(self._output, data) :]
            if sync:
                os.fsync(self._output)
        except OSError as error:
            raise JournalError(
                f"Cannot write {self._path}: {error.strerror}. All that was recorded is safe: "
                f"free some space, then resume."
            ) from None


def _drop_inherited_locks() -> None:
    for writer in _writers:
        writer.close()


_writers: WeakSet[Writer] = WeakSet()
os.register_at_fork(after_in_child=_drop_inherited_locks)  # or a pool's workers would hold them


def _open(path: Path, flags: int) -> int:
    try:
        if flags & os.O_CREAT:
            path.parent.mkdir(parents=True, exist_ok=True)
        elif not path.is_file():
            raise ConfigError(
                f"{path.parent} is not a run: it has no {JOURNAL}. "
                f"Give the folder that `hillclimb run` printed."
            )
        return os.open(path, flags, 0o666)
    except OSError as error:
        raise ConfigError(f"Cannot use {path.parent} as a run folder: {error.strerror}.") from None


def _is_cut_off(line: bytes, error: Exception, rest: Iterator[bytes]) -> bool:
    """Only the last line can be, and then it is not JSON at all."""
    if not line.endswith(b"\n"):
        return isinstance(error, msgspec.DecodeError | UnicodeError)
    return type(error) is msgspec.DecodeError and all(later.isspace() for later in rest)
