"""Drawing a parent and its inspirations. Nothing here changes the population."""

from bisect import bisect_left
from collections.abc import Callable
from functools import partial
from random import Random
from typing import Literal, NamedTuple

from hillclimb_map_elites.members import Member
from hillclimb_map_elites.params import MapElitesParams
from hillclimb_map_elites.population import Population

REACH = 2  # how many bins away a nearby inspiration may be, on each axis

Eligible = Callable[[Member], bool]


class Draw(NamedTuple):
    parent: Member
    island: int  # where the child will live
    how: Literal["exploration", "exploitation", "weighted", "founder"]


def draw_parent(
    population: Population,
    turn: int,
    eligible: Eligible,
    params: MapElitesParams,
    random: Random,
) -> Draw | None:
    """A parent for the island whose turn it is or, if none there is eligible, for the next."""
    ring = len(population.islands)
    for number in (index % ring for index in range(turn, turn + ring)):
        members = population.islands[number].members
        if not members and (best := next(filter(eligible, reversed(population.members)), None)):
            return Draw(best, number, "founder")
        if not any(map(eligible, members)):
            continue
        chance = random.random()
        if chance < params.exploration_ratio:
            return Draw(_draw(members, eligible, random.choice), number, "exploration")
        if chance < params.exploration_ratio + params.exploitation_ratio:
            for elites in map(population.archive, (members, population.members)):
                if any(map(eligible, elites)):
                    parent = _draw(elites, eligible, random.choice)
                    return Draw(parent, parent.island, "exploitation")
        return Draw(_draw(members, eligible, partial(_weighted, random)), number, "weighted")
    return None


def draw_inspirations(
    population: Population, parent: Member, params: MapElitesParams, random: Random
) -> list[Member]:
    """From the parent's island: its best, then owners of nearby cells, then anyone."""
    island = population.islands[parent.island]
    wanted = min(params.num_inspirations, len(island.members) - 1)
    top = max(1, int(params.num_inspirations * params.elite_selection_ratio))
    chosen = dict.fromkeys([parent, *reversed(island.members[-top:])])
    for _ in range(3 * (wanted + 1 - len(chosen)) if parent.cell else 0):
        nearby = [
            min(max(index + int(random.random() * (2 * REACH + 1)) - REACH, 0), axis.bins - 1)
            for index, axis in zip(parent.cell, population.axes.values(), strict=True)
        ]
        if rivals := island.grid.get(tuple(nearby)):
            chosen[rivals[-1]] = None
            if len(chosen) > wanted:
                break
    while len(chosen) <= wanted:
        chosen[random.choice(island.members)] = None
    return list(chosen)[1 : wanted + 1]


def _draw(
    members: list[Member], eligible: Eligible, choose: Callable[[list[Member]], Member]
) -> Member:
    """Nearly all are eligible, so the others are only left out once one of them was drawn."""
    member = choose(members)
    return member if eligible(member) else choose(list(filter(eligible, members)))


def _weighted(random: Random, members: list[Member]) -> Member:
    """In proportion to fitness where that means something, that is above zero; else to rank."""
    fitness = [member.fitness for member in members]
    if fitness[0] > 0:
        return random.choices(members, [value / fitness[-1] for value in fitness])[0]
    return random.choices(members, [bisect_left(fitness, value) + 1 for value in fitness])[0]
