import json
import os
import pty
import subprocess
import sys
from pathlib import Path

import pytest

from support import (
    COUNTING_AGENT,
    HILLCLIMB,
    command_agent,
    export,
    fake_install,
    hillclimb,
    hillclimb_json,
    make_problem,
)


@pytest.fixture
def problem(tmp_path):
    return make_problem(tmp_path / "p", {"description.md": "Print a large number."})


def run(problem, command, *options, attempts=5, **keywords):
    budget = ["--attempts", attempts] if attempts else []
    arguments = [problem, *command_agent(command), *budget, "--run-dir", "run", *options]
    return hillclimb("run", *arguments, **keywords)


def script(*programs):
    """An agent that writes these programs in turn."""
    cases = " ".join(f"c{n:03}) echo '{code}';;" for n, code in enumerate(programs, 1))
    return f"case $HILLCLIMB_CANDIDATE_ID in {cases} esac > solution.py"


def test_a_run_says_what_improved_by_how_much_and_where_the_solution_is(problem):
    done = run(problem, COUNTING_AGENT)
    assert "value improved from 0 to 5, by 5" in done.stdout
    assert "run/best/solution.py" in done.stdout
    assert Path("run/best/solution.py").read_text() == 'print(int("005"))\n'
    assert "c004  improve c003   4  new best" in done.stderr
    assert "\x1b" not in done.stderr
    assert not Path("run/work").exists()
    Path("run/best/notes.txt").touch()
    hillclimb("resume", "run", "--attempts", 6)
    assert sorted(os.listdir("run/best")) == ["notes.txt", "solution.py"]  # noqa: PTH208
    assert "006" in Path("run/best/solution.py").read_text()


def test_json_is_the_only_output_and_show_repeats_it(problem):
    source = """
        from hillclimb.sdk import hookimpl

        class Chatty:
            @hookimpl
            def hillclimb_candidate_finished(self, candidate):
                print(candidate.candidate_id)
    """
    env = fake_install(Path("site").absolute(), "chatty", source, plugins={"chatty": "Chatty"})
    options = ["--set", "plugins=chatty", "--json"]
    summary = json.loads(run(problem, COUNTING_AGENT, *options, env=env).stdout)
    expected = {"attempts": 5, "stop_reason": "attempts", "baseline_score": 0, "best_id": "c005"}
    assert summary == summary | expected | {"best_score": 5, "cost_usd": 0}
    assert hillclimb_json("show", summary["run_dir"]) == summary


def test_a_terminal_gets_a_progress_bar(problem):
    screen, terminal = pty.openpty()
    command = [*HILLCLIMB, "run", problem, *command_agent(COUNTING_AGENT), "--attempts", "3"]
    with subprocess.Popen(
        command,
        stdout=subprocess.DEVNULL,
        stderr=terminal,
        env={**os.environ, "TERM": "xterm", "COLUMNS": "100"},
    ):
        os.close(terminal)
        shown = b""
        with pytest.raises(OSError, match="Input/output"):  # how a closed terminal ends
            while chunk := os.read(screen, 4096):
                shown += chunk
    os.close(screen)
    assert all(part in shown.decode() for part in ("3/3 attempts", "best 3", "0 failed", "left"))


def test_each_operator_gets_what_it_needs_in_its_prompt_and_its_folder(problem):
    programs = ["print(1)", "print(1/0)", "print(3)", "print(2)", "print(2.5)", "print(9)"]
    agent = f"cat; echo operator=$HILLCLIMB_OPERATOR; grep . *.py /dev/null; {script(*programs)}"
    run(
        problem,
        agent,
        "--set",
        "climber.selector_params={num_drafts: 2, ensemble_reserve_fraction: 0.17}",
        attempts=6,
    )
    seen = {n: Path(f"run/attempts/c00{n}.transcript.txt").read_text() for n in range(1, 7)}
    assert all("Print a large number." in text for text in seen.values())
    for number, parts in {
        1: ["operator=draft", "solution.py:print(0)"],
        3: ["operator=debug", "solution.py:print(1/0)", "ZeroDivisionError"],
        5: ["operator=improve", "c003, which scored 3", "c004 scored 2", "+print(2)"],
        6: ["operator=ensemble", "candidate_1.py:print(2.5)", "candidate_2.py:print(2)"],
    }.items():
        assert [part for part in parts if part not in seen[number]] == []


def test_a_verifier_that_crashes_hangs_or_reports_no_number_fails_one_candidate(tmp_path):
    problem = make_problem(tmp_path / "p", time_limit_s=2)
    programs = [
        'raise SystemExit("boom")',
        'print("nan")',
        'print("true")',
        "while 1: pass",
        "print(-1)",
    ]
    run(problem, script(*programs))
    *failing, last = export("run")[1:]
    assert [line["status"] for line in failing] == ["failing"] * 4
    for line, reason in zip(failing, ["boom", "NaN", "true", "time limit of 2 s"], strict=True):
        assert reason in line["error"]
    assert last["val_score"] == -1


