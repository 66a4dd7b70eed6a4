"""Walk out from a maximum along the profile of each shape that the data hardly fix.

Beyond a shallow valley may lie the family's limit, such as one with a sharp edge. No start from a
spread finds it, since the other unknowns have to put that edge just beside the data.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from .arithmetic import FLOAT, TRACKED
from .coordinates import bounded, is_line, unbounded
from .estimate import Estimate
from .interval import Interval
from .newton import Ascents, Peak
from .pins import settle
from .search import ranked
from .surface import Surface
from .tracked import ROUNDING, Tracked

LOOSE = 0.35  # a standard error, in e-folds
STRIDES = (1, 1, 1, 2, 3)  # in e-folds
DEEP = 8  # a fall in the log-likelihood at which a walk turns back
NOISE = 1e-6  # in the log-likelihood
MOST = 2**15  # observations; a walk takes tens of passes over them


def beyond(surface: Surface, best: Estimate) -> list[Peak]:
    """The ends of ascents from where a walk came higher than the maximum."""
    if surface.model.unique or len(surface.sample.points) > MOST:
        return []
    if not len(found := higher(surface, best, True)[1]):
        return []
    start = np.array([best.params[name] for name in surface.model.iterated])
    return ranked([replace(peak, start=start) for peak in settle(surface, found)])


def higher(surface: Surface, best: Estimate, wanted: Any) -> tuple[Any, Any]:
    """Points that are above a maximum, and the row of each: there may be a sample in each row."""
    model, loose = surface.model, _loose(surface, best)
    found = [(np.empty(0, int), np.empty((0, len(model.iterated))))]
    if not any(np.any(each & wanted) for each in loose.values()):
        return found[0]
    points = np.stack([np.atleast_1d(best.params[name]) for name in model.iterated], 1)
    height, size = (each + np.zeros(len(points)) for each in (best.height, surface.sample.size))
    # Floats that miss the maximum's own height cannot show a higher one.
    wanted = wanted & (size * abs(surface(points)[0] - height) < NOISE)
    walks = [
        (np.flatnonzero(each & wanted), j, side) for j, each in loose.items() for side in (-1, 1)
    ]
    rows, axes, sides = np.concatenate([np.broadcast_arrays(*walk) for walk in walks], 1)
    points = points[rows]
    for stride in STRIDES:
        if not len(rows):
            break
        for j in loose:
            points[axes == j, j] = _moved(
                surface.box[j], points[axes == j, j], stride * sides[axes == j]
            )
        pinned = np.eye(points.shape[1], dtype=bool)[axes]
        ascents = Ascents(surface.rows(rows), points, pinned)
        ascents.patience = replace(ascents.patience, step=np.sqrt(NOISE / size.max()))
        points = ascents.run(height[rows] + 100 * NOISE / size[rows])
        rise = size[rows] * (ascents.value - height[rows])
        if len(up := np.flatnonzero(rise > NOISE)):
            up = up[rise[up] > size[rows[up]] * _rounding(surface.rows(rows[up]), points[up])]
        found.append((rows[up], points[up]))
        going = (rise > -DEEP) & (rise <= NOISE) & ~np.isin(rows, found[-1][0])
        rows, axes, sides, points = (each[going] for each in (rows, axes, sides, points))
    return np.concatenate([each[0] for each in found]), np.concatenate([each[1] for each in found])


def _rounding(surface: Surface, points: Any) -> Any:
    """About that of each height. Along a plateau an ascent runs on until it meets noise."""
    values = surface.values(dict(zip(surface.model.iterated, points.T, strict=True)), len(points))
    statistics = values.keys() - {each.name for each in surface.model.parameters}
    blurred = {n: Tracked(v, ROUNDING * (abs(v) + (n in statistics))) for n, v in values.items()}
    return 4 * TRACKED.call(surface.model.mean_loglik, blurred).error


def _loose(surface: Surface, best: Estimate) -> dict[int, Any]:
    """For each shape, by its place, whether the data hardly fix it."""
    found, model = dict[int, Any](), surface.model
    if model.unique or len(model.iterated) < 2:
        return found
    for j, (name, domain) in enumerate(zip(model.iterated, surface.box, strict=True)):
        each, value = model[name], best.params[name]
        if name in best.smooth and not (each.power or each.shifts or each.periodic):
            u = unbounded(domain, value, FLOAT)
            efold = np.hypot(1, value) if is_line(domain) else abs(bounded(domain, u, FLOAT)[1])
            error = best.deviations[best.smooth.index(name)] / np.sqrt(surface.sample.size)
            found[j] = error > LOOSE * efold
    return found


def _moved(domain: Interval, value: Any, efolds: Any) -> Any:
    if is_line(domain):
        return np.sinh(np.arcsinh(value) + efolds)
    return bounded(domain, unbounded(domain, value, FLOAT) + efolds, FLOAT)[0]
