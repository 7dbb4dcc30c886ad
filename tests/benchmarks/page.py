"""Time, memory and size of `show`, `export` and `report`, and how soon the page responds.

    python tests/benchmarks/page.py [--sizes 10000 100000] [--keep DIR]

The runs are simulated: 2 KB of code and a prompt for each candidate. `edited` code differs from its
parent's in two lines; `random` code shares nothing, and is the worst case for the file's size.
"""

import argparse
import os
import random
import shutil
import string
import subprocess
import sys
import tempfile
import time
from multiprocessing import Process
from pathlib import Path

from playwright.sync_api import sync_playwright

WORDS = ["slack", "size", "room", "weight", "gap", "load", "spare", "score", "fit", "waste"]


def statement(rng):
    a, b, c = rng.sample(WORDS, 3)
    return f"    {a} = {rng.uniform(0, 9):.3f} * {b} + {c} ** {rng.uniform(0, 3):.2f}\n"


def simulate(folder, size, kind="edited", selector="map-elites", seed=0):
    from hillclimb import Search
    from hillclimb.history.layout import RunFolder

    rng = random.Random(seed)
    RunFolder(folder).prompt("c001").parent.mkdir(parents=True)
    with Search(selector, attempts=size, seed=seed, run_dir=folder) as search:
        start = search.add("def priority():\n" + "".join(statement(rng) for _ in range(51)), 0.5)
        levels = {None: 0.5, start.candidate_id: 0.5}
        while step := search.ask():
            before = search.journal.get(step.parent_id).code if step.parent_id else start.code
            if kind == "random":
                code = "".join(rng.choices(string.ascii_letters + string.digits + "  \n", k=2048))
            else:
                lines = before.splitlines(keepends=True)
                for _ in range(2):
                    lines[rng.randrange(1, len(lines))] = statement(rng)
                code = "".join(lines)
            level = levels[step.parent_id]
            level += (1 - level) * rng.gauss(-0.03, 0.05) - (rng.random() < 0.02) * rng.random()
            levels[step.candidate_id] = level
            error = "ZeroDivisionError: division by zero" if rng.random() < 0.12 else None
            RunFolder(folder).prompt(step.candidate_id).write_text(f"Improve this.\n\n{before}")
            metrics = {"runtime_ms": rng.uniform(1, 50)}
            search.tell(step, code, level, error=error, metrics=metrics, cost_usd=rng.random() / 50)


def measure(*args):
    began = time.perf_counter()
    command = [sys.executable, "-m", "hillclimb", *map(str, args)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, command
    wall, cpu = time.perf_counter() - began, usage.ru_utime + usage.ru_stime
    return f"{wall:.2f} s ({cpu:.2f} s of CPU), {usage.ru_maxrss / 1024:.0f} MB"


def respond(file):
    """From opening until everything is drawn and a click has opened a candidate's diff."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        devtools = page.context.new_cdp_session(page)
        devtools.send("Performance.enable", {"timeDomain": "threadTicks"})
        began = time.perf_counter()
        page.goto(file.as_uri())
        page.wait_for_selector("body[data-drawn]")
        link = page.locator("#candidates a").nth(4)
        link.click()
        page.wait_for_selector(f"#inspector h2:has-text('{link.inner_text()}')")
        wall = time.perf_counter() - began
        metrics = {
            m["name"]: m["value"] for m in devtools.send("Performance.getMetrics")["metrics"]
        }
        return f"{wall:.2f} s ({metrics['TaskDuration']:.2f} s of the page's CPU)"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[10_000, 100_000])
    parser.add_argument("--keep", type=Path, help="keep the runs here, and reuse them")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        home = (options.keep or Path(scratch)).absolute()
        for size, kind in [*((n, "edited") for n in options.sizes), (options.sizes[0], "random")]:
            run, file = home / f"{kind}-{size}", home / f"{kind}-{size}.html"
            if not run.exists():  # in a process of its own, or its memory would count as theirs
                maker = Process(target=simulate, args=(run, size, kind))
                maker.start()
                maker.join()
            print(f"{size:,} candidates, {kind} code")
            print("  show    ", measure("show", run))
            print("  export  ", measure("export", run))
            print("  report  ", measure("report", run, "-o", file))
            print(f"  file     {file.stat().st_size / 1e6:.1f} MB")
            print("  responds", respond(file), flush=True)


if __name__ == "__main__":
    main()
