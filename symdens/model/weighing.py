"""The log-density of a family, and the mass of its members."""

from __future__ import annotations

from functools import lru_cache, partial
from typing import Any

import numpy as np
from sympy import Expr

from ..algebra.arrays.features import completed
from ..algebra.arrays.veil import logarithm
from ..algebra.evaluate import Evaluator, Point, Undefined, converted, in_mpmath, in_numpy
from ..algebra.stable import stabilised
from ..runtime.arithmetic import precise
from ..runtime.condense import interpolated
from ..runtime.distribution import Distribution
from ..runtime.errors import NoSolutionError
from .family import Family
from .singular import smoothed
from .space import Member, breaks, centres, domains, interval, signs_of

MASS_TOLERANCE = 1e-8


def log_density(family: Family) -> Expr:
    """ln p(x), as a sum."""
    signs = signs_of(family)
    density = smoothed(family.density, domains(family))
    return completed(logarithm(density, signs), family.variable, signs)


@lru_cache(maxsize=16)
def _landmarks(family: Family) -> list[Expr]:
    peaks = centres(family.density, family.variable, family.support, signs_of(family))
    return [*breaks(family), *(place for place in peaks if place.is_number)]


def numeric(family: Family, member: Member, log_p: Evaluator) -> Distribution:
    """One member of the family, from an evaluator of its log-density at arrays."""
    values = {symbol: np.float64(value) for symbol, value in member.items()}
    places = [place.xreplace(member) for place in _landmarks(family)]
    hints = [float(place) for place in places if place.is_real] + list(values.values())

    def logpdf(x: Any) -> Any:
        return log_p({**values, family.variable: x}) + np.zeros_like(x)

    return Distribution(logpdf, interval(family.support.subs(member)), hints)


class Weighing:
    """The masses of a family's members: in floats, or in mpmath where floats fail."""

    def __init__(self, family: Family) -> None:
        self.family, self.arithmetic = family, precise(60)
        self.log_p = in_numpy(stabilised(log_density(family), signs_of(family)))
        self.density = in_mpmath(family.density, self.arithmetic.context)

    def _exact(self, point: Point, x: Any) -> Any:
        c, at = self.arithmetic.context, {**point, self.family.variable: x}
        try:
            return c.log(max(self.density(converted(at, c)), 0))
        except Undefined:
            return c.nan

    def _slow(self, point: Point) -> Any:
        x = point[self.family.variable]
        return interpolated(partial(self._exact, point), x.ravel(), self.arithmetic).reshape(
            x.shape
        )

    def _mass(self, member: Member, log_p: Evaluator) -> float | None:
        try:
            return numeric(self.family, member, log_p).mass()
        except NoSolutionError:
            return None

    def __call__(self, member: Member, typical: bool) -> float | None:
        """The mass, or None if it stays unknown."""
        seen = [np.empty((2, 0))]

        def watched(point: Point) -> Any:
            x, level = np.broadcast_arrays(point[self.family.variable], self.log_p(point))
            seen.append(np.array([x.ravel(), level.ravel()]))
            return level

        mass = self._mass(member, watched)
        if mass is not None and not is_off(mass):
            return mass
        if self._agrees(member, *np.concatenate(seen, axis=1)):
            return mass if typical or not np.isclose(mass or 1, 1, rtol=0, atol=1e-5) else None
        # At extreme values the formula as written may fail in mpmath too.
        return self._mass(member, self._slow) if typical else None

    @np.errstate(all="ignore")
    def _agrees(self, member: Member, x: Any, level: Any) -> bool:
        """Whether floats gave the density rightly: where it looked heaviest, and at a spread."""
        x, first = np.unique(x, return_index=True)
        heaviest = np.argsort(-(level[first] + np.log(np.abs(x))))[:8]
        moderate = np.flatnonzero(np.abs(x) < 1e15)
        picks = np.append(heaviest, moderate[:: len(moderate) // 80 + 1])
        exact = np.array([float(self._exact(member, each)) for each in x[picks]])
        quick, exact = (np.exp(np.fmax(each, -np.inf)) for each in (level[first[picks]], exact))
        return bool(np.isclose(quick, exact, 1e-9, 1e-12 / (1 + np.abs(x[picks]))).all())


def is_off(mass: float) -> bool:
    return abs(mass - 1) > MASS_TOLERANCE
