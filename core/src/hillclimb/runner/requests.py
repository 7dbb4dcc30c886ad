"""Obeys the commands in a run's inbox, for the process that holds the run's lock."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from time import monotonic

from hillclimb.attempt.attempt import collect_solution
from hillclimb.attempt.jobs import WorkerContext
from hillclimb.attempt.workspace import remove
from hillclimb.errors import ConfigError, HillclimbError, JournalError
from hillclimb.history import events
from hillclimb.history.events import WAITING, Outcome, Step
from hillclimb.history.files import wellformed
from hillclimb.history.layout import RunFolder
from hillclimb.problem.solution import SolutionError
from hillclimb.recorder import Recorder
from hillclimb.runner import steering
from hillclimb.runner.attempts import Attempts
from hillclimb.runner.inbox import Inbox, Request
from hillclimb.runner.run_files import copy_best, save_texts
from hillclimb.runner.scheduler import POLL_SECONDS, Scheduler


class RequestHandler:
    def __init__(
        self,
        recorder: Recorder,
        folder: RunFolder,
        context: WorkerContext,
        attempts: Attempts,
        scheduler: Scheduler,
    ) -> None:
        # In a command's process: its own request, which is the only one that it verifies.
        self.own_request: Request | None = None
        self._recorder, self._run = recorder, recorder.run
        self._folder, self._inbox = folder, Inbox(folder)
        self._context = context
        self._attempts = attempts
        self._scheduler = scheduler
        self._started: set[str] = set()
        self._verifying = False
        self._next_poll = 0.0

    def poll(self, *, force: bool = False) -> None:
        if force or monotonic() >= self._next_poll:
            self._next_poll = monotonic() + POLL_SECONDS
            for request in self._inbox.requests():
                if request.id not in self._started and self._may_start(request):
                    self._started.add(request.id)
                    self._scheduler.start(self._obey(request))

    @contextmanager
    def holding_verifier(self) -> Iterator[None]:
        """Meanwhile, requests that need the verifier wait."""
        self._verifying = True
        try:
            yield
        finally:
            self._verifying = False

    def _may_start(self, request: Request) -> bool:
        if request.kind in steering.KINDS:
            return True
        if self._scheduler.stopping or not (self._has_baseline() or self.own_request):
            return False
        if request.kind == "tell" and self._is_being_scored(request.candidate_id):
            return False
        return not request.needs_verifier or (
            not self._verifying and self.own_request in (None, request)
        )

    def _has_baseline(self) -> bool:
        return bool(self._run.finished or not self._context.problem.baseline_files)

    def _is_being_scored(self, name: str) -> bool:
        """A resumed search scores what a `tell` had saved before it was cut short."""
        with suppress(ConfigError):
            name = self._run.find(name).candidate_id
        return name in self._run.outside and name in self._attempts.in_flight

    async def _obey(self, request: Request) -> None:
        try:
            if request.kind not in steering.KINDS and not self._has_baseline():
                raise ConfigError(
                    f"This run was stopped before its baseline was scored. First run: "
                    f"hillclimb resume {self._folder.path}"
                )
            if request.kind == "ask":
                self._ask(request)
            elif request.id in self._run.requests:
                pass  # a kill came between the journal and the inbox
            elif request.needs_verifier:
                with self.holding_verifier():
                    await (self._add if request.kind == "add" else self._tell)(request)
            else:
                self._recorder.record(steering.event_for(self._run, request))
            if request.kind == "prune" and self._folder.best.exists():
                copy_best(self._folder, self._run)
        except JournalError:
            raise
        except HillclimbError as error:
            self._inbox.refuse(request, error)
        except OSError as error:  # as for a path of the user's that cannot be read
            cause = f"{str(error.filename)[:200]}: {error.strerror}."
            self._inbox.refuse(request, ConfigError(wellformed(cause)))
        self._inbox.remove(request)

    async def _add(self, request: Request) -> None:
        files = self._context.read_solution(request.text)
        if twin := self._run.by_fingerprint.get(self._attempts.fingerprint(files)):
            raise ConfigError(f"This run has that solution already, as {twin}. Nothing was added.")
        step = Step("", "baseline", "Added by the user.")
        await self._attempts.check_score_tell(step, files, request.id)

    def _ask(self, request: Request) -> None:
        """Hands a step to an outside agent, with a folder and a prompt."""
        if done := self._run.requests.get(request.id):
            assert isinstance(done, events.Asked | events.Assigned)
            step = self._run.open_steps.get(done.candidate_id)
        elif request.candidate_id:
            step = self._outside_step(request.candidate_id)
        else:
            step = self._recorder.take_step(request=request.id)
        if step is None:
            return
        if self.own_request and self._run.stopped != WAITING:
            self._recorder.stop(WAITING)
        if not (folder := self._folder.step(step.candidate_id)).exists():
            brief, draft = self._attempts.brief(step), folder.with_suffix(".new")
            prompt = str(self._context.prompt(brief))
            save_texts(self._folder, step.candidate_id, self._context.workspace.redact(prompt))
            remove(draft)
            draft.mkdir(parents=True)
            self._context.workspace.populate(draft, self._context.starting_files(brief))
            draft.rename(folder)

    async def _tell(self, request: Request) -> None:
        step = self._outside_step(request.candidate_id)
        summary = self._context.workspace.redact(request.text)
        if request.abandon:
            error = f"The agent gave it up. {summary}".strip()
            self._attempts.record_outcome(step, None, Outcome("abandoned", error=error), request.id)
        else:
            folder, start = self._folder.step(step.candidate_id), self._run.start_of(step)
            try:
                files = collect_solution(
                    self._context.workspace, folder, start.files if start else {}
                )
            except SolutionError as error:
                raise ConfigError(f"{error} Correct that in {folder}, and tell again.") from None
            if not any(text.strip() for text in files.values()):
                raise ConfigError(
                    f"{folder} holds no {self._context.problem.solution}, or an empty one. "
                    f"{step.candidate_id} stays open: write it and tell again, or give --abandon."
                )
            self._recorder.save(step, files, self._attempts.fingerprint(files), summary)
            await self._attempts.check_score_tell(step, request=request.id)
        self._remove_told_folders(but=step.candidate_id)

    def _outside_step(self, name: str) -> Step:
        candidate = self._run.find(name)
        name, folder = candidate.candidate_id, self._folder.step(candidate.candidate_id)
        if name in self._run.outside:
            return self._run.open_steps[name]
        out = f"The steps that are out: {', '.join(sorted(self._run.outside)) or 'none'}."
        if candidate.status == "pending":
            raise ConfigError(f"{name} was not handed out by `hillclimb ask`. {out}")
        keep = f" To keep later work on it, run: hillclimb add RUN {folder}" * folder.exists()
        raise ConfigError(f"{name} has been told already, and is {candidate.status}. {out}{keep}")

    def _remove_told_folders(self, *, but: str) -> None:
        """Those whose code is in the journal. The last one stays, as a shell may still be in it."""
        told = {e.candidate_id for e in self._run.requests.values() if isinstance(e, events.Told)}
        for folder in self._folder.step("").glob("*"):
            if folder.name in told and folder.name != but and self._run.get(folder.name).code_hash:
                remove(folder)
