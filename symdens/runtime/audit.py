"""Bound the rounding error of an estimate in float64."""

from __future__ import annotations

from typing import Any

import numpy as np

from .arithmetic import Values
from .estimate import Estimate, information, square
from .small import dot, inverse
from .surface import Surface
from .tracked import ROUNDING, Tracked, parts

TOLERANCE = 1e-12  # on a worst-case bound; the actual error is some ten times smaller
LOGLIK_TOLERANCE = 2e-11
STDERR_TOLERANCE = 1e-8


def with_errors(surface: Surface, point: Values, averages: Values) -> tuple[Surface, Values]:
    """The surface that tracks rounding, and the tracked values of the point and the statistics.

    The statistics come from the whole sample, and their rounding errors from a few observations.
    """
    audit = type(surface)(surface.model, surface.sample.probe, surface.known)
    values: Values = {name: Tracked(value, 0.0) for name, value in point.items()}
    probed = {name: parts(each)[1] for name, each in (audit.fixed | audit.averages(values)).items()}
    whole, missed = surface.fixed | averages, 1
    for name, value in whole.items():
        if not (isinstance(bound := probed[name], float) and bound == 0):
            # A mean that is far larger than the probe's terms shows outliers that the probe missed.
            missed = np.fmax(missed, ROUNDING * abs(value) / (bound + (bound == 0) * 1e308))
    return audit, values | {name: Tracked(v, missed * probed[name]) for name, v in whole.items()}


def audited(
    surface: Surface,
    point: Values,
    averages: Values,
    free: list[int],
    edges: list[str],
    kinked: bool,
) -> tuple[Estimate, Any]:
    """The estimate, and whether it has all its digits.

    Nothing here branches on a number, so each may be an array of many samples, or a placeholder.
    """
    model = surface.model
    audit, values = with_errors(surface, point, averages)
    values |= audit.call(model.solution, values)
    params = {each.name: parts(values[each.name])[0] for each in model.unknowns}
    error = {each.name: parts(values[each.name])[1] for each in model.unknowns}
    accurate = surface.feasible(surface.fixed | params)
    residual: Values = {}
    if free and model.equations:
        # What is left of the gradient, with its rounding, is one Newton step from the root.
        first, second = audit.call(model.equations, values)
        rows, _ = inverse([[parts(entry)[0] for entry in row] for row in square(second, free)])
        residual = {model.iterated[i]: abs(parts(first[i])[0]) + parts(first[i])[1] for i in free}
        error |= {
            name: dot(map(abs, row), residual.values())
            for name, row in zip(residual, rows, strict=True)
        }
    for name in (n for n in params if n not in point):
        domain = surface.ranges[name]
        accurate = accurate & (params[name] != domain.lo) & (params[name] != domain.hi)

    mean, mean_error = parts(audit.call(model.mean_loglik, values))
    height = parts(audit.height(values))[0] if model.log_prior else mean
    accurate = accurate & (mean_error <= LOGLIK_TOLERANCE * np.maximum(abs(mean), 1))
    smooth, entries = ([], []) if kinked else information(audit, values, edges)
    cov, definite = inverse([[parts(entry)[0] for entry in row] for row in entries])
    blur = [[e + 4 * ROUNDING * abs(v) for v, e in map(parts, row)] for row in entries]
    deviations = [np.sqrt(row[i]) for i, row in enumerate(cov)]
    for i, sizes in enumerate([*map(abs, row)] for row in cov):
        spread = dot(sizes, [dot(row, sizes) for row in blur])
        accurate = accurate & (spread < STDERR_TOLERANCE * cov[i][i])
        if smooth[i] not in point:  # its formula passes on the error of the iterated unknowns
            passed = (size * residual.get(n, 0) for n, size in zip(smooth, sizes, strict=True))
            error[smooth[i]] = error[smooth[i]] + sum(passed)
    for name, value in params.items():
        # An estimate that may be 0 is held to a share of its sampling spread instead of itself.
        signed = name in smooth and model[name].domain.lo < 0
        scale = np.fmax(abs(value), deviations[smooth.index(name)] / 16) if signed else abs(value)
        accurate = accurate & (error[name] <= TOLERANCE * scale) & (scale < np.inf)
    correlations = [
        [entry / a / b for entry, b in zip(row, deviations, strict=True)]
        for row, a in zip(cov, deviations, strict=True)
    ]
    found = Estimate(params, height, mean, smooth, deviations, correlations, edges, kinked)
    return found, accurate & definite & (abs(height) < np.inf) & (abs(mean) < np.inf)
