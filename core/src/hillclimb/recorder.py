"""Takes steps from the planner, and records in the journal what becomes of them."""

from collections.abc import Callable, Iterable
from pathlib import Path
from time import monotonic, time
from typing import Self

from msgspec.structs import replace

from hillclimb.history import events
from hillclimb.history.candidate import Candidate
from hillclimb.history.changes import gist
from hillclimb.history.events import EXTERNAL, NO_USAGE, WAITING, Code, Outcome, Step, Usage
from hillclimb.history.files import Files, wellformed
from hillclimb.history.journal import Journal
from hillclimb.history.store import Store
from hillclimb.redaction import Redactor
from hillclimb.selection.budget import reason_to_stop
from hillclimb.selection.planner import StepPlanner

MAX_SUMMARY = 200  # characters


class Recorder:
    """The loop's way to the journal, and the base of `Search`, which checks what users give it."""

    @classmethod
    def on(cls, store: Store, planner: StepPlanner, limit: events.BudgetTotals) -> Self:
        recorder = cls.__new__(cls)
        recorder._attach(store, planner, limit)
        return recorder

    def _attach(self, store: Store, planner: StepPlanner, limit: events.BudgetTotals) -> None:
        self.run = store.run
        self._store = store
        self._planner = planner
        planner.attach(store)
        self._inherited_steps = dict.fromkeys(
            self.run.open_steps
        )  # that an earlier process left open
        self._has_begun = False
        self.use_clock(monotonic)
        configured = events.Configured(planner.config.stored(), limit)
        if configured != events.Configured(self.run.config, self.run.limit):
            store.append([configured])

    @property
    def journal(self) -> Journal:
        return self.run.journal

    @property
    def best(self) -> Candidate | None:
        return self.run.best

    @property
    def run_dir(self) -> Path | None:
        return self._store.run_dir

    def use_clock(self, clock: Callable[[], float]) -> None:
        """For the time budget, which also runs while an outside agent has a step."""
        run = self.run
        is_waiting = run.outside and run.stopped == WAITING and run.seconds_at
        waited = max(0.0, time() - run.seconds_at) if is_waiting else 0.0
        self._clock, self._epoch = clock, clock() - run.seconds - waited

    def begin(self) -> None:
        if not self._has_begun:
            self.record(events.Opened(events.FORMAT, _now()))
            self._has_begun = True

    def stop(self, reason: str, error: BaseException | None = None) -> None:
        details = wellformed(Redactor()(str(error) or repr(error)))[:4000] if error else ""
        reason = "error: " + details.partition("\n")[0][:300] if error else reason
        if reason != self.run.stopped:
            self.record(events.Stopped(reason, self._seconds(), _now(), details))

    def note_waiting_time(self) -> None:
        """Decisions see only recorded time, and none is recorded while an outside agent works."""
        if self.run.stopped == WAITING and self.run.outside and self.run.limit.seconds:
            self.record(events.Stopped(WAITING, self._seconds(), _now()))

    def reason_to_stop(self) -> str | None:
        return reason_to_stop(self.run)

    def record(self, event: events.AnyEvent) -> None:
        """For a fact about the run that holds no code."""
        self._store.append([event])

    def take_step(self, *, score_only: bool = False, request: str | None = None) -> Step | None:
        """A step that was left open, or else a new one. None once the search should stop.

        `score_only` takes only steps whose code is saved. With `request`, the id of an `ask`
        command, the step goes to an outside agent.
        """
        if self.run.stop_requested:
            return None
        if self._inherited_steps and (step := self._take_inherited_step(score_only, request)):
            return step
        # What calls under way have only reserved may come back, so it keeps no outside agent out.
        if score_only or reason_to_stop(self.run, with_reserved=not request):
            return None
        decision = self._planner.decide(self.next_id(first=1))
        if isinstance(decision, str):
            self.record(events.StopRequested(decision, _now()))
            return None
        step = replace(decision, agent=EXTERNAL) if request else decision
        self.record(events.Asked(step, self._seconds(), _now(), request))
        return step

    def save(self, step: Step, files: Files, fingerprint: str | None, summary: str) -> None:
        """Records a step's code before it is scored, so that a crash cannot cost it again."""
        code, texts = self._store.new_code(files, fingerprint)
        name, seconds = step.candidate_id, self._seconds()
        start = self.run.start_of(step)
        summary = summary.strip() or gist(start.files if start else {}, files)
        written = events.Written(name, code, seconds, NO_USAGE, _now(), _one_line(summary))
        self._store.append([*texts, written])
        self._inherited_steps.pop(name, None)

    def finish(
        self,
        step: Step,
        solution: tuple[Files, str | None] | None,
        outcome: Outcome,
        *,
        usage: Usage = NO_USAGE,
        summary: str = "",
        request: str | None = None,
    ) -> Candidate:
        """Ends an open step, or adds a candidate that nobody asked for.

        `solution` is the files and their fingerprint, or None for what was saved.
        """
        name, summary = step.candidate_id or self.next_id(), _one_line(summary)
        saved, seconds = self.run.written.get(name, Code()), self._seconds()
        code, texts = self._store.new_code(*solution) if solution else (saved, [])
        event: events.Told | events.Added
        if name in self.run.open_steps:
            event = events.Told(name, code, outcome, seconds, usage, _now(), summary, request)
        else:
            step = replace(step, candidate_id=name)
            event = events.Added(step, code, outcome, seconds, _now(), summary, request)
        self._store.append([*texts, event])
        self._inherited_steps.pop(name, None)
        candidate = self.run.get(name)
        self._planner.announce(candidate)
        return candidate

    def adopt(
        self, step: Step, files: Files | None, fingerprint: str, summary: str, usage: Usage
    ) -> None:
        """Takes over a candidate of another run, as an open step that is still to be scored."""
        name = step.candidate_id
        batch: list[events.AnyEvent] = [events.Asked(step, 0.0, _now()), events.Spent(name, usage)]
        if files is not None:
            code, texts = self._store.new_code(files, fingerprint)
            batch += [*texts, events.Written(name, code, 0.0, NO_USAGE, _now(), summary)]
        self._store.append(batch, sync=False)
        self._inherited_steps[name] = None

    def reopen(self, candidate_ids: Iterable[str]) -> None:
        """These failed through no fault of their own, and a resume will score them again."""
        for name in candidate_ids:
            candidate = self.run.get(name)
            fingerprint = next((k for k, to in self.run.by_fingerprint.items() if to == name), None)
            self.record(
                events.Reopened(name, self._store.new_code(candidate.files, fingerprint)[0])
            )

    def next_id(self, *, first: int = 1) -> str:
        """c000 is kept for the baseline, so that c001 is the first attempt with or without one."""
        candidates = self.run.candidates
        number = int(candidates[-1].candidate_id[1:]) + 1 if candidates else first
        while (name := f"c{number:03d}") in self.run:
            number += 1
        return name

    def close(self) -> None:
        self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _take_inherited_step(self, score_only: bool, request: str | None) -> Step | None:
        run = self.run
        for name in self._inherited_steps:
            step, is_saved = run.open_steps[name], name in run.written
            if request and (is_saved or name in run.outside):
                continue
            # Selectors rely on a parent having finished before its child, also after `rescore`.
            is_early = any(
                other in run.open_steps for other in (step.parent_id, *step.inspiration_ids)
            )
            if is_early or (score_only and not is_saved):
                continue
            del self._inherited_steps[name]
            if run.get(name).pruned and not is_saved:
                self.finish(step, None, Outcome("abandoned", error="It was pruned unwritten."))
                return self._take_inherited_step(score_only, request)
            agents = (EXTERNAL,) if request else self._planner.agents
            changes_hands = request or name in run.outside or step.agent not in agents
            if agents and changes_hands and not is_saved:
                self.record(events.Assigned(name, agents[0], _now(), request))
            return self._without_pruned(run.open_steps[name])
        return None

    def _without_pruned(self, step: Step) -> Step:
        kept = tuple(name for name in step.inspiration_ids if not self.run.get(name).pruned)
        if kept == step.inspiration_ids:
            return step
        return replace(step, inspiration_ids=kept, prompt_context="")  # which may describe them

    def _seconds(self) -> float:
        return (self._clock() - self._epoch + 0.00005) // 0.0001 / 10_000  # `round` is slow


def _now() -> float:
    return time() // 0.001 / 1000


def _one_line(summary: str) -> str:
    if not summary:
        return ""
    line = " ".join(wellformed(summary[: 10 * MAX_SUMMARY]).split())
    return line if len(line) <= MAX_SUMMARY else line[: MAX_SUMMARY - 3] + "..."
