"""No sandbox, for `sandbox: false`. Limits still hold."""

from contextlib import ExitStack

from hillclimb.sandbox.backends.base import Program, Sandbox, Streams, spawn
from hillclimb.sandbox.job import Job


class Unconfined(Sandbox):
    name = "none"
    blocks_signals = False

    def start(self, job: Job, streams: Streams, cleanup: ExitStack) -> Program:
        return Program(*spawn(job, job.argv, streams))
