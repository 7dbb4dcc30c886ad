"""OpenEvolve's own examples, from the checkout that OPENEVOLVE_CHECKOUT names."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from support import export, hillclimb_json

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]

# With their own EvaluationResult, but without the rest of their package and its dependencies.
BY_HAND = """
import json, sys, types
checkout, folder, program = sys.argv[1:]
sys.modules["openevolve"] = types.ModuleType("openevolve")
sys.modules["openevolve"].__path__ = [checkout + "/openevolve"]
sys.path.insert(0, folder)
import evaluator
result = evaluator.evaluate(program)
print("\\n", json.dumps(getattr(result, "metrics", result)["combined_score"]))
"""


@pytest.fixture
def examples():
    if not os.environ.get("OPENEVOLVE_CHECKOUT"):
        pytest.skip("OPENEVOLVE_CHECKOUT is not set")
    return Path(os.environ["OPENEVOLVE_CHECKOUT"], "examples")


def by_hand(folder, program):
    checkout = os.environ["OPENEVOLVE_CHECKOUT"]
    command = [sys.executable, "-B", "-c", BY_HAND, checkout, folder, program]
    return json.loads(subprocess.check_output(command).splitlines()[-1])


@pytest.mark.parametrize(
    "name",
    [
        "function_minimization",
        "circle_packing",
        "circle_packing_with_artifacts",
        "claude_code_quickstart",
        "k_module_problem",
        "alphaevolve_math_problems/heilbronn_triangle",
        "alphaevolve_math_problems/kissing_number",
    ],
)
def test_verify_gives_the_score_of_their_evaluator(examples, name, tmp_path):
    folder, program = examples / name, tmp_path / "seeded.py"
    # Seeded on each import, as some of these programs search at random.
    seeding = "\nimport numpy\nnumpy.random.seed(0)\n"
    program.write_text((folder / "initial_program.py").read_text() + seeding)
    assert hillclimb_json("verify", folder, program)["score"] == by_hand(folder, program)


@pytest.mark.parametrize(
    ("name", "config", "attempts"),
    [("function_minimization", "config.yaml", 30), ("circle_packing", "config_phase_1.yaml", 30)],
)
def test_mutate_improves_it(examples, name, config, attempts):
    folder = examples / name
    options = ["--config", folder / config, "--attempts", attempts, "--parallel", 1]
    summary = hillclimb_json("run", folder, *options, "--run-dir", "run")
    assert summary["best_score"] > summary["baseline_score"]
    assert len(export("run")) == attempts + 1
