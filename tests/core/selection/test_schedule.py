from itertools import count

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hillclimb import Search
from hillclimb.errors import ConfigError
from hillclimb.sdk import Selection, SelectorPolicy

CODES = (f"x = {n}" for n in count())


class Newest(SelectorPolicy):
    def select(self, state, *, busy=frozenset()):
        scored = state.journal.scored_candidates()
        return Selection(scored[-1].candidate_id) if scored else None


class Driver:
    """A search that is told merits, so that one test reads the same in both directions."""

    def __init__(self, higher_is_better, budget=None, run_dir=None, **params):
        self.sign = 1 if higher_is_better else -1
        self.search = Search(
            Newest,
            selector_params=params,
            higher_is_better=higher_is_better,
            run_dir=run_dir,
            **(budget or {"attempts": 1000}),
        )

    def ask(self):
        return self.search.ask()

    def given(self, *merits, code=None):
        for merit in merits:
            self.search.add(code or next(CODES), self.sign * merit)
        return self

    def end(self, step, merit, **keywords):
        if merit == "fails":
            self.search.tell(step, next(CODES), error="boom", **keywords)
        elif merit == "abandoned":
            self.search.tell(step, abandoned=True, **keywords)
        else:
            self.search.tell(step, next(CODES), self.sign * merit, **keywords)
        return step

    def steps(self, *merits, **keywords):
        return [self.end(self.ask(), merit, **keywords) for merit in merits]

    def operators(self, *merits, **keywords):
        return " ".join(step.operator for step in self.steps(*merits, **keywords))

    def ensembles(self, **keywords):
        """Runs to the end, and gives the ids of the combinations."""
        steps = [self.end(step, 0, **keywords) for step in iter(self.ask, None)]
        return [step.candidate_id for step in steps if step.operator == "ensemble"]

    def reopen(self, **overrides):
        self.search.close()
        self.search = Search.open(self.search.run_dir, selector=Newest, **overrides)


@pytest.fixture(params=[True, False], ids=["maximise", "minimise"])
def start(request):
    return lambda *args, **params: Driver(request.param, *args, **params)


@pytest.fixture
def clock(monkeypatch):
    now = [0.0]
    monkeypatch.setattr("hillclimb.recorder.monotonic", lambda: now[0])
    return now


@pytest.mark.parametrize("drafts", [0, 1, 3])
def test_num_drafts_come_first_and_a_baseline_is_none_of_them(start, drafts):
    driver = start(num_drafts=drafts).given(1)
    assert driver.operators(*range(5)).split() == ["draft"] * drafts + ["improve"] * (5 - drafts)


def test_drafts_in_flight_count_and_a_dead_one_is_replaced(start):
    driver = start(num_drafts=2, debug=False).given(1)
    first, second, third = driver.ask(), driver.ask(), driver.ask()
    assert [first.operator, second.operator, third.operator] == ["draft", "draft", "improve"]
    driver.end(first, "fails")
    assert driver.operators(1, 1) == "draft improve"


def test_a_draft_stands_while_its_repair_is_in_flight_and_once_that_passes(start):
    driver = start(num_drafts=1).given(1)
    driver.steps("fails")
    repair = driver.ask()
    assert driver.operators(1) == "improve"
    driver.end(repair, 1)
    assert driver.operators(1) == "improve"


def test_an_abandoned_draft_counts_so_that_drafting_cannot_loop(start):
    assert start(num_drafts=1).given(1).operators("abandoned", 1) == "draft improve"


def test_a_selector_that_has_nothing_to_build_on_drafts(start):
    driver = start(num_drafts=0)
    assert [driver.ask().operator, driver.ask().operator] == ["draft", "draft"]


@pytest.mark.parametrize("params", [{"debug": False}, {"max_debug_depth": 0}])
def test_repairs_can_be_turned_off(start, params):
    driver = start(num_drafts=0, **params).given(1)
    assert driver.operators("fails", "fails", 1) == "improve improve improve"


@pytest.mark.parametrize("ending", ["fails", "abandoned"])
@pytest.mark.parametrize("depth", [1, 3])
def test_a_failure_is_left_after_max_debug_depth_failed_fixes(start, depth, ending):
    driver = start(num_drafts=0, max_debug_depth=depth).given(1)
    failure, *fixes, after = driver.steps("fails", *[ending] * depth, 1)
    assert [fix.operator for fix in fixes] == ["debug"] * depth
    chain = [failure, *fixes[:-1]] if ending == "fails" else [failure] * depth
    assert [fix.parent_id for fix in fixes] == [step.candidate_id for step in chain]
    assert after.operator == "improve"


