"""Where a run keeps what is not in its journal. The journal alone is enough to go on."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

JOURNAL = "journal.jsonl"
RUNS = "runs"  # where runs go by default. No candidate can read a problem's folder of this name


@dataclass(frozen=True)
class RunFolder:
    path: Path

    def prompt(self, candidate_id: str) -> Path:
        return self.path / "attempts" / f"{candidate_id}.prompt.md"

    def transcript(self, candidate_id: str) -> Path:
        return self.path / "attempts" / f"{candidate_id}.transcript.txt"

    def outputs(self, candidate_id: str) -> Path:
        """The problem's `output_artifacts`, for a candidate that became the best."""
        return self.path / "outputs" / candidate_id

    @property
    def best(self) -> Path:
        """A copy of the best solution, made when the search stops."""
        return self.path / "best"

    @property
    def problem(self) -> Path:
        """The problem that `climb` makes of a scoring function."""
        return self.path / "problem"

    @property
    def work(self) -> Path:
        """The folders of attempts in flight."""
        return self.path / "work"

    @property
    def inbox(self) -> Path:
        """Commands, such as hints, that the run has not recorded yet."""
        return self.path / "inbox"

    @property
    def overview(self) -> Path:
        """A cache for `show` and `best`."""
        return self.path / "overview.json"

    def step(self, candidate_id: str) -> Path:
        """The folder in which an outside agent works."""
        return self.path / "steps" / candidate_id

    def discard(self) -> None:
        """Removes a run that never got as far as its baseline."""
        (self.path / JOURNAL).unlink()
        with suppress(OSError):  # something else has been put there meanwhile
            self.path.rmdir()


def holds_runs(folder: Path) -> bool:
    """Whether the folder is a run or a group of runs."""
    from hillclimb import registry  # which a reader of one run should not wait for

    marks = (JOURNAL, *registry.installed_ids("run_group"))
    return any(os.path.isfile(folder / mark) for mark in marks)  # noqa: PTH113 (Path's may raise)
