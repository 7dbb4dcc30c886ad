"""How far a comparison has come, and its figures once it is over."""

from pathlib import Path
from typing import Any

from hillclimb.history.layout import JOURNAL, Comparison
from hillclimb.history.run import Run
from hillclimb.history.store import Reader
from hillclimb.views import comparison
from hillclimb.views.summary import stop_reason, summary
from hillclimb.views.text import number, one_line, printable

_BUDGETS = ("attempts", "time", "cost")


def begun(folder: Path, record: Comparison) -> dict[Path, str]:
    """The folders of its runs that can be read, with their labels."""
    return {
        journal.parent: label
        for label in record.labels
        for seed in record.seeds
        if (journal := record.run_dir(folder, label, seed) / JOURNAL).is_file()
        and journal.stat().st_size
    }


def is_over(record: Comparison, runs: list[Run]) -> bool:
    return sum(stop_reason(run) in _BUDGETS for run in runs) == _planned(record)


def standing(folder: Path, record: Comparison) -> dict[str, Any]:
    """What `compare` printed or, with no verdict yet, the summary of each run that has begun."""
    readers = [Reader(run_dir) for run_dir in begun(folder, record)]
    if is_over(record, [reader.run for reader in readers]):
        return comparison.comparison(folder, record)
    return {
        "run_dir": str(folder.absolute()),
        "verdict": None,
        "planned_runs": _planned(record),
        "runs": [summary(reader.run, reader.run_dir) for reader in readers],
    }


def describe(figures: dict[str, Any]) -> str:
    if figures["verdict"]:
        return comparison.describe(figures)
    done = sum(run["stop_reason"] in _BUDGETS for run in figures["runs"])
    lines = [f"{done} of {figures['planned_runs']} runs are done, so there is no verdict yet."]
    for run in figures["runs"]:
        reason = run["stop_reason"] or "still going, or ready to resume"
        lines.append(
            f"  {'/'.join(Path(run['run_dir']).parts[-2:])}: attempts {run['attempts']}, best "
            f"{number(run['best_score'])}, {'done' if reason in _BUDGETS else one_line(reason)}"
        )
    return printable("\n".join(lines))


def _planned(record: Comparison) -> int:
    return len(record.labels) * len(record.seeds)
