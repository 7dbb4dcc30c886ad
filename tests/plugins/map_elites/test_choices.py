"""Which parent and inspirations are drawn, for which island, and what is said about them."""

import os
import random
import subprocess
import sys
import tempfile
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hillclimb import Search

SELECTOR_ALONE = {"num_drafts": 0, "debug": False, "ensemble": False}


def start(params, **keywords):
    return Search("map-elites", selector_params=params, **{"attempts": 10**6, **keywords})


def in_a_row(scores, higher_is_better=True, **params):
    """One island, with each candidate in a cell of its own."""
    row = {"num_islands": 1, "feature_dimensions": ["x"], "feature_bins": len(scores)}
    search = start(SELECTOR_ALONE | row | params, higher_is_better=higher_is_better)
    order = [0, len(scores) - 1, *range(1, len(scores) - 1)]
    ids = {x: search.add(f"# {x}", scores[x], metrics={"x": x}).candidate_id for x in order}
    return search, [ids[x] for x in range(len(scores))]


def draws(search, count):
    """Failures leave the population as it is."""
    steps = []
    for _ in range(count):
        steps.append(search.ask())
        search.tell(steps[-1], error="no")
    return steps


def play(search, count, fails=lambda step: False):
    steps = []
    for _ in range(count):
        steps.append(step := search.ask())
        rng = random.Random(step.candidate_id)
        code = f"# {step.candidate_id}\n" + "x = 1\n" * rng.randint(1, 50)
        score = rng.random() + (step.operator == "ensemble")
        search.tell(step, code, None if fails(step) else score)
    return steps


def test_the_three_kinds_of_draw_come_in_their_ratios():
    search, _ = in_a_row(range(10))
    kinds = Counter(step.meta["drawn"] for step in draws(search, 2000))
    expected = {"exploration": 400, "exploitation": 1400, "weighted": 200}
    assert kinds == pytest.approx(expected, abs=60)


@pytest.mark.parametrize(
    ("scores", "higher_is_better", "shares"),
    [
        ([1, 2, 7], True, [0.1, 0.2, 0.7]),
        ([1e-9, 2e-9, 7e-9], True, [0.1, 0.2, 0.7]),
        ([-1e9, -2, -1], True, [1 / 6, 2 / 6, 3 / 6]),
        ([3, 2, 1], False, [1 / 6, 2 / 6, 3 / 6]),
        ([0, 0, 0], True, [1 / 3] * 3),
    ],
)
def test_a_weighted_draw_favours_better_scores_of_any_sign(scores, higher_is_better, shares):
    search, ids = in_a_row(scores, higher_is_better, exploration_ratio=0, exploitation_ratio=0)
    drawn = Counter(step.parent_id for step in draws(search, 1000))
    assert [drawn[name] / 1000 for name in ids] == pytest.approx(shares, abs=0.05)


def test_inspirations_are_the_best_then_mostly_neighbours_and_never_repeat():
    search, ids = in_a_row(range(30), exploration_ratio=1, num_inspirations=3)
    near = []
    for step in draws(search, 300):
        assert len({step.parent_id, *step.inspiration_ids}) == 4
        assert ids[-1] in (step.parent_id, step.inspiration_ids[0])
        assert step.meta["cell"] == [ids.index(step.parent_id)]
        near.append(abs(ids.index(step.inspiration_ids[1]) - step.meta["cell"][0]) <= 2)
    assert sum(near) > 280


@pytest.mark.parametrize(("wanted", "given"), [(0, 0), (2, 2), (50, 4)])
def test_a_small_island_gives_the_inspirations_that_it_has(wanted, given):
    search, _ = in_a_row(range(5), num_inspirations=wanted)
    assert {len(step.inspiration_ids) for step in draws(search, 20)} == {given}


def test_elite_selection_ratio_is_the_share_of_inspirations_from_the_top():
    search, ids = in_a_row(range(20), num_inspirations=4, elite_selection_ratio=0.75)
    for step in draws(search, 50):
        top = tuple(name for name in ids[:-4:-1] if name != step.parent_id)
        assert step.inspiration_ids[: len(top)] == top


