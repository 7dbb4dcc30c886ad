"""The agent `command`."""

from pathlib import Path

import pytest

from support import COUNTING_AGENT, command_agent, export, hillclimb, hillclimb_json, make_problem


@pytest.mark.parametrize("command", ["./agent.sh", "sh agent.sh", '"$HILLCLIMB_PYTHON" agent.sh'])
@pytest.mark.long
def test_a_script_named_from_the_users_folder_costs_no_attempt(command):
    script = Path("agent.sh").absolute()
    script.write_text(COUNTING_AGENT)
    problem = make_problem(Path("problem"))
    options = [*command_agent(command), "--attempts", 2, "--run-dir", "run"]
    assert f"as in {script}." in hillclimb("run", problem, *options, status=1).stderr
    resumed = hillclimb_json("resume", "run", *command_agent(f"sh {script}"))
    assert (resumed["attempts"], resumed["best_score"]) == (2, 2)


def run(command, *options, status=0):
    problem = make_problem(Path("problem"), {"baseline.py": MARKED})
    hillclimb("run", problem, *command_agent(command), "--run-dir", "run", *options, status=status)
    return export("run")[1:]


MARKED = "# EVOLVE-BLOCK-START\nn = 0\n# EVOLVE-BLOCK-END\nprint(n)\n"
# It edits outside the marked block, and corrects that when it is told.
CARELESS = (
    "if grep -q 'reaches outside'; then sed -i 's/(n + 1)/(n)/; s/= 0/= 5/' solution.py; "
    "else sed -i 's/(n)/(n + 1)/' solution.py; echo 'a SUMMARY: no'; echo 'SUMMARY: Add some.'; fi"
)


def test_a_fault_is_sent_back_in_a_second_paid_call_and_the_summary_stays():
    (line,) = run(CARELESS, "--attempts=1", "--set=agent_params.cost_usd=1")
    assert (line["val_score"], line["summary"], line["cost_usd"]) == (5, "Add some.", 2)


def test_a_fault_is_not_sent_back_once_the_budget_is_spent():
    (line,) = run(CARELESS, "--cost=1", "--set=agent_params.cost_usd=1")
    assert (line["status"], line["cost_usd"]) == ("failing", 1)
