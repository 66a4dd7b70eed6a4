"""Turn the end of an ascent into an estimate whose digits can be trusted.

The quick way is float64, with a bound on its rounding error. Where the bound is too wide, the same
formulas run in mpmath, with more digits and a finer sample until two runs agree.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .arithmetic import FLOAT, TRACKED, Values, finite, precise
from .condense import condensed
from .coordinates import travel, unbounded
from .density import digits_for
from .errors import NoSolutionError
from .newton import Peak
from .pins import inside, settle
from .search import starts
from .surface import Surface
from .tracked import ROUNDING, Tracked, parts

TOLERANCE = 4e-12  # on a worst-case bound; the actual error is some ten times smaller
LOGLIK_TOLERANCE = 2e-11
STDERR_TOLERANCE = 1e-8


@dataclass(frozen=True)
class Estimate:
    """A maximum. Deviations and correlations are per observation, of the `smooth` unknowns."""

    params: Values
    mean_loglik: float
    smooth: list[str]
    deviations: Any
    correlations: Any
    edges: list[str]
    kinked: bool


@dataclass(frozen=True)
class Runaway:
    """An ascent with no end: each name goes to the end of its range, or stalls at a value."""

    mean_loglik: float
    heading: Values
    stalled: bool = False


def _rough(surface: Surface, peak: Peak | None) -> tuple[list[str], bool]:
    """The unknowns pinned on an edge of their domain, and whether any sits on a kink."""
    model = surface.model
    edges, kinked = [], model.information is None
    for j, name in enumerate(model.iterated):
        if peak is not None and peak.pinned[j]:
            box, value = surface.box[j], peak.point[j]
            if min(abs(value - box.lo), abs(value - box.hi)) <= 1e-20 * (1 + abs(value)):
                edges.append(name)
            elif not box.integer:
                kinked = True
    return edges, kinked


def _information(surface: Surface, values: Values, edges: list[str]) -> tuple[list[str], Any]:
    """The unknowns with a standard error, and their information from its lower triangle."""
    assert surface.model.information
    regular, lower = surface.model.regular, surface.call(surface.model.information, values)
    kept = [i for i, name in enumerate(regular) if name not in edges]
    return [regular[i] for i in kept], [[lower[max(i, j)][min(i, j)] for j in kept] for i in kept]


def _split(matrix: Any) -> Any:
    """The values and the errors of a square list of tracked numbers."""
    pairs = np.array([[parts(entry) for entry in row] for row in matrix], dtype=float)
    return pairs.reshape(len(matrix), len(matrix), 2).transpose(2, 0, 1)


def _inverse(matrix: Any) -> Any:
    try:
        return np.linalg.inv(matrix)
    except np.linalg.LinAlgError:
        return np.full_like(matrix, np.nan)


def quick(surface: Surface, peak: Peak | None) -> Estimate | None:
    """The estimate in float64, or None unless its rounding error is shown to be small."""
    model = surface.model
    point = dict(zip(model.iterated, peak.point, strict=True)) if peak else {}
    audit = Surface(model, surface.sample.probe, surface.known)
    exact = {name: Tracked.exact(value) for name, value in point.items()}
    errors, averages = audit.fixed | audit.averages(exact), surface.averages(point)
    values = exact | {
        name: Tracked(value, parts(errors[name])[1])
        for name, value in (surface.fixed | averages).items()
    }
    values |= TRACKED.call(model.solution, values)
    params = {each.name: parts(values[each.name])[0] for each in model.unknowns}
    error = {each.name: parts(values[each.name])[1] for each in model.unknowns}
    if peak and model.equations and len(free := np.flatnonzero(~peak.pinned)):
        first, second = TRACKED.call(model.equations, values)
        slope = _split([[second[max(i, j)][min(i, j)] for j in free] for i in free])[0]
        residual = [abs(parts(first[i])[0]) + parts(first[i])[1] for i in free]
        for i, each in zip(free, np.abs(_inverse(slope)) @ residual, strict=True):
            error[model.iterated[i]] = each
    edges, kinked = _rough(surface, peak)
    loose = [each for each in model.unknowns if each.name not in model.iterated]
    if not surface.feasible(surface.fixed | params) or any(
        params[each.name] in (each.domain.lo, each.domain.hi) for each in loose
    ):
        return None
    height, height_error = parts(TRACKED.call(model.mean_loglik, values))
    smooth, matrix = ([], []) if kinked else _information(audit, values, edges)
    information, information_error = _split(matrix)
    cov = _inverse(information)
    deviations = np.sqrt(cov.diagonal())
    blur = np.abs(cov) @ (information_error + 4 * ROUNDING * np.abs(information)) @ np.abs(cov)
    # An estimate that may be 0 is held to a share of its sampling spread instead of itself.
    floors = {n: d / 16 for n, d in zip(smooth, deviations, strict=True) if model[n].domain.lo < 0}
    trusted = (
        all(error[n] <= TOLERANCE * max(abs(params[n]), floors.get(n, 0)) < np.inf for n in params)
        and height_error <= LOGLIK_TOLERANCE * max(abs(height), 1) < np.inf
        and (blur.diagonal() < STDERR_TOLERANCE * cov.diagonal()).all()
    )
    correlations = cov / deviations / deviations[:, None]
    found = Estimate(params, float(height), smooth, deviations, correlations, edges, kinked)
    return found if trusted else None


def careful(surface: Surface, peak: Peak | None) -> Estimate | Runaway:
    """The estimate in mpmath, starting from a float ascent if there is one."""
    model, sample = surface.model, surface.sample
    digits = digits_for(sample.min, sample.max, *surface.known.values())
    reach = FLOAT.call(model.reach or model.support, surface.known)
    singular = [end for end in (reach.lo, reach.hi) if np.isfinite(end)]
    if model.reach:
        singular += [sample.min, sample.max]
    if model.kinks:
        singular += [*sample.middle, *(peak.point[peak.pinned] if peak else ())]
    # Few distinct observations are used as they are; then only the digits can differ.
    previous = None
    for fineness, more in ((1, 0), (2, 50), (8, 150), (64, 400)):
        small = condensed(sample, precise(digits + more), singular, fineness)
        here = Surface(model, small, surface.known)
        if model.iterated:
            peak = _ascend(here, peak, fresh=previous is None)
        found = _conclude(here, peak)
        if isinstance(found, Runaway) or (previous and _agree(found, previous)):
            return found
        previous = found
    assert previous
    if previous.edges:
        return Runaway(np.inf, {name: previous.params[name] for name in previous.edges})
    raise NoSolutionError(
        f"The {model.name} estimate does not settle as the precision grows, so none of its digits "
        "can be trusted. Look for ties or extreme outliers in the data."
    )


def _ascend(surface: Surface, peak: Peak | None, fresh: bool) -> Peak:
    if peak is None:
        points, pinned = starts(surface, budget=24), False
    else:
        edges, _ = _rough(surface, peak)
        points = surface.arithmetic.array(
            [peak.point, np.where(peak.pinned, peak.point, peak.start)]
        )
        for j, box in enumerate(surface.box):
            if surface.model.iterated[j] in edges:
                lower = abs(peak.point[j] - box.lo) < abs(peak.point[j] - box.hi)
                points[:, j] = inside(surface, box.lo if lower else box.hi, lower)
        # Rounding may have led the float ascent astray, or onto the very edge of a domain.
        values = surface(points)[0] if fresh else [0, 0]
        ends = zip(surface.box, points[0], peak.pinned, strict=True)
        valid = all(pin or finite(unbounded(d, x, surface.arithmetic)) for d, x, pin in ends)
        points, pinned = points[:1] if valid and values[0] >= values[1] else points[1:], peak.pinned
    ends = settle(surface, points, pinned=pinned)
    if not ends or not ends[0].value > -np.inf:
        raise NoSolutionError(
            f"No {surface.model.name} parameters were found that give these data a finite "
            "likelihood. Check that the data suit the family, and that they are not all equal."
        )
    return replace(ends[0], start=peak.start) if peak else ends[0]


def _conclude(surface: Surface, peak: Peak | None) -> Estimate | Runaway:
    model, context = surface.model, surface.arithmetic.context
    if peak and not peak.converged:
        return _runaway(surface, peak)
    values = surface.values(dict(zip(model.iterated, peak.point, strict=True)) if peak else {})
    edges, kinked = _rough(surface, peak)
    params = {each.name: float(values[each.name]) for each in model.unknowns}
    for name in edges:
        box = surface.box[model.iterated.index(name)]
        params[name] = float(min(box.lo, box.hi, key=lambda end: abs(end - values[name])))
    heading = {}
    for each in model.unknowns:
        value, domain = values[each.name], each.domain
        if each.name in model.iterated or (each.periodic and value == value):
            continue
        if not domain.lo <= value <= domain.hi or not replace(domain, integer=False).contains(
            value
        ):
            heading[each.name] = _nearest_end(value, domain.lo, domain.hi)
        elif value in (domain.lo, domain.hi):
            edges.append(each.name)
            values[each.name] = inside(surface, value, value == domain.lo)
    height = surface.call(model.mean_loglik, values)
    if heading or not (finite(height) and surface.feasible(values)):
        return Runaway(np.inf, heading or params, stalled=not heading)
    smooth, matrix = ([], []) if kinked else _information(surface, values, edges)
    deviations, correlations = np.full(len(smooth), np.nan), np.full((len(smooth),) * 2, np.nan)
    if smooth and all(matrix[i][i] > 0 for i in range(len(smooth))):
        unit = context.diag([1 / context.sqrt(matrix[i][i]) for i in range(len(smooth))])
        spectrum, axes = context.eigsy(unit * context.matrix(matrix) * unit)
        if peak and not edges and min(spectrum) <= 1e-45:
            return Runaway(float(height), params, stalled=True)  # a level ridge
        if min(spectrum) > 1e-45:
            cov = unit * axes * context.diag([1 / each for each in spectrum]) * axes.T * unit
            roots = np.array([context.sqrt(cov[i, i]) for i in range(len(smooth))])
            deviations = roots.astype(float)
            correlations = (np.array(cov.tolist()) / roots / roots[:, None]).astype(float)
    for name, value in params.items():
        if not np.isfinite(value) or (
            value == 0 and values[name] != 0 and _scale(model[name], edges)
        ):
            raise NoSolutionError(
                f"The estimate of {model[name].label} is {context.nstr(values[name], 6)}, which no "
                "float can hold. Change the units of the data, or the parametrisation."
            )
    return Estimate(params, float(height), smooth, deviations, correlations, edges, kinked)


def _scale(parameter: Any, edges: list[str]) -> bool:
    return bool(parameter.domain.lo == 0 and parameter.name not in edges)


def _nearest_end(value: Any, lo: float, hi: float) -> float:
    """Where a formula that left the domain was heading; 1/0 is NaN here, and means infinity."""
    return lo if value <= lo or (value != value and hi < np.inf and lo == -np.inf) else hi


def _runaway(surface: Surface, peak: Peak) -> Runaway:
    names, heading = surface.model.iterated, {}
    drifts = travel(surface.box, peak.start, peak.point, surface.arithmetic)
    for name, box, drift in zip(names, surface.box, drifts, strict=True):
        if abs(drift) > max(4, np.abs(drifts).max() / 8) and not surface.model[name].periodic:
            heading[name] = float(box.hi if drift > 0 else box.lo)
    stalled = dict(zip(names, map(float, peak.point), strict=True))
    return Runaway(float(peak.value), heading or stalled, stalled=not heading)


def _agree(a: Estimate, b: Estimate) -> bool:
    spread = dict(zip(a.smooth, np.nan_to_num(a.deviations), strict=True))
    return abs(a.mean_loglik - b.mean_loglik) <= 1e-12 * max(abs(a.mean_loglik), 1) and all(
        abs(value - b.params[name]) <= 2e-13 * max(abs(value), spread.get(name, 0) / 16)
        for name, value in a.params.items()
    )