@pytest.mark.parametrize("islands", [1, 3, 20])
def test_no_parent_is_used_twice_at_once_until_all_are_busy(islands):
    search, ids = in_a_row(range(8), num_islands=islands, archive_size=2)
    assert sorted(search.ask().parent_id for _ in ids) == sorted(ids)
    assert search.ask().operator == "improve"


def test_a_parent_whose_children_are_all_abandoned_is_passed_over():
    search, ids = in_a_row([1, 2], max_stale_children=2)
    parents = []
    while (step := search.ask()).operator == "improve":
        parents.append(search.tell(step, abandoned=True).parent_id)
    assert Counter(parents) == dict.fromkeys(ids, 2)


def test_drafts_that_start_together_get_an_island_each():
    search = start({"num_drafts": 4, "num_islands": 4})
    search.add("baseline", 0)
    assert [search.ask().meta["island"] for _ in range(4)] == [1, 2, 3, 0]


def test_a_draft_under_repair_keeps_its_island_from_the_next_draft():
    search = start({"num_drafts": 2, "num_islands": 2})
    search.tell(search.ask(), "broken", error="no")
    repair, draft = search.ask(), search.ask()
    assert (repair.operator, draft.meta) == ("debug", {"island": 1})


@pytest.mark.parametrize("drafts", [0, 1, 3])
@pytest.mark.parametrize("fails", [lambda step: False, lambda step: step.operator == "improve"])
def test_every_island_gets_its_share_of_children(drafts, fails):
    search = start({"num_drafts": drafts, "num_islands": 4})
    steps = [step for step in play(search, 100, fails) if step.operator == "improve"]
    children = Counter(step.meta["island"] for step in steps)
    assert len(children) == 4
    assert max(children.values()) - min(children.values()) <= 1


def test_repairs_combinations_and_children_stay_on_their_lineages_island():
    params = {"num_drafts": 3, "num_islands": 3, "migration_rate": 0, "archive_size": 12}
    search = start(params, attempts=300)
    steps = play(search, 300, lambda step: int(step.candidate_id[1:]) % 4 == 2)
    home = {}
    for step in steps:
        home[step.candidate_id] = home.get(step.parent_id, step.meta.get("island"))
        if step.operator == "improve":
            family = {home[name] for name in (step.parent_id, *step.inspiration_ids)}
            assert family == {step.meta["island"]}
    built_on = {search.journal.get(s.parent_id).operator for s in steps if s.operator == "improve"}
    assert built_on >= {"draft", "debug", "improve", "ensemble"}


def test_an_empty_island_is_founded_by_the_best_which_then_lives_there_too():
    search = start(SELECTOR_ALONE | {"num_islands": 2, "exploration_ratio": 1})
    best = search.add("the best", 9).candidate_id
    first, founding = play(search, 2)
    assert (first.meta["island"], founding.meta["island"]) == (0, 1)
    assert (founding.parent_id, founding.meta["drawn"]) == (best, "founder")
    parents = {step.parent_id for step in draws(search, 40) if step.meta["island"] == 1}
    assert parents == {best, founding.candidate_id}


def test_a_migrant_is_built_on_and_its_child_lives_where_it_went():
    params = {"num_drafts": 2, "num_islands": 2, "migration_interval": 5}
    search = start(params)
    abroad = [
        step
        for step in play(search, 100)[2:]
        if search.journal.get(step.parent_id).climber_meta["island"] != step.meta["island"]
    ]
    assert {step.meta["island"] for step in abroad} == {0, 1}
    assert all("as a migrant" in step.reason for step in abroad)


def test_the_reason_and_the_prompt_name_the_parent_and_each_inspiration():
    params = {"archive_size": 1, "exploration_ratio": 0, "exploitation_ratio": 1}
    search, (best, other) = in_a_row([0.25, 4], higher_is_better=False, **params)
    step = search.ask()
    assert step.meta == {"island": 0, "cell": [0], "drawn": "exploitation"}
    assert step.reason == (
        f"{best} (0.25) was drawn from the elite archive, on island 0; it owns cell [0]."
    )
    assert "It scores 0.25 (lower is better), with x 0 (bin 0 of 0-1)." in step.prompt_context
    assert f"candidate_1.py is {other}, which scores 4, with x 1 (bin 1" in step.prompt_context


