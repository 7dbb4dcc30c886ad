import math


def centres():
    """Rows of six, filled from the bottom."""
    for index in range(26):
        row, column = divmod(index, 6)
        yield 0.1 + 0.16 * column, 0.1 + 0.2 * row


def pack():
    """Start each circle at half the way to its nearest neighbour, then grow each in turn."""
    points = list(centres())
    radii = [min(math.dist(p, q) for q in points if q is not p) / 2 for p in points]
    for i, (x, y) in enumerate(points):
        gaps = [math.dist((x, y), q) - radii[j] for j, q in enumerate(points) if j != i]
        radii[i] = min(x, y, 1 - x, 1 - y, *gaps)
    return [(x, y, radius) for (x, y), radius in zip(points, radii, strict=True)]
