"""Maximise a likelihood in vectors and matrices for given data, or say why it has no maximum."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..arithmetic import FLOAT
from ..data import as_floats
from ..errors import DataError, NoSolutionError
from ..result import Fit, Status
from .ascent import Peak
from .model import Model
from .rows import Rows
from .search import search
from .surface import Surface
from .uncertainty import Uncertainty

PROBE = 2000  # observations for first guesses and scales; at least four for each entry of one
CLUSTERED = 1e3  # spreads from 0, beyond which the data get an origin of their own
TIE = 1e-9


@np.errstate(all="ignore")
def maximise(model: Model, data: Any, given: Mapping[str, Any]) -> Fit:
    """The maximum of the likelihood, times the prior if there is one, given the constants."""
    if (data := as_floats(data)).shape[:1] == (0,):
        raise DataError("The data are empty. Pass at least one observation.")
    rows, known = model.sample(data, given, model.known)
    origin = _origin(model, rows)
    shifting = {each.name for each in model.parameters if each.shifts and origin.any()}
    values = {name: value - origin if name in shifting else value for name, value in known.items()}
    rows, fixed = model.summarised(Rows(rows.x - origin) if shifting else rows, values)
    probe = rows.some(
        max(PROBE, 4 * rows.x.shape[1]) if model.iterated else 2 * rows.x.shape[1] + 30
    )
    # A fit keeps the data only if its standard errors need them, and then as a copy.
    surface = Surface(model, rows.some(rows.size) if model.terms else probe, probe, values | fixed)

    peaks = search(surface) if model.iterated else [Peak({}, {}, 0.0, True)]
    if (best := next((peak for peak in peaks if peak.converged), None)) is None:
        raise NoSolutionError(_no_maximum(surface, peaks[0]))
    values = surface.at(best.point)
    loglik = float(np.sum(rows.size * FLOAT.call(model.mean_loglik, values)))
    if surface.fault(values) or not np.isfinite(loglik):
        raise NoSolutionError(_no_maximum(surface, best))

    status: Status = "global" if model.unique else "best_found"
    note, names = "", [each.name for each in model.unknowns]
    if peaks[0].height > best.height + TIE:
        status = "local"
        note = f"a local maximum: the {model.goal} is higher as {_movement(surface, peaks[0])}"
    elif edges := [n for n, space in surface.spaces.items() if _on_an_end(space, values[n])]:
        labels = " and ".join(model[name].label for name in edges)
        status, note = "boundary", f"on the edge of the range of {labels}"
    params = model.outward(
        {n: values[n] + origin if n in shifting else values[n] for n in names}, names
    )
    details = Uncertainty(surface, {name: values[name] for name in names})
    return Fit(params, loglik, status, note, rows.size, model.outward(known, known), details)


def _origin(model: Model, rows: Rows) -> Any:
    """For each entry 0, or an observation if the data lie in a tight cluster far from 0."""
    if not any(each.shifts for each in model.parameters):
        return np.zeros(rows.x.shape[1:])
    some = np.sort(rows.x[:: rows.size // 15 + 1], axis=0)
    low, middle, high = (some[round((len(some) - 1) * share)] for share in (0.25, 0.5, 0.75))
    return np.where((np.abs(middle) > CLUSTERED * (high - low)) & (high > low), middle, 0.0)


def _on_an_end(space: Any, value: Any) -> bool:
    return bool(np.any((value == space.interval.lo) | (value == space.interval.hi)))


def _no_maximum(surface: Surface, peak: Peak) -> str:
    model, values = surface.model, surface.at(peak.point)
    fault, (rows, columns) = surface.fault(values), surface.probe.x.shape[1:]
    advice = "Use more varied data, declare a parameter known, or add a prior"
    if model.log_prior:
        advice = "Use more data, or a prior that falls to 0 at the edges of its range"
    if fault in model.conditions:
        reason = f"that needs {fault}"
    elif fault is None:
        reason = f"it keeps rising, or is level, as {_movement(surface, peak)}"
    elif model[fault].space.definite:
        few = columns == 1 and values["N"] <= rows
        cause = f"{values['N']:g} observation(s) are too few for {rows} dimensions"
        cause = cause if few else "some combination of the entries does not vary, beyond rounding"
        reason = f"the scatter matrix that gives {model[fault].label} is singular, since {cause}"
    elif np.isnan(values[fault]).any():
        reason = f"the equations for {model[fault].label} are singular"
    else:
        reason = f"it keeps rising as {model[fault].label} runs to the edge of its range"
    return f"The {model.name} {model.goal} has no maximum for these data: {reason}. {advice}."


def _movement(surface: Surface, peak: Peak) -> str:
    """The unknown that went furthest, in e-folds, and where to."""
    moves = []
    for name, end in peak.point.items():
        space, start, label = surface.spaces[name], peak.start[name], surface.model[name].label
        if space.definite:
            folds = np.log(np.abs(np.linalg.eigvals(np.linalg.solve(start, end))))
            moves.append((np.ptp(folds) + np.abs(folds).max(), f"{label} becomes singular"))
        else:
            anchor = space.interval.lo if np.isfinite(space.interval.lo) else 0
            folds = np.ravel(np.log(np.abs(end - anchor) / np.abs(start - anchor)))
            most = np.nan_to_num(folds)[np.nan_to_num(np.abs(folds)).argmax()]
            endless = most > 0 and space.interval.hi == np.inf
            goal = "infinity" if endless else "the edge of its range"
            moves.append((most if endless or not space.free else 0, f"{label} runs to {goal}"))
    return max(((abs(size), words) for size, words in moves), default=(0, "the unknowns move"))[1]
