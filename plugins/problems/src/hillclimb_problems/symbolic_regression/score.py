"""Compare the predictions that run.py wrote with the measurements."""

import json
import math
import os
import sys
from pathlib import Path

here = Path(__file__).parent
split = os.environ.get("HILLCLIMB_SPLIT", "validation")
values = list(map(float, (here / "private" / f"{split}.csv").read_text().split()[1:]))
rows = (here / ("holdout" if split == "holdout" else "data") / "inputs.csv").read_text().split()[1:]

try:
    predictions = json.loads(Path("answer.json").read_bytes())
    errors = [prediction - value for prediction, value in zip(predictions, values, strict=True)]
except (OSError, ValueError, TypeError, OverflowError):
    sys.exit(f"the solution left no list of {len(values)} predictions")
for row, prediction in zip(rows, predictions, strict=True):
    if not abs(prediction) < 1e100:
        sys.exit(f"model({row}) is {prediction}, not a finite number of usable size")


def root_mean_square(numbers):
    return math.hypot(*numbers) / math.sqrt(len(numbers))


mean = math.fsum(values) / len(values)
spread = root_mean_square([value - mean for value in values])
octants = {}
for row, error in zip(rows, errors, strict=True):
    signs = ("-" if cell.startswith("-") else "+" for cell in row.split(","))
    octants.setdefault("x{}y{}z{}".format(*signs), []).append(error)
octants = dict(sorted(octants.items()))

result = {
    "score": root_mean_square(errors) / spread,
    "bias": math.fsum(errors) / len(errors),
    "worst_error": max(map(abs, errors)),
    "instances": {name: root_mean_square(part) / spread for name, part in octants.items()},
    "feedback": "Mean of prediction minus measurement, by the signs of the inputs: "
    + ", ".join(f"{name} {sum(part) / len(part):+.2f}" for name, part in octants.items()),
}
Path(os.environ["HILLCLIMB_RESULT"]).write_text(json.dumps(result))