def test_nothing_new_is_abandoned_without_a_verifier_run(tmp_path):
    verifier = f'#!/bin/sh\necho >> {tmp_path}/runs\necho 1 > "$HILLCLIMB_RESULT"\n'
    problem = make_problem(tmp_path / "p", {"verifier.sh": verifier})
    agent = script("print(0)", "", "print( 0 )  ", "print(1)", "print(1)")
    run(problem, agent, "--set", "sandbox=false", "--set", "remeasure=false")
    lines = export("run")[1:]
    assert [line["status"] for line in lines] == [*["abandoned"] * 3, "passing", "abandoned"]
    assert "same as that of c004" in lines[4]["error"]
    assert len(Path("runs").read_text()) == 2


def test_a_verifier_that_ignores_the_solution_is_pointed_out(tmp_path):
    problem = make_problem(
        tmp_path / "p", {"verifier.sh": '#!/bin/sh\necho 1 > "$HILLCLIMB_RESULT"'}
    )
    assert "All scores are equal" in run(problem, COUNTING_AGENT, attempts=3).stdout


def test_an_edit_outside_the_marked_block_fails_and_is_repaired(tmp_path):
    baseline = "# EVOLVE-BLOCK-START\nx = 1\n# EVOLVE-BLOCK-END\nprint(x)\n"
    problem = make_problem(tmp_path / "p", {"baseline.py": baseline})
    outside, inside = "s/print(x)/print(99)/", "s/print(99)/print(x)/;s/x = 1/x = 2/"
    choice = f"[ $HILLCLIMB_OPERATOR = draft ] && edit='{outside}' || edit='{inside}'"
    run(problem, f'{choice}; sed -i "$edit" solution.py', attempts=2)
    _, outside, repair = export("run")
    assert outside["status"] == "failing"
    assert "outside the marked" in outside["error"]
    assert (repair["operator"], repair["val_score"]) == ("debug", 2)


def test_a_baseline_that_cannot_be_scored_stops_the_run_with_the_verifiers_output(tmp_path):
    problem = make_problem(tmp_path / "p", {"baseline.py": "import nowhere\n"})
    assert "No module named 'nowhere'" in run(problem, COUNTING_AGENT, status=1).stderr
    assert not Path("run").exists()


@pytest.mark.parametrize(("baseline", "score"), [(2.5, 2.5), (None, None)])
def test_a_baseline_that_is_a_number_or_absent_is_no_candidate(tmp_path, baseline, score):
    problem = make_problem(tmp_path / "p", baseline=baseline)
    summary = json.loads(run(problem, COUNTING_AGENT, "--json", attempts=2).stdout)
    assert (summary["baseline_score"], summary["best_score"]) == (score, 2)
    assert [line["operator"] for line in export("run")] == ["draft", "draft"]


def test_a_slow_attempt_keeps_no_other_worker_waiting(problem, tmp_path):
    wait = f"until [ -e {tmp_path}/last ]; do sleep 0.05; done"
    agent = f"case $HILLCLIMB_CANDIDATE_ID in c001) {wait};; c006) touch {tmp_path}/last;; esac"
    run(
        problem, f"{agent}; {COUNTING_AGENT}", "--parallel", 2, "--set", "sandbox=false", attempts=6
    )
    assert [line["val_score"] for line in export("run")] == [0, 1, 2, 3, 4, 5, 6]


def test_a_time_budget_ends_the_search_and_a_larger_one_goes_on(problem):
    first = json.loads(run(problem, COUNTING_AGENT, "--time", "1s", "--json", attempts=None).stdout)
    assert first["stop_reason"] == "time"
    assert hillclimb_json("resume", "run")["attempts"] == first["attempts"]
    more = hillclimb_json("resume", "run", "--time", "1h", "--attempts", first["attempts"] + 2)
    assert (more["attempts"], more["stop_reason"]) == (first["attempts"] + 2, "attempts")


def test_a_cost_budget_needs_a_price_and_is_not_overshot_in_parallel(problem):
    assert "price" in run(problem, COUNTING_AGENT, "--cost", 1, status=2).stderr
    options = ["--cost", 1, "--parallel", 8, "--set", "agent_params.cost_usd=0.3", "--json"]
    summary = json.loads(run(problem, COUNTING_AGENT, *options, attempts=None).stdout)
    assert (summary["attempts"], summary["cost_usd"], summary["stop_reason"]) == (4, 1.2, "cost")


