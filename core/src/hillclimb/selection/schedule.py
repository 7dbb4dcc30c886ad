"""The rules that come before any selector: repair, combine, draft."""

from typing import NamedTuple

from hillclimb.history.events import Operator
from hillclimb.history.run import Run
from hillclimb.selection.budget import BudgetLeft
from hillclimb.settings.config import SelectorParams


class Duty(NamedTuple):
    operator: Operator
    reason: str
    parent_id: str | None = None
    inspiration_ids: tuple[str, ...] = ()


def due(run: Run, budget: BudgetLeft, params: SelectorParams) -> Duty | None:
    """What the schedule demands now; None leaves the choice to the selector."""
    return _repair(run, params) or _combine(run, budget, params) or _draft(run, params)


def _repair(run: Run, params: SelectorParams) -> Duty | None:
    depth = params.max_debug_depth if params.debug else 0
    newest = [(tips[-1], n) for n, tips in run.index.repairable.items() if tips and n < depth]
    if not newest:
        return None
    position, failed_fixes = max(newest)
    failure = run.index.all[position].candidate_id
    reason = f"{failure} is failing, and repairs come first: fix {failed_fixes + 1} of {depth}."
    return Duty("debug", reason, failure)


def _combine(run: Run, budget: BudgetLeft, params: SelectorParams) -> Duty | None:
    wanted = min(params.ensemble_top_k, len(run.index.combinable_hashes))
    if not (
        params.ensemble
        and budget.fraction_left <= params.ensemble_reserve_fraction
        and run.combinations < params.ensemble_max_attempts
        and wanted >= 2
    ):
        return None
    distinct: dict[str, str] = {}
    for candidate in run.journal.ranked_candidates():
        if candidate.code_hash and candidate.operator != "ensemble":
            distinct.setdefault(candidate.code_hash, candidate.candidate_id)
            if len(distinct) == wanted:
                break
    best, *others = distinct.values()
    reason = (
        f"The last {params.ensemble_reserve_fraction:.0%} of the budget has begun, so the top "
        f"{wanted} are combined: try {run.combinations + 1} of {params.ensemble_max_attempts}."
    )
    return Duty("ensemble", reason, best, tuple(others))


def _draft(run: Run, params: SelectorParams) -> Duty | None:
    standing = run.index.standing_drafts
    if standing >= params.num_drafts:
        return None
    reason = f"Draft {standing + 1} of the {params.num_drafts} that come before any is built on."
    return Duty("draft", reason)
