"""What earlier attempts teach: which edit each one was, and what it gained."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from enum import Enum
from functools import cached_property

from hillclimb.sdk import Brief, Candidate

from .cache import cached
from .program import NUMBER, Place, Program, read_program

FAILED = -math.inf
_LIST_ITEMS = (("[", NUMBER, ","), (",", NUMBER, ","), (",", NUMBER, "]"))
_HISTORY_CHARACTERS = 500_000  # fewer candidates are recalled when each is large
_FADING = 0.95  # of an attempt's lesson, with each later attempt


class Kind(Enum):
    """The kinds of edit, as far as they can be told apart afterwards from the code alone."""

    NUMBER = "one number"
    NUMBERS = "several numbers"
    ORDER = "another order"
    GROWTH = "a larger expression"
    REWRITE = "a rewrite"


@dataclass(frozen=True, eq=False)
class Change:
    """`before.tokens[start:before_end]` became `after.tokens[start:after_end]`."""

    before: Program
    after: Program
    kind: Kind
    start: int
    before_end: int
    after_end: int
    numbers: tuple[int, ...]  # which tokens changed, if only numbers did

    @property
    def new_words(self) -> tuple[str, ...]:
        old = Counter(self.before.shape[self.start : self.before_end])
        return tuple(Counter(self.after.shape[self.start : self.after_end]) - old)

    @property
    def place(self) -> Place:
        return self.before.tokens[min(self.start, len(self.before.tokens) - 1)].place


@cached
def compare(before: Program, after: Program) -> Change:
    old, new = before.words, after.words
    shortest = min(len(old), len(new))
    start = next((i for i in range(shortest) if old[i] != new[i]), shortest)
    tail = next((i for i in range(shortest - start) if old[~i] != new[~i]), shortest - start)
    old_end, new_end = len(old) - tail, len(new) - tail
    numbers: tuple[int, ...] = ()
    if len(old) == len(new) and sorted(map(str, old[start:old_end])) == sorted(
        map(str, new[start:new_end])
    ):
        kind = Kind.ORDER
    elif before.shape == after.shape:
        numbers = tuple(i for i in range(start, old_end) if old[i] != new[i])
        kind = Kind.NUMBER if len({(old[i], new[i]) for i in numbers}) == 1 else Kind.NUMBERS
    else:
        kind = Kind.GROWTH if len(new) > len(old) + 1 else Kind.REWRITE
    return Change(before, after, kind, start, old_end, new_end, numbers)


@dataclass(frozen=True)
class Trial:
    change: Change
    before: float  # fitness: the score, signed so that higher is better
    after: float
    age: int

    @property
    def gain(self) -> float:
        return self.after - self.before


def _fitness(candidate: Candidate) -> float:
    return FAILED if candidate.fitness is None else candidate.fitness


class Trials:
    """The program to work from, and the edits tried so far, newest first."""

    def __init__(self, brief: Brief, *, numbers_only: bool = False) -> None:
        self._numbers_only = numbers_only
        self.given = read_program(brief.files)
        size = sum(len(source.text) for source in self.given.sources.values())
        recent = brief.recent[-max(8, _HISTORY_CHARACTERS // (size + 1)) :]
        near = (brief.baseline, brief.parent, *brief.ancestors, *brief.inspirations, *brief.tried)
        known = [c for c in (*near, *recent) if c and c.status != "abandoned"]
        known.sort(key=lambda candidate: candidate.position)
        self._baseline = brief.baseline
        self._candidates = {candidate.candidate_id: candidate for candidate in known}
        self._programs = {c: read_program(c.files) for c in self._candidates.values()}
        repeats = [c.measurements for c in self._programs if len(c.measurements) > 1]
        self._noise = max((max(scores) - min(scores) for scores in repeats), default=0.0) / 4
        self._origins: dict[Candidate | None, Candidate | None] = {}
        for candidate in self._programs:
            self._origins[candidate] = self._find_origin(candidate)

        self.seen = {program.words for program in (self.given, *self._programs.values())}
        self.fitness = {program: _fitness(c) for c, program in self._programs.items()}
        self.lineage: list[Program] = []
        origin = self._origins.get(brief.parent)
        while origin:
            self.lineage.append(self._programs[origin])
            origin = self._origin_above(origin)
        self.base = self.lineage[0] if self.lineage else self.given
        self.all = list(self._trials())
        self.good_gain = max([0.0, *(t.gain * _FADING**t.age for t in self.all)])
        """The yardstick for gains."""
        if any(trial.change.kind is Kind.GROWTH for trial in self.all):
            # Where the code can grow, polishing its numbers must not pass for progress.
            self.good_gain = max(self.good_gain, 0.1 * sum(max(0, t.gain) for t in self.all))

        self._rewards: dict[Hashable, list[float]] = defaultdict(lambda: [0.0, 0.0])
        for trial in self.all:
            kind, place = trial.change.kind, trial.change.place
            words = trial.change.new_words if kind is Kind.GROWTH else ()
            for key in (kind, (kind, place), (None, place), *words):
                self._rewards[key][0] += self._reward(trial) * _FADING**trial.age
                self._rewards[key][1] += (2 if trial.after == FAILED else 1) * _FADING**trial.age

    def _origin_above(self, candidate: Candidate) -> Candidate | None:
        """What this candidate was made from."""
        is_draft = candidate.operator == "draft"
        parent = self._baseline if is_draft else self._candidates.get(candidate.parent_id or "")
        return self._origins.get(parent)

    def _find_origin(self, candidate: Candidate) -> Candidate | None:
        """What its children are made from: itself, unless it failed or changed to no purpose."""
        above = self._origin_above(candidate)
        if candidate.fitness is None:
            return above
        if above is None:
            return candidate
        before, after = self._programs[above], self._programs[candidate]
        if self._numbers_only and before.shape != after.shape:
            return candidate  # another agent's code, which is not ours to take back
        if gain := abs(candidate.fitness - _fitness(above)):
            is_lucky_bloat = gain < self._noise and len(after.words) > len(before.words)
            return above if is_lucky_bloat else candidate
        # Drifting along a plateau helps in a list of data; in code it only wears guards away.
        start = compare(before, after).start
        is_data = after.shape[start - 1 : start + 2] in _LIST_ITEMS or "def" not in after.shape
        drifted = is_data and before.shape == after.shape
        return candidate if drifted or len(after.words) < len(before.words) else above

    def _trials(self) -> Iterator[Trial]:
        for age, (candidate, after) in enumerate(reversed(self._programs.items())):
            if origin := self._origin_above(candidate):
                before = self._programs[origin]
                if before.tokens and before.words != after.words:
                    yield Trial(compare(before, after), _fitness(origin), _fitness(candidate), age)

    def _reward(self, trial: Trial) -> float:
        if trial.gain > 0:
            return min(1.0, math.sqrt(trial.gain / self.good_gain))
        # A loss at least shows that the spot matters and bears changing.
        return 0.06 if FAILED < trial.gain < 0 else 0.0

    @cached_property
    def brittle_places(self) -> set[Place]:
        """Where every other number tried has failed, as in a list that must be a permutation."""
        tried = [trial for trial in self.all if trial.change.numbers]
        failures = Counter(trial.change.place for trial in tried if trial.after == FAILED)
        passed = {trial.change.place for trial in tried if trial.after > FAILED}
        return {place for place, count in failures.items() if count >= 3} - passed

    @cached_property
    def flatness(self) -> float:
        """The share of new terms without effect: high where the code only ranks or decides."""
        gains = [trial.gain for trial in self.all if trial.change.kind is Kind.GROWTH]
        return gains.count(0) / (len(gains) + 1)

    @cached_property
    def stagnation(self) -> float:
        """From 0 while the score climbs, to 1 when it has barely moved for twenty attempts."""
        total = sum(max(0, trial.gain) for trial in self.all)
        ages = (trial.age for trial in self.all if trial.gain > 1e-6 * total)
        return min(1.0, next(ages, len(self.all)) / 20)

    def promise(self, key: Hashable, patience: float) -> float:
        """How well edits under this key have paid lately; 1 when none was tried."""
        reward, count = self._rewards.get(key, (0.0, 0.0))
        return (patience + reward / 0.2) / (patience + count)

    def promise_at(self, kind: Kind, place: Place) -> float:
        return self.promise((kind, place), 1.5) * math.sqrt(self.promise((None, place), 2.0))
