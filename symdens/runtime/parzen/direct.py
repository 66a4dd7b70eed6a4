"""The sum of the windows at each point, term by term and in logarithms."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..blocks import BLOCK, in_blocks
from .windows import Windows

NEGLIGIBLE = 37.0  # the logarithm of a share of a sum that floats cannot hold


def log_sums(windows: Windows, points: Any, floor: float = -np.inf) -> Any:
    """ln Σ wᵢφ((xᵢ − x)/h). Terms that add up to less than exp(floor) may be left out."""
    if windows.size * points.shape[1] <= BLOCK // 8:
        return _every_pair(windows, points)
    windows, kernel, x = windows.ordered, windows.kernel, points[0]
    after = np.searchsorted(windows.data[0], x)
    neighbours = np.clip([after - 1, after], 0, windows.size - 1)
    known = _terms(windows, neighbours, points[:, None]).max(0) + np.log(windows.unit)
    others = (len(points) - 1) * kernel.summit
    low, high = kernel.above(np.maximum(known - NEGLIGIBLE, floor) - others)
    first, last = windows.count(x, low)[0], windows.count(x, high)[1]
    counts = np.maximum(last - first, 0)
    found, wide = np.full(len(x), -np.inf), counts > windows.size / (12 if kernel.bell else 3)
    found[wide] = _every_pair(windows, points[:, wide])
    if (few := np.flatnonzero(~wide & (counts > 0))).size:
        found[few] = _in_ranges(windows, points[:, few], first[few], counts[few])
    return found


def _terms(windows: Windows, which: Any, points: Any) -> Any:
    """The logarithms of the terms of these data, whose index broadcasts against the points."""
    axes = zip(windows.data, points, windows.h[:, 0], strict=True)
    first, *rest = (windows.kernel.levels((row[which] - x) / h) for row, x, h in axes)
    return sum(rest, first if windows.weights is None else first + np.log(windows.weights[which]))


def _in_ranges(windows: Windows, points: Any, first: Any, counts: Any) -> Any:
    """Each point with its own run of the sorted data."""
    ends = counts.cumsum()
    cuts = np.unique([0, *np.searchsorted(ends, np.arange(BLOCK, ends[-1], BLOCK)), len(ends)])

    def work(block: slice) -> Any:
        own = slice(cuts[block.start], cuts[block.stop])
        starts = (sizes := counts[own]).cumsum() - sizes
        which = np.arange(sizes.sum()) + np.repeat(first[own] - starts, sizes)
        terms = _terms(windows, which, np.repeat(points[:, own], sizes, axis=1))
        top = np.fmax(np.maximum.reduceat(terms, starts), -1e308)
        return top + np.log(np.add.reduceat(np.exp(terms - np.repeat(top, sizes)), starts))

    return np.concatenate(in_blocks(work, len(cuts) - 1, 1, ends[-1])) + np.log(windows.unit)


def _every_pair(windows: Windows, points: Any) -> Any:
    count = points.shape[1]
    found = np.full(count, -np.inf)
    many = count >= 8 and windows.size * count > BLOCK // 8
    if many and windows.kernel.bell and windows.kernel.surveyed:
        found = _by_products(windows, points)
    rest = points[:, (left := ~(found > -600))]

    def work(block: slice) -> Any:
        total = np.full(rest[0, block].shape, -np.inf)
        for start in range(0, windows.size, BLOCK):
            terms = _terms(windows, slice(start, start + BLOCK), rest[:, block, None])
            top = np.fmax(terms.max(1), -1e308)
            total = np.logaddexp(total, top + np.log(np.exp(terms - top[:, None]).sum(1)))
        return total

    if rest.size:
        step = max(BLOCK // windows.size, 1)
        found[left] = np.concatenate(in_blocks(work, rest.shape[1], step, rest.size * windows.size))
    return found + np.log(windows.unit)


def _by_products(windows: Windows, points: Any) -> Any:
    """For a bell, each exponent is a product of two vectors. NaN where its terms would cancel."""
    assert windows.kernel.bell
    bend, shift, level = windows.kernel.bell()
    some = windows.data[:, :: windows.size // 100 + 1]
    centre, scale = np.median(some, axis=1, keepdims=True), np.sqrt(bend) / windows.h
    x = np.clip((windows.data - centre) * scale - shift * np.sqrt(bend), -1e100, 1e100)
    y = (points - centre) * scale
    near = (squares := np.square(y).sum(0)) < 1000
    sources = np.vstack([2 * x, -np.square(x).sum(0), np.ones(windows.size)])
    targets = np.vstack([y, np.ones(y.shape[1]), -squares]).T[near]
    # A stack of small products stays on one of BLAS's threads, and leaves the others to the blocks.
    width = max(min(4096 // len(sources), 256), 8)
    padding = (0, -windows.size % width)
    weights = np.pad(np.ones(windows.size) if windows.weights is None else windows.weights, padding)
    stack = (
        np.pad(sources, [(0, 0), padding]).reshape(len(sources), -1, width).swapaxes(0, 1).copy()
    )
    weights, step = weights.reshape(-1, width, 1), 2 * BLOCK // (32 * width)

    def work(block: slice) -> Any:
        total = np.zeros(len(own := targets[block]))
        space = np.empty((step, len(own), width))
        for start in range(0, len(stack), step):
            terms = np.matmul(own, stack[start : start + step], out=space[: len(stack) - start])
            total += (np.exp(terms, out=terms) @ weights[start : start + step]).sum((0, 2))
        return total

    found = np.full(len(near), np.nan)
    totals = in_blocks(work, len(targets), 32, len(targets) * windows.size)
    found[near] = np.log(np.concatenate([np.empty(0), *totals]))
    return np.where(found > -600, found + len(points) * level, np.nan)


def on_grid(windows: Windows, axes: list[Any]) -> Any:
    """The sums on a grid. The kernel is a product, so each axis needs its own factors only."""
    total = np.zeros([len(axis) for axis in axes])
    step = max(4 * BLOCK // max(total.size // len(axes[-1]), len(axes[-1])), 16)
    for own in (slice(start, start + step) for start in range(0, windows.size, step)):
        rows = zip(windows.data, axes, windows.h[:, 0], strict=True)
        *factors, last = (windows.kernel.values((row[own] - x[:, None]) / h) for row, x, h in rows)
        product = np.ones(last.shape[1]) if windows.weights is None else windows.weights[own]
        for factor in factors:
            product = product[..., None, :] * factor
        total += product @ last.T
    return total * windows.unit
