"""A command must reach the candidate's files, never the baseline's in the problem's folder."""

import py_compile
import subprocess
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import hillclimb as api
from hillclimb.problem.placeholders import fill_in
from hillclimb.sdk import ConfigError
from support import make_problem, require, write_files

SCORER = 'import os, shutil\nshutil.copy("answer", os.environ["HILLCLIMB_RESULT"])\n'
ANSWERING = 'open("answer", "w").write(str(VALUE))\n'
REPORTING = 'import os\nopen(os.environ["HILLCLIMB_RESULT"], "w").write(str(VALUE))\n'
NOISE = "import random\nVALUE += random.random() / 100\n"
BY_PATH = "import os, runpy\nVALUE = runpy.run_path({})['VALUE']\n"
BESIDE = BY_PATH.format("os.path.dirname(__file__) + '/solution.py'")
CANDIDATE = BY_PATH.format("os.environ['HILLCLIMB_SOLUTION']")
ON_THE_PATH = "import os, sys\nsys.path.insert(0, os.path.dirname(__file__))\n"
IMPORT = "from solution import VALUE\n"
TWO_STEPS = {"run": "run.py", "score": "score.py"}


def beside_its_baseline(files, **keys):
    files = {"solution.py": "VALUE = 1\n", "score.py": SCORER, **files}
    return make_problem(Path("p"), files, **{"baseline": "solution.py", **keys})


@pytest.mark.parametrize(
    ("files", "keys"),
    [
        ({"run.py": IMPORT + ANSWERING}, TWO_STEPS),
        ({"run.py": "from helper import VALUE\n" + ANSWERING, "helper.py": IMPORT}, TWO_STEPS),
        ({"v.py": IMPORT + REPORTING}, {"verifier": ["{python}", "-u", "v.py"]}),
        ({"v.py": IMPORT + REPORTING, "b.py": ""}, {"verifier": "v.py", "baseline": "b.py"}),
        (
            {
                "v.py": "import importlib\nVALUE = importlib.import_module('solution').VALUE\n"
                + REPORTING
            },
            {"verifier": "v.py"},
        ),
        (
            {"v.py": IMPORT + REPORTING},
            {"verifier": ["sh", "-c", 'cd "$HILLCLIMB_DIR" && {python} -m v']},
        ),
    ],
)
def test_a_script_that_imports_the_solution_gets_the_candidate(verify, files, keys):
    assert verify(beside_its_baseline(files, **keys), "VALUE = 2")["score"] == 2


@pytest.mark.parametrize(
    ("files", "keys"),
    [
        ({"src/main.py": "from value import VALUE\n" + ANSWERING}, {"run": "src/main.py"}),
        (
            {"src/main.py": "from value import VALUE\n" + ANSWERING},
            {"run": ["{python}", "./src/main.py"]},
        ),
        ({"run.py": "from src.value import VALUE\n" + ANSWERING}, {"run": "run.py"}),
        (
            {"run.py": "from src.value import VALUE\n" + ANSWERING, "src/__init__.py": ""},
            {"run": "run.py"},
        ),
    ],
)
def test_a_word_or_an_import_that_names_the_solutions_folder_means_the_candidates(
    verify, files, keys
):
    files = {"score.py": SCORER, "src/value.py": "VALUE = 1\n", **files}
    make_problem(Path("p"), files, solution="src/", baseline="src", score="score.py", **keys)
    assert (
        verify("p", write_files(Path("new"), files | {"src/value.py": "VALUE = 2"}))["score"] == 2
    )


def test_so_does_another_spelling_of_a_single_file(verify):
    keys = {"solution": "model.py", "baseline": "model.py", "verifier": ["{python}", "./model.py"]}
    make_problem(Path("p"), {"model.py": "VALUE = 1\n" + REPORTING}, **keys)
    assert verify("p", "VALUE = 2\n" + REPORTING)["score"] == 2


@pytest.mark.parametrize(
    ("files", "keys"),
    [
        ({"v.py": BESIDE + NOISE + REPORTING}, {"verifier": "v.py"}),
        ({"v.py": ON_THE_PATH + IMPORT + REPORTING}, {"verifier": "v.py"}),
        ({"v.py": IMPORT + REPORTING}, {"verifier": ["{python}", "-E", "v.py"]}),
        ({"run.py": BESIDE + ANSWERING}, TWO_STEPS),
        ({"score.py": BESIDE + REPORTING}, {"score": "score.py"}),
        ({"score.py": "open('solution.py').close()\n" + IMPORT + REPORTING}, {"score": "score.py"}),
        (
            {
                "v.py": "compile(open('solution.py').read(), '', 'exec')\n"
                + BESIDE
                + NOISE
                + REPORTING
            },
            {"verifier": "v.py"},
        ),
        (
            {"v.py": "from b import VALUE\n" + REPORTING, "b.py": "VALUE = 1"},
            {"verifier": "v.py", "baseline": "b.py"},
        ),
    ],
)
def test_a_verifier_that_would_score_the_baseline_is_refused(verify, files, keys):
    problem = beside_its_baseline(files, **keys)
    py_compile.compile("p/solution.py")  # then an import does not read the source at all
    with pytest.raises(ConfigError, match=r"uses (solution|b).py .*never the candidate"):
        verify(problem, "VALUE = 2")


