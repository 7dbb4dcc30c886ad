"""The verifier of a problem that was given as a Python function."""

import json
import os
import pickle
from collections.abc import Mapping
from pathlib import Path

function = pickle.loads(Path(__file__).with_name("function.pickle").read_bytes())
result = function(Path(os.environ["HILLCLIMB_SOLUTION"]).read_text("utf-8"))
result = dict(result) if isinstance(result, Mapping) else {"score": result}
text = json.dumps(result, default=lambda value: value.tolist())  # numpy's numbers
Path(os.environ["HILLCLIMB_RESULT"]).write_text(text)
