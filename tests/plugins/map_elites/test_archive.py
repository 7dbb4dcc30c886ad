"""Who owns a cell, who leaves and who migrates, as the grids on the page show it."""

import math
from collections import namedtuple

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hillclimb import Search
from hillclimb.sdk import Grid

SELECTOR_ALONE = {"num_drafts": 0, "debug": False, "ensemble": False}


def start(higher_is_better=True, **params):
    params = {**SELECTOR_ALONE, "num_islands": 1, "feature_dimensions": ["x"], **params}
    return Search(
        "map-elites", selector_params=params, higher_is_better=higher_is_better, attempts=10**6
    )


def add(search, score, parent_id=None, **metrics):
    code = f"# {len(search.journal)}"
    return search.add(code, score, metrics=metrics, parent_id=parent_id).candidate_id


def grids(search):
    return [panel for panel in search.panels() if isinstance(panel, Grid)]


def owners(search):
    return [{cell.x: cell.candidate_id for cell in grid.cells} for grid in grids(search)]


def column(search, name):
    table = search.panels()[-1]
    return [row[table.columns.index(name)] for row in table.rows]


def parents(search, draws=200):
    found = set()
    for _ in range(draws):
        found.add((step := search.ask()).parent_id)
        search.tell(step, error="no")
    return found


@pytest.mark.parametrize("sign", [1, -1])
def test_a_better_newcomer_takes_the_cell_and_a_tie_does_not(sign):
    search = start(higher_is_better=sign > 0)
    beaten, far = add(search, -5 * sign, x=0), add(search, -9 * sign, x=10)
    winner, tied = add(search, -2 * sign, x=0.5), add(search, -2 * sign, x=0.2)
    assert owners(search) == [{0: winner, 9: far}]
    assert parents(search) == {far, winner, tied}, f"only {beaten} has left"


def test_members_move_to_their_new_cells_when_the_range_widens():
    search = start()
    first = add(search, 1, x=10)
    assert owners(search) == [{5: first}]
    second = add(search, 2, x=20)
    assert owners(search) == [{0: first, 9: second}]
    third = add(search, 0, x=210)
    assert owners(search) == [{0: second, 9: third}]
    assert first in parents(search), "a crowded-out owner was not beaten by a newcomer, and stays"


def test_a_range_as_wide_as_floats_allow_still_has_bins():
    search = start()
    ids = [add(search, 1, x=x) for x in (-1.7e308, 1.7e308, 5e-324)]
    assert owners(search) == [dict(zip((0, 9, 5), ids, strict=True))]


def test_the_cap_takes_those_without_a_cell_first_then_the_worst_owners():
    search = start(population_size=3, exploration_ratio=1)
    poor, best = add(search, 1, x=0), add(search, 9, x=10)
    add(search, 8, x=10)
    middle = add(search, 2, x=5)
    assert parents(search) == {poor, best, middle}
    newcomer = add(search, 0, x=3)
    assert parents(search) == {best, middle, newcomer}


def test_a_population_of_one_is_the_best_even_if_it_has_no_cell():
    search = start(population_size=1, num_islands=3)
    add(search, 1, x=0)
    best = add(search, 5)
    add(search, 2, x=1)
    assert parents(search, 20) == {best}


def test_the_elite_archive_is_always_the_best_of_the_population():
    search = start(archive_size=3, exploration_ratio=0, exploitation_ratio=1)
    ids = [add(search, score, x=x) for x, score in [(0, 1), (9, 2), (3, 7), (5, 8), (7, 6)]]
    heir = add(search, 9, x=5)
    add(search, -1, x=1)
    assert parents(search) == {ids[2], ids[4], heir}


def test_an_unconfirmed_lucky_score_does_not_oust_the_best():
    search = start()
    best = add(search, 5, x=1)
    search.tell(search.ask(), "lucky", 6, metrics={"x": 1}, promote=False)
    assert owners(search) == [{5: best}]


