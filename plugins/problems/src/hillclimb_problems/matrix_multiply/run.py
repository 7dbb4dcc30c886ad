"""Build the kernel, and time it from outside its process on matrices that nobody has seen."""

import hashlib
import json
import os
import secrets
import shutil
import subprocess
import sys
import time
from pathlib import Path

from cases import draw_pairs

if not shutil.which("cc"):
    sys.exit("this problem needs a C compiler named cc: install gcc or clang")
sources = [Path(__file__).with_name("main.c"), os.environ["HILLCLIMB_SOLUTION"]]
build = subprocess.run(["cc", "-O2", *sources, "-o", "multiply", "-lm"], stderr=subprocess.PIPE)
if build.returncode:
    report = build.stderr.decode(errors="replace")
    cause = next((line for line in report.splitlines() if "error" in line), "see above")
    sys.exit(f"{report}kernel.c does not build: {cause}")

seed = secrets.randbits(128)
runs = []
for pair in draw_pairs(seed):
    size, matrices = len(pair[0]), pair.tobytes()
    start = time.perf_counter()
    done = subprocess.run(["./multiply", str(size)], input=matrices, stdout=subprocess.PIPE)
    seconds = time.perf_counter() - start
    if done.returncode:
        sys.exit(f"the kernel crashed at size {size} (status {done.returncode})")
    runs.append([seconds, hashlib.sha256(done.stdout).hexdigest()])
Path("answer.json").write_text(json.dumps({"seed": seed, "runs": runs}))
