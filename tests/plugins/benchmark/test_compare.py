import json
from pathlib import Path

import pytest

from support import command_agent, export, fake_install, hillclimb, hillclimb_json, make_problem

SELECTORS = """
from hillclimb.sdk import SelectorPolicy, hookimpl


class Restart(SelectorPolicy):
    def select(self, state, *, busy=frozenset()):
        return None


class Stopped(Restart):
    @hookimpl
    def hillclimb_should_stop(self, state):
        return "stopped" if len(state.journal) > 1 else None
"""
# Each child scores one more than its parent.
AGENT = command_agent(
    'sed -i "s/)/+1)/" solution.py; echo "# $HILLCLIMB_CANDIDATE_ID" >> solution.py'
)
SCHEDULE = ["--set", "climber.selector_params={num_drafts: 0, ensemble: false}"]
EXACT = ["--set", "remeasure=false"]


@pytest.fixture
def compare(tmp_path):
    selectors = {"restart": "Restart", "stopped": "Stopped"}
    env = fake_install(tmp_path / "site", "restart", SELECTORS, selectors=selectors)
    problem = make_problem(tmp_path / "p")
    common = [problem, *AGENT, *SCHEDULE, *EXACT, "--attempts", 3, "--run-dir", "all"]
    return lambda *options, **more: hillclimb("compare", *common, *options, env=env, **more)


def test_a_clear_difference_is_reported_with_the_attempts_needed_to_match(compare):
    done = compare("--selectors", "restart,best", "--seeds", 3, "--json")
    assert "at most 18 attempts in total" in done.stderr.splitlines()[0]
    figures = json.loads(done.stdout)
    restart, best = figures["selectors"]
    assert (restart["scores"], best["scores"]) == ([1, 1, 1], [3, 3, 3])
    assert (best["difference"], best["interval"], best["attempts_to_reach"]) == (2, [3, 3], 1)
    assert figures["verdict"] == "best is better than restart"
    turned = compare("--selectors", "best,restart", "--seeds", 3)
    assert "restart is worse than best" in turned.stdout

    # As with a noisy score: when measured afresh, the winners are no better than the others.
    for run in Path("all/best").iterdir():
        with (run / "journal.jsonl").open("a") as journal:
            for name, score in (("c000", 0), ("c003", 0.5)):
                final = {"candidate_id": name, "split": "validation", "estimate": {"score": score}}
                print(json.dumps({"event": "assessed", **final}), file=journal)
    best, restart = hillclimb_json("show", "all")["selectors"]
    assert (best["scores"], restart["verdict"]) == ([0.5] * 3, "better")
    assert (restart["attempts_to_reach"], restart["seeds_reached"]) == (1, 3)


def test_a_run_that_is_stopped_ends_the_comparison_with_no_verdict(compare):
    figures = json.loads(compare("--selectors", "best,stopped", "--seeds", 2, "--json").stdout)
    assert (figures["state"], figures["verdict"], figures["finished_runs"]) == ("stopped", None, 1)
    assert len(figures["runs"]) == 2


def test_no_run_starts_on_a_problem_that_has_changed_since_the_others(compare):
    compare("--selectors", "best,restart", "--seeds", 1)
    with Path("p/verifier.sh").open("a") as verifier:
        verifier.write('echo 99 > "$HILLCLIMB_RESULT"\n')
    refused = compare("--selectors", "best,restart", "--seeds", 1, "--seed", 1, status=2)
    assert "verifier.sh" in refused.stderr
    assert not Path("all/best/seed-1").exists()


def test_a_selector_against_itself_shows_no_clear_difference(tmp_path):
    hillclimb("init", "mine")
    options = ["--selectors", "best,best", "--seeds", 3, "--attempts", 2, *EXACT]
    done = hillclimb("compare", "mine", *options)
    assert "Verdict: no clear difference." in done.stdout


@pytest.mark.long
def test_a_stopped_comparison_goes_on_without_redoing_anything(compare):
    compare(
        "--selectors",
        "best,map-elites",
        "--seeds",
        2,
        "--set",
        "climber.selector_params.num_islands=2",
    )
    assert "(agent_params)" in hillclimb("resume", "all", *command_agent("true"), status=2).stderr
    assert "lower budget" in hillclimb("resume", "all", "--attempts", 2, status=2).stderr
    finished = Path("all/best/seed-0/journal.jsonl").read_bytes()
    cut = Path("all/map-elites/seed-1/journal.jsonl")
    whole = export(cut.parent)
    cut.write_bytes(b"".join(cut.read_bytes().splitlines(keepends=True)[:6]))
    shown = hillclimb_json("show", "all")
    assert (shown["state"], shown["verdict"], shown["finished_runs"]) == ("killed", None, 3)
    assert "was killed. 3 of 4 runs are done" in hillclimb("show", "all").stdout
    assert hillclimb_json("resume", "all")["seeds"] == [0, 1]
    assert Path("all/best/seed-0/journal.jsonl").read_bytes() == finished
    assert [line["code"] for line in export(cut.parent)] == [line["code"] for line in whole]
    assert hillclimb_json("show", "all")["state"] == "finished"
    hillclimb("resume", "all/best/seed-0", "--attempts", 4)
    assert hillclimb_json("show", "all")["verdict"] is None  # the budgets now differ


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--selectors", "best"], "at least two"),
        (["--selectors", "best,restrat"], "Did you mean restart?"),
        (["--selectors", "best,restart", "--set", "climber.selector_params.x=1"], "not a setting"),
    ],
)
def test_a_mistake_in_any_selector_is_refused_before_the_first_runs(compare, options, message):
    assert message in compare(*options, status=2).stderr
    assert not Path("all").exists()
