import pytest
from hypothesis import given
from hypothesis import strategies as st

from hillclimb import Search

ONLY_SELECT = {"num_drafts": 0, "debug": False, "ensemble": False}


def search_with(*scores, maximise=True, **params):
    search = Search("best", selector_params=ONLY_SELECT | params, higher_is_better=maximise)
    for score in scores:
        search.add(f"x = {score}", score)
    return search


@pytest.mark.parametrize(
    ("maximise", "order"), [(True, ["c002", "c000", "c001"]), (False, ["c001", "c000", "c002"])]
)
def test_parallel_attempts_spread_down_the_ranking_and_then_share_the_best(maximise, order):
    search = search_with(0, -3, 5, maximise=maximise)
    assert [search.ask().parent_id for _ in range(4)] == [*order, order[0]]


def test_equals_take_turns_oldest_first():
    search = search_with(1, 1)
    parents = [search.tell(search.ask(), "worse", 0).parent_id for _ in range(4)]
    assert parents == ["c000", "c001", "c000", "c001"]


@pytest.mark.parametrize(
    ("limit", "parents"),
    [(0, ["c001"] * 5), (1, ["c001", "c000", None, None, None]), (3, ["c001"] * 3 + ["c000"] * 2)],
)
def test_a_parent_whose_children_keep_being_abandoned_is_passed_over(limit, parents):
    search = search_with(1, 2, max_stale_children=limit)
    assert [search.tell(search.ask(), abandoned=True).parent_id for _ in parents] == parents


def by_definition(journal, limit):
    busy = {c.parent_id for c in journal.pending_candidates()}

    def stale(parent):
        ended = [c for c in journal.finished_candidates() if c.parent_id == parent.candidate_id]
        return 0 < limit <= len(ended) and all(c.status == "abandoned" for c in ended[-limit:])

    eligible = [c for c in journal.scored_candidates() if not stale(c)]
    eligible.sort(key=lambda c: (-c.fitness, len(journal.children(c.candidate_id))))
    ids = [c.candidate_id for c in eligible]
    return next((i for i in ids if i not in busy), ids[0] if ids else None)


@given(st.booleans(), st.integers(0, 3), st.integers(1, 6), st.randoms(use_true_random=True))
def test_every_choice_is_the_one_that_sorting_the_whole_history_gives(maximise, limit, width, rng):
    search, out = search_with(maximise=maximise, max_stale_children=limit), []
    for _ in range(40):
        expected = by_definition(search.journal, limit)
        out.append(search.ask())
        assert out[-1].parent_id == expected
        while out and (len(out) >= width or rng.random() < 0.3):
            step, score = out.pop(rng.randrange(len(out))), rng.choice([None, -1, 0, 1])
            search.tell(step, "x", score, abandoned=rng.random() < 0.5)
