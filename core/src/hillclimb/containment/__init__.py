"""Run a program within limits and a sandbox, and leave no process of it behind."""

from hillclimb.containment.environment import allowed_environment
from hillclimb.containment.process import find_sandbox, run_process
from hillclimb.containment.terms import Access, Finished, Limits

__all__ = ["Access", "Finished", "Limits", "allowed_environment", "find_sandbox", "run_process"]
