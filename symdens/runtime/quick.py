"""The estimate in float64, kept only if a bound on its rounding error is small."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

import numpy as np

from . import compiled
from .arithmetic import Values
from .audit import audited
from .estimate import Estimate, point_of, roughness
from .newton import Peak
from .surface import Surface


def quick(surface: Surface, peak: Peak | None) -> Estimate | None:
    """The estimate at the end of an ascent. A compiled audit on a few points is tried first."""
    point = point_of(surface, peak)
    averages = peak.averages if peak and peak.averages else surface.averages(point)
    pinned = peak.pinned.tolist() if peak else []
    if not any(pinned) and (found := _compiled(surface, point, averages)):
        return found
    free = [i for i, pin in enumerate(pinned) if not pin]
    averages = {name: np.float64(value) for name, value in averages.items()}
    found, accurate = audited(surface, point, averages, free, *roughness(surface, peak))
    return found if accurate else None


@lru_cache(maxsize=64)
def _spread(count: int) -> Any:
    return np.linspace(0, count - 1, compiled.POINTS).round().astype(np.intp)


def _compiled(surface: Surface, point: Values, averages: Values) -> Estimate | None:
    model, sample, fixed = surface.model, surface.sample, surface.fixed
    if sample.weights is not None:  # a few points say little of a sum in which one may outweigh all
        return None
    picks = _spread(len(sample.points))
    ends = (sample.min, sample.max) if model.reach else (0, 0)
    accurate, params, height, mean, deviations, correlations = compiled.audit(
        model, tuple(fixed), tuple(averages)
    )(
        *fixed.values(),
        *averages.values(),
        *point.values(),
        *ends,
        sample.size,
        *(sample.middle if model.median else ()),
        *sample.seen(sample.points[picks]).tolist(),
        *(sample.events[picks].tolist() if model.marked else ()),
    )
    smooth = [] if model.median else list(model.regular)
    found = Estimate(params, height, mean, smooth, deviations, correlations, [], model.median)
    return found if accurate else None
