"""Run a program within limits and a sandbox, and leave no process of it behind.

`process` turns an `Access` into `rules` and hands the job to a `warden` from the `pool`, a process
that outlives a killed search just long enough to clean up. There `watch` starts the program under
`bubblewrap` or `landlock`, holds it to its limits and ends its `tree`.
"""

from hillclimb.sandbox.environment import allowed_environment
from hillclimb.sandbox.process import find_sandbox, run_process
from hillclimb.sandbox.terms import Access, Limits, ProcessResult
from hillclimb.sandbox.watch import discard_folder

__all__ = [
    "Access",
    "Limits",
    "ProcessResult",
    "allowed_environment",
    "discard_folder",
    "find_sandbox",
    "run_process",
]
