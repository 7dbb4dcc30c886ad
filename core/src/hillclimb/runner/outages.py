"""Notices when the agent or the verifier is broken, so that no money and no blame is wasted."""

from collections import Counter, defaultdict

from hillclimb.attempt.jobs import WorkerContext
from hillclimb.errors import HillclimbError
from hillclimb.history.candidate import Candidate
from hillclimb.history.events import Excused
from hillclimb.problem.result import Measurement
from hillclimb.recorder import Recorder
from hillclimb.runner.comparison import Comparison

# Each of these counts attempts in a row.
MAX_WASTED_CALLS = 10
MAX_PAID_REPEATS = 5
FAILURES_BEFORE_CHECK = 3  # and twice as many before each further check
MAX_EQUAL_FAILURES = 10  # where nothing has ever passed, so that there is nothing to check with

CHECK_TRIES = 3  # so that a verifier which fails now and then does not count as broken


class Outages:
    def __init__(self, recorder: Recorder, context: WorkerContext, comparison: Comparison) -> None:
        self._recorder, self._run = recorder, recorder.run
        self._context = context
        self._comparison = comparison
        self._wasted: defaultdict[str | None, list[Candidate]] = defaultdict(list)  # by agent
        self._declines: Counter[str | None] = Counter()  # by agent, since any last answered
        self._any_answer = False
        self._failures: dict[str, Measurement] = {}  # since the verifier last gave a score
        self._unchecked: list[str] = []  # those since it last passed a check
        self._next_check = FAILURES_BEFORE_CHECK

    def agent_failed(self, candidate: Candidate, *, declined: bool = False) -> None:
        """Raises once the agent counts as broken, or all of several agents keep declining."""
        if declined and len(agents := self._context.agents) > 1:
            self._excuse([candidate])
            self._declines[candidate.agent] += 1
            if all(self._declines[name] >= MAX_WASTED_CALLS for name in agents):
                raise HillclimbError(
                    f"No agent has anything left to try. {candidate.error}\nResume with another."
                )
            return
        wasted = self._wasted[candidate.agent]
        wasted.append(candidate)
        if len(wasted) == MAX_WASTED_CALLS:
            raise self._agent_is_broken(wasted)

    def agent_answered(self, candidate: Candidate) -> None:
        """Raises if the agent keeps changing nothing."""
        self._any_answer = True
        self._declines.clear()
        agent, wasted = self._context.agents.get(candidate.agent or ""), self._wasted
        start = self._run.start_of(candidate)
        is_unchanged = candidate.code_hash in ("", start and start.code_hash)
        is_paid = bool(agent and agent.paid)
        if candidate.status != "abandoned" or not (is_unchanged or is_paid):
            wasted.pop(candidate.agent, None)
            return
        (streak := wasted[candidate.agent]).append(candidate)
        if len(streak) == (MAX_PAID_REPEATS if is_paid else MAX_WASTED_CALLS):
            raise self._stop_for(
                streak, "changed nothing", "`hillclimb show RUN ID` has its words."
            )

    def excuse_failed_calls(self) -> None:
        """Called when a call works: those that failed before it must not count against a parent.

        A parent is excused only once in a row, since the agent may be unable to work on that one.
        """
        run = self._run
        failed = [c for c in map(run.get, run.failed_calls) if c.parent_id]
        if not failed:
            return
        earlier = (run.candidates[position] for position in run.finished)
        last_child = {c.parent_id: c.candidate_id for c in earlier if c not in failed}
        self._excuse([c for c in failed if last_child.get(c.parent_id) not in run.excused])

    async def verifier_answered(self, candidate_id: str, result: Measurement) -> None:
        """Raises if the verifier is broken, before the failure is recorded against a candidate."""
        if result.error is None:
            self._failures, self._unchecked, self._next_check = {}, [], FAILURES_BEFORE_CHECK
            return
        self._failures[candidate_id] = result
        self._unchecked.append(candidate_id)
        if len(self._failures) >= self._next_check:
            await self._check_verifier()
            self._next_check = 2 * len(self._failures)

    async def check_at_end(self) -> None:
        """Raises if the search came to its end in an outage."""
        if self._wasted and not self._any_answer:
            raise self._agent_is_broken(max(self._wasted.values(), key=len))
        if len(self._unchecked) > 1:
            await self._check_verifier()

    async def _check_verifier(self) -> None:
        known_good = self._run.baseline or self._run.best
        if not (known_good and known_good.is_scored):
            return self._stop_if_all_fail_alike()
        suspects = list(self._unchecked)
        for _ in range(CHECK_TRIES):
            if (result := await self._comparison.measure(known_good.files)).error is None:
                self._unchecked = [name for name in self._unchecked if name not in suspects]
                return None
        self._recorder.reopen([n for n in self._unchecked if self._run.get(n).status == "failing"])
        raise HillclimbError(
            f"The verifier is broken: {known_good.candidate_id} passed before, and now fails too. "
            f"{result.error}\n{result.feedback}".rstrip()
            + "\nCure that, and resume: the candidates that it failed are kept, and scored then."
        )

    def _stop_if_all_fail_alike(self) -> None:
        errors = [failure.error for failure in self._failures.values()][-MAX_EQUAL_FAILURES:]
        if len(errors) == MAX_EQUAL_FAILURES and len(set(errors)) == 1:
            raise HillclimbError(
                f"No candidate has passed, and the last {len(errors)} failed in the same way. "
                f"{errors[0]}\nTry the verifier with `hillclimb verify PROBLEM SOLUTION`, or give "
                f"the problem a baseline that passes."
            )

    def _agent_is_broken(self, wasted: list[Candidate]) -> HillclimbError:
        return self._stop_for(wasted, "all failed", "")

    def _stop_for(self, wasted: list[Candidate], what: str, advice: str) -> HillclimbError:
        self._excuse(wasted)
        return HillclimbError(
            f"The agent's last {len(wasted)} calls {what}. {wasted[-1].error} {advice}".rstrip()
            + "\nCure that, and resume, with a larger budget if need be."
        )

    def _excuse(self, candidates: list[Candidate]) -> None:
        if names := [c.candidate_id for c in candidates if c.candidate_id not in self._run.excused]:
            self._recorder.record(Excused(tuple(names)))
