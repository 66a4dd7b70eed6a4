"""Bounds by reflection: the estimate at a point is the sum of those at its mirror images."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..errors import DataError
from .windows import Windows

MOST_IMAGES = 2000  # of one point


def _turns(windows: Windows, axis: int, lo: float, hi: float, tol: float) -> tuple[float, int]:
    """The kernel's reach on this axis, and how many times it may cross between the bounds."""
    reach = max(map(abs, windows.kernel.reach(tol))) * float(windows.h[axis, 0])
    if (turns := reach / (hi - lo)) > MOST_IMAGES / 2:
        raise DataError(
            f"The kernel reaches over {MOST_IMAGES // 2} times as far as the bounds are apart. "
            "Take a smaller h, a kernel with shorter tails, or one bound only."
        )
    return reach, int(turns) + 1


def _mirrored(x: Any, lo: float, hi: float, turns: int) -> Iterator[tuple[int, Any]]:
    """Each image of x beyond a bound, with the side that it is on."""
    for side, near, far in ((-1, lo, hi), (1, hi, lo)):
        for k in range(turns if np.isfinite(near) else 0):
            if k == 0 or np.isfinite(far):
                yield (
                    side,
                    near + side * ((k and k * (hi - lo)) + np.abs(x - (far if k % 2 else near))),
                )


def images(
    windows: Windows, bounds: Any, points: Any, tol: float, relative: bool
) -> tuple[Any, Any]:
    """The points and their images that matter, with the index of the point that each is of.

    An image matters if the data reach it; or, for a `relative` error, if it is not much further
    from them than the point is.
    """
    owners = np.arange(count := points.shape[1])
    for axis, (lo, hi) in enumerate(bounds):
        reach, turns = _turns(windows, axis, lo, hi, tol)
        parts, x = [(points, owners)], points[axis]
        for side, image in _mirrored(x, lo, hi, turns + relative):
            bound = lo if side < 0 else hi
            margin, beyond = abs(windows.box[side > 0][axis] - bound), np.abs(image - bound)
            further = np.minimum(margin, np.abs(x - bound)) * 2 + beyond - np.abs(x - bound)
            kept = (further if relative else margin + beyond) <= reach * (1 + 1e-9)
            moved = points[:, kept]
            moved[axis] = image[kept]
            parts.append((moved, owners[kept]))
        points, owners = (np.concatenate(each, axis=-1) for each in zip(*parts, strict=True))
        if len(owners) > 2 * MOST_IMAGES * count:
            raise DataError(
                f"Reflection in that many bounds takes over {MOST_IMAGES} images of each point. "
                "Bound fewer axes, or take a smaller h."
            )
    return points, owners


def stretches(windows: Windows, lo: float, hi: float, x: Any) -> Any:
    """The two ends of each stretch of the line that folds onto what lies below each x."""
    ends, turns = np.stack([np.full(x.shape, lo), x]), _turns(windows, 0, lo, hi, 1e-14)[1]
    copies = [ends, *(image for _, image in _mirrored(ends, lo, hi, turns))]
    return np.sort(np.stack(copies, axis=1), axis=0)


def folded(x: Any, lo: float, hi: float) -> Any:
    """Draws from the whole line, reflected until they lie between the bounds."""
    # Measured from the bound that was crossed, so that a distant one takes no digits.
    beyond = np.maximum(lo - x, x - hi) % (period := 2 * (hi - lo))
    depth = np.minimum(beyond, period - beyond)
    inside = np.where(x < lo, lo + depth, hi - depth)
    return np.clip(np.where((x < lo) | (x > hi), inside, x), lo, hi)
