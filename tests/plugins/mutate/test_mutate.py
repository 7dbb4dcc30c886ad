import ast
import json
import math
import os
import re
import subprocess
import sys
import tempfile
import traceback
from pathlib import Path
from textwrap import dedent
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hillclimb.sdk import AttemptDeclined, Brief, Candidate, edit_outside_blocks, write_files
from hillclimb_mutate import Mutate
from support import ROOT, export, hillclimb, hillclimb_json, make_problem

NAME = "solution.py"


def files_of(code):
    return code if isinstance(code, dict) else {NAME: dedent(code)}


def candidate(position, code, score, parent=None, error=None):
    """Higher is better throughout."""
    return Candidate(
        f"c{position:03}",
        position,
        parent and parent.candidate_id,
        (),
        "improve" if parent else "baseline",
        "",
        {},
        status="failing" if score is None else "passing",
        val_score=score,
        fitness=score,
        error=error,
        files=files_of(code),
    )


def write(history, parent, seed, operator="improve", inspirations=(), **params):
    """The files that one attempt leaves in its folder."""
    return attempt(history, parent, seed, operator, inspirations, **params).files


def attempt(history, parent, seed, operator="improve", inspirations=(), **params):
    brief = Brief(
        "next",
        operator,
        True,
        parent.files,
        parent,
        inspirations,
        recent=tuple(history),
        baseline=history[0],
    )
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_files(folder, parent.files)
        made = SimpleNamespace(brief=brief, seed=seed, folder=folder, log=lambda _: None)
        agent = Mutate()
        agent.params = Mutate.Params(**params)
        agent.write(made)
        made.files = {
            path: (folder / path).read_bytes().decode(errors="surrogateescape")
            for path in parent.files
        }
        return made


def children(code, count=60):
    baseline = candidate(0, code, 0.0)
    return [write([baseline], baseline, seed) for seed in range(count)]


def texts(code, count=60):
    return [files[NAME] for files in children(code, count)]


def search(code, score, attempts, seed=0):
    """A greedy search that repairs a failure first. Returns its history."""
    history = []

    def record(files, parent):
        names = {"__name__": "solution"}
        try:
            exec(compile(files[NAME], NAME, "exec"), names)
            value, error = float(score(SimpleNamespace(**names))), None
        except Exception:
            value, error = None, traceback.format_exc()
        history.append(candidate(len(history), files, value, parent, error))

    record(files_of(code), None)
    for step in range(attempts):
        parent = best(history) if history[-1].is_scored else history[-1]
        operator = "improve" if parent.is_scored else "debug"
        record(write(history, parent, 1000 * seed + step, operator), parent)
    return history


def best(history):
    return max((c for c in history if c.is_scored), key=lambda c: c.fitness)


def distance(values, target):
    return -sum((a - b) ** 2 for a, b in zip(values, target, strict=True))


def path_length(order):
    assert sorted(order) == list(range(8))
    spots = [5, 1, 7, 3, 0, 6, 2, 4]
    return -sum(abs(spots[order[i]] - spots[order[i + 1]]) for i in range(7))


def knapsack(solution):
    items = [(60, 50), (55, 48), (30, 10), (28, 12), (25, 9), (24, 11), (3, 8), (2, 7)]
    room, total = 50, 0
    for value, weight in sorted(items, key=lambda item: -solution.rank(*item)):
        if weight <= room:
            room, total = room - weight, total + value
    return total


POINTS = [n / 5 for n in range(-10, 11)]
CLIMBS = {
    "one constant": ("GUESS = 1.0", lambda s: -abs(s.GUESS**2 - 2), -1e-6),
    "a whole number that should be a fraction": ("X = 1", lambda s: -abs(s.X - 137.3), -0.05),
    "a number that must stay whole": ("N = 2", lambda s: -abs(len("x" * s.N) - 23), 0),
    "a number far from its scale": ("RATE = 1e-6", lambda s: -abs(math.log10(s.RATE) + 2), -0.2),
    "a number on a plateau": ("LIMIT = 1.0", lambda s: -abs(max(s.LIMIT, 12) - 30), -1),
    "a number at a constraint": ("H = 50.0", lambda s: -s.H if s.H >= 44 else None, -44.2),
    "a number in a text": ("OUT = '1.0\\n'", lambda s: -abs(float(s.OUT) - 2.5), -0.01),
    "a list": ("W = [0.0, 0.0, 0.0]", lambda s: distance(s.W, (1.5, -4, 9)), -0.01),
    "a list written as a rule": ("W = [0.0] * 3", lambda s: distance(s.W, (1.5, -4, 9)), -0.5),
    "an order": ("ORDER = list(range(8))", lambda s: path_length(s.ORDER), -15),
    "a switch": ("FAST = False\nSIZE = 2.0", lambda s: s.FAST, 1),
    "an option": ("MODE = 'a'\nGAIN = {'a': 0, 'b': 0}[MODE]", lambda s: s.MODE == "b", 1),
    "a word": ("WORD = 'aaaa'", lambda s: sum(map(str.__eq__, s.WORD, "gold")), 1),
    "a ranking": ("def rank(value, weight):\n    return value", knapsack, 110),
    "a missing term": (
        "def f(x):\n    return x",
        lambda s: distance(map(s.f, POINTS), [x + 2 * x * x for x in POINTS]) / len(POINTS),
        -0.5,
    ),
}


