"""What is left of the budget, and whether the search is over, by the journal alone."""

from msgspec import Struct

from hillclimb.history.events import Reserved
from hillclimb.history.run import Run


class BudgetLeft(Struct, frozen=True, gc=False):
    """Each amount is None if unlimited. Attempts in flight are already deducted."""

    attempts_left: int | None
    seconds_left: float | None
    cost_left: float | None
    fraction_left: float  # the least of the three shares

    @classmethod
    def of(cls, run: Run, *, with_reserved: bool = True) -> "BudgetLeft":
        limit = run.limit
        attempts = seconds = cost = None
        share = 1.0
        if limit.attempts is not None:
            attempts = max(0, limit.attempts - run.attempts)
            share = attempts / limit.attempts
        if limit.seconds is not None:
            seconds = max(0.0, limit.seconds - run.seconds)
            share = min(share, seconds / limit.seconds)
        if limit.cost_usd is not None:
            reserved = _reserved(run, limit.cost_usd) if with_reserved else 0.0
            # Rounded, because ten dimes add up to just under a dollar.
            cost = max(0.0, round(limit.cost_usd - (run.usage.cost_usd or 0.0) - reserved, 10))
            share = min(share, round(cost / limit.cost_usd, 10))
        return cls(attempts, seconds, cost, share)

    @property
    def spent(self) -> str | None:
        """The budget that has run out, if one has."""
        if self.attempts_left == 0:
            return "attempts"
        return "time" if self.seconds_left == 0 else "cost" if self.cost_left == 0 else None


def reason_to_stop(run: Run, *, with_reserved: bool = True) -> str | None:
    """Why no new attempt may start, if none may."""
    target, plateau = run.config.get("target"), run.config.get("plateau")
    if run.stop_requested:
        return run.stop_requested
    if target is not None and run.best and (run.best.fitness or 0.0) >= run.fitness(target):
        return "target"
    if plateau and run.journal.attempts_since_record() >= plateau:
        return "plateau"
    return BudgetLeft.of(run, with_reserved=with_reserved).spent


def _reserved(run: Run, budget: float) -> float:
    """For the calls under way. A search through ask and tell can only go by earlier calls."""
    if run.problem is None:
        return (len(run.open_steps) - len(run.written)) * (run.max_call_cost or 0.0)
    return sum(budget if r.cost_usd is None else r.cost_usd for r in run.reservations.values())


def cut_off_cost(run: Run, call: Reserved) -> float | None:
    """What a call is charged that never reported: its reservation.

    A call with no bound is charged like the costliest so far, or else all that was left.
    """
    if call.cost_usd is not None or run.max_call_cost or run.limit.cost_usd is None:
        return run.max_call_cost if call.cost_usd is None else call.cost_usd
    return max(0.0, run.limit.cost_usd - (run.usage.cost_usd or 0.0))
