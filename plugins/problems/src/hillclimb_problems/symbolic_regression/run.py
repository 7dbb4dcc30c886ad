"""Write down what the solution predicts at each point of this split."""

import json
import os
import runpy
from pathlib import Path

folder = "holdout" if os.environ.get("HILLCLIMB_SPLIT") == "holdout" else "data"
rows = (Path(__file__).parent / folder / "inputs.csv").read_text().split()[1:]
model = runpy.run_path(os.environ["HILLCLIMB_SOLUTION"])["model"]
predictions = [float(model(*map(float, row.split(",")))) for row in rows]
Path("answer.json").write_text(json.dumps(predictions))
