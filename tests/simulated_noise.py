"""Searches on a simulated verifier, with the real comparison and the real journal."""

import math
import random
from types import SimpleNamespace

from hillclimb import Search
from hillclimb.runner.comparison import Comparison
from hillclimb.sdk import Measurement, Verdict

# Each takes a true gain in standard deviations, the number of the verifier's run, and a generator.
NOISES = {
    "fine": lambda gain, run, rng: 100 + gain + rng.gauss(0, 1),
    "coarse": lambda gain, run, rng: round(100 + gain + rng.gauss(0, 1)),
    "count": lambda gain, run, rng: 100 + round(0.3 * gain) + (rng.random() < 0.1),
    "falling": lambda gain, run, rng: 100 + gain + rng.gauss(0, 1) - run / 20,
    "rising": lambda gain, run, rng: 100 + gain + rng.gauss(0, 1) + run / 20,
    "waves": lambda gain, run, rng: 100 + gain + rng.gauss(0, 1) + 3 * math.sin(run / 30),
    "steps": lambda gain, run, rng: 100 + gain + rng.gauss(0, 1) - 20 * (run // 77 % 2),
    "slips": lambda gain, run, rng: 100 + gain + rng.gauss(0, 1) - 30 * (rng.random() < 0.05),
}


def finish(coroutine):
    try:
        coroutine.send(None)
    except StopIteration as end:
        return end.value
    raise AssertionError("it waited, with nothing to wait for")


class Simulation:
    """It stands in for the verifier, the workers and the scheduler. A solution is its true gain."""

    def __init__(self, noise, seed=0, *, sign=1, timing=False, run_dir=None):
        self.noise, self.sign, self.rng = noise, sign, random.Random(seed)
        self.runs = []  # of the verifier: each one's gain and replicate
        self.search = Search(higher_is_better=sign > 0, attempts=10_000, run_dir=run_dir)
        self.verifier, self.run_alone = self, False
        self.config = SimpleNamespace(remeasure=True)
        spec = SimpleNamespace(run_alone=timing, holdout=False)
        self.problem = SimpleNamespace(spec=spec, pin=None)
        self.reopen()

    def reopen(self, *, searching=True):
        """As a new process would."""
        self.comparison = Comparison(self.search, self, self)
        finish(self.comparison.prepare(searching=searching))

    def attempt(self, *gains):
        """The first of all is the baseline. Returns the last candidate."""
        for gain in gains:
            files = {"gain": repr(gain)}
            judgement = finish(self.comparison.judge(files))
            score, repeats = judgement.measurement.score, judgement.measurements
            if self.search.run.baseline:
                told = {"measurements": repeats, "promote": judgement.promoted}
                candidate = self.search.tell(self.search.ask(), files, score, **told)
            else:
                candidate = self.search.add(files, score, measurements=repeats)
        return candidate

    def verdict(self):
        finish(self.comparison.final_figures())
        return Verdict.of(self.search.run)

    @property
    def best(self):
        return self.search.best.position

    def measure(self, files, replicate, split):
        self.runs.append((gain := float(files["gain"]), replicate))
        score = self.noise(gain, len(self.runs), self.rng)
        return Measurement(error="It crashed.") if score is None else Measurement(score)

    def slots(self):
        return 1

    async def run(self, job):
        return job.run(self)
