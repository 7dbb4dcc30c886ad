"""Write down the solution's priority for every item size and every room that holds it.

The solution never meets a stream of items, so it cannot look ahead: it is online by construction.
"""

import json
import os
import runpy
from pathlib import Path

priority = runpy.run_path(os.environ["HILLCLIMB_SOLUTION"])["priority"]
table = [[float(priority(item, room)) for room in range(item, 101)] for item in range(1, 101)]
Path("answer.json").write_text(json.dumps(table))
