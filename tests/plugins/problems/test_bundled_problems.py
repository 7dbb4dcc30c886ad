import math
import random
import re
import shutil
from pathlib import Path

import pytest
import yaml

from support import ROOT, hillclimb, hillclimb_json, require, verified

BUNDLED = ROOT / "plugins/problems/src/hillclimb_problems"
BASELINES = {
    "bin-packing": 4.17071,
    "circle-packing": 1.94105,
    "job-scheduling": 1736.8075,
    "symbolic-regression": 0.79260,
}
KERNEL = """
#include <stdint.h>
void multiply(int n, const int32_t *a, const int32_t *b, int32_t *c) {
    for (int i = 0; i < n * n; i++) c[i] = 0;
    for (int i = 0; i < n; i++)
        for (int k = 0; k < %s; k++)
            for (int j = 0; j < n; j++) c[i * n + j] += a[i * n + k] * b[k * n + j];
}
"""


def verify(problem, code, *options, name="mine.py"):
    Path(name).write_text(code)
    return verified(problem, name, *options)


def reference(problem, label):
    keys = yaml.safe_load((BUNDLED / problem.replace("-", "_") / "problem.yaml").read_text())
    return pytest.approx(keys["chart_baselines"][label], abs=1e-5)


@pytest.mark.parametrize("problem", BASELINES)
@pytest.mark.long
def test_mutate_beats_the_baseline(problem):
    summary = hillclimb_json("run", problem, "--attempts", 60 if problem == "bin-packing" else 20)
    assert summary["baseline_score"] == pytest.approx(BASELINES[problem], abs=1e-5)
    assert summary["best_id"] != "c000"
    if problem in ("bin-packing", "symbolic-regression"):
        assert summary["baseline_holdout_score"] != summary["baseline_score"]
        assert summary["best_holdout_score"] < summary["baseline_holdout_score"]


def test_the_docs_have_every_problem_that_is_listed():
    page = (ROOT / "docs/bundled-problems.md").read_text()
    listed = re.findall(r"^\S+", hillclimb("problems").stdout, re.MULTILINE)
    assert sorted(re.findall(r"^## `(.+)`", page, re.MULTILINE)) == sorted(listed)


@pytest.mark.parametrize(("label", "priority"), [("first-fit", "0"), ("best-fit", "item - room")])
def test_the_reference_lines_of_bin_packing_are_what_those_heuristics_score(label, priority):
    result = verify("bin-packing", f"def priority(item, room):\n    return {priority}\n")
    assert result["score"] == reference("bin-packing", label)


def test_bin_packing_agrees_with_placing_the_items_one_by_one(tmp_path):
    code = "def priority(item, room):\n    return (room - item) % 7 - 5 * (room == 100)\n"
    names = {}
    exec(code, names)
    problem = shutil.copytree(BUNDLED / "bin_packing", tmp_path / "one-stream")
    (problem / "private/validation.txt").write_text("seed\n")
    draw = random.Random("seed").weibullvariate
    items = [max(1, min(100, round(draw(45, 3)))) for _ in range(5000)]
    rooms = [100]
    for item in items:
        fitting = (index for index, room in enumerate(rooms) if room >= item)
        rooms[max(fitting, key=lambda index: names["priority"](item, rooms[index]))] -= item
        rooms += [100] * (rooms[-1] < 100)
    excess = 100 * ((len(rooms) - 1) / math.ceil(sum(items) / 100) - 1)
    assert verify(problem, code)["score"] == pytest.approx(excess)


def test_the_grid_with_one_more_circle_scores_its_reference_line():
    grid = [(0.1 + 0.2 * i, 0.1 + 0.2 * j, 0.1) for i in range(5) for j in range(5)]
    circles = [*grid, (0.2, 0.2, 0.1 * (math.sqrt(2) - 1))]
    result = verify("circle-packing", f"def pack():\n    return {circles}\n")
    assert result["score"] == reference("circle-packing", "5 by 5 grid and one more")


ROW = "[(0.02 + i / 27, 0.5, 0.01) for i in range(25)]"


@pytest.mark.parametrize(
    ("problem", "code", "reason"),
    [
        ("bin-packing", "priority = lambda item, room: float('nan')", "not a finite number"),
        ("bin-packing", "raise SystemExit(0)", "no complete table"),
        ("circle-packing", f"pack = lambda: {ROW}", "25 circles, not 26"),
        ("circle-packing", f"pack = lambda: {ROW} + [(0.02, 0.519999999, 0.01)]", "overlap"),
        ("circle-packing", f"pack = lambda: {ROW} + [(0.5, 0.9, 0.100000001)]", "leaves the"),
        ("circle-packing", f"pack = lambda: {ROW} + [(float('nan'), 0.5, 9)]", "not finite"),
        ("circle-packing", f"pack = lambda: {ROW} + [(0.5, 0.9, -0.1)]", "negative radius"),
        ("job-scheduling", "schedule = lambda jobs: range(49)", "each index"),
        ("job-scheduling", "schedule = lambda jobs: [0] * 50", "each index"),
        ("symbolic-regression", "model = lambda x, y, z: float('inf')", "not a finite number"),
    ],
)
def test_an_invalid_answer_fails_with_its_reason(problem, code, reason):
    result = verify(problem, code)
    assert result["score"] is None and reason in result["error"]


@pytest.mark.parametrize(
    ("problem", "secret", "options"),
    [
        ("bin-packing", "private/validation.txt", ()),
        ("bin-packing", "private/holdout.txt", ("--holdout",)),
        ("symbolic-regression", "private/validation.csv", ()),
        ("symbolic-regression", "private/holdout.csv", ("--holdout",)),
        ("symbolic-regression", "holdout/inputs.csv", ()),
    ],
)
def test_a_solution_cannot_read_the_answers_or_the_holdout(problem, secret, options):
    assert (BUNDLED / problem.replace("-", "_") / secret).read_text()
    code = f"""
def read(path):
    try:
        return open(path).read()
    except OSError:
        return ""

assert read("problem/run.py") and not read("problem/{secret}")
priority = model = lambda *arguments: 0
"""
    assert verify(problem, code, *options)["error"] is None


def test_a_right_kernel_is_timed():
    require("cc")
    result = verify("matrix-multiply", KERNEL % "n", name="mine.c")
    assert result["score"] > 0
    assert verified("matrix-multiply")["score"] > 0


@pytest.mark.parametrize(
    ("bound", "reason"),
    [("(n > 8 ? n / 8 * 8 : n)", "wrong at size 37"), ("undeclared", "does not build")],
)
def test_a_wrong_kernel_fails_with_its_reason(bound, reason):
    require("cc")
    assert reason in verify("matrix-multiply", KERNEL % bound, name="mine.c")["error"]
