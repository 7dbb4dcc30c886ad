"""The matrices that run.py times and score.py checks."""

import numpy as np

TIMED_SIZE = 512
# The odd sizes catch a kernel that only handles whole blocks.
SIZES = (1, 37, 130, TIMED_SIZE, TIMED_SIZE, TIMED_SIZE)


def draw_pairs(seed):
    rng = np.random.default_rng(seed)
    return [rng.integers(-100, 101, (2, size, size), dtype=np.int32) for size in SIZES]
