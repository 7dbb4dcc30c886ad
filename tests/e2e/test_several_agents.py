"""`agents`: who takes each step."""

import runpy
from collections import Counter

import pytest

from hillclimb import climb, open_run, resume
from support import COUNTING_AGENT, ROOT, hillclimb, make_problem

SIMULATION = runpy.run_path(str(ROOT / "tests/benchmarks/several_agents.py"))


def command(line, cost):
    return {"agent": "command", "agent_params": {"command": line, "cost_usd": cost}}


@pytest.mark.parametrize(("world", "agents"), SIMULATION["WORLDS"].items())
def test_a_mix_comes_near_the_better_buy_and_passes_one_that_stalls(world, agents):
    def gain(*mix):
        return sum(SIMULATION["gain"](dict(zip("ab", mix, strict=False)), s) for s in range(4))

    alone = max(map(gain, agents))
    assert gain(*agents) > (alone if "stalls" in world else 0.7 * alone)


def test_each_agent_has_its_attempts_gains_and_cost_and_a_resume_chooses_alike(tmp_path):
    problem = make_problem(tmp_path / "p")
    useless = command('echo "print(-1) # $HILLCLIMB_CANDIDATE_ID" > solution.py', 0.01)
    settings = {"agents": {"cheap": useless, "strong": command(COUNTING_AGENT, 0.1)}}
    settings["selector_params"] = {"ensemble": False}
    whole = climb(problem, run_dir="whole", attempts=8, **settings).history
    climb(problem, run_dir="run", attempts=3, **settings)
    assert [c.agent for c in resume("run", attempts=8).history] == [c.agent for c in whole]
    cheap, strong = open_run("run").summary()["agents"].values()
    assert cheap["gains"] == 0 < cheap["attempts"] < strong["attempts"] == strong["gains"]
    assert strong["cost_usd"] == pytest.approx(0.1 * strong["attempts"])
    assert "strong" in hillclimb("show", "run").stdout


def test_a_free_tuner_works_between_paid_calls_and_does_not_starve_them(tmp_path):
    model = 'printf "weight = 1.5\\nprint(weight) # $HILLCLIMB_CANDIDATE_ID" > solution.py'
    tuner = {"agent": "mutate", "agent_params": {"numbers_only": True}}
    agents = {"tuner": tuner, "model": command(model, 0.1)}
    result = climb(make_problem(tmp_path / "p"), attempts=12, agents=agents)
    attempts = Counter(c.agent for c in result.history[1:])
    assert 0 < attempts["tuner"] <= attempts["model"]
    assert {c.operator for c in result.history if c.agent == "tuner"} == {"improve"}
    assert 1.5 not in {c.val_score for c in result.history if c.agent == "tuner"}


def test_an_agent_with_nothing_to_try_leaves_the_budget_to_the_others(tmp_path):
    problem = make_problem(tmp_path / "p", {"baseline.py": "print(0)\n"})
    nothing_to_edit = (
        "echo \"import os; os.system('echo 1') # $HILLCLIMB_CANDIDATE_ID\" > solution.py"
    )
    agents = {"mutate": {"agent": "mutate"}, "model": command(nothing_to_edit, None)}
    history = climb(problem, attempts=10, agents=agents).history
    assert Counter(c.agent for c in history)["model"] >= 4
