import json
import os
import random
import resource
import shutil
import signal
import subprocess
import time
from pathlib import Path

import psutil
import pytest

from support import (
    COUNTING_AGENT,
    HILLCLIMB,
    command_agent,
    export,
    hillclimb,
    hillclimb_json,
    make_problem,
    require,
    wait_until,
    write_files,
)

BASELINE = "x, y = 3.0, -2.0\nprint(-((x - 1) ** 2) - (y - 4) ** 2 - 1 / (x + y))\n"
FIELDS = ("candidate_id", "parent_id", "inspiration_ids", "operator", "status", "val_score")
FIELDS += ("metrics", "climber_meta", "reason", "error", "code")


def history(run_dir):
    return [{field: line[field] for field in FIELDS} for line in export(run_dir)]


def start(*args, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(
        [*HILLCLIMB, *map(str, args)], start_new_session=True, **pipes, **options
    )


def journal_lines(run_dir):
    journal = Path(run_dir, "journal.jsonl")
    return journal.read_bytes().split(b"\n")[:-1] if journal.exists() else []


def processes_under(folder):
    found = psutil.process_iter(["cwd", "pid"])
    return [p for p in found if str(p.info["cwd"]).startswith(str(folder)) and p.pid != os.getpid()]


@pytest.fixture
def problem(tmp_path):
    return make_problem(tmp_path / "p", {"baseline.py": BASELINE})


def survive_kills(problem, kills, attempts, selector, seed):
    rng = random.Random(seed)
    options = ["--attempts", attempts, "--selector", selector, "--seed", seed]
    whole, killed = f"whole-{seed}", f"killed-{seed}"
    hillclimb("run", problem, *options, "--run-dir", whole)
    command = ["run", problem, *options, "--run-dir", killed]
    for _ in range(kills):
        before = journal_lines(killed)
        with start(*command) as search:
            wait_until(lambda: len(journal_lines(killed)) > len(before) or search.poll())  # noqa: B023
            time.sleep(rng.uniform(0, 0.1))
            assert search.poll() is None, search.stderr.read()
            rng.choice([os.kill, os.killpg])(search.pid, signal.SIGKILL)
        assert journal_lines(killed)[: len(before)] == before
        wait_until(lambda: not processes_under(Path.cwd()))
        command = ["resume", killed]
    hillclimb(*command)
    assert history(killed) == history(whole)


def test_a_search_killed_at_random_ends_in_the_uninterrupted_history(problem):
    survive_kills(problem, kills=5, attempts=40, selector="map-elites", seed=0)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(10))
def test_soak_of_200_kills(problem, seed):
    selector = ["best", "map-elites", "adaptive"][seed % 3]
    survive_kills(problem, kills=20, attempts=120, selector=selector, seed=seed)


@pytest.mark.long
def test_a_journal_that_cannot_grow_stops_the_search_and_loses_nothing(problem):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (7000, 7000))

    hillclimb("run", problem, "--attempts", 15, "--run-dir", "whole")
    search = start("run", problem, "--attempts", 15, "--run-dir", "run", preexec_fn=limit_files)
    _, message = search.communicate()
    assert search.returncode == 1
    assert "free some space" in message
    assert "Traceback" not in message
    hillclimb("resume", "run")
    assert history("run") == history("whole")


@pytest.mark.long
def test_a_full_disk_stops_the_search_and_fails_no_candidate(problem, tmp_path):
    hillclimb("run", problem, "--attempts", 25, "--run-dir", "whole")
    Path("disk").mkdir()
    script = f"""
        mount -t tmpfs -o size=128k tmpfs disk || exit 99
        "$@" run {problem} --attempts 25 --run-dir disk/run --set sandbox=false
        status=$?; cp -r disk/run run; exit $status
    """
    private_mounts = [require("unshare"), "--map-root-user", "--mount"]
    done = subprocess.run(
        [*private_mounts, "sh", "-c", script, "sh", *HILLCLIMB], capture_output=True, text=True
    )
    if not Path("run").exists() and not os.environ.get("CI"):
        pytest.skip(f"cannot mount a small disk: {done.stderr}")
    assert done.returncode == 1
    assert "space" in done.stderr
    assert "Traceback" not in done.stderr
    hillclimb("resume", "run")
    assert history("run") == history("whole")


