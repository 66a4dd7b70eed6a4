"""Bounds by reflection: the estimate at a point is the sum of those at its mirror images."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..errors import DataError
from .sums import FINEST, log_sums, sums
from .windows import Windows

MOST_IMAGES = 2000  # of one point
AT_ONCE = 2**17  # images in a block, unless there are more data or points than that


def _turns(windows: Windows, axis: int, lo: float, hi: float, ends: Any) -> int:
    """How many times a kernel with these ends may cross between the bounds of this axis."""
    if hi - lo == np.inf:
        return 1
    if not (windows.kernel.surveyed or np.isfinite(ends).all()):
        raise DataError(
            "Quadrature does not find the kernel's mass to be 1, so its reach is unknown. "
            "Give its constant exactly, or take one bound only."
        )
    reach = max(map(abs, ends)) * float(windows.h[axis, 0])
    if (turns := reach / (hi - lo)) > MOST_IMAGES / 2:
        raise DataError(
            f"The kernel reaches over {MOST_IMAGES // 2} times as far as the bounds are apart. "
            "Take a smaller h, a kernel with shorter tails, or one bound only."
        )
    return int(turns) + 1


def _mirrored(x: Any, lo: float, hi: float, turns: int) -> Iterator[Any]:
    """Each image of x beyond a bound."""
    for side, near, far in ((-1, lo, hi), (1, hi, lo)):
        for k in range(turns if np.isfinite(near) else 0):
            if k == 0 or np.isfinite(far):
                yield near + side * ((k and k * (hi - lo)) + np.abs(x - (far if k % 2 else near)))


def _in_reach(windows: Windows, axis: int, ends: Any, tol: float, x: Any) -> Iterator[Any]:
    """Each image of x, with a level of 0 if the data reach it and otherwise −inf."""
    low, high = reach = windows.kernel.reach(tol)
    (least, most), h = (end[axis] for end in windows.box), windows.h[axis]
    for image in _mirrored(x, ends[0], ends[1], _turns(windows, axis, ends[0], ends[1], reach)):
        yield (
            image,
            np.where(((least - image) / h <= high) & ((most - image) / h >= low), 0, -np.inf),
        )


def _levelled(windows: Windows, axis: int, ends: Any, tol: float, x: Any) -> Iterator[Any]:
    """Each image that may add a share `tol` to a sum, with the kernel's ceiling over the data."""
    kernel, h, turns = windows.kernel, windows.h[axis], 1
    if (period := 2 * (ends[1] - ends[0]) / h[0]) < np.inf:
        # Any window has an image in each stretch of one period, so its sum is no lower than this.
        starts = kernel.law.median() - np.linspace(0, period, 9)
        floor = np.minimum(kernel.levels(starts), kernel.levels(starts + period)).max()
        reach = *kernel.reach(tol), *kernel.above(max(floor + np.log(tol), -1e308))
        turns = _turns(windows, axis, ends[0], ends[1], reach)
    for image in _mirrored(x, ends[0], ends[1], turns):
        yield image, kernel.ceiling(*((end[axis] - image) / h for end in windows.box))


def _images(
    windows: Windows, bounds: Any, points: Any, tol: float, floor: Any, source: Any
) -> Iterator[tuple[Any, Any, Any]]:
    """Blocks of the points with all their images whose levels add up to their `floor` or more.

    With each come the index of the point that it is of, and that level.
    """
    count, sizes = points.shape[1], np.ones(points.shape[1])
    for axis, ends in enumerate(bounds):
        sizes *= 1 + sum(
            level >= floor for _, level in source(windows, axis, ends, tol, points[axis])
        )
    if sizes.mean() > 2 * MOST_IMAGES or sizes.max() > 8 * AT_ONCE:
        raise DataError(
            f"Reflection in that many bounds takes over {MOST_IMAGES} images of each point. "
            "Bound fewer axes, or take a smaller h."
        )
    blocks = sizes.cumsum() // max(AT_ONCE, windows.size, 2 * count)
    for owners in np.split(np.arange(count), np.flatnonzero(np.diff(blocks)) + 1):
        own, levels = points.take(owners, 1), np.zeros(len(owners))
        for axis, ends in enumerate(bounds):
            parts, least = [(own, owners, levels)], floor[owners]
            for image, level in source(windows, axis, ends, tol, own[axis]):
                kept = np.flatnonzero((level := level + levels) >= least)
                moved = own.take(kept, 1)
                moved[axis] = image[kept]
                parts.append((moved, owners[kept], level[kept]))
            own, owners, levels = (
                np.concatenate(each, axis=-1) for each in zip(*parts, strict=True)
            )
        yield own, owners, levels


def reflected(windows: Windows, bounds: Any, points: Any, tol: float) -> Any:
    """The sums over each point and its images, to within `tol` of their peak."""
    found, share = np.zeros(points.shape[1]), tol / 10 / len(points)
    for own, owners, _ in _images(windows, bounds, points, share, found.copy(), _in_reach):
        each = max(tol / 2 ** (np.bincount(owners).max().item().bit_length() + 1), FINEST)
        found += np.bincount(owners, sums(windows, own, each), len(found))
    return found


def log_reflected(windows: Windows, bounds: Any, points: Any, tol: float) -> Any:
    """Their logarithms. The high images come first, and their sum tells which others matter."""
    found, first = np.full(points.shape[1], -np.inf), np.log(FINEST) - 10
    floor = np.full(len(found), first)
    for own, owners, _ in _images(windows, bounds, points, FINEST, floor, _levelled):
        np.logaddexp.at(found, owners, log_sums(windows, own, tol))
    floor = np.maximum(found + np.log(FINEST) - len(points) * windows.kernel.summit, -1e308)
    if (low := np.flatnonzero(floor < first)).size:
        blocks = _images(windows, bounds, points[:, low], FINEST, floor[low], _levelled)
        for own, owners, levels in blocks:
            if (new := levels < first).any():
                np.logaddexp.at(found, low[owners[new]], log_sums(windows, own[:, new], tol))
    return found


def stretches(windows: Windows, lo: float, hi: float, x: Any) -> Iterator[Any]:
    """For blocks of x, the two ends of each stretch of the line that folds onto what is below."""
    turns = _turns(windows, 0, lo, hi, windows.kernel.reach(FINEST))
    for block in np.array_split(x, 4 * turns * len(x) // max(AT_ONCE, windows.size) + 1):
        ends = np.stack([np.full(block.shape, lo), block])
        yield np.sort(np.stack([ends, *_mirrored(ends, lo, hi, turns)], axis=1), axis=0)


def folded(x: Any, lo: float, hi: float) -> Any:
    """Draws from the whole line, reflected until they lie between the bounds."""
    # Measured from the bound that was crossed, so that a distant one takes no digits.
    beyond = np.maximum(lo - x, x - hi) % (period := 2 * (hi - lo))
    depth = np.minimum(beyond, period - beyond)
    inside = np.where(x < lo, lo + depth, hi - depth)
    return np.clip(np.where((x < lo) | (x > hi), inside, x), lo, hi)
