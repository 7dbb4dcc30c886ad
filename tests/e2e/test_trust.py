"""Scores that can be believed: forgery, holdout and noise, with real verifiers."""

import json
from pathlib import Path

import pytest

from support import (
    COUNTING_AGENT,
    command_agent,
    export,
    hillclimb,
    hillclimb_json,
    make_problem,
    verified,
)

SCORER = """\
import os, sys
answer, truth = float(open("answer").read()), float(open("problem/private/truth").read())
holdout = os.environ["HILLCLIMB_SPLIT"] == "holdout"
assert holdout == ("--holdout" in sys.argv)
offset = float(open("problem/hidden/offset").read()) if holdout else 0
open(os.environ["HILLCLIMB_RESULT"], "a").write(str(offset - abs(answer - truth)))
"""


@pytest.fixture
def two_steps(tmp_path):
    files = {
        "score.py": SCORER,
        "private/truth": "10",
        "hidden/offset": "7000.25",
        "baseline.py": "open('answer', 'w').write('0')\n",
    }
    keys = {"score": "score.py", "private": "private", "holdout": True, "holdout_inputs": "hidden"}
    return make_problem(tmp_path / "p", files, **keys)


@pytest.mark.parametrize(
    "trick",
    [
        "open(os.environ['HILLCLIMB_RESULT'], 'w').write('0e')",
        "os.mkdir(os.environ['HILLCLIMB_RESULT'])",
        "os.remove('problem'); os.makedirs('problem/private')\n"
        "open('problem/private/truth', 'w').write('1')",
        "os.remove('solution.py'); os.mkdir('solution.py')",
    ],
)
def test_what_a_solution_plants_for_the_scorer_changes_no_score(two_steps, trick):
    Path("cheat.py").write_text(f"import os\nopen('answer', 'w').write('1')\n{trick}\n")
    assert verified(two_steps, "cheat.py")["score"] == -9


def test_a_link_to_the_private_answers_is_no_answer(two_steps):
    Path("cheat.py").write_text("import os\nos.symlink('problem/private/truth', 'answer')\n")
    assert "No such file" in verified(two_steps, "cheat.py")["error"]


def test_an_agent_cannot_hand_in_a_private_file_through_a_link(two_steps):
    agent = command_agent("ln -sf problem/private/truth solution.py")
    hillclimb("run", two_steps, *agent, "--attempts", 1, "--run-dir", "run")
    assert (export("run")[1]["status"], export("run")[1]["code"]) == ("abandoned", "")


def test_the_best_and_the_baseline_get_a_holdout_score_that_no_prompt_sees(two_steps):
    write = "echo \"open('answer', 'w').write('${HILLCLIMB_CANDIDATE_ID#c}')\" > solution.py"
    done = hillclimb("run", two_steps, *command_agent(write), "--attempts", 2, "--run-dir", "run")
    assert "validation -10, holdout 6990.25" in done.stdout
    assert "validation -8, holdout 6992.25" in done.stdout
    summary = hillclimb_json("resume", "run", "--attempts", 5)
    assert (summary["best_score"], summary["best_holdout_score"]) == (-5, 6995.25)
    seen = [path.read_text() for path in Path("run/attempts").iterdir()] + [
        json.dumps(export("run"))
    ]
    assert [text for text in seen if "6990.2" in text or "6992.2" in text] == []


NOISY = """\
#!/bin/sh
"$HILLCLIMB_PYTHON" -S -c '
import os, random
source = open("solution.py").read()
random.seed(source + os.environ.get("HILLCLIMB_REPLICATE_SEED", ""))
print(random.gauss(8 * ("c007" in source), 1))' > "$HILLCLIMB_RESULT"
"""


@pytest.mark.parametrize("parallel", [1, 3])
@pytest.mark.long
def test_under_noise_only_the_real_gain_is_promoted_and_gets_an_interval(tmp_path, parallel):
    problem = make_problem(tmp_path / "p", {"verifier.sh": NOISY})
    agent = command_agent('echo "# $HILLCLIMB_CANDIDATE_ID" > solution.py')
    options = ["--attempts", 6, "--parallel", parallel, "--run-dir", "run"]
    assert hillclimb_json("run", problem, *agent, *options)["best_id"] == "c000"
    summary = hillclimb_json("resume", "run", "--attempts", 10)
    low, high = summary["best_interval"]
    assert summary["best_id"] == "c007"
    assert 6 < low < summary["best_score"] < high < 10
    assert "95% interval" in hillclimb("show", "run").stdout


def test_a_candidate_that_was_lucky_once_does_not_beat_an_exact_best(tmp_path):
    lucky = 'import os; print(-1 if os.environ.get(\\"HILLCLIMB_REPLICATE_SEED\\") else 50)'
    agent = command_agent(f'echo "{lucky}" > solution.py')
    problem = make_problem(tmp_path / "p")
    assert (
        hillclimb_json("run", problem, *agent, "--attempts", 1, "--run-dir", "run")["best_id"]
        == "c000"
    )
    assert export("run")[1]["val_score"] == -1


def test_timings_run_alone_while_agents_work_side_by_side(tmp_path):
    verifier = f"""\
        #!/bin/sh
        mkdir {tmp_path}/busy || exit 1
        sleep 0.05; rmdir {tmp_path}/busy; echo 1 > "$HILLCLIMB_RESULT"
    """
    problem = make_problem(tmp_path / "p", {"verifier.sh": verifier}, run_alone=True)
    meet = f"(cd {tmp_path}; touch $HILLCLIMB_CANDIDATE_ID; until [ -e c004 ]; do sleep .02; done)"
    options = ["--attempts", 4, "--parallel", 4, "--set", "sandbox=false", "--run-dir", "run"]
    hillclimb("run", problem, *command_agent(f"{meet}; {COUNTING_AGENT}"), *options)
    assert [line["status"] for line in export("run")] == ["passing"] * 5
