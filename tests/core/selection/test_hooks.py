from importlib import import_module

import pytest

from hillclimb import Search
from hillclimb.errors import ConfigError, PluginError
from hillclimb.sdk import Selection, SelectorPolicy

PLUGINS = """
    from dataclasses import replace
    from hillclimb.sdk import FeatureDimension, Selection, hookimpl

    calls = []

    class Log:
        @hookimpl
        def hillclimb_sync(self, state):
            calls.append("sync")

        @hookimpl
        def hillclimb_select(self, state, busy):
            calls.append(sorted(busy))

        @hookimpl
        def hillclimb_candidate_finished(self, candidate, state):
            calls.append((state.journal.get(candidate.candidate_id).status, candidate.operator))

    class First:
        @hookimpl
        def hillclimb_select(self, state):
            return Selection("c000", prompt_context="first")

    class Second:
        @hookimpl
        def hillclimb_select(self, state):
            return Selection("c000", prompt_context="second")

    class Adds:
        @hookimpl(wrapper=True)
        def hillclimb_select(self):
            return replace((yield), prompt_context="added")

    class Vetoes:
        @hookimpl(wrapper=True)
        def hillclimb_select(self):
            yield

    class Misleads:
        @hookimpl(wrapper=True)
        def hillclimb_select(self):
            return replace((yield), target_id="c999")

    class Doubles:
        @hookimpl(wrapper=True)
        def hillclimb_extract_feature(self, name):
            calls.append(name)
            return 2 * (yield)

    class Crashes:
        @hookimpl
        def hillclimb_candidate_finished(self, candidate):
            if candidate.operator != "baseline":
                raise OSError("no network")

    class Defaulted:
        @hookimpl
        def hillclimb_select(self, state, busy=frozenset()): ...

    class KeywordOnly:
        @hookimpl
        def hillclimb_select(self, state, *, busy): ...

    class Misspelt:
        @hookimpl
        def hillclimb_selects(self, state): ...

    class Unmarked:
        def hillclimb_select(self, state): ...

    class Length(FeatureDimension):
        def extract(self, candidate, state):
            return len(candidate.code)
"""
NAMES = (
    "Log First Second Adds Vetoes Misleads Doubles Crashes Defaulted KeywordOnly Misspelt Unmarked"
)


@pytest.fixture
def calls(install):
    plugins = {name.lower(): name for name in NAMES.split()}
    name = install(PLUGINS, plugins=plugins, features={"length": "Length"})
    return import_module(name.replace("-", "_")).calls


def answering(answer):
    class Mine(SelectorPolicy):
        def select(self, state, *, busy=frozenset()):
            return answer(state) if callable(answer) else answer

        def creation_meta(self, state):
            return {"known": len(state.journal)}

    return Mine


def started(selector="best", **keywords):
    """With two scored candidates, c000 and the better c001."""
    search = Search(selector, selector_params={"num_drafts": 0}, **keywords)
    search.add("a", 1)
    search.add("bcd", 2)
    return search


def test_an_installed_plugin_does_nothing_until_it_is_named(calls):
    assert started().ask().parent_id == "c001"
    assert calls == []


def test_sync_comes_before_every_decision_and_a_tracker_sees_each_candidate_once(calls):
    search = started(plugins=["log"], run_dir="run")
    search.tell(search.ask(), "e", error="boom")
    assert [search.ask().operator, search.ask().parent_id] == ["debug", "c001"]
    search.close()
    Search.open("run").close()
    given = ("passing", "baseline")
    assert calls == [given, given, "sync", [], ("failing", "improve"), "sync", "sync", ["c002"]]


@pytest.mark.parametrize("plugins", [["first", "second"], ["second", "first"]])
def test_plugins_are_asked_in_the_order_named_and_before_the_selector(calls, plugins):
    step = started(plugins=plugins).ask()
    assert (step.parent_id, step.prompt_context) == ("c000", plugins[0])


