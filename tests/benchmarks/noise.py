"""How often the rule for noisy scores is right. Prints a table.

With no argument it uses a simulated verifier. With `timing` it times a real program.
"""

import os
import sys
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

sys.path.insert(0, str(Path(__file__).parents[1]))

from simulated_noise import NOISES, Simulation
from support import command_agent, hillclimb, hillclimb_json, make_problem

ATTEMPTS = 100
TIMER = """\
import subprocess, sys, time
start = time.perf_counter()
subprocess.run([sys.executable, "-S", "solution.py"], check=True)
open(sys.argv[1], "w").write(str(time.perf_counter() - start))
"""


def search(kind, seed, gains):
    simulation = Simulation(NOISES[kind], seed)
    simulation.attempt(0, *gains)
    return simulation.best, simulation.verdict().improved, len(simulation.runs)


def simulated(kinds):
    print("| noise | no false best | verifier runs an attempt | finds and confirms the gain |")
    print("|---|---|---|---|")
    for kind in kinds:
        idle = [search(kind, seed, [0] * ATTEMPTS) for seed in range(1000, 1150)]
        late = [search(kind, seed, [0] * (seed % 30) + [2]) for seed in range(1200, 1500)]
        right = fmean(best == 0 for best, _, _ in idle)
        runs = fmean(runs for _, _, runs in idle) / ATTEMPTS
        found = fmean(best == n % 30 + 1 and ok for n, (best, ok, _) in enumerate(late))
        print(f"| {kind} | {right:.1%} | {runs:.1f} | {found:.0%} |", flush=True)


def timing(searches=10):
    """The first edit of the second agent shortens the loop, which saves a fifth of the time."""
    comment = 'echo "# $HILLCLIMB_CANDIDATE_ID" >> solution.py'
    faster = f"{comment}; [ $HILLCLIMB_CANDIDATE_ID != c001 ] || sed -i s/2500/1900/ solution.py"
    files = {"timer.py": TIMER, "baseline.py": "for _ in range(2500_000): pass\n"}
    keys = {"metric": "seconds", "higher_is_better": False, "run_alone": True}
    command = ["{python}", "-S", "problem/timer.py", "{result}"]
    print("| agent | load | what the search said |\n|---|---|---|")
    for _ in range(searches):
        for name, agent, attempts in (("comments", comment, 3), ("20% faster", faster, 1)):
            with TemporaryDirectory() as folder:
                problem = make_problem(Path(folder, "p"), files, verifier=command, **keys)
                options = [*command_agent(agent), "--attempts", attempts, "--run-dir", "run"]
                notes = hillclimb("run", problem, *options, cwd=folder).stderr.splitlines()
                result = hillclimb_json("show", "run", cwd=folder)
            figures = {key: result[key] for key in ("improved", "baseline_score", "best_score")}
            limit = [line for line in notes if "noisy" in line]
            print(f"| {name} | {os.getloadavg()[0]:.0f} | {figures} {limit} |", flush=True)


if __name__ == "__main__":
    timing() if sys.argv[1:] == ["timing"] else simulated(sys.argv[1:] or NOISES)
