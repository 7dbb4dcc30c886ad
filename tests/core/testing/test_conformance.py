import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

from hillclimb import registry
from hillclimb.errors import ConfigError
from hillclimb.sdk import Selection, SelectorPolicy
from hillclimb.testing import assert_conforms, check

sys.path.append(str(Path(__file__).parent))  # the suite's second process imports them too
sample_plugins = import_module("sample_plugins")

OURS = [(p.kind, p.id) for p in registry.installed() if p.kind in ("selector", "feature")]


def samples(plugins, quick):
    """A check starts up to six processes, so most of the samples are left to `nox -s selectors`."""
    return [
        pytest.param(one, id=one.__name__, marks=() if one in quick else pytest.mark.slow)
        for one in plugins
    ]


FIRST_OF_EACH_RULE = {rule: one for one, rule in reversed(sample_plugins.BREAKS.items())}.values()


@pytest.fixture(autouse=True)
def short_timing(monkeypatch):
    monkeypatch.setattr("hillclimb.testing.suite.COST_SECONDS", 0.05)


@pytest.mark.parametrize(("kind", "plugin_id"), OURS)
@pytest.mark.long
def test_each_of_ours_passes_without_a_warning(kind, plugin_id):
    report = assert_conforms(plugin_id, kind=kind)
    assert {finding.verdict for finding in report.findings} == {"ok"}, str(report)


@pytest.mark.parametrize("plugin", samples(sample_plugins.BREAKS, FIRST_OF_EACH_RULE))
@pytest.mark.long
def test_a_faulty_plugin_fails_under_the_rule_that_it_breaks(plugin):
    report = check(plugin)
    assert report.broken_rule == sample_plugins.BREAKS[plugin], str(report)


@pytest.mark.parametrize("plugin", samples(sample_plugins.VALID, sample_plugins.VALID[:2]))
def test_a_valid_plugin_passes(plugin, capsys):
    report = assert_conforms(plugin)
    assert "direction" not in report.warnings
    assert "skipped" not in {finding.verdict for finding in report.findings}
    assert capsys.readouterr().out == ""


def test_a_failure_shows_a_small_history_with_both_answers():
    with pytest.raises(AssertionError) as failure:
        assert_conforms(sample_plugins.CounterOnTheInstance)
    text = str(failure.value)
    assert 3 <= len(re.findall(r"^ +c\d+ ", text, re.MULTILINE)) <= 8
    live, resumed = re.search(r"live: (.*)\n +resumed: (.*)", text).groups()
    assert live != resumed
    assert "breaks the rule resume" in text


def test_ignoring_the_direction_is_pointed_out_but_passes():
    report = assert_conforms(sample_plugins.HighestRawScore)
    assert report.warnings == ["direction"]
    assert "with scores and direction flipped: improve" in str(report)
    assert re.search(r"ms at [\d,]+ candidates", str(report))


@pytest.mark.parametrize("as_parent", [True, False])
def test_naming_a_pruned_candidate_is_pointed_out_but_passes(as_parent):
    class Guessing(SelectorPolicy):
        def select(self, state, *, busy=frozenset()):
            best = state.journal.best_candidate()
            if best is None:
                return None
            older = (state.journal.get(f"c{number:03d}") for number in range(1, best.position))
            scored = [c.candidate_id for c in older if c.is_scored] or [best.candidate_id]
            return Selection(scored[-1]) if as_parent else Selection(best.candidate_id, scored)

    report = assert_conforms(Guessing)
    assert report.warnings == ["pruning"]
    assert re.search(r"It named c\d+, which is pruned", str(report))


def test_a_selector_that_never_answers_fails_and_does_not_hang(monkeypatch):
    monkeypatch.setattr("hillclimb.testing.guards.DECISION_SECONDS", 0.3)
    report = check(sample_plugins.WaitsForAFreeParent)
    assert report.broken_rule == "valid-answers"
    assert "sample_plugins.py" in str(report)


def test_it_is_checked_with_the_settings_given():
    with pytest.raises(ConfigError, match="rank is missing"):
        check(sample_plugins.NeedsASetting)
    assert "IndexError" in str(check(sample_plugins.NeedsASetting, {"rank": 99}))


def test_a_class_that_no_other_process_can_import_says_what_was_skipped():
    class Local(SelectorPolicy):
        def select(self, state, *, busy=frozenset()):
            best = state.journal.best_candidate()
            return best and Selection(best.candidate_id)

    skipped = [f.rule for f in assert_conforms(Local).findings if f.verdict == "skipped"]
    assert skipped == ["clock", "hash-order"]


def test_the_suite_needs_no_pytest():
    program = "import sys, hillclimb.testing; sys.exit('pytest' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
