"""Scores are compared under the same conditions, and the verdict says all: with real verifiers."""

import json
from pathlib import Path

import pytest

from support import (
    COUNTING_AGENT,
    command_agent,
    export,
    fake_install,
    hillclimb,
    hillclimb_json,
    make_problem,
)

UNSANDBOXED = ["--set", "sandbox=false", "--run-dir", "run"]

TRIER = """\
from hillclimb.sdk import Agent

class Trier(Agent):
    "Tries its solution, and fails if the verifier was disturbed."
    def write(self, attempt):
        (attempt.folder / "solution.py").write_text(f"# {attempt.brief.candidate_id}")
        assert attempt.try_solution().error is None
"""


def sharing_a_device(tmp_path, when_busy, score="1"):
    """The device is a folder. A run that finds it taken does `when_busy`."""
    verifier = f"""\
        #!/bin/sh
        score={score}
        if mkdir {tmp_path}/busy; then sleep 0.2; rmdir {tmp_path}/busy; else {when_busy}; fi
        echo $score > "$HILLCLIMB_RESULT"
    """
    return make_problem(tmp_path / "p", {"verifier.sh": verifier})


def probes(run_dir):
    events = map(json.loads, Path(run_dir, "journal.jsonl").read_text().splitlines())
    return [event for event in events if event["event"] == "probed"]


@pytest.mark.long
def test_verifiers_that_fail_side_by_side_run_one_at_a_time_and_so_do_an_agents_trials(tmp_path):
    env = fake_install(tmp_path / "site", "trier", TRIER, agents={"trier": "Trier"})
    options = ["--agent", "trier", "--attempts", 3, "--parallel", 3, *UNSANDBOXED]
    first = hillclimb("run", sharing_a_device(tmp_path, "exit 1"), *options, env=env)
    resumed = hillclimb("resume", "run", "--attempts", 5, env=env)
    assert all("one at a time" in done.stderr for done in (first, resumed))
    assert [line["status"] for line in export("run")] == ["passing"] * 6
    assert len(probes("run")) == 1


@pytest.mark.long
def test_a_noisy_score_that_is_worse_side_by_side_is_measured_alone(tmp_path):
    jitter = "100.$(( ${HILLCLIMB_REPLICATE_SEED:-0} * 7 % 10 ))"
    problem = sharing_a_device(tmp_path, "score=50", score=jitter)
    options = [*command_agent(COUNTING_AGENT), "--attempts", 2, "--parallel", 4, *UNSANDBOXED]
    notes = hillclimb("run", problem, *options).stderr
    assert notes.index("can be detected") < notes.index("one at a time") < notes.index("c001")
    assert min(line["val_score"] for line in export("run")) > 99


def test_verifiers_that_leave_each_other_alone_stay_parallel(tmp_path):
    meet = f"""\
        import os, time
        open("{tmp_path}/$HILLCLIMB_CANDIDATE_ID", "w").close()
        while not all(os.path.exists("{tmp_path}/c00%d" % n) for n in (1, 2)): time.sleep(0.01)
        print(-1)""".replace("        ", "")
    agent = command_agent(f"cat > solution.py <<END\n{meet}\nEND")
    options = ["--attempts", 2, "--parallel", 2, "--set", "limits.verifier_time=30", *UNSANDBOXED]
    done = hillclimb("run", make_problem(tmp_path / "p"), *agent, *options)
    assert "one at a time" not in done.stderr
    assert [line["val_score"] for line in export("run")] == [0, -1, -1]


@pytest.mark.parametrize(
    ("on_holdout", "warning"),
    [("-1", "worse than the baseline's 0"), ("0", "no better"), ("1 / 0", "failed"), ("1", None)],
)
def test_every_view_leads_with_a_holdout_that_does_not_confirm_the_gain(
    tmp_path, on_holdout, warning
):
    is_holdout = "os.environ['HILLCLIMB_SPLIT'] == 'holdout'"
    Path("new.py").write_text(f"import os\nprint({on_holdout} if {is_holdout} else 9)\n")
    agent = command_agent(f"cp {tmp_path}/new.py solution.py")
    problem = make_problem(tmp_path / "p", holdout=True)
    summary = hillclimb("run", problem, *agent, "--attempts", 1, *UNSANDBOXED).stdout
    figures = hillclimb_json("show", "run")
    assert figures["holdout_confirms"] == figures["improved"] == (warning is None)
    assert ("improved" in summary) == (warning is None)
    if warning:
        taken = hillclimb("best", "run", "--to", "out").stdout
        for line in (summary.strip().splitlines()[1], taken.splitlines()[0]):
            assert line.startswith("The holdout does not confirm")
            assert warning in line
