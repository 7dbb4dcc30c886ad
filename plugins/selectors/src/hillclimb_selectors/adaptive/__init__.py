"""The selector `adaptive`. docs/choosing-a-selector.md says what each of its parts pays."""

from collections import Counter
from collections.abc import Mapping, Sequence
from heapq import nlargest, nsmallest
from math import isfinite
from sys import float_info
from typing import Any

import numpy as np
from pydantic import Field

from hillclimb.sdk import Bars, Panel, SearchState, Selection, SelectorParams, SelectorPolicy, Table

from .forest import Forest, Lineage

DRAFT_SHARE = 1 / 4  # of the budget, at most
DRAFTS_PER_RESTART = 10
PATIENCE = 8  # tries after which a candidate counts as one typical gain worse
INSPIRATIONS = 2


class Adaptive(SelectorPolicy):
    """Draft widely, then build on the best candidate less a penalty for the tries it has had.

    It learns during the search how large a gain is, whether stepping back to a worse candidate
    pays, whether inspirations help, and when an approach is used up.
    """

    class Params(SelectorParams):
        opening_drafts: int = Field(20, ge=0)
        """Drafts to start with, within a quarter of the budget; none if `num_drafts` is 0."""
        max_stale_children: int = Field(3, ge=0)
        """Pass over a parent after this many abandoned children in a row; 0 never does."""

    def __init__(self) -> None:
        self._seen = 0
        self._forest = Forest()

    def sync(self, state: SearchState) -> None:
        finished = state.journal.finished_candidates()
        for candidate in finished[self._seen :]:
            self._forest.grow(candidate)
        self._seen = len(finished)

    def select(self, state: SearchState, *, busy: frozenset[str] = frozenset()) -> Selection | None:
        forest = self._forest
        if not forest.ids or self._why_draft(state):
            return None
        restart = self._restarts(state)
        patience = self._patience(restart)
        row = self._parent(state, patience, passing_over=forest.dry if restart else set())
        if row is None:
            return None
        target, lineage = state.journal.get(forest.ids[row]), forest.lineage_of(row)
        leader = forest.leaders[0].best
        named = f"{target.candidate_id} ({target.val_score:.6g})"
        if target.fitness == leader.fitness:
            move, reason = "exploit", f"{named} has the best score"
        elif restart:
            move = "restart"
            reason = f"Gains near {leader.candidate_id} have shrunk, so {named} gets a turn"
        else:
            move = "step back"
            reason = f"Better candidates have been tried enough, so {named} gets a turn"
        inspirations = self._inspirations(lineage)
        if inspirations:
            reason += f", with ideas from {' and '.join(inspirations)}"
        note = {
            "move": move,
            "lineage": lineage.root.candidate_id,
            "tries": int(forest.tries[row]),
            "patience": round(patience, 1),
            "payoff_of_inspirations": round(forest.inspiring.ratio(), 2),
        }
        return Selection(target.candidate_id, inspirations, meta=note, reason=f"{reason}.")

    def creation_meta(self, state: SearchState) -> Mapping[str, Any]:
        why = self._why_draft(state) or "Too few candidates can be built on."
        return {"move": "draft", "why": why}

    def panels(self, state: SearchState) -> Sequence[Panel]:
        moves = Counter(
            str(candidate.climber_meta.get("move", candidate.operator))
            for candidate in state.journal.finished_candidates()
            if candidate.operator != "baseline"
        )
        busiest = nlargest(12, self._forest.lineages, key=lambda one: (one.attempts, one.record))
        columns = ["lineage", "attempts", "first score", "best", "best score", "gains"]
        rows = [_describe(lineage) for lineage in busiest]
        return [
            Bars("Attempts by move", "attempts", dict(moves.most_common())),
            Table("Attempts by lineage", columns, rows),
        ]

    def _why_draft(self, state: SearchState) -> str | None:
        """A draft's approach caps all that is built on it, so it pays to choose among many."""
        forest, wanted = self._forest, self.params.opening_drafts
        if not (wanted and self.params.num_drafts):
            return None
        drafts = len(state.journal.drafts())
        if self._restarts(state):
            wanted += DRAFTS_PER_RESTART * len(forest.dry)
            why = f"Gains near {forest.leaders[0].best.candidate_id} have shrunk, so start afresh."
        elif forest.built <= drafts:
            why = "Many approaches are drafted before one is chosen to build on."
        else:
            return None
        attempts, spent = len(state.journal) - forest.added, 1 - state.budget.fraction_left
        if spent:  # the same sum serves a budget of attempts, of time and of dollars
            wanted = min(wanted, round(DRAFT_SHARE * attempts / spent))
        return why if drafts < wanted * forest.drafts.worth else None

    def _restarts(self, state: SearchState) -> bool:
        """Others get up to half the attempts once the leader is dry, if they have time to climb."""
        forest = self._forest
        if forest.drafts.are_edits or not (forest.leaders and (leader := forest.leaders[0]).dry):
            return False
        attempts, left = len(state.journal) - forest.added, state.budget.fraction_left
        rising = next((one.attempts for one in forest.leaders if not one.dry), 0)
        in_time = attempts * left > (leader.climb - rising) * (1 - left)
        return in_time and forest.built < 2 * leader.attempts

    def _patience(self, restart: bool) -> float:
        """Shorter the more stepping back has paid, and when the leader has little left to give."""
        forest = self._forest
        patience: float = PATIENCE / forest.stepping_back.ratio() ** 0.75
        if forest.drafts.are_edits:  # most gains are tiny, so any penalty looks large beside them
            return 4 * patience
        if forest.leaders[0].slow and not restart:
            return min(patience, PATIENCE) / 3
        return patience

    def _parent(self, state: SearchState, patience: float, passing_over: set[int]) -> int | None:
        """The row with the least (typical gains behind the best) + (tries / patience) squared."""
        forest = self._forest
        count = len(forest.ids)
        tries = forest.tries[:count].copy()
        for step in state.inflight:
            if step.parent_id in forest.rows:
                tries[forest.rows[step.parent_id]] += 2  # its result cannot guide this step
        eligible = forest.abandoned_in_a_row[:count] < (self.params.max_stale_children or np.inf)
        if passing_over:
            eligible &= ~np.isin(forest.lineage_number[:count], list(passing_over))
        rows = eligible.nonzero()[0][::-1]  # of equals the newest, which drifts across a plateau
        if not len(rows):
            return self._parent(state, patience, set()) if passing_over else None
        heights = forest.height[rows]
        behind = heights.max() - heights
        unit = forest.typical_gain
        if not isfinite(unit):  # no child has changed the score yet
            unit = behind.min(where=behind > 0, initial=behind.max()) or 1.0
        cost = behind + max(unit, float_info.min) * (tries[rows] / patience) ** 2
        return int(rows[cost.argmin()])

    def _inspirations(self, lineage: Lineage) -> list[str]:
        """The best of other lineages, in turn, for as long as attempts do no worse with them."""
        forest = self._forest
        if forest.inspiring.hope(True) < forest.inspiring.hope(False):
            return []
        others = [one.best.candidate_id for one in forest.leaders if one is not lineage]
        turns = ((place + forest.lent[name] / 2, name) for place, name in enumerate(others))
        return [name for _, name in nsmallest(INSPIRATIONS, turns)]


def _describe(lineage: Lineage) -> list[str | float | None]:
    root, best = lineage.root, lineage.best
    gains = "shrunk" if lineage.dry else "holding up" if lineage.pace else "none"
    figures = [lineage.attempts, root.val_score, best.candidate_id, best.val_score]
    return [root.candidate_id, *figures, gains]
