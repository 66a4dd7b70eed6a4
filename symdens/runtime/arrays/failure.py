"""Say why there is no maximum, or why none was found."""

from __future__ import annotations

import numpy as np

from ..errors import NoSolutionError
from .ascent import Peak
from .surface import Surface

FAR = 4  # e-folds from the start, beyond which an unknown is said to run away


def no_maximum(surface: Surface, peak: Peak, fault: str | None = None) -> NoSolutionError:
    """`fault` is a condition that fails or an unknown that is not in its domain, if it is known."""
    model, values = surface.model, surface.at(peak.point)
    fault, (rows, columns) = fault or surface.fault(values), surface.probe.x.shape[1:]
    advice = "Use more varied data, declare a parameter known, or add a prior"
    if model.log_prior:
        advice = "Use more data, or a prior that falls to 0 at the edges of its range"
    if fault is None:
        reason = f"it is highest {movement(surface, peak)}"
    elif fault in model.conditions:
        reason = f"that needs {fault}"
    elif model[fault].space.definite:
        few = columns == 1 and values["N"] <= rows
        cause = f"{values['N']:g} observation(s) are too few for {rows} dimensions"
        cause = cause if few else "some combination of the entries does not vary, beyond rounding"
        reason = f"the scatter matrix that gives {model[fault].label} is singular, since {cause}"
    elif np.isnan(values[fault]).any():
        reason = f"the equations for {model[fault].label} are singular, or too near it for floats"
    else:
        reason = f"it keeps rising as {model[fault].label} runs to the edge of its range"
    start = f"The {model.name} {model.goal} has no maximum"
    if model.iterated:
        start = f"No maximum of the {model.name} {model.goal} was found"
    return NoSolutionError(f"{start} for these data: {reason}. {advice}.")


def movement(surface: Surface, peak: Peak) -> str:
    """The unknown that went furthest, in e-folds, and where to; or where the ascent stalled."""
    places = surface.model.outward(peak.point, peak.point).items()
    where = ", ".join(f"{n} = {np.array2string(np.ravel(v)[:6], precision=4)}" for n, v in places)
    moves = [
        (float(FAR), f"near {where}, where it is level, or has a cusp, or is lost in rounding")
    ]
    for name, end in peak.point.items():
        space, start, label = surface.spaces[name], peak.start[name], surface.model[name].label
        if space.definite:
            folds = np.log(np.abs(np.linalg.eigvals(np.linalg.solve(start, end))))
            moves.append((np.abs(folds).max(), f"as {label} becomes singular"))
        else:
            anchor = space.interval.lo if np.isfinite(space.interval.lo) else 0
            folds = np.nan_to_num(
                np.log(np.abs(end - anchor) / (np.abs(start - anchor) + space.free))
            )
            if space.interval.hi == np.inf:
                moves.append((folds.max(), f"as {label} runs to infinity"))
            if not space.free:
                moves.append((-folds.min(), f"as {label} runs to the edge of its range"))
    return max(moves)[1]
