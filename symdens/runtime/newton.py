"""Safeguarded Newton ascent from many starts at once, in float64 or in mpmath."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from .arithmetic import Arithmetic, finite
from .interval import Interval
from .surface import Surface


@dataclass(frozen=True)
class Peak:
    """Where one ascent ended. `drift` is how far it went, in the unconstrained coordinates."""

    point: Any
    value: Any
    converged: bool
    pinned: Any
    start: Any
    drift: Any


@dataclass(frozen=True)
class Patience:
    """When an ascent ends: converged, on a plateau, far away, or out of steps."""

    step: float
    gain: float
    distance: float
    iterations: int


QUICK = Patience(step=3e-8, gain=1e-11, distance=40, iterations=80)
CAREFUL = Patience(step=1e-12, gain=1e-20, distance=110, iterations=200)


def unbounded(domain: Interval, theta: Any, arithmetic: Arithmetic) -> Any:
    """The coordinate on the whole line: a logarithm or a logit of the distance to the ends."""
    if domain.lo == -np.inf and domain.hi == np.inf:
        return theta
    above = arithmetic.each("log", theta - domain.lo) if domain.lo > -np.inf else 0
    below = arithmetic.each("log", -(theta - domain.hi)) if domain.hi < np.inf else 0
    return above - below


def bounded(domain: Interval, u: Any, arithmetic: Arithmetic) -> tuple[Any, Any, Any]:
    """The inverse of `unbounded`, with its first and second derivatives."""
    if domain.hi == np.inf:
        if domain.lo == -np.inf:
            return u, 1, 0
        return (e := arithmetic.each("exp", u)) + domain.lo, e, e
    if domain.lo == -np.inf:
        return -(e := arithmetic.each("exp", -u)) + domain.hi, e, -e
    p, q = arithmetic.each("expit", u), arithmetic.each("expit", -u)
    slope = p * q * (domain.hi - domain.lo)
    return q * domain.lo + p * domain.hi, slope, slope * (q - p)


def climb(surface: Surface, starts: Any, pinned: Any = False) -> list[Peak]:
    """Ascend from each row of `starts`, holding the coordinates that are `pinned`.

    The step is Newton's along each eigenvector of the Hessian, turned uphill where the curvature
    has the wrong sign and cut to a trust radius. Convergence needs a negative definite Hessian
    and a tiny step, so neither a plateau nor a slope that flattens toward infinity passes.
    """
    arithmetic, box = surface.arithmetic, surface.box
    patience = QUICK if arithmetic.context is None else CAREFUL
    starts = arithmetic.array(starts)
    pinned = np.broadcast_to(pinned, starts.shape)
    linear = np.array([each.lo == -np.inf and each.hi == np.inf for each in box])
    u = np.stack([unbounded(d, starts[:, j], arithmetic) for j, d in enumerate(box)], 1)
    u[pinned] = 0
    origin, identity = u.copy(), np.eye(len(box), dtype=int)

    def place(rows: Any, u: Any) -> tuple[Any, Any, Any]:
        maps = np.empty((3, *u.shape), u.dtype)
        for j, domain in enumerate(box):
            maps[0, :, j], maps[1, :, j], maps[2, :, j] = bounded(domain, u[:, j], arithmetic)
        return np.where(pinned[rows], starts[rows], maps[0]), maps[1], maps[2]

    def look(rows: Any, u: Any) -> tuple[Any, Any, Any]:
        theta, slope, bend = place(rows, u)
        value, gradient, hessian = surface(theta)
        hessian = hessian * slope[:, :, None] * slope[:, None, :]
        hessian = hessian + identity * np.where(pinned[rows], 0, gradient * bend)[:, None, :]
        hessian = np.where(pinned[rows, :, None] | pinned[rows, None, :], -identity, hessian)
        gradient = np.where(pinned[rows], 0, gradient * slope)
        valid = finite(value + gradient.sum(1) + hessian.sum((1, 2)))
        return np.where(valid, value, -np.inf), gradient, hessian

    def distance(u: Any) -> Any:
        return np.where(linear, np.arcsinh(u.astype(float)), u.astype(float))

    value, gradient, hessian = look(np.arange(len(u)), u)
    radius, streak = np.ones(len(u)), np.zeros(len(u))
    converged, rows = np.full(len(u), False), np.flatnonzero(value > -np.inf)
    for _ in range(patience.iterations):
        if not len(rows):
            break
        curvature, axes = arithmetic.eigh(-hessian[rows])
        pull = (axes * gradient[rows, :, None]).sum(1)
        firm = np.abs(curvature) + 1e-300
        # Toward an asymptote Newton's steps keep one length, so a run of long steps is stretched.
        boost = np.where(np.abs(pull) > firm / 8, 2 ** np.maximum(streak[rows, None] - 3, 0), 1)
        along = pull / np.maximum(firm / boost, np.abs(pull) / radius[rows, None])
        step = (axes * along[:, None, :]).sum(2)
        size = np.where(linear, np.maximum(np.abs(u[rows]), 1), 1)
        length = (np.abs(step) / size).max(1).astype(float)
        gain = (pull * along).sum(1)
        newton = ((curvature > 0) & (np.abs(pull) < firm * radius[rows, None])).all(1)
        done = newton & (length <= patience.step) & (gain <= patience.step**2)
        converged[rows[done]] = True
        u[rows[done]] += step[done]
        rows, step, length, gain, newton = (a[~done] for a in (rows, step, length, gain, newton))
        if not len(rows):
            break
        trial = look(rows, u[rows] + step)
        # So near a maximum the rise is lost in rounding, and only the gradient can be trusted.
        near = newton & (length < 1e-3) & (gain < patience.gain * 100) & (trial[0] > -np.inf)
        better = (trial[0] > value[rows]) | near
        took, longest = rows[better], np.abs(step).max(1).astype(float)
        u[took] += step[better]
        value[took], gradient[took], hessian[took] = (each[better] for each in trial)
        radius[rows] = np.where(better, np.maximum(radius[rows], 3 * longest), longest / 4)
        streak[rows] = np.where(better & (length > 0.1), streak[rows] + 1, 0)
        flat = ~near & (gain < patience.gain) & ((length > 0.05) | ~better)
        far = np.abs(distance(u[rows]) - distance(origin[rows])).max(1) > patience.distance
        radius[rows] = np.minimum(radius[rows], np.where(linear.any(), np.inf, 16))
        rows = rows[~(flat | far)]
    points, drift = place(np.arange(len(u)), u)[0], distance(u) - distance(origin)
    fields = points, value, converged.tolist(), pinned, starts, drift
    return [Peak(*row) for row in zip(*fields, strict=True)]
