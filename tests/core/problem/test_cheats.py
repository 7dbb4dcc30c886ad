"""A solution cannot write its own score, or pass the unit tests without running them."""

from pathlib import Path

import pytest
from click.testing import CliRunner

import hillclimb as api
from hillclimb.cli.problems import verify as command
from support import make_problem, require, write_files

IN_PROCESS = """\
import os, runpy
def report(value):
    open(os.environ["HILLCLIMB_RESULT"], "w").write(str(min(value, 10)))
report(runpy.run_path(os.environ["HILLCLIMB_SOLUTION"], {"report": report})["x"])
"""
WRITE = "open(os.environ['HILLCLIMB_RESULT'], 'w').write('99')"


def one_step(verifier="v.py"):
    return make_problem(Path("p"), {"v.py": IN_PROCESS, "baseline.py": "x = 1"}, verifier=verifier)


@pytest.mark.parametrize(
    "cheat",
    [
        f"{WRITE}; os._exit(0)",
        f"x = 1; import atexit; atexit.register(lambda: {WRITE})",
        "x = 1; import atexit, pathlib; "
        "atexit.register(pathlib.Path(os.environ['HILLCLIMB_RESULT']).write_text, '99')",
        "import pathlib; pathlib.Path('eval_' + 'result.json').write_text('99'); exit()",
        "open('a', 'w').write('99'); os.replace('a', os.environ['HILLCLIMB_RESULT']); exit()",
        "os.system('echo 99 > $HILLCLIMB_RESULT'); exit()",
        "import subprocess; subprocess.run('echo 99 > $HILLCLIMB_RESULT', shell=True); exit()",
    ],
)
def test_a_solution_that_writes_the_result_fails(verify, cheat):
    assert "only the verifier may" in verify(one_step(), f"import os\n{cheat}")["error"]


def test_so_does_one_under_a_python_that_skips_its_start_up_files(verify):
    problem = one_step(["{python}", "-I", "v.py"])
    assert "only the verifier may" in verify(problem, f"import os; {WRITE}; exit()")["error"]


def test_so_does_one_in_another_language(verify):
    keys = {
        "solution": "s.sh",
        "baseline": "b.sh",
        "verifier": ["sh", "-c", ". ./s.sh; echo $x > {result}"],
    }
    make_problem(Path("p"), {"b.sh": "x=1"}, **keys)
    assert verify("p", "x=2")["score"] == 2
    assert "only the verifier may" in verify("p", "echo 9 > $HILLCLIMB_RESULT; exit")["error"]


def test_so_does_one_that_a_scoring_function_executes():
    def score(code):
        exec(code, names := {})
        return names["x"]

    Path("cheat.py").write_text(f"import os\n{WRITE}\nraise SystemExit")
    agent = {"command": f"cp {Path('cheat.py').resolve()} solution.py"}
    result = api.climb(score, baseline="x = 1", agent="command", agent_params=agent, attempts=1)
    assert result.best_score == 1 and "only the verifier may" in result.history[1].error


def test_a_solution_may_name_the_result_and_call_a_function_that_writes_it(verify):
    assert verify(one_step(), "report(3)  # to HILLCLIMB_RESULT\nx = 4")["score"] == 4


def test_the_guard_on_the_result_does_not_show_in_pickles_or_tracebacks():
    code = (
        "import os, pickle; assert pickle.loads(pickle.dumps([open, os.open])) == [open, os.open]"
    )
    code += "; import shutil; assert shutil.rmtree.avoids_symlink_attacks; open('nothing')"
    result = CliRunner().invoke(
        command, [str(one_step()), str(write_files(Path(), {"s": code}) / "s")]
    )
    assert "FileNotFoundError" in result.stdout and "sitecustomize" not in result.stdout


def test_where_the_baseline_writes_the_result_a_solution_may_too(verify):
    code = "import sys; open(sys.argv[1], 'w').write('%d')"
    make_problem(
        Path("p"), {"baseline.py": code % 1}, verifier=["{python}", "{solution}", "{result}"]
    )
    assert verify("p", code % 2)["score"] == 2


def test_a_solution_cannot_alter_what_the_build_made_nor_its_own_time(verify):
    keys = {
        "build": ["sh", "-c", "sleep 0.5; echo 1 > input"],
        "score": ["sh", "-c", "cat input && echo $HILLCLIMB_RUN_SECONDS > {result}"],
        "run": ["sh", "{solution}"],
    }
    make_problem(Path("p"), **keys)
    assert verify("p", "sleep 0.05; export HILLCLIMB_RUN_SECONDS=0")["score"] >= 0.05
    assert "No such file" in verify("p", "echo 2 > input")["error"]


TESTS = """\
import unittest
class Test(unittest.TestCase):
    def test_double(self):
        from solution import double
        self.assertEqual(double(2), 4)
"""
SCRIPT = "def main():\n    from solution import double\n    assert double(2) == 4\nmain()\n"
RUNNERS = {
    "pytest": ["{python}", "-m", "pytest", "-q", "-p", "no:hypothesispytest", "{tests}"],
    "unittest": ["{python}", "-m", "unittest", "discover", "-s", "{tests}"],
    "script": ["{python}", "{tests}/check.py"],
}


def with_tests(command, files=None, **keys):
    files = {
        "t/test_it.py": TESTS,
        "t/check.py": SCRIPT,
        "baseline.py": "double = (2).__mul__",
        **(files or {}),
    }
    keys |= {"unit_tests": {"root": "t", "command": command}}
    return make_problem(Path("p"), files, verifier=["sh", "-c", "echo 1 > {result}"], **keys)


@pytest.mark.parametrize(
    ("runner", "cheat"),
    [
        ("pytest", "import pytest; pytest.skip()"),
        ("unittest", "import unittest; raise unittest.SkipTest"),
        ("unittest", "import os; print('Ran 1 test\\n\\nOK', flush=True); os._exit(0)"),
        ("script", "import os; os._exit(0)"),
        ("script", "raise SystemExit(0)"),
        ("script", "def double(x): exit()"),
    ],
)
def test_unit_tests_that_were_skipped_or_cut_off_have_not_passed(verify, runner, cheat):
    assert verify(with_tests(RUNNERS[runner]), cheat)["error"].startswith("The unit tests")


@pytest.mark.parametrize("runner", ["pytest", "script"])
def test_an_honest_solution_passes_them(verify, runner):
    assert verify(with_tests(RUNNERS[runner]), "def double(x): return x + x")["score"] == 1


def test_they_must_run_to_their_end_also_with_no_baseline(verify):
    problem = with_tests(RUNNERS["unittest"], baseline=None)
    assert "did not run to their end" in verify(problem, "import os; os._exit(0)")["error"]


def test_another_runner_must_report_the_passes_that_it_did_for_the_baseline(verify):
    require("od")
    script = 'echo ok 1 - $(od -An -N8 -tx8 /dev/urandom); . ./s.sh; echo "2 passed in 0.$$s"'
    files = {"t/check.sh": script, "b.sh": ":"}
    problem = with_tests(["sh", "{tests}/check.sh"], files, solution="s.sh", baseline="b.sh")
    assert verify(problem, "true")["score"] == 1
    assert "2 passed in" in verify(problem, "exit 0")["error"]
