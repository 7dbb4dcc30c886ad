"""`map-elites` beside OpenEvolve 0.4.1: do they agree on every cell's owner, and how fast are they?

    python tests/benchmarks/map_elites.py --peers PYTHON

PYTHON is an interpreter that has `openevolve==0.4.1`. This file runs its own OpenEvolve half there,
on the same seeded candidates. The exit status is 1 if any cell's owner differs.
"""

import argparse
import json
import random
import resource
import subprocess
import sys
import tempfile
import time
from statistics import median

TIMED = 500  # rounds; two migrations fall within them
CHECK_EVERY = 50
LOW, HIGH = -3.0, 17.0
# Each is OpenEvolve's `database` section. Bins are by name, because it raises a lone number.
GRIDS = {
    "defaults": {"feature_bins": {"a": 10, "b": 10}},
    "one island": {"feature_bins": {"a": 7, "b": 13}, "num_islands": 1},
    "one dimension": {"feature_bins": {"a": 25}, "num_islands": 3},
    "much migration": {
        "feature_bins": {"a": 12, "b": 12},
        "num_islands": 4,
        "migration_interval": 5,
        "migration_rate": 0.3,
    },
    "a cap below the cells": {"feature_bins": {"a": 10, "b": 10}, "population_size": 120},
}
# The last two move a range at every step.
WORKLOADS = {
    "default": {},
    "a rising metric": {"feature_dimensions": ["complexity", "age"]},
    "a rising score": {"feature_dimensions": ["complexity", "score"]},
}


def settings(grid):
    return {"num_islands": 5, "feature_dimensions": list(GRIDS[grid]["feature_bins"])} | GRIDS[grid]


def feed(grid, seed):
    """Rows of (island, score, metrics). The first two fix the range."""
    rng, islands = random.Random(seed), settings(grid)["num_islands"]

    def at(value):
        return {"a": value, "b": value}

    def anywhere():  # whole numbers too, since they fall on the edges of bins
        return rng.choice([rng.uniform(LOW, HIGH), rng.randint(int(LOW), int(HIGH))])

    rows = [(0, -99.0, at(LOW)), (1 % islands, -98.0, at(HIGH))]
    rows += [(island, rng.gauss(0, 1), at(anywhere())) for island in range(2, islands)]
    # OpenEvolve leaves its first program in the middle cell, and we move it to its own when the
    # range appears. So it is beaten in both places before anything is compared.
    rows += [(0, -97.0, at((LOW + HIGH) / 2)), (0, -96.0, at(LOW))]
    while len(rows) < 2000:
        metrics = {"a": anywhere(), "b": anywhere()}
        rows.append((rng.randrange(islands), rng.gauss(len(rows) / 1000, 1), metrics))
    return rows


def programs(count, workload):
    """Rows of a program of about 2 KB, its score and its metrics."""
    rng = random.Random(1)
    lines = [f"    x{n} = f({rng.random():.{rng.randint(2, 16)}f}, y)\n" for n in range(5000)]
    for number in range(count):
        code = f"# {number}\n" + "".join(rng.choices(lines, k=rng.randint(56, 76)))
        score = number if workload == "a rising score" else rng.random()
        yield code, score, {"age": number} if workload == "a rising metric" else {}


def time_rounds(play, size, workload):
    """Milliseconds of CPU and on the clock for each round, after `size` of them."""
    rounds = programs(size + TIMED, workload)
    for _ in range(size):
        play(*next(rounds))
    timed = list(rounds)
    cpu, clock = time.process_time(), time.perf_counter()
    for row in timed:
        play(*row)
    return [1000 * s / TIMED for s in (time.process_time() - cpu, time.perf_counter() - clock)]


class OpenEvolve:
    def __init__(self, **config):
        from openevolve.config import DatabaseConfig
        from openevolve.database import Program, ProgramDatabase

        self.program = Program
        self.database = ProgramDatabase(DatabaseConfig(**config))
        self.count = 0

    def insert(self, code, score, metrics, island):
        """As its own loop does."""
        program = self.program(str(self.count), code, metrics={"combined_score": score, **metrics})
        self.count += 1
        self.database.add(program, target_island=island)
        self.database.increment_island_generation(island)
        if self.database.should_migrate():
            self.database.migrate_programs()

    @classmethod
    def owners(cls, grid, seed):
        peer, snapshots = cls(**settings(grid)), []
        for number, (island, score, metrics) in enumerate(feed(grid, seed), 1):
            peer.insert(f"# {number}", score, metrics, island)
            if number % CHECK_EVERY == 0:
                snapshots.append(
                    {
                        f"{index}:{cell}": peer.database.programs[owner].code
                        for index, cells in enumerate(peer.database.island_feature_maps)
                        for cell, owner in cells.items()
                    }
                )
        return snapshots

    @classmethod
    def speed(cls, size, workload):
        peer = cls(**WORKLOADS[workload])

        def play(code, score, metrics):
            island = peer.count % 5
            if peer.count >= size:  # the untimed rounds need no parent
                peer.database.sample_from_island(island, num_inspirations=2)
            peer.insert(code, score, metrics, island)

        return time_rounds(play, size, workload)


