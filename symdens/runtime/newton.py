"""Safeguarded Newton ascent from many starts at once, in float64 or in mpmath.

The step is Newton's along each eigenvector of the Hessian, turned uphill where the curvature has
the wrong sign and cut to a trust radius. Convergence needs a negative definite Hessian and a tiny
step, so neither a plateau nor a slope that flattens toward infinity passes.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from .arithmetic import Values, finite
from .blocks import taken
from .coordinates import bounded, is_line, unbounded
from .surface import Surface

LAGGARDS_AFTER = 40  # iterations; from then on only the leading ascents go on


@dataclass(frozen=True)
class Peak:
    """Where one ascent began and ended, and which unknowns it held fixed."""

    start: Any
    point: Any
    value: Any
    converged: bool
    pinned: Any
    averages: Values | None = None  # of the terms at the point, if they are at hand


@dataclass(frozen=True)
class Patience:
    """When an ascent ends: converged, stuck, on a plateau, far away, or out of steps."""

    step: float
    least: float  # a step that is still worth trying
    gain: float
    distance: float  # in e-folds, for each digit of the arithmetic
    iterations: int


QUICK = Patience(step=3e-8, least=5e-8, gain=1e-11, distance=2.5, iterations=200)
CAREFUL = Patience(step=1e-12, least=1e-14, gain=1e-18, distance=0.8, iterations=60)


def is_known(miss: Any, length: Any, rise: Any, gain: Any, rough: float = 1e-13) -> Any:
    """Whether the parabola has its top at a maximum found before, in place and in height.

    Newton's step has this `length` and `gain`, and ends a `miss` from a maximum a `rise` higher.
    """
    return (miss < length / 4 + rough) & (abs(rise - gain / 2) < gain / 8 + rough**2 + 1e-13)


def climb(surface: Surface, starts: Any, pinned: Any = False) -> list[Peak]:
    """Ascend from each row of `starts`, holding the coordinates that are `pinned`."""
    ascents = Ascents(surface, starts, pinned)
    points = ascents.run()
    fields = ascents.starts, points, ascents.value, ascents.converged.tolist(), ascents.pinned
    return [Peak(*row) for row in zip(*fields, strict=True)]


class Ascents:
    """The state of each ascent, in coordinates u that range over the whole line."""

    def __init__(self, surface: Surface, starts: Any, pinned: Any) -> None:
        self.surface, self.arithmetic, box = surface, surface.arithmetic, surface.box
        self.exact = self.arithmetic.context is not None
        self.patience = CAREFUL if self.exact else QUICK
        self.starts = np.asfortranarray(self.arithmetic.array(starts))  # for sums over the unknowns
        self.pinned = np.zeros(self.starts.shape, bool) | pinned
        self.any_pinned = bool(self.pinned.any())
        self.linear = np.array([is_line(domain) for domain in box])
        self.identity = np.eye(len(box), dtype=int)
        self.u = np.empty_like(self.starts)
        for j, domain in enumerate(box):
            self.u[:, j] = unbounded(domain, self.starts[:, j], self.arithmetic) / surface.spans[j]
        self.u[self.pinned] = 0
        self.origin = self._efolds(self.u)
        self.value, self.gradient, self.hessian = self.look(slice(None), self.u)
        self.radius, self.streak = np.ones(len(self.u)), np.zeros(len(self.u))
        self.converged = np.zeros(len(self.u), bool)
        self.tops: tuple[Any, Any] | None = None  # the u and value of a maximum that each may meet

    def run(self, enough: Any = None) -> Any:
        """Go on until each has ended, or is high `enough`; return the unknowns there."""
        rows = np.flatnonzero(self.value > -np.inf)
        for iteration in range(self.patience.iterations):
            rows = rows if enough is None else rows[self.value[rows] <= enough[rows]]
            if not len(rows):
                break
            rows = self.advance(rows)
            if iteration >= LAGGARDS_AFTER:
                rows = rows[self.value[rows] >= np.sort(self.value)[-2:][0]]
        return self.place(slice(None), self.u)[0]

    def _efolds(self, u: Any) -> Any:
        return np.where(self.linear, np.arcsinh(u := u.astype(float)), u)

    def place(self, rows: Any, u: Any) -> tuple[Any, Any, Any]:
        """The unknowns at u, and their first and second derivatives by u."""
        theta, slope, bend = (np.empty_like(u) for _ in range(3))
        for j, domain in enumerate(self.surface.box):
            theta[:, j], slope[:, j], bend[:, j] = bounded(domain, u[:, j], self.arithmetic)
            if (span := self.surface.spans[j]) != 1:
                theta[:, j], slope[:, j] = theta[:, j] * span, span
        if self.any_pinned:
            np.copyto(theta, self.starts[rows], where=self.pinned[rows])
        return theta, slope, bend

    def look(self, rows: Any, u: Any) -> tuple[Any, Any, Any]:
        """The value, gradient and Hessian at u."""
        theta, slope, bend = self.place(rows, u)
        value, gradient, hessian = self.surface(theta, rows)
        if self.any_pinned:
            gradient[pinned := self.pinned[rows]] = 0
        hessian = hessian * slope[:, :, None] * slope[:, None, :]
        np.einsum("ijj->ij", hessian)[:] += gradient * bend
        if self.any_pinned:
            hessian = np.where(pinned[:, :, None] | pinned[:, None, :], -self.identity, hessian)
        gradient *= slope
        value[~finite(value + gradient.sum(1) + hessian.sum((1, 2)))] = -np.inf
        return value, gradient, hessian

    def advance(self, rows: Any) -> Any:
        """Try one step in each of these ascents; return those that go on."""
        patience, u, radius = self.patience, taken(self.u, rows), self.radius[rows, None]
        curvature, axes = self.arithmetic.eigh(-taken(self.hessian, rows))
        pull = (axes * taken(self.gradient, rows)[:, :, None]).sum(1)
        firm, force = np.abs(curvature) + 1e-300, np.abs(pull)
        newton = ((curvature > 0) & (force < firm * radius)).all(1)
        if self.streak[rows].max() > 3:
            # Toward an asymptote Newton's steps keep one length, so a run of long ones grows.
            firm /= np.where(force > firm / 8, 2 ** (self.streak[rows, None] - 3).clip(0), 1)
        along = pull / np.maximum(firm, force / radius)
        step, gain = (axes * along[:, None, :]).sum(2), (pull * along).sum(1)
        length = (np.abs(step) / np.maximum(np.abs(u) * self.linear, 1)).max(1).astype(float)
        done = newton & (length <= patience.step) & (gain <= patience.step**2)
        if done.any():
            self._finish(rows[done], step[done])
        if self.tops:
            top, height = (taken(each, rows) for each in self.tops)
            miss, rise = np.abs(u + step - top).max(1), height - self.value[rows]
            met = newton & ~done & is_known(miss, np.abs(step).max(1), rise, gain)
            self.u[rows[met]], self.value[rows[met]] = top[met], height[met]
            self.converged[rows[met]], done = True, done | met
        if done.any():
            rest = np.flatnonzero(~done)
            rows, u, step, length, gain, newton = (
                taken(each, rest) for each in (rows, u, step, length, gain, newton)
            )
            if not len(rows):
                return rows
        # So near a maximum the rise is lost in rounding, and only the gradient can be trusted.
        near = newton & (length < 1e-3) & (gain < patience.gain * 100)
        better = self._try(rows, u + step, near)
        longest = np.abs(step).max(1).astype(float)
        self.radius[rows] = np.where(
            better, np.maximum(self.radius[rows], 3 * longest), longest / 4
        )
        self.streak[rows] = (self.streak[rows] + 1) * (better & (length > 0.1))
        flat = ~near & (gain < patience.gain) & ((length > 0.05) | ~better)
        stuck = ~better & ~newton & (length < patience.least)
        reach = patience.distance * (self.arithmetic.context.dps if self.exact else 16)
        far = np.abs(self._efolds(taken(self.u, rows)) - taken(self.origin, rows)).max(1) > reach
        return rows[~(flat | stuck | far)]

    def _finish(self, rows: Any, step: Any) -> None:
        self.u[rows] += step
        self.converged[rows] = True
        if self.exact:  # Newton's method also creeps up to an inflection, beyond which it is higher
            beyond = self.look(rows, self.u[rows] + 1000 * step)[0]
            self.converged[rows] = beyond <= self.value[rows] + 1e-60 * (1 + abs(self.value[rows]))

    def _try(self, rows: Any, u: Any, near: Any, correct: bool = True) -> Any:
        """Move to u where that is higher, and say where it was."""
        value, gradient, hessian = self.look(rows, u)
        valid = value > -np.inf
        better = (value > self.value[rows]) | (near & valid)
        took = rows[chosen := np.flatnonzero(better)]
        for old, new in zip(
            (self.u, self.value, self.gradient, self.hessian),
            (u, value, gradient, hessian),
            strict=True,
        ):
            old.T[..., took] = taken(new, chosen).T
        retry = valid & ~better
        if correct and len(self.linear) > 1 and retry.any():
            # A straight step leaves a curved ridge; go back up its steep sides before giving up.
            curvature, axes = self.arithmetic.eigh(-hessian[retry])
            pull = (axes * gradient[retry, :, None]).sum(1)
            along = pull / (np.abs(curvature) + np.abs(pull) + 1e-300)
            along[:, 0] = 0
            u = u[retry] + (axes * along[:, None, :]).sum(2)
            better[retry] = self._try(rows[retry], u, near[retry], correct=False)
        return better
