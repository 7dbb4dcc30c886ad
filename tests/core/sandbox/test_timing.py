"""How long a program ran, and pauses of the machine."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psutil
import pytest

from support import wait_until


def test_the_time_holds_all_that_the_program_did_and_less_than_the_call(any_box):
    source = "import time; t = time.monotonic(); time.sleep(0.02); print(time.monotonic() - t)"
    began = time.monotonic()
    done = any_box.python(source)
    assert float(done.stdout) - 0.015 < done.seconds < time.monotonic() - began


def test_a_pause_longer_than_the_limit_is_reported_and_is_no_time_out(any_box):
    script = "touch begun; until [ -e end ]; do sleep 0.01; done"

    def runs_script(process):
        with suppress(psutil.Error):
            return script in process.cmdline()

    with ThreadPoolExecutor() as pool:
        running = pool.submit(any_box.sh, script, seconds=1.5)
        wait_until((any_box.work / "begun").exists)
        program = next(filter(runs_script, psutil.Process().children(recursive=True)))
        ancestors = program.parents()
        supervisor = ancestors[ancestors.index(psutil.Process()) - 2]
        wait_until(lambda: supervisor.status() == psutil.STATUS_SLEEPING)
        for process in (supervisor, program):
            process.suspend()
        try:
            time.sleep(1.6)  # the pause itself
            (any_box.work / "end").touch()
        finally:
            for process in (program, supervisor):
                process.resume()
    done = running.result()
    assert (done.exit_code, done.exceeded, done.paused) == (0, None, True)


def test_a_program_that_stops_itself_is_still_timed(any_box):
    done = any_box.sh("kill -STOP $$", seconds=0.4)
    assert (done.exit_code, done.paused) == (124, False)


@pytest.mark.parametrize("any_box", [None], indirect=True)
def test_stopping_the_supervisor_wins_no_time_to_compute(any_box):
    source = """
        import os, signal, time
        os.kill(os.getppid(), signal.SIGSTOP)
        while time.process_time() < 0.8:
            pass
        os.kill(os.getppid(), signal.SIGCONT)
    """
    assert any_box.python(source, seconds=0.6).exceeded == "ran past its time limit of 0.6 s"
