"""Check the products that run.py recorded, and report the time that they took."""

import hashlib
import json
import os
import statistics
import sys
from pathlib import Path

import numpy as np
from cases import TIMED_SIZE, draw_pairs

try:
    answer = json.loads(Path("answer.json").read_bytes())
    runs = [
        (pair, float(seconds), digest)
        for pair, (seconds, digest) in zip(draw_pairs(answer["seed"]), answer["runs"], strict=True)
    ]
except (OSError, ValueError, TypeError, KeyError):
    sys.exit("the run left no complete record")

timings = []
for pair, seconds, digest in runs:
    a, b = pair.astype(np.float64)  # exact at these sizes, and far faster than whole numbers
    if hashlib.sha256((a @ b).astype(np.int32).tobytes()).hexdigest() != digest:
        sys.exit(f"the product is wrong at size {len(a)}")
    if len(a) == TIMED_SIZE:
        timings.append(1000 * seconds)

result = {
    "score": statistics.median(timings),
    "fastest_ms": min(timings),
    "slowest_ms": max(timings),
}
Path(os.environ["HILLCLIMB_RESULT"]).write_text(json.dumps(result))
