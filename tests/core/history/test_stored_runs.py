"""A run from each released format opens, whole. Never edit a fixture: add one for a new format."""

import shutil

import pytest

from support import ROOT, export, hillclimb, hillclimb_json


@pytest.fixture
def run(tmp_path):
    return shutil.copytree(ROOT / "tests/fixtures/format-1", tmp_path / "copy") / "run"


def test_a_run_of_format_1_opens_whole(run):
    fields = ("candidate_id", "parent_id", "operator", "status", "val_score", "code")
    assert [tuple(line[field] for field in fields) for line in export(run)] == [
        ("c000", None, "baseline", "passing", 0, "0\n"),
        ("c001", None, "draft", "failing", None, "2\n"),
        ("c002", "c001", "debug", "passing", 3, "3\n"),
        ("c003", None, "draft", "passing", 4, "4\n"),
        ("c004", None, "draft", "passing", 5, "5\n"),
        ("c005", "c000", "improve", "passing", 6, "6\n"),
        ("c006", "c002", "improve", "passing", 1, "1\n"),
        ("c007", "c005", "ensemble", "abandoned", None, "2\n"),
        ("c008", "c003", "improve", "pending", None, ""),
        ("c009", "c005", "ensemble", "pending", None, ""),
    ]
    summary = hillclimb_json("show", run)
    assert (summary["cost_usd"], summary["best_holdout_score"]) == (2.125, 6.5)
    assert "Your job: draft" in hillclimb("show", run, "c001").stdout


def test_a_run_of_format_1_resumes_and_scores_what_was_written(run):
    summary = hillclimb_json("resume", run, "--attempts", 10)
    assert (summary["attempts"], summary["best_id"], summary["best_score"]) == (10, "c008", 8)


def test_a_run_of_format_2_opens_whole_and_takes_the_step_that_is_out(tmp_path):
    run = shutil.copytree(ROOT / "tests/fixtures/format-2", tmp_path / "copy") / "run"
    fields = ("val_score", "agent", "summary", "pruned")
    assert [tuple(line[field] for field in fields) for line in export(run)] == [
        (0, None, "", False),
        (3, "command", "Count up.", False),
        (4, "command", "Count up.", False),
        (5, "command", "Count up.", True),
        (10, None, "", False),
        (None, "external", "", False),
    ]
    summary = hillclimb_json("show", run)
    assert (summary["state"], summary["cost_usd"]) == ("waiting", 0.75)
    assert (summary["hints"], summary["pruned"]) == (["Think big."], {"c003": "Too easy."})
    assert hillclimb_json("tell", run, "c005")["best_score"] == 12
