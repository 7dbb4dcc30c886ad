from collections import Counter
from random import Random
from statistics import fmean

import pytest

from hillclimb import Search
from hillclimb_benchmark import models
from hillclimb_benchmark.agent import simulate

BASELINE = "def f(x):\n    '''A first guess at the answer, to be bettered.'''\n    return x"


def start(attempts=200, **params):
    return Search("adaptive", selector_params={"ensemble": False} | params, attempts=attempts)


def play(search, change, draft=lambda rng: rng.gauss(0, 1), code=str, **told):
    """Runs to the end of the budget; `change` gives a child's lead over its parent."""
    rng, steps = Random(1), []
    while step := search.ask():
        if step.parent_id:
            score = search.journal.get(step.parent_id).val_score + change(rng, step)
        else:
            score = draft(rng)
        search.tell(step, code(step.candidate_id), score, **told)
        steps.append(step)
    return steps


def steady(rng, step):
    return rng.gauss(-0.7, 1)


def opening(steps):
    return [step.operator for step in steps].index("improve")


@pytest.mark.parametrize(
    ("attempts", "params", "drafts"),
    [
        (200, {}, 20),
        (24, {}, 6),
        (5, {}, 3),
        (200, {"opening_drafts": 8}, 8),
        (200, {"opening_drafts": 0}, 3),
        (200, {"num_drafts": 30}, 30),
        (200, {"num_drafts": 0}, 1),
    ],
)
def test_it_opens_with_many_drafts_within_a_quarter_of_the_budget(attempts, params, drafts):
    assert opening(play(start(attempts, **params), steady)) == drafts


def test_a_budget_of_dollars_limits_the_opening_too():
    assert opening(play(Search("adaptive", cost_usd=4), steady, cost_usd=0.1)) == 10


def test_a_larger_budget_on_resume_does_not_begin_the_opening_again(tmp_path):
    with Search("adaptive", attempts=24, run_dir=tmp_path / "run") as search:
        play(search, steady)
    with Search.open(tmp_path / "run", attempts=100) as search:
        assert search.ask().operator == "improve"


def test_drafts_that_all_score_alike_end_the_opening():
    assert opening(play(start(), steady, draft=lambda rng: 1)) <= 5


@pytest.mark.parametrize(
    ("code", "score", "drafts"),
    [(BASELINE + " + {}", -9, 3), (BASELINE + " + {}", 9, 20), ("another way, {}", -9, 20)],
)
def test_only_drafts_that_edit_the_baseline_without_a_gain_end_the_opening(code, score, drafts):
    search = start()
    search.add(BASELINE, 0)
    steps = play(search, steady, draft=lambda rng: rng.gauss(score, 1), code=code.format)
    assert opening(steps) == drafts


def test_it_finds_a_gain_that_lies_behind_a_worse_child():
    search = start(60, num_drafts=0)
    top = search.add("top", 10, parent_id=search.add("start", 9).candidate_id).candidate_id
    play(search, lambda rng, step: -0.5 if step.parent_id == top else 1)
    assert search.best.val_score > 40


def test_it_drifts_across_a_plateau():
    steps = play(start(30, num_drafts=0), lambda rng, step: 0)
    assert [step.parent_id for step in steps[1:]] == [step.candidate_id for step in steps[:-1]]


@pytest.mark.parametrize(("effect", "least", "most"), [(1, 0.8, 1), (-2, 0.02, 0.25)])
def test_it_gives_inspirations_as_far_as_they_help(effect, least, most):
    def change(rng, step):
        return steady(rng, step) + effect * bool(step.inspiration_ids)

    search = start()
    steps = [step for step in play(search, change) if step.parent_id]
    assert least <= fmean(bool(step.inspiration_ids) for step in steps) <= most


