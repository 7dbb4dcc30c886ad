"""Steering a run, and taking its steps from outside. A search may be going in it, or not."""

import os
from pathlib import Path
from typing import Any

from hillclimb.errors import ConfigError
from hillclimb.history import events
from hillclimb.history.files import wellformed
from hillclimb.history.layout import RunFolder
from hillclimb.redaction import Redactor
from hillclimb.runner.inbox import Request
from hillclimb.runner.send import send
from hillclimb.views.export import record
from hillclimb.views.reader import RunReader


class RunClient(RunReader):
    """Each method returns once the run has recorded it, and raises ConfigError if it is refused."""

    def hint(self, text: str) -> None:
        """Puts the text in every later prompt."""
        if not text.strip():
            raise ConfigError("The hint is empty. Give a text, or --clear to remove all hints.")
        self._send(Request("hint", text=_storable(text)))

    def clear_hints(self) -> None:
        self._send(Request("hint"))

    def prune(self, candidate_id: str, reason: str = "", *, undo: bool = False) -> list[str]:
        """Withdraws a candidate and all that comes from it. Returns the ids that this changed."""
        self.refresh()
        name = self.run.find(candidate_id).candidate_id
        before = {c.candidate_id for c in self.run.candidates if c.pruned}
        self._send(Request("prune", name, _storable(reason), undo=undo))
        after = self.run.candidates
        return [c.candidate_id for c in after if c.pruned != (c.candidate_id in before)]

    def stop(self) -> None:
        """No new attempt starts. Those in flight finish."""
        self._send(Request("stop"))

    def add(self, path: str | os.PathLike[str]) -> dict[str, Any]:
        """Verifies a solution and adds it. Returns what `tell` does."""
        event = self._send(Request("add", text=wellformed(str(Path(path).expanduser().absolute()))))
        assert isinstance(event, events.Added)
        return self._result(event.step.candidate_id)

    def ask(self, candidate_id: str = "") -> dict[str, Any] | None:
        """A new step, or None once the search is over. An id picks up a step that is out."""
        event = self._send(Request("ask", wellformed(candidate_id)))
        if isinstance(event, events.Asked | events.Assigned):
            candidate_id = event.candidate_id
        return self._step(self.run.find(candidate_id).candidate_id) if candidate_id else None

    def steps_out(self) -> list[dict[str, Any]]:
        """Those that `ask` has handed out, and that have not been told."""
        self.refresh()
        return [self._step(name) for name in self.run.open_steps if name in self.run.outside]

    def tell(
        self, candidate_id: str, summary: str = "", *, abandon: bool = False
    ) -> dict[str, Any]:
        """Verifies a step's folder. Returns its exported line, with `best_id` and `best_score`."""
        event = self._send(
            Request("tell", wellformed(candidate_id), _storable(summary), abandon=abandon)
        )
        assert isinstance(event, events.Told)
        return self._result(event.candidate_id)

    def _send(self, request: Request) -> events.AnyEvent | None:
        send(self.run_dir, request)
        self.refresh()
        return self.run.requests.get(request.id)

    def _step(self, name: str) -> dict[str, Any]:
        candidate = self.run.get(name)
        return {
            "candidate_id": name,
            "operator": candidate.operator,
            "parent_id": candidate.parent_id,
            "folder": str(RunFolder(self.run_dir.resolve()).step(name)),
            "prompt": self.prompt(name),
        }

    def _result(self, name: str) -> dict[str, Any]:
        figures = self.summary()
        return record(self.run.get(name), self.run) | {
            key: figures[key] for key in ("best_id", "best_score")
        }


def _storable(text: str) -> str:
    return wellformed(Redactor()(text.strip()))