@pytest.mark.parametrize(("code", "score", "goal"), CLIMBS.values(), ids=CLIMBS)
@pytest.mark.long
def test_sixty_attempts_reach_the_goal_in_most_seeds(code, score, goal):
    histories = [search(code + "\n", score, 60, seed) for seed in range(5)]
    assert histories[0][0].fitness < goal
    assert sum(best(history).fitness >= goal for history in histories) >= 3


def test_no_child_repeats_an_earlier_candidate():
    history = search("N = 3\nFAST = True\n", lambda s: -abs(len(range(s.N)) - 3), 40)
    assert len({c.code for c in history}) == len(history)


@pytest.mark.parametrize("seed", range(5))
def test_a_step_that_paid_is_extended_and_one_that_lost_is_reversed(seed):
    baseline = candidate(0, "A = 1.0\nB = 5.0\n", 0.0)
    won, lost = (candidate(1, "A = 1.5\nB = 5.0\n", score, baseline) for score in (1.0, -1.0))
    further, back = {}, {}
    exec(write([baseline, won], won, seed)[NAME], further)
    exec(write([baseline, lost], baseline, seed)[NAME], back)
    assert back["A"] < 1.0 < 1.5 < further["A"]
    assert further["B"] == back["B"] == 5.0


def test_a_new_term_that_lost_is_tried_with_the_other_sign():
    baseline = candidate(0, "def f(x, y):\n    return x\n", 0.0)
    lost = candidate(1, "def f(x, y):\n    return x + 0.5 * y\n", -1.0, baseline)
    assert re.search(r"return x - [\d.]+ \* y\n", write([baseline, lost], baseline, 0)[NAME])


def test_a_gain_in_another_branch_is_brought_over():
    baseline = candidate(0, "A = 1.0\nB = 5.0\n", 0.0)
    one = candidate(1, "A = 1.5\nB = 5.0\n", 1.0, baseline)
    other = candidate(2, "A = 1.0\nB = 7.0\n", 2.0, baseline)
    assert write([baseline, one, other], other, 0)[NAME] == "A = 1.5\nB = 7.0\n"


def test_a_term_that_changed_nothing_is_not_handed_on():
    baseline = candidate(0, "def f(x):\n    return 3.0 * x\n", 0.0)
    idle = candidate(1, "def f(x):\n    return max(3.0 * x, -77.0)\n", 0.0, baseline)
    assert not any("77.0" in write([baseline, idle], idle, seed)[NAME] for seed in range(20))


def test_an_ensemble_mixes_the_parent_with_an_inspiration():
    parent = candidate(0, "def f(x):\n    return x * x\ndef g(y):\n    return y + y\n", 1.0)
    other = candidate(1, "def f(x):\n    return x - x\ndef g(y):\n    return y / y\n", 0.5)
    made = [write([parent, other], parent, s, "ensemble", (other,))[NAME] for s in range(20)]
    assert any("x * x" in code and "y / y" in code for code in made)
    assert any("x - x" in code and "y + y" in code for code in made)


@pytest.mark.parametrize(
    ("broken", "at_two"),
    [("2 / x", 1.0), ("math.sqrt(x)", math.sqrt(2)), ("math.log(x)", math.log(2))],
)
def test_a_repair_guards_the_new_operation_and_keeps_it(broken, at_two):
    def load(code):
        names = {}
        exec(code, names)
        return [names["f"](x) for x in (-1, 0, 2)]

    working = candidate(0, "import math\ndef f(x):\n    return x\n", 0.0)
    code = f"import math\ndef f(x):\n    return {broken}\n"
    with pytest.raises((ZeroDivisionError, ValueError)) as caught:
        load(code)
    failing = candidate(1, code, None, working, caught.exconly())
    assert load(write([working, failing], failing, 0, "debug")[NAME])[2] == pytest.approx(at_two)


def test_an_edit_that_cannot_be_guarded_is_given_up_for_another():
    working = candidate(0, "def f(x):\n    return 2.0 * x\n", 0.0)
    failing = candidate(1, "def f(x):\n    return 2.0 * oops\n", None, working, "NameError: oops")
    for seed in range(10):
        code = write([working, failing], failing, seed, "debug")[NAME]
        assert "oops" not in code and code != working.code


