import math
import random


def push(distance):
    """How far a neighbour at this distance moves a centre away."""
    return 0.1 * max(0.0, 0.2 - distance)


def spread(points):
    """Let the centres push each other apart, inside a margin."""
    margin = 0.05
    for _ in range(20):
        for i, point in enumerate(points):
            x, y = point
            for other in points:
                if distance := math.dist(point, other):
                    share = push(distance) / distance
                    x += share * (point[0] - other[0])
                    y += share * (point[1] - other[1])
            points[i] = min(max(x, margin), 1 - margin), min(max(y, margin), 1 - margin)


def pack():
    """Start each circle at half the way to its nearest neighbour, then grow each in turn."""
    rng = random.Random(0)
    points = [(rng.random(), rng.random()) for _ in range(26)]
    spread(points)
    radii = [min(math.dist(p, q) for q in points if q is not p) / 2 for p in points]
    for i, (x, y) in enumerate(points):
        gaps = [math.dist((x, y), q) - radii[j] for j, q in enumerate(points) if j != i]
        radii[i] = min(x, y, 1 - x, 1 - y, *gaps)
    return [(x, y, radius) for (x, y), radius in zip(points, radii, strict=True)]
