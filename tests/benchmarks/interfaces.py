"""The tables of the speed benchmark that go through each feature, on small and large inputs."""

import re
import subprocess
import time
from collections import defaultdict
from statistics import median
from urllib.request import ProxyHandler, build_opener

from bench import READERS, US
from measuring import call, start, table, typical
from workloads import ATTEMPTS, DIMENSIONS, SIZES

RUN_SIZES = (100, 10_000, 100_000)
OTHER_SELECTORS = ("adaptive", "epsilon-greedy", "pareto", "puct", "weighted")
COMMANDS = [
    "--help",
    "run --help",
    "show --help",
    "problems",
    "init mine",
    "verify circle-packing",
    "run circle-packing --attempts 1",
    "run circle-packing --attempts 20",
    "compare circle-packing --selectors best,map-elites --seeds 2 --attempts 5",
    "plugins",
    "plugins show map-elites",
    "plugins new mine",
    "plugins check best",
]
# Attempts to make, copies of a program in the file that changes, and files that do not change.
SOLUTIONS = {
    "a file of 2 KB": (ATTEMPTS, 1, 0),
    "a file of 200 KB": (20, 100, 0),
    "a file of 4 MB": (8, 2000, 0),
    "a folder of 20 files of 2 KB": (20, 1, 19),
    "a folder of 1,000 files of 2 KB": (12, 1, 999),
}
STATEMENTS = ["pass", "import hillclimb", "import hillclimb; hillclimb.Search().ask()"]


def selectors(bench):
    workloads = ("random scores", "tied scores", "a rising score")
    cases = [(name, workload, SIZES) for name in ("best", "Oldest") for workload in workloads]
    cases += [("map-elites", "random scores", SIZES)]
    cases += [(name, "random scores", SIZES[:-1]) for name in OTHER_SELECTORS]

    def row(name, workload, sizes):
        timed = bench.rounds(name, workload, sizes)
        cells = (f"{1000 * timed[size]:.0f}" if size in timed else "" for size in SIZES)
        return f"`{name}`", workload, *cells, f"{timed[10_000] / timed[100]:.1f}x"

    table(
        "`ask` plus `tell` in memory, in microseconds of CPU",
        ["selector", "candidates have", *(f"{size:,}" for size in SIZES), "10,000 against 100"],
        (row(*case) for case in cases),
    )


def map_elites(bench):
    def rows():
        for workload in ("random scores", *DIMENSIONS):
            timed = bench.elites(workload)
            on_disk = call(US, "ours.rounds", "map-elites", list(timed), workload, "run")
            for (size, (theirs, ours)), (cpu, clock) in zip(timed.items(), on_disk, strict=True):
                figures = f"{theirs:.2f}", f"{ours:.3f}", f"{theirs / ours:.1f}x"
                yield workload, f"{size:,}", *figures, f"{cpu:.2f} ({clock:.2f})"

    columns = ["OpenEvolve", "ours in memory", "ratio", "with a run folder (on the clock)"]
    title = "A round of `map-elites`, in milliseconds of CPU"
    table(title, ["candidates have", "candidates", *columns], rows())


def commands(bench):
    def row(name, cost):
        return name, f"{cost.seconds:.2f}", f"{cost.cpu_seconds:.2f}"

    def rows():
        for line in COMMANDS:
            yield row(f"`hillclimb {line}`", bench.command(*line.split()))
        for code in STATEMENTS:
            yield row(f'`python -c "{code}"`', typical([US, "-c", code], bench.folder(), 5))

    table("Commands and calls, each in a new process", ["job", "seconds", "of CPU"], rows())


def steering(bench):
    run_dir = bench.folder() / "run"
    call(US, "ours.outside_run", run_dir, 1000)
    seconds = defaultdict(list)

    def timed(name, *arguments):
        seconds[name].append(bench.command(name, run_dir, *arguments).seconds)

    for number in range(1001, 1008):
        timed("ask")
        (run_dir / f"steps/c{number}/solution.py").write_text(f"# 0.0{number}\n")
        timed("tell", f"c{number}")
        timed("hint", "A hint.")
        timed("prune", f"c{number - 500}")
    rows = ((f"`{name}`", f"{median(times):.2f}") for name, times in seconds.items())
    table("On a run of 1,000 candidates, each in a new process", ["command", "seconds"], rows)


def solutions(bench):
    table(
        "The harness's time for an attempt of `climb`, sandbox on",
        ["solution", "milliseconds"],
        (
            (size, f"{call(US, 'ours.attempts', count, 0, *shape):.0f}")
            for size, (count, *shape) in SOLUTIONS.items()
        ),
    )


def runs(bench):
    def on_run(name, *arguments):
        return lambda size: bench.command(name, bench.run(size), *arguments)

    def opening(size):
        return call(US, "ours.respond", bench.reading("report", size)[1] / "report.html")

    jobs = {f"`{name}`": lambda size, name=name: bench.reading(name, size)[0] for name in READERS}
    jobs |= {
        "`show RUN c050`": on_run("show", "c050"),
        "`show --next`": on_run("show", "--next"),
        "`export --format csv`": on_run("export", "--format", "csv"),
        "`best`": on_run("best", "--to", "best"),
        "`Search.open` and `ask`": bench.reopening,
        "`watch`, until its page and data are served": lambda size: serving(
            bench.run(size), bench.folder()
        ),
        "the report in Chromium, until a click has opened a candidate": opening,
    }
    table(
        "Runs of `map-elites` by their number of candidates, each in a new process",
        ["job", *(f"{size:,}" for size in RUN_SIZES)],
        ([name, *map(measure, RUN_SIZES)] for name, measure in jobs.items()),
    )


def serving(run_dir, folder):
    began = time.perf_counter()
    command = [US, "-m", "hillclimb", "watch", run_dir]
    with start(command, folder, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = re.search(r"http://\S+", server.stdout.readline())[0]
            for part in ("", "data"):
                with build_opener(ProxyHandler({})).open(url + part) as answer:
                    answer.read()
            return f"{time.perf_counter() - began:.2f} s"
        finally:
            server.terminate()
