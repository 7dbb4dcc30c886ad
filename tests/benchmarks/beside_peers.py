"""The jobs that a peer does too, each measured for us and for the fastest peer."""

import os
import time
from contextlib import suppress
from pathlib import Path
from statistics import median

import psutil
from bench import US
from measuring import call, cost, job, typical
from workloads import ATTEMPTS, SIZES

MB = 2**20
PRINTED_MB = 500


def times(ratio):
    return f"{ratio:,.0f}x" if ratio >= 100 else f"{ratio:.1f}x"


def race(name, peer, theirs, ours):
    """Both figures are in milliseconds."""
    theirs_ms, ours_ms = (f"{ms:,.0f} ms" if ms >= 100 else f"{ms:.3g} ms" for ms in (theirs, ours))
    return name, f"{peer} {theirs_ms}", ours_ms, times(theirs / ours)


class BesidePeers:
    def __init__(self, bench):
        self.bench = bench
        self.peer = bench.hillclimb

    def rows(self):
        for part in (self.best, self.elites, self.reopen, self.attempt, self.help, self.loud):
            yield from part()

    def history(self, size):
        folder = self.bench.scratch / f"peer-{size}"
        if not folder.exists():
            call(self.peer, "peers.write_history", folder, size)
        return folder

    def best(self):
        ours = self.bench.rounds("best", "random scores", SIZES)
        for size, repeats in ((1000, 9), (10_000, 1)):
            theirs = call(self.peer, "peers.decide", self.history(size), "greedy", repeats)
            yield race(f"a decision of `best`, {size:,}", "hillclimb", theirs, ours[size])

    def elites(self):
        for workload in ("random scores", "a rising score"):
            theirs, ours = self.bench.elites(workload)[10_000]
            yield race(
                f"a decision of `map-elites`, 10,000, {workload}", "OpenEvolve", theirs, ours
            )

    def reopen(self):
        command = job(self.peer, "peers.decide", self.history(10_000), "openevolve", 1)
        theirs, ours = cost(command, self.bench.folder()), self.bench.reopening(10_000)
        faster, share = theirs.seconds / ours.seconds, ours.megabytes / theirs.megabytes
        yield (
            "a new process opens 10,000 candidates and decides (`map-elites`)",
            f"hillclimb {theirs}",
            ours,
            f"{times(faster)}, in {share:.0%} of the memory",
        )

    def attempt(self):
        jobs = [(self.peer, "peers.attempts"), (US, "ours.attempts")]
        repeats = [[call(*side, ATTEMPTS) for side in jobs] for _ in range(3)]
        theirs, ours = map(median, zip(*repeats, strict=True))
        yield race("the harness's time for an attempt, sandbox on", "hillclimb", theirs, ours)

    def help(self):
        commands = [[Path(python).with_name("hillclimb"), "--help"] for python in (self.peer, US)]
        theirs, ours = (typical(command, self.bench.folder(), 9).seconds for command in commands)
        yield race("`--help`", "hillclimb", 1000 * theirs, 1000 * ours)

    def loud(self):
        theirs = self.peaks(job(self.peer, "peers.attempts", 1, PRINTED_MB))
        ours = self.peaks(job(US, "ours.attempts", 1, PRINTED_MB))
        words = "{:,.0f} MB of memory, {:,.0f} MB of disk"
        yield (
            f"a verifier prints {PRINTED_MB} MB, for the baseline and one attempt",
            "hillclimb " + words.format(*theirs),
            words.format(*ours),
            f"{times(theirs[0] / ours[0])} less memory",
        )

    def peaks(self, command):
        """The most MB in all its processes together, and the most in its folders."""
        folder, memory, disk = self.bench.folder(), [0], [0]

        def watch(pid):
            with suppress(psutil.Error, OSError):  # both come and go meanwhile
                family = [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]
                memory.append(sum(member.memory_full_info().pss for member in family))
                files = (Path(home, name) for home, _, names in os.walk(folder) for name in names)
                disk.append(sum(file.lstat().st_size for file in files))
            time.sleep(0.02)

        largest = cost(command, folder, watch).megabytes
        return max(largest, max(memory) / MB), max(disk) / MB
