"""The estimate in mpmath, with more digits and a finer sample until two runs agree."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from .arithmetic import finite, precise
from .condense import condensed
from .coordinates import bounded, travel, unbounded
from .density import digits_for
from .errors import NoSolutionError
from .estimate import Estimate, Runaway, information, point_of, roughness
from .newton import Peak
from .pins import inside, off_the_edge, settle
from .search import starts
from .surface import Surface

RUNGS = ((1, 0), (2, 50), (8, 150), (64, 400))  # the sample's fineness, and the extra digits


def careful(surface: Surface, peak: Peak | None) -> Estimate | Runaway:
    """Finish a float ascent, or do without one."""
    model, sample = surface.model, surface.sample
    digits = digits_for(sample.min, sample.max, *surface.known.values())
    reach = model.extent(surface.known)
    singular = [end for end in (reach.lo, reach.hi) if np.isfinite(end)]
    singular += [sample.min, sample.max] if model.reach else []
    singular += sample.middle if model.median else []
    if model.breaks and (peak or not model.iterated):
        breaks = surface.call(model.breaks, surface.values(point_of(surface, peak)))
        singular += filter(np.isfinite, breaks)
    previous = None
    for fineness, more in RUNGS:
        small = condensed(sample, precise(digits + more), singular, fineness)
        here = Surface(model, small, surface.known)
        if model.iterated:
            peak = _ascend(here, peak, from_floats=previous is None)
        found = runaway(here, peak) if peak and not peak.converged else _conclude(here, peak)
        if isinstance(found, Runaway) or (previous and _agree(found, previous)):
            return found
        previous = found
    assert previous
    if previous.edges:  # the nearer to the edge, the higher
        return Runaway(np.inf, {name: previous.params[name] for name in previous.edges})
    raise NoSolutionError(
        f"The {model.name} estimate does not settle as the precision grows, so none of its digits "
        "can be trusted. Look for ties or extreme outliers in the data."
    )


def _ascend(surface: Surface, peak: Peak | None, from_floats: bool) -> Peak:
    arithmetic = surface.arithmetic
    if peak is None:
        ends = settle(surface, starts(surface, budget=24))
    else:
        points = arithmetic.array([peak.point, np.where(peak.pinned, peak.point, peak.start)])
        for name in (edges := roughness(surface, peak)[0]):
            box = surface.box[j := surface.model.iterated.index(name)]
            lower = abs(peak.point[j] - box.lo) < abs(peak.point[j] - box.hi)
            points[:, j] = inside(surface, box.lo if lower else box.hi, lower)
        # Rounding may have led the float ascent astray, or onto the very edge of a domain.
        heights = surface(points)[0] if from_floats and not peak.converged else [0, 0]
        places = zip(surface.box, points[0], peak.pinned, strict=True)
        valid = all(pin or finite(unbounded(d, x, arithmetic)) for d, x, pin in places)
        start = points[:1] if valid and heights[0] >= heights[1] else points[1:]
        # Floats may not have told one integer from the next, so that choice is made again.
        pairs = zip(surface.model.iterated, surface.box, strict=True)
        pinned = peak.pinned & [name in edges or not d.integer for name, d in pairs]
        ends = settle(surface, start, pinned=pinned)
        for j in np.flatnonzero(pinned & [d.integer for d in surface.box]).tolist():
            ends = [off_the_edge(surface, end, j) for end in ends]
        ends = [replace(end, start=peak.start) for end in ends]
    if not ends or not ends[0].value > -np.inf:
        raise NoSolutionError(
            f"No {surface.model.name} parameters were found that give these data a finite "
            "likelihood. Check that the data suit the family, and that they are not all equal."
            + " Give each end of the support a parameter of its own."
            * bool(surface.model.reach)
        )
    return ends[0]


def runaway(surface: Surface, peak: Peak) -> Runaway:
    model = surface.model
    first, last = (
        surface.values(dict(zip(model.iterated, p, strict=True)))
        for p in (surface.arithmetic.array(peak.start), peak.point)
    )
    ranges = {name: d for name, d in surface.ranges.items() if not model[name].periodic}
    start, end = ([values[name] for name in ranges] for values in (first, last))
    drifts = dict(
        zip(ranges, travel(list(ranges.values()), start, end, surface.arithmetic), strict=True)
    )
    least = max([4, *(abs(drifts.get(name, 0)) / 8 for name in model.iterated)])
    # One that has only come back from a far start is near the middle of its range.
    middle = [
        bounded(d, surface.arithmetic.number(0.0), surface.arithmetic)[0] for d in ranges.values()
    ]
    out = dict(
        zip(ranges, travel(list(ranges.values()), middle, end, surface.arithmetic), strict=True)
    )
    moved = {name: drift for name, drift in drifts.items() if abs(drift) > least}
    moved = {n: drift for n, drift in moved.items() if out[n] * np.sign(drift) > 3} or moved
    heading = {n: float(ranges[n].hi if drift > 0 else ranges[n].lo) for n, drift in moved.items()}
    stalled = {name: float(value) for name, value in point_of(surface, peak).items()}
    return Runaway(float(peak.value), heading or stalled, stalled=not heading)


def _conclude(surface: Surface, peak: Peak | None) -> Estimate | Runaway:
    model, context = surface.model, surface.arithmetic.context
    values = surface.values(point := point_of(surface, peak))
    edges, kinked = roughness(surface, peak)
    params = {each.name: float(values[each.name]) for each in model.unknowns}
    for name in edges:
        box = surface.box[model.iterated.index(name)]
        params[name] = float(min(box.lo, box.hi, key=lambda end: abs(end - values[name])))
    heading = {}
    for each in model.unknowns:
        value, domain = values[each.name], replace(surface.ranges[each.name], integer=False)
        if each.name in point or each.periodic:
            continue
        if not domain.contains(value):  # 1/0 is NaN here, and means infinity
            heading[each.name] = float(domain.lo if value <= domain.lo else domain.hi)
        elif value in (domain.lo, domain.hi):
            edges.append(each.name)
            values[each.name] = inside(surface, value, value == domain.lo)
    height, mean = surface.height(values), float(surface.call(model.mean_loglik, values))
    if not heading and finite(height) and model.reach and not surface.feasible(values):
        raise NoSolutionError(
            f"No {model.name} parameters put all these data inside the support. Check the extremes "
            "of the data, or choose a family with a wider support."
        )
    if heading or not (finite(height) and surface.feasible(values)):
        return Runaway(np.inf, heading or params, stalled=not heading)
    for name, value in params.items():
        if name not in edges and not (model[name].periodic or model[name].domain.contains(value)):
            if edges:  # it is only the nearness of the edge that holds this one back
                return Runaway(np.inf, {each: params[each] for each in (*edges, name)})
            raise NoSolutionError(
                f"The estimate of {model[name].label} is {context.nstr(values[name], 17)}, which "
                "no float in its domain can hold. Change the units, or the parametrisation."
            )
    smooth, matrix = ([], []) if kinked else information(surface, values, edges)
    spread = _spread(matrix, context)
    if spread is None and peak and not edges:
        return Runaway(float(height), params, stalled=True)  # a level ridge
    deviations, correlations = spread or (np.full([len(smooth)] * n, np.nan) for n in (1, 2))
    return Estimate(params, float(height), mean, smooth, deviations, correlations, edges, kinked)


def _spread(matrix: Any, context: Any) -> tuple[Any, Any] | None:
    """The deviations and correlations that an information matrix gives, if it is not singular."""
    size = range(len(matrix))
    if not size:
        return np.empty(0), np.empty((0, 0))
    if not all(0 < matrix[i][i] < np.inf for i in size):
        return None
    unit = context.diag([1 / context.sqrt(matrix[i][i]) for i in size])
    spectrum, axes = context.eigsy(unit * context.matrix(matrix) * unit)
    if min(spectrum) <= 1e-45:
        return None
    cov = unit * axes * context.diag([1 / each for each in spectrum]) * axes.T * unit
    roots = np.array([context.sqrt(cov[i, i]) for i in size])
    return roots.astype(float), (np.array(cov.tolist()) / roots / roots[:, None]).astype(float)


def _agree(a: Estimate, b: Estimate) -> bool:
    spread = dict(zip(a.smooth, np.nan_to_num(a.deviations), strict=True))
    return abs(a.height - b.height) <= 1e-12 * max(abs(a.height), 1) and all(
        abs(value - b.params[name]) <= 2e-13 * max(abs(value), min(spread.get(name, 0) / 16, 1))
        for name, value in a.params.items()
    )