def test_a_program_with_no_edit_left_spends_the_attempt():
    baseline = candidate(0, "FAST = True\n", 0.0)
    with pytest.raises(AttemptDeclined, match="no edit"):
        write([baseline, candidate(1, "FAST = False\n", -1.0, baseline)], baseline, 0)


def without_numbers(code):
    return re.sub(r"([-+] ?)?\d[\d.]*(e[-+]?\d+)?", "N", code)


@pytest.mark.parametrize("score", [0.0, 1.0])
def test_numbers_only_keeps_another_agents_code_even_where_that_gained_nothing(score):
    baseline = candidate(0, "def f(x):\n    return 2.0 * x\n", 0.0)
    code = "def f(x):\n    return max(sorted([0.5 * x, x + 3, 7]))\n"
    history = [baseline, parent := candidate(1, code, score, baseline)]
    for seed in range(30):
        files = write(history, parent, seed, "ensemble", (baseline,), numbers_only=True)
        assert without_numbers(files[NAME]) == without_numbers(code)
        history.append(candidate(len(history), files, seed % 3 - 1.0, parent))
    assert len({c.code for c in history}) == 32


@pytest.mark.parametrize(("code", "score"), [("X = max(a, b)\n", 1.0), ("X = 2.5 * oops\n", None)])
def test_numbers_only_declines_code_without_numbers_and_new_code_that_fails(code, score):
    baseline = candidate(0, "X = 1.5\n", 0.0)
    parent = candidate(1, code, score, baseline)
    with pytest.raises(AttemptDeclined, match="no number to tune"):
        write([baseline, parent], parent, 0, numbers_only=True)


@pytest.mark.long
def test_with_nothing_to_tune_it_stops_a_search_of_its_own_but_not_a_mixed_one(tmp_path):
    problem = make_problem(tmp_path / "problem", {"baseline.py": "print(len(''))\n"})
    alone = hillclimb("run", problem, "--set", "agent_params.numbers_only=true", status=1)
    assert "no number to tune" in alone.stderr

    longer = {"command": "sed -i s/\\'/\\'x/ solution.py"}
    agents = {
        "tuner": {"agent": "mutate", "agent_params": {"numbers_only": True}, "weight": 5},
        "writer": {"agent": "command", "agent_params": longer, "weight": 1},
    }
    options = ["--attempts", 24, "--set", f"agents={json.dumps(agents)}", "--run-dir", "run"]
    summary = hillclimb_json("run", problem, *options)
    assert summary["attempts"] == 24 and summary["best_score"] > 0
    assert sum(row["agent"] == "tuner" for row in export("run")) > 10


def test_the_summary_says_in_one_line_what_changed():
    baseline = candidate(0, "RATE = 0.5  # per step\n", 0.0)
    made = attempt([baseline], baseline, 0, numbers_only=True)
    assert made.summary == f"Changed 0.5 to {made.files[NAME].split()[2]} in `RATE = 0.5`"

    baseline = candidate(0, "def f(a, b):\n    return min(a,\n               b)\n", 0.0)
    summaries = {attempt([baseline], baseline, seed).summary for seed in range(60)}
    assert "Replaced `min` with `max` in `return min(a,`" in summaries
    assert all("\n" not in line and len(line) < 200 for line in summaries)


def test_code_that_cannot_matter_or_reaches_outside_is_left_alone():
    fixed = [
        '"""Version 2 of 3."""',
        "import shutil, sys",
        "def _never_called(x):\n    return x * 11.0",
        "    unused = 12.0 * x",
        "    assert x < 13.0",
        "    if False:\n        x = 14.0",
        "    open('log', buffering=15).close()",
        "    shutil.rmtree('scratch', ignore_errors=True)",
        "    return 16.0",
        "if __name__ == '__main__':\n    sys.exit(0)",
    ]
    lines = [*fixed[:3], "def f(x):", *fixed[3:8], "    return 2.5 * x", *fixed[8:]]
    for code in texts("\n".join(lines) + "\n"):
        assert all(part in code for part in fixed)


def test_a_program_that_lives_under_its_main_guard_is_still_changed():
    codes = texts("if __name__ == '__main__':\n    print(1.5)\n", 10)
    assert all(re.fullmatch(r"if __name__ == '__main__':\n    print\(.+\)\n", c) for c in codes)
    assert not any("(1.5)" in code for code in codes)


def test_only_marked_blocks_change_and_math_is_imported_inside_them():
    files = {
        NAME: "SCALE = 3.0\ndef f(x):\n    # EVOLVE-BLOCK-START\n    y = x\n    return y\n"
        "    # EVOLVE-BLOCK-END\n",
        "unmarked.py": "OTHER = 2.0\n",
    }
    made = children(files, 150)
    assert all(child != files and edit_outside_blocks(files, child) is None for child in made)
    with_math = [child[NAME] for child in made if "math." in child[NAME]]
    assert with_math
    for code in with_math:
        names = {}
        exec(code, names)
        assert math.isfinite(names["f"](0.5))


