from collections import Counter
from random import Random
from statistics import fmean

import pytest

from hillclimb import Search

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
        (200, {}, 30),
        (1000, {}, 50),
        (24, {}, 4),
        (5, {}, 3),
        (200, {"opening_drafts": 8}, 8),
        (200, {"opening_drafts": 0}, 3),
        (200, {"num_drafts": 40}, 40),
        (200, {"num_drafts": 0}, 1),
    ],
)
def test_it_opens_with_many_drafts_within_a_share_of_the_budget(attempts, params, drafts):
    assert opening(play(start(attempts, **params), steady)) == drafts


def test_a_budget_of_dollars_limits_the_opening_too():
    assert opening(play(Search("adaptive", cost_usd=4), steady, cost_usd=0.1)) == 6


def test_a_larger_budget_on_resume_does_not_begin_the_opening_again(tmp_path):
    with Search("adaptive", attempts=24, run_dir=tmp_path / "run") as search:
        play(search, steady)
    with Search.open(tmp_path / "run", attempts=100) as search:
        assert search.ask().operator == "improve"


def test_drafts_that_all_score_alike_end_the_opening():
    assert opening(play(start(), steady, draft=lambda rng: 1)) <= 5


@pytest.mark.parametrize(
    ("code", "score", "drafts"),
    [(BASELINE + " + {}", 9, 3), ("another way, {}", -9, 3), ("another way, {}", 0, 30)],
)
def test_drafts_that_edit_the_baseline_or_lie_far_behind_it_end_the_opening(code, score, drafts):
    search = start()
    search.add(BASELINE, 0)
    steps = play(search, steady, draft=lambda rng: rng.gauss(score, 1), code=code.format)
    assert opening(steps) == drafts


def test_failed_drafts_are_repaired_only_while_there_is_nothing_to_build_on():
    def operators(search):
        return [search.tell(search.ask(), "broken", error="no").operator for _ in range(5)]

    assert operators(start()) == ["draft"] * 3 + ["debug"] * 2
    search = start()
    search.add("start", 1)
    assert operators(search) == ["draft"] * 5


@pytest.mark.parametrize(
    ("repaired", "params", "least", "most"),
    [(1, {}, 0.8, 1), (-50, {}, 0.01, 0.08), (None, {}, 0.01, 0.08), (1, {"debug": False}, 0, 0)],
)
def test_it_repairs_as_far_as_repairs_set_records(repaired, params, least, most):
    search, rng = start(300, num_drafts=0, **params), Random(0)
    search.add("start", 0)
    while step := search.ask():
        change = repaired if step.operator == "debug" else rng.choice([None, steady(rng, step)])
        score = None if change is None else search.best.val_score + change
        search.tell(step, step.candidate_id, score)
    done = Counter((c.operator, c.status) for c in search.journal.finished_candidates())
    repairs = done["debug", "passing"] + done["debug", "failing"]
    assert least <= repairs / done["improve", "failing"] <= most


@pytest.mark.parametrize(("patience", "tries"), [(8, 9), (2, 3)])
def test_it_steps_back_after_as_many_fruitless_tries_as_its_patience(patience, tries):
    search = start(20, num_drafts=0, patience=patience)
    second, best = (search.add(str(score), score).candidate_id for score in (1, 2))
    parents = [step.parent_id for step in play(search, lambda rng, step: -5)]
    assert parents[: tries + 1] == [best] * tries + [second]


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
    assert all((step.parent_id or "Draft") in step.reason for step in steps)
    moves, paid = search.panels()
    assert moves.values == Counter(step.meta["move"] for step in steps)
    assert {"draft", "exploit", "step back"} <= set(moves.values)
    assert sum(row[1] for row in paid.rows) == sum(bool(step.parent_id) for step in steps)
