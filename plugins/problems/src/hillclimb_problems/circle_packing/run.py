"""Write down the circles that the solution returns."""

import json
import os
import runpy
from pathlib import Path

circles = runpy.run_path(os.environ["HILLCLIMB_SOLUTION"])["pack"]()
Path("answer.json").write_text(json.dumps([list(map(float, circle)) for circle in circles]))