def test_the_newest_failure_is_repaired_first_and_by_one_attempt_at_a_time(start):
    driver = start(num_drafts=0).given(1)
    older, newer = driver.ask(), driver.ask()
    driver.end(newer, "fails")
    driver.end(older, "fails")
    steps = [driver.ask() for _ in range(3)]
    assert [(step.operator, step.parent_id) for step in steps] == [
        ("debug", newer.candidate_id),
        ("debug", older.candidate_id),
        ("improve", "c000"),
    ]


def test_a_repair_comes_before_a_combination_which_comes_before_a_draft(start):
    driver = start(ensemble_reserve_fraction=1).given(1, 2)
    assert driver.operators("fails", 1, 1, 1) == "ensemble debug ensemble draft"


def test_combining_can_be_turned_off(start):
    assert start({"attempts": 10}, ensemble=False).ensembles() == []


@pytest.mark.parametrize(
    ("attempts", "fraction", "expected"),
    [
        (10, 0, []),
        (10, 0.09, []),
        (10, 0.1, ["c010"]),
        (10, 0.2, ["c009", "c010"]),
        (10, 0.3, ["c008", "c009"]),
        (100, 0.29, ["c072", "c073"]),  # 0.29 * 100 is just under 29
        (10, 1, ["c003", "c004"]),  # as soon as there are two to combine
    ],
)
def test_the_window_is_the_last_share_of_the_attempts(start, attempts, fraction, expected):
    driver = start({"attempts": attempts}, ensemble_reserve_fraction=fraction)
    assert driver.ensembles() == expected


def test_attempts_in_flight_open_the_window_and_use_up_the_combinations(start):
    driver = start({"attempts": 10}, num_drafts=0, ensemble_reserve_fraction=0.4).given(1, 2)
    operators = [step.operator for step in iter(driver.ask, None)]
    assert operators == ["improve"] * 6 + ["ensemble"] * 2 + ["improve"] * 2


@pytest.mark.parametrize("budget", [{"time": 100}, {"time": 100, "attempts": 50, "cost_usd": 9}])
def test_the_window_of_time_opens_without_a_margin_and_by_the_journal(start, clock, budget):
    driver = start(budget, num_drafts=0).given(1, 2)
    clock[0] = 79.9
    driver.steps(1)
    clock[0] = 80
    assert driver.operators(1, 1) == "improve ensemble"  # the first is decided as of 79.9


@pytest.mark.parametrize("budget", [{"cost_usd": 1}, {"cost_usd": 1, "attempts": 50}])
def test_the_window_of_cost_opens_after_eight_dimes_of_ten(start, budget):
    assert start(budget).ensembles(cost_usd=0.1) == ["c009", "c010"]


def test_the_likely_cost_of_attempts_in_flight_counts_as_spent(start):
    driver = start({"cost_usd": 1}, num_drafts=0).given(1, 2)
    driver.steps(1, cost_usd=0.2)
    assert [step.operator for step in iter(driver.ask, None)] == ["improve"] * 3 + ["ensemble"]


@pytest.mark.parametrize(("budget", "total"), [("attempts", 10), ("cost_usd", 1)])
def test_a_raised_budget_has_a_new_window_with_its_own_combinations(start, budget, total):
    driver = start({budget: total}, run_dir="run")
    assert driver.ensembles(cost_usd=0.1) == ["c009", "c010"]
    driver.reopen(**{budget: 2 * total})
    assert driver.ensembles(cost_usd=0.1) == ["c017", "c018"]


def test_a_raised_time_has_a_new_window_too(start, clock):
    driver = start({"time": 100}, run_dir="run", num_drafts=0, ensemble_max_attempts=1)
    for total in (100, 200):
        driver.reopen(time=total)
        assert driver.given(1, 2).operators(1) == "improve"
        clock[0] = 0.8 * total
        assert driver.operators(1, 1, 1) == "improve ensemble improve"


def test_resuming_with_the_same_budget_repeats_no_combination(start):
    driver = start({"attempts": 20}, run_dir="run")
    assert driver.operators(*range(18)).count("ensemble") == 2
    driver.reopen(attempts=20)
    assert driver.ensembles() == []


@pytest.mark.parametrize(
    ("top_k", "expected"),
    [(2, ["c001", "c003"]), (3, ["c001", "c003", "c002"]), (9, ["c001", "c003", "c002", "c000"])],
)
def test_the_top_k_are_combined_best_first_and_ties_oldest_first(start, top_k, expected):
    driver = start(ensemble_reserve_fraction=1, ensemble_top_k=top_k).given(-1, 5, 2, 5)
    for step in (driver.ask(), driver.ask()):
        assert [step.parent_id, *step.inspiration_ids] == expected


def test_a_combination_needs_two_distinct_programs(start):
    assert start(ensemble_reserve_fraction=1, ensemble_top_k=1).given(1, 2).operators(1) == "draft"
    driver = start(ensemble_reserve_fraction=1).given(9, 8, code="same")
    draft, combination = driver.steps(1, 1)
    assert draft.operator == "draft"
    assert (combination.parent_id, combination.inspiration_ids) == ("c000", (draft.candidate_id,))


