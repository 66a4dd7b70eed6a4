"""A Parzen estimate over its data, for one bandwidth or several."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from ..errors import DataError
from ..interval import Interval
from ..parzen.estimate import Parzen, smooth
from . import laws
from .canvas import INK, Panel, draw, finish
from .marks import Points, View, frame, histogram, line
from .plane import contours, scatter

FACTORS = (1 / 3, 1, 3)
RUG = 200  # observations that each get a tick
TOL = 1e-4


def plot(estimate: Parzen, kind: Any, ax: Any, options: Mapping[str, Any]) -> Any:
    return draw(estimate, KINDS, "density" if kind is None else kind, ax, options)


def _bandwidths(estimate: Parzen, h: Any = None, entries: Any = None) -> list[Panel]:
    return _density(estimate, [f * estimate.h for f in FACTORS] if h is None else h, entries)


def _density(estimate: Parzen, h: Any = None, entries: Any = None) -> list[Panel]:
    """Contours in two dimensions, and else a curve for each axis."""
    rank = len(estimate._windows.data)
    several = isinstance(h, list | tuple) or np.ndim(h) > 0
    given = list(h) if several else [estimate.h if h is None else h]
    if not given:
        raise DataError("h is empty. Give a list of bandwidths, or of the names of rules.")
    widths = [np.ravel(_with(estimate, range(rank), each).h) for each in given]
    if entries is None:
        axes = list(range(min(rank, laws.ENTRIES)))
    else:
        axes = [j for (j,) in laws.indices(entries, (rank,))]
    if len(axes) == 2:
        return [partial(_plane, estimate, axes, each, np.median(widths, 0)) for each in widths]
    return [partial(_curves, estimate, j, [each[j] for each in widths]) for j in axes]


def _with(estimate: Parzen, axes: Any, h: Any) -> Parzen:
    """The estimate on some axes, which is its marginal since the kernel is a product."""
    windows, axes = estimate._windows, list(axes)
    bounds = None if estimate.bounds is None else estimate.bounds[axes]
    return smooth(windows.kernel, windows.data[axes].T, h, TOL, windows.weights, bounds)


def _view(estimate: Parzen, j: int, points: Points, h: float) -> View:
    support = Interval() if estimate.bounds is None else Interval(*estimate.bounds[j])
    low, high = estimate._windows.kernel.law.ppf([0.05, 0.95])
    lo, hi = points.x[0], points.x[-1]
    bulk = View.of([points], Interval())
    if hi - lo > 3 * (bulk.hi - bulk.lo):
        lo, hi = bulk.lo, bulk.hi
    room = 0.25 * (high - low)
    lo, hi = lo - h * (high + room), hi - h * (low - room)
    return View(max(lo, support.lo), min(hi, support.hi)).within(support)


def _curves(estimate: Parzen, j: int, widths: list[float], ax: Any) -> None:
    windows = estimate._windows
    points = Points(windows.data[j], windows.weights)
    view = _view(estimate, j, points, max(widths))
    heights = [histogram(ax, points, view)]
    for h in widths:
        x = view.grid(int(np.clip(8 * (view.hi - view.lo) / h, 600, 6000)))
        if h < 4 * (x[1] - x[0]):  # the grid would step over the windows
            centres = points.ppf((np.arange(2000) + 0.5) / 2000)
            x = np.unique(np.append(x, centres.clip(view.lo, view.hi)))
        y = _with(estimate, [j], h).pdf(x)
        line(ax, x, y, view, f"h = {h:.3g}", linewidth=1.3)
        heights.append(float(y.max()))
    if len(points.x) <= RUG:
        along = ax.get_xaxis_transform()
        ax.plot(points.x, np.full(len(points.x), 0.015), "|", color=INK, transform=along)
    frame(ax, view, heights)
    name = "x" if len(windows.data) == 1 else f"x[{j}]"
    finish(ax, name, "density", f"Parzen windows: {windows.kernel.name}")


def _plane(estimate: Parzen, axes: list[int], h: Any, usual: Any, ax: Any) -> None:
    windows, pair = estimate._windows, _with(estimate, axes, h[axes])
    views = [_view(estimate, j, Points(windows.data[j], windows.weights), usual[j]) for j in axes]
    scatter(ax, windows.data[axes].T, windows.weights)
    x, y = np.meshgrid(*(view.grid(128) for view in views))
    contours(ax, views, x, y, pair.pdf(np.stack([x, y], -1)))
    text = ", ".join(dict.fromkeys(f"{each:.3g}" for each in h[axes]))
    finish(ax, f"x[{axes[0]}]", f"x[{axes[1]}]", f"h = {text}")


KINDS = {"density": _density, "bandwidths": _bandwidths}
