"""Check the circles that run.py wrote, and add up their radii."""

import json
import math
import os
import sys
from itertools import combinations
from pathlib import Path

COUNT = 26
TOLERANCE = 1e-12  # rounding only: too little to buy a digit of the record
TOUCHING = 1e-6

try:
    answer = json.loads(Path("answer.json").read_bytes())
    circles = [(float(x), float(y), float(radius)) for x, y, radius in answer]
except (OSError, ValueError, TypeError, OverflowError):
    sys.exit("pack() must return a list of (x, y, radius)")
if len(circles) != COUNT:
    sys.exit(f"pack() returned {len(circles)} circles, not {COUNT}")

contacts = [0] * COUNT
for index, (x, y, radius) in enumerate(circles):
    if not all(map(math.isfinite, (x, y, radius))) or radius < -TOLERANCE:
        sys.exit(f"circle {index} is not finite or has a negative radius: {x}, {y}, {radius}")
    gaps = [side - radius for side in (x, y, 1 - x, 1 - y)]
    if min(gaps) < -TOLERANCE:
        sys.exit(f"circle {index} leaves the square by {-min(gaps):.3g}")
    contacts[index] += sum(gap < TOUCHING for gap in gaps)
for (i, a), (j, b) in combinations(enumerate(circles), 2):
    gap = math.dist(a[:2], b[:2]) - a[2] - b[2]
    if gap < -TOLERANCE:
        sys.exit(f"circles {i} and {j} overlap by {-gap:.3g}")
    contacts[i] += gap < TOUCHING
    contacts[j] += gap < TOUCHING

radii = [radius for _, _, radius in circles]
loose = sum(count < 3 for count in contacts)
result = {
    "score": math.fsum(radii),
    "smallest_radius": min(radii),
    "largest_radius": max(radii),
    "covered_area": math.pi * math.fsum(radius**2 for radius in radii),
    "loose_circles": loose,
    "feedback": f"{loose} circles touch fewer than three circles or sides.",
}
Path(os.environ["HILLCLIMB_RESULT"]).write_text(json.dumps(result))