def test_a_combination_is_no_input_to_the_next(start):
    first, second = start(ensemble_reserve_fraction=1).given(1, 2).steps(99, 1)
    assert (second.parent_id, second.inspiration_ids) == (first.parent_id, first.inspiration_ids)


@pytest.mark.parametrize("ending", [99, "fails", "abandoned"])
@pytest.mark.parametrize("tries", [0, 1, 4])
def test_ensemble_max_attempts_are_tried_however_they_end(start, tries, ending):
    driver = start(ensemble_reserve_fraction=1, ensemble_max_attempts=tries, debug=False)
    operators = driver.given(1, 2).operators(*[ending] * 5).split()
    assert operators[: tries + 1] == ["ensemble"] * tries + ["draft"]


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("num_drafts", -1),
        ("num_drafts", 1.5),
        ("debug", "maybe"),
        ("max_debug_depth", -1),
        ("ensemble", 2),
        ("ensemble_reserve_fraction", -0.01),
        ("ensemble_reserve_fraction", 1.01),
        ("ensemble_top_k", 0),
        ("ensemble_max_attempts", -1),
    ],
)
def test_a_value_past_the_edge_is_refused_by_name(key, value):
    with pytest.raises(ConfigError, match=f"selector_params.{key} cannot be"):
        Search(selector_params={key: value})


def by_the_rules(journal, params, attempts, sign):
    """docs/schedule.md, word for word and with no index."""
    by_id = journal.candidates
    history = list(by_id.values())

    def children(parent):
        return [c for c in history if c.parent_id == parent.candidate_id]

    def fixes_up_to(c):
        return 1 + fixes_up_to(by_id[c.parent_id]) if c.operator == "debug" else 0

    def live(c):
        return c.status in ("passing", "pending") or any(map(live, children(c)))

    for c in reversed(history):
        left_alone = all(child.status == "abandoned" for child in children(c))
        depth = fixes_up_to(c) + sum(child.operator == "debug" for child in children(c))
        allowed = params["debug"] and depth < params["max_debug_depth"]
        if c.status == "failing" and left_alone and allowed:
            return "debug", [c.candidate_id]
    scored = [c for c in history if c.is_scored]
    # Of those that tie for first place, the first to finish is the best.
    finished = [c for c in journal.finished_candidates() if c.is_scored]
    best = max(finished, key=lambda c: sign * c.val_score, default=None)
    distinct = {}
    for c in sorted(scored, key=lambda c: (c is not best, -sign * c.val_score)):
        if c.operator != "ensemble":
            distinct.setdefault(c.code, c.candidate_id)
    inputs = list(distinct.values())[: params["ensemble_top_k"]]
    left = attempts - sum(c.operator != "baseline" for c in history)
    if (
        params["ensemble"]
        and left / attempts <= params["ensemble_reserve_fraction"]
        and sum(c.operator == "ensemble" for c in history) < params["ensemble_max_attempts"]
        and len(inputs) >= 2
    ):
        return "ensemble", inputs
    drafts = [c for c in history if c.operator == "draft"]
    if sum(live(c) or c.status == "abandoned" for c in drafts) < params["num_drafts"]:
        return "draft", []
    return ("improve", [scored[-1].candidate_id]) if scored else ("draft", [])


SCHEDULES = st.fixed_dictionaries(
    {
        "num_drafts": st.integers(0, 4),
        "debug": st.sampled_from([True, True, False]),
        "max_debug_depth": st.integers(0, 3),
        "ensemble": st.sampled_from([True, True, False]),
        "ensemble_reserve_fraction": st.sampled_from([0.2, 0.5, 0, 1]),
        "ensemble_top_k": st.integers(1, 4),
        "ensemble_max_attempts": st.integers(0, 4),
    }
)


@settings(max_examples=200)
@given(SCHEDULES, st.booleans(), st.integers(1, 5), st.randoms(use_true_random=True))
def test_every_step_is_the_one_that_the_written_rules_give(params, maximise, parallel, rng):
    search = Search(Newest, selector_params=params, higher_is_better=maximise, attempts=30)
    if rng.random() < 0.5:
        search.add("baseline", rng.choice([0, None]))
    out = []
    for _ in range(30):
        expected = by_the_rules(search.journal, params, 30, 1 if maximise else -1)
        out.append(step := search.ask())
        assert (step.operator, [*filter(None, [step.parent_id]), *step.inspiration_ids]) == expected
        assert step.reason.endswith(".")
        while out and (len(out) >= parallel or rng.random() < 0.3):
            search.tell(
                out.pop(rng.randrange(len(out))),
                f"x = {rng.randrange(8)}",
                rng.choice([None, None, None, -2, 0, 1, 3]),
                abandoned=rng.random() < 0.2,
            )
    assert search.ask() is None
