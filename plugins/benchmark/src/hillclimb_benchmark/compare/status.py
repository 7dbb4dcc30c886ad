"""How far a comparison has come, and its figures once it is over."""

from pathlib import Path
from typing import Any

from hillclimb.history.layout import JOURNAL
from hillclimb.history.run import Run
from hillclimb.sdk import RunGroup, open_run
from hillclimb.views.summary import stop_reason
from hillclimb.views.text import number, one_line, printable
from hillclimb_benchmark.compare import verdict
from hillclimb_benchmark.compare.record import Comparison

_BUDGETS = ("attempts", "time", "cost")


class ComparisonFolder(RunGroup):
    """The folder of a `compare`."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        record = Comparison.at(folder)
        assert record
        self._record = record

    def runs(self) -> dict[Path, str]:
        return begun(self.folder, self._record)

    def summary(self) -> dict[str, Any]:
        return standing(self.folder, self._record)

    def describe(self) -> str:
        return describe(self.summary())

    def resume(self, options: dict[str, Any]) -> None:
        from hillclimb_benchmark.compare.command import run_comparison

        record = self._record
        problem = options["problem"] or record.problem
        run_comparison(problem, list(record.selectors), len(record.seeds), self.folder, options)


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
    readers = [open_run(run_dir) for run_dir in begun(folder, record)]
    if is_over(record, [reader.run for reader in readers]):
        return verdict.comparison(folder, record)
    return {
        "run_dir": str(folder.absolute()),
        "verdict": None,
        "planned_runs": _planned(record),
        "runs": [reader.summary() for reader in readers],
    }


def describe(figures: dict[str, Any]) -> str:
    if figures["verdict"]:
        return verdict.describe(figures)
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
