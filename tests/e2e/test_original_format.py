"""Problem folders as the original hillclimb has them."""

import logging
import os
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

import pytest

from hillclimb.sdk import ConfigError, load_problem
from support import (
    COUNTING_AGENT,
    HILLCLIMB,
    command_agent,
    export,
    hillclimb,
    hillclimb_json,
    make_problem,
    verified,
    wait_until,
    write_files,
)

ONE_STEP = """\
#!/usr/bin/env bash
set -euo pipefail
"$HILLCLIMB_PYTHON" "$HILLCLIMB_SOLUTION"
"$HILLCLIMB_PYTHON" problem/verify.py
"""
SCORES_THE_SUBMISSION = """\
import os
open(os.environ["HILLCLIMB_RESULT"], "w").write(open("submission.csv").read())
"""


def submitting(folder, verify=SCORES_THE_SUBMISSION, files=None, **keys):
    files = {"verifier.sh": ONE_STEP, "verify.py": verify, "sample.csv": "3", **(files or {})}
    return make_problem(folder, files, **keys)


def write_wheel(folder, value):
    """The package `treasure`, whose VALUE is `value`."""
    with ZipFile(folder / "treasure-1.0-py3-none-any.whl", "w") as wheel:
        wheel.writestr("treasure.py", f"VALUE = {value}")
        info = {
            "METADATA": "Metadata-Version: 2.1\nName: treasure\nVersion: 1.0\n",
            "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
            "RECORD": "",
        }
        for name, text in info.items():
            wheel.writestr(f"treasure-1.0.dist-info/{name}", text)


def test_keys_for_its_own_tools_are_named_in_one_note(tmp_path, caplog):
    unused = {
        "interface": "interface.py",
        "landscape": "terrain.py",
        "fingerprint": "print.py",
        "surface_metrics": ["x", "y"],
        "solution_kind": "program",
        "written_by": "a script",
        "score_function": "f",
        "time_budget_s": 60,
    }
    evaluation = {"n_replicates": 1, "min_improvement": 0.1, "noise_k": 2}
    make_problem(tmp_path, {"plot.py": ""}, problem_id="p", evaluation=evaluation, **unused)
    with caplog.at_level(logging.WARNING, "hillclimb"):
        load_problem(tmp_path)
    (note,) = caplog.messages
    assert all(name in note for name in [*unused, "min_improvement", "noise_k", "plot.py"])
    assert "n_replicates" not in note


def test_old_names_mean_what_they_did(tmp_path):
    make_problem(tmp_path, higher_is_better=None, lower_is_better=True, allow_network=True)
    spec = load_problem(tmp_path).spec
    assert (spec.higher_is_better, spec.allow_internet_during_solution) == (False, True)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"lower_is_better": True}, "lower_is_better contradicts higher_is_better"),
        ({"higher_is_better": None, "lower_is_better": "false"}, "without quotes"),
        ({"requirement": "r.txt"}, "Did you mean requirements"),
        ({"kind": "csv"}, "kind is not a setting"),
        ({"evaluation": {"replicates": 3}}, "Did you mean n_replicates"),
        ({"requirements": "none.txt"}, "requirements names 'none.txt'"),
        ({"requirements": "."}, "must name a file"),
        ({"baseline_files": {"../x": "baseline.py"}}, "plain file name"),
        ({"unit_tests": {"root": "nowhere", "command": ["true"]}}, "unit_tests.root names"),
        ({"unit_tests": {"root": "."}}, "unit_tests.command is missing"),
    ],
)
def test_a_wrong_key_is_an_error_with_its_line(tmp_path, keys, message):
    with pytest.raises(ConfigError, match=rf"problem.yaml:\d+: .*{message}"):
        load_problem(make_problem(tmp_path, **keys))


def test_baseline_files_are_what_verify_scores_and_a_fruitless_run_ships(tmp_path):
    submitting(tmp_path / "p", baseline=None, baseline_files={"submission.csv": "sample.csv"})
    assert verified("p")["score"] == 3

    idle = command_agent("echo pass > solution.py")
    hillclimb("run", "p", *idle, "--attempts", 1, "--run-dir", "run", status=None)
    assert [row["status"] for row in export("run")] == [
        "failing"
    ]  # the sample is not in its folder
    assert Path("run/best/submission.csv").read_text() == "3"