class Ours:
    @staticmethod
    def owners(grid, seed):
        from hillclimb import Search
        from hillclimb.sdk import Grid

        search = Search("map-elites", selector_params=settings(grid))
        first_on, snapshots = {}, []
        for number, (island, score, metrics) in enumerate(feed(grid, seed), 1):
            added = search.add(
                f"# {number}", score, metrics=metrics, parent_id=first_on.get(island)
            )
            first_on.setdefault(island, added.candidate_id)
            if number % CHECK_EVERY == 0:
                grids = [panel for panel in search.panels() if isinstance(panel, Grid)]
                snapshots.append(
                    {
                        f"{index}:{cell.x}" + f"-{cell.y}" * (panel.rows > 1): search.journal.get(
                            cell.candidate_id
                        ).code
                        for index, panel in enumerate(grids)
                        for cell in panel.cells
                    }
                )
        return snapshots

    @staticmethod
    def speed(size, workload, run_dir=None):
        from hillclimb import Search

        params = WORKLOADS[workload]
        with Search("map-elites", selector_params=params, attempts=10**7, run_dir=run_dir) as run:

            def play(code, score, metrics):
                run.tell(run.ask(), code, score, metrics=metrics)

            return time_rounds(play, size, workload)

    @staticmethod
    def reopen(run_dir):
        """Seconds of CPU and MB, for the whole process."""
        from hillclimb import Search

        with Search.open(run_dir) as search:
            search.tell(search.ask(), "pass", 0.0)
        return time.process_time(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def ask(python, job, *arguments):
    """Every job has a process of its own, so that this one adds nothing to its memory."""
    command = [python, __file__, "--job", json.dumps([job, *arguments])]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def agreement(peers):
    print("| settings | owners compared | differences |\n|---|---|---|")
    differences = 0
    for grid in GRIDS:
        compared = differing = 0
        for seed in range(2):
            theirs = ask(peers, "OpenEvolve.owners", grid, seed)
            ours = ask(sys.executable, "Ours.owners", grid, seed)
            for one, other in zip(ours, theirs, strict=True):
                compared += len(one | other)
                differing += sum(one.get(cell) != other.get(cell) for cell in one | other)
        print(f"| {grid} | {compared:,} | {differing} |", flush=True)
        differences += differing
    return differences


def speed(peers, sizes, repeats):
    print(
        "\n| features | candidates | OpenEvolve, ms | ours in memory, ms | ratio "
        "| with a run folder, ms (on the clock) | a new process opens and decides |"
    )
    print("|---" * 7 + "|")
    for workload in WORKLOADS:
        for size in sizes:
            pairs = [
                (
                    ask(peers, "OpenEvolve.speed", size, workload)[0],
                    ask(sys.executable, "Ours.speed", size, workload)[0],
                )
                for _ in range(repeats)
            ]
            theirs, ours = map(median, zip(*pairs, strict=True))
            with tempfile.TemporaryDirectory() as run_dir:
                cpu, clock = ask(sys.executable, "Ours.speed", size, workload, run_dir)
                seconds, megabytes = ask(sys.executable, "Ours.reopen", run_dir)
            print(
                f"| {workload} | {size:,} | {theirs:.2f} | {ours:.3f} | {theirs / ours:.1f}x "
                f"| {cpu:.3f} ({clock:.2f}) | {seconds:.2f} s, {megabytes:.0f} MB |",
                flush=True,
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--peers", metavar="PYTHON", help="an interpreter that has openevolve")
    parser.add_argument("--sizes", type=int, nargs="*", default=[1000, 10_000])
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--job", type=json.loads, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.job:
        side, name = options.job[0].split(".")
        print(json.dumps(getattr(globals()[side], name)(*options.job[1:])))
        return 0
    if not options.peers:
        parser.error("give --peers PYTHON")
    differences = agreement(options.peers)
    speed(options.peers, options.sizes, options.repeats)
    return int(differences > 0)


if __name__ == "__main__":
    sys.exit(main())
