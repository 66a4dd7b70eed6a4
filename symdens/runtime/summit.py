"""Climb a function from its values alone, a batch of points at a time.

Newton's method takes its differences along axes that it keeps scaled to the curvature. Where it
gains nothing, steps of every length along each coordinate pass kinks and find other hills.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

Level = Callable[[Any], Any]  # rows of coordinates, in e-folds → heights; −inf where not allowed
BEND = 1e-4  # the second difference that the axes are scaled to
WIDEST = 0.05  # of an axis, in e-folds
STRIDE = 4.0  # the longest Newton step along one axis, in e-folds
MULTIPLES = np.array([1, 4, 2, 1 / 2, 1 / 8, 1 / 64])
LADDER = np.outer([1, -1], 16 * 4.0 ** -np.arange(22)).ravel()
ROUNDS = 150


@dataclass(frozen=True)
class Summit:
    """It is `firm` if the function falls away on every side, unlike on an asymptote."""

    point: Any
    settled: bool
    firm: bool


def summit(level: Level, starts: Any, width: float, tolerance: float, trials: Any) -> Summit:
    """Ascend from the best of the `starts` until less than `tolerance` is left to gain.

    `trials` holds more values to try for each coordinate; with None, only Newton's steps are.
    """
    heights = level(starts)
    u, best, size = starts[heights.argmax()], heights.max(), starts.shape[1]
    axes, smooth, firm = np.eye(size) * width, False, False

    def gains(points: Any) -> bool:
        nonlocal u, best
        heights, before = level(points), best
        if heights.max() > best:
            u, best = points[heights.argmax()], heights.max()
        return bool(best > before + tolerance)

    for _ in range(ROUNDS):
        found = _newton(level, u, best, axes) if best > -np.inf else None
        if smooth := found is not None:
            assert found
            step, gain, axes, scaled, firm = found
            if gain > tolerance / 8 and gains(u + np.outer(MULTIPLES, step)):
                continue
            if not scaled:
                continue
        elif best > -np.inf and np.abs(axes).max() > 1e-11:
            axes = axes / 16
            continue
        if trials is None or not gains(_along_each(u, trials)):
            # Steps along the coordinates cannot slide along a wall that lies across them.
            return Summit(u, smooth or size == 1 or best == -np.inf, firm and smooth)
        axes = axes if smooth else np.eye(size) * width
    return Summit(u, False, False)


def _along_each(u: Any, trials: Any) -> Any:
    rows = []
    for j, values in enumerate(trials):
        rows.append(np.tile(u, (len(LADDER) + len(values), 1)))
        rows[-1][:, j] = np.append(u[j] + LADDER, values)
    return np.concatenate(rows)


def _newton(
    level: Level, u: Any, here: float, axes: Any
) -> tuple[Any, float, Any, bool, bool] | None:
    """The step, its gain, better axes, whether the old ones would do, and whether it is a peak."""
    size = len(u)
    i, j = np.tril_indices(size, -1)
    moves = np.concatenate([axes, axes[i] + axes[j]])
    up, down = (level(u + np.concatenate([moves, -moves])) - here).reshape(2, -1)
    if not np.isfinite(bends := up + down).all():
        return None
    hessian = np.diag(bends[:size])
    hessian[i, j] = hessian[j, i] = (bends[size:] - bends[i] - bends[j]) / 2
    curvature, turn = np.linalg.eigh(-hessian)
    axes, pull = turn.T @ axes, turn.T @ (up - down)[:size] / 2
    lengths, firm = np.abs(axes).max(1), np.abs(curvature) + 1e-300
    along = pull / np.maximum(firm, np.abs(pull) * lengths / STRIDE)
    factors = np.minimum(np.sqrt(BEND / firm).clip(1 / 100, 100), WIDEST / lengths)
    scaled = bool((np.abs(np.log(factors)) < 2.5).all())
    peak = bool((curvature > 0.01 * lengths**2).all())
    return along @ axes, float(along @ pull), axes * factors[:, None], scaled, peak
