"""`--agent external`, `ask` and `tell`."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from hillclimb import Search, climb, open_run, resume
from hillclimb.sdk import ConfigError, RunClient
from support import COUNTING_AGENT, HILLCLIMB, hillclimb, hillclimb_json, make_problem, wait_until

WORKER = """
from pathlib import Path
from hillclimb.sdk import RunClient
run = RunClient("run")
while step := run.ask():
    name = step["candidate_id"]
    Path(step["folder"], "solution.py").write_text(f"print({int(name[1:])})")
    assert run.tell(name)["val_score"] == int(name[1:])
    print(name)
"""


@pytest.fixture
def problem(tmp_path):
    return make_problem(tmp_path / "p")


def start(problem, attempts):
    climb(problem, run_dir="run", agent="external", attempts=attempts)
    return RunClient("run")


def write(step, code):
    Path(step["folder"], "solution.py").write_text(code)
    return step["candidate_id"]


def test_a_whole_search_from_the_command_line(problem):
    options = ["--agent", "external", "--attempts", 2, "--run-dir", "run"]
    summary = hillclimb_json("run", problem, *options)
    assert (summary["state"], summary["baseline_score"], summary["attempts"]) == ("waiting", 0, 0)

    step = hillclimb_json("ask", "run")
    assert set(step) == {"candidate_id", "operator", "parent_id", "folder", "prompt"}
    assert Path(step["folder"], "solution.py").read_text() == "print(0)\n"
    told = hillclimb_json("tell", "run", write(step, "print(7)"), "--summary", "Seven\nis more.")
    assert (told["val_score"], told["best_id"], told["best_score"]) == (7, "c001", 7)
    assert (told["agent"], told["summary"]) == ("external", "Seven is more.")

    said = hillclimb("ask", "run").stdout
    assert "Seven is more." in said
    folder = re.search("Edit the files in: (.*)", said)[1]
    Path(folder, "solution.py").write_text("1 / 0")
    said = hillclimb("tell", "run", "c002").stdout
    assert "c002 is failing" in said
    assert "ZeroDivisionError" in said
    assert "improved from 0 to 7" in said
    assert hillclimb_json("ask", "run") is None
    assert open_run("run").state == "finished"
    assert Path("run/best/solution.py").read_text() == "print(7)"


def test_eight_processes_ask_and_tell_at_once(problem):
    run = start(problem, 16)
    command = [sys.executable, "-c", WORKER]
    workers = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for _ in range(8)]
    told = [name for worker in workers for name in worker.communicate()[0].split()]
    assert [worker.returncode for worker in workers] == [0] * 8
    assert sorted(told) == [f"c{number:03}" for number in range(1, 17)]
    assert (run.state, run.best.val_score) == ("finished", 16)


def test_mistakes_get_a_clear_error_and_lose_nothing(problem):
    run = start(problem, 3)
    step = run.ask()
    with pytest.raises(ConfigError, match="no candidate 'c009'"):
        run.tell("c009")
    Path(step["folder"], "solution.py").unlink()
    with pytest.raises(ConfigError, match="c001 stays open"):
        run.tell("c001")
    assert run.tell(write(step, "print(3)"))["status"] == "passing"
    write(step, "print(4)")
    with pytest.raises(ConfigError, match=r"told already.*hillclimb add"):
        run.tell("c001")
    assert run.add(step["folder"])["val_score"] == 4
    assert run.tell(run.ask()["candidate_id"], "No idea.", abandon=True)["status"] == "abandoned"
    assert "same as that of c000" in run.tell(run.ask()["candidate_id"])["error"]


def test_a_step_that_was_never_told_is_listed_and_picked_up_with_its_work(problem):
    run = start(problem, 2)
    first, second = run.ask(), run.ask()
    write(first, "print(5)")
    assert run.ask() is None
    assert hillclimb_json("ask", "run", "--list") == [first, second]
    assert run.state == "waiting"
    assert run.ask("c001") == first
    assert run.tell("c001")["val_score"] == 5


def test_a_run_passes_to_our_agent_and_back_with_the_same_prompt(problem):
    run = start(problem, 2)
    prompt = run.ask()["prompt"]
    ours = {"agent": "command", "agent_params": {"command": COUNTING_AGENT}}
    assert [c.agent for c in resume("run", **ours).history] == [None, "command", "command"]
    assert run.prompt("c001") == prompt
    resume("run", agent="external", attempts=3)
    assert run.tell(write(run.ask(), "print(9)"))["best_id"] == "c003"


def test_a_score_from_python_never_tops_a_run_that_has_a_verifier(problem):
    start(problem, 2)
    with Search.open("run") as search:
        with pytest.raises(ConfigError, match="hillclimb add"):
            search.add("print(1)", 1000)
        search.tell(search.ask(), "print(1)", 1000)
    assert open_run("run").best.candidate_id == "c000"


def test_a_second_tell_waits_for_a_resume_that_is_scoring_the_first(problem):
    run, journal = start(problem, 1), Path("run/journal.jsonl")
    run.tell(write(run.ask(), "import time; time.sleep(0.1); print(3)"))
    journal.write_text(journal.read_text().rpartition('{"event":"told"')[0])

    with subprocess.Popen(
        [*HILLCLIMB, "resume", "run"], stderr=subprocess.PIPE, text=True
    ) as search:
        wait_until(lambda: list(Path("run").glob("work/*")) or search.poll() is not None)
        Path("run/inbox/1.json").write_text('{"kind": "tell", "candidate_id": "1", "id": "1"}')
        assert "Traceback" not in search.communicate()[1]
    assert [c.val_score for c in open_run("run").candidates] == [0, 3]


def test_no_step_is_given_before_the_baseline_is_scored(problem):
    start(problem, 2)
    journal = Path("run/journal.jsonl")
    journal.write_text(journal.read_text().partition('{"event":"added"')[0])
    with pytest.raises(ConfigError, match="hillclimb resume"):
        RunClient("run").ask()


def test_work_that_was_given_up_stays_in_its_folder(problem):
    run = start(problem, 3)
    step = run.ask()
    run.tell(write(step, "print(5)"), abandon=True)
    run.tell(write(run.ask(), "print(1)"))
    assert run.add(step["folder"])["val_score"] == 5