def test_outputs_ship_with_the_best_and_reference_lines_reach_the_prompt(tmp_path):
    keys = {"output_artifacts": ["submission.csv", "log.txt"], "chart_baselines": {"record": 9.5}}
    submitting(tmp_path / "p", files={"inputs/n": "4"}, baseline=1, data_dir="inputs", **keys)
    code = "import shutil; shutil.copy('data/n', 'submission.csv'); open('log.txt', 'w').write('a')"
    agent = command_agent(f'echo "{code}" > solution.py')

    summary = hillclimb_json("run", "p", *agent, "--attempts", 1, "--run-dir", "run")

    assert (summary["baseline_score"], summary["best_score"]) == (1, 4)
    hillclimb("best", "run", "--to", "out")
    assert sorted(os.listdir("out")) == ["log.txt", "solution.py", "submission.csv"]  # noqa: PTH208
    assert "record: 9.5" in Path("run/attempts/c001.prompt.md").read_text()


def test_replicates_are_seeded_from_zero_and_their_median_counts(tmp_path):
    code = "import os; print([5, 1, 90][int(os.environ['HILLCLIMB_REPLICATE_SEED'])])"
    make_problem(tmp_path / "p", {"baseline.py": code}, evaluation={"n_replicates": 3})
    assert verified("p")["score"] == 5
    one_more = ["--set", "problem.evaluation.n_replicates=4"]
    assert "IndexError" in verified("p", *one_more)["error"]


def test_the_report_can_be_kept_from_the_agent(tmp_path):
    result = """print('{"score": 1, "split": "validation", "report": {"zones": ["north"]}}')"""
    make_problem(tmp_path / "p", {"baseline.py": result})
    assert "north" in hillclimb("verify", "p").stdout
    assert "north" not in hillclimb("verify", "p", "--set", "problem.report.enabled=false").stdout


def test_a_candidate_that_fails_the_unit_tests_is_failing(tmp_path):
    test = """\
    import contextlib, io, unittest
    class Test(unittest.TestCase):
        def test_it_is_not_two(self):
            with contextlib.redirect_stdout(io.StringIO()) as printed:
                import solution
            self.assertNotEqual(printed.getvalue(), "2\\n")
    """
    command = ["{python}", "-m", "unittest", "discover", "-s", "{tests}"]
    unit_tests = {"root": "checks", "command": command}
    make_problem(tmp_path / "p", {"checks/test_it.py": test}, unit_tests=unit_tests)

    hillclimb("run", "p", *command_agent(COUNTING_AGENT), "--attempts", 3, "--run-dir", "run")

    rows = export("run")
    assert [row["val_score"] for row in rows] == [0, 1, None, 3]
    assert "unit tests" in rows[2]["error"]
    assert "test_it_is_not_two" in Path("run/attempts/c003.prompt.md").read_text()


@pytest.mark.parametrize(
    ("verify", "calls"),
    [("import nowhere\n", 0), ("open('submission.csv')\nimport nowhere\n", 1)],
)
def test_a_verifier_that_lacks_a_package_spends_no_attempt(tmp_path, verify, calls):
    submitting(tmp_path / "p", verify + SCORES_THE_SUBMISSION, baseline=0.5)
    log = write_files(tmp_path / "log", {"calls": ""})
    code = "open('submission.csv', 'w').write('7')"
    agent = command_agent(f'echo >> {log}/calls; echo "{code}" > solution.py')
    options = ["--attempts", 5, "--run-dir", "run", "--set", f"agent_params.writable={log}"]

    said = hillclimb("run", "p", *agent, *options, status=2).stderr

    assert all(part in said for part in ("no module named nowhere", "pip install", "requirements"))
    assert len((log / "calls").read_text()) == calls
    Path("mine.py").write_text(code)
    assert "pip install" in verified("p", "mine.py")["error"]
    if calls:  # what was paid for is scored once the package is there
        site = {"PYTHONPATH": str(write_files(tmp_path / "site", {"nowhere.py": ""}))}
        options = ["--attempts", 1, "--set", "problem.pass_env=PYTHONPATH"]
        assert hillclimb_json("resume", "run", *options, env=site)["best_score"] == 7
        assert len((log / "calls").read_text()) == 1


def test_a_package_that_only_a_candidate_wants_fails_that_candidate(tmp_path):
    make_problem(tmp_path / "p", {"plot.py": "import sklearn"})
    agent = command_agent("echo 'import sklearn' > solution.py")
    done = hillclimb("run", "p", *agent, "--attempts", 2, "--run-dir", "run")
    assert "sklearn" in export("run")[1]["error"]
    assert done.stderr.count("scikit-learn") == 1  # advice, which only the user gets
    assert "scikit-learn" not in Path("run/journal.jsonl").read_text()
    assert "scikit-learn" not in Path("run/attempts/c002.prompt.md").read_text()


