"""How far `mutate` gets at the default budget, on the bundled problems and on five others.

    python tests/benchmarks/bundled.py [--seeds 5] [PROBLEM ...]

Of the five others, only `tin-can` had any influence on `mutate`.
The exit status is 1 if a problem beats its baseline in fewer than four seeds of five.
"""

import argparse
import sys
import tempfile
from pathlib import Path
from statistics import median
from textwrap import dedent

from hillclimb import climb

BUNDLED = ("bin-packing", "circle-packing", "job-scheduling", "symbolic-regression")
VERIFIER = '#!/bin/sh\nexec "$HILLCLIMB_PYTHON" -S problem/check.py > "$HILLCLIMB_RESULT"\n'
PREAMBLE = "import math, os, random, runpy, sys\nSOLUTION = os.environ['HILLCLIMB_SOLUTION']\n"

# Each has the rest of its problem.yaml, its baseline's files, and a program that prints the score.
UNSEEN = {
    "cache-eviction": (
        "metric: hit rate\nhigher_is_better: true\nbaseline: start.py",
        {"start.py": "def keep(age, hits, size):\n    return -age\n"},
        """
        keep = runpy.run_path(SOLUTION)["keep"]
        rng = random.Random(1)
        sizes = [rng.randint(1, 20) for _ in range(300)]
        trace = rng.choices(range(300), [1 / (rank + 3) for rank in range(300)], k=1500)
        last, hits, held, found = {}, {}, [], 0
        for now, key in enumerate(trace):
            found += key in held
            last[key], hits[key] = now, hits.get(key, 0) + 1
            held += [key] * (key not in held)
            while sum(sizes[k] for k in held) > 250:
                held.remove(min(held, key=lambda k: float(keep(now - last[k], hits[k], sizes[k]))))
        print(found / len(trace))
        """,
    ),
    "controller": (
        "metric: tracking error\nhigher_is_better: false\nbaseline: start.py",
        {
            "start.py": """
            class Controller:
                def __init__(self, kp=1.0, ki=0.0, kd=0.0):
                    self.kp, self.ki, self.kd = kp, ki, kd
                    self.total = 0.0
                    self.last = 0.0

                def step(self, error, dt):
                    self.total += error * dt
                    change = (error - self.last) / dt
                    self.last = error
                    return self.kp * error + self.ki * self.total + self.kd * change
            """
        },
        """
        controller = runpy.run_path(SOLUTION)["Controller"]()
        position = speed = cost = 0.0
        for tick in range(600):
            error = (1.0 if tick < 300 else -0.5) - position
            force = max(-8.0, min(8.0, float(controller.step(error, 0.02))))
            speed += (force - 0.6 * speed - 2 * position - 1) * 0.02
            position += speed * 0.02
            cost += (abs(error) + 0.002 * force**2) * 0.02
        print(cost)
        """,
    ),
    "tin-can": (
        "metric: area\nhigher_is_better: false\nbaseline: start.py",
        {
            "start.py": """
            def main():
                radius = 3
                height = 50
                print(radius, height)


            if __name__ == "__main__":
                main()
            """
        },
        """
        radius, height = map(float, os.popen(f"'{sys.executable}' -S '{SOLUTION}'").read().split())
        if radius <= 0 or math.pi * radius**2 * height < 1000:
            sys.exit("the can holds less than a litre")
        print(2 * math.pi * radius * (radius + height))
        """,
    ),
    "colouring": (
        "metric: colours\nhigher_is_better: false\nbaseline: start.py",
        {
            "start.py": """
            def colour(neighbours):
                colours = {}
                for node in range(len(neighbours)):
                    taken = {colours[other] for other in neighbours[node] if other in colours}
                    choice = 0
                    while choice in taken:
                        choice += 1
                    colours[node] = choice
                return colours
            """
        },
        """
        colour = runpy.run_path(SOLUTION)["colour"]
        rng, total = random.Random(2), 0
        for _ in range(10):
            edges = [(a, b) for a in range(50) for b in range(a) if rng.random() < 0.3]
            neighbours = [[a + b - n for a, b in edges if n in (a, b)] for n in range(50)]
            colours = colour(neighbours)
            if any(colours[a] == colours[b] for a, b in edges):
                sys.exit("two neighbours share a colour")
            total += len({colours[node] for node in range(50)})
        print(total)
        """,
    ),
    "forecast-folder": (
        "metric: mean error\nhigher_is_better: false\nsolution: src/\nbaseline: start",
        {
            "start/settings.py": "SMOOTHING = 0.2\nSEASON = 5\nSEASON_WEIGHT = 0.1\n",
            "start/model.py": """
            from settings import SEASON, SEASON_WEIGHT, SMOOTHING


            def forecast(history):
                level = history[0]
                for value in history[-20:]:
                    level += SMOOTHING * (value - level)
                return (1 - SEASON_WEIGHT) * level + SEASON_WEIGHT * history[-SEASON]
            """,
        },
        """
        sys.path.insert(0, SOLUTION)
        from model import forecast
        rng = random.Random(3)
        series = [20 + t / 9 + 4 * math.sin(2 * math.pi * t / 7) + rng.gauss(0, 0.5)
                  for t in range(200)]
        print(sum(abs(forecast(series[:t]) - series[t]) for t in range(40, 200)) / 160)
        """,
    ),
}


def write_problem(folder, keys, baseline, check):
    files = {name: dedent(text).lstrip() for name, text in baseline.items()}
    files["problem.yaml"] = f"{keys}\ntime_limit_s: 3\n"
    files["check.py"] = PREAMBLE + dedent(check)
    files["verifier.sh"] = VERIFIER
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    (folder / "verifier.sh").chmod(0o755)
    return folder


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("problems", nargs="*", default=[*BUNDLED, *UNSEEN])
    parser.add_argument("--seeds", type=int, default=5)
    options = parser.parse_args()

    print("| problem | baseline | best, by seed | median | holdout | seeds ahead | seconds |")
    print("|---|---|---|---|---|---|---|")
    all_hold = True
    for name in options.problems:
        with tempfile.TemporaryDirectory() as scratch:
            root = Path(scratch)
            problem = write_problem(root / name, *UNSEEN[name]) if name in UNSEEN else name
            results = [
                climb(problem, seed=seed, run_dir=root / f"seed-{seed}")
                for seed in range(options.seeds)
            ]
            ahead = sum(result.best.fitness > result.history[0].fitness for result in results)
            seconds = median(result.history[-1].seconds for result in results)
        scores = [result.best_score for result in results]
        holdout = [r.best_holdout_score for r in results if r.best_holdout_score is not None]
        cells = [
            name,
            f"{results[0].baseline_score:.4g}",
            ", ".join(f"{score:.4g}" for score in scores),
            f"{median(scores):.4g}",
            f"{median(holdout):.4g}" if holdout else "",
            f"{ahead} of {options.seeds}",
            f"{seconds:.0f}",
        ]
        print("|", " | ".join(cells), "|", flush=True)
        all_hold &= ahead >= 0.8 * options.seeds
    return not all_hold


if __name__ == "__main__":
    sys.exit(main())
