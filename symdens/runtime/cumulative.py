"""The running integral of a density, from either end, and its inverse."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property, partial
from math import inf
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .cells import Cells, tabled
from .quadrature import DERIVATIVE, Panels, failure, integrate
from .survey import LogDensity, survey
from .tails import Floats, Ladder, Tail

FEW = 400  # points for which NumPy's calls cost more than their work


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
        self._tables: dict[bool, Cells] = {}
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
        return tabled(x, partial(self._probabilities, upper), partial(self._probability, upper))

    def _probability(self, upper: bool, x: Floats) -> Floats:
        panels, (low, high) = self.panels, self.tails
        i = np.maximum(np.searchsorted(panels.a, u := self.inward(x), side="right") - 1, 0)
        t = 2 * ((u - panels.a[i]) / (panels.b[i] - panels.a[i])) - 1
        share = _series(self._shapes, panels.row[i], t.clip(-1, 1)).clip(0, 1)
        share[t <= -1], share[t >= 1] = 0, 1
        below = self.below[i] + self.mass[i] * share
        above = self.above[i + 1] + self.mass[i] * (1 - share)
        left, right = x < low.cut, x > high.cut
        if (left | right).any():
            below[left] = self.below[0] * low.share(x[left])
            above[right] = self.above[-1] * high.share(x[right])
        from_above = ((above < below) | right) & ~left
        small = np.where(from_above, above, below)
        return np.asarray(np.where(from_above == upper, small, 1 - small))

    def quantile(self, q: Floats) -> Floats:
        """The point with probability q below it, for 0 < q < 1."""
        return tabled(
            q, lambda q: self._quantiles(*_smaller(q)), lambda q: self._solved(*_smaller(q))
        )

    def _solved(self, tail: Floats, upper: NDArray[np.bool_]) -> Floats:
        """The point with this probability below it, or above it."""
        panels, (low, high) = self.panels, self.tails
        i = np.where(upper, (-self.above).searchsorted(-tail), self.below.searchsorted(tail))
        i = np.minimum(np.maximum(i - 1, 0), len(self.mass) - 1)
        share = np.where(upper, self.above[i] - tail, tail - self.below[i]) / self.mass[i]
        share = invert(self._shapes, panels.row[i], share.clip(0, 1), self._slopes)
        x = self.outward(panels.a[i] + (panels.b[i] - panels.a[i]) * share)
        below, above = np.where(upper, 1 - tail, tail), np.where(upper, tail, 1 - tail)
        left, right = below < self.below[0], above < self.above[-1]
        if (left | right).any():
            x[left] = low.point(below[left] / self.below[0])
            x[right] = high.point(above[right] / self.above[-1])
        return x

    @cached_property
    def _shapes(self) -> Floats:
        return np.ascontiguousarray(self.panels.shapes.T)

    @cached_property
    def _slopes(self) -> Floats:
        return DERIVATIVE.T @ self._shapes

    @cached_property
    def _quantiles(self) -> Cells:
        return Cells(self._solved, -1)

    @cached_property
    def _centre(self) -> tuple[float, int]:
        """From where to measure x, and the power of two within which nearly all the mass lies."""
        least, low, median, most = self.quantile(np.array([1e-12, 0.01, 0.5, 0.999]))
        centre = least if low - least < (median - low) / 2 else median  # an end may be a pole
        return float(centre), int(np.frexp(min(max(most - centre, centre - low), 1e300))[1])

    def _probabilities(self, upper: bool, x: Floats) -> Floats:
        centre, top = self._centre
        if upper not in self._tables:

            def exact(sizes: Floats, sides: Any) -> Floats:
                return self._probability(upper, centre + np.where(sides, sizes, -sizes))

            self._tables[upper] = Cells(exact, max(top, -1000), relative=True)
        return np.minimum(self._tables[upper](np.abs(x - centre), x > centre), 1)


def _smaller(q: Floats) -> tuple[Floats, NDArray[np.bool_]]:
    """The probability of the smaller tail, and whether that is the upper one."""
    return np.minimum(q, 1 - q), q > 0.5


def invert(
    shapes: Floats, row: NDArray[np.intp], share: Floats, slopes: Floats | None = None
) -> Floats:
    """The fraction of each panel's width that holds this share, by bracketed Newton steps."""
    found, active = 2 * share - 1, np.flatnonzero(row)
    slopes = DERIVATIVE.T @ shapes if slopes is None else slopes
    t, rows, target = found[active], row[active], share[active]
    lo, hi = np.full_like(t, -1), np.ones_like(t)
    for _ in range(60):
        if not active.size:
            break
        level, slope = _series(shapes, rows, t, slopes)
        excess = level - target
        lo, hi, step = np.where(excess < 0, t, lo), np.where(excess > 0, t, hi), t - excess / slope
        safe = (step >= lo) & (step <= hi)
        found[active] = step = np.where(safe, step, np.where(excess == 0, t, (lo + hi) / 2))
        going, t = np.abs(step - t) > np.where(safe, 1e-9, 1e-15), step
        if not going.all():
            active, rows = active[going], rows[going]
            t, target, lo, hi = (each[going] for each in (t, target, lo, hi))
    return np.where(row == 0, share, (found + 1) / 2)


def _series(coefficients: Floats, column: NDArray[np.intp], t: Floats, *more: Floats) -> Any:
    """The sum of each point's own column of Chebyshev coefficients; and of `more` such tables."""
    if len(t) <= FEW:
        powers = np.empty((len(coefficients), len(t)), complex)
        powers[0], powers[1:] = 1, t + 1j * np.sqrt((1 - t) * (1 + t))
        basis = np.multiply.accumulate(powers).real
        sums = [np.add.reduce(each.take(column, 1) * basis) for each in (coefficients, *more)]
    else:
        sums = [_clenshaw(each, column, t) for each in (coefficients, *more)]
    return sums if more else sums[0]


def _clenshaw(coefficients: Floats, column: NDArray[np.intp], t: Floats) -> Floats:
    current, previous, twice = np.zeros_like(t), np.zeros_like(t), 2 * t
    for degree in coefficients[:0:-1]:
        previous = np.subtract(degree.take(column), previous, out=previous)
        previous += twice * current
        current, previous = previous, current
    return np.asarray(coefficients[0].take(column) + t * current - previous)
