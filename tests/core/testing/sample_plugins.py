"""Plugins as other people write them. `BREAKS` has the rule that each faulty one breaks."""

import ast
import datetime
import functools
import logging
import math
import random
import time
from collections import Counter
from random import choice
from time import perf_counter

import numpy as np
from pydantic import Field

from hillclimb.sdk import FeatureDimension, Selection, SelectorParams, SelectorPolicy, hookimpl

BREAKS = {}
VALID = []


def breaks(rule):
    return lambda plugin: BREAKS.setdefault(plugin, rule) and plugin


def valid(plugin):
    VALID.append(plugin)
    return plugin


class Picker(SelectorPolicy):
    def select(self, state, *, busy=frozenset()):
        ranked = state.journal.ranked_candidates()
        return Selection(self.pick(ranked, state).candidate_id) if ranked else None


@breaks("randomness")
class GlobalRandom(Picker):
    def pick(self, ranked, state):
        return ranked[int(random.random() * len(ranked))]


@breaks("randomness")
class SeededGlobalRandom(Picker):
    def pick(self, ranked, state):
        random.seed(7)
        return choice(ranked)


@breaks("randomness")
class SeededGlobalNumpy(Picker):
    def pick(self, ranked, state):
        np.random.seed(len(ranked))
        return ranked[np.random.randint(len(ranked))]


@breaks("randomness")
class GlobalRandomThatSeldomCounts(Picker):
    def pick(self, ranked, state):
        return ranked[-1 if np.random.random() < 1e-9 else 0]


@breaks("randomness")
class UnseededGenerator(Picker):
    def pick(self, ranked, state):
        return ranked[np.random.default_rng().integers(len(ranked))]


@breaks("randomness")
class OwnUnseededRandom(Picker):
    def __init__(self):
        self.rng = random.Random()

    def pick(self, ranked, state):
        return self.rng.choice(ranked)


@breaks("resume")
class OwnSeededRandom(OwnUnseededRandom):
    def __init__(self):
        self.rng = random.Random(0)


@breaks("resume")
class OwnSeededRandomThatSeldomCounts(OwnSeededRandom):
    def pick(self, ranked, state):
        return ranked[-1 if self.rng.random() < 0.005 else 0]


@breaks("clock")
class FineClock(Picker):
    def pick(self, ranked, state):
        return ranked[int(perf_counter() * 1e7) % len(ranked)]


@breaks("clock")
class TimeOfDay(Picker):
    def pick(self, ranked, state):
        return ranked[datetime.datetime.now().hour % len(ranked)]


@breaks("clock")
class ExploresForTenMinutes(Picker):
    def __init__(self):
        self.started = time.time()

    def pick(self, ranked, state):
        return ranked[-1 if time.time() - self.started < 600 else 0]


@breaks("hash-order")
class TiesLeftToASet(Picker):
    def pick(self, ranked, state):
        return max(set(ranked[:2]), key=lambda c: c.fitness)


@breaks("hash-order")
class BusyInThePrompt(SelectorPolicy):
    def select(self, state, *, busy=frozenset()):
        best = state.journal.best_candidate()
        return best and Selection(best.candidate_id, prompt_context=", ".join(busy))


@breaks("resume")
class CounterOnTheInstance(Picker):
    calls = 0

    def pick(self, ranked, state):
        self.calls += 1
        return ranked[self.calls % len(ranked)]


@breaks("resume")
class CounterThatSeldomCounts(CounterOnTheInstance):
    def pick(self, ranked, state):
        self.calls += 1
        return ranked[-1 if self.calls % 100 == 0 else 0]


@breaks("resume")
class CounterOnTheClass(Picker):
    calls = 0

    def pick(self, ranked, state):
        type(self).calls += 1
        return ranked[self.calls % len(ranked)]


VISITS = Counter()
CHAMPIONS = {}


@breaks("resume")
class CounterOnTheModule(Picker):
    def pick(self, ranked, state):
        least = min(ranked, key=lambda c: VISITS[c.candidate_id])
        VISITS[least.candidate_id] += 1
        return least