def test_a_wrapper_can_change_the_answer_or_take_it_away(calls):
    step = started(answering(Selection("c001")), plugins=["adds"]).ask()
    assert (step.parent_id, step.prompt_context) == ("c001", "added")
    assert "Mine chose c001" in step.reason
    assert started(plugins=["vetoes"]).ask().operator == "draft"


def test_a_feature_goes_through_the_hook_once_for_each_candidate(calls):
    def measure(state):
        return Selection(
            "c001", meta={"length": state.feature("length", state.journal.get("c001"))}
        )

    search = started(answering(measure), plugins=["doubles"])
    assert [search.ask().meta, search.ask().meta] == [{"length": 6}] * 2
    assert calls == ["length"]


def test_a_tracker_that_raises_is_named_and_the_candidate_is_kept(calls):
    with started(plugins=["crashes"], run_dir="run") as search:  # noqa: SIM117
        with pytest.raises(PluginError, match="crashes raised OSError: no network"):
            search.tell(search.ask(), "e", 3)
    with Search.open("run", plugins=[]) as search:
        assert search.best.val_score == 3


@pytest.mark.parametrize(
    ("plugin", "message"),
    [
        ("defaulted", "never be given `busy`"),
        ("keywordonly", "never be given `busy`"),
        ("misspelt", "hillclimb_selects"),
        ("unmarked", "no function marked with @hookimpl"),
    ],
)
def test_a_hookimpl_that_would_not_be_called_rightly_is_refused(calls, plugin, message):
    with pytest.raises(ConfigError, match=f"{plugin}.*{message}"):
        Search(plugins=[plugin])


def test_a_selection_reaches_the_step_and_its_note_the_candidate():
    selection = Selection("c000", ["c001", "c000", "c001"], "Look.", {"cell": (1, 2)}, "Because.")
    search = started(answering(selection))
    step = search.ask()
    assert (step.parent_id, step.inspiration_ids) == ("c000", ("c001",))
    assert (step.prompt_context, step.reason) == ("Look.", "Because.")
    assert search.tell(step, "e", 1).climber_meta == {"cell": [1, 2]}


def test_a_draft_carries_the_note_from_creation_meta():
    step = started(answering(None)).ask()
    assert (step.operator, step.meta) == ("draft", {"known": 2})


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (Selection("c999"), "'c999', which is not the id of any candidate"),
        (Selection("c002"), "'c002', which is failing"),
        (Selection("c003"), "'c003', which is pending"),
        (Selection("c000", ["c002"]), "'c002', which is failing"),
        (Selection("c000", "c001"), "a list of ids"),
        (Selection("c000", None), "a list of ids"),
        (Selection("c000", meta={"a": object()}), "note that cannot be recorded"),
        (lambda state: Selection(state.journal.get("c000")), "by their candidate_id"),
        ("c000", "not a Selection"),
    ],
)
def test_a_bad_selection_names_the_plugin_and_records_nothing(answer, message):
    search = started(answering(answer))
    search.add("e", error="boom")
    search.ask()  # the repair, c003
    with pytest.raises(PluginError, match=f"Mine .*{message}"):
        search.ask()
    assert len(search.journal) == 4


def test_a_bad_answer_is_laid_on_whoever_made_it_bad(calls):
    with pytest.raises(PluginError, match="plugin misleads selected"):
        started(plugins=["misleads"]).ask()
    with pytest.raises(PluginError, match="Mine selected"):
        started(answering(Selection("c999")), plugins=["adds"]).ask()


def test_a_selector_that_raises_is_named_with_its_own_frames_and_the_run_resumes(calls):
    with started(answering(lambda state: 1 / 0), plugins=["adds"], run_dir="run") as search:
        with pytest.raises(PluginError, match="Mine raised ZeroDivisionError") as raised:
            search.ask()
        assert "1 / 0" in str(raised.value)
        assert "pluggy" not in str(raised.value)
    with Search.open("run", selector="best") as search:
        assert search.ask().parent_id == "c001"
