"""What is kept of a solution's outputs, and what a user is told when something is out of reach."""

import sys
from importlib.metadata import version
from pathlib import Path

import pytest

import hillclimb as api
from hillclimb.problem.environment import Interpreter
from hillclimb.problem.packages import installed_packages
from support import make_problem, write_files

WRITING = """\
mkdir out checkpoints; ln -s ../problem/secret checkpoints/link
echo $1 | tee out/model.bin checkpoints/step-$1 > top.txt; : > out/empty; : > out/other
"""


def test_outputs_may_be_folders_or_lie_in_them_and_only_the_bests_are_kept():
    keys = {
        "solution": "s.txt",
        "baseline": "b.txt",
        "run": ["sh", "-c", "sh problem/w.sh $(cat s.txt)"],
    }
    keys |= {"score": ["cp", "top.txt", "{result}"], "private": "secret"}
    outputs = ["out/model.bin", "out/empty", "checkpoints/", "top.txt", "problem/secret"]
    make_problem(
        Path("p"), {"w.sh": WRITING, "b.txt": "0", "secret": "s"}, output_artifacts=outputs, **keys
    )
    agent = {"command": "echo ${HILLCLIMB_CANDIDATE_ID#c00} > s.txt"}

    api.climb("p", agent="command", agent_params=agent, attempts=1, run_dir="run")
    api.resume("run", attempts=2)

    best = Path("run/best")
    kept = {str(p.relative_to(best)): p.read_text() for p in best.rglob("*") if p.is_file()}
    names = ("out/model.bin", "checkpoints/step-2", "top.txt", "s.txt")
    assert kept == dict.fromkeys(names, "2\n") | {"out/empty": ""}


def test_code_that_holds_the_value_of_a_secret_variable_is_not_rewritten(monkeypatch):
    monkeypatch.setenv("PARTITION_KEY", "customer_id")
    make_problem(Path("p"), {"baseline.py": "customer_id = 1\nprint(customer_id)\n"})
    agent = {"command": "sed -i.bak s/1/2/ solution.py"}
    result = api.climb("p", agent="command", agent_params=agent, attempts=1)
    assert result.best_code == "customer_id = 2\nprint(customer_id)\n"


def test_a_large_solution_is_verified_when_the_limit_is_raised(verify):
    make_problem(Path("p"), verifier=["sh", "-c", "wc -c < solution.py > {result}"])
    assert verify("p", "#" * 17_000_000, "--set", "limits.solution_mb=20")["score"] == 17_000_000


@pytest.mark.parametrize(
    "command",
    ["cat {}/n", "echo 'libn.so: cannot open shared object file' >&2; test -e {}/n && echo 5"],
)
def test_a_hidden_library_names_the_key_that_shows_it(verify, tmp_path, command):
    library = write_files(tmp_path / "library", {"n": "5"})
    make_problem(Path("p"), verifier=["sh", "-c", f"{command.format(library)} > {{result}}"])
    assert "under `readable`" in verify("p")["error"]
    assert verify("p", None, "--set", f"problem.readable={library}")["score"] == 5


def test_the_users_own_package_is_never_to_be_installed_from_an_index(verify):
    write_files(Path("project"), {"pyproject.toml": "", "src/mine/__init__.py": ""})
    make_problem(Path("project/bench/p"), {"v.py": "import mine"}, verifier="v.py")
    error = verify("project/bench/p")["error"]
    assert "your own code" in error and "install" not in error


def test_the_installed_packages_are_listed_with_their_versions_and_modules():
    installed = installed_packages(Interpreter(sys.executable))
    assert installed.versions["numpy"] == version("numpy")
    assert {"numpy", "yaml", "json", "sys", "math", "hillclimb"} <= installed.modules
    assert "nowhere" not in installed.modules
