"""`map-elites` beside OpenEvolve 0.4.1: do they agree on every cell's owner?

    python tests/benchmarks/map_elites.py --peers PYTHON

PYTHON is an interpreter that has `openevolve==0.4.1`. This file runs its own OpenEvolve half there,
on the same seeded candidates. The exit status is 1 if any cell's owner differs.
"""

import argparse
import os
import random
import sys

from measuring import call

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


def agreement(peers):
    print("| settings | owners compared | differences |\n|---|---|---|")
    differences = 0
    for grid in GRIDS:
        compared = differing = 0
        for seed in range(2):
            theirs = call(peers, "map_elites.OpenEvolve.owners", grid, seed)
            ours = call(sys.executable, "map_elites.Ours.owners", grid, seed)
            for one, other in zip(ours, theirs, strict=True):
                compared += len(one | other)
                differing += sum(one.get(cell) != other.get(cell) for cell in one | other)
        print(f"| {grid} | {compared:,} | {differing} |", flush=True)
        differences += differing
    return differences


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--peers", metavar="PYTHON", required=True, type=os.path.abspath)
    return int(agreement(parser.parse_args().peers) > 0)


if __name__ == "__main__":
    sys.exit(main())