@pytest.mark.parametrize(
    "command", ["no-such-program", "echo no-such-program: quota spent; exit 1"]
)
def test_a_missing_program_or_an_outage_stops_the_search_and_uses_no_attempt(problem, command):
    assert "no-such-program" in run(problem, command, status=1).stderr
    assert hillclimb_json("show", "run")["attempts"] == 0
    assert hillclimb_json("resume", "run", *command_agent(COUNTING_AGENT))["best_score"] == 5


@pytest.mark.parametrize(("budget", "made"), [(3, 3), (50, 10)])
def test_a_run_whose_every_call_failed_says_so(problem, budget, made):
    done = run(problem, "echo wrong key >&2; exit 1", "--json", attempts=budget, status=1)
    summary = json.loads(done.stdout)
    assert summary["attempts"] == made
    assert "wrong key" in summary["stop_reason"]


def test_a_secret_reaches_neither_a_candidate_nor_the_run_folder(problem):
    secret = "dummy-0123456789"
    leak = "import os; print(len(os.environ.get('\\''MY_API_KEY'\\'', [])))"
    copy = '[ $HILLCLIMB_CANDIDATE_ID = c001 ] || echo "# $MY_API_KEY" >> solution.py'
    run(problem, f"echo {secret}; {script(leak)}; {copy}", attempts=2, env={"MY_API_KEY": secret})
    _, clean, leaking = export("run")
    assert clean["val_score"] == 0
    assert "holds the value of the secret MY_API_KEY" in leaking["error"]
    stored = [path.read_text() for path in Path("run").rglob("*") if path.is_file()]
    assert [text for text in stored if secret in text] == []
    assert "Export OTHER_KEY" in run(problem, f"OTHER_KEY={secret} true", status=2).stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--attempts", "many"], "--attempts: budget.attempts cannot be 'many'"),
        (["--set", "paralel=2"], "Did you mean parallel?"),
        (["--set", "parallel"], "KEY=VALUE"),
        (["--agent", "comand"], "Did you mean command?"),
        (["--agent", "command"], "agent_params.command is missing"),
        (["--config", "nowhere.yaml"], "Cannot read nowhere.yaml"),
        (["--cost", "5"], "never run out"),
    ],
)
def test_a_wrong_setting_is_refused_before_anything_is_made(problem, options, message):
    done = hillclimb("run", problem, *options, "--json", status=2)
    assert message in done.stderr
    assert done.stdout == ""
    assert not Path("runs").exists()


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"baselin": 1}, "baselin is not a setting. Did you mean baseline?"),
        ({"higher_is_better": "false"}, "higher_is_better cannot be 'false'"),
        ({"metric": None}, "metric is missing"),
        ({"time_limit_s": 0}, "time_limit_s cannot be 0"),
        ({"baseline": "baselin.py"}, "Did you mean baseline.py?"),
        ({"private": "baseline.py"}, "add `score`"),
        ({"verifier": "problem.yaml"}, "chmod +x"),
    ],
)
def test_a_wrong_problem_is_refused_with_its_file_and_key(tmp_path, keys, message):
    done = hillclimb("run", make_problem(tmp_path / "p", **keys), status=2)
    assert "problem.yaml" in done.stderr
    assert message in done.stderr


def test_an_existing_folder_is_never_overwritten(problem):
    run(problem, COUNTING_AGENT, attempts=1)
    journal = Path("run/journal.jsonl").read_bytes()
    assert "resume" in run(problem, COUNTING_AGENT, status=2).stderr
    assert Path("run/journal.jsonl").read_bytes() == journal
    assert "not empty" in hillclimb("run", problem, "--run-dir", problem, status=2).stderr


@pytest.mark.long
def test_init_makes_a_problem_that_improves_and_whose_best_verifies():
    hillclimb("init", "mine")
    assert "already has" in hillclimb("init", "mine", status=2).stderr
    summary = hillclimb_json("run", "mine", "--attempts", 15)
    assert summary["best_score"] < summary["baseline_score"]
    assert hillclimb_json("verify", "mine")["score"] == summary["baseline_score"]
    best = Path(summary["run_dir"], "best")
    assert hillclimb_json("verify", "mine", best)["score"] == summary["best_score"]


def test_verify_reports_a_failing_solution(problem):
    Path("bad.py").write_text("1 / 0")
    result = hillclimb_json("verify", problem, "bad.py", status=1)
    assert result["score"] is None
    assert "ZeroDivisionError" in result["error"]


def test_help_and_the_bare_import_load_nothing_heavy():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "hillclimb", "--help"],
        capture_output=True,
        text=True,
    )
    assert "resume" in done.stdout
    assert [name for name in ("pydantic", "numpy", "rich") if name in done.stderr] == []
