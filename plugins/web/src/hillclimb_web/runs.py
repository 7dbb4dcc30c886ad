"""The runs on one page, and the data that the page opens with."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from hillclimb.errors import ConfigError
from hillclimb.history.files import wellformed
from hillclimb.sdk import RunGroup, RunReader
from hillclimb_web.curves import overlay, spent_by
from hillclimb_web.texts import Texts


class _Entry(NamedTuple):
    reader: RunReader
    name: str
    label: str | None  # in a comparison


class Runs:
    """Run folders, and `compare` folders with all the runs that they hold."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self.texts = Texts()
        self._paths = [path.resolve() for path in paths]
        self._entries: dict[Path, _Entry] = {}
        self.refresh()

    @property
    def readers(self) -> list[RunReader]:
        return [entry.reader for entry in self._entries.values()]

    def refresh(self) -> bool:
        """Takes in new lines and new runs, and says whether there were any."""
        changes = [reader.refresh() for reader in self.readers]
        for folder, name, label in self._folders():
            if folder not in self._entries:
                reader = RunReader(folder)
                self._check_comparable(reader)
                self._entries[folder] = _Entry(reader, name, label)
                changes.append(True)
        return any(changes)

    def data(self) -> dict[str, Any]:
        runs = [reader.run for reader in self.readers]
        labels = [entry.label for entry in self._entries.values()]
        problems = [run.problem for run in runs if run.problem]
        names = [problem.name for problem in problems] or [path.name for path in self._paths]
        return {
            "title": wellformed(", ".join(dict.fromkeys(names))),
            "metric": problems[0].metric if problems else "score",
            "higher_is_better": runs[0].higher_is_better,
            "references": list(problems[0].reference_lines.items()) if problems else [],
            "runs": [self._run(entry) for entry in self._entries.values()],
            "groups": overlay(runs, labels) if len(runs) > 1 else [],
            "conclusion": self._conclusion(),
        }

    def _run(self, entry: _Entry) -> dict[str, Any]:
        reader = entry.reader
        run = reader.run
        config: dict[str, Any] = run.config
        candidates = run.candidates
        views, notes = reader.panels()
        return {
            "name": entry.name,
            "summary": reader.summary() | {"run_dir": None},
            "description": reader.describe(),
            "selector": config.get("climber", {}).get("selector_policy"),
            "agent": run.problem and config.get("agent"),
            "seed": config.get("seed"),
            "panels": views,
            "notes": notes,
            "finished": run.finished,
            # By column, which compresses to a fraction of the same by row.
            "candidates": {
                "id": [c.candidate_id for c in candidates],
                "parent": [c.parent_id for c in candidates],
                "inspirations": [c.inspiration_ids for c in candidates],
                "operator": [c.operator for c in candidates],
                "status": [c.status for c in candidates],
                "score": [c.val_score for c in candidates],
                "promoted": [c.promoted for c in candidates],
                "price": [c.usage.cost_usd for c in candidates],
                "facts": [self.texts.facts(reader, c) for c in candidates],
                **spent_by(run),
            },
        }

    def _folders(self) -> Iterator[tuple[Path, str, str | None]]:
        """Each run, a name that gives away little of its path, and its label in a comparison."""
        for path in self._paths:
            group = RunGroup.at(path)
            found: Mapping[Path, str | None] = group.runs() if group else {path: None}
            if not found:
                raise ConfigError(f"No run of the comparison {path} has begun. Try again soon.")
            for folder, label in found.items():
                name = wellformed(str(folder.relative_to(path.parent)))
                taken = any(name == entry.name for entry in self._entries.values())
                yield folder, wellformed(f"{path.parent.name}/{name}") if taken else name, label

    def _conclusion(self) -> str | None:
        """What `compare` concluded, once the one comparison on this page is over."""
        group = RunGroup.at(self._paths[0]) if len(self._paths) == 1 else None
        return group.summary()["verdict"] if group else None

    def _check_comparable(self, new: RunReader) -> None:
        for old in self.readers:
            metrics = {run.problem.metric for run in (old.run, new.run) if run.problem}
            if len(metrics) > 1 or old.run.higher_is_better != new.run.higher_is_better:
                raise ConfigError(
                    f"{old.run_dir} and {new.run_dir} differ in their metric or its direction, so "
                    f"they cannot share a chart. Make a page for each."
                )
