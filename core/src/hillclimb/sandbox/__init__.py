"""Run a program within limits and a sandbox, and leave no process of it behind.

`process` makes a `job` with `rules` on paths, and hands it to a `supervisor` from the `pool`. That
is a process of its own, which outlives a killed search just long enough to clean up. It starts the
program under one of the `backends`, holds it to its `limits` and ends its process `tree`.
"""

from hillclimb.sandbox.choice import LAST_RESORTS, SandboxStatus, check_sandboxes, find_sandbox
from hillclimb.sandbox.environment import allowed_environment
from hillclimb.sandbox.folders import discard_folder, private_temp_folder
from hillclimb.sandbox.pool import supervisors
from hillclimb.sandbox.process import run_process
from hillclimb.sandbox.types import Access, Limits, ProcessResult

__all__ = [
    "LAST_RESORTS",
    "Access",
    "Limits",
    "ProcessResult",
    "SandboxStatus",
    "allowed_environment",
    "check_sandboxes",
    "discard_folder",
    "find_sandbox",
    "private_temp_folder",
    "run_process",
    "supervisors",
]
