"""The three features, and how any dimension is read, recorded and missed."""

import sys

import pytest

from hillclimb import Search, registry
from hillclimb.sdk import ConfigError, SelectorParams, SelectorPolicy
from support import fake_install

PACKAGE = """
from hillclimb.sdk import FeatureDimension, Settings

measured = []

class Evaluated(FeatureDimension):
    class Params(Settings):
        times: int = 1

    def extract(self, candidate, state):
        measured.append(candidate.candidate_id)
        value = eval(candidate.code)
        return value * self.params.times if self.params.times > 1 else value
"""


@pytest.fixture
def measured(tmp_path, monkeypatch):
    """Installs the feature `evaluated`, and gives the ids that it has been asked about."""
    site = fake_install(
        tmp_path / "site", "evaluated", PACKAGE, features={"evaluated": "Evaluated"}
    )
    monkeypatch.syspath_prepend(site["PYTHONPATH"])
    registry.installed.cache_clear()
    yield __import__("evaluated").measured
    del sys.modules["evaluated"]
    registry.installed.cache_clear()


def reader(name, newest_first=False):
    """A selector whose draft note holds every candidate's value."""

    class Reader(SelectorPolicy):
        class Params(SelectorParams):
            debug: bool = False
            diversity_reference_size: int = 2

        def creation_meta(self, state):
            candidates = list(state.journal.candidates.values())
            order = -1 if newest_first else 1
            return {"values": [state.feature(name, c) for c in candidates[::order]][::order]}

    return Reader


def values(search, *solutions):
    for solution in solutions:
        search.add(solution, 1)
    step = search.ask()
    return step.meta["values"][: len(solutions) or None]


def test_complexity_counts_the_characters_of_every_file():
    assert values(Search(reader("complexity")), "é\n", {"a.c": "abc", "b.h": "de"}, "") == [2, 5, 0]


def test_score_is_signed_so_that_higher_is_better():
    assert values(Search(reader("score"), higher_is_better=False), "a") == [-1]


@pytest.mark.parametrize("newest_first", [False, True])
def test_diversity_is_the_mean_distance_to_the_first_that_finished_before(newest_first):
    search = Search(reader("diversity", newest_first))
    search.add("a failure is no reference", error="no")
    for code in ["ab", "ab\n😀", "ab", "\ud800", ""]:
        search.add(code, 1)
    far = 0.2 + 10 + 1
    expected = [0, 0, far, far, (1.6 + 12.8) / 2, (1.2 + 12.4) / 2]
    assert values(search) == pytest.approx(expected)


def test_diversity_is_measured_afresh_when_its_reference_size_changes(tmp_path):
    selector = reader("diversity")
    with Search(selector, run_dir=tmp_path) as search:
        assert values(search, "a", "a" * 11, "a" * 21) == [0, 1, 1.5]
    params = {"diversity_reference_size": 1}
    with Search.open(tmp_path, selector=selector, selector_params=params) as search:
        search.ask()
        assert values(search)[:3] == [0, 1, 2]


def test_a_number_from_the_verifier_wins_over_an_installed_feature():
    search = Search(reader("complexity"))
    search.add("abc", 1, metrics={"complexity": 0})
    assert values(search) == [0]


def test_a_value_is_measured_once_for_the_life_of_a_run_unless_its_settings_change(measured):
    selector = reader("evaluated")
    with Search(selector, run_dir="run") as search:
        assert values(search, "3", "1 / 0") == [3, None]
    with Search.open("run", selector=selector) as search:
        search.ask()
        assert values(search) == [3, None, None]
    assert measured == ["c000", "c001"]
    with Search.open(
        "run", selector=selector, feature_params={"Evaluated": {"times": 2}}
    ) as search:
        search.ask(), search.ask()
        assert values(search)[0] == 6


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("1 / 0", "raised ZeroDivisionError"),
        ("float('nan')", "gave nan"),
        ("'7'", "gave '7'"),
        ("None", "gave None"),
    ],
)
def test_a_failing_extractor_leaves_no_value_and_is_reported_once(measured, caplog, code, cause):
    assert values(Search(reader("evaluated")), code, "1 < 2", code) == [None, 1, None]
    [warning] = caplog.messages
    assert f"c000 has no evaluated: its extractor {cause}" in warning


def attempt(search, **metrics):
    step = search.ask()
    search.tell(step, step.candidate_id, 1, metrics=metrics)
    return step


def test_a_candidate_that_lacks_the_number_has_no_cell_but_is_built_on(caplog):
    search = Search("map-elites", selector_params={"feature_dimensions": "ms", "num_islands": 1})
    lacking = {attempt(search).candidate_id, attempt(search, ms=float("nan")).candidate_id}
    steps = [attempt(search, ms=number) for number in range(30)]
    assert {step.parent_id for step in steps[1:] if step.meta["cell"] is None} == lacking
    [warning] = caplog.messages
    assert "c001 has no ms: the verifier did not report it" in warning


def test_a_name_that_three_attempts_lack_stops_the_search_until_it_is_corrected():
    params = {"feature_dimensions": ["complexity", "runtime_sm"]}
    with Search("map-elites", selector_params=params, run_dir="run") as search:
        for number in range(5):
            search.add(f"given {number}", 0)
        search.tell(search.ask(), error="failures do not count")
        for number in range(3):
            attempt(search, runtime_ms=number)
        listing = r"Did you mean runtime_ms\? .* reports: runtime_ms.* complexity, diversity"
        with pytest.raises(ConfigError, match=listing):
            search.ask()
    with Search.open("run") as search, pytest.raises(ConfigError, match="runtime_sm"):
        search.ask()
    params = {"feature_dimensions": ["complexity", "runtime_ms"]}
    with Search.open("run", selector_params=params) as search:
        assert any(attempt(search, runtime_ms=1).meta.get("cell") for _ in range(20))


def test_installing_the_missing_feature_also_cures_a_stopped_search(request):
    with Search(
        "map-elites", selector_params={"feature_dimensions": "evaluated"}, run_dir="run"
    ) as search:
        for number in range(3):
            search.tell(search.ask(), str(number), 1)
        with pytest.raises(ConfigError, match="not installed"):
            search.ask()
    request.getfixturevalue("measured")
    with Search.open("run") as search:
        assert search.ask().meta["cell"] == [0]