def test_migrants_reach_both_neighbours_once_and_go_no_farther():
    search = start(num_islands=5, migration_interval=2, migration_rate=0.01)
    star = add(search, 100, x=0)
    roots = [add(search, 1, x=10) for _ in range(4)]
    for root in roots * 10:
        add(search, 0, root, x=5)
    assert [island.get(0) for island in owners(search)] == [star, star, None, None, star]
    assert column(search, "migrants") == [2] * 5, "each neighbour's best, through five migrations"


def test_a_migration_rate_of_zero_keeps_the_islands_apart():
    search = start(num_islands=2, migration_interval=1, migration_rate=0)
    for score in range(10):
        add(search, score, x=score)
    assert column(search, "migrants") == [0, 0]


def test_the_grids_carry_coverage_and_qd_score_in_either_direction():
    highest, lowest = start(), start(higher_is_better=False)
    for search in (highest, lowest):
        for x, score in [(0, 2), (5, 3), (10, 7)]:
            add(search, score, x=x)
        assert [cell.value for cell in grids(search)[0].cells] == [2, 3, 7]
    assert grids(highest)[0].figures == {"coverage": 0.3, "QD score": 12}
    assert grids(lowest)[0].figures == {"coverage": 0.3, "QD score": 5 + 4 + 0}


def test_three_dimensions_are_shown_two_at_a_time_with_the_best_of_the_rest():
    search = start(feature_dimensions=["x", "y", "z"], feature_bins={"x": 2, "y": 3, "z": 4})
    assert [grid.cells for grid in grids(search)] == [[], []]
    low, high = add(search, 1, x=0, y=0, z=0), add(search, 2, x=1, y=1, z=1)
    above = add(search, 3, x=0, y=0, z=0.5)
    xy, z = grids(search)
    assert [(c.x, c.y, c.candidate_id) for c in xy.cells] == [(0, 0, above), (1, 2, high)]
    assert [(c.x, c.y, c.candidate_id) for c in z.cells] == [
        (0, 0, low),
        (2, 0, above),
        (3, 0, high),
    ]
    assert (xy.columns, xy.rows, z.columns, z.rows) == (2, 3, 4, 1)
    assert xy.figures["coverage"] == 3 / 24


Entry = namedtuple("Entry", "score arrival id values")


def plain_owners(rows, bins, cap):
    """The rules for one island, with every bin worked out again at each step."""
    members, seen = [], []

    def cell(entry):
        bounds = [(min(axis), max(axis)) for axis in zip(*seen, strict=True)]
        return tuple(
            min(math.floor(((v - low) / (high - low) if high > low else 0.5) * bins), bins - 1)
            for v, (low, high) in zip(entry.values, bounds, strict=True)
        )

    def rank(entry):
        return entry.score, -entry.arrival

    def grid():
        return {cell(entry): entry for entry in sorted(members, key=rank) if entry.values}

    for arrival, (score, values) in enumerate(rows):
        new = Entry(score, arrival, f"c{arrival:03d}", values)
        if values:
            seen.append(values)
            if (owner := grid().get(cell(new))) and score > owner.score:
                members.remove(owner)
        members.append(new)
        if len(members) > cap:
            safe, owning = (new, max(members, key=rank)), grid().values()
            members.remove(min((m in owning, m) for m in members if m not in safe)[1])
    return {place: entry.id for place, entry in grid().items()}, len(members)


number = st.integers(-40, 40)


@given(
    st.lists(st.tuples(st.integers(-3, 3), st.just(()) | st.tuples(number, number)), min_size=25),
    st.integers(1, 6),
    st.integers(2, 20),
)
def test_moving_only_the_members_at_the_edges_equals_binning_all_again(rows, bins, cap):
    search = start(feature_dimensions=["x", "y"], feature_bins=bins, population_size=cap)
    rows = [(score, tuple(v * (n + 1) for v in values)) for n, (score, values) in enumerate(rows)]
    for score, values in rows:
        add(search, score, **dict(zip("xy", values, strict=False)))
    ours = {(cell.x, cell.y): cell.candidate_id for cell in grids(search)[0].cells}
    assert (ours, *column(search, "members")) == plain_owners(rows, bins, cap)