@pytest.mark.parametrize(
    ("path", "copy"), [("main.c", "candidate_1.c"), ("solution/main.c", "candidate_1")]
)
def test_the_prompt_calls_an_inspiration_what_its_copy_is_called(path, copy):
    search = start(SELECTOR_ALONE | {"num_islands": 1})
    search.add({path: "short"}, 1), search.add({path: "much longer"}, 1)
    assert f" {copy} is c00" in search.ask().prompt_context


def test_both_seeds_change_the_choices():
    def parents(seed, random_seed):
        search = start({"random_seed": random_seed}, seed=seed)
        return tuple(step.parent_id for step in play(search, 40))

    pairs = [(0, 42), (1, 42), (0, 43), (0, -42), (0, 0), (0, None), (1, None)]
    assert len({parents(*pair) for pair in pairs * 2}) == len(pairs)


def test_the_choices_depend_neither_on_hash_order_nor_on_the_global_generator():
    script = f"""
import runpy
tests = runpy.run_path({__file__!r})
search = tests["start"]({{"migration_interval": 3, "population_size": 30}})
print(tests["play"](search, 150))
"""
    one, other = (
        subprocess.check_output(
            [sys.executable, "-c", script], env=os.environ | {"PYTHONHASHSEED": n}
        )
        for n in "12"
    )
    assert one == other
    assert b"c150" in one


@given(
    st.fixed_dictionaries(
        {
            "num_islands": st.integers(1, 4),
            "num_drafts": st.integers(0, 3),
            "population_size": st.integers(1, 20),
            "archive_size": st.integers(0, 5),
            "migration_interval": st.integers(1, 4),
            "diversity_reference_size": st.integers(1, 5),
            "feature_bins": st.integers(1, 4),
            "feature_dimensions": st.sampled_from(["complexity, diversity", "score", "diversity"]),
        }
    ),
    st.integers(0, 10**6),
)
@settings(max_examples=15)
def test_a_reopened_search_chooses_as_the_live_one_does(params, seed):
    rng = random.Random(seed)
    with tempfile.TemporaryDirectory() as run_dir:
        live, stored, out = start(params), start(params, run_dir=run_dir), []
        for number in range(60):
            code = "x\n" * rng.randint(0, number)
            score = rng.choice([None, -1, 0, 0, rng.random()])
            if (chance := rng.random()) < 0.05:
                stored.close()
                stored = Search.open(run_dir)
                assert [stored.ask() for _ in out] == out
            elif chance < 0.1:
                live.add(code, score), stored.add(code, score)
            elif out and chance < 0.55:
                step = out.pop(rng.randrange(len(out)))
                for search in (live, stored):
                    search.tell(step, code, score, abandoned=chance < 0.2)
            else:
                out.append(live.ask())
                assert stored.ask() == out[-1]
        stored.close()
        with Search.open(run_dir) as reopened:
            assert reopened.panels() == live.panels()


def test_a_run_of_another_selector_spreads_over_all_islands_when_resumed(tmp_path):
    with Search("best", selector_params={"num_drafts": 1}, attempts=999, run_dir=tmp_path) as run:
        play(run, 30)
    with Search.open(tmp_path, selector="map-elites") as search:
        assert {step.meta["island"] for step in play(search, 5)} == set(range(5))
    with Search.open(tmp_path, selector_params={"num_islands": 2}) as search:
        assert {step.meta["island"] for step in play(search, 5)} == {0, 1}


def test_a_history_made_under_another_selector_gives_the_grids_of_a_live_search(tmp_path):
    live = start({})
    with Search("best", run_dir=tmp_path) as other:
        for number in range(300):
            rng = random.Random(number)
            code, score = f"# {number}" + "\n" * rng.randint(0, 50), rng.random()
            live.add(code, score), other.add(code, score)
            live.panels()
    with Search.open(tmp_path, selector="map-elites") as resumed:
        assert resumed.panels() == live.panels()
