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
    """The estimate at the end of an ascent, if it passes its audit."""
    free = np.flatnonzero(~peak.pinned).tolist() if peak else []
    found, accurate = audited(surface, point_of(surface, peak), free, *roughness(surface, peak))
    return found if accurate else None


def audited(
    surface: Surface, point: Values, free: list[int], edges: list[str], kinked: bool
) -> tuple[Estimate, Any]:
    """The statistics come from the whole sample, and their rounding errors from a few points.

    Each number may be an array, with an entry for each of many samples.
    """
    model = surface.model
    audit = type(surface)(model, surface.sample.probe, surface.known)
    values: Values = {name: Tracked.exact(value) for name, value in point.items()}
    probed = {name: parts(each)[1] for name, each in (audit.fixed | audit.averages(values)).items()}
    whole, missed = surface.fixed | surface.averages(point), 1
    for name, bound in probed.items():
        # A mean that is far larger than the probe's terms shows outliers that the probe missed.
        missed = np.fmax(missed, ROUNDING * abs(whole[name]) / (bound + (bound == 0) * 1e308))
    values |= {name: Tracked(value, missed * probed[name]) for name, value in whole.items()}
    values |= audit.call(model.solution, values)
    params = {each.name: parts(values[each.name])[0] for each in model.unknowns}
    error = {each.name: parts(values[each.name])[1] for each in model.unknowns}
    mean, mean_error = parts(audit.call(model.mean_loglik, values))
    shape = np.shape(mean)
    if free and model.equations:
        # What is left of the gradient, with its rounding, is one Newton step from the root.
        first, second = audit.call(model.equations, values)
        inverse = np.abs(_inverse(_split(square(second, free), shape)[0]))
        residual = [abs(parts(first[i])[0]) + parts(first[i])[1] for i in free]
        for k, i in enumerate(free):
            error[model.iterated[i]] = sum(inverse[..., k, j] * r for j, r in enumerate(residual))
    accurate = surface.feasible(surface.fixed | params)
    for name in (n for n in params if n not in point):
        domain = surface.ranges[name]
        accurate = accurate & (params[name] != domain.lo) & (params[name] != domain.hi)

    height = parts(audit.height(values))[0] if model.log_prior else mean
    smooth, entries = ([], []) if kinked else information(audit, values, edges)
    matrix, matrix_error = _split(entries, shape)
    cov = _inverse(matrix)
    variances, size = cov.diagonal(0, -2, -1), np.abs(cov)
    blur = size @ (matrix_error + 4 * ROUNDING * np.abs(matrix)) @ size
    deviations = np.sqrt(variances)
    for name, value in params.items():
        # An estimate that may be 0 is held to a share of its sampling spread instead of itself.
        signed = name in smooth and model[name].domain.lo < 0
        scale = (
            np.fmax(abs(value), deviations[..., smooth.index(name)] / 16) if signed else abs(value)
        )
        accurate = accurate & (error[name] <= TOLERANCE * scale) & (scale < np.inf)
    accurate = accurate & (mean_error <= LOGLIK_TOLERANCE * np.maximum(abs(mean), 1))
    accurate = accurate & (blur.diagonal(0, -2, -1) < STDERR_TOLERANCE * variances).all(-1)
    correlations = cov / deviations[..., None, :] / deviations[..., None]
    found = Estimate(params, height, mean, smooth, deviations, correlations, edges, kinked)
    return found, accurate & (abs(height) < np.inf) & (abs(mean) < np.inf)


def _split(matrix: Any, shape: tuple[int, ...]) -> Any:
    """The values and the errors of a square list of tracked numbers."""
    both = np.empty((2, *shape, len(matrix), len(matrix)))
    for i, row in enumerate(matrix):
        for j, entry in enumerate(row):
            both[0, ..., i, j], both[1, ..., i, j] = parts(entry)
    return both


def _inverse(matrix: Any) -> Any:
    """With NaN for each matrix that is singular."""
    if matrix.shape[-1] < 2:
        return 1 / matrix
    try:
        return np.linalg.inv(matrix)
    except np.linalg.LinAlgError:
        singular = (np.linalg.slogdet(matrix)[0] == 0)[..., None, None]
        return np.linalg.inv(np.where(singular, np.nan, matrix))
