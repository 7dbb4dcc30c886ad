"""Build the kernel, and only then draw the matrices, so that it cannot know them."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
from cases import SIZES

if not shutil.which("cc"):
    sys.exit("this problem needs a C compiler named cc: install gcc or clang")
sources = [Path(__file__).with_name("main.c"), os.environ["HILLCLIMB_SOLUTION"]]
build = subprocess.run(["cc", "-O2", *sources, "-o", "multiply", "-lm"], stderr=subprocess.PIPE)
if build.returncode:
    report = build.stderr.decode(errors="replace")
    cause = next((line for line in report.splitlines() if "error" in line), "see above")
    sys.exit(f"{report}kernel.c does not build: {cause}")

rng = np.random.default_rng()
with Path("matrices.bin").open("wb") as file:
    for size in SIZES:
        file.write(np.int32(size).tobytes())
        file.write(rng.integers(-100, 101, (2, size, size), dtype=np.int32).tobytes())
