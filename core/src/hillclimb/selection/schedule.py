"""The rules of the default schedule: repair, combine, draft."""

from typing import NamedTuple

from hillclimb.history.events import Operator
from hillclimb.selection.state import SearchState


class ScheduledStep(NamedTuple):
    """A step that the schedule takes without asking `select`."""

    operator: Operator
    reason: str
    parent_id: str | None = None
    inspiration_ids: tuple[str, ...] = ()


def repair_step(state: SearchState) -> ScheduledStep | None:
    """Repairs the newest failure that has had fewer than `max_debug_depth` fixes."""
    params = state.selector_params
    depth = params.max_debug_depth if params.debug else 0
    if (found := state.journal.newest_repairable(depth)) is None:
        return None
    failure, failed_fixes = found[0].candidate_id, found[1]
    reason = f"{failure} is failing, and repairs come first: fix {failed_fixes + 1} of {depth}."
    return ScheduledStep("debug", reason, failure)


def combination_step(state: SearchState) -> ScheduledStep | None:
    """Combines the top candidates, once the last share of the budget has begun."""
    params = state.selector_params
    if not (
        params.ensemble
        and state.budget.fraction_left <= params.ensemble_reserve_fraction
        and state.combinations < params.ensemble_max_attempts
    ):
        return None
    top = [c.candidate_id for c in state.journal.top_distinct(params.ensemble_top_k)]
    if len(top) < 2:
        return None
    reason = (
        f"The last {params.ensemble_reserve_fraction:.0%} of the budget has begun, so the top "
        f"{len(top)} are combined: try {state.combinations + 1} of {params.ensemble_max_attempts}."
    )
    return ScheduledStep("ensemble", reason, top[0], tuple(top[1:]))


def draft_step(state: SearchState) -> ScheduledStep | None:
    """Drafts until there are `num_drafts` whose families have not all failed."""
    params, live = state.selector_params, state.journal.live_drafts()
    if live >= params.num_drafts:
        return None
    reason = f"Draft {live + 1} of the {params.num_drafts} that come before any is built on."
    return ScheduledStep("draft", reason)