@breaks("resume")
class CacheOnTheModule(Picker):
    def pick(self, ranked, state):
        return CHAMPIONS.setdefault(len(ranked) // 10, ranked[0])


@breaks("resume")
class NeverTheSameTwice(Picker):
    last = None

    def pick(self, ranked, state):
        self.last = next((c for c in ranked if c != self.last), ranked[0])
        return self.last


@breaks("resume")
class CountsItsDrafts(Picker):
    drafts = 0

    def pick(self, ranked, state):
        return ranked[0]

    def creation_meta(self, state):
        self.drafts += 1
        return {"island": self.drafts}


@breaks("resume")
class SyncSeesOnlyTheLast(Picker):
    favourite = None

    def sync(self, state):
        for last in state.journal.finished_candidates()[-1:]:
            self.favourite = last if last.is_scored else self.favourite

    def pick(self, ranked, state):
        return self.favourite or ranked[0]


@breaks("resume")
class SyncDecaysOnEveryCall(Picker):
    def __init__(self):
        self.heat = {}

    def sync(self, state):
        self.heat = {key: heat * 0.9 for key, heat in self.heat.items()}
        for candidate in state.journal.scored_candidates():
            self.heat.setdefault(candidate.candidate_id, candidate.val_score)

    def pick(self, ranked, state):
        return max(ranked, key=lambda c: self.heat[c.candidate_id])


@breaks("resume")
class CursorOverTheWrongList(Picker):
    def __init__(self):
        self.seen = []

    def sync(self, state):
        self.seen += state.journal.scored_candidates()[len(self.seen) :]

    def pick(self, ranked, state):
        return max(self.seen, key=lambda c: c.fitness)


@breaks("resume")
class LearnsFromTheTrackersHook(Picker):
    failures = 0

    @hookimpl
    def hillclimb_candidate_finished(self, candidate, state):
        self.failures += not candidate.is_scored

    def pick(self, ranked, state):
        return ranked[self.failures % len(ranked)]


@breaks("valid-answers")
class CrashesWhenNothingIsScored(SelectorPolicy):
    def select(self, state, *, busy=frozenset()):
        return Selection(state.journal.best_candidate().candidate_id)


@breaks("valid-answers")
class CrashesWhenAllFailed(SelectorPolicy):
    def select(self, state, *, busy=frozenset()):
        if not state.journal.finished_candidates():
            return None
        return Selection(state.journal.ranked_candidates()[0].candidate_id)


@breaks("valid-answers")
class CrashesOnTies(Picker):
    def pick(self, ranked, state):
        if len(ranked) < 8:
            return ranked[0]
        return max(ranked, key=lambda c: c.fitness / (ranked[0].fitness - ranked[-1].fitness))


@breaks("valid-answers")
class CrashesOnNegativeScores(Picker):
    def pick(self, ranked, state):
        return max(ranked, key=lambda c: math.sqrt(c.val_score))


@breaks("valid-answers")
class CrashesWhenAllAreBusy(SelectorPolicy):
    def select(self, state, *, busy=frozenset()):
        ids = [c.candidate_id for c in state.journal.ranked_candidates()]
        return Selection(next(i for i in ids if i not in busy)) if ids else None


@breaks("valid-answers")
class ReturnsAFailure(Picker):
    def pick(self, ranked, state):
        return state.journal.finished_candidates()[-1]


@breaks("valid-answers")
class ReturnsAPendingCandidate(Picker):
    def pick(self, ranked, state):
        return (state.journal.pending_candidates() or ranked)[0]


@breaks("valid-answers")
class DrawsInSync(Picker):
    def sync(self, state):
        state.rng.random()


@breaks("loads")
class CannotBeMade(Picker):
    def __init__(self):
        raise OSError("no weights")


@breaks("randomness")
class NoisyFeature(FeatureDimension):
    def extract(self, candidate, state):
        return len(candidate.code) + random.gauss(0, 1)


@breaks("hash-order")
class HashedFeature(FeatureDimension):
    def extract(self, candidate, state):
        return hash(candidate.code) % 10


@breaks("resume")
class NoveltyAmongThoseAskedAbout(FeatureDimension):
    def __init__(self):
        self.lines = set()

    def extract(self, candidate, state):
        fresh = set(candidate.code.splitlines()) - self.lines
        self.lines |= fresh
        return len(fresh)


@breaks("valid-answers")
class WordyFeature(FeatureDimension):
    def extract(self, candidate, state):
        return "long" if len(candidate.code) > 100 else "short"


@valid
class ReadsEverything(Picker):
    """Each read would raise if the simulation left that part out."""

    class Params(SelectorParams):
        num_drafts: int = Field(2, ge=1)

    def pick(self, ranked, state):
        budget = state.budget
        left = budget.attempts_left + budget.seconds_left + budget.cost_left + budget.fraction_left

        def merit(c):
            return (
                len(ast.parse(c.code).body)
                + c.metrics["peak_kelvin"]
                + c.metrics.get("joules")
                + state.feature("latency", c)
                + state.feature("complexity", c)
                + abs(c.instance_scores["hardest"])
                + abs(max(c.instance_scores.values(), key=abs))
                + c.seconds
                + c.usage.input_tokens
            ) % left

        if len(ranked) > 100:
            return min(ranked[:4], key=lambda c: c.metrics["only_read_late"])
        return max(ranked[:4], key=merit)


@functools.cache
def length_of(code):
    return len(code)


@valid
class LooksSuspicious(Picker):
    """It has caches, generators, sets and a stopwatch, and none of them sways a choice."""

    def __init__(self):
        self.seen = 0
        self.lot = random.Random(0)
        self.tickets = {}
        self.lengths = {}

    def sync(self, state):
        for candidate in state.journal.finished_candidates()[self.seen :]:
            draw = self.lot.random() + state.rng_for(candidate).random()
            self.tickets[candidate.candidate_id] = draw
            self.seen += 1

    def pick(self, ranked, state):
        started = time.time()
        own = random.Random(int(state.rng.integers(2**32)))
        ids = sorted({c.candidate_id for c in ranked[:5]}, key=self.tickets.get)
        chosen = state.journal.get(own.choice(ids[:3]))
        self.lengths.setdefault(chosen.candidate_id, length_of(chosen.code))
        print("chose", chosen.candidate_id)
        logging.getLogger(__name__).warning("took %s", time.time() - started)
        return chosen


@valid
class Functions(FeatureDimension):
    def extract(self, candidate, state):
        nodes = ast.walk(ast.parse(candidate.code))
        return np.int64(sum(isinstance(n, ast.For) for n in nodes)) / candidate.metrics["lines"]


class HighestRawScore(Picker):
    def pick(self, ranked, state):
        return max(state.journal.scored_candidates(), key=lambda c: c.val_score)


class WaitsForAFreeParent(SelectorPolicy):
    def select(self, state, *, busy=frozenset()):
        best = state.journal.best_candidate()
        while best and best.candidate_id in busy:
            pass
        return best and Selection(best.candidate_id)


class NeedsASetting(Picker):
    class Params(SelectorParams):
        rank: int

    def pick(self, ranked, state):
        return ranked[self.params.rank]
