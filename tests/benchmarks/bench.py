"""What the parts of the speed benchmark share: interpreters, inputs, and figures taken once."""

# ruff: noqa: B019 (there is one Bench, and it lives as long as the process)

import shutil
import sys
import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from statistics import median

from measuring import call, job, typical

US = sys.executable
READERS = {
    "show": [],
    "export": [],
    "report": ["-o", "report.html"],
    "resume": ["--agent", "command", "--set", "agent_params.command=echo '# 0.5' > solution.py"],
}


@dataclass(frozen=True)
class Bench:
    scratch: Path
    home: Path  # of the simulated runs
    hillclimb: str | None
    openevolve: str | None

    def folder(self):
        return Path(tempfile.mkdtemp(dir=self.scratch))

    def run(self, size):
        """A simulated `map-elites` run, with 2 KB of code and a prompt for each candidate."""
        run_dir = self.home / f"run-{size}"
        if not run_dir.exists():
            call(US, "ours.simulate", run_dir, size)
        return run_dir

    def copy(self, size):
        """The run's journal in a new folder, for what adds to it."""
        folder = self.folder()
        shutil.copy(self.run(size) / "journal.jsonl", folder)
        return folder

    def command(self, *arguments, repeats=1, folder=None):
        return typical([US, "-m", "hillclimb", *arguments], folder or self.folder(), repeats)

    @cache
    def reading(self, name, size):
        """The cost of a command on a run, and the folder it ran in. `resume` makes one attempt."""
        folder, arguments = self.folder(), [name, self.run(size), *READERS[name]]
        if name == "resume":
            arguments = [name, self.copy(size), *READERS[name], "--attempts", size + 1]
        repeats = 3 if size <= 10_000 and name != "resume" else 1
        return self.command(*arguments, repeats=repeats, folder=folder), folder

    @cache
    def reopening(self, size):
        command = job(US, "ours.reopen", self.copy(size))
        return typical(command, self.folder(), 3 if size <= 10_000 else 1)

    @cache
    def rounds(self, selector, workload, sizes):
        """Milliseconds of CPU for `ask` plus `tell` in memory, by size."""
        timed = call(US, "ours.rounds", selector, sizes, workload)
        return {size: cpu for size, (cpu, _) in zip(sizes, timed, strict=True)}

    @cache
    def elites(self, workload):
        """By size: OpenEvolve's milliseconds of CPU for a round, and ours, each a median of 3."""
        sizes = (1000, 10_000)
        jobs = [(self.openevolve, "peers.openevolve_rounds"), (US, "ours.rounds", "map-elites")]
        repeats = [[call(*side, sizes, workload) for side in jobs] for _ in range(3)]
        return {
            size: [median(repeat[side][place][0] for repeat in repeats) for side in range(2)]
            for place, size in enumerate(sizes)
        }
