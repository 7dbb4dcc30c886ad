"""Step 1: run the candidate, and leave its answer in the working folder."""

import json
import os
import runpy
from pathlib import Path

approximate = runpy.run_path(os.environ["HILLCLIMB_SOLUTION"])["approximate"]
Path("answer.json").write_text(json.dumps([float(approximate(n / 100)) for n in range(101)]))
