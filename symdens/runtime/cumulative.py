"""The running integral of a density, from either end, and its inverse."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from math import inf

import numpy as np
from numpy.typing import NDArray

from .quadrature import DERIVATIVE, Panels, failure, integrate
from .survey import LogDensity, survey
from .tails import Floats, Ladder, Tail

_CELLS = 2048
_CELL_NODES = (1 - np.cos(np.pi * (np.arange(6) + 0.5) / 6)) / 2
_CELL_CHECKS = np.array([1e-9, 0.5, 1 - 1e-9])


def tabulate(
    logpdf: LogDensity,
    ladders: tuple[Ladder, ...],
    hints: Floats,
    integer: bool,
    tolerance: float = 2e-9,
) -> Cumulative:
    """Survey a density and integrate it. `tolerance` bounds the error of extrapolating a tail."""
    found = survey(logpdf, ladders, hints, integer)
    if found.log_scale > 1e15 or any(tail.log_mass == inf for tail in found.tails):
        return Cumulative(None, found.tails, inf)
    table = Cumulative(integrate(logpdf, found, integer), found.tails, found.log_scale)
    table.ladders = found.ladders
    for tail in found.tails:
        if np.exp(tail.log_mass - table.log_mass) * tail.error > tolerance:
            raise failure(tail.cut, "the mass beyond that point follows no power law")
    return table


class Cumulative:
    """Panels between two tails. On integers the mass of k is spread over [k, k + 1).

    `log_mass` is +inf if the integral diverges and −inf if no mass is found; the methods need it
    finite. The panels may be in a coordinate of their own. The caller silences NumPy.
    """

    def __init__(
        self,
        panels: Panels | None,
        tails: tuple[Tail, ...],
        log_scale: float,
        inward: Callable[[Floats], Floats] = np.asarray,
        outward: Callable[[Floats], Floats] = np.asarray,
    ) -> None:
        self.tails, self.log_mass, self.inward, self.outward = tails, inf, inward, outward
        self.ladders: tuple[Ladder, ...] = ()
        if panels is None:
            return
        self.panels = panels
        low, high = (np.exp([tail.log_mass - log_scale]) for tail in tails)
        masses = np.concatenate([low, panels.mass, high])
        total = masses.sum()
        self.log_mass = float(np.log(total) + log_scale)
        self.mass = masses[1:-1] / total
        # The probability below, and above, each boundary between panels.
        self.below, self.above = masses.cumsum()[:-1] / total, masses[::-1].cumsum()[-2::-1] / total

    def probability(self, x: Floats, upper: bool) -> Floats:
        """The probability below x, or above it, for x strictly inside the support."""
        panels, (low, high) = self.panels, self.tails
        i = np.maximum(np.searchsorted(panels.a, u := self.inward(x), side="right") - 1, 0)
        t = 2 * ((u - panels.a[i]) / (panels.b[i] - panels.a[i])) - 1
        share = np.clip(_series(self._shapes, panels.row[i], np.clip(t, -1, 1)), 0, 1)
        share[t <= -1], share[t >= 1] = 0, 1
        below = self.below[i] + self.mass[i] * share
        above = self.above[i + 1] + self.mass[i] * (1 - share)
        left, right = x < low.cut, x > high.cut
        below[left] = self.below[0] * low.share(x[left])
        above[right] = self.above[-1] * high.share(x[right])
        from_above = ((above < below) | right) & ~left
        small = np.where(from_above, above, below)
        return np.asarray(np.where(from_above == upper, small, 1 - small))

    def quantile(self, q: Floats) -> Floats:
        """The point with probability q below it, for 0 < q < 1."""
        panels, (low, high) = self.panels, self.tails
        upper, i = q > 0.5, np.empty(q.shape, dtype=np.intp)
        i[~upper] = np.searchsorted(self.below, q[~upper]) - 1
        i[upper] = np.searchsorted(-self.above, q[upper] - 1) - 1
        i = np.clip(i, 0, len(self.mass) - 1)
        share = np.where(upper, self.above[i] - (1 - q), q - self.below[i]) / self.mass[i]
        share = np.clip(share, 0, 1)
        share = invert(self._shapes, panels.row[i], share)
        x = self.outward(panels.a[i] + (panels.b[i] - panels.a[i]) * share)
        left, right = q < self.below[0], 1 - q < self.above[-1]
        x[left] = low.point(q[left] / self.below[0])
        x[right] = high.point((1 - q[right]) / self.above[-1])
        return x

    def many_quantiles(self, q: Floats) -> Floats:
        """As `quantile`, to about 1e-11 in q, and several times faster for a large array."""
        if q.size < 16 * _CELLS:
            return self.quantile(q)
        cell = (q * _CELLS).astype(np.intp)
        x = _horner(self._cells, cell, q * _CELLS - cell)
        hard = np.flatnonzero(np.isnan(x))
        x[hard] = self.quantile(q[hard])
        return x

    @cached_property
    def _shapes(self) -> Floats:
        return np.ascontiguousarray(self.panels.shapes.T)

    @cached_property
    def _cells(self) -> Floats:
        """A quintic for the quantile on each of many equal cells of q; NaN where none fits."""
        cell = np.arange(_CELLS)
        q = (cell + np.append(_CELL_NODES, _CELL_CHECKS)[:, None]) / _CELLS
        x = self.quantile(q.ravel()).reshape(q.shape)
        powers = np.linalg.inv(np.vander(_CELL_NODES)) @ (x[:6] - x[0])
        powers[-1] += x[0]
        error = np.abs(np.vander(_CELL_CHECKS, 6) @ powers - x[6:]).max(axis=0)
        fits = error <= 2e-8 * (x[-1] - x[6]) + 2 * np.spacing(np.abs(x[0]))
        return np.where(fits, powers, np.nan)


def invert(shapes: Floats, row: NDArray[np.intp], share: Floats) -> Floats:
    """The fraction of each panel's width that holds this share, by bracketed Newton steps."""
    t, lo, hi = 2 * share - 1, np.full_like(share, -1), np.ones_like(share)
    active, slopes = np.flatnonzero(row), DERIVATIVE.T @ shapes
    for _ in range(60):
        if not active.size:
            break
        now, rows = t[active], row[active]
        excess = _series(shapes, rows, now) - share[active]
        lo[active[excess < 0]], hi[active[excess > 0]] = now[excess < 0], now[excess > 0]
        step = now - excess / _series(slopes, rows, now)
        safe = (step >= lo[active]) & (step <= hi[active])
        t[active] = np.where(safe, step, np.where(excess == 0, now, (lo + hi)[active] / 2))
        active = active[np.abs(t[active] - now) > np.where(safe, 1e-9, 1e-15)]
    return np.where(row == 0, share, (t + 1) / 2)


def _series(coefficients: Floats, column: NDArray[np.intp], t: Floats) -> Floats:
    """Clenshaw's sum, with each point's own column of Chebyshev coefficients."""
    current, previous, twice = np.zeros_like(t), np.zeros_like(t), 2 * t
    for degree in coefficients[:0:-1]:
        current, previous = degree[column] + twice * current - previous, current
    return np.asarray(coefficients[0][column] + t * current - previous)


def _horner(coefficients: Floats, column: NDArray[np.intp], t: Floats) -> Floats:
    value: Floats = coefficients[0][column]
    for degree in coefficients[1:]:
        value *= t
        value += degree[column]
    return value
