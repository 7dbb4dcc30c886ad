"""A search from start to stop: keeps the executor's slots filled, and obeys the inbox."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager

from hillclimb.attempt.executor import Executor
from hillclimb.attempt.jobs import WorkerContext
from hillclimb.attempt.workspace import remove
from hillclimb.errors import BaselineError, ConfigError, HillclimbError, WorkerLost
from hillclimb.history.candidate import Candidate
from hillclimb.history.events import BASELINE_ID, WAITING, ProblemRecord, Repinned, Step
from hillclimb.history.layout import RunFolder
from hillclimb.recorder import Recorder
from hillclimb.runner.attempts import Attempts
from hillclimb.runner.clock import ActiveClock
from hillclimb.runner.inbox import Request
from hillclimb.runner.requests import RequestHandler
from hillclimb.runner.run_files import copy_best, save_outputs
from hillclimb.runner.scheduler import Scheduler, Task

log = logging.getLogger("hillclimb")


class Runner:
    def __init__(
        self, recorder: Recorder, folder: RunFolder, context: WorkerContext, executor: Executor
    ) -> None:
        self.recorder = recorder
        self.folder = folder
        self.context = context
        # For --accept-changes: the problem as it is now, and the names of its changed files.
        self.changes: tuple[ProblemRecord, Sequence[str]] | None = None
        self._run = recorder.run
        self._is_outside = all(agent.outside for agent in context.agents.values())
        self._executor = executor
        self._scheduler = Scheduler(executor)
        self._attempts = Attempts(recorder, folder, context, self._scheduler)
        self._comparison = self._attempts.comparison
        self._requests = RequestHandler(recorder, folder, context, self._attempts, self._scheduler)
        self._settled_revision: int | None = 0  # None while comparisons are being settled

    def run(
        self, on_finish: Callable[[Candidate], None] | None = None, *, score_only: bool = False
    ) -> str:
        """Searches until a budget is spent or it is stopped, and returns the stop reason.

        With `score_only` it scores the code that is saved, and calls no agent. An error is raised
        only after the attempts in flight have been recorded.
        """
        self._attempts.on_finish = on_finish or self._attempts.on_finish
        with self._opened():
            has_ended = self._run.stopped and self._run.stopped == self.recorder.reason_to_stop()
            if self._run.open_steps or self._run.stop_requested or not has_ended:
                self.recorder.begin()
            self._warn_if_unsandboxed()
            self._run_exclusively(self._prepare())
            self._obey_waiting_commands()
            self._drive(lambda: self._start_attempts(score_only=score_only or self._is_outside))
            reason = self.recorder.reason_to_stop()
            if self._is_outside and not score_only and (not reason or self._run.outside):
                return self._stop(WAITING)
            if reason != "stopped":
                self._run_exclusively(self._conclude())
            return self._stop(reason or ("rescored" if score_only else "interrupted"))

    def serve(self, request: Request) -> None:
        """Obeys one command for a run in which no search is going."""
        with self._opened(request):
            self.recorder.note_waiting_time()
            if request.needs_verifier:
                self._warn_if_unsandboxed()
                self._run_exclusively(self._comparison.prepare(searching=False))
            self._obey_waiting_commands()
            self._run_exclusively(self._comparison.settle())
            reason = self._reason_after_command()
            if reason and reason != WAITING and not reason.startswith(("error", "interrupted")):
                self._run_exclusively(self._conclude())
            if reason and not self._scheduler.stopping:
                self.recorder.stop(reason)
            if self._run.best and (request.needs_verifier or request.kind == "prune"):
                copy_best(self.folder, self._run)
            if self._scheduler.stopping:
                raise self._scheduler.error or KeyboardInterrupt

    def _reason_after_command(self) -> str | None:
        """A `tell` can end a search, and a prune can take away the reason for which it ended."""
        before, now = self._run.stopped, self.recorder.reason_to_stop()
        if before == WAITING and (self._run.stop_requested or not self._run.outside):
            return now or WAITING
        if before in ("target", "plateau"):
            return now or (WAITING if self._is_outside else "stopped")
        return before

    @contextmanager
    def _opened(self, own_request: Request | None = None) -> Iterator[None]:
        clock = ActiveClock()
        self.recorder.use_clock(clock)
        self._requests.own_request = own_request
        with self.recorder, closing(self._executor), self._scheduler.handling_signals():
            remove(self.folder.work)  # what a killed search left
            self._attempts.ledger.charge_cut_off_calls()
            try:
                with clock.ticking():
                    with self._scheduler.recording_errors():  # or the run would look killed
                        self._executor.start(self.context)
                    yield
            finally:
                self._scheduler.cancel()
                remove(self.folder.work)

    def _warn_if_unsandboxed(self) -> None:
        if not self.context.workspace.sandboxed:
            log.warning("The sandbox is off, so candidates can do all that you can do.")

    def _obey_waiting_commands(self) -> None:
        self._drive(lambda: self._requests.poll(force=True))

    def _drive(self, start_more: Callable[[], None]) -> None:
        """Runs the coroutines until there are none, and `start_more` starts no more."""
        while True:
            with self._scheduler.recording_errors():
                self._requests.poll()
                if not self._scheduler.stopping:
                    start_more()
            if not self._scheduler.busy:
                return
            self._scheduler.step()

    def _run_exclusively(self, task: Task[None]) -> None:
        """Runs one coroutine with no verifier of a command beside it."""
        if self._scheduler.stopping:
            return task.close()
        with self._requests.holding_verifier():
            self._scheduler.start(task)
            return self._drive(lambda: None)

    async def _prepare(self) -> None:
        if self.changes:
            await self._accept_changes(*self.changes)
        if BASELINE_ID in self._run.written:  # as `rescore` leaves it
            await self._attempts.check_score_tell(self._run.open_steps[BASELINE_ID])
        elif self._run.baseline is None and (files := self.context.problem.baseline_files):
            step = Step(BASELINE_ID, "baseline", "Given, not searched for.")
            await self._attempts.check_score_tell(step, files)
        else:
            await self._try_verifier()
        await self._comparison.prepare(searching=True)
        await self._comparison.settle()

    async def _try_verifier(self) -> None:
        """Finds, before an agent is paid, a fault of the problem that would stop the search."""
        pin, known_good = self.context.problem.pin, self._run.best
        if not self._run.candidates:
            await self._comparison.measure({})
        elif pin and pin.watched and known_good and not self.recorder.reason_to_stop():
            await self._comparison.measure(known_good.files)

    async def _accept_changes(self, record: ProblemRecord, names: Sequence[str]) -> None:
        if change := await self._comparison.changed_score():
            raise ConfigError(
                f"The changes to {', '.join(names[:10])} cannot be accepted: {change}. Restore the "
                f"problem, or score every candidate again with: hillclimb rescore RUN --run-dir NEW"
            )
        self.recorder.record(Repinned(record))

    def _start_attempts(self, *, score_only: bool) -> None:
        while (
            self._is_settled()
            and len(self._attempts.in_flight) < max(1, self._executor.slots())
            and self._attempts.ledger.is_up_to_date()
            and not self._scheduler.stopping
            and (step := self.recorder.take_step(score_only=score_only))
        ):
            self._attempts.in_flight.add(step.candidate_id)
            self._scheduler.start(self._attempt(step))
            self._requests.poll()
        if not self._scheduler.busy:
            self._requests.poll(force=True)

    async def _attempt(self, step: Step) -> None:
        try:
            await self._attempts.attempt(step)
        finally:
            self._attempts.in_flight.remove(step.candidate_id)

    def _is_settled(self) -> bool:
        """After a prune, no step is decided until it is known which candidate is the best."""

        async def settle() -> None:
            self._settled_revision = None
            await self._comparison.settle()
            self._settled_revision = self._run.revision

        if self._settled_revision not in (None, self._run.revision):
            self._scheduler.start(settle())
        return self._settled_revision is not None

    async def _conclude(self) -> None:
        await self._attempts.outages.check_at_end()
        await self._comparison.settle()
        best = self._run.best
        if best and self._run.prunes and not self.folder.outputs(best.candidate_id).exists():
            # Outputs are kept only for a new best, and this one became the best through a prune.
            result = await self._comparison.measure(best.files)
            self.folder.outputs(best.candidate_id).mkdir(parents=True)
            save_outputs(self.folder, best.candidate_id, result.outputs)
        await self._comparison.final_figures()

    def _stop(self, reason: str) -> str:
        error = self._scheduler.error
        if isinstance(error, WorkerLost):
            error = HillclimbError(f"Workers keep dying: {error}")
        if isinstance(error, BaselineError) and not self._run.candidates:
            remove(self.folder.work)
            self.folder.discard()  # nothing was spent, and the same command should work next time
            raise error
        try:
            self._attempts.ledger.charge_cut_off_calls()
            reason = "interrupted" if self._scheduler.interrupted else reason
            self.recorder.stop(reason, error)
            copy_best(self.folder, self._run, self.context.problem.sample_files())
        finally:
            if error:  # if the disk is what failed, the first error is still the one to report
                raise error
        return reason
