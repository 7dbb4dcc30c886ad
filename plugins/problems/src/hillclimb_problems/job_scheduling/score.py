"""Check the orders that run.py wrote, and add up what the late jobs cost."""

import json
import math
import os
import sys
from pathlib import Path

job_sets = json.loads((Path(__file__).parent / "data" / "jobs.json").read_bytes())
try:
    answer = json.loads(Path("answer.json").read_bytes())
    orders = {name: [int(index) for index in answer[name]] for name in job_sets}
except (OSError, ValueError, TypeError, KeyError, OverflowError):
    sys.exit("the solution left no order for each set of jobs")

costs, delays = {}, []
for name, jobs in job_sets.items():
    if sorted(orders[name]) != list(range(len(jobs))):
        sys.exit(f"the order for {name} must hold each index from 0 to {len(jobs) - 1} once")
    now = cost = 0
    for index in orders[name]:
        duration, due, weight = jobs[index]
        now += duration
        delays.append(max(0, now - due))
        cost += weight * delays[-1]
    costs[name] = cost / len(jobs)

result = {
    "score": math.fsum(costs.values()) / len(costs),
    "late_share": sum(delay > 0 for delay in delays) / len(delays),
    "longest_delay": max(delays),
    "instances": costs,
}
Path(os.environ["HILLCLIMB_RESULT"]).write_text(json.dumps(result))
