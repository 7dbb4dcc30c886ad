from collections import Counter
from math import exp, sqrt
from statistics import median

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from hillclimb import Search

SELECTOR_ALONE = {"num_drafts": 0, "debug": False, "ensemble": False}


def start(selector, higher_is_better=True, seed=0, **params):
    return Search(
        selector,
        selector_params=SELECTOR_ALONE | params,
        higher_is_better=higher_is_better,
        attempts=10_000,
        seed=seed,
    )


def add(search, score, **keywords):
    return search.add(f"code {len(search.journal)}", score, **keywords).candidate_id


def shares(search, count=1000):
    """Each parent's share of attempts that all fail."""
    parents = Counter()
    for _ in range(count):
        step = search.ask()
        parents[step.parent_id] += 1
        search.tell(step, error="no")
    return {parent: times / count for parent, times in parents.items()}


def test_epsilon_greedy_spreads_a_fifth_of_its_attempts_evenly():
    search = start("epsilon-greedy", higher_is_better=False)
    ids = [add(search, score) for score in (3, 1, 4, 2)]
    assert shares(search) == pytest.approx(
        dict(zip(ids, (0.05, 0.85, 0.05, 0.05), strict=True)), abs=0.03
    )


def test_epsilon_greedy_leaves_a_busy_leader_alone():
    search = start("epsilon-greedy", epsilon=0)
    second, first = add(search, 1), add(search, 2)
    assert [search.ask().parent_id for _ in range(3)] == [first, second, first]


def test_weighted_draws_by_the_sigmoid_of_the_lead_over_one_plus_children():
    scores, children = [1, 2, 4, 8, 9], [0, 0, 0, 0, 2]
    deviation = median(abs(score - 4) for score in scores)
    weights = [
        1 / (1 + exp(-10 * (score - 4) / deviation)) / (1 + count)
        for score, count in zip(scores, children, strict=True)
    ]
    drawn = Counter()
    for seed in range(200):
        search = start("weighted", seed=seed)
        ids = [add(search, score) for score in scores]
        for _ in range(2):
            add(search, None, parent_id=ids[-1])
        step = search.ask()
        place = ids.index(step.parent_id)
        drawn[place] += 1 / 200
        assert step.meta["chance"] == pytest.approx(weights[place] / sum(weights))
        elite, other = step.inspiration_ids
        assert elite == (ids[-2] if place == 4 else ids[-1])
        assert other not in (elite, step.parent_id)
    expected = [weight / sum(weights) for weight in weights]
    assert [drawn[place] for place in range(5)] == pytest.approx(expected, abs=0.1)


def test_weighted_draws_only_from_its_archive():
    search = start("weighted", archive_size=3, sharpness=0)
    ids = [add(search, score) for score in range(10)]
    assert set(shares(search, 100)) == set(ids[-3:])


@given(st.lists(st.none() | st.integers(0, 9), max_size=40), st.sampled_from([0, 1, 5]))
def test_puct_chooses_as_a_full_count_of_visits_would(scores, c):
    search = start("puct", c=c)
    add(search, 3)
    journal = search.journal
    for score in scores:
        ranking = sorted(journal.scored_candidates(), key=lambda candidate: candidate.fitness)
        visits = [1 + len(journal.descendants(one.candidate_id)) for one in ranking]
        values = {
            one.candidate_id: place / max(1, len(ranking) - 1)
            + c * sqrt(sum(visits)) / len(ranking) / (1 + visits[place])
            for place, one in enumerate(ranking)
        }
        step = search.ask()
        assert values[step.parent_id] == pytest.approx(max(values.values()))
        search.tell(step, step.candidate_id, score)


def test_puct_counts_a_step_in_flight_as_a_visit():
    search = start("puct", c=5)
    ids = [add(search, score) for score in range(20)]
    assert [search.ask().parent_id for _ in range(3)] == ids[:-4:-1]


@pytest.mark.parametrize("sign", [1, -1])
def test_pareto_draws_the_undominated_in_proportion_to_instances_won(sign):
    search = start("pareto", higher_is_better=sign > 0)

    def enter(*results):
        instances = {str(at): sign * result for at, result in enumerate(results)}
        return add(search, sign * sum(results), instance_scores=instances)

    enter(1, 1, 1, 1)  # is overtaken
    enter(5, 0, 0, 0)  # its only win is shared
    broad, narrow = enter(5, 5, 5, 0), enter(0, 0, 0, 9)
    enter(4, 4, 4, 8)  # has the best score, and wins nothing
    assert shares(search) == pytest.approx({broad: 0.75, narrow: 0.25}, abs=0.04)
    assert {search.ask().parent_id, search.ask().parent_id} == {broad, narrow}


def test_pareto_without_instances_builds_on_the_best():
    search = start("pareto")
    ids = [add(search, score) for score in (1, 3, 2)]
    assert shares(search, 20) == {ids[1]: 1}


def test_pareto_drops_those_without_instances_once_any_are_reported():
    search = start("pareto")
    add(search, 0)
    winner = add(search, 5, instance_scores={"a": 5, "b": 5})
    add(search, 1)
    assert shares(search, 50) == {winner: 1}


@given(st.lists(st.tuples(*[st.integers(0, 2)] * 4), min_size=1, max_size=12))
@example([(2, 2, 0, 0), (2, 0, 1, 0), (0, 2, 0, 1), (0, 0, 2, 2)])  # the first comes back
def test_pareto_has_the_front_that_a_look_at_the_whole_history_gives(rows):
    search = start("pareto")
    records = [max(column) for column in zip(*rows, strict=True)]
    results = {
        add(search, sum(row), instance_scores=dict(zip("abcd", row, strict=True))): row
        for row in rows
    }
    front = {
        name: {at for at, result in enumerate(row) if result == records[at]}
        for name, row in results.items()
    }
    for name in sorted(front, key=lambda name: sum(results[name])):
        if front[name] <= set().union(*(front[other] for other in front if other != name)):
            del front[name]
    steps = [search.ask() for _ in front]  # steps in flight go to different members
    assert {step.parent_id: step.meta["instances_won"] for step in steps} == {
        name: len(wins) for name, wins in front.items()
    }
