"""The agent `command`."""

from pathlib import Path

import pytest

from support import COUNTING_AGENT, command_agent, hillclimb, hillclimb_json, make_problem


@pytest.mark.parametrize("command", ["./agent.sh", "sh agent.sh", '"$HILLCLIMB_PYTHON" agent.sh'])
def test_a_script_named_from_the_users_folder_costs_no_attempt(command):
    script = Path("agent.sh").absolute()
    script.write_text(COUNTING_AGENT)
    problem = make_problem(Path("problem"))
    options = [*command_agent(command), "--attempts", 2, "--run-dir", "run"]
    assert f"as in {script}." in hillclimb("run", problem, *options, status=1).stderr
    resumed = hillclimb_json("resume", "run", *command_agent(f"sh {script}"))
    assert (resumed["attempts"], resumed["best_score"]) == (2, 2)
