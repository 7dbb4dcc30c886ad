"""Write down the order that the solution gives each set of jobs."""

import json
import operator
import os
import runpy
from pathlib import Path

job_sets = json.loads((Path(__file__).parent / "data" / "jobs.json").read_bytes())
schedule = runpy.run_path(os.environ["HILLCLIMB_SOLUTION"])["schedule"]
orders = {
    name: [operator.index(index) for index in schedule([tuple(job) for job in jobs])]
    for name, jobs in job_sets.items()
}
Path("answer.json").write_text(json.dumps(orders))
