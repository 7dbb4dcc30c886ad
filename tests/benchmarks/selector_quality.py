"""The simulated figures of docs/choosing-a-selector.md.

    python tests/benchmarks/selector_quality.py [table] [limits] [parts] [speed] [real]

Without a name, all but `real`, which runs `mutate` on the bundled problems for half an hour.
`--cache FILE` keeps results between calls; delete it after a change.
"""

import argparse
import json
import tempfile
from pathlib import Path
from random import Random
from statistics import fmean, median
from subprocess import run
from sys import executable
from time import process_time
from unittest.mock import patch

from hillclimb import Search
from hillclimb.sdk import interval, repair_step
from hillclimb_benchmark import table
from hillclimb_benchmark.recorded import Recorded
from hillclimb_benchmark.scaling import LANDSCAPES, Benchmark, Entrant, name
from hillclimb_selectors import adaptive
from hillclimb_selectors.adaptive import Adaptive

ADAPTIVE, BEST = Entrant("adaptive"), Entrant("best")
RIVALS = (BEST, Entrant("best", {"num_drafts": 12}), Entrant("puct"))  # the strongest three
FITTED = [landscape for landscape in LANDSCAPES if issubclass(landscape, Recorded)]
DEVELOPMENT = [landscape for landscape in LANDSCAPES if not landscape.set_aside]
SET_ASIDE = [landscape for landscape in LANDSCAPES if landscape.set_aside]
GROUPS = {"set aside": SET_ASIDE, "development": DEVELOPMENT, "fitted": FITTED}
REAL = ("symbolic-regression", "job-scheduling", "circle-packing", "bin-packing")


def lead(ours, theirs):
    """The mean paired difference, with its 95% interval."""
    differences = [one - other for one, other in zip(ours, theirs, strict=True)]
    return f"{fmean(differences):+.2f} ± {interval(differences)[1] - fmean(differences):.2f}"


def print_table(benchmark):
    for title, group in GROUPS.items():
        print(f"\n## {title}\n")
        print(table.describe(table.figures(benchmark, group, [ADAPTIVE]), [ADAPTIVE]))
        for attempts in table.BUDGETS:
            for one in group:
                pair = (benchmark.scaled(one, entrant, attempts) for entrant in (ADAPTIVE, BEST))
                print(f"adaptive less best at {attempts}, on {name(one)}: {lead(*pair)}")
        half = benchmark.overall(group, ADAPTIVE, 100)
        for rival in RIVALS[:2]:
            ahead = lead(half, benchmark.overall(group, rival, 200))
            print(f"adaptive at 100 less {rival} at 200: {ahead}")


def limits(benchmark):
    for attempts, parallel in ((25, 1), (100, 8), (1000, 1)):
        ours, theirs = (
            benchmark.overall(SET_ASIDE, entrant, attempts, parallel)
            for entrant in (ADAPTIVE, BEST)
        )
        print(f"\n{attempts} attempts, {parallel} in flight: adaptive {fmean(ours):.2f}, ", end="")
        print(f"best {fmean(theirs):.2f}, lead {lead(ours, theirs)}")
        for landscape in SET_ASIDE:
            pair = (benchmark.scaled(landscape, e, attempts, parallel) for e in (ADAPTIVE, BEST))
            print(f"  {name(landscape)}: {lead(*pair)}", flush=True)


def parts(benchmark):
    """What is lost on the development landscapes when one part is taken out."""
    create = Adaptive.create

    def never_stepping_back(params):
        return create(params.model_copy(update={"patience": 1e9}))

    removals = {
        "opening drafts": patch.object(adaptive, "DRAFT_SHARE", 0),
        "stepping back": patch.object(Adaptive, "create", never_stepping_back),
        "repairs": patch.object(Adaptive, "_repair", lambda *_: None),
        "choosing when to repair": patch.object(Adaptive, "_repair", lambda _, s: repair_step(s)),
        "inspirations": patch.object(adaptive, "INSPIRATIONS", 0),
    }
    for part, removal in removals.items():
        without = Benchmark(benchmark.seeds, RIVALS)
        without.results = {k: v for k, v in benchmark.results.items() if "|adaptive|" not in k}
        with removal:
            reached = without.overall(DEVELOPMENT, ADAPTIVE, 100)
        change = lead(reached, benchmark.overall(DEVELOPMENT, ADAPTIVE, 100))
        print(f"without {part}, at 100 attempts: {change}", flush=True)


def speed(_):
    """CPU time of `ask`, when gains go on and when they have long stopped."""
    changes = {"climbing": lambda rng: rng.gauss(-0.7, 1), "stuck": lambda rng: -rng.random() / 1e3}
    for selector in ("adaptive", "epsilon-greedy", "weighted", "puct", "pareto"):
        for kind, change in changes.items():
            rng, costs = Random(0), []
            search = Search(selector, attempts=10_000)
            for _ in range(10_000):
                began = process_time()
                step = search.ask()
                costs.append(1000 * (process_time() - began))
                start = search.journal.get(step.parent_id).val_score if step.parent_id else 0
                search.tell(step, step.candidate_id, start + change(rng))
            early, late = median(costs[100:200]), median(costs[-500:])
            print(f"{selector}, {kind}: {early:.2f} ms at 200, {late:.2f} ms at 10,000")


def real(_):
    for problem in REAL:
        with tempfile.TemporaryDirectory() as folder:
            command = (
                f"-m hillclimb compare {problem} --selectors best,adaptive --seeds 8 --run-dir"
            )
            run([executable, *command.split(), f"{folder}/runs"], check=True)


def main():
    jobs = {"table": print_table} | {job.__name__: job for job in (limits, parts, speed, real)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", default=list(jobs)[:-1])
    parser.add_argument("--seeds", type=int, default=32)
    parser.add_argument("--cache", type=Path)
    options = parser.parse_args()
    benchmark = Benchmark(options.seeds, RIVALS)
    if options.cache and options.cache.exists():
        benchmark.results = json.loads(options.cache.read_text())
    for job in options.jobs:
        jobs[job](benchmark)
        if options.cache:
            options.cache.write_text(json.dumps(benchmark.results))


if __name__ == "__main__":
    main()
