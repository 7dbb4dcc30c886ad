"""A search stops paying when nothing can come of it, and blames no candidate for an outage."""

import json
import signal
import subprocess
from pathlib import Path

import pytest

from hillclimb import HillclimbError, climb, open_run, resume
from support import (
    COUNTING_AGENT,
    HILLCLIMB,
    VERIFIER,
    command_agent,
    hillclimb,
    make_problem,
    wait_until,
    write_files,
)


def search(problem, command, attempts, **params):
    params = {"command": command, **params}
    return climb(problem, run_dir="run", attempts=attempts, agent="command", agent_params=params)


def test_a_broken_verifier_stops_the_search_and_its_candidates_are_scored_on_resume(tmp_path):
    broken = write_files(tmp_path / "service", {"other": ""}) / "is-down"
    check = f"#!/bin/sh\n[ -e {broken} ] && echo 'No licence server.' >&2 && exit 1\n"
    problem = make_problem(tmp_path / "p", {"verifier.sh": check + VERIFIER})
    params = {"command": COUNTING_AGENT}
    climb(problem, run_dir="run", attempts=1, agent="command", agent_params=params, sandbox=False)
    broken.touch()
    with pytest.raises(HillclimbError, match=r"(?s)verifier is broken.*No licence server"):
        resume("run", attempts=50)
    assert [c.status for c in open_run("run").candidates[2:]] == ["pending"] * 3
    broken.unlink()
    history = resume("run", attempts=4, agent_params={"command": "false"}).history
    assert [c.val_score for c in history] == [0, 1, 2, 3, 4]


def test_a_paid_agent_that_changes_nothing_is_stopped_and_bars_no_parent(tmp_path):
    search(make_problem(tmp_path / "p"), COUNTING_AGENT, 3, cost_usd=0.1)
    with pytest.raises(HillclimbError, match="5 calls changed nothing"):
        resume("run", attempts=50, agent_params={"command": "true"})
    result = resume("run", attempts=100, target=4, agent_params={"command": COUNTING_AGENT})
    assert (result.history[-1].parent_id, result.cost_usd) == ("c003", 0.9)


def test_a_search_that_ends_with_no_solution_exits_with_1(tmp_path):
    problem = make_problem(tmp_path / "p", baseline=None)
    agent = command_agent('echo "exit(1) # $HILLCLIMB_CANDIDATE_ID" > solution.py')
    done = hillclimb("run", problem, *agent, "--attempts", 2, status=1)
    assert "found no solution" in done.stderr


def test_a_file_cannot_raise_a_budget_that_a_flag_lowered(tmp_path):
    problem = make_problem(tmp_path / "p")
    Path("climb.yaml").write_text("budget: {attempts: 50}\nseed: 1\n")
    options = [*command_agent(COUNTING_AGENT), "--attempts", 1, "--run-dir", "run"]
    hillclimb("run", problem, "--config", "climb.yaml", *options)
    Path("climb.yaml").write_text("budget: {attempts: 50}\nseed: 2\nsandbox: false\n")
    said = hillclimb("resume", "run", "--config", "climb.yaml").stderr
    assert "budget.attempts stays 1" in said
    assert "seed changes from 1 to 2" in said
    assert open_run("run").summary()["attempts"] == 1
    assert "sandbox is off" in hillclimb("resume", "run").stderr


def test_time_in_suspension_is_on_the_clock_but_not_in_the_budget(tmp_path):
    problem = make_problem(tmp_path / "p")
    options = ["--time", "1h", "--run-dir", "run", "--json", *command_agent(COUNTING_AGENT)]
    command = [*HILLCLIMB, "run", problem, *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        wait_until(lambda: Path("run/attempts").exists())
        process.send_signal(signal.SIGSTOP)
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(2.5)
        process.send_signal(signal.SIGCONT)
        hillclimb("stop", "run")
        summary = json.loads(process.communicate()[0])
    assert summary["seconds"] - (3600 - summary["budget_left"]["seconds"]) > 1


def test_a_command_that_empties_its_file_and_runs_out_of_quota_uses_no_attempt(tmp_path):
    command = "(echo quota exceeded >&2; exit 1) > solution.py"
    with pytest.raises(HillclimbError, match="No attempt is used up"):
        search(make_problem(tmp_path / "p"), command, 3, cost_usd=0.1)
    assert open_run("run").summary()["cost_usd"] == 0
