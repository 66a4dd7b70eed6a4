"""Likelihood-ratio intervals: where a profile has fallen far enough, and whether that counts."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import islice
from math import nan, sqrt
from typing import Any

import numpy as np

from .arithmetic import FLOAT, Values, arguments
from .distribution import Distribution
from .heights import Ends
from .model import Model
from .profile import Profile

SIDES = (-1, 1)


class _LostError(Exception):
    """The maximum over the other unknowns was not found, or is higher than the estimate's."""


def calibrated(model: Model, known: Values, fitted: Distribution) -> list[str]:
    """The unknowns for which twice the profile's fall tends to χ².

    One that moves an end of the support does so only if the density there is 0, and of at least
    the first order in the distance.
    """
    assert model.reach
    reach, support, steep = FLOAT.call(model.reach, known), fitted.support, False
    for end, outer in ((support.lo, reach.lo), (support.hi, reach.hi)):
        if end != outer and np.isfinite(end):
            near, far = fitted.logpdf(end + (fitted.median() - end) * np.array([1e-6, 1e-5]))
            steep |= support.integer or bool(far - near < 0.999 * np.log(10))
    moved = Ends.of(model, known)
    rough = set(arguments(model.support)) - moved.idle if steep else moved.entangled
    return [name for name in model.regular if name not in rough]


def ends(profile: Profile, names: Sequence[str], drop: float) -> dict[str, list[float]]:
    """For each unknown, the outermost values at which its profile has fallen by `drop`.

    One is the end of the range if it never does, and NaN if it first rises above the estimate.
    """
    best = profile.found.params
    found = {
        n: [_crossing(profile, n, float(best[n]), side, drop) for side in SIDES] for n in names
    }
    for name in names:
        hills = np.unique(_hills(profile, name, drop))
        for i, side in enumerate(SIDES):
            beyond = hills[side * (hills - found[name][i]) > 0][::-side]
            for value in islice((v for v in beyond if profile.at(name, v, -drop) > -drop), 1):
                found[name][i] = _crossing(profile, name, value, side, drop)
    return found


def _hills(profile: Profile, name: str, drop: float) -> list[float]:
    """Where the profile may rise again: on another's path, at data, or at another integer."""
    model, x = profile.model, profile.sketch
    if model[name].periodic:
        return []
    found = [t.point[name] for t in profile.visited if name in t.point and t.height > 0.01 - drop]
    if model[name].shifts and not (model.unique or model.reach):
        found += list(x[1:] / 2 + x[:-1] / 2)[:: 1 if profile.size < 32 else 4]
    for other in (n for n in model.iterated if n != name and model[n].domain.integer):
        for side in (-1, 1):
            last = _crossing(profile, other, float(profile.found.params[other]), side, drop)
            for k in np.round(last) - side * np.arange(2) if np.isfinite(last) else ():
                if profile.at(other, k, -drop) > -drop:
                    point = profile.top(other, k, {}, -drop).point
                    found.append(float(profile.surface.values(point)[name]))
    return found


def first_step(profile: Profile, name: str, drop: float) -> float:
    """In e-folds, a little beyond where a parabola would have fallen so far."""
    ruler = profile.rulers[name]
    slope = abs(ruler.value(1e-3) - ruler.origin) / 1e-3
    return float(np.clip(1.1 * sqrt(2 * drop / profile.size) * ruler.unit / slope, 1e-15, 1))


def _crossing(profile: Profile, name: str, inner: float, side: int, drop: float) -> float:
    from scipy.optimize import brentq  # slow to import

    ruler, own = profile.rulers[name], profile.model[name]
    limit = ruler.domain.hi if side > 0 else ruler.domain.lo
    if own.periodic:
        limit = inner + side * (own.domain.hi - own.domain.lo) / 2
    seen = {inner: -sqrt(drop)}

    def excess(value: Any) -> float:
        """Nearly linear in the value, where the profile is nearly a parabola."""
        if value not in seen:
            height = profile.at(name, np.round(value) if ruler.domain.integer else value, -drop)
            if not height < 1e-3 + profile.tolerance:
                raise _LostError
            close = abs(height + drop) < profile.tolerance / 20
            seen[value] = 0 if close else sqrt(min(max(-height, 0), 1e3)) - sqrt(drop)
        return seen[value]

    start = float(np.nan_to_num(ruler.place(np.float64(inner)), posinf=0, neginf=0))
    step = first_step(profile, name, drop)
    try:
        while inner != limit:
            outer = float(ruler.value(start + side * step))
            outer = outer if side * (limit - outer) > 0 else limit
            if outer == limit and not ruler.domain.contains(limit):
                break
            if excess(outer) >= 0:
                least = 1e-14 * np.exp(-step) * min(abs(inner), abs(outer - inner)) + 5e-324
                least = 0.1 if ruler.domain.integer else least
                return float(brentq(excess, inner, outer, xtol=least, maxiter=999))
            if step > 12 and abs(seen[outer] - seen[inner]) < -1e-3 * seen[outer]:
                break  # it has levelled off
            inner, step = outer, 2 * step
    except _LostError:
        return nan
    return float(limit)