def test_inspirations_come_from_other_lineages_in_turn():
    steps = play(start(), steady)
    lineage = {step.candidate_id: step.meta.get("lineage", step.candidate_id) for step in steps}
    lent = [(lineage[name], step) for step in steps for name in step.inspiration_ids]
    assert all(lender != step.meta["lineage"] for lender, step in lent)
    assert len({lender for lender, _ in lent}) > 5


@pytest.mark.parametrize(("limit", "tries"), [(3, 3), (1, 1), (0, 10)])
def test_a_parent_whose_children_are_abandoned_is_passed_over(limit, tries):
    search = start(10, num_drafts=0, max_stale_children=limit)
    search.add("start", 1)
    operators = []
    while step := search.ask():
        operators.append(step.operator)
        search.tell(step, abandoned=True)
    assert operators == ["improve"] * tries + ["draft"] * (10 - tries)


def test_a_repaired_child_belongs_to_the_parent_of_the_failing_attempt():
    search = start(num_drafts=0)
    root = search.add("start", 1).candidate_id
    search.tell(search.ask(), "broken", error="no")
    repaired = search.tell(search.ask(), "repaired", 2)
    step = search.ask()
    assert (step.parent_id, step.meta["lineage"]) == (repaired.candidate_id, root)


def test_steps_in_flight_are_spread_over_close_candidates():
    search = start(num_drafts=0)
    parent = None
    for score in range(5):
        parent = search.add(str(score), score, parent_id=parent).candidate_id
    parents = Counter(search.ask().parent_id for _ in range(16))
    assert len(parents) >= 3
    assert parents.most_common(1)[0][0] == parent


@pytest.mark.parametrize("factor", [2.0**-900, 2.0**900, -1.0])
def test_neither_scale_nor_direction_changes_a_choice(factor):
    def choices(factor):
        search = Search("adaptive", higher_is_better=factor > 0, attempts=150)
        steps = play(search, lambda *both: factor * steady(*both), lambda r: factor * r.random())
        return [(step.parent_id, step.inspiration_ids) for step in steps]

    assert choices(factor) == choices(1)


def test_every_choice_is_explained_and_the_panels_account_for_every_attempt():
    search = start()
    steps = play(search, lambda rng, step: rng.gauss(-1.5, 1))
    assert all(step.meta.get("why") or step.parent_id in step.reason for step in steps)
    moves, lineages = search.panels()
    assert moves.values == Counter(step.meta["move"] for step in steps)
    assert {"draft", "exploit", "step back"} <= set(moves.values)
    built = Counter(step.meta["lineage"] for step in steps if step.parent_id)
    assert tuple(lineages.rows[0][:2]) == built.most_common(1)[0]


@pytest.mark.parametrize("landscape", [models.Ceilings, models.Noisy, models.Valleys])
def test_where_greedy_gets_stuck_it_needs_under_half_the_attempts_of_best(landscape):
    ours = fmean(simulate(landscape, "adaptive", attempts=100, seed=seed) for seed in range(12))
    theirs = fmean(simulate(landscape, "best", attempts=200, seed=seed) for seed in range(12))
    assert ours > theirs


@pytest.mark.parametrize(
    ("code", "restarts"), [("another way, {}", True), (BASELINE + " + {}", False)]
)
def test_it_starts_afresh_when_gains_shrink_unless_drafts_only_edit_the_baseline(code, restarts):
    search = start(400)
    search.add(BASELINE, -9)

    def shrinking(rng, step):
        root = search.journal.get(step.meta["lineage"]).val_score
        return (root + 5 - search.journal.get(step.parent_id).val_score) * rng.uniform(-0.1, 0.1)

    steps = play(search, shrinking, code=code.format)
    assert any("start afresh" in step.meta.get("why", "") for step in steps) == restarts
    lineages = Counter(step.meta["lineage"] for step in steps if step.parent_id)
    assert (lineages.most_common(1)[0][1] < 0.8 * lineages.total()) == restarts
    assert lineages.most_common(1)[0][1] >= lineages.total() / 3