@pytest.mark.long
def test_requirements_are_built_once_for_each_content_even_after_a_kill(tmp_path):
    files = {
        "needs.txt": "--no-index\n./treasure-1.0-py3-none-any.whl\n",
        "baseline.py": "import treasure; open('submission.csv', 'w').write(str(treasure.VALUE))",
    }
    for name in ("p", "copy"):
        write_wheel(submitting(tmp_path / name, files=files, requirements="needs.txt"), 42)
    cache = tmp_path / "cache"
    env = {"XDG_CACHE_HOME": str(cache)}

    def start(name):
        pipes = dict.fromkeys(("stdout", "stderr"), subprocess.PIPE)
        return subprocess.Popen([*HILLCLIMB, "verify", name], env=os.environ | env, **pipes)

    with start("p") as killed:
        wait_until(lambda: list(cache.glob("*/*/*/pyvenv.cfg")))
        killed.kill()
    printed = [process.communicate() for process in [start("p"), start("p")]]
    assert [out for out, _ in printed] == [b"value: 42.0\n"] * 2
    assert sum(b"Installing" in err for _, err in printed) == 1

    (tmp_path / "copy/treasure-1.0-py3-none-any.whl").write_bytes(
        (tmp_path / "p/treasure-1.0-py3-none-any.whl").read_bytes()
    )
    assert "Installing" not in hillclimb("verify", "copy", env=env).stderr
    write_files(tmp_path, {"wants.py": "import numpy"})
    assert (
        "Add numpy to the problem's needs.txt"
        in (hillclimb_json("verify", "copy", "wants.py", env=env, status=1)["error"])
    )
    (tmp_path / "copy/treasure-1.0-py3-none-any.whl").write_text("damaged")
    assert "could not be installed" in hillclimb("verify", "copy", env=env, status=2).stderr
    own = ["--set", f"python={sys.executable}"]
    assert "Installing" not in hillclimb("verify", "copy", *own, env=env, status=1).stderr


def test_a_run_keeps_its_overrides_and_refuses_others(tmp_path):
    verifier = '#!/bin/sh\necho "$HILLCLIMB_VERIFIER_PARAMS" > "$HILLCLIMB_RESULT"\n'
    make_problem(tmp_path / "p", {"verifier.sh": verifier}, verifier_params={"score": 1})
    options = ["--attempts", 1, "--run-dir", "run", "--set", "problem.verifier_params.score=2"]
    hillclimb("run", "p", *command_agent(COUNTING_AGENT), *options)

    hillclimb("resume", "run", "--attempts", 2)

    assert [row["val_score"] for row in export("run")] == [2, 2, 2]
    done = hillclimb("resume", "run", "--set", "problem.verifier_params.score=3", status=2)
    assert "problem.verifier_params cannot change within a run" in done.stderr


@pytest.mark.parametrize(
    "script",
    [
        '#!/usr/bin/env bash\r\nset -eu\r\ncat "$(dirname "$0")/n" > "$HILLCLIMB_RESULT"\r\n',
        '\ufeff#!/bin/sh -e\ncat problem/n > "$HILLCLIMB_RESULT"\n',
        '\ufeffcat problem/n > "$HILLCLIMB_RESULT"\r\n',
        f"#!{sys.executable}\r\nimport os\r\nopen(os.environ['HILLCLIMB_RESULT'], 'w').write('7')",
    ],
)
def test_a_verifier_saved_on_windows_scores_like_a_clean_one(tmp_path, script):
    (make_problem(tmp_path / "p", {"n": "7"}) / "verifier.sh").write_bytes(script.encode())
    assert verified("p")["score"] == 7


@pytest.mark.parametrize("line", ["#!/no/such-shell", "#!/usr/bin/env such-shell\r"])
def test_a_verifier_whose_interpreter_is_missing_spends_no_attempt(tmp_path, line):
    make_problem(tmp_path / "p", {"verifier.sh": f"{line}\n"}, baseline=1)
    done = hillclimb("run", "p", *command_agent(COUNTING_AGENT), "--run-dir", "run", status=2)
    assert "such-shell on this machine" in done.stderr
    assert not Path("run").exists()


def test_set_takes_a_path_from_here_and_a_command_as_it_was_typed(tmp_path):
    make_problem(tmp_path / "p")
    write_files(tmp_path, {"out/solution.py": "print(5)"})
    options = ["--set", "problem.baseline=out/solution.py", "--attempts", 1, "--run-dir", "run"]
    command = 'agent_params.command=echo "print(6) # note: six" > solution.py'
    hillclimb("run", "p", "--agent", "command", "--set", command, *options)
    assert [row["code"] for row in export("run")] == ["print(5)", "print(6) # note: six\n"]
