"""Maximise a likelihood in vectors and matrices for given data, or say why it has no maximum."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from ..arithmetic import FLOAT, Values
from ..groups import Grouping
from ..inputs import GROUPING, PLAIN, Places, as_floats, empty, split
from ..observed import Observed
from ..result import Fit, standing
from .ascent import Peak
from .failure import movement, no_maximum
from .model import Model
from .rows import Rows
from .search import search
from .surface import Surface
from .uncertainty import Uncertainty

PROBE = 2000  # observations for first guesses and scales; at least four for each entry of one
CLUSTERED = 1e3  # spreads from 0, beyond which the data get an origin of their own
TIE = 1e-9


@np.errstate(all="ignore")
def maximise(model: Model, data: Any, given: Mapping[str, Any]) -> Any:
    """The `Fit` of a sample; or with `by` or `axis`, the `Fits` of its groups, one by one."""
    options, known = split(given, (*PLAIN, *GROUPING), "This estimator")
    if options.keys().isdisjoint(GROUPING):
        return _fitted(model, data, given)
    groups = Grouping.of(data, options, len(model.support.shape))
    return groups.fit(model, partial(_of_group, model, known), None)


def _of_group(model: Model, known: Mapping[str, Any], data: Any, options: Mapping[str, Any]) -> Fit:
    return _fitted(model, data, {**known, **options})


@np.errstate(all="ignore")
def _fitted(model: Model, data: Any, given: Mapping[str, Any]) -> Fit:
    """The maximum of the likelihood, times the prior if there is one, given the constants."""
    if (data := as_floats(data)).shape[:1] == (0,):
        raise empty(Places())
    rows, known = model.sample(data, given, model.known)
    if not rows.size:
        raise empty(rows.places)
    origin = _origin(model, rows)
    shifting = {each.name for each in model.parameters if each.shifts and origin.any()}
    values = {name: value - origin if name in shifting else value for name, value in known.items()}
    rows, fixed = model.summarised(rows.holding(rows.x - origin) if shifting else rows, values)
    probe = rows.some(
        max(PROBE, 4 * rows.x.shape[1]) if model.iterated else 2 * rows.x.shape[1] + 30
    )
    # A fit keeps the data only if its standard errors need them, and then as a copy.
    surface = Surface(model, rows.some(rows.size) if model.terms else probe, probe, values | fixed)

    peaks = search(surface) if model.iterated else [Peak({}, {}, 0.0, True)]
    if (best := next((peak for peak in peaks if peak.converged), None)) is None:
        raise no_maximum(surface, peaks[0])
    values = surface.at(best.point)
    loglik = float(np.sum(rows.total * FLOAT.call(model.mean_loglik, values)))
    fault = surface.fault(values) or _made_of_rounding(surface, values)
    if fault or not np.isfinite(loglik):
        raise no_maximum(surface, best, fault)

    higher = movement(surface, peaks[0]) if peaks[0].height > best.height + TIE else ""
    edges = [n for n, space in surface.spaces.items() if _on_an_end(space, values[n])]
    status, note = standing(model, higher, edges)
    names = [each.name for each in model.unknowns]
    params = model.outward(
        {n: values[n] + origin if n in shifting else values[n] for n in names}, names
    )
    details = Uncertainty(surface, {name: values[name] for name in names})
    constants, omitted = model.outward(known, known), rows.places.omitted

    def unchanged() -> bool:
        again = _fitted(model, data, given)
        same = (np.array_equal(again.params[name], value) for name, value in params.items())
        return again.loglik == loglik and all(same)

    # Constants that are arrays may change in place too, which would look like a change of data.
    observed = Observed(rows.among(data), None if model.iterated or model.known else unchanged)
    return Fit(params, loglik, status, note, rows.total, constants, details, observed, omitted)


def _origin(model: Model, rows: Rows) -> Any:
    """For each entry 0, or an observation if the data lie in a tight cluster far from 0."""
    if not any(each.shifts for each in model.parameters):
        return np.zeros(rows.x.shape[1:])
    some = np.sort(rows.x[:: rows.size // 15 + 1], axis=0)
    low, middle, high = (some[round((len(some) - 1) * share)] for share in (0.25, 0.5, 0.75))
    return np.where((np.abs(middle) > CLUSTERED * (high - low)) & (high > low), middle, 0.0)


def _on_an_end(space: Any, value: Any) -> bool:
    return bool(np.any((value == space.interval.lo) | (value == space.interval.hi)))


def _made_of_rounding(surface: Surface, values: Values) -> str | None:
    """An unknown, such as the variance left by an exact fit, that the last digits of data make."""
    model = surface.model
    statistics = {
        n: v for n, v in surface.values.items() if n not in (*model.known, *model.sizes, "N")
    }
    if not model.solution or all(np.all(value) for value in statistics.values()):
        return None  # with a spread in the data, a variance is no less than that
    rng, point = np.random.default_rng(0), {name: values[name] for name in model.iterated}
    for _ in range(3):
        jittered = {
            n: v * (1 + 2e-15 * rng.standard_normal(np.shape(v))) for n, v in statistics.items()
        }
        there = surface.at(point | jittered)
        for name, space in surface.spaces.items():
            old, new = (
                np.diagonal(v[name]) if space.definite else v[name] for v in (values, there)
            )
            if not space.free and np.any(np.abs(new - old) > 1e-3 * np.abs(old)):
                return name
    return None
