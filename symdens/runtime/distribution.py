"""A distribution with SciPy's methods, computed from nothing but its log-density."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from math import inf, isfinite
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .cumulative import Cumulative, tabulate
from .errors import NoSolutionError
from .interval import Interval
from .observed import Observed
from .tails import Floats, ladder_to

Function = Callable[[Floats], Any]


class Distribution:
    """The distribution whose density, or mass on integers, is proportional to exp(logpdf).

    `logpdf` takes an array of points inside the support. `hints` are points that may be near the
    mass, or be kinks or jumps. Tables are built on first use, from `bulk` if it is given: a cheaper
    `logpdf` that need be right only where there is mass.

    >>> waits = Distribution(lambda x: np.log(x) - x, Interval(0, inf))
    >>> print(f"{waits.mass():.9f} {waits.mean():.9f} {waits.cdf(1):.9f} {waits.median():.9f}")
    1.000000000 2.000000000 0.264241118 1.678346990
    """

    variable = "x"  # its name in a picture
    _data: Observed | None = None  # what it was fitted to

    def __init__(
        self,
        logpdf: Function,
        support: Interval,
        hints: Sequence[float] = (),
        bulk: Function | None = None,
    ) -> None:
        self._logpdf, self._bulk = logpdf, bulk or logpdf
        self.support, self.hints = support, tuple(hints)
        self.recipe: tuple[Any, ...] = ()  # a function and its arguments that make this again

    def __reduce_ex__(self, protocol: Any) -> Any:
        return self.recipe or super().__reduce_ex__(protocol)

    @np.errstate(all="ignore")
    def logpdf(self, x: ArrayLike) -> Any:
        """The log-density as given, and −inf outside the support."""
        x = np.asarray(x, dtype=float)
        inside = self.support.contains(x) & np.isfinite(x)
        if inside.all():
            return np.fmax(_evaluate(self._logpdf, x), -inf)[()]
        result = np.where(np.isnan(x), np.nan, -inf)
        result[inside] = np.fmax(_evaluate(self._logpdf, x[inside]), -inf)  # NaN is overflow
        return result[()]

    @np.errstate(all="ignore")
    def pdf(self, x: ArrayLike) -> Any:
        """The density, or the mass on integers."""
        return np.exp(self.logpdf(x))

    def cdf(self, x: ArrayLike) -> Any:
        """P(X ≤ x)."""
        return self._probability(x, upper=False)

    def sf(self, x: ArrayLike) -> Any:
        """P(X > x), accurate where it is small."""
        return self._probability(x, upper=True)

    @np.errstate(all="ignore")
    def ppf(self, q: ArrayLike) -> Any:
        """The least x with cdf(x) ≥ q. As in SciPy, ppf(0) on integers is one below the first."""
        q = np.asarray(q, dtype=float)
        (lo, hi), inside = self._ends, (q > 0) & (q < 1)
        result = np.where(q == 0, lo - self.support.integer, np.where(q == 1, hi, np.nan))
        x = self._table.quantile(q[inside])
        if self.support.integer:
            # A q that is a step of the cdf but for rounding belongs to that step.
            x, target = np.floor(x), q[inside] - np.minimum(q, 1 - q)[inside] * 1e-14
            x = x - (self.cdf(x - 1) >= target) + (self.cdf(x) < target)
        result[inside] = np.clip(x, lo, hi)
        return result[()]

    @np.errstate(all="ignore")
    def rvs(self, size: int | Sequence[int] | None = None, random_state: Any = None) -> Any:
        """Draw by inversion. `random_state` is anything that `np.random.default_rng` takes."""
        q = np.maximum(np.random.default_rng(random_state).random(size), 2.0**-54)
        x = self._table.quantile(q.ravel()).reshape(q.shape)
        x = np.asarray(np.clip(np.floor(x) if self.support.integer else x, *self._members))
        if self.support.integer and np.abs(x).max(initial=0) < 2.0**63:
            return x.astype(np.int64)[()]
        return x[()]

    @np.errstate(all="ignore")
    def mass(self) -> float:
        """The integral or sum of exp(logpdf): inf if it diverges, and 0 if none is found."""
        return float(np.exp(self._integral.log_mass))

    def median(self) -> float:
        """ppf(1/2)."""
        return float(self.ppf(0.5))

    def mean(self) -> float:
        """E X: ±inf if one tail diverges, and NaN if both do."""
        return self._mean

    def var(self) -> float:
        """E (X − E X)²."""
        return self._std * self._std

    def std(self) -> float:
        """The square root of the variance, even where the variance itself overflows."""
        return self._std

    @np.errstate(all="ignore")
    def entropy(self) -> float:
        """−E ln p(X), in nats, for the normalised density p."""
        return self.expect(lambda x: self._table.log_mass - self._level(x))

    @np.errstate(all="ignore")
    def expect(self, function: Function) -> float:
        """E function(X), for a function of an array."""
        return self._moment(function, 1, ())

    def plot(self, kind: str | None = None, ax: Any = None, **options: Any) -> Any:
        """Draw "density", "cdf" or "qq", over any `data`; return the axes."""
        from .plots import laws

        return laws.plot(self, kind, ax, options)

    @cached_property
    def _mean(self) -> float:
        # Centring keeps the digits of an offset. An end near the mass also saves a change of sign.
        low, median, high = map(float, self.ppf([0.01, 0.5, 0.99]))
        near = [end for end in self._ends if isfinite(end) and abs(end - median) <= high - low]
        centre = float(min(near, key=lambda end: abs(end - median), default=median))
        if not isfinite(centre):
            return centre
        return centre + self._moment(lambda x: x - centre, 1, [centre])

    @cached_property
    def _std(self) -> float:
        mean = self._mean
        return self._moment(lambda x: np.abs(x - mean), 2, [mean]) if isfinite(mean) else abs(mean)

    @np.errstate(all="ignore")
    def _moment(self, function: Function, order: int, kinks: Sequence[float]) -> float:
        """(E function(X)^order)^(1/order). Each sign's part is integrated as a density is."""
        table, integer = self._table, self.support.integer
        ladders, remainder = list(table.ladders), 0.0
        for side, tail in enumerate(table.tails):
            # A logarithm times a power is no power law, but its integral is known.
            x = ladders[side].x
            cut = np.argmax(x == tail.cut)
            if order == 1 and tail.log_mass > -inf and len(x) > cut + 3:
                average = tail.average(x[cut:], _evaluate(function, x[cut:]))
                if average is not None:
                    remainder += np.exp(tail.log_mass - table.log_mass) * average
                    ladders[side] = replace(ladders[side], x=x[: cut + 1], extends=False)

        def part(sign: int, x: Floats) -> Floats:
            x = np.clip(x, *self._members)
            level, value = self._level(x), np.maximum(sign * _evaluate(function, x), 0)
            return np.where(level == -inf, -inf, level + order * np.log(value))

        edges = table.panels.a[:: 1 + len(table.mass) // 1000]
        hints, result = np.concatenate([kinks, self.hints, edges]), remainder
        for sign in (1, -1) if order == 1 else (1,):
            weighted = tabulate(partial(part, sign), tuple(ladders), hints, integer, 1e-7)
            result += sign * np.exp((weighted.log_mass - table.log_mass) / order)
        return float(result)

    @np.errstate(all="ignore")
    def _probability(self, x: ArrayLike, upper: bool) -> Any:
        x, (lo, hi) = np.asarray(x, dtype=float), self._ends
        if self.support.integer:
            x, hi = np.asarray(np.floor(x) + 1), hi + 1
            if x.size > 1000 and np.ptp(x) < x.size / 2 and np.abs(x).max() < 2**53:
                each = self._probability(np.arange(least := x.min() - 1, x.max()), upper)
                return each[(x - 1 - least).astype(np.intp)]
        if (inside := (x > lo) & (x < hi)).all():
            return self._table.probability(x.ravel(), upper).reshape(x.shape)[()]
        result = np.where(np.isnan(x), np.nan, (x >= hi) != upper)
        result[inside] = self._table.probability(x[inside], upper)
        return result[()]

    def _level(self, x: Floats) -> Floats:
        return _evaluate(self._bulk, x)

    @cached_property
    def _ends(self) -> tuple[float, float]:
        """The ends of the support; on integers, its first and last members."""
        lo, hi = float(self.support.lo), float(self.support.hi)
        if self.support.integer:
            lo = np.ceil(lo) if self.support.lo_closed else np.floor(lo) + 1
            hi = np.floor(hi) if self.support.hi_closed else np.ceil(hi) - 1
        return lo, hi

    @cached_property
    def _members(self) -> tuple[float, float]:
        """The least and the greatest float in the support."""
        lo, hi = (
            end if isfinite(end) and self.support.contains(end) else np.nextafter(end, inward)
            for end, inward in zip(self._ends, (inf, -inf), strict=True)
        )
        return lo, hi

    @cached_property
    def _integral(self) -> Cumulative:
        return self._tabulated()

    def _tabulated(self) -> Cumulative:
        (lo, hi), integer = self._ends, self.support.integer
        hi += integer
        if not lo < hi:
            raise NoSolutionError(f"The support, {self.support.rule('x')}, is empty.")
        with np.errstate(all="ignore"):
            ladders = ladder_to(lo, hi, integer), ladder_to(hi, lo, integer)
            hints, members = np.array(self.hints, dtype=float), self._members
            return tabulate(lambda x: self._level(np.clip(x, *members)), ladders, hints, integer)

    @property
    def _table(self) -> Cumulative:
        if not isfinite(self._integral.log_mass):
            raise NoSolutionError(
                f"The density's mass over {self.support.rule('x')} is {self.mass():g}, "
                "so it has no distribution. Check the formula and its parameters."
            )
        return self._integral


def _evaluate(function: Function, x: Floats) -> Floats:
    """One float for each point, even from a formula that does not depend on x."""
    return np.broadcast_to(np.asarray(function(x), dtype=float), x.shape)
