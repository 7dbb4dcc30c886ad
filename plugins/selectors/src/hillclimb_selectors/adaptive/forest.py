"""The history as `adaptive` reads it: one tree of scored candidates for each draft."""

from collections import Counter
from dataclasses import dataclass
from math import inf
from typing import NamedTuple

import numpy as np

from hillclimb.sdk import Candidate

from .drafts import Drafts
from .payoff import FADE, Payoff

LEADERS = 24  # lineages that may lend inspirations
SLIGHT = 1 / 3  # of a typical gain
SLOW, DRY = 1 / 4, 1 / 10  # of a lineage's largest pace
PACE_WEIGHT = 0.3  # of the newest gain


@dataclass(eq=False)
class Lineage:
    """A draft or a baseline, and all that was built on it."""

    number: int
    root: Candidate
    best: Candidate
    record: float
    attempts: int = 0
    climb: int = 0  # attempts up to the last gain before it ran dry
    pace: float = 0.0  # the size of its recent gains
    largest_pace: float = 0.0

    @property
    def slow(self) -> bool:
        return self.pace < SLOW * self.largest_pace

    @property
    def dry(self) -> bool:
        """Shrinking gains mark an approach that is used up. No gains may be just a plateau."""
        return self.pace < DRY * self.largest_pace


class Try(NamedTuple):
    """An attempt to improve a candidate. Its repairs are part of it."""

    parent: int
    stepped_back: bool
    inspired: bool


class Forest:
    """Fed each finished candidate once, in order. Arrays have a row for each scored candidate."""

    def __init__(self) -> None:
        self.ids: list[str] = []
        self.rows: dict[str, int] = {}
        self.height = np.zeros(0)
        self.tries = np.zeros(0)
        self.abandoned_in_a_row = np.zeros(0, dtype=int)
        self.lineage_number = np.zeros(0, dtype=int)
        self.lineages: list[Lineage] = []
        self.leaders: list[Lineage] = []  # best first
        self.dry: set[int] = set()
        self.added = self.built = 0
        self.stepping_back = Payoff()
        self.inspiring = Payoff()
        self.lent: Counter[str] = Counter()
        self._failing: dict[str, Try] = {}
        self.drafts = Drafts()
        self._gained = self._gains = 0.0
        self._smallest_loss = inf

    @property
    def typical_gain(self) -> float:
        """The unit of scores. Losses stand in only at first, as a broken child can lose any sum."""
        return self._gained / self._gains if self._gained else self._smallest_loss

    def lineage_of(self, row: int) -> Lineage:
        lineage: Lineage = self.lineages[self.lineage_number[row]]
        return lineage

    def grow(self, candidate: Candidate) -> None:
        self.added += candidate.operator == "baseline"
        attempt = self._count(candidate)
        if not attempt:
            self.drafts.weigh(candidate)
        if candidate.fitness is not None:
            height = candidate.fitness / 2**20  # so that no difference or sum overflows
            if attempt:
                self._extend(attempt, candidate, height)
            else:
                self._plant(candidate, height)
        elif attempt:
            self._failing[candidate.candidate_id] = attempt

    def _count(self, candidate: Candidate) -> Try | None:
        """The attempt that led to it; None for a draft, a baseline or a repair of one."""
        parent_id = candidate.parent_id or ""
        attempt = self._failing.get(parent_id)
        if (parent := self.rows.get(parent_id)) is not None:
            behind = bool(self.height[parent] < self.lineage_of(parent).record)
            attempt = Try(parent, behind, bool(candidate.inspiration_ids))
            self.tries[parent] += 1
            streak = self.abandoned_in_a_row[parent] + 1
            self.abandoned_in_a_row[parent] = streak if candidate.status == "abandoned" else 0
            self.stepping_back.attempt(attempt.stepped_back)
            self.inspiring.attempt(attempt.inspired)
            self.lent.update(candidate.inspiration_ids)
        if attempt and candidate.operator != "baseline":
            self.built += 1
            self.lineage_of(attempt.parent).attempts += 1
        return attempt

    def _plant(self, candidate: Candidate, height: float) -> None:
        lineage = Lineage(len(self.lineages), candidate, candidate, height)
        self.lineages.append(lineage)
        self._append(candidate, height, lineage, tries=0)
        self._rank(lineage)

    def _extend(self, attempt: Try, candidate: Candidate, height: float) -> None:
        change = height - float(self.height[attempt.parent])
        if change > 0:
            self._gained = FADE * self._gained + change
            self._gains = FADE * self._gains + 1
            self.inspiring.gain(attempt.inspired, change)
        elif change < 0:
            self._smallest_loss = min(self._smallest_loss, -change)
        lineage = self.lineage_of(attempt.parent)
        # Or an endless trickle of slight gains would make a dead end look fresh for ever.
        slight = 0 < change < SLIGHT * self.typical_gain and not self.drafts.are_edits
        self._append(candidate, height, lineage, self.tries[attempt.parent] if slight else 0)
        if (gain := height - lineage.record) > 0:
            self.stepping_back.gain(attempt.stepped_back, gain)
            pace = lineage.pace or max(gain, self.typical_gain)
            lineage.pace = pace + PACE_WEIGHT * (gain - pace)
            lineage.largest_pace = max(lineage.largest_pace, lineage.pace)
            lineage.best, lineage.record = candidate, height
            if lineage.dry:
                self.dry.add(lineage.number)
            else:
                self.dry.discard(lineage.number)
                lineage.climb = lineage.attempts
            self._rank(lineage)

    def _append(self, candidate: Candidate, height: float, lineage: Lineage, tries: float) -> None:
        row = self.rows[candidate.candidate_id] = len(self.ids)
        self.ids.append(candidate.candidate_id)
        columns = (self.height, self.tries, self.abandoned_in_a_row, self.lineage_number)
        for column, value in zip(columns, (height, tries, 0, lineage.number), strict=True):
            if row == len(column):
                column.resize(2 * row + 64, refcheck=False)
            column[row] = value

    def _rank(self, lineage: Lineage) -> None:
        known = self.leaders if lineage in self.leaders else [*self.leaders, lineage]
        self.leaders = sorted(known, key=lambda leader: -leader.record)[:LEADERS]
