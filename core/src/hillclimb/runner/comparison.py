"""Whether a candidate is better than the best. Nothing else decides that."""

import logging
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from statistics import median
from typing import TypeVar

from hillclimb.attempt import noise
from hillclimb.attempt.disturbance import disturbance
from hillclimb.attempt.final_figures import assess
from hillclimb.attempt.jobs import ScoreJob, WorkerContext
from hillclimb.attempt.verifier import Split
from hillclimb.history.candidate import Candidate
from hillclimb.history.events import Assessed, Estimate, Measured, Probed, Promoted
from hillclimb.history.files import Files, wellformed
from hillclimb.history.statistics import FAR, agree, spread
from hillclimb.problem.result import Measurement
from hillclimb.recorder import Recorder
from hillclimb.runner.scheduler import Scheduler, Task, wait_for

HISTORY = 40  # of the best's latest measurements
REPLICATES = 200  # numbers for each comparison, so that a seeded verifier never repeats itself
DOUBTFUL_REPEATS = 3  # a coarse score can be the same twice by chance
FIRST_RECHECK = 8  # candidates; an exact best is measured again each time that their number doubles

T = TypeVar("T")

log = logging.getLogger("hillclimb")


class Comparison:
    """What it has learned about the verifier is in the journal, as each `tell` starts afresh."""

    def __init__(self, recorder: Recorder, context: WorkerContext, scheduler: Scheduler) -> None:
        self._recorder, self._run = recorder, recorder.run
        self._context = context
        self._scheduler = scheduler
        self._searching = False
        self._announced = ""
        self._recheck_at = _next_doubling(len(self._run.finished))
        self._is_resumed = self._run.best is not None
        self._turns = 0  # that are under way
        self._is_exclusive = False
        self._turn_ended: Future[None] = Future()

    @property
    def alone(self) -> bool:
        """Whether verifiers run one at a time on each machine."""
        probe = self._run.probe
        return self._context.problem.spec.run_alone or bool(probe and probe.disturbance)

    async def prepare(self, *, searching: bool) -> None:
        """Called once the baseline is scored. `searching` is False for a command such as `tell`."""
        self._searching = searching
        if searching and (self._run.open_steps or not self._recorder.reason_to_stop()):
            self._recheck_at = 0 if self._is_resumed else self._recheck_at
            self._announce_disturbance()
            await self._in_turn(self._study_verifier)

    async def measure(self, files: Files) -> Measurement:
        """One run of the verifier, which decides nothing."""
        return await self._in_turn(lambda: self._job(partial(_once, files=files, replicate=0)))

    async def judge(self, files: Files) -> noise.Judgement:
        """Scores a solution. The judgement holds against the best as it is when this returns."""
        while True:
            await self._in_turn(self._study_verifier)
            if judgement := await self._in_turn(partial(self._judge, files)):
                return judgement

    async def settle(self) -> None:
        """After a prune: compares the new best with those that had lost only to a pruned one."""
        while unsettled := self._run.unsettled():
            self._recheck_at = 0  # the best may have been measured only once
            name, judgement = unsettled[0].candidate_id, await self.judge(unsettled[0].files)
            self._record_scores(name, judgement.measurements)
            rival = self._run.best.candidate_id if self._run.best else None
            self._recorder.record(Promoted(name, rival, judgement.promoted))

    async def changed_score(self) -> str | None:
        """Measures the baseline and the best again, and says which of their scores has changed."""
        for candidate in self._finalists():
            name, rival, scores = candidate.candidate_id, self._rival(candidate), []
            for replicate in range(5 if rival.history else 1):
                once = partial(_once, files=rival.files, replicate=replicate)
                result = await self._scheduler.run(ScoreJob(once, "validation", self.alone))
                if result.score is None:
                    return f"{name} now fails: {result.error}"
                scores.append(result.score)
            now, history = median(scores), rival.history or [rival.score]
            known = [*history, rival.score]
            margin = FAR * spread(history)
            if not (agree([now, rival.score]) or min(known) - margin <= now <= max(known) + margin):
                return f"{name} scored {rival.score!r}, and now scores {now!r}"
        return None

    async def final_figures(self) -> None:
        """Measures the best and the baseline in turn, unless their figures are still good."""
        run, finalists, config = self._run, self._finalists(), self._context.config
        noisy = config.remeasure and any(self._rival(c).history for c in finalists)
        if config.remeasure and (noisy or len(finalists) > 1):
            is_stale = noisy and run.finished_when_assessed != len(run.finished)
            if is_stale or not self._is_assessed("validation"):
                await self._assess("validation", noisy=noisy)
            figures = (run.final(candidate, "validation") for candidate in finalists)
            noisy = any(f and f.estimate and f.estimate.interval for f in figures)
        if self._context.problem.spec.holdout and not self._is_assessed("holdout"):
            await self._assess("holdout", noisy=noisy)

    async def _judge(self, files: Files) -> noise.Judgement | None:
        """None if the best changed meanwhile, and the figures cannot tell which is better."""
        run, best = self._run, self._run.best
        rival = self._rival(best) if best else None
        judgement = await self._job(
            partial(noise.judge, files=files, best=rival, rule=self._rule())
        )
        if best:
            self._record_scores(best.candidate_id, judgement.of_best)
        score, new = judgement.measurement.score, run.best
        if score is None or (new and new.candidate_id) == (best and best.candidate_id):
            return judgement
        if not judgement.promoted:  # it lost to one that the new best has beaten, if none is pruned
            return None if best and run.get(best.candidate_id).pruned else judgement
        if judgement.measurements or (new and self._rival(new).history):
            return None
        return replace(judgement, promoted=run.beats(score, new))

    async def _study_verifier(self) -> None:
        run, best = self._run, self._run.best
        if not (best and self._context.config.remeasure):
            return
        if len(run.finished) >= self._recheck_at:
            self._recheck_at = _next_doubling(len(run.finished) + 1)
            if not (rival := self._rival(best)).history:
                unused = self._rule().replicate - noise.CALIBRATION_RUNS
                recheck = partial(noise.recheck, best=rival, replicate=unused)
                self._record_scores(best.candidate_id, await self._job(recheck))
        self._announce_noise(self._rival(best))
        if self._is_exclusive and self._needs_probe():
            rival, slots = self._rival(best), self._scheduler.slots()
            probe = partial(disturbance, best=rival, slots=slots, replicate=self._rule().replicate)
            self._recorder.record(Probed(slots, bool(rival.history), await self._job(probe)))
            self._announce_disturbance()

    def _needs_probe(self) -> bool:
        """A probe says nothing of many more slots, nor of a best that has become noisy since."""
        probe, best, slots = self._run.probe, self._run.best, self._scheduler.slots()
        if self.alone or slots < 2 or not (self._searching and self._context.config.remeasure):
            return False
        if probe is None or best is None or slots >= 1.5 * probe.slots:
            return True
        return not probe.noisy and bool(self._rival(best).history)

    async def _in_turn(self, work: Callable[[], Task[T]]) -> T:
        """Verifiers run side by side only once that is known to be harmless."""

        def is_in_doubt() -> bool:
            is_known = self._run.probe or self.alone or not self._context.config.remeasure
            return self._needs_probe() or (self._run.noisy and not is_known)

        while self._turns and (self._is_exclusive or is_in_doubt()):
            await wait_for(self._turn_ended)
        self._turns, self._is_exclusive = self._turns + 1, is_in_doubt()
        try:
            return await work()
        finally:
            self._turns, self._is_exclusive = self._turns - 1, False
            ended, self._turn_ended = self._turn_ended, Future()
            ended.set_result(None)

    def _is_assessed(self, split: Split) -> bool:
        """A run that failed is tried again on a resume, as the machine may have been at fault."""
        figures = [self._run.final(candidate, split) for candidate in self._finalists()]
        return all(f and not (f.error and self._searching) for f in figures)

    async def _assess(self, split: Split, *, noisy: bool) -> None:
        finalists, is_holdout = self._finalists(), split == "holdout"
        if noisy and self._searching:
            log.info("Taking the final %s figures, which takes several runs.", split)
        task = partial(
            assess,
            finalists=[candidate.files for candidate in finalists],
            expected=[] if is_holdout else [self._rival(c).score for c in finalists],
            replicate=0 if is_holdout and not noisy else self._rule().replicate + REPLICATES,
            noisy=noisy,
        )
        figures, difference = await self._in_turn(lambda: self._job(task, split))
        best_id = finalists[0].candidate_id
        for candidate, figure in zip(finalists, figures, strict=True):
            event = partial(Assessed, candidate.candidate_id, split, beside=best_id)
            if isinstance(figure, Estimate):
                self._recorder.record(event(figure, difference=difference))
            else:
                self._recorder.record(event(error=wellformed(figure)))

    async def _job(self, task: Callable[[noise.Measure], T], split: Split = "validation") -> T:
        result: T = await self._scheduler.run(ScoreJob(task, split, self.alone))
        # A file can count without being read, as with `test -e`, or by being gone.
        pin = self._context.problem.pin
        if pin and (names := pin.in_doubt(noisy=self._run.noisy)):
            if await self.changed_score():
                raise pin.changed(names)
            pin.harmless |= names
        return result

    def _finalists(self) -> list[Candidate]:
        """The best, and then the baseline."""
        both = (self._run.best, self._run.baseline)
        return list({c.candidate_id: c for c in both if c and c.is_scored}.values())

    def _rival(self, candidate: Candidate) -> noise.Best:
        score, history = candidate.val_score or 0.0, self._run.scores(candidate, HISTORY)
        # A few pairs of a coarse score can agree by chance, so they do not make it exact.
        if not history or (len(history) >= noise.CALIBRATION_RUNS and agree([score, *history])):
            return noise.Best(candidate.files, score)
        others = self._run.journal.ranked_candidates()[1:2]
        return noise.Best(candidate.files, score, history, others[0].val_score if others else None)

    def _rule(self) -> noise.Rule:
        run = self._run
        is_sure = not run.noisy and len(run.journal.records()) > 1
        repeats = (1 if is_sure else DOUBTFUL_REPEATS) * self._context.config.remeasure
        replicate = REPLICATES * (len(run.finished) + self._turns)  # as a resumed search would too
        return noise.Rule(1 if run.higher_is_better else -1, replicate, repeats, self.alone)

    def _record_scores(self, candidate_id: str, scores: tuple[float, ...]) -> None:
        if scores:
            self._recorder.record(Measured(candidate_id, scores))

    def _announce_noise(self, best: noise.Best) -> None:
        kind = "exact" if agree(best.history) else "noisy"
        if not self._searching or self._announced in (kind, "noisy"):
            return
        self._announced = kind
        if kind == "exact":
            log.info("The verifier repeats its score exactly, so any gain can be detected.")
            return
        gain, now = self._rule().sought_gain(best.history), abs(median(best.history))
        share = f" ({100 * gain / now:.2g}%)" if gain < 0.99 * now else ""
        log.info(
            "The score is noisy, with a standard deviation of %.2g. Gains from about %.2g%s can be "
            "detected; smaller ones may be missed.",
            *(spread(best.history), gain, share),
        )

    def _announce_disturbance(self) -> None:
        if self._run.probe and (finding := self._run.probe.disturbance):
            log.warning("Verifiers run one at a time, because they disturb each other: %s", finding)


def _once(measure: noise.Measure, files: Files, replicate: int) -> Measurement:
    return measure(files, replicate)


def _next_doubling(candidates: int) -> int:
    return max(FIRST_RECHECK, 1 << (candidates - 1).bit_length())
