"""How busy each executor keeps 64 slots: `python tests/benchmarks/executors.py [ROUNDS]`.

Each attempt sleeps for a second, in the agent's thread or as a sandboxed program, and is then
scored by a sandboxed verifier. A slot is busy while it writes or scores. The stricter figure counts
only the sleep. Both are shares of the time from the first call's start to the last score.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil

sys.path.insert(0, str(Path(__file__).parent.parent))
from support import HILLCLIMB, fake_install, make_problem

SLOTS = 64
# Wherever this agent is loaded, jobs record when they ran.
AGENTS = """
import os, time
from hillclimb.attempt.jobs import ScoreJob, WriteJob
from hillclimb.sdk import Agent

def timed(run):
    def timed_run(job, context):
        started = time.monotonic()
        outcome = run(job, context)
        with open(os.environ["TIMES"], "a") as times:
            times.write(f"{started} {time.monotonic()}\\n")
        return outcome
    return timed_run

ScoreJob.run, WriteJob.run = timed(ScoreJob.run), timed(WriteJob.run)

class Thread(Agent):
    def write(self, attempt):
        (attempt.folder / "solution.py").write_text(f"# {attempt.brief.candidate_id}")
        self.sleep(attempt)

    def sleep(self, attempt):
        time.sleep(1)

class Program(Thread):
    def sleep(self, attempt):
        assert attempt.run(["sleep", "1"], {"PATH": os.defpath}).exit_code == 0
"""


def measure(executor, agent, attempts):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        make_problem(folder / "problem", verifier=["sh", "-c", "echo 1 > {result}"], baseline=0)
        agents = {"thread": "Thread", "program": "Program"}
        env = os.environ | fake_install(folder / "site", "sleepers", AGENTS, agents=agents)
        options = [f"--agent={agent}", f"--attempts={attempts}", f"--parallel={SLOTS}", "--json"]
        options.append("--set=remeasure=false")
        done = subprocess.run(
            [*HILLCLIMB, "run", "problem", *options, f"--set=executor={executor}"],
            cwd=folder,
            env=env | {"TIMES": str(folder / "times")},
            capture_output=True,
        )
        assert not done.returncode and json.loads(done.stdout)["attempts"] == attempts, done.stderr
        times = list(map(float, (folder / "times").read_text().split()))
    available = SLOTS * (max(times) - min(times))
    return (sum(times[1::2]) - sum(times[::2])) / available, attempts / available


if __name__ == "__main__":
    attempts = SLOTS * (int(sys.argv[1]) if sys.argv[1:] else 30)
    print(f"{attempts} attempts in {SLOTS} slots, load {os.getloadavg()[0]:.1f} before")
    print("| executor | sleeps as a | busy | asleep | the machine's CPU |\n" + "|---" * 5 + "|")
    for agent in ("thread", "program"):
        for executor in ("local", "dask"):
            psutil.cpu_percent()
            busy, asleep = measure(executor, agent, attempts)
            cpu = psutil.cpu_percent()
            print(f"| {executor} | {agent} | {busy:.1%} | {asleep:.1%} | {cpu:.0f}% |", flush=True)
