"""The runs on one page: which they are, and whether anything about them has changed."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from hillclimb.sdk import ConfigError, RunGroup, RunReader, open_run, wellformed


@dataclass(frozen=True)
class NamedRun:
    reader: RunReader
    name: str  # its path, from the folder that holds all runs on the page
    label: str | None  # in a comparison


class Runs:
    """Run folders, and `compare` folders with all the runs that they hold."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self.paths = list(dict.fromkeys(path.resolve() for path in paths))
        self._root = Path(os.path.commonpath([path.parent for path in self.paths]))
        self._runs: dict[Path, NamedRun] = {}
        self.refresh()

    def __iter__(self) -> Iterator[NamedRun]:
        return iter(self._runs.values())

    @property
    def readers(self) -> list[RunReader]:
        return [run.reader for run in self]

    def groups(self) -> dict[str, RunGroup]:
        """The folders of comparisons, by name."""
        return {self._name(path): group for path in self.paths if (group := RunGroup.at(path))}

    def refresh(self) -> object:
        """Takes in new lines and new runs, and returns a value that changes with the page."""
        self._runs = {folder: self._open(folder, label) for folder, label in self._folders()}
        mark = [(reader, reader.state, reader.bytes_read) for reader in self.readers]
        first, *others = self
        for other in others:
            if difference := _difference(first.reader, other.reader):
                raise ConfigError(
                    f"{first.name} and {other.name} cannot be compared: {difference}. Make a page "
                    f"for each, or score one by the other's problem with `hillclimb rescore`."
                )
        return mark

    def _folders(self) -> Iterator[tuple[Path, str | None]]:
        for path in self.paths:
            if (group := RunGroup.at(path)) is None:
                yield path, None
            elif begun := group.runs():
                yield from begun.items()
            else:
                raise ConfigError(f"No run of the comparison {path} has begun. Try again soon.")

    def _open(self, folder: Path, label: str | None) -> NamedRun:
        known = self._runs.get(folder)
        if known and not known.reader.replaced:
            return known
        return NamedRun(open_run(folder), self._name(folder), label)

    def _name(self, folder: Path) -> str:
        return wellformed(str(folder.relative_to(self._root)))


def _difference(one: RunReader, other: RunReader) -> str | None:
    """Why two runs' scores are not on one scale. The name of a problem's folder says nothing."""
    first, second = one.run.problem, other.run.problem
    if one.run.higher_is_better != other.run.higher_is_better:
        return "their scores improve in opposite directions"
    if first is None or second is None:
        return None if first is second else "only one of them records its problem"
    if first.metric != second.metric:
        return f"one measures {first.metric}, and the other {second.metric}"
    files = {name for name, _ in first.digests.items() ^ second.digests.items()}
    baselines = [baseline for reader in (one, other) if (baseline := reader.run.baseline)]
    if len({baseline.val_score for baseline in baselines}) == 1:
        # A loose file that only one of them had and that moved no score is a saved result.
        files -= {name for name in first.digests.keys() ^ second.digests.keys() if "/" not in name}
    if files:
        return f"their problems differ in {', '.join(sorted(files)[:5])}"
    if len({baseline.code_hash for baseline in baselines}) > 1:
        return "they start from different baselines"
    return None
