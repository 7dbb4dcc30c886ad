"""Simulated: the gain of two agents together, beside that of each alone, for the same dollars."""

import random
import sys
from math import inf
from statistics import fmean

from hillclimb.history.events import FORMAT, BudgetTotals, Outcome, ProblemRecord, Started, Usage
from hillclimb.history.store import Store
from hillclimb.search import Search
from hillclimb.selection.planner import StepPlanner
from hillclimb.settings.config import Config
from hillclimb.settings.document import Document

# For the cheap agent and the strong one: price, chance of a gain, its size, the score it stalls at.
WORLDS = {
    "cheap is the better buy": ((0.01, 0.4, 1, inf), (0.1, 0.5, 1.5, inf)),
    "cheap is, though it rarely gains": ((0.005, 0.1, 1, inf), (0.1, 0.4, 1, inf)),
    "strong is the better buy": ((0.01, 0.3, 0.1, inf), (0.1, 0.5, 5, inf)),
    "strong is, and cheap never gains": ((0.02, 0, 0, inf), (0.1, 0.3, 1, inf)),
    "cheap stalls halfway": ((0.01, 0.4, 1, 60), (0.1, 0.6, 2, inf)),
}


def gain(agents, seed, dollars=3.0, shrinking=False):
    """With `shrinking`, gains get smaller as the score rises."""
    entries = {
        name: {"agent": "command", "agent_params": {"command": "true", "cost_usd": price}}
        for name, (price, *_) in agents.items()
    }
    config = Config.resolve(Document({"agents": entries, "seed": seed}))
    store = Store(Started(FORMAT, True, ProblemRecord("simulated", "", "score", "solution.py")))
    search = Search.on(store, StepPlanner(config), BudgetTotals(cost_usd=dollars))
    chance, best = random.Random(seed), 0.0
    while step := search.take_step():
        price, odds, size, ceiling = agents[step.agent]
        size *= chance.expovariate(1) / (1 + best / 20 if shrinking else 1)
        score = best + size if best < ceiling and chance.random() < odds else best - 1
        outcome = Outcome("passing", score, promoted=score > best or not search.best)
        search.finish(step, ({"solution.py": step.candidate_id}, None), outcome, usage=Usage(price))
        best = max(best, score)
    return best


def table(seeds, **options):
    """By world: the mean gain of the cheap agent alone, of the strong one alone, and of both."""
    rows = {}
    for world, (cheap, strong) in WORLDS.items():
        both = {"cheap": cheap, "strong": strong}
        mixes = ({"cheap": cheap}, {"strong": strong}, both)
        rows[world] = [fmean(gain(mix, seed, **options) for seed in range(seeds)) for mix in mixes]
    return rows


if __name__ == "__main__":
    for options in ({}, {"dollars": 1.0}, {"shrinking": True}):
        print(options)
        for world, (cheap, strong, both) in table(int(sys.argv[1]), **options).items():
            share = both / max(cheap, strong)
            print(f"  {world:<34} {cheap:6.1f} {strong:6.1f} {both:6.1f} {share:6.0%}")