@pytest.mark.parametrize("baseline", ["solution.py", 0.5, None])
def test_a_search_on_such_a_problem_spends_nothing_and_leaves_no_run(tmp_path, baseline):
    beside_its_baseline({"v.py": BESIDE + REPORTING}, verifier="v.py", baseline=baseline)
    agent = {"command": f"touch {tmp_path}/called", "writable": str(tmp_path)}
    with pytest.raises(ConfigError, match="never the candidate"):
        api.climb("p", agent="command", agent_params=agent, attempts=1, run_dir="run")
    assert not Path("called").exists() and not Path("run").exists()


def test_a_compiler_that_is_given_the_baseline_is_refused_too(verify):
    require("cc")
    files = {
        "kernel.c": "int f(void) { return 1; }",
        "main.c": '#include "kernel.c"\nint main() { return f(); }',
    }
    command = ["sh", "-c", "cc problem/main.c && ./a.out; echo $? > {result}"]
    make_problem(Path("p"), files, solution="kernel.c", baseline="kernel.c", verifier=command)
    with pytest.raises(ConfigError, match=r"uses kernel\.c"):
        verify("p")


@pytest.mark.parametrize(
    "reference", [BY_PATH.format("os.environ['HILLCLIMB_BASELINE']"), BESIDE, ON_THE_PATH + IMPORT]
)
def test_a_verifier_may_read_the_baseline_as_a_reference(verify, reference):
    forgiving = f"try:\n    exec({CANDIDATE!r})\nexcept Exception:\n    VALUE = 0\n"
    script = f"{reference}OLD = VALUE\n{forgiving}VALUE = 10 * VALUE + OLD\n{REPORTING}"
    assert (
        verify(beside_its_baseline({"v.py": script}, verifier="v.py"), "VALUE = 2")["score"] == 21
    )


def test_a_solution_with_the_name_of_a_standard_module_does_not_replace_it(verify):
    script = f"import heapq\nheapq.heappush\n{CANDIDATE}{REPORTING}"
    make_problem(Path("p"), {"v.py": script}, solution="heapq.py", verifier="v.py")
    assert verify("p", "VALUE = 2")["score"] == 2


def test_a_users_own_sitecustomize_still_runs(verify, monkeypatch):
    site = write_files(Path("site"), {"sitecustomize.py": "import builtins; builtins.VALUE = 7"})
    monkeypatch.setenv("PYTHONPATH", str(site.resolve()))
    make_problem(Path("p"), {"v.py": REPORTING}, verifier="v.py", pass_env="PYTHONPATH")
    assert verify("p")["score"] == 7


@given(st.text(" '\"$`\\;*()a{}\n", min_size=1).map("/{}.py".format))
def test_a_placeholder_is_one_literal_word_however_the_shell_script_quotes_it(path):
    script = """printf '%s|' {p} "{p}" '{p}' x={p} "$(printf %s {p})" "it's {p}" "$(echo)"{p}"""
    words = fill_in(["env", "sh", "-ec", script], {"{p}": path})
    printed = subprocess.run(words, capture_output=True, text=True).stdout
    assert printed == "".join(f"{start}{path}|" for start in ("", "", "", "x=", "", "it's ", ""))


def test_a_search_works_in_a_folder_with_a_space_in_its_name():
    command = ["sh", "-c", "{python} {baseline} > /dev/null && {python} {solution} > {result}"]
    make_problem(Path("my work/p"), verifier=command)
    agent = {"agent": "command", "agent_params": {"command": "echo 'print(2)' > solution.py"}}
    assert api.climb("my work/p", attempts=1, run_dir="my work/it's", **agent).best_score == 2


def test_a_scorer_that_agents_could_rewrite_is_refused(verify):
    files = {"src/main.py": ANSWERING, "src/score.py": SCORER}
    keys = {"solution": "src/", "baseline": "src", "run": "src/main.py", "score": "src/score.py"}
    with pytest.raises(ConfigError, match=r"src/score\.py, which agents may rewrite"):
        verify(make_problem(Path("p"), files, **keys))


def test_a_file_in_place_of_a_problem_is_told_to_give_its_folder(verify):
    with pytest.raises(ConfigError, match="Give the folder"):
        verify(make_problem(Path("p")) / "baseline.py")


def test_a_config_that_lies_in_the_problems_folder_is_offered(verify, tmp_path):
    problem = make_problem(tmp_path / "problem", {"config.yaml": "seed: 1"})
    with pytest.raises(ConfigError, match=f"Did you mean {problem}/config.yaml"):
        verify(problem, None, "--config", "config.yaml")
