"""The cost budget. Every paid call asks the ledger before it starts, and reports afterwards."""

import os
from concurrent.futures import Future
from math import inf
from threading import Event

from hillclimb.attempt.attempt import Reservation
from hillclimb.errors import BudgetSpent, Cancelled
from hillclimb.history.events import Reserved, Spent, Usage
from hillclimb.recorder import Recorder
from hillclimb.runner.scheduler import POLL_SECONDS, Scheduler, wait_for
from hillclimb.selection.budget import BudgetLeft, cut_off_cost


class Ledger:
    """A call starts only while the spent and the reserved dollars are together under the budget.

    So only the last call to start can pass it. A reservation is in the journal before its call is
    made, and one that is never reported, as after a kill, is charged in full.
    """

    def __init__(self, recorder: Recorder, scheduler: Scheduler, cancel: Event) -> None:
        self._recorder, self._run = recorder, recorder.run
        self._scheduler = scheduler
        self._cancel = cancel
        self._about_to_call: set[str] = set()
        self._changed: Future[None] = Future()

    # For agents, from their threads

    def reserve(
        self, candidate_id: str, max_cost: float | None, overrun: float | None
    ) -> Reservation:
        answer: Future[Reservation] = Future()
        self._scheduler.start_from_thread(self._reserve(candidate_id, max_cost, overrun, answer))
        while True:
            try:
                return answer.result(POLL_SECONDS)
            except TimeoutError:
                if self._cancel.is_set() and answer.cancel():
                    raise Cancelled from None

    def report(self, candidate_id: str, usage: Usage | None, call: str | None) -> None:
        self._scheduler.start_from_thread(self._report(candidate_id, usage, call))

    # For the loop

    def expect(self, candidate_id: str) -> None:
        """This attempt is about to make a paid call."""
        self._about_to_call.add(candidate_id)

    def is_up_to_date(self) -> bool:
        """If not, a new step could be recorded and then find that the budget is spent."""
        return not (self._run.limit.cost_usd and self._about_to_call)

    def charge_cut_off_calls(self, candidate_id: str | None = None) -> None:
        """Those of one attempt that has ended, or else all."""
        self._about_to_call.discard(candidate_id or "")
        for reserved in list(self._run.reservations.values()):
            if candidate_id in (None, reserved.candidate_id):
                self._charge(reserved.candidate_id, None, reserved.call)

    async def _reserve(
        self,
        candidate_id: str,
        max_cost: float | None,
        overrun: float | None,
        answer: Future[Reservation],
    ) -> None:
        self.expect(candidate_id)
        # Calls under way may cost less than they reserved, so none is capped short for their sake.
        wanted = 0.0 if overrun is None else inf if max_cost is None else max_cost - overrun
        while (left := BudgetLeft.of(self._run).cost_left) is not None and self._run.reservations:
            if left > 0 and left >= wanted:
                break
            await wait_for(self._changed)
        self._about_to_call.discard(candidate_id)
        if not answer.set_running_or_notify_cancel():
            return None
        if left == 0:
            return answer.set_exception(BudgetSpent())
        if overrun is not None and left is not None:
            max_cost = min(left + overrun, inf if max_cost is None else max_cost)
            left = min(left, max_cost)
        call = os.urandom(6).hex()
        try:
            self._recorder.record(Reserved(candidate_id, call, max_cost))
        except BaseException:
            answer.set_exception(Cancelled())
            raise
        return answer.set_result(Reservation(call, left))

    async def _report(self, candidate_id: str, usage: Usage | None, call: str | None) -> None:
        if call is None or call in self._run.reservations:
            self._charge(candidate_id, usage, call)

    def _charge(self, candidate_id: str, usage: Usage | None, call: str | None) -> None:
        """Without `usage`, the call was cut off."""
        if usage is None:
            usage = Usage(cut_off_cost(self._run, self._run.reservations[call or ""]))
        self._recorder.record(Spent(candidate_id, usage, call))
        changed, self._changed = self._changed, Future()
        changed.set_result(None)
