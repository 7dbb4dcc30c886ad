"""Whether a candidate is better than the best. Nothing else decides that."""

from math import isclose

from hillclimb.attempt.jobs import AssessJob, MeasureJob, ScoreJob, WorkerContext
from hillclimb.attempt.noise import Verdict
from hillclimb.attempt.verifier import Split
from hillclimb.history.candidate import Candidate
from hillclimb.history.events import Promoted
from hillclimb.history.files import Files
from hillclimb.history.statistics import interval
from hillclimb.problem.result import Measurement
from hillclimb.runner.scheduler import Scheduler
from hillclimb.search import Search


class Comparison:
    def __init__(self, search: Search, context: WorkerContext, scheduler: Scheduler) -> None:
        self._search, self._run = search, search.run
        self._context = context
        self._scheduler = scheduler

    async def prepare(self, *, searching: bool) -> None:
        """Called once the baseline is scored. `searching` is False for a command such as `tell`."""

    async def measure(self, files: Files) -> Measurement:
        """One run of the verifier, which decides nothing."""
        result: Measurement = await self._scheduler.run(MeasureJob(files))
        return result

    async def judge(self, files: Files) -> Verdict:
        """Scores a solution. The verdict holds against the best as it is when this returns."""
        while True:
            job = ScoreJob(files, self._run.best, *self._run.journal.ranked_candidates()[1:2])
            verdict: Verdict = await self._scheduler.run(job)
            score, best = verdict.measurement.score, self._run.best
            if score is None:
                return verdict
            same_best = (best and best.candidate_id) == (job.best and job.best.candidate_id)
            ahead = self._run.beats(score, best)
            is_noisy = verdict.measurements or (best and best.measurements)
            if same_best and is_noisy:
                return verdict
            if same_best or not ahead or (verdict.promoted and not is_noisy):
                return Verdict(verdict.measurement, ahead, verdict.measurements)

    async def settle(self) -> None:
        """After a prune: compares the new best with those that had lost only to a pruned one."""
        while unsettled := self._run.unsettled():
            won = (await self.judge(unsettled[0].files)).promoted
            best = self._run.best
            self._search.record(
                Promoted(unsettled[0].candidate_id, best.candidate_id if best else None, won)
            )

    async def changed_score(self) -> str | None:
        """Measures the baseline and the best again, and says which of their scores has changed."""
        for candidate in self._finalists():
            result, before = await self.measure(candidate.files), candidate.val_score or 0.0
            if result.score is None:
                return f"{candidate.candidate_id} now fails: {result.error}"
            low, high = interval(candidate.measurements, 1e-6) or (before, before)
            if not (low <= result.score <= high or isclose(result.score, before, rel_tol=1e-9)):
                return (
                    f"{candidate.candidate_id} scored {before!r}, and now scores {result.score!r}"
                )
        return None

    async def final_figures(self) -> None:
        for candidate in self._finalists():
            splits: list[Split] = ["validation"] if candidate.measurements else []
            splits += ["holdout"] if self._context.problem.spec.holdout else []
            for split in splits:
                if (candidate.candidate_id, split) not in self._run.assessed:
                    self._search.record(await self._scheduler.run(AssessJob(candidate, split)))

    def _finalists(self) -> list[Candidate]:
        both = (self._run.baseline, self._run.best)
        return list({c.candidate_id: c for c in both if c and c.is_scored}.values())
