"""A cluster at an address."""

import signal
import socket

import psutil
import pytest
from distributed import Client

from plugins.dask.proxy import Proxy
from support import (
    command_agent,
    export,
    fake_install,
    hillclimb,
    make_problem,
    wait_until,
    write_files,
)

RUN = """\
#!/bin/sh
cat problem/answers/key problem/shortcut 2>/dev/null && exit 3
"$HILLCLIMB_PYTHON" -S "$HILLCLIMB_SOLUTION" > printed
"""
SCORE = """\
import os
parts = ["printed", "problem/answers/key", "data/offset", "problem/linked"]
parts += ["problem/unseen/extra"] * (os.environ["HILLCLIMB_SPLIT"] == "holdout")
assert not any(os.path.lexists(f"problem/{name}") for name in [".git", "runs/old", ".env"])
open(os.environ["HILLCLIMB_RESULT"], "w").write(str(sum(int(open(p).read()) for p in parts)))
"""
# Two free calls put c001 and c002 in flight. Then c001 reserves the whole budget, and c002 waits.
METERED = """\
import os, time
from pathlib import Path
from hillclimb.sdk import Agent, Usage

def wait_for(path):
    while not path.exists():
        time.sleep(0.01)

class Metered(Agent):
    paid = reserves_calls = True

    def write(self, attempt):
        name, me = attempt.brief.candidate_id, Path(os.environ["CALLS"], os.environ["WORKER"])
        if name == "c001":
            with attempt.paid_call(0.1):
                attempt.spend(Usage(0.0))
                wait_for(me.with_name("c002"))
        if name == "c002":
            with attempt.paid_call(0.1):
                attempt.spend(Usage(0.0))
            me.with_name("c002").touch()
            wait_for(me.with_name("c001"))
            me.with_name("waiting").write_text(me.name)
        with attempt.paid_call(5, capped=True) as cap, me.with_name("calls").open("a") as calls:
            print(name, cap, file=calls)
            me.with_name(name).touch()
            wait_for(me.with_name("answer"))
            attempt.spend(Usage(0.25))
        (attempt.folder / "solution.py").write_text(f"print({int(name[1:])})")
"""


def runs_below(worker, program):
    children = psutil.Process(worker.pid).children(recursive=True)
    named = psutil.process_iter(["name"])
    return any(process.info["name"] == program and process in children for process in named)


def test_a_worker_killed_mid_attempt_costs_that_attempt_alone(cluster, calls, tmp_path):
    workers = {name: cluster.worker(name) for name in ("a", "b")}
    calls.hold("c004")
    problem, run = make_problem(tmp_path / "problem"), tmp_path / "run"
    options = ["--attempts", 8, "--run-dir", run, *cluster.options, *calls.agent()]
    search = cluster.search("run", problem, *options)
    workers[calls.wait_for("c004")].kill()

    summary = cluster.summary(search)

    assert (summary["attempts"], summary["best_score"], summary["cost_usd"]) == (8, 8, 4.0)
    assert sorted(call[0] for call in calls.made()) == [f"c{n:03}" for n in range(1, 9)]
    assert {call[1] for call in calls.made()} == {"a", "b"}  # both threads, with no --parallel
    lost = [row for row in export(run) if row["status"] != "passing"]
    assert [(row["candidate_id"], row["status"]) for row in lost] == [("c004", "abandoned")]
    assert "worker died" in lost[0]["error"]


