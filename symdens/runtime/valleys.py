"""Walk out from a maximum along the profile of each shape that the data hardly fix.

Beyond a shallow valley may lie the family's limit, such as one with a sharp edge. No start from a
spread finds it, since the other unknowns have to put that edge just beside the data.
"""

from __future__ import annotations

from dataclasses import replace
from math import hypot, sqrt
from typing import Any

import numpy as np

from .arithmetic import FLOAT
from .coordinates import bounded, is_line, unbounded
from .estimate import Estimate
from .interval import Interval
from .newton import Peak, climb
from .pins import settle
from .search import ranked
from .surface import Surface

LOOSE = 0.35  # a standard error, in e-folds
STRIDES = (1, 1, 1, 2, 3)  # in e-folds
DEEP = 8  # a fall in the log-likelihood at which a walk turns back
NOISE = 1e-6  # in the log-likelihood
MOST = 2**15  # observations; a walk takes tens of passes over them


def beyond(surface: Surface, best: Estimate) -> list[Peak]:
    """The ends of ascents from where a walk came higher than the maximum."""
    model, size = surface.model, surface.sample.size
    if model.unique or len(model.iterated) < 2 or len(surface.sample.points) > MOST:
        return []
    walks = [(j, side) for j in _loose(surface, best) for side in (-1, 1)]
    start = np.array([best.params[name] for name in model.iterated])
    if not (walks and size * abs(surface(start[None])[0][0] - best.height) < NOISE):
        return []  # floats that miss the maximum's own height cannot show a higher one
    points = [start] * len(walks)
    for stride in STRIDES:
        if not walks:
            break
        pinned = np.eye(len(start), dtype=bool)[[j for j, _ in walks]]
        moved = [
            _moved(surface.box[j], point[j], side * stride)
            for (j, side), point in zip(walks, points, strict=True)
        ]
        ends = climb(surface, np.where(pinned, np.array(moved)[:, None], points), pinned)
        if higher := [end.point for end in ends if size * (end.value - best.height) > NOISE]:
            return ranked([replace(peak, start=start) for peak in settle(surface, higher)])
        going = [i for i, end in enumerate(ends) if size * (best.height - end.value) < DEEP]
        walks, points = [walks[i] for i in going], [ends[i].point for i in going]
    return []


def _loose(surface: Surface, best: Estimate) -> list[int]:
    found, model = [], surface.model
    for j, (name, domain) in enumerate(zip(model.iterated, surface.box, strict=True)):
        each, value = model[name], best.params[name]
        if name in best.smooth and not (each.power or each.shifts or each.periodic):
            u = unbounded(domain, value, FLOAT)
            efold = hypot(1, value) if is_line(domain) else abs(bounded(domain, u, FLOAT)[1])
            error = best.deviations[best.smooth.index(name)] / sqrt(surface.sample.size)
            found += [j] if error > LOOSE * efold else []
    return found


def _moved(domain: Interval, value: Any, efolds: float) -> Any:
    if is_line(domain):
        return np.sinh(np.arcsinh(value) + efolds)
    return bounded(domain, unbounded(domain, value, FLOAT) + efolds, FLOAT)[0]
