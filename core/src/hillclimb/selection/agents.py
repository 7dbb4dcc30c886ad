"""Which of several agents takes a step, when neither a plugin nor the selector says."""

from collections import Counter
from collections.abc import Mapping
from math import exp
from typing import NamedTuple

from hillclimb.history.events import Step
from hillclimb.history.run import Run
from hillclimb.selection.state import SearchState

RECENT = 100  # of an agent's attempts, which are all that its gain is estimated from
MEMORY = 3.0  # calls of the costliest agent, over which an old result loses most of its weight
EXPLORATION = 0.4  # of the budget spent so far, for an agent that has hardly been tried
REST = 10  # steps that go to others after an agent could not work
FREE_PATIENCE = 8  # attempts in which a free agent may fail to improve on one best
FREE_PER_PAID = 5  # attempts in a row; but only one where attempts are the budget


class AgentTraits(NamedTuple):
    paid: bool
    only_tunes: bool
    weight: float | None


def choose_agent(
    step: Step, state: SearchState, run: Run, agents: Mapping[str, AgentTraits]
) -> str:
    """By their weights if they have any. Otherwise free agents get their turns, and each other
    step goes to the agent that has lately gained the most for its cost.
    """
    if weights := [agent.weight for agent in agents.values() if agent.weight]:
        chances = [weight / sum(weights) for weight in weights]
        return list(agents)[state.rng.choice(len(chances), p=chances)]
    writers = [name for name, agent in agents.items() if not agent.only_tunes] or list(agents)
    main = [name for name in writers if agents[name].paid] or writers
    free = [name for name in agents if name not in main]
    if step.operator == "improve" and (name := _free_turn(run, free)):
        return name
    # An attempt that was declined, or lost in an outage, is in no figure below.
    idle = [c.agent for c in run.candidates[-REST:] if c.candidate_id in run.excused]
    main = [name for name in main if name not in idle] or [min(main, key=idle.count)]
    in_flight = Counter(other.agent for other in state.inflight)
    return _best_buy(run, {n: len(run.journal.finished_by(n)) + in_flight[n] for n in main})


def _free_turn(run: Run, free: list[str]) -> str | None:
    """A few steps after each paid one, until an agent has had its tries at the present best."""
    in_a_row = 1 if run.limit.attempts else FREE_PER_PAID
    if not free or all(candidate.agent in free for candidate in run.candidates[-in_a_row:]):
        return None
    tries = dict.fromkeys(free, 0)
    first = max(run.best.position + 1 if run.best else 0, len(run.candidates) - 2 * RECENT)
    for candidate in run.candidates[first:]:
        if candidate.agent in tries:
            has_declined = candidate.candidate_id in run.excused
            tries[candidate.agent] += FREE_PATIENCE if has_declined else 1
    name = min(tries, key=tries.__getitem__)
    return name if tries[name] < FREE_PATIENCE else None


def _best_buy(run: Run, attempts: dict[str, int]) -> str:
    """An agent that is behind still gets a share of the budget, which shrinks as it is tried."""
    if len(attempts) == 1 or not all(attempts.values()):
        return min(attempts, key=attempts.__getitem__)
    price = _prices(run, list(attempts))
    # An attempt uses up a budget of dollars by its price, and any other budget by its number.
    weight = {n: price[n] / max(price.values()) if run.limit.cost_usd else 1.0 for n in price}
    spent = {name: count * weight[name] for name, count in attempts.items()}
    for name, own in spent.items():
        share = EXPLORATION / (len(spent) - 1) / (1 + own / MEMORY)
        if own + weight[name] / 2 < share * sum(spent.values()):
            return name

    gains = run.records.gains(RECENT * len(attempts))

    def gain_per_dollar(name: str) -> float:
        keep = exp(-price[name] / max(price.values()) / MEMORY)
        gain = calls = 0.0
        for candidate in run.journal.finished_by(name)[-RECENT:]:
            gain = keep * gain + gains.get(candidate.candidate_id, 0.0)
            calls = keep * calls + 1
        return gain / calls / price[name] if gain else 0.0

    return max(attempts, key=lambda name: (gain_per_dollar(name), -attempts[name] * price[name]))


def _prices(run: Run, agents: list[str]) -> dict[str, float]:
    """The mean cost of an attempt. One that is not known counts as the highest."""
    known = {}
    for name in agents:
        usages = (candidate.usage for candidate in run.journal.finished_by(name)[-RECENT:])
        if costs := [usage.cost_usd for usage in usages if usage.cost_usd is not None]:
            known[name] = sum(costs) / len(costs)
    highest = max(known.values(), default=0.0) or 1.0
    # Even a cheap attempt takes time, and perhaps one of a limited number.
    lowest = highest / (100 if run.limit.cost_usd else 10)
    if run.limit.cost_usd and run.limit.attempts:
        lowest = max(lowest, run.limit.cost_usd / run.limit.attempts)
    return {name: max(lowest, known.get(name, highest)) for name in agents}
