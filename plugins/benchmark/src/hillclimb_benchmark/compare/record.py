"""The file that marks a comparison's folder."""

from pathlib import Path
from typing import Any

import msgspec

from hillclimb.sdk import JournalError

COMPARISON = "compare.json"


def has_begun(run_dir: Path) -> bool:
    """A run that was killed before its first write has not."""
    journal = run_dir / "journal.jsonl"
    return journal.is_file() and journal.stat().st_size > 0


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
