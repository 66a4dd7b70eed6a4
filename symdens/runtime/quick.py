"""The estimate in float64, kept only if a bound on its rounding error is small."""

from __future__ import annotations

from typing import Any

import numpy as np

from .arithmetic import Values
from .estimate import Estimate, information, point_of, roughness, square
from .newton import Peak
from .surface import Surface
from .tracked import ROUNDING, Tracked, parts

TOLERANCE = 4e-12  # on a worst-case bound; the actual error is some ten times smaller
LOGLIK_TOLERANCE = 2e-11
STDERR_TOLERANCE = 1e-8


def quick(surface: Surface, peak: Peak | None) -> Estimate | None:
    """The statistics come from the whole sample, and their rounding errors from a few points."""
    model, point = surface.model, point_of(surface, peak)
    audit = Surface(model, surface.sample.probe, surface.known)
    values: Values = {name: Tracked.exact(value) for name, value in point.items()}
    probed = {name: parts(each) for name, each in (audit.fixed | audit.averages(values)).items()}
    whole = surface.fixed | surface.averages(point)
    # A mean that is far larger than the probe's terms shows outliers that the probe missed.
    missed = max([1, *(ROUNDING * abs(whole[n]) / e for n, (_, e) in probed.items() if e)])
    values |= {name: Tracked(value, missed * probed[name][1]) for name, value in whole.items()}
    values |= audit.call(model.solution, values)
    params = {each.name: parts(values[each.name])[0] for each in model.unknowns}
    error = {each.name: parts(values[each.name])[1] for each in model.unknowns}
    if peak and model.equations and len(free := np.flatnonzero(~peak.pinned)):
        # What is left of the gradient, with its rounding, is one Newton step from the root.
        first, second = audit.call(model.equations, values)
        residual = [abs(parts(first[i])[0]) + parts(first[i])[1] for i in free]
        steps = np.abs(_inverse(_split(square(second, free))[0])) @ residual
        error |= {model.iterated[i]: step for i, step in zip(free, steps, strict=True)}
    on_edge = any(params[n] in (d.lo, d.hi) for n, d in surface.ranges.items() if n not in point)
    if on_edge or not surface.feasible(surface.fixed | params):
        return None

    edges, kinked = roughness(surface, peak)
    mean, mean_error = parts(audit.call(model.mean_loglik, values))
    height = parts(audit.height(values))[0] if model.log_prior else mean
    smooth, entries = ([], []) if kinked else information(audit, values, edges)
    matrix, matrix_error = _split(entries)
    cov = _inverse(matrix)
    deviations, size = np.sqrt(cov.diagonal()), np.abs(cov)
    blur = size @ (matrix_error + 4 * ROUNDING * np.abs(matrix)) @ size
    # An estimate that may be 0 is held to a share of its sampling spread instead of itself.
    floors = {n: d / 16 for n, d in zip(smooth, deviations, strict=True) if model[n].domain.lo < 0}
    if not (
        all(error[n] <= TOLERANCE * max(abs(params[n]), floors.get(n, 0)) < np.inf for n in params)
        and mean_error <= LOGLIK_TOLERANCE * max(abs(mean), 1) < np.inf
        and np.isfinite(height)
        and (blur.diagonal() < STDERR_TOLERANCE * cov.diagonal()).all()
    ):
        return None
    correlations = cov / deviations / deviations[:, None]
    return Estimate(
        params, float(height), float(mean), smooth, deviations, correlations, edges, kinked
    )


def _split(matrix: Any) -> Any:
    """The values and the errors of a square list of tracked numbers."""
    pairs = np.array([[parts(entry) for entry in row] for row in matrix], dtype=float)
    return pairs.reshape(len(matrix), len(matrix), 2).transpose(2, 0, 1)


def _inverse(matrix: Any) -> Any:
    try:
        return np.linalg.inv(matrix)
    except np.linalg.LinAlgError:
        return np.full_like(matrix, np.nan)
