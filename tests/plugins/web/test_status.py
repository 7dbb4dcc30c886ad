"""The top of the page: the true state, the budget, the steering and the verdict."""

import json
import re
import shlex
import signal
import subprocess
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from hillclimb import Search
from plugins.web.browsing import (
    MARKUP,
    ONCE,
    expect_open,
    fact,
    figure,
    press,
    rows,
    trace,
    traces,
    watching,
)
from support import (
    COUNTING_AGENT,
    HILLCLIMB,
    command_agent,
    hillclimb,
    hillclimb_json,
    make_problem,
    wait_until,
    write_files,
)


@contextmanager
def searching(*args):
    with subprocess.Popen([*HILLCLIMB, *map(str, args)], stdout=subprocess.DEVNULL) as search:
        try:
            yield search
        finally:
            search.kill()


def test_the_live_page_and_show_agree_on_the_state_through_a_kill_and_a_resume(tmp_path, visit):
    agent = command_agent(f'[ "$HILLCLIMB_CANDIDATE_ID" = c001 ] || sleep 600; {COUNTING_AGENT}')
    problem = make_problem(tmp_path / "problem")
    budget = ("--attempts", 5, "--time", "1h")
    with searching("run", problem, *agent, *ONCE, *budget, "--run-dir", "run") as search:
        wait_until(lambda: "c002" in hillclimb("show", "run", status=None).stdout)
        with watching("run") as (url, _):
            page = visit(url=url, phone=True)
            ending, doing = page.locator("#ending"), page.locator("#in-flight td.wide")

            def expect_state(words, state):
                expect(page.locator("#summary .state")).to_contain_text(words)
                assert hillclimb_json("show", "run")["state"] == state

            expect_state("Running since", "running")
            expect(figure(page, "Attempts")).to_have_text("13 of 5 left")
            expect(figure(page, "Time")).to_contain_text(re.compile(r"[\d.]+ min of 60 min left"))
            expect(ending).to_have_text(re.compile(r"The last event was \d+ s ago"))
            expect(doing).to_have_text(re.compile(r"writing for \d+ s"))
            expect(doing).not_to_have_text(doing.inner_text())  # it counts on between events

            search.kill()
            expect_state("Killed", "killed")
            expect(doing).to_have_text("cut off while writing")
            expect(ending).to_contain_text("resume")
            with searching("resume", "run") as search:
                expect_state("Running since", "running")
                search.send_signal(signal.SIGTERM)
                expect_state("Stopped on", "stopped")
                search.wait()
            with searching("resume", "run"):
                expect_state("Running since", "running")
                expect(ending).not_to_contain_text("nterrupted")


@pytest.mark.long
def test_a_stop_reason_is_shown_whole_with_its_cure(tmp_path, visit):
    problem = make_problem(tmp_path / "problem")
    agent = command_agent("echo 'The first line.' >&2; echo 'Then do this.' >&2; exit 1")
    hillclimb("run", problem, *agent, *ONCE, "--attempts", 9, "--run-dir", "run", status=None)
    details = hillclimb_json("show", "run")["stop_details"]
    assert "\n" in details
    page = visit("run", phone=True)
    expect(page.locator("#summary .state")).to_contain_text("Stopped on")
    assert details in page.locator("#ending").inner_text()


@pytest.mark.long
def test_ideas_hints_pruned_branches_and_agents_are_shown_as_text(tmp_path, visit):
    write = f'{COUNTING_AGENT}; echo "SUMMARY: <b>Idea</b> of $HILLCLIMB_CANDIDATE_ID"'
    agent = {"agent": "command", "agent_params": {"command": write}}
    config = {"agents": {"cheap": agent, "strong": agent}}
    write_files(tmp_path, {"climb.yaml": json.dumps(config)})
    problem = make_problem(tmp_path / "problem")
    options = ("--config", "climb.yaml", "--set", "climber.selector_params.num_drafts=0")
    hillclimb("run", problem, *ONCE, *options, "--attempts", 4, "--run-dir", "run")
    hillclimb("hint", "run", MARKUP)
    hillclimb("prune", "run", "c003", "--reason", "It <i>cheats</i>.")
    summary = hillclimb_json("show", "run")
    page = visit("run")
    expect(page.locator("#steering p")).to_have_text(
        [f"Hint: {MARKUP}", "Pruned: c003 and what came from it. It <i>cheats</i>."]
    )
    expect(figure(page, "Best")).to_have_text("2c002")
    assert trace(page, "#progress", "best so far")["y"][-1] == 2
    expect(page.locator("#story td.wide").last).to_contain_text("<b>Idea</b> of c002")
    assert [row[:3] for row in rows(page, "#agents")] == [
        [name, str(own["attempts"]), str(own["gains"])] for name, own in summary["agents"].items()
    ]
    expect(page.locator("#agents")).to_be_visible()
    (pruned,) = (t for t in traces(page, "#tree") if t.get("legendgroup") == "pruned" and t["x"][0])
    assert pruned["customdata"] == ["c003", "c004"]
    press(page, "#candidates", "Pruned")
    page.locator("#candidates").get_by_role("link", name="c004").click()
    expect_open(page, "c004")
    expect(fact(page, "Pruned")).to_have_text("With c003: It <i>cheats</i>.")
    assert page.locator("img, b, i").count() == 0


@pytest.mark.long
def test_a_step_with_an_outside_agent_shows_the_run_as_waiting(tmp_path, visit):
    problem = make_problem(tmp_path / "problem")
    hillclimb("run", problem, *ONCE, "--agent", "external", "--attempts", 2, "--run-dir", "run")
    hillclimb("ask", "run")
    page = visit("run")
    expect(page.locator("#summary .state")).to_contain_text("Waiting for an outside agent since")
    expect(page.locator("#in-flight")).to_contain_text("with an outside agent for")


@pytest.mark.parametrize(
    ("on_holdout", "words"), [("-1", "worse than the baseline"), ("1 / 0", "c001 failed there")]
)
def test_a_holdout_that_is_worse_or_crashes_comes_before_all_else(
    tmp_path, visit, on_holdout, words
):
    code = f"import os\nprint({on_holdout} if os.environ['HILLCLIMB_SPLIT'] == 'holdout' else 1)\n"
    problem = make_problem(tmp_path / "problem", holdout=True)
    agent = command_agent(f"echo {shlex.quote(code)} > solution.py")
    hillclimb("run", problem, *agent, *ONCE, "--attempts", 1, "--run-dir", "run", status=None)
    page = visit("run", phone=True)
    first = page.locator("#summary p").first
    expect(first).to_contain_text(re.compile(f"holdout does not confirm.*{words}"))
    expect(first).to_be_in_viewport()
    expect(page.locator("#verdict")).not_to_contain_text("improved")


def test_a_jump_that_dwarfs_all_earlier_gains_is_pointed_out(visit):
    with Search(run_dir="run") as search:
        for score in (1, 2, 3, 4, 500):
            search.add(str(score), score, parent_id=search.best and search.best.candidate_id)
    page = visit("run")
    expect(page.locator("#warnings")).to_contain_text("c004 is worth a look")
    expect(page.locator("#story tr", has_text="worth a look")).to_contain_text("c004")
