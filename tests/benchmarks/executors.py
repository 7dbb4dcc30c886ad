"""How busy each executor keeps 64 slots: `python tests/benchmarks/executors.py [ROUNDS]`.

Each attempt is a sandboxed command that sleeps for a second, then a sandboxed verifier. Only the
sleep counts as busy, out of the time from the first call's start to the last candidate's finish.
"""

import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SLOTS = 64
AGENT = 'echo "# $HILLCLIMB_CANDIDATE_ID" > solution.py; exec sleep 1'


def measure(executor, rounds):
    with tempfile.TemporaryDirectory() as name:
        folder, attempts = Path(name), SLOTS * rounds
        (folder / "problem").mkdir()
        keys = {"metric": "m", "higher_is_better": True, "baseline": "baseline.py"}
        keys["verifier"] = ["sh", "-c", "echo 1 > {result}"]
        (folder / "problem/problem.yaml").write_text(json.dumps(keys))
        (folder / "problem/baseline.py").write_text("pass")
        config = {"agent": "command", "agent_params": {"command": AGENT}, "executor": executor}
        config |= {"parallel": SLOTS, "budget": {"attempts": attempts}}
        (folder / "climb.yaml").write_text(json.dumps(config))
        command = ["run", "problem", "--config", "climb.yaml", "--run-dir", "run", "--json"]
        started = time.monotonic()
        done = subprocess.run(
            [sys.executable, "-m", "hillclimb", *command], cwd=folder, capture_output=True
        )
        whole = time.monotonic() - started
        assert json.loads(done.stdout)["attempts"] == attempts, done.stderr
        return attempts / (SLOTS * searching_seconds(folder / "run")), whole


def searching_seconds(run):
    from hillclimb import Search

    with Search.open(run) as search:
        baseline, *_, last = candidates = search.journal.finished_candidates()
        assert all(candidate.is_scored for candidate in candidates)
        return last.seconds - baseline.seconds


def cpu_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


if __name__ == "__main__":
    rounds = int(sys.argv[1]) if sys.argv[1:] else 30
    print(f"{SLOTS * rounds} attempts in {SLOTS} slots")
    print("| executor | slots busy | whole command | CPU for each attempt |\n|---|---|---|---|")
    for executor in ("local", "dask"):
        before = cpu_seconds()
        busy, whole = measure(executor, rounds)
        cpu = 1000 * (cpu_seconds() - before) / (SLOTS * rounds)
        print(f"| {executor} | {busy:.1%} | {whole:.1f} s | {cpu:.1f} ms |")
