import subprocess
import sys
import threading
from pathlib import Path

import pytest

import hillclimb
from support import COUNTING_AGENT, hillclimb_json, make_problem, write_files


def test_a_folder_is_searched_in_one_call_and_resumed_in_another(tmp_path):
    agent = {"agent": "command", "agent_params": {"command": COUNTING_AGENT}}
    result = hillclimb.climb(make_problem(tmp_path / "p"), attempts=3, parallel=2, **agent)
    assert (result.best_code, result.best_score, result.baseline_score) == (
        'print(int("003"))\n',
        3,
        0,
    )
    result = hillclimb.resume(result.run_dir, attempts=4)
    assert [candidate.val_score for candidate in result.history] == [0, 1, 2, 3, 4]


def test_a_function_is_searched_and_its_run_resumes_from_the_command_line():
    target = 7.0

    def distance(code):
        names = {}
        exec(code, names)
        return {"score": abs(names["x"] - target), "x": names["x"]}

    result = hillclimb.climb(distance, baseline="x = 1.0\n", higher_is_better=False, attempts=12)
    assert result.best_score == distance(result.best_code)["score"] < result.baseline_score == 6
    assert result.best.metrics.keys() == {"x"}
    assert hillclimb_json("resume", result.run_dir, "--attempts", 13)["attempts"] == 13


def test_a_function_may_use_the_users_own_modules(tmp_path):
    script = """
        import hillclimb, helpers

        def score(code):
            return helpers.value(code)

        print(hillclimb.climb(score, baseline="x = 2.5", attempts=1).baseline_score)
    """
    write_files(
        tmp_path,
        {"helpers.py": "def value(code):\n    return float(code[4:])\n", "main.py": script},
    )
    done = subprocess.run([sys.executable, "main.py"], capture_output=True, text=True)
    assert done.stdout == "2.5\n", done.stderr


def test_a_function_that_cannot_work_is_refused_and_leaves_nothing(monkeypatch):
    lock, key = threading.Lock(), "dummy-0123456789"
    monkeypatch.setenv("JUDGE_API_KEY", key)
    for function, message in [
        (lambda code: 1 / 0, "ZeroDivisionError"),
        (lambda code: lock.locked(), "cannot be sent"),
        (lambda code: len(key), "secret"),
    ]:
        with pytest.raises(hillclimb.HillclimbError, match=message):
            hillclimb.climb(function, baseline="x = 1", run_dir="run")
        assert not Path("run").exists()
