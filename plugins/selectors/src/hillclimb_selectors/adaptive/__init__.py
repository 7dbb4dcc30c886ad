"""The selector `adaptive`."""

from bisect import bisect_left, insort
from collections import Counter
from collections.abc import Mapping, Sequence
from math import inf
from typing import Any

from pydantic import Field

from hillclimb.sdk import (
    Bars,
    Candidate,
    Panel,
    ScheduledStep,
    SearchState,
    Selection,
    SelectorParams,
    SelectorPolicy,
    Table,
    combination_step,
    repair_step,
)

from .drafts import Drafts
from .rewards import Rewards, move_of

DRAFT_SHARE = 0.15  # of the budget
INSPIRATIONS = 2
LENDERS = 8  # the best drafts, which take turns as inspirations


class Adaptive(SelectorPolicy):
    """Draft while drafts pay, then build on the best, and step back after fruitless tries.

    It learns from the records that they set whether repairs and inspirations pay in this search.
    """

    class Params(SelectorParams):
        opening_drafts: int = Field(50, ge=0)
        """The most drafts to start with, within 15% of the budget; none if `num_drafts` is 0."""
        patience: float = Field(8, gt=0)
        """The tries after which a candidate counts as one place lower in the ranking."""
        max_stale_children: int = Field(3, ge=0)
        """Pass over a parent after this many abandoned children in a row; 0 never does."""

    def __init__(self) -> None:
        self._ranking: list[Candidate] = []  # worst first; of equals the newest ranks highest
        self._roots: list[Candidate] = []  # scored drafts and baselines, in the same order
        self._root_of: dict[str | None, Candidate] = {}
        self._tries: Counter[str | None] = Counter()
        self._drafts = Drafts()
        self._rewards = Rewards()

    def observe(self, candidate: Candidate, state: SearchState) -> None:
        root = self._root_of.get(candidate.parent_id)
        # A tie is no record, so here a candidate comes after its equals.
        below = bisect_left(self._ranking, _fitness(candidate), key=_fitness)
        place = len(self._ranking) - below + 1 if candidate.is_scored else None
        if root is None:
            self._drafts.observe(candidate)
        elif candidate.operator != "baseline":
            self._tries[candidate.parent_id] += 1
            self._rewards.add(move_of(candidate), place)
        if candidate.is_scored:
            insort(self._ranking, candidate, key=_fitness)
            if root is None:
                root = candidate
                insort(self._roots, root, key=_fitness)
        if root:
            self._root_of[candidate.candidate_id] = root

    def schedule(self, state: SearchState) -> ScheduledStep | None:
        return self._repair(state) or combination_step(state) or self._draft(state)

    def select(self, state: SearchState, *, busy: frozenset[str] = frozenset()) -> Selection | None:
        journal, limit = state.journal, self.params.max_stale_children
        in_flight = Counter(step.parent_id for step in state.inflight)
        lowest, choice = inf, None
        for place, candidate in enumerate(reversed(self._ranking), 1):
            if place >= lowest:
                break
            name = candidate.candidate_id
            tries = self._tries[name] + 2 * in_flight[name]  # their results cannot guide this step
            cost = place + tries / self.params.patience
            if cost < lowest and not 0 < limit <= journal.abandoned_in_a_row(name):
                lowest, choice = cost, (candidate, place)
        if choice is None:
            return None
        parent, place = choice
        name, root = parent.candidate_id, self._root_of[parent.candidate_id]
        named = f"{name} ({parent.val_score:.10g})"
        reason = f"{named} has the best score"
        if place > 1:
            reason = f"Better candidates have been tried enough, so {named} gets a turn"
        if inspirations := self._inspirations(root, state):
            reason += f", with ideas from {' and '.join(inspirations)}"
        move = "exploit" if place == 1 else "step back"
        note = {"move": move, "lineage": root.candidate_id, "tries": self._tries[name]}
        return Selection(name, inspirations, meta=note, reason=f"{reason}.")

    def creation_meta(self, state: SearchState) -> Mapping[str, Any]:
        return {"move": "draft"}

    def panels(self, state: SearchState) -> Sequence[Panel]:
        moves = Counter(
            str(candidate.climber_meta.get("move", candidate.operator))
            for candidate in state.journal.finished_candidates()
            if candidate.operator != "baseline"
        )
        columns = ["kind of attempt", "attempts", "mean reward"]
        return [
            Bars("Attempts by move", "attempts", dict(moves.most_common())),
            Table("What has paid (a record earns 1)", columns, self._rewards.rows()),
        ]

    def _repair(self, state: SearchState) -> ScheduledStep | None:
        step = repair_step(state)
        if step is None or step.parent_id is None:
            return None
        if not self._ranking:  # there is nothing else to build on
            return step if len(state.journal.drafts()) >= self.params.num_drafts else None
        failure = state.journal.get(step.parent_id)
        outdated = failure.position < self._ranking[-1].position
        if outdated or failure.candidate_id not in self._root_of:
            return None
        if not self._rewards.favour("repair", ("plain", "inspired"), state.inflight):
            return None
        reason = f"{failure.candidate_id} is failing, and a repair may pay more than a new attempt."
        return step._replace(reason=reason)

    def _draft(self, state: SearchState) -> ScheduledStep | None:
        """A draft's approach caps all that is built on it, so it pays to choose among many."""
        drafts, fewest = len(state.journal.drafts()), self.params.num_drafts
        built_on = self._tries or any(step.operator == "improve" for step in state.inflight)
        if drafts < fewest or (
            fewest > 0
            and drafts < self.params.opening_drafts
            and state.budget.fraction_left > 1 - DRAFT_SHARE
            and self._drafts.pay()
            and not built_on
        ):
            return ScheduledStep("draft", f"Draft {drafts + 1}, to choose among approaches.")
        return None

    def _inspirations(self, root: Candidate, state: SearchState) -> list[str]:
        if self._rewards.favour("plain", ("inspired",), state.inflight):
            return []
        lenders = [c.candidate_id for c in reversed(self._roots[-LENDERS:]) if c is not root]
        turn = INSPIRATIONS * (self._rewards.attempts["inspired"] + len(state.inflight))
        count = min(INSPIRATIONS, len(lenders))
        return [lenders[(turn + offset) % len(lenders)] for offset in range(count)]


def _fitness(candidate: Candidate) -> float:
    return candidate.fitness or 0.0