@pytest.mark.long
def test_a_late_worker_gets_the_whole_problem_and_keeps_it_private(cluster, calls, tmp_path):
    home = tmp_path / "home"
    write_files(home, {"shared/offset": "100", "elsewhere": "1000"})
    files = {"run.sh": RUN, "score.py": SCORE, "answers/key": "10", "unseen/extra": "10000"}
    files |= {".git/x": "", "runs/old/journal.jsonl": "", "runs/old/x": "", ".env": "A=1"}
    keys = {"run": "run.sh", "score": "score.py", "private": "answers", "data_dir": "../shared"}
    problem = make_problem(home / "problem", files, holdout=True, holdout_inputs="unseen", **keys)
    (problem / "linked").symlink_to(home / "elsewhere")
    (problem / "shortcut").symlink_to(problem / "answers/key")
    seen = calls.folder / "seen"
    pry = f"grep -rx 10 {cluster.tmp} problem/ >> {seen}; echo $MODEL_KEY >> {seen}"
    run = tmp_path / "run"
    options = ["--attempts", 2, "--run-dir", run, *cluster.options, *calls.agent(pry)]
    search = cluster.search("run", problem, *options, env={"MODEL_KEY": "the-searchs-own-1"})
    wait_until(lambda: "has no workers" in cluster.log("search"))
    home.rename(tmp_path / "out of reach")
    cluster.worker("late", threads=2, MODEL_KEY="the-workers-own-2")

    summary = cluster.summary(search)

    assert (summary["baseline_score"], summary["best_score"]) == (1110, 1112)
    assert "11112" in hillclimb("show", run).stdout.replace(",", "")
    assert seen.read_text().split() == ["the-workers-own-2"] * 2
    wait_until(lambda: not list(cluster.tmp.glob("hillclimb-dask-*/search-*")))


@pytest.mark.long
def test_a_scoring_that_loses_its_worker_is_done_again_without_a_new_call(cluster, calls, tmp_path):
    verifier = """\
    #!/bin/sh
    printed=$("$HILLCLIMB_PYTHON" -S "$HILLCLIMB_SOLUTION")
    [ "$printed $WORKER" = "1 doomed" ] && exec tail -f /dev/null
    echo "$printed" > "$HILLCLIMB_RESULT"
    """
    problem = make_problem(tmp_path / "problem", {"verifier.sh": verifier}, pass_env="WORKER")
    doomed = cluster.worker("doomed")
    search = cluster.search("run", problem, "--attempts", 1, *cluster.options, *calls.agent())
    wait_until(lambda: runs_below(doomed, "tail"))
    doomed.kill()
    cluster.worker("heir")

    assert cluster.summary(search)["best_score"] == 1
    assert calls.made() == [["c001", "doomed"]]


@pytest.mark.long
def test_an_outcome_outlives_its_worker_though_the_search_has_not_read_it(cluster, calls, tmp_path):
    first = cluster.worker("first")
    calls.hold("c001")
    problem = make_problem(tmp_path / "problem")
    search = cluster.search("run", problem, "--attempts", 1, *cluster.options, *calls.agent())
    calls.wait_for("c001")
    search.send_signal(signal.SIGSTOP)
    calls.release("c001")
    with Client(cluster.address, set_as_default=False) as client:
        wait_until(lambda: not any(client.processing().values()))
    first.kill()
    cluster.worker("second")
    search.send_signal(signal.SIGCONT)

    assert cluster.summary(search)["best_score"] == 1
    assert calls.made() == [["c001", "first"]]


def test_a_workers_idle_connection_may_be_cut_without_stopping_the_search(cluster, calls, tmp_path):
    proxy = Proxy(cluster.address)
    cluster.worker("only", address=proxy.address)
    calls.hold("c001")
    problem = make_problem(tmp_path / "problem")
    search = cluster.search("run", problem, "--attempts", 2, *cluster.options, *calls.agent())
    calls.wait_for("c001")
    cut = wait_until(proxy.cut_waiting)
    wait_until(lambda: proxy.waiting - cut)
    calls.release("c001")

    assert cluster.summary(search)["best_score"] == 2
    assert calls.made() == [["c001", "only"], ["c002", "only"]]
    proxy.shutdown()
    proxy.server_close()


