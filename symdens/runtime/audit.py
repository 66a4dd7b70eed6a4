"""Bound the rounding error of an estimate in float64, and mend one that is a few digits short."""

from __future__ import annotations

from dataclasses import dataclass
from functools import reduce
from operator import and_
from typing import Any

import numpy as np

from .arithmetic import Values
from .estimate import Estimate, information, square
from .small import dot, inverse
from .surface import Surface
from .tracked import ROUNDING, Tracked, parts
from .wide import Wide

TOLERANCE = 1e-12  # on a worst-case bound; the actual error is some ten times smaller
LOGLIK_TOLERANCE = 2e-11
STDERR_TOLERANCE = 1e-8
REACH = 1e7  # times the tolerances: a bound up to which `Wide` numbers have a tenth of them at most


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


@dataclass
class Audit:
    """An estimate, whether it `holds` apart from rounding, and its errors beside what is allowed.

    Nothing branches on these numbers, so each may be an array of many samples, or a placeholder.
    """

    estimate: Estimate
    holds: Any
    errors: list[tuple[Any, Any]]
    step: Values  # Newton's

    def within(self, slack: float = 1) -> Any:
        return reduce(and_, (error <= slack * most for error, most in self.errors), self.holds)


def audited(
    surface: Surface,
    point: Values,
    averages: Values,
    free: list[int],
    edges: list[str],
    kinked: bool,
) -> Audit:
    """The estimate in floats."""
    return _judged(surface, *with_errors(surface, point, averages), free, edges, kinked)


def refined(surface: Surface, widened: Any, point: Values) -> Audit:
    """The estimate in `Wide` numbers, from a smooth maximum whose audit is within `REACH`."""
    wide, free = type(surface)(surface.model, widened, surface.known), [*range(len(point))]
    point = {name: Wide.of(value) for name, value in point.items()}
    for _ in range(4):
        values = wide.fixed | point | wide.averages(point)
        found = _judged(surface, wide, values, free, [], surface.model.median)
        for name, value in point.items():
            found.holds = found.holds & surface.ranges[name].contains(value.value)
        if not point or np.all(found.within(0.1) | ~found.within(np.inf)):
            break
        point = {name: value + found.step[name] for name, value in point.items()}
    return found


def _judged(
    surface: Surface,
    audit: Surface,
    values: Values,
    free: list[int],
    edges: list[str],
    kinked: bool,
) -> Audit:
    """The `values` are in the arithmetic of the `audit`."""
    model = surface.model
    values |= audit.call(model.solution, values)
    params = {each.name: parts(values[each.name])[0] for each in model.unknowns}
    error = {each.name: parts(values[each.name])[1] for each in model.unknowns}
    holds = surface.feasible(surface.fixed | params)
    residual, step = Values(), Values()
    if free and model.equations:
        # What is left of the gradient, with its rounding, is one Newton step from the root.
        first, second = audit.call(model.equations, values)
        rows, _ = inverse([[parts(entry)[0] for entry in row] for row in square(second, free)])
        residual = {model.iterated[i]: abs(parts(first[i])[0]) + parts(first[i])[1] for i in free}
        for name, row in zip(residual, rows, strict=True):
            error[name] = dot(map(abs, row), residual.values())
            step[name] = -dot(row, [parts(first[i])[0] for i in free])
    for name in (n for n in params if n not in model.iterated):
        domain = surface.ranges[name]
        holds = holds & (params[name] != domain.lo) & (params[name] != domain.hi)

    mean, mean_error = parts(audit.call(model.mean_loglik, values))
    height = parts(audit.height(values))[0] if model.log_prior else mean
    errors = [(mean_error, LOGLIK_TOLERANCE * np.maximum(abs(mean), 1))]
    smooth, entries = ([], []) if kinked else information(audit, values, edges)
    cov, definite = inverse([[parts(entry)[0] for entry in row] for row in entries])
    blur = [[e + 4 * ROUNDING * abs(v) for v, e in map(parts, row)] for row in entries]
    deviations = [np.sqrt(row[i]) for i, row in enumerate(cov)]
    for i, sizes in enumerate([*map(abs, row)] for row in cov):
        errors.append((dot(sizes, [dot(row, sizes) for row in blur]), STDERR_TOLERANCE * cov[i][i]))
        holds = holds & (cov[i][i] > 0) & (cov[i][i] < np.inf)
        if smooth[i] not in model.iterated:  # its formula passes on the errors of the others
            passed = (size * residual.get(n, 0) for n, size in zip(smooth, sizes, strict=True))
            error[smooth[i]] = error[smooth[i]] + sum(passed)
    for name, value in params.items():
        # An estimate that may be 0 is held to a share of its sampling spread instead of itself.
        signed = name in smooth and model[name].domain.lo < 0
        scale = np.fmax(abs(value), deviations[smooth.index(name)] / 16) if signed else abs(value)
        errors.append((error[name], TOLERANCE * scale))
        holds = holds & (scale < np.inf)
    correlations = [
        [entry / a / b for entry, b in zip(row, deviations, strict=True)]
        for row, a in zip(cov, deviations, strict=True)
    ]
    found = Estimate(params, height, mean, smooth, deviations, correlations, edges, kinked)
    holds = holds & definite & (abs(height) < np.inf) & (abs(mean) < np.inf)
    return Audit(found, holds, errors, step)
