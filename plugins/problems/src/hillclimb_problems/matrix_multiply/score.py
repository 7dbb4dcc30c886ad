"""Check the products. The time is hillclimb's own, taken outside the kernel's sandbox."""

import os
import sys
from io import BytesIO
from pathlib import Path

import numpy as np
from cases import SIZES, TIMED_SIZE

try:  # a product of the build that the kernel has changed is gone by now
    matrices, products = (BytesIO(Path(n).read_bytes()) for n in ("matrices.bin", "products.bin"))
except OSError:
    sys.exit("the kernel changed its inputs, or left no products")

for size in SIZES:
    numbers = np.frombuffer(matrices.read(4 + 8 * size * size), np.int32)[1:]
    a, b = numbers.reshape(2, size, size).astype(np.float64)  # exact at these sizes, and far faster
    if products.read(4 * size * size) != (a @ b).astype(np.int32).tobytes():
        sys.exit(f"the product is wrong at size {size}")

milliseconds = 1000 * float(os.environ["HILLCLIMB_RUN_SECONDS"]) / SIZES.count(TIMED_SIZE)
Path(os.environ["HILLCLIMB_RESULT"]).write_text(str(milliseconds))
