"""A local quadratic model of the score, and the best step that it offers."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


def best_step(offsets: Floats, gains: Floats, radius: float) -> Floats | None:
    """The step from the origin, within `radius` typical offsets, that promises the most gain.

    Each row of `offsets` is a point that was tried. There are rarely enough of them to fix a
    quadratic, so the fit prefers slopes to curvature, and curvature to coupling.
    """
    with np.errstate(all="ignore"):
        count = 3 * np.count_nonzero(offsets.any(axis=0)) + 4
        nearest = np.argsort(np.linalg.norm(offsets / _scales(offsets), axis=1), kind="stable")
        offsets, gains = offsets[nearest[:count]], gains[nearest[:count]]
        # A penalty for an invalid answer would drown the rest.
        usable = np.abs(gains) <= 100 * np.median(np.abs(gains))
        offsets, gains = offsets[usable], gains[usable]
        scales = _scales(offsets)
        points = offsets / scales
        if len(gains) < 4 or not gains.any() or not np.isfinite([*gains, *points.flat]).all():
            return None
        gains = gains / np.abs(gains).max()

    products, squares = points @ points.T, points**2
    kernel = 30 * products + 3 * squares @ squares.T + products**2
    distrust = 1e-4 * (0.01 + np.diag(products) ** 3)
    weights = np.linalg.solve(kernel + np.diag(distrust), gains)
    slope = 30 * weights @ points
    curvature = 2 * (np.diag(3 * weights @ squares) + (points.T * weights) @ points)

    bends, axes = np.linalg.eigh(-curvature)
    for damping in np.geomspace(1e-6, 1e4, 100):
        step = axes @ (axes.T @ slope / (bends - min(bends[0], 0) + damping))
        if np.linalg.norm(step) <= radius:
            return np.where(np.abs(step) > 0.03 * np.abs(step).max(), step * scales, 0.0)
    return None


def short_of(failures: Floats, step: Floats) -> Floats:
    """The step, cut back so that it ends nearer to the origin than to any point that failed."""
    with np.errstate(all="ignore"):
        scales = _scales(np.vstack([failures, step]))
        points = failures / scales
        toward = points @ (step / scales)
        shares = (points**2).sum(axis=1)[toward > 0] / (2 * toward[toward > 0])
    return step * float(shares.min(initial=1.0))


def _scales(offsets: Floats) -> Floats:
    """The typical size of a move in each dimension."""
    moved = np.count_nonzero(offsets, axis=0)
    return np.where(moved, np.abs(offsets).sum(axis=0) / np.maximum(moved, 1), 1.0)
