"""Check what the caller passed for an estimate, and turn a rule into bandwidths."""

from __future__ import annotations

from math import pi, sqrt
from typing import Any

import numpy as np

from ..errors import DataError
from ..inputs import Places, as_floats, empty
from .kernel import Kernel
from .windows import Windows


def observed(kernel: Kernel, data: Any, weights: Any) -> tuple[Windows, bool]:
    """Windows on a copy of the data, whose `h` is yet to be set; and whether the data were flat."""
    x = as_floats(data)
    if x.ndim not in (1, 2):
        raise DataError(
            f"The data have shape {x.shape}. Pass numbers, or a row for each observation."
        )
    if not x.size:
        raise empty(Places())
    rows = np.array(x.reshape(len(x), -1).T, order="C")
    windows = Windows(kernel, rows, np.empty((len(rows), 1)), 1 / len(x))
    if not np.isfinite(windows.box).all():
        place = np.argwhere(~np.isfinite(x))[0]
        fault = "is missing (NaN)" if np.isnan(x[*place]) else "is not finite"
        raise DataError(f"data[{', '.join(map(str, place))}] {fault}. Remove it or correct it.")
    if weights is None:
        return windows, x.ndim == 1
    if (weights := as_floats(weights, "weights")).shape != x.shape[:1]:
        raise DataError(
            f"The weights have shape {weights.shape}, but there are {len(x)} observations."
        )
    for i in np.flatnonzero(~((weights >= 0) & (weights < np.inf)))[:1]:
        raise DataError(f"weights[{i}] is {weights[i]}, but a weight is finite and not negative.")
    if not weights.any():
        raise DataError("Every weight is 0. Give some observation a positive one.")
    weights = weights / weights.max()
    windows = Windows(kernel, rows, windows.h, 1 / weights.sum(), weights)
    return windows if weights.all() else windows.only(weights > 0), x.ndim == 1


def checked_bounds(bounds: Any, windows: Windows) -> Any:
    """A row of two ends for each axis; None is no end."""
    limits, rank = as_floats(bounds, "bounds"), len(windows.data)
    if limits.shape not in ((2,), (rank, 2)):
        raise DataError(
            f"bounds has shape {limits.shape}. Give (low, high), or such a pair for each of the "
            f"{rank} axes, with None for an open side."
        )
    limits = np.broadcast_to(np.where(np.isnan(limits), [-np.inf, np.inf], limits), (rank, 2))
    for (lo, hi), row, least, most in zip(limits, windows.data, *windows.box, strict=True):
        if not lo < hi:
            raise DataError(f"The bounds are {lo:g} and {hi:g}, but the first has to be lower.")
        if least < lo or most > hi:
            value = row[(row < lo) | (row > hi)][0]
            raise DataError(
                f"The data hold {value:.15g}, which is outside the bounds {lo:g} and {hi:g}. "
                "Correct it, or widen them."
            )
    return limits if np.isfinite(limits).any() else None


def bandwidths(windows: Windows, h: Any) -> Any:
    """One for each axis."""
    if isinstance(h, str):
        return _by_rule(windows, h)
    try:
        found = as_floats(h)
    except DataError:
        found = np.array(np.nan)
    if (
        found.shape not in ((), (1,), windows.data.shape[:1])
        or not ((found > 0) & (found < np.inf)).all()
    ):
        raise DataError(
            f"h is {h!r:.60}, but has to be a positive number, one for each of the "
            f"{len(windows.data)} axes, or the name of a rule."
        )
    return found


def _by_rule(windows: Windows, name: str) -> Any:
    from .bandwidth import RULES, Axis  # SciPy's optimisers are slow to import

    if (rule := RULES.get(name.strip().lower())) is None:
        raise DataError(
            f"There is no rule {name!r:.40}. Give a number, or one of: {', '.join(RULES)}."
        )
    mean, square, roughness = windows.kernel.constants()
    if not (mean == 0 and square < np.inf):
        raise DataError(
            "A rule needs a kernel with mean 0 and a finite variance. Give h as a number."
        )
    rank, found = len(windows.data), []
    for j, (row, least, most) in enumerate(zip(windows.data, *windows.box, strict=True)):
        if not 0 < most - least < np.inf:
            raise DataError(
                f"The data have no {'finite ' * bool(most > least)}spread"
                f"{f' in column {j}' * (rank > 1)}, so no rule can choose h. Give it as a number."
            )
        axis = Axis(row, windows.weights)
        found.append(rule(axis) * axis.unit * axis.n ** (1 / 5 - 1 / (rank + 4)))
    # The optimal h is proportional to (Rˡ/μ₂²)^(1/(l + 4)), and a Gaussian's R is 1/(2√π).
    power = 1 / (rank + 4)
    return np.array(found) * (2 * sqrt(pi) * roughness) ** (rank * power) / square ** (2 * power)