@pytest.fixture
def gated(tmp_path):
    """A search whose verifier is holding c002, until the file `open` appears."""
    verifier = f"""\
        #!/bin/sh
        if grep -q 002 solution.py; then
            touch {tmp_path}/held
            until [ -e {tmp_path}/open ]; do sleep 0.05; done
        fi
        "$HILLCLIMB_PYTHON" -S solution.py > "$HILLCLIMB_RESULT"
    """
    problem = make_problem(tmp_path / "p", {"verifier.sh": verifier})
    agent = command_agent(f"echo $HILLCLIMB_CANDIDATE_ID >> {tmp_path}/calls; {COUNTING_AGENT}")
    options = ["--attempts", 4, "--run-dir", "run", "--set", "sandbox=false", "--json"]
    with start("run", problem, *agent, *options) as search:
        wait_until(Path("held").exists)
        yield search
        search.kill()


def interrupt(search):
    os.killpg(search.pid, signal.SIGINT)  # as a terminal does
    wait_until(lambda: "Ctrl-C again" in search.stderr.readline())


def resumes_without_repeating_a_call():
    wait_until(lambda: not processes_under(Path.cwd()))
    Path("open").touch()
    assert hillclimb_json("resume", "run")["stop_reason"] == "attempts"
    assert [line["val_score"] for line in export("run")] == [0, 1, 2, 3, 4]
    return Path("calls").read_text().split() == ["c001", "c002", "c003", "c004"]


def test_the_first_ctrl_c_lets_the_attempt_in_flight_finish(gated):
    interrupt(gated)
    Path("open").touch()
    summary = json.loads(gated.communicate()[0])
    assert (gated.returncode, summary["stop_reason"], summary["best_id"]) == (
        130,
        "interrupted",
        "c002",
    )
    assert resumes_without_repeating_a_call()


def test_the_second_ctrl_c_stops_it(gated):
    interrupt(gated)
    os.killpg(gated.pid, signal.SIGINT)
    assert json.loads(gated.communicate()[0])["attempts"] == 1
    assert gated.returncode == 130
    assert resumes_without_repeating_a_call()


@pytest.mark.parametrize(("number", "status"), [(signal.SIGTERM, 130), (signal.SIGKILL, -9)])
def test_a_search_ended_while_scoring_keeps_what_the_agent_wrote(gated, number, status):
    gated.send_signal(number)
    assert gated.wait() == status
    assert resumes_without_repeating_a_call()


def test_a_running_search_refuses_a_second_writer_but_not_readers(gated):
    assert "already running" in hillclimb("resume", "run", status=1).stderr
    assert hillclimb_json("show", "run")["attempts"] == 1
    assert [line["status"] for line in export("run")] == ["passing", "passing", "pending"]


def test_of_searches_that_start_in_the_same_instant_one_gets_the_folder(problem):
    searches = [start("run", problem, "--attempts", 8, "--run-dir", "run") for _ in range(3)]
    messages = [search.communicate()[1] for search in searches]
    assert [search.returncode for search in searches].count(0) == 1
    assert not any("Traceback" in message for message in messages)
    assert len(export("run")) == 9


@pytest.mark.long
def test_a_moved_run_is_read_alone_and_resumes_once_its_problem_is_found(problem):
    hillclimb("run", problem, "--attempts", 2, "--run-dir", "run")
    Path("away").mkdir()
    shutil.move("run", "away")
    assert hillclimb_json("resume", "away/run", "--attempts", 3)["attempts"] == 3
    shutil.move(problem, "away")
    assert hillclimb_json("resume", "away/run", "--attempts", 4)["attempts"] == 4
    shutil.move("away/p", "renamed")
    assert len(export("away/run")) == 5
    assert "--problem" in hillclimb("resume", "away/run", status=2).stderr
    assert (
        hillclimb_json("resume", "away/run", "--attempts", 5, "--problem", "renamed")["attempts"]
        == 5
    )


@pytest.mark.parametrize("changed", ["verifier.sh", "data/new.csv", "cases/1.out", "linked"])
@pytest.mark.long
def test_resume_refuses_a_changed_problem_but_not_notes_or_runs_beside_it(problem, changed):
    write_files(problem, {"data/old.csv": "", "cases/1.out": "", "../outside": ""})
    (problem / "linked").symlink_to("../outside")
    (problem / "climb.yaml").write_text("budget: {attempts: 1}")
    with (problem / "result.json").open("w") as result:
        options = ["--config", "climb.yaml", "--run-dir", "runs/a", "--json"]
        subprocess.run([*HILLCLIMB, "run", ".", *options], cwd=problem, stdout=result, check=True)
    (problem / "climb.yaml").write_text("budget: {attempts: 2}")
    (problem / "notes.txt").touch()
    hillclimb("resume", "runs/a", "--config", "climb.yaml", cwd=problem)
    with (problem / changed).open("a") as file:
        file.write("# more\n")
    more = ["resume", problem / "runs/a", "--attempts", 3]
    assert (problem / changed).resolve().name in hillclimb(*more, status=2).stderr
    assert hillclimb_json(*more, "--accept-changes")["attempts"] == 3
