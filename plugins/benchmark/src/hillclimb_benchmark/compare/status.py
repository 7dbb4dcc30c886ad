"""How far a comparison has come, and its figures once it is over."""

from pathlib import Path
from typing import Any

from hillclimb.sdk import RunGroup, one_line, open_run, printable, score_format, short_path
from hillclimb_benchmark.compare import verdict
from hillclimb_benchmark.compare.record import Comparison, has_begun

_STATES = {
    "running": "is running",
    "stopped": "was stopped",
    "killed": "was killed",
}


class ComparisonFolder(RunGroup):
    """The folder of a `compare`."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        record = Comparison.at(folder)
        assert record
        self._record = record

    def runs(self) -> dict[Path, str]:
        record = self._record
        return {
            run_dir: label
            for label in record.labels
            for seed in record.seeds
            if has_begun(run_dir := record.run_dir(self.folder, label, seed))
        }

    def summary(self) -> dict[str, Any]:
        """What `compare` printed or, with no verdict yet, the summary of each run so far."""
        readers = [open_run(run_dir) for run_dir in self.runs()]
        summaries = [reader.summary() for reader in readers]
        # After the budget was raised, a run that finished with the old one is not done.
        limits = {reader.run.limit for reader in readers}
        done = sum(
            summary["state"] == "finished" and not any(x.exceeds(reader.run.limit) for x in limits)
            for reader, summary in zip(readers, summaries, strict=True)
        )
        planned = len(self._record.labels) * len(self._record.seeds)
        if done == planned:
            return verdict.comparison(self.folder, self._record)
        states = {summary["state"] for summary in summaries}
        return {
            "run_dir": str(self.folder.absolute()),
            "state": next((state for state in _STATES if state in states), "killed"),
            "verdict": None,
            "planned_runs": planned,
            "finished_runs": done,
            "runs": summaries,
        }

    def describe(self) -> str:
        figures = self.summary()
        if figures["verdict"]:
            return verdict.describe(figures)
        lines = [
            f"The comparison {_STATES[figures['state']]}. {figures['finished_runs']} of "
            f"{figures['planned_runs']} runs are done, so there is no verdict yet."
        ]
        score = score_format(run["best_score"] for run in figures["runs"])
        for run in figures["runs"]:
            state = "done" if run["state"] == "finished" else run["state"]
            reason = f" ({one_line(run['stop_reason'])})" if state == "stopped" else ""
            lines.append(
                f"  {'/'.join(Path(run['run_dir']).parts[-2:])}: attempts {run['attempts']}, best "
                f"{score(run['best_score'])}, {state}{reason}"
            )
        if figures["state"] != "running":
            lines.append(f"To go on: hillclimb resume {short_path(self.folder)}")
        return printable("\n".join(lines))

    def resume(self, options: dict[str, Any]) -> None:
        from hillclimb_benchmark.compare.command import run_comparison

        record = self._record
        problem = options["problem"] or record.problem
        run_comparison(problem, list(record.selectors), len(record.seeds), self.folder, options)
