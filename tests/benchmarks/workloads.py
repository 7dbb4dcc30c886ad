"""The inputs that both sides of the speed benchmark are given, all seeded and synthetic."""

import json
import random
import time
from itertools import count, islice, pairwise
from pathlib import Path
from statistics import fmean

TIMED = 500  # rounds; two migrations of map-elites fall within them
SIZES = (100, 1000, 10_000, 100_000)
ATTEMPTS = 60
# With a rising dimension, a range of the grid moves at every step.
DIMENSIONS = {"a rising metric": ["complexity", "age"], "a rising score": ["complexity", "score"]}


def programs(workload="random scores"):
    """Without end: a program of about 2 KB, its score and its metrics."""
    rng = random.Random(1)
    lines = [f"    x{n} = f({rng.random():.{rng.randint(2, 16)}f}, y)\n" for n in range(5000)]
    for number in count():
        score = {"a rising score": number, "tied scores": 1.0}.get(workload, rng.random())
        body = "".join(rng.choices(lines, k=rng.randint(56, 76)))
        metrics = {"age": number} if workload == "a rising metric" else {}
        yield f"# {score}\n# {number}\n{body}", score, metrics


def time_rounds(play, sizes, workload, fill=None):
    """Milliseconds of CPU and on the clock for a round, at each size. `fill` plays the others."""
    rows, played, figures = programs(workload), 0, []
    for size in sizes:
        for row in islice(rows, size - played):
            (fill or play)(*row)
        timed = list(islice(rows, min(size, TIMED)))
        cpu, clock = time.process_time(), time.perf_counter()
        for row in timed:
            play(*row)
        taken = (time.process_time() - cpu, time.perf_counter() - clock)
        figures.append([1000 * seconds / len(timed) for seconds in taken])
        played = size + len(timed)
    return figures


def write_problem(folder, printed_mb=0, other_files=0):
    """A problem whose solutions say their score in their first line. Both hillclimbs read it,
    unless `other_files` make the solution a folder.
    """
    folder = Path(folder)
    folder.mkdir(parents=True)
    keys = {"problem_id": folder.name, "metric": "score", "higher_is_better": True}
    keys |= (
        {"solution": "src/", "baseline": "start"}
        if other_files
        else {"baseline": "start/solution.py"}
    )
    (folder / "problem.yaml").write_text(json.dumps(keys))
    (folder / "description.md").write_text("Raise the number.")
    (folder / "start").mkdir()
    (folder / "start" / "solution.py").write_text("# 0.5\n")
    for number, (code, _, _) in enumerate(islice(programs(), other_files)):
        (folder / "start" / f"module_{number}.py").write_text(code)
    solution = "src/solution.py" if other_files else "solution.py"
    noise = f"yes a line of a log that never ends | head -c {printed_mb << 20}\n"
    (folder / "verifier.sh").write_text(
        f"#!/bin/sh\n{noise if printed_mb else ''}"
        f'read -r _ score < {solution}\necho "$score" > "$HILLCLIMB_RESULT"\n'
    )
    (folder / "verifier.sh").chmod(0o755)
    return folder


class Scribe:
    """An agent's work that takes no time, so that all between two calls is the harness's."""

    def __init__(self, copies=1):
        self._rows = programs()
        self._copies = copies
        self._called_at = []

    def write(self, folder):
        self._called_at.append(time.perf_counter())
        (folder / "solution.py").write_text(next(self._rows)[0] * self._copies)

    def milliseconds(self):
        gaps = [1000 * (later - earlier) for earlier, later in pairwise(self._called_at)]
        return fmean(gaps) if gaps else None
