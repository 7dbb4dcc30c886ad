import math
import pickle
from dataclasses import dataclass

import numpy as np
import pytest

from hillclimb import HillclimbError, Search
from hillclimb.sdk import Selection, SelectorPolicy


def spend(search, score=lambda number: number):
    steps = []
    while (step := search.ask()) is not None:
        steps.append(step)
        search.tell(step, code=step.candidate_id, score=score(int(step.candidate_id[1:])))
    return steps


def test_the_default_budget_is_100_attempts_and_added_work_costs_none():
    search = Search()
    assert search.add(code="start", score=-1).candidate_id == "c000"
    assert [step.candidate_id for step in spend(search)] == [f"c{n:03}" for n in range(1, 101)]


@pytest.mark.parametrize(("higher_is_better", "best"), [(True, "c005"), (False, "c001")])
def test_the_best_follows_the_direction(higher_is_better, best):
    search = Search(attempts=5, higher_is_better=higher_is_better)
    spend(search)
    assert search.best.candidate_id == best


@pytest.mark.parametrize(
    "score", [math.nan, math.inf, -math.inf, True, np.True_, "1", None, 10**400]
)
def test_what_is_not_a_finite_number_is_a_failure_that_beats_no_negative_score(score):
    search = Search()
    search.add(code="start", score=-5)
    told = search.tell(search.ask(), code="x", score=score)
    assert (told.status, told.val_score, told.fitness) == ("failing", None, None)
    assert "not a finite number" in told.error
    assert search.best.val_score == -5


def test_metrics_keep_only_finite_numbers_and_take_numpy_ones():
    search = Search()
    metrics = {"a": np.float32(0.5), "b": math.nan, "c": "text", "d": True, "e": np.int64(3)}
    told = search.tell(search.ask(), code="x", score=np.float64(1), metrics=metrics)
    assert told.metrics == {"a": 0.5, "e": 3}


def test_a_step_cannot_be_told_twice():
    search = Search()
    step = search.ask()
    search.tell(step, code="x", score=1)
    with pytest.raises(HillclimbError, match="told already"):
        search.tell(step, code="y", score=2)
    assert search.best.code == "x"


def test_steps_never_told_are_handed_out_again_in_order_and_only_once(tmp_path):
    with Search(attempts=4, run_dir=tmp_path / "run") as search:
        first, second, third = (search.ask() for _ in range(3))
        search.tell(second, code="b", score=1)
    with Search.open(tmp_path / "run") as search:
        assert [search.ask(), search.ask()] == [first, third]
        assert search.ask().candidate_id == "c004"
        assert search.ask() is None


def test_a_budget_given_to_open_is_the_new_total_and_is_kept(tmp_path):
    with Search(attempts=3, run_dir="run") as search:
        spend(search)
    Search.open("run", attempts=5).close()
    with Search.open("run") as search:
        assert len(spend(search)) == 2


def test_the_default_budget_gives_way_to_one_that_is_given_later():
    with Search(run_dir="run") as search:
        spend(search)
    with Search.open("run", time="1h") as search:
        assert search.ask().candidate_id == "c101"


def test_calls_in_flight_count_against_a_cost_budget():
    search = Search(cost_usd=1.0)
    search.tell(search.ask(), code="a", score=1, cost_usd=0.3)
    steps = list(iter(search.ask, None))
    assert len(steps) == 3
    for step in steps:
        search.tell(step, code=step.candidate_id, score=1, cost_usd=0.1)
    assert search.ask() is not None


def test_ten_dimes_spend_a_dollar():
    search = Search(cost_usd=1)
    count = 0
    while step := search.ask():
        search.tell(step, code=step.candidate_id, score=0, cost_usd=0.1)
        count += 1
    assert count == 10


def test_a_selector_given_as_a_class_must_be_given_to_open_again():
    class Oldest(SelectorPolicy):
        def select(self, state, *, busy=frozenset()):
            return Selection(state.journal.scored_candidates()[0].candidate_id)

    with Search(selector=Oldest, attempts=5, run_dir="run") as search:
        spend(search)
    with pytest.raises(HillclimbError, match="selector=Oldest"):
        Search.open("run")
    with Search.open("run", selector=Oldest, attempts=50) as search:
        assert search.ask().parent_id == "c001"


def test_another_selector_inherits_the_schedule_but_not_the_settings_of_the_last():
    params = {"num_islands": 2, "num_drafts": 0}
    with Search(selector="map-elites", selector_params=params, run_dir="run") as search:
        search.add(code="start", score=1)
    with Search.open("run", selector="best") as search:
        assert search.ask().operator == "improve"


def test_a_refused_override_does_not_stick():
    Search(run_dir="run").close()
    with pytest.raises(HillclimbError, match="Did you mean num_drafts"):
        Search.open("run", selector_params={"num_draft": 1})
    with pytest.raises(HillclimbError, match="direction"):
        Search.open("run", higher_is_better=False)
    with Search.open("run") as search:
        assert search.ask().operator == "draft"


@pytest.mark.parametrize("code", ["", "é\r\n\u2028\0", "\udcff", {"src/a.c": "a", "src/b.c": "b"}])
def test_code_reads_back_exactly_even_after_closing(code):
    with Search(run_dir="run") as search:
        search.add(code=code, score=1)
    with Search.open("run") as search:
        best = search.best
    expected = {"solution.py": code} if isinstance(code, str) else code
    assert dict(best.files) == dict(pickle.loads(pickle.dumps(best)).files) == expected


def test_the_history_cannot_be_changed_through_a_candidate():
    search = Search()
    added = search.add(code="x", score=1, metrics={"a": 1})
    with pytest.raises(TypeError):
        added.metrics["a"] = 2
    with pytest.raises(AttributeError):
        added.val_score = 2
    with pytest.raises(TypeError):
        search.journal.scored_candidates()[0] = None


def test_a_file_outside_the_solution_is_refused():
    with pytest.raises(HillclimbError, match="relative path"):
        Search().add(code={"../x": ""}, score=1)


def test_a_selector_may_be_a_dataclass_and_note_counts_by_number():
    @dataclass(eq=False)
    class Counting(SelectorPolicy):
        depth: int = 2

        def creation_meta(self, state):
            return {"counts": {1: self.depth, 2: self.params.num_drafts}}

    assert Search(selector=Counting).ask().meta == {"counts": {"1": 2, "2": 3}}


def test_tell_takes_what_callers_have_at_hand_and_refuses_the_rest_unrecorded():
    search = Search()
    step = search.ask()
    for wrong in ({"measurements": [1, math.nan]}, {"code": 5}, {"cost_usd": -1}):
        with pytest.raises(HillclimbError):
            search.tell(step, score=1, **wrong)
    with pytest.raises(HillclimbError, match="ask"):
        search.tell("c001", score=1)
    told = search.tell(step, error=ValueError(), instance_scores=np.array([3, 4]), feedback=None)
    assert (told.error, told.instance_scores) == ("ValueError()", {"0": 3, "1": 4})