def test_every_python_file_of_a_folder_gets_its_turn_but_not_its_tests():
    files = {
        "src/a.py": "A = 1.5\n",
        "src/deep/b.py": "B = 2.5\n",
        "src/test_a.py": "EXPECTED = 1.5\n",
        "src/notes.txt": "C = 3.5\n",
    }
    changed = {path for child in children(files) for path in files if child[path] != files[path]}
    assert changed == {"src/a.py", "src/deep/b.py"}


PLAIN = "# one\ndef f(x):  # two\n\n    size = (2.5 *  # three\n            x)\n    return size\n"
SAVED_AS = {
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "BOM": lambda text: "\ufeff" + text,
    "other scripts": lambda text: text.replace("size", "größe量").replace("two", "два 🙂"),
    "Latin-1": lambda text: text.replace("two", "caf\udce9"),
    "tabs": lambda text: text.replace("    ", "\t"),
    "no last newline": lambda text: text.rstrip("\n"),
}


@pytest.mark.parametrize("save", SAVED_AS.values(), ids=SAVED_AS)
def test_a_file_gets_the_same_edits_however_it_was_saved(save):
    assert texts({NAME: save(PLAIN)}, 40) == [save(code) for code in texts({NAME: PLAIN}, 40)]


def test_comments_survive():
    for code in texts({NAME: PLAIN}, 150):
        assert re.findall("#.*", code) == ["# one", "# two", "# three"]


SAMPLES = sorted((ROOT / "plugins/problems/src/hillclimb_problems").glob("*/score.py"))
SAMPLES += [path.with_name("baseline.py") for path in SAMPLES if "matrix" not in path.parent.name]


@settings(max_examples=25)
@given(
    st.sampled_from(SAMPLES),
    st.lists(st.none() | st.sampled_from([0.0, 1.0]) | st.floats(-1e300, 1e300), min_size=15),
    st.integers(0, 2**63),
)
@pytest.mark.long
def test_any_history_gives_new_and_valid_python(path, scores, seed):
    history = [candidate(0, {NAME: path.read_text()}, 0.0)]
    for step, score in enumerate(scores):
        parent = history[-1] if step % 3 == 0 else best(history)
        files = write(history, parent, seed + step, inspirations=(history[step // 2],))
        ast.parse(files[NAME])
        assert all(files != earlier.files for earlier in history)
        history.append(candidate(len(history), files, score, parent, "ZeroDivisionError"))


FORMULA = {"baseline.py": "def f(x, y):\n    return 0.5 * x - y\n\n\nprint(-abs(f(2, 3) - 7.7))\n"}


@pytest.mark.long
def test_the_same_seed_gives_the_same_history_in_any_process_and_after_a_resume(tmp_path):
    problem = make_problem(tmp_path / "problem", FORMULA)
    early = ("--set", "climber.selector_params.ensemble=false")
    for name, attempts, hash_seed in (("whole", 20, "1"), ("halves", 9, "2")):
        options = ("--attempts", attempts, "--run-dir", name, *early)
        hillclimb("run", problem, *options, env={"PYTHONHASHSEED": hash_seed})
    hillclimb("resume", "halves", "--attempts", 20, env={"PYTHONHASHSEED": "3"})
    whole, halves = ([c["code"] for c in export(name)] for name in ("whole", "halves"))
    assert whole == halves and len(set(whole)) == 21


@pytest.mark.parametrize(
    ("files", "keys", "message"),
    [
        ({}, {"baseline": 1.0}, "no baseline code"),
        ({}, {"baseline": None}, "no baseline code"),
        ({"start.c": "int x;\n"}, {"baseline": "start.c", "solution": "a.c"}, "only edits Python"),
        ({"baseline.py": "import os\n"}, {}, "nothing to change"),
    ],
)
def test_a_problem_that_it_cannot_work_on_is_refused_up_front(tmp_path, files, keys, message):
    problem = make_problem(tmp_path / "problem", files, **keys)
    refusal = hillclimb("run", problem, "--run-dir", "run", status=2).stderr
    assert message in refusal and "--agent" in refusal
    assert not (tmp_path / "run").exists()


@pytest.mark.long
def test_the_example_in_the_docs_improves(tmp_path):
    page = (ROOT / "docs/mutate.md").read_text()
    script = re.search(r"```sh\n(.*?)```", page, re.DOTALL)[1]
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    subprocess.run(["sh", "-ec", script], env={**os.environ, "PATH": path}, check=True)
    summary = hillclimb_json("show", "first-run")
    assert summary["best_score"] < summary["baseline_score"] / 2