def test_workers_share_one_budget_and_one_that_dies_waiting_holds_none_of_it(cluster, tmp_path):
    env = fake_install(tmp_path / "site", "metered", METERED, agents={"metered": "Metered"})
    env["CALLS"] = str(tmp_path)
    workers = {name: cluster.worker(name, **env) for name in ("a", "b")}
    options = ["--cost", 1, "--agent", "metered", *cluster.options]
    search = cluster.search("run", make_problem(tmp_path / "problem"), *options, env=env)
    waiting = tmp_path / "waiting"
    workers[wait_until(lambda: waiting.exists() and waiting.read_text())].kill()
    wait_until(lambda: "abandoned" in cluster.log("search"))
    (tmp_path / "answer").touch()

    summary = cluster.summary(search)

    assert (summary["cost_usd"], summary["stop_reason"]) == (1, "cost")
    calls = (tmp_path / "calls").read_text().splitlines()
    assert calls == ["c001 1.0", "c003 0.75", "c004 0.5", "c005 0.25"]


@pytest.mark.long
def test_stopping_or_killing_the_search_ends_its_work_on_the_cluster(cluster, calls, tmp_path):
    worker = cluster.worker("only", threads=2)
    calls.hold("c001", "c002")
    problem, run = make_problem(tmp_path / "problem"), tmp_path / "run"
    options = ["--attempts", 3, "--run-dir", run, *cluster.options, *calls.agent()]
    search = cluster.search("run", problem, *options)
    wait_until(lambda: len(calls.made()) == 2)
    search.terminate()
    assert cluster.summary(search, status=130)["stop_reason"] == "interrupted"
    wait_until(lambda: not runs_below(worker, "sh"))

    search = cluster.search("resume", run)
    wait_until(lambda: len(calls.made()) == 4)  # still on both threads
    search.kill()
    wait_until(lambda: not runs_below(worker, "sh"))
    wait_until(lambda: not list(cluster.tmp.glob("hillclimb-dask-*/search-*")))

    search = cluster.search("resume", run)
    wait_until(lambda: len(calls.made()) == 6)
    cluster.scheduler.kill()
    assert cluster.summary(search, status=1)["attempts"] >= 2
    assert "no longer answers" in cluster.log("search")
    assert "Traceback" not in cluster.log("search")


@pytest.mark.long
def test_limits_thread_counts_and_other_formats_hold_under_a_nanny(cluster, tmp_path):
    evaluator = """\
    import os, runpy
    from openevolve.evaluation_result import EvaluationResult
    def evaluate(path, scale):
        assert (os.environ["OMP_NUM_THREADS"], os.environ["PYTHONHASHSEED"]) == ("2", "0")
        return EvaluationResult({"combined_score": scale * runpy.run_path(path)["X"]})
    """
    config = "{max_iterations: 1, evaluator: {timeout: 2, evaluator_args: {scale: 3}}}"
    files = {"evaluator.py": evaluator, "initial_program.py": "X = 2", "config.yaml": config}
    folder, run = write_files(tmp_path / "theirs", files), tmp_path / "run"
    cluster.worker("only", nanny=True, HILLCLIMB_CPUS="2")
    agent = command_agent("echo 'import time; time.sleep(99)' > solution.py")
    options = ["--config", folder / "config.yaml", "--run-dir", run, *cluster.options, *agent]

    assert cluster.summary(cluster.search("run", folder, *options))["baseline_score"] == 6
    assert "time limit of 2 s" in export(run)[-1]["error"]

    needy = make_problem(tmp_path / "needy", {"score.py": "import nowhere"}, score="score.py")
    assert cluster.search("run", needy, *cluster.options, *agent).wait(120) == 2
    assert "On the worker tcp://127.0.0.1" in cluster.log("search")
    assert "install" in cluster.log("search")


def test_an_address_where_nothing_listens_is_a_clear_error(calls, tmp_path):
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        params = f"executor_params={{address: '{address}', connect_time: 1}}"
        options = ["--set", "executor=dask", "--set", params, *calls.agent()]
        done = hillclimb("run", make_problem(tmp_path / "problem"), *options, status=2)
    assert f"No Dask scheduler answers at {address}" in done.stderr
    assert "Traceback" not in done.stderr and "Killed" not in done.stdout + done.stderr
    assert calls.made() == []
