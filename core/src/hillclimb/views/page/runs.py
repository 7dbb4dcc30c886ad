"""The runs on one page, and the data that the page opens with."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from hillclimb.errors import ConfigError
from hillclimb.history.files import wellformed
from hillclimb.history.layout import JOURNAL
from hillclimb.history.store import Reader
from hillclimb.views.page.curves import overlay, spent_by
from hillclimb.views.page.texts import Texts
from hillclimb.views.selector import Panels
from hillclimb.views.summary import describe, summary


class Runs:
    """Run folders, and `compare` folders with all the runs that they hold."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self.texts = Texts()
        self.readers: dict[Path, Reader] = {}
        self._paths = paths
        self._names: dict[Path, str] = {}
        self._panels: dict[Path, Panels] = {}
        self.refresh()

    def refresh(self) -> bool:
        """Takes in new lines and new runs, and says whether there were any."""
        changes = [reader.refresh() for reader in self.readers.values()]
        for name, folder in self._folders():
            if folder not in self.readers:
                reader = Reader(folder)
                self._check_comparable(reader)
                self.readers[folder], self._names[folder] = reader, name
                self._panels[folder] = Panels(reader)
                changes.append(True)
        return any(changes)

    def data(self) -> dict[str, Any]:
        runs = [reader.run for reader in self.readers.values()]
        problems = [run.problem for run in runs if run.problem]
        names = [problem.name for problem in problems] or [p.resolve().name for p in self._paths]
        return {
            "title": wellformed(", ".join(dict.fromkeys(names))),
            "metric": problems[0].metric if problems else "score",
            "higher_is_better": runs[0].higher_is_better,
            "references": list(problems[0].reference_lines.items()) if problems else [],
            "runs": [self._run(folder) for folder in self.readers],
            "groups": overlay(runs) if len(runs) > 1 else [],
        }

    def _run(self, folder: Path) -> dict[str, Any]:
        reader = self.readers[folder]
        run = reader.run
        config: dict[str, Any] = run.config
        candidates = run.index.all
        views, notes = self._panels[folder].current()
        return {
            "name": wellformed(self._names[folder]),
            "summary": summary(run, None),
            "description": describe(run, None),
            "selector": config.get("climber", {}).get("selector_policy"),
            "agent": run.problem and config.get("agent"),
            "seed": config.get("seed"),
            "panels": views,
            "notes": notes,
            "finished": run.index.finished,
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

    def _folders(self) -> Iterator[tuple[str, Path]]:
        """Each run with a name that gives away no more of its path than is needed."""
        for path in map(Path.resolve, self._paths):
            journals = [] if (path / JOURNAL).exists() else path.glob(f"*/seed-*/{JOURNAL}")
            inside = [journal.parent for journal in journals if journal.stat().st_size]
            inside.sort(key=lambda folder: (folder.parent, len(folder.name), folder.name))
            for folder in inside or [path]:
                name = str(folder.relative_to(path.parent))
                taken = name in self._names.values()
                yield f"{path.parent.name}/{name}" if taken else name, folder

    def _check_comparable(self, new: Reader) -> None:
        for old in self.readers.values():
            metrics = {run.problem.metric for run in (old.run, new.run) if run.problem}
            if len(metrics) > 1 or old.run.higher_is_better != new.run.higher_is_better:
                raise ConfigError(
                    f"{old.run_dir} and {new.run_dir} differ in their metric or its direction, so "
                    f"they cannot share a chart. Make a page for each."
                )
