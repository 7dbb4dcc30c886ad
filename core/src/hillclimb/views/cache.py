"""What `show` and `best` say of a large run that has ended, kept so that they need not read it."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from hillclimb import __version__
from hillclimb.history.candidate import Candidate
from hillclimb.history.files import MANY_FILES, stays_inside
from hillclimb.history.layout import JOURNAL, RunFolder
from hillclimb.history.run import Run
from hillclimb.views.summary import leading_scores, state_of, summary
from hillclimb.views.terminal import overview
from hillclimb.views.text import score_format
from hillclimb.views.verdict import Verdict, estimate

MIN_CANDIDATES = 2_000  # a smaller run is read in less time than Python takes to start


class Winner(msgspec.Struct):
    """What `best --to` says of a candidate."""

    candidate_id: str
    score: str
    warnings: tuple[str, ...]

    @classmethod
    def of(cls, run: Run, candidate: Candidate) -> "Winner":
        figure = estimate(run, candidate)
        score = score_format(leading_scores(run))(figure.score if figure else None)
        return cls(candidate.candidate_id, score, Verdict.of(run, candidate).warnings)


class Overview(msgspec.Struct):
    stamp: tuple[str, int, int]  # it holds only for this release, and the journal as it then was
    text: str
    summary: dict[str, Any]
    best: Winner | None
    best_files: dict[str, str]  # empty unless the best has only a few


def save_overview(run: Run, run_dir: Path | None) -> None:
    """Called once a search has ended. It is only a cache, so it never fails."""
    if run_dir is None or len(run.candidates) < MIN_CANDIDATES or run.open_steps or not run.stop:
        return
    state, best = state_of(run, locked=False), run.best
    is_small = best and len(best.files) <= MANY_FILES and not run.is_project
    with suppress(OSError, UnicodeError):
        cached = Overview(
            _stamp(run_dir),
            overview(run, state),
            summary(run, None, state),
            Winner.of(run, best) if best else None,
            dict(best.files) if best and is_small else {},
        )
        RunFolder(run_dir).overview.write_bytes(msgspec.json.encode(cached))


def cached_overview(run_dir: Path) -> Overview | None:
    with suppress(OSError, ValueError):
        cached = msgspec.json.decode(RunFolder(run_dir).overview.read_bytes(), type=Overview)
        if cached.stamp == _stamp(run_dir) and all(map(stays_inside, cached.best_files)):
            cached.summary["run_dir"] = str(run_dir.absolute())
            return cached
    return None


def _stamp(run_dir: Path) -> tuple[str, int, int]:
    status = (run_dir / JOURNAL).stat()
    return __version__, status.st_size, status.st_mtime_ns
