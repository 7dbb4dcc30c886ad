"""The way of each attempt: ask, write, save, score, tell."""

import shutil
from collections.abc import Callable
from contextlib import closing
from functools import partial
from hashlib import sha256

from hillclimb.attempt.brief import Brief
from hillclimb.attempt.executor import Executor
from hillclimb.attempt.jobs import AgentResult, AssessJob, ScoreJob, WorkerContext, WriteJob
from hillclimb.attempt.noise import Verdict
from hillclimb.attempt.verifier import Split
from hillclimb.attempt.workspace import remove
from hillclimb.errors import BaselineError, HillclimbError
from hillclimb.history.candidate import Candidate
from hillclimb.history.events import NO_USAGE, Spent, Step, Stopped, Usage
from hillclimb.history.files import wellformed, write_files
from hillclimb.history.layout import RunFolder
from hillclimb.problem.blocks import edit_outside_blocks
from hillclimb.problem.fingerprint import fingerprint
from hillclimb.runner.in_flight import MOST_LOSSES, InFlight
from hillclimb.search import Search
from hillclimb.selection.budget import BudgetLeft

MOST_FAILED_CALLS = 10  # in a row, before the agent counts as broken


class Runner:
    def __init__(
        self, search: Search, folder: RunFolder, context: WorkerContext, executor: Executor
    ) -> None:
        self.search = search
        self.folder = folder
        self.context = context
        self._run = search.run
        self._executor = executor
        self._jobs = InFlight(executor)
        self._calls = 0
        self._unpriced_losses: list[str] = []
        self._failed_calls: list[str] = []  # since the last that worked
        self._on_finish: Callable[[Candidate], None] = lambda candidate: None

    def run(self, on_finish: Callable[[Candidate], None] | None = None) -> str:
        """Searches until the budget is spent or it is interrupted, and returns the stop reason.

        An error is raised only after the attempts in flight have been recorded.
        """
        self._on_finish = on_finish or self._on_finish
        with self.search, closing(self._executor), self._jobs.taking_signals():
            remove(self.folder.work)  # what a killed search left
            try:
                self._executor.start(self.context)
                self._drive(self._start_baseline, once=True)
                self._drive(self._start_attempts)
                self._drive(self._start_assessments, once=True)
            finally:
                self._jobs.cancel()
                remove(self.folder.work)
            return self._stop()

    def _drive(self, start: Callable[[], None], *, once: bool = False) -> None:
        started = False
        while True:
            if not (self._jobs.stopping or (once and started)):
                with self._jobs.guard():
                    start()
            started = True
            if not self._jobs:
                return
            self._jobs.wait()

    def _start_baseline(self) -> None:
        files = self.context.problem.baseline_files
        if files and self._run.baseline is None:
            self._jobs.submit(ScoreJob(files, None), self._baseline_scored, retries=MOST_LOSSES)

    def _baseline_scored(self, verdict: Verdict) -> None:
        files, result = self.context.problem.baseline_files, verdict.measurement
        if result.error:
            raise BaselineError(
                f"The baseline cannot be scored. {result.error}\n{result.feedback}".rstrip()
                + "\nFix it or the verifier; `hillclimb verify PROBLEM` tries them."
            )
        baseline = self.search.add(
            files,
            result.score,
            metrics=result.metrics,
            instance_scores=result.instance_scores,
            feedback=result.feedback,
            measurements=verdict.measurements,
            fingerprint=fingerprint(files),
        )
        self._keep_outputs(baseline.candidate_id, result.outputs)
        self._on_finish(baseline)

    def _start_attempts(self) -> None:
        while len(self._jobs) < self._slots() and not self._jobs.stopping:
            cost_left = BudgetLeft.of(self._run).cost_left
            if (step := self.search.ask()) is None:
                break
            if step.candidate_id in self._run.written:
                self._score(step)
                continue
            brief = Brief.of(step, self._run, self.context.agent.memory)
            digest = sha256(f"{self.context.config.seed} {step.candidate_id}".encode()).digest()
            if cost_left == 0:  # a step from before a resume, which has its reservation
                cost_left = self._run.max_call_cost
            job = WriteJob(brief, int.from_bytes(digest[:7]), cost_left)
            self._jobs.submit(job, partial(self._written, step), partial(self._call_lost, step))
        if not self._jobs and self._failed_calls and len(self._failed_calls) == self._calls:
            raise self._agent_is_broken()

    def _slots(self) -> int:
        """Under a cost budget, the first call goes alone: nothing can be reserved for it."""
        unpriced = self._run.limit.cost_usd and self._run.max_call_cost is None
        return 1 if unpriced and self.context.agent.paid else max(1, self._executor.slots())

    def _written(self, step: Step, writing: AgentResult) -> None:
        try:
            if writing.stop:
                if writing.usage != NO_USAGE:
                    self.search.note(Spent(step.candidate_id, writing.usage))
                raise writing.stop
            self._calls += 1
            if writing.failure:
                self._failed_calls.append(writing.failure)
                self._tell(step, error=writing.failure, abandoned=True, usage=writing.usage)
                if len(self._failed_calls) == MOST_FAILED_CALLS:
                    raise self._agent_is_broken()
            else:
                self._failed_calls.clear()
                self.search.save(step, writing.files, writing.usage, fingerprint(writing.files))
                self._score(step)
            while self._unpriced_losses and (price := self._run.max_call_cost) is not None:
                self.search.note(Spent(self._unpriced_losses.pop(), Usage(price)))
        finally:
            self._keep_texts(step.candidate_id, writing)

    def _call_lost(self, step: Step) -> None:
        error = "Its worker died during the agent's call, which is not repeated."
        if self.context.agent.paid:
            error += " It is charged as much as the dearest call, once one has a price."
            if self._run.max_call_cost is None:
                self._unpriced_losses.append(step.candidate_id)
        self._tell(step, error=error, abandoned=True, usage=Usage(self._run.max_call_cost))

    def _score(self, step: Step) -> None:
        code = self._run.written[step.candidate_id]
        files = dict(self._run.files(code))
        problem = self.context.problem
        if not any(text.strip() for text in files.values()):
            self._tell(step, error=f"The agent left no {problem.solution}.", abandoned=True)
        elif twin := self._run.by_fingerprint.get(code.fingerprint or ""):
            error = f"The code is the same as that of {twin}, white space aside."
            self._tell(step, error=error, abandoned=True)
        elif trespass := edit_outside_blocks(problem.baseline_files, files):
            self._tell(step, error=trespass)
        else:
            job = ScoreJob(files, self.search.best, *self._run.journal.ranked_candidates()[1:2])
            lost = partial(self._tell, step, error="Each worker that scored it died.")
            self._jobs.submit(job, partial(self._scored, step, job), lost, MOST_LOSSES)

    def _scored(self, step: Step, job: ScoreJob, verdict: Verdict) -> None:
        result, promoted, best = verdict.measurement, verdict.promoted, self.search.best
        if best and best is not job.best and result.score is not None:
            # Another became the best meanwhile. Only exact scores compare without a new duel.
            ahead = self._run.beats(result.score, best)
            if ahead and (verdict.measurements or best.measurements or not promoted):
                return self._score(step)
            promoted = ahead
        if promoted:
            self._keep_outputs(step.candidate_id, result.outputs)
        candidate = self.search.tell(
            step,
            score=result.score,
            error=result.error,
            metrics=result.metrics,
            instance_scores=result.instance_scores,
            feedback=result.feedback,
            measurements=verdict.measurements,
            promote=promoted,
        )
        return self._on_finish(candidate)

    def _tell(
        self, step: Step, *, error: str, abandoned: bool = False, usage: Usage = NO_USAGE
    ) -> None:
        self._on_finish(self.search.tell(step, error=error, abandoned=abandoned, usage=usage))

    def _start_assessments(self) -> None:
        finalists = {c.candidate_id: c for c in (self._run.baseline, self.search.best) if c}
        for candidate in finalists.values():
            splits: list[Split] = ["validation"] if candidate.measurements else []
            splits += ["holdout"] if self.context.problem.spec.holdout else []
            for split in splits:
                if (candidate.candidate_id, split) not in self._run.assessed:
                    job = AssessJob(candidate, split)
                    self._jobs.submit(job, self.search.note, retries=MOST_LOSSES)

    def _stop(self) -> str:
        error = self._jobs.error
        if isinstance(error, BaselineError):
            self.folder.discard()  # nothing was spent, and the same command should work next time
            raise error
        if error:
            reason = "error: " + wellformed(str(error)).partition("\n")[0][:500]
        else:
            spent = None if self._jobs.interrupted else BudgetLeft.of(self._run).spent
            reason = spent or "interrupted"
        try:
            if reason != self._run.stopped:
                self.search.note(Stopped(reason))
            if best := self.search.best:
                self._copy_best(best)
            else:
                write_files(self.folder.best, self.context.problem.sample_files())
        finally:
            if error:  # if the disk is what failed, the first error is still the one to report
                raise error
        return reason

    def _agent_is_broken(self) -> HillclimbError:
        return HillclimbError(
            f"The agent's last {len(self._failed_calls)} calls all failed. "
            f"{self._failed_calls[-1]}\nCure that, and resume, with a larger budget if need be."
        )

    def _keep_texts(self, candidate_id: str, writing: AgentResult) -> None:
        prompt = self.folder.prompt(candidate_id)
        prompt.parent.mkdir(exist_ok=True)
        prompt.write_bytes(writing.prompt.encode())
        if writing.transcript:
            with self.folder.transcript(candidate_id).open("ab") as transcript:
                transcript.write(writing.transcript.encode() + b"\n")

    def _keep_outputs(self, candidate_id: str, outputs: dict[str, bytes]) -> None:
        for name, content in outputs.items():
            self.folder.outputs(candidate_id).mkdir(parents=True, exist_ok=True)
            (self.folder.outputs(candidate_id) / name).write_bytes(content)

    def _copy_best(self, best: Candidate) -> None:
        """Replaces the copy of an earlier best, and nothing else that is there."""
        earlier = (c for c in self._run.journal.scored_candidates() if c.promoted)
        for path in {path for candidate in earlier for path in candidate.files}:
            remove(self.folder.best / path)
        if (outputs := self.folder.outputs(best.candidate_id)).is_dir():
            shutil.copytree(outputs, self.folder.best, dirs_exist_ok=True)
        write_files(self.folder.best, best.files)
