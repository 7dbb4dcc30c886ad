"""Step 2: check the answer, and write the result. A non-zero exit fails the candidate."""

import ast
import json
import math
import os
import sys
from pathlib import Path

source = ast.parse(Path(os.environ["HILLCLIMB_SOLUTION"]).read_bytes())
if any(isinstance(node, ast.Import | ast.ImportFrom) for node in ast.walk(source)):
    sys.exit("The solution may not import anything.")

answer = json.loads(Path("answer.json").read_text())
errors = [abs(value - math.exp(n / 100)) for n, value in enumerate(answer)]
if len(errors) != 101 or not all(map(math.isfinite, errors)):
    sys.exit("The answer must be 101 finite numbers.")

result = {
    "score": max(errors),
    "mean_error": sum(errors) / len(errors),  # any other number is a metric
    "feedback": f"The error is largest at x = {errors.index(max(errors)) / 100}.",  # for the agent
}
Path(os.environ["HILLCLIMB_RESULT"]).write_text(json.dumps(result))
