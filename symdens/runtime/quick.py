"""The estimate without mpmath, kept only if a bound on its rounding error is small."""

from __future__ import annotations

from typing import Any

import numpy as np

from . import compiled
from .arithmetic import Values
from .audit import REACH, audited, refined, with_errors
from .blocks import BLOCK
from .estimate import Estimate, point_of, roughness
from .model import Model
from .newton import Peak
from .sample import Sample
from .surface import Surface
from .tracked import parts


def quick(surface: Surface, peak: Peak | None) -> Estimate | None:
    """The estimate at the end of an ascent. A compiled audit on a few points is tried first."""
    point = point_of(surface, peak)
    averages = peak.averages if peak and peak.averages else surface.averages(point)
    pinned = peak.pinned.tolist() if peak else []
    # A few points say little of a weighted sum, in which one may outweigh all the others.
    if not any(pinned) and surface.sample.weights is None:
        accurate, params, height, mean, *spread = compiled.run(_smooth, surface, point, averages)
        if accurate:
            kinked = surface.model.median
            smooth = [] if kinked else list(surface.model.regular)
            return Estimate(params, height, mean, smooth, spread[0], spread[1], [], kinked)
    free = [i for i, pin in enumerate(pinned) if not pin]
    averages = {name: np.float64(value) for name, value in averages.items()}
    found = audited(surface, point, averages, free, *roughness(surface, peak))
    if found.within():
        return found.estimate
    sample = surface.sample
    cheap = not sample.is_checked and (len(sample.points) <= BLOCK or not surface.model.terms)
    if cheap and not any(pinned) and found.within(REACH):
        found = refined(surface, sample.widened, point)
    return found.estimate if found.within() else None


def _smooth(surface: Surface, point: Values, averages: Values) -> Any:
    found = audited(surface, point, averages, [*range(len(point))], [], surface.model.median)
    e = found.estimate
    return found.within(), e.params, e.height, e.mean_loglik, e.deviations, e.correlations


def mean_loglik(model: Model, sample: Sample, params: Values, tolerance: float) -> float | None:
    """From the statistics, if the model has a formula in all its unknowns, and that is accurate."""
    whole = model.information or model.equations
    if not whole or model.reach or model.median or model.marked or sample.weights is not None:
        return None
    surface = Surface(model, sample, {name: params[name] for name in model.known})
    point = {each.name: params[each.name] for each in model.unknowns}
    averages = surface.averages(point, 1, compiled.height_terms(model))
    mean, error = compiled.run(_level, surface, point, averages)
    return float(mean) if error <= tolerance * max(abs(mean), 1) < np.inf else None


def _level(surface: Surface, point: Values, averages: Values) -> Any:
    audit, values = with_errors(surface, point, averages)
    return parts(audit.call(surface.model.mean_loglik, values))
