"""Times each feature through each interface, beside hillclimb 0.8.2 and OpenEvolve 0.4.1.

    python tests/benchmarks/speed.py --hillclimb PYTHON --openevolve PYTHON [PART ...]

Each PYTHON is an interpreter that has that peer. hillclimb's needs Python 3.12, and openevolve too
for its `map-elites`. The output is Markdown. Run it on a quiet machine.
"""

import argparse
import os
import platform
import subprocess
import sys
import tempfile
from pathlib import Path

import interfaces
from bench import Bench
from beside_peers import BesidePeers
from measuring import table

HERE = Path(__file__).parent


def script(name, title, *arguments):
    print(f"\n### {title}\n", flush=True)
    subprocess.run([sys.executable, HERE / name, *arguments], check=True)


PARTS = {
    "peers": lambda bench: table(
        "Beside the peers",
        ["job", "peer", "ours", "ratio"],
        BesidePeers(bench).rows(),
    ),
    "selectors": interfaces.selectors,
    "map-elites": interfaces.map_elites,
    "commands": interfaces.commands,
    "steering": interfaces.steering,
    "solutions": interfaces.solutions,
    "runs": interfaces.runs,
    "sandbox": lambda bench: script("sandbox.py", "The sandbox"),
    "executors": lambda bench: script("executors.py", "Executors", "10"),
}


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of: {', '.join(PARTS)}")
    for peer in ("--hillclimb", "--openevolve"):
        parser.add_argument(peer, metavar="PYTHON", type=os.path.abspath)
    parser.add_argument("--keep", type=Path, help="keep the simulated runs here, and reuse them")
    options = parser.parse_args()
    parts = options.parts or list(PARTS)
    if unknown := set(parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()}; choose from {', '.join(PARTS)}")
    if "peers" in parts and not options.hillclimb:
        parser.error("give --hillclimb PYTHON, or parts that need no peer")
    if {"peers", "map-elites"} & set(parts) and not options.openevolve:
        parser.error("give --openevolve PYTHON, or parts that need no peer")
    print(
        f"{os.cpu_count()} cores, {platform.system()} on {platform.machine()}, Python "
        f"{platform.python_version()}; load average {os.getloadavg()[0]:.1f} at the start."
    )
    with tempfile.TemporaryDirectory() as scratch:
        home = (options.keep or Path(scratch)).absolute()
        bench = Bench(Path(scratch), home, options.hillclimb, options.openevolve)
        for part in parts:
            PARTS[part](bench)


if __name__ == "__main__":
    main()
