"""Reading a run from Python."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hillclimb.history.candidate import Candidate
from hillclimb.history.journal import Journal
from hillclimb.history.layout import RunFolder
from hillclimb.history.store import Reader
from hillclimb.views.export import record
from hillclimb.views.summary import State, describe, state_of, summary

if TYPE_CHECKING:
    from hillclimb.views.selector import Panels


class RunReader(Reader):
    """A run as far as it is written. It changes nothing, and does not disturb a running search."""

    _panels: "Panels | None" = None

    @property
    def journal(self) -> Journal:
        """The history as selectors see it, which leaves out pruned candidates."""
        return self.run.journal

    @property
    def candidates(self) -> list[Candidate]:
        """Every candidate, oldest first, with the unfinished and the pruned ones."""
        return list(self.run.candidates)

    @property
    def best(self) -> Candidate | None:
        return self.journal.best_candidate()

    @property
    def state(self) -> State:
        """Checks whether a search holds the run now, and takes in what it has written."""
        locked = self.is_locked()  # first, or a search that ends in between would look killed
        self.refresh()
        return state_of(self.run, locked=locked)

    def summary(self) -> dict[str, Any]:
        """What `show --json` prints."""
        return summary(self.run, self.run_dir, self.state)

    def describe(self) -> str:
        """The same in sentences, safe to print."""
        return describe(self.run, self.state)

    def record(self, candidate_id: str) -> dict[str, Any]:
        """The candidate's line of `export`."""
        return record(self.journal.get(candidate_id), self.run)

    def prompt(self, candidate_id: str) -> str | None:
        return _text(RunFolder(self.run_dir).prompt(candidate_id))

    def transcript(self, candidate_id: str) -> str | None:
        return _text(RunFolder(self.run_dir).transcript(candidate_id))

    def panels(self) -> tuple[list[dict[str, Any]], list[str]]:
        """The selector's views as plain data, and a note for each that failed."""
        from hillclimb.views.selector import Panels  # only this needs pydantic and the plugins

        self._panels = self._panels or Panels(self)
        return self._panels.current()


def open_run(run_dir: str | os.PathLike[str]) -> RunReader:
    """Opens a run for reading, whether it is going, stopped or killed."""
    return RunReader(run_dir)


def _text(path: Path) -> str | None:
    return path.read_text("utf-8", "replace") if path.is_file() else None
