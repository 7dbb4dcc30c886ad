"""What a run records of its problem, so that scores from two versions of it are never mixed."""

import os
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from hashlib import file_digest
from pathlib import Path
from typing import Any

from hillclimb.errors import ConfigError
from hillclimb.history.events import ProblemRecord
from hillclimb.history.files import wellformed
from hillclimb.history.layout import holds_runs
from hillclimb.problem.folder import Problem, load_problem

_BY_PRODUCTS = {"__pycache__", "openevolve_output"}
_EDITORS = re.compile(r"\.DS_Store$|\..*\.sw.$|.*~$")


def record_of(problem: Problem, run_dir: Path, settings_files: Collection[Path]) -> ProblemRecord:
    """`settings_files` are left out: they may lie in the problem's folder, and be edited."""
    return ProblemRecord(
        name=problem.name,
        source=problem.installed.name if problem.installed else str(problem.folder),
        relative_source=None if problem.installed else os.path.relpath(problem.folder, run_dir),
        metric=problem.spec.metric,
        solution=problem.solution,
        baseline_score=problem.baseline_score,
        reference_lines=problem.spec.chart_baselines,
        digests={
            name: _digest(path)
            for name, path in _files(problem)
            if path not in settings_files and not _is_our_output(path)
        },
    )


def recorded_problem(
    record: ProblemRecord, run_dir: Path, moved_to: str | None, overrides: Mapping[str, Any]
) -> Problem:
    """The run's problem, wherever it is now."""
    places = [Path(record.source), run_dir / (record.relative_source or "")]
    found = next((str(place) for place in places if place.is_absolute() and place.is_dir()), None)
    source = moved_to or (record.source if record.relative_source is None else found)
    if source is None:
        raise ConfigError(
            f"This run's problem is no longer at {record.source}. Say where it is with --problem."
        )
    return load_problem(source, overrides)


def changed_files(record: ProblemRecord, problem: Problem) -> list[str]:
    files = dict(_files(problem))
    # A new file beside the verifier is a note or a report; a new one among the data is not.
    inputs = {problem.data_dir, *problem.private, *problem.holdout_inputs} - {problem.folder}
    return [
        *(name for name, old in record.digests.items() if _digest(files.get(name)) != old),
        *(
            name
            for name, path in files.items()
            if name not in record.digests and not inputs.isdisjoint(path.parents)
        ),
    ]


def refuse_changes(record: ProblemRecord, problem: Problem) -> None:
    if changed := changed_files(record, problem):
        raise ConfigError(
            f"The problem in {problem.folder} has changed since this run began "
            f"({', '.join(changed[:10])}), so new scores would not compare with the old. Restore "
            f"it, or score every candidate again with `hillclimb rescore RUN --run-dir NEW`. "
            f"If no score depends on that, resume with --accept-changes."
        )


def _files(problem: Problem) -> Iterator[tuple[str, Path]]:
    """All that scoring may read, by names that stay the same when the problem is moved."""
    for root in problem.paths():
        label = Path() if root == problem.folder else Path("..", root.name)
        for path in _walk(root) if root.is_dir() else [root]:
            if not (path.parent == problem.folder and _is_a_users_note(path)):
                yield wellformed(str(label / path.relative_to(root))), path


def _walk(root: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(root):
        if parent != str(root) and ("pyvenv.cfg" in names or holds_runs(Path(parent))):
            folders.clear()
            continue
        folders[:] = sorted(f for f in folders if f[0] != "." and f not in _BY_PRODUCTS)
        yield from (Path(parent, name) for name in sorted(names) if not _EDITORS.match(name))


def _is_a_users_note(path: Path) -> bool:
    return path.name in ("nohup.out", ".env", ".gitignore") or path.suffix in (".log", ".html")


def _is_our_output(path: Path) -> bool:
    """As after `hillclimb run . --json > result.json`."""
    with suppress(OSError):
        return any(os.path.samestat(path.stat(), os.fstat(stream)) for stream in (1, 2))
    return False


def _digest(path: Path | None) -> str:
    if path is None or not path.is_file() or not os.access(path, os.R_OK):
        return ""
    with path.open("rb") as file:
        return file_digest(file, "sha256").hexdigest()[:32]
