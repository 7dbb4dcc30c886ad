"""The sizes of the matrices that build.py draws and score.py checks."""

TIMED_SIZE = 512
# The odd sizes catch a kernel that only handles whole blocks, and take next to no time.
SIZES = (1, 37, 130, TIMED_SIZE, TIMED_SIZE, TIMED_SIZE)
