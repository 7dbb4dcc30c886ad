"""The pinned problem: all the scores of a run come from the same verifier and data.

Nothing is copied. Each file is hashed once, and after each measurement its status is looked at.
Users keep notes, logs and reports in a problem's folder too, so a file that has changed there is
watched, and stops the search only if the verifier reads it.
"""

import os
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple, TypeVar

from hillclimb.errors import ConfigError, HillclimbError
from hillclimb.history.events import ProblemRecord
from hillclimb.history.layout import RUNS
from hillclimb.problem.digests import Digests, Stamp
from hillclimb.problem.folder import Problem, load_problem
from hillclimb.problem.inputs import inputs, roots_of
from hillclimb.problem.reads import files_read

T = TypeVar("T")

_NOTES = (".log", ".html", "nohup.out")
_NOT_DATA = ("", ".py", ".sh", ".md", ".yaml", ".yml")
_MAX_TRIES = 5


class ProblemChanged(ConfigError):
    """The search stops, and the candidates in flight are scored when it is resumed."""


class _File(NamedTuple):
    path: str
    stamp: Stamp
    target: str  # of a link to a folder


class Pin:
    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._roots = roots_of(problem, problem.readable)
        self._hashes = Digests()
        self._files = files = self._scan()
        # Beyond those that their names mark as such. A baseline elsewhere may be a run's best.
        outside = (name for name in files if name.startswith("../") and problem.baseline_path)
        self._notes = {
            n for n in outside if f"{files[n].path}/".startswith(f"{problem.baseline_path}/")
        }
        self._hashes.prepare(problem.folder, [(file.path, file.stamp) for file in files.values()])
        self._digests = {name: self._digest(file) for name, file in files.items()}
        # The files that differ from the pinned ones, and that the verifier must not read.
        # Each has its path, which is empty if it was deleted.
        self.watched: dict[str, str] = {}
        self.harmless: set[str] = set()  # those that have been seen to leave the scores as they are

    def record(self, run_dir: Path, settings_files: Collection[Path] = ()) -> ProblemRecord:
        """`settings_files` may lie in the problem's folder, and be edited."""
        problem, ours = self._problem, {str(path) for path in settings_files}
        self._notes |= self._our_output()
        self._notes |= {name for name, file in self._files.items() if file.path in ours}
        return ProblemRecord(
            name=problem.name,
            source=problem.installed.name if problem.installed else str(problem.folder),
            relative_source=(
                None if problem.installed else os.path.relpath(problem.folder, run_dir.resolve())
            ),
            metric=problem.spec.metric,
            solution=problem.solution,
            baseline_score=problem.baseline_score,
            reference_lines=problem.spec.chart_baselines,
            digests={n: digest for n, digest in self._digests.items() if not self._is_note(n)},
            notes={n: digest for n, digest in self._digests.items() if self._is_note(n)},
        )

    def resume(self, record: ProblemRecord, *, accept_changes: bool = False) -> list[str]:
        """Returns the changes that are to be accepted; or else holds the problem to the record."""
        self._notes |= set(record.notes or ()) | self._our_output()
        before = record.digests | record.notes if record.notes is not None else self._old(record)
        now = self._digests
        changed = sorted(name for name in before | now if before.get(name) != now.get(name))
        if accept_changes:
            return changed
        self._digests = before
        self._watch(changed, self._files, may_be_edited=lambda name: False)
        return []

    def guard(self, measure: Callable[[], T]) -> T:
        """What `measure` gives with the pinned files. Raises ProblemChanged if it needs others.

        A measurement during which a file changed is repeated, this time with that file watched.
        So is one during which a watched file was read, since the reader may have been an editor.
        """
        earlier: set[str] = set()
        for _ in range(_MAX_TRIES):
            before, watched, error = self._files, self.watched, None
            with files_read(watched.values()) as paths:
                try:
                    result = measure()
                except (HillclimbError, OSError) as raised:
                    error = raised
            read = {name for name, path in watched.items() if path in paths}
            if read & earlier:
                raise self.changed(read & earlier)
            unseen = self._look(before, watched)
            earlier = read | (earlier & unseen)
            if not (read or unseen):
                if error:
                    raise error
                return result
        raise self.changed(read | unseen)

    def in_doubt(self, *, noisy: bool) -> set[str]:
        """The watched files and folders that might decide a score without being read.

        A deleted log may have been an input. That a file's mere presence or size counts is too
        unlikely to risk the false alarm that a `noisy` score could give.
        """
        deleted = {name for name, path in self.watched.items() if not path}
        names = (n for n in self.watched if not (noisy or self._is_note(n) or n.endswith(".md")))
        return (deleted | {_top_folder(name) or name for name in names}) - self.harmless

    def _look(self, before: Mapping[str, _File], watched: Mapping[str, str]) -> set[str]:
        """Brings `watched` up to date. Returns the files whose change a watch has not covered."""
        files = self._scan()
        if files == before:
            return set()
        changed = [name for name in {**self._digests, **files} if self._differs(name, files)]
        self._watch(changed, files, self._is_loose)
        self._files = files
        watched_folders = {_top_folder(name) for name in watched} - {""}

        def is_covered(name: str, file: _File) -> bool:
            if name not in self._digests and _top_folder(name) in watched_folders:
                return True
            is_same_file = name in before and before[name].stamp.inode == file.stamp.inode
            return bool(watched.get(name)) and (is_same_file or self._is_note(name))

        touched = (name for name, file in files.items() if file != before.get(name))
        return {name for name in touched if not is_covered(name, files[name])} - self._our_output()

    def _differs(self, name: str, files: Mapping[str, _File]) -> bool:
        if name not in files or name not in self._digests:
            return True
        if files[name] == self._files.get(name):
            return name in self.watched
        is_growing = name in self.watched and self._is_note(name)  # not worth hashing each time
        return is_growing or self._digest(files[name]) != self._digests[name]

    def _watch(
        self, changed: list[str], files: Mapping[str, _File], may_be_edited: Callable[[str], bool]
    ) -> None:
        """Raises for a change that could alter a score even if the file is never read."""
        # A verifier may count the files in a folder, or those of a kind.
        kinds = {_kind(name) for name in self._digests if not self._is_note(name)} - {*_NOT_DATA}

        def can_watch(name: str) -> bool:
            if self._is_note(name):
                return True
            if name not in self._digests:
                return _kind(name) not in kinds
            return name in files and not files[name].target and may_be_edited(name)

        if refused := [name for name in changed if not can_watch(name)]:
            raise self.changed(refused)
        ours = self._our_output()
        self.watched = {n: files[n].path if n in files else "" for n in changed if n not in ours}

    def _is_note(self, name: str) -> bool:
        return name in self._notes or ("/" not in name and name.endswith(_NOTES))

    def _is_loose(self, name: str) -> bool:
        """Whether it lies beside the verifier or in the baseline, and so not among the data."""
        return "/" not in name or PurePosixPath(name).is_relative_to(
            f"{self._problem.spec.baseline}"
        )

    def _our_output(self) -> set[str]:
        """As with `hillclimb run . --json > result.json`."""
        names: set[str] = set()
        for stream in (1, 2):
            with suppress(OSError):
                output = os.fstat(stream)
                same = (n for n, file in self._files.items() if file.stamp.inode == output.st_ino)
                paths = {name: Path(self._files[name].path) for name in same}
                names |= {n for n, path in paths.items() if os.path.samestat(path.stat(), output)}
        return names

    def _old(self, record: ProblemRecord) -> dict[str, str]:
        """Format 1 left out notes, hidden folders and data behind links. They count as now."""
        folder, old = self._problem.folder, dict(record.digests)
        for above in set(self._problem.paths()) & set(folder.parents):  # as with `data_dir: ..`
            old = {os.path.relpath(above / n.split("/", 2)[-1], folder): old[n] for n in old}
        listed = {name.rpartition("/")[0] for name in old}
        now = self._digests
        unknown = (n for n in now if self._is_note(n) or n.rpartition("/")[0] not in listed)
        dropped = (
            n for n in old if n.startswith(f"{RUNS}/") or n.endswith(("/.gitignore", "/.env"))
        )
        return {n: now[n] for n in unknown} | {n: old[n] for n in old.keys() - dropped}

    def _scan(self) -> dict[str, _File]:
        problem = self._problem
        # A format's project is a snapshot of its own making, with thousands of files.
        skip = [problem.project.folder] if problem.format and problem.project else []
        return {
            name: _File(path, Stamp.of(path), target)
            for name, path, target in inputs(problem, self._roots, skip)
            if target or name[-1:] not in ("", "/")
        }

    def _digest(self, file: _File) -> str:
        return file.target or self._hashes.of(file.path, file.stamp)

    def changed(self, names: Iterable[str]) -> ProblemChanged:
        return ProblemChanged(
            f"The problem in {self._problem.folder} has changed since this run began "
            f"({', '.join(sorted(names)[:10])}), so new scores would not compare with the old. "
            f"Restore it and resume, or score every candidate again with "
            f"`hillclimb rescore RUN --run-dir NEW`. If no score depends on the change, resume "
            f"with --accept-changes; list files that keep changing under `ignore` in problem.yaml."
        )


def _top_folder(name: str) -> str:
    return name[: name.find("/", 3 * name.startswith("../")) + 1]


def _kind(name: str) -> str:
    return _top_folder(name) or PurePosixPath(name).suffix


def recorded_problem(
    record: ProblemRecord, run_dir: Path, moved_to: str | None, overrides: Mapping[str, Any]
) -> Problem:
    """The run's problem. If both were copied or moved, it is the one that came along."""
    if moved_to or record.relative_source is None:
        return load_problem(moved_to or record.source, overrides)
    beside = run_dir.resolve() / record.relative_source
    own = [name for name in record.digests if "/" not in name]
    if any((beside / name).is_file() for name in ({"problem.yaml"} & {*own} or own)):
        return load_problem(beside, overrides)
    if not Path(record.source).is_dir():
        raise ConfigError(
            f"This run's problem is no longer at {record.source}. Say where it is with --problem."
        )
    return load_problem(record.source, overrides)
