"""The 23 problems inside the original hillclimb 0.8.2, which is downloaded and never installed."""

import json
import os
import subprocess
import sys
from zipfile import ZipFile

import pytest
import yaml

from support import hillclimb_json

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]

NAMES = """
    autocorr-1 autocorr-3 circle-packing circle-packing-32 erdos-overlap fitness-landscape
    golomb-20 golomb-27 heilbronn-11 heilbronn-14 heilbronn-17 heilbronn-convex-13 kissing-11
    knapsack labs-40 labs-60 mknap-100-5 mknap-250-10 tammes-30 tammes-50 thomson-50 thomson-100
    tsp-200
""".split()  # noqa: SIM905
SUBMIT_THE_SAMPLE = (
    "import shutil\nshutil.copy('problem/sample_submission.csv', 'submission.csv')\n"
)


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """The unpacked package, beside a Python that has what its verifiers need."""
    home = tmp_path_factory.mktemp("original")
    subprocess.run([sys.executable, "-m", "venv", home / "venv"], check=True)
    pip = [home / "venv/bin/python", "-m", "pip", "-q"]
    subprocess.run([*pip, "install", "pandas", "scipy"], check=True)
    wheel_only = ["--no-deps", "--only-binary=:all:", "--python-version=3.12", "-d", home]
    subprocess.run([*pip, "download", "hillclimb==0.8.2", *wheel_only], check=True)
    with ZipFile(next(home.glob("*.whl"))) as wheel:
        for member in wheel.infolist():
            if "/_catalog/problems/" in member.filename:
                os.chmod(wheel.extract(member, home), member.external_attr >> 16)  # noqa: PTH101
    specs = home.glob("hillclimb/_catalog/problems/*/problem.yaml")
    assert sorted(spec.parent.name for spec in specs) == sorted(NAMES)
    return home


def by_hand(problem, keys, solution, python):
    folder = solution.parent
    (folder / "problem").symlink_to(problem)
    (folder / "data").symlink_to(problem / keys.get("data_dir", "."))
    env = {"PYTHON": python, "SOLUTION": solution, "RESULT": folder / "r", "SPLIT": "validation"}
    env = os.environ | {f"HILLCLIMB_{name}": str(value) for name, value in env.items()}
    two_steps = [[python, problem / keys[step]] for step in ("run", "score") if step in keys]
    for command in two_steps or [[problem / "verifier.sh"]]:
        subprocess.run(command, cwd=folder, env=env, check=True)
    return json.loads((folder / "r").read_text())["score"]


@pytest.mark.parametrize("name", NAMES)
def test_verify_gives_the_score_that_the_verifier_gives_by_hand(name, home, tmp_path):
    problem, python = home / "hillclimb/_catalog/problems" / name, home / "venv/bin/python"
    keys = yaml.safe_load((problem / "problem.yaml").read_text())
    baseline, solution = problem / "baseline.py", tmp_path / "solution.py"
    solution.write_text(baseline.read_text() if baseline.exists() else SUBMIT_THE_SAMPLE)
    options = [] if "requirements" in keys else ["--set", f"python={python}"]
    env = {"XDG_CACHE_HOME": str(home / "cache")}

    ours = hillclimb_json("verify", problem, solution, *options, env=env)["score"]

    assert ours == by_hand(problem, keys, solution, python)
    assert hillclimb_json("verify", problem, *options, env=env)["score"] == pytest.approx(ours)
