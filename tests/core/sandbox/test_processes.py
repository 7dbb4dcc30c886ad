"""Starting programs, and leaving none behind."""

import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from hillclimb.errors import Cancelled, HillclimbError
from hillclimb.sandbox import tree
from support import has_ended, require, wait_until, write_files

# Children that ignore SIGTERM, leave the session and lose their parent.
UNRULY = """
    trap '' TERM HUP
    sleep 300 &
    (setsid sh -c 'sleep 300 & echo $TMPDIR > named; mv named begun' &)
    until [ -e begun ]; do sleep 0.01; done
"""
SEARCH = """
import os, signal, sys, time
from pathlib import Path
from hillclimb.sandbox import *

signal.signal(signal.SIGINT, lambda *_: print("interrupted", flush=True))
work = Path(sys.argv[1])
access = Access((work,)) if os.environ["HILLCLIMB_SANDBOX"] else None

def run(script):
    options = {"env": allowed_environment(), "limits": Limits(200, 500, 1, 1), "access": access}
    return run_process(["sh", "-c", script], cwd=work, **options)
"""


def working_in(folder):
    return [p for p in psutil.process_iter(["cwd"]) if p.info["cwd"] == str(folder)]


def start_search(box, code):
    return subprocess.Popen(
        [sys.executable, "-c", SEARCH + code, box.work],
        env=os.environ | {"HILLCLIMB_SANDBOX": box.sandbox or ""},
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )


def test_input_output_and_exit_code_pass_through(any_box):
    text = "ünï\r\n" * 100_000
    done = any_box.sh(r"cat; printf '\377' >&2; exit 3", stdin=text)
    assert (done.exit_code, done.stdout, done.stderr, done.exceeded) == (3, text, "\ufffd", None)


def test_unread_input_does_no_harm(any_box):
    assert any_box.run("true", stdin="x" * 3_000_000).exit_code == 0


@pytest.mark.parametrize("name", ["SEGV", "INT", "TERM", "PIPE", "KILL"])
def test_a_signal_gives_the_shell_s_exit_code(any_box, name):
    assert any_box.sh(f"kill -{name} $$").exit_code == 128 + signal.Signals[f"SIG{name}"]


@pytest.mark.parametrize(
    ("program", "code", "reason"),
    [("absent", 127, "No such file or directory"), ("./text", 126, "Permission denied")],
)
def test_a_program_that_cannot_start_says_why(any_box, program, code, reason):
    write_files(any_box.work, {"text": "words"})
    done = any_box.run(program, env={"PATH": os.defpath})
    assert (done.exit_code, done.stderr) == (code, f"cannot start {program}: {reason}\n")


def test_an_argument_too_long_for_the_system_is_the_program_s_failure(any_box):
    assert any_box.run("true", "x" * 3_000_000).exit_code == 126


def test_a_program_cannot_pose_as_a_broken_sandbox(box):
    assert box.sh("echo 'bwrap: No permissions' >&2; exit 1").exit_code == 1


@pytest.mark.parametrize(("ending", "code"), [("exit 0", 0), ("sleep 300", 124)])
def test_no_child_outlives_the_program(any_box, ending, code):
    assert any_box.sh(UNRULY + ending, seconds=1.5 if code else 60).exit_code == code
    assert (any_box.work / "begun").exists()
    assert working_in(any_box.work) == []


def test_cancelling_ends_the_tree(any_box):
    cancel = threading.Event()
    with ThreadPoolExecutor() as pool:
        running = pool.submit(any_box.sh, UNRULY + "sleep 300", cancel=cancel)
        wait_until((any_box.work / "begun").exists)
        assert working_in(any_box.work)
        cancel.set()
        assert isinstance(running.exception(), Cancelled)
    assert working_in(any_box.work) == []
    assert any_box.run("true").exit_code == 0


@pytest.mark.parametrize("kill", [os.kill, os.killpg])
def test_nothing_is_left_after_the_search_is_killed(any_box, kill):
    with start_search(any_box, f"run({UNRULY + 'sleep 300'!r})") as search:
        wait_until((any_box.work / "begun").exists)
        family = psutil.Process(search.pid).children(recursive=True)
        kill(search.pid, signal.SIGKILL)
    wait_until(lambda: all(map(has_ended, family)))
    assert working_in(any_box.work) == []
    assert not Path((any_box.work / "begun").read_text().strip()).exists()


def test_a_fork_of_the_search_does_not_keep_its_programs_alive(any_box):
    code = f"""
run("true")
if not (child := os.fork()):
    print(run("echo own").stdout.strip(), os.getpid(), flush=True)
    time.sleep(60)
run({UNRULY + "sleep 300"!r})
"""
    with start_search(any_box, code) as search:
        said, fork = search.stdout.readline().split()
        wait_until((any_box.work / "begun").exists)
        search.kill()
    try:
        wait_until(lambda: not working_in(any_box.work), seconds=30)
    finally:
        os.kill(int(fork), signal.SIGKILL)
    assert said == "own"


def test_ctrl_c_does_not_reach_the_program_and_a_normal_exit_leaves_nothing(any_box):
    script = "touch begun; until [ -e end ]; do sleep 0.01; done; echo finished"
    with start_search(any_box, f"print(run({script!r}).stdout, end='')") as search:
        wait_until((any_box.work / "begun").exists)
        family = psutil.Process(search.pid).children(recursive=True)
        os.killpg(search.pid, signal.SIGINT)
        assert search.stdout.readline() == "interrupted\n"
        (any_box.work / "end").touch()
        assert search.stdout.read() == "finished\n"
    assert all(map(has_ended, family))


def test_a_killed_supervisor_is_our_error_and_leaves_nothing(any_box):
    with ThreadPoolExecutor() as pool:
        running = pool.submit(any_box.sh, UNRULY + "sleep 300")
        wait_until((any_box.work / "begun").exists)
        line = [p.pid for p in working_in(any_box.work)[0].parents()]
        os.kill(line[line.index(os.getpid()) - 2], signal.SIGKILL)
        with pytest.raises(HillclimbError, match="the process that watched it was killed"):
            running.result()
    wait_until(lambda: not working_in(any_box.work))
    assert any_box.run("true").exit_code == 0


def test_many_threads_run_programs_at_once_and_each_gets_its_own_output(any_box):
    script = "touch $1; cat gate; echo $1"
    os.mkfifo(any_box.work / "gate")
    with ThreadPoolExecutor(64) as pool:
        runs = [pool.submit(any_box.sh, script, n) for n in range(64)]
        wait_until(lambda: len(list(any_box.work.iterdir())) == 65)
        wait_until(
            lambda: (
                os.close(os.open(any_box.work / "gate", os.O_RDWR))
                or all(run.done() for run in runs)
            )
        )
    assert [run.result().stdout for run in runs] == [f"{n}\n" for n in range(64)]


def test_ps_describes_a_process_as_the_system_does():
    """Without /proc, as on macOS, limits are measured through it."""
    require("ps")
    source = "kept = b'x' * 50 * 2**20; print(flush=True); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-S", "-c", source], **pipes) as child:
        child.stdout.readline()
        table, process = tree.process_table(), psutil.Process(child.pid)
        assert table[child.pid].parent == os.getpid()
        assert table[child.pid].memory_kb * 1024 == pytest.approx(process.memory_info().rss, 0.1)
        assert table[os.getpid()].cpu_seconds == pytest.approx(time.process_time(), abs=1.5)
        child.communicate(b"\n")
