"""The cluster that is started when no address is given."""

import os
import signal

import psutil
import pytest

from support import export, has_ended, hillclimb, make_problem, wait_until

DASK = ["--set", "executor=dask"]


def listening(processes):
    connections = (c for process in processes for c in process.net_connections())
    return [connection.laddr for connection in connections if connection.status == "LISTEN"]


@pytest.mark.long
def test_it_makes_the_same_history_as_the_local_executor(tmp_path):
    hillclimb("init", "problem")
    for name, options in {"here": [], "dask": DASK}.items():
        done = hillclimb("run", "problem", "--attempts", 6, "--run-dir", name, *options)
        assert "distributed" not in done.stderr
    here, dask = ([(c["code"], c["val_score"]) for c in export(run)] for run in ("here", "dask"))
    assert here == dask
    assert len(here) == 7


@pytest.mark.long
def test_ctrl_c_lets_attempts_finish_and_a_dead_worker_is_replaced(processes, calls, tmp_path):
    calls.hold("c001", "c002")
    problem, run = make_problem(tmp_path / "problem"), tmp_path / "run"
    search = processes.search("run", problem, "--run-dir", run, *DASK, *calls.agent())
    calls.wait_for("c001")
    children = psutil.Process(search.pid).children()
    (worker,) = (child for child in children if "hillclimb_dask.local" in child.cmdline())
    worker.kill()
    calls.wait_for("c002")
    os.killpg(search.pid, signal.SIGINT)
    wait_until(lambda: "Finishing the attempts in flight" in processes.log("search"))
    calls.release("c002")

    assert processes.summary(search, status=130)["best_score"] == 2
    assert [row["status"] for row in export(run)] == ["passing", "abandoned", "passing"]


@pytest.mark.long
def test_it_is_closed_to_others_and_ends_with_a_killed_search(processes, calls, tmp_path):
    calls.hold("c001", "c002")
    options = ["--parallel", 2, *DASK, "--set", "executor_params.workers=2", *calls.agent()]
    search = processes.search("run", make_problem(tmp_path / "problem"), *options)
    wait_until(lambda: len(calls.made()) == 2)
    itself = psutil.Process(search.pid)
    below = itself.children()
    assert {address.ip for address in listening([itself, *below])} == {"127.0.0.1"}
    for address in listening([itself]):
        params = f"executor_params={{address: '127.0.0.1:{address.port}', connect_time: 1}}"
        done = hillclimb("run", "problem", *DASK, "--set", params, status=2)
        assert "No Dask scheduler answers" in done.stderr
        assert "Traceback" not in done.stderr

    below = itself.children(recursive=True)
    search.kill()
    wait_until(lambda: all(map(has_ended, below)))
    assert not list(processes.tmp.glob("hillclimb-dask-*/search-*"))
