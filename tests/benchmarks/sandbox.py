"""What the sandbox costs: `python tests/benchmarks/sandbox.py`."""

import os
import statistics
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil

from hillclimb.sandbox import Access, Limits, allowed_environment, run_process

LIMITS = Limits(seconds=120, memory_mb=1024, output_mb=1024, file_mb=1024)
MB = 2**20


def milliseconds(job, times=1):
    taken = []
    for _ in range(times):
        started = time.perf_counter()
        job()
        taken.append(1000 * (time.perf_counter() - started))
    return statistics.median(taken)


def peak_mb():
    """The most memory that this process or any of its supervisors has held."""
    peaks = []
    for process in (psutil.Process(), *psutil.Process().children(recursive=True)):
        status = Path(f"/proc/{process.pid}/status").read_text()
        peaks.append(int(status.partition("VmHWM:")[2].split()[0]) / 1024)
    return max(peaks)


def measure(sandbox, folder):
    os.environ["HILLCLIMB_SANDBOX"] = sandbox or ""
    (work := folder / "run" / "work").mkdir(parents=True)
    (private := folder / "problem" / "private").mkdir(parents=True)
    access = Access((work,), (private.parent,), (private, work.parent)) if sandbox else None
    env = allowed_environment()

    def run(*argv):
        done = run_process(argv, cwd=work, env=env, limits=LIMITS, access=access)
        assert done.exit_code == 0, done

    def at_once():
        with ThreadPoolExecutor(64) as pool:
            list(pool.map(lambda _: run("/bin/sleep", "1"), range(64)))

    one = milliseconds(lambda: run("/bin/true"), times=200)
    many = milliseconds(at_once) - 1000
    loud = milliseconds(lambda: run("head", "-c", str(500 * MB), "/dev/zero"))
    cells = [f"{one:.1f} ms", f"{many:.0f} ms", f"{loud:.0f} ms, {peak_mb():.0f} MB"]
    print(f"| {sandbox or 'none'} | {' | '.join(cells)} |")


def main():
    bare = milliseconds(lambda: subprocess.run("/bin/true", check=True), times=200)
    print(f"`subprocess.run` alone: {bare:.1f} ms\n")
    print("| sandbox | one program | added to 64 at once | 500 MB printed: time, largest process |")
    print("|---|---|---|---|")
    for sandbox in ("namespaces", "bubblewrap", "landlock", None):
        with tempfile.TemporaryDirectory() as folder:
            measure(sandbox, Path(folder))


if __name__ == "__main__":
    main()
