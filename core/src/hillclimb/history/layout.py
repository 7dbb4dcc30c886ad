"""Where a run keeps what is not in its journal. The journal alone is enough to go on."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from hillclimb.errors import JournalError

JOURNAL = "journal.jsonl"
COMPARISON = "compare.json"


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

    def discard(self) -> None:
        """Removes a run that never got as far as its baseline."""
        (self.path / JOURNAL).unlink()
        with suppress(OSError):  # something else has been put there meanwhile
            self.path.rmdir()


class Comparison(msgspec.Struct, frozen=True):
    """`compare.json`: what a comparison's folder is to hold."""

    problem: str
    selectors: tuple[str, ...]  # the others are compared with the first
    seeds: tuple[int, ...]
    config: dict[str, Any]

    @classmethod
    def at(cls, folder: Path) -> "Comparison | None":
        path = folder / COMPARISON
        try:
            return msgspec.json.decode(path.read_bytes(), type=cls) if path.is_file() else None
        except ValueError as error:
            raise JournalError(
                f"{path} is damaged ({error}). The runs beside it still open one by one."
            ) from None

    def write(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        draft = folder / f"{COMPARISON}.new"
        draft.write_bytes(msgspec.json.encode(self))
        draft.replace(folder / COMPARISON)

    @property
    def labels(self) -> list[str]:
        """The selectors' ids; one that is named twice gets a number."""
        return [
            f"{name}-{repeats + 1}" if (repeats := self.selectors[:place].count(name)) else name
            for place, name in enumerate(self.selectors)
        ]

    @staticmethod
    def run_dir(folder: Path, label: str, seed: int) -> Path:
        return folder / label / f"seed-{seed}"
