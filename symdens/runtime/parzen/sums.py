"""Choose the quickest way to sum the windows that keeps to a tolerance."""

from __future__ import annotations

from itertools import pairwise
from math import prod
from typing import Any

import numpy as np

from . import binned, direct, pieces
from .windows import Windows

FINEST = 1e-14  # the least error, as a share of the peak, of any way but term by term
EXACT = 1e-11  # the relative error of a sum that counts as exact


def sums(windows: Windows, points: Any, tol: float) -> Any:
    """Σ wᵢφ((xᵢ − x)/h) at each point, to within `tol` of its peak."""
    if (found := _quickly(windows, points, tol)) is not None:
        return np.maximum(found, 0, out=found)
    floor = np.log(tol * windows.unit) + len(points) * np.log(windows.kernel.height)
    return np.exp(direct.log_sums(windows, points, floor))


def log_sums(windows: Windows, points: Any, tol: float) -> Any:
    """Their logarithms, to within `tol`. A sum near the error of a quick way is done again."""
    if (found := _quickly(windows, points, FINEST)) is None:
        return direct.log_sums(windows, points)
    again = ~(found * max(tol, EXACT) > 2 * FINEST * windows.kernel.height ** len(points))
    found = np.log(found)
    if again.any():
        found[again] = direct.log_sums(windows, points[:, again])
    return found


def _quickly(windows: Windows, points: Any, tol: float) -> Any:
    """The sums, or None if term by term is quickest. Costs are rough, and in nanoseconds."""
    (rank, count), size, kernel = points.shape, windows.size, windows.kernel
    if size * count < 20_000 or rank > 3:
        return None
    low, high = kernel.reach(tol)
    u = (windows.data[0, :: size // 40 + 1] - points[0, :: count // 23 + 1, None]) / windows.h[0]
    share = np.count_nonzero((u >= low) & (u <= high)) / u.size
    cost = size * count * min(share * 15 * rank, 3 if kernel.bell else 8 * rank)
    cost += 30 * size + 400 * count
    axes, order = _as_grid(points)
    on_grid = size * (10 * sum(map(len, axes)) + count / 8) if axes else np.inf
    # On a grid there is no error on the side of the points.
    if plan := binned.plan_for(kernel, tol / rank * (2 if axes else 1)):
        cells = binned.cells_in(plan, windows)
        if axes:
            ahead = plan.nodes * cells.max() * (10 * sum(map(len, axes)) + count / 8)
        else:
            ahead = 2 * plan.bins(cells + len(plan.stencil) + 1, count)[0]
        if plan.bins(cells, size)[0] + ahead < min(cost, on_grid, 2000 * (size + count)):
            if axes:
                return binned.on_grid(windows, plan, axes).transpose(order).ravel()
            return binned.sums(windows, plan, points)
        if (inner := _bulk(windows, plan)) is not None and size > 2000:
            halves = (
                sums(windows.only(each), points, max(tol / 2, FINEST)) for each in (inner, ~inner)
            )
            return sum(halves)
    if axes and on_grid < cost:
        return direct.on_grid(windows, axes).transpose(order).ravel()
    if rank == 1 and (parts := pieces.pieces_of(kernel, tol)):
        degrees = np.array([len(each.powers) for each in parts])
        if (
            10 * size * degrees + count * (200 + 60 * degrees + 4 * degrees**2) + 1e5 * degrees
        ).sum() < cost:
            return pieces.sums(windows, parts, points[0])
    return None


def _bulk(windows: Windows, plan: binned.Plan) -> Any:
    """The data in a box that suits a lattice, if that is many of them but not all."""
    some = np.sort(windows.data[:, :: windows.size // 200 + 1], axis=1)
    side = min(5 * windows.size, binned.MOST_FLOATS / 8) ** (1 / len(some)) / plan.nodes
    distances = np.abs(windows.data - some[:, [some.shape[1] // 2]])
    inner = (distances < side / 2 * plan.width * windows.h).all(0)
    return inner if windows.size / 4 < np.count_nonzero(inner) < windows.size else None


def _as_grid(points: Any) -> tuple[list[Any] | None, Any]:
    """The axes, if the points run through a grid in several dimensions; and the slowest first."""
    if len(points) == 1:
        return None, None
    strides = [int((row != row[0]).argmax()) for row in points]
    order = np.argsort(strides)[::-1]
    spans = [points.shape[1], *(strides[axis] for axis in order)]
    if not all(strides) or prod(shape := [a // b for a, b in pairwise(spans)]) != spans[0]:
        return None, None
    axes = []
    for axis, row in enumerate(points):
        lines = np.moveaxis(row.reshape(shape), list(order).index(axis), -1)
        axes.append(lines[(0,) * (len(points) - 1)])
        if not (lines == axes[-1]).all():
            return None, None
    return axes, order
