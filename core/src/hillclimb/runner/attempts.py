"""One attempt, from its step to its candidate."""

import logging
from collections.abc import Callable
from hashlib import sha256

from hillclimb.attempt.brief import Brief
from hillclimb.attempt.jobs import AgentResult, WorkerContext, WriteJob
from hillclimb.errors import BaselineError, BudgetSpent, WorkerLost
from hillclimb.history.candidate import Candidate
from hillclimb.history.events import BASELINE_ID, Outcome, Step
from hillclimb.history.files import Files
from hillclimb.history.layout import RunFolder
from hillclimb.history.outcome import outcome_of
from hillclimb.problem.blocks import edit_outside_blocks
from hillclimb.problem.fingerprint import fingerprint
from hillclimb.recorder import Recorder
from hillclimb.runner.comparison import Comparison
from hillclimb.runner.ledger import Ledger
from hillclimb.runner.outages import Outages
from hillclimb.runner.run_files import save_outputs, save_texts
from hillclimb.runner.scheduler import Scheduler

log = logging.getLogger("hillclimb")


class Attempts:
    def __init__(
        self, recorder: Recorder, folder: RunFolder, context: WorkerContext, scheduler: Scheduler
    ) -> None:
        self.on_finish: Callable[[Candidate], None] = lambda candidate: None
        self.ledger = context.ledger = Ledger(recorder, scheduler, context.workspace.cancel)
        self.comparison = Comparison(recorder, context, scheduler)
        self.outages = Outages(recorder, context, self.comparison)
        self._recorder, self._run = recorder, recorder.run
        self._folder = folder
        self._context = context
        self._scheduler = scheduler
        self._advice_given = {""}
        self.in_flight: set[str] = set()  # the steps that the loop has started

    async def attempt(self, step: Step) -> None:
        """Takes a step from `take_step` through writing and saving, then check, score and tell."""
        if step.candidate_id in self._run.written:  # before a resume, or by `rescore`
            await self.check_score_tell(step)
            return
        result = await self._write(step)
        if isinstance(result.stop, BudgetSpent):
            return
        if result.stop:
            raise result.stop
        if result.failure:
            outcome = Outcome("abandoned", error=result.failure, call_failed=result.call_failed)
            self.outages.agent_failed(
                self.record_outcome(step, None, outcome), declined=result.declined
            )
            return
        self.outages.excuse_failed_calls()
        self._recorder.save(step, result.files, self.fingerprint(result.files), result.summary)
        self.outages.agent_answered(await self.check_score_tell(step))

    async def check_score_tell(
        self, step: Step, files: Files | None = None, request: str | None = None
    ) -> Candidate:
        """Ends a step whose code is saved or, given `files`, adds those as a new candidate.

        `request` is the id of the command that asked for this, if one did.
        """
        solution = self._run.files(self._run.written[step.candidate_id]) if files is None else files
        if rejection := self._check(step, solution):
            return self.record_outcome(step, files, rejection, request)

        try:
            verdict = await self.comparison.judge(solution)
        except WorkerLost:
            lost = Outcome("failing", error="Each worker that scored it died.")
            return self.record_outcome(step, files, lost, request)
        result = verdict.measurement
        if result.error and step.candidate_id == BASELINE_ID:
            raise BaselineError(
                f"The baseline cannot be scored. {result.error}\n{result.feedback}".rstrip()
                + f"\n{result.advice}".rstrip()
                + "\nFix it or the verifier; `hillclimb verify PROBLEM` tries them."
            )
        if result.advice not in self._advice_given:
            self._advice_given.add(result.advice)
            log.warning("%s failed. %s", step.candidate_id or "The solution", result.advice)
        if step.operator != "baseline":
            await self.outages.verifier_answered(step.candidate_id, result)

        outcome = outcome_of(
            result.score,
            result.error,
            result.metrics,
            result.instance_scores,
            result.feedback,
            verdict.measurements,
            promoted=verdict.promoted,
            run_seconds=round(result.seconds, 3) or None,
        )
        if verdict.promoted:
            save_outputs(
                self._folder, step.candidate_id or self._recorder.next_id(), result.outputs
            )
        return self.record_outcome(step, files, outcome, request)

    def record_outcome(
        self, step: Step, files: Files | None, outcome: Outcome, request: str | None = None
    ) -> Candidate:
        code = None if files is None else (files, self.fingerprint(files))
        candidate = self._recorder.finish(step, code, outcome, request=request)
        self.on_finish(candidate)
        return candidate

    def fingerprint(self, files: Files) -> str:
        return fingerprint(files, self._context.problem.baseline_files)

    def brief(self, step: Step) -> Brief:
        agent = self._context.agents.get(step.agent or "")
        return Brief.of(step, self._run, agent.memory if agent else 0)

    async def _write(self, step: Step) -> AgentResult:
        """Has the agent write the step's code, on a worker."""
        name = step.agent or ""
        digest = sha256(f"{self._context.config.seed} {step.candidate_id}".encode()).digest()
        job = WriteJob(self.brief(step), name, int.from_bytes(digest[:7]), self.comparison.alone)
        if self._context.agents[name].paid:
            self.ledger.expect(step.candidate_id)
        try:
            result: AgentResult = await self._scheduler.run(job, retries=0)
        except WorkerLost:
            failure = "Its worker died during the agent's call, which is not repeated."
            result = AgentResult(failure=failure, call_failed=True)
        finally:
            self.ledger.charge_cut_off_calls(step.candidate_id)
        save_texts(self._folder, step.candidate_id, result.prompt, result.transcript)
        return result

    def _check(self, step: Step, files: Files) -> Outcome | None:
        """The outcome of a solution that is not worth a run of the verifier."""
        problem, saved = self._context.problem, self._run.written.get(step.candidate_id)
        if not any(text.strip() for text in files.values()):
            return Outcome("abandoned", error=f"The agent left no {problem.solution}.")
        if saved and (twin := self._run.by_fingerprint.get(saved.fingerprint or "")):
            error = f"The code is the same as that of {twin}, white space aside."
            return Outcome("abandoned", error=error)
        if step.candidate_id != BASELINE_ID and (
            violation := edit_outside_blocks(problem.baseline_files, files)
        ):
            return Outcome("failing", error=violation)
        return None
