"""What the pictures of two variables share: dots, a mesh, and a density's contours."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .canvas import INK
from .marks import View

Field = Callable[[Any, Any], Any]  # two arrays of one shape → a third
SCATTER = 1500
DEPTH = 10  # below the top of a row of the mesh, beyond which nothing is drawn
SHARES = np.array([0.02, 0.1, 0.3, 0.5, 0.7, 0.9])


def scatter(ax: Any, rows: Any, weights: Any = None) -> None:
    """A seeded choice of many rows. The area of a dot is its weight."""
    some = np.random.default_rng(0).choice(len(rows), min(len(rows), SCATTER), replace=False)
    sizes = 5 if weights is None else 5 * weights[some] / weights[some].mean()
    ax.scatter(*rows[some].T, s=sizes, color=INK, alpha=0.5, linewidths=0)


def mesh(views: Sequence[View], level: Field, size: int) -> tuple[Any, Any, Any]:
    """x, y and a log-density. Each row has one x, and closes in on the ridge, however thin."""
    x, y = np.meshgrid(*(view.grid(size) for view in views), indexing="ij")
    z, (count, size) = level(x, y), x.shape
    for _ in range(0 if views[1].integer else 10):
        live = z > np.where(np.isfinite(z), z, -np.inf).max(1, keepdims=True) - DEPTH
        ends = np.array([live.argmax(1) - 1, size - live[:, ::-1].argmax(1)]).clip(0, size - 1)
        # Neighbouring rows have to line up, so each is cut close.
        if not (again := live.any(1) & (ends[1] - ends[0] < size - 3)).any():
            break
        low, high = y[np.arange(count), ends][:, again]
        y[again] = (np.geomspace if views[1].log else np.linspace)(low, high, size, axis=1)
        z[again] = level(x[again], y[again])
    return x, y, z


def contours(ax: Any, views: Sequence[View], x: Any, y: Any, density: Any) -> None:
    """At fixed shares of the peak, or of what is next to a pole on the rim."""
    z = views[0].height(x, views[1].height(y, density))
    z = np.where(np.isfinite(z), z, np.nan)
    top, inner = np.nanmax(z, initial=0), np.nanmax(z[2:-2, 2:-2], initial=0)
    if top:
        ax.contour(x, y, z, levels=SHARES * (inner if top > 2 * inner > 0 else top), linewidths=1.2)
    limit(ax, views)


def limit(ax: Any, views: Sequence[View]) -> None:
    across, up = views
    ax.set(xscale="log" if across.log else "linear", yscale="log" if up.log else "linear")
    ax.set(xlim=(across.lo, across.hi), ylim=(up.lo, up.hi))
