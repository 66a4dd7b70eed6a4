"""A kernel's constants by quadrature, and the results from their definitions."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache, cached_property
from random import Random
from types import ModuleType
from typing import Any

import numpy as np
import sympy as sp
from sympy import Expr, Symbol

from ...algebra.evaluate import Undefined, in_mpmath
from ...model.family import Family
from ...record.steps import N
from ...record.verdicts import Counterexample, Verdict, weakest
from ...record.windows import (
    BEND,
    BENDS,
    DIMENSION,
    HEIGHT,
    MEAN,
    ROUGHNESS,
    SQUARE,
    WIDTH,
    Smoothing,
)
from ...runtime import NoSolutionError
from ..mass import DIGITS, integral
from ..oracle import AGREEMENT, Oracle

Point = dict[Symbol, Any]
NUMERICAL = 1e-10  # how closely a constant that has no formula is known
UNRESOLVED = Verdict("undecided", "The kernel's mean is too near 0 for the quadrature to resolve.")
# The leading terms on which each result rests.
TERMS = {
    **dict.fromkeys(("mu_1", "mu_2", "R"), ()),
    **dict.fromkeys(("variance", "consistency"), ("variance",)),
    "bias": ("bias",),
    **dict.fromkeys(("amise", "h", "error", "rate", "efficiency"), ("bias", "variance")),
}


class Truth:
    """Holds a formula against its definition, and leading terms against the exact errors."""

    def __init__(self, record: Smoothing, module: ModuleType) -> None:
        self.record, self.oracle = record, Oracle(record.family)
        self.c, self.u = self.oracle.c, record.family.variable
        # The generated code only says where the mass is.
        self.cuts = module.MODEL.law.ppf([0.002, 0.11, 0.43, 0.88, 0.998]).tolist()
        self.tails = module.MODEL.law.ppf([1e-8, 1e-5, 1 - 1e-5, 1 - 1e-8]).tolist()
        self.peaks = [u for u in module.MODEL.peaks if u]
        self.mean, self.expansion = cache(self._mean), cache(self._expansion)

    def _mean(self, e: Expr, digits: int = DIGITS) -> Any:
        """Under the kernel; inf if that diverges."""
        family = self.record.family
        value, error = integral(family, {}, [*self.cuts, *self.peaks], e, digits)
        if 10.0 ** (4 - digits) < error / (1 + abs(value)) < 1e-6:  # a bump in a tail, say
            tails = (
                u for u in self.tails if float(family.support.lo) < u < float(family.support.hi)
            )
            again = integral(family, {}, [*self.cuts, *self.peaks, *tails], e, digits)
            value, error = min((value, error), again, key=lambda pair: pair[1])
        if 1e-9 * (1 + abs(value)) < error < self.c.inf:
            raise NoSolutionError(f"The quadrature of the mean of {e} has too few digits.")
        return value if error < self.c.inf else self.c.inf

    @cached_property
    def constants(self) -> Point:
        terms = {MEAN: self.u, SQUARE: self.u**2, ROUGHNESS: self.record.family.density}
        found = {symbol: self.mean(e) for symbol, e in terms.items()}
        width = self.c.sqrt(found[SQUARE])
        if abs(found[MEAN]) < AGREEMENT * (width if width < np.inf else np.ptp(self.cuts)):
            found[MEAN] = self.c.zero
        return found

    @cached_property
    def scale(self) -> float:
        """A bandwidth at which the kernel is about as wide as the data."""
        return float(1 / (self.cuts[-2] - self.cuts[1]))

    def faint(self, share: float) -> bool:
        """Whether the derived mean is not 0, but is below this share of the kernel's width."""
        derived, limit = self.record.constants[MEAN], share * np.ptp(self.cuts)
        return bool(
            abs(self.constants[MEAN]) < limit and derived.is_finite and 0 < abs(derived) < limit
        )

    def points(self, seed: int) -> Iterator[dict[Symbol, Expr]]:
        """Round values first."""
        rng, symbols = Random(seed), (N, WIDTH, HEIGHT, BEND, BENDS)
        for i, size in enumerate([1, 2, 3, 1, 7, 20]):
            values = [
                rng.randint(2, 10**6),
                *(sp.Rational(rng.randint(1, 999), 10 ** rng.randint(0, 5)) for _ in range(4)),
            ]
            values = [100, sp.S.Half, 1, 2, 4] if i < 2 else values
            point = dict(zip(symbols, map(sp.S, values), strict=True))
            yield point | {
                BEND: point[BEND] * (-1) ** i,
                DIMENSION: self.record.dimension.subs(DIMENSION, size),
            }

    def value(self, name: str, at: Point, own: Point | None = None) -> Any:
        own, c = own or self.constants, self.c
        h, size = at[WIDTH], at[DIMENSION]
        if name in (names := {symbol.name: value for symbol, value in own.items()}):
            return names[name]
        if name == "variance":
            return at[HEIGHT] / at[N] * (own[ROUGHNESS] / h) ** size
        if name == "consistency":  # what has to grow for the variance to vanish
            return at[HEIGHT] * own[ROUGHNESS] ** size / self.value("variance", at, own)
        if name == "bias":
            return at[BEND] * (h * own[MEAN] or h * h * own[SQUARE] / 2)
        if name == "amise":
            whole = at | {BEND: c.sqrt(at[BENDS]), HEIGHT: 1}
            return self.value("bias", whole, own) ** 2 + self.value("variance", whole, own)
        if name == "h":  # the logarithm of the error is convex in that of h

            def slope(t: Any) -> Any:
                up, down = (at | {WIDTH: c.exp(t + step)} for step in (c.mpf(1e-25), -c.mpf(1e-25)))
                return (self.value("amise", up, own) / self.value("amise", down, own) - 1) * 1e25

            low, high = c.mpf(-512), c.mpf(512)
            while high - low > 0.1 / size:
                low, high = (low, t) if slope(t := (low + high) / 2) > 0 else (t, high)
            return c.exp(c.findroot(slope, (low, high), tol=1e-45, verify=False))
        error = self.value("amise", at | {WIDTH: self.value("h", at, own)}, own)
        if name == "error":
            return error
        if name == "rate":
            return c.log(error / self.value("error", at | {N: 2 * at[N]}, own), 2)
        parabola = {MEAN: 0, SQUARE: c.one / 5, ROUGHNESS: c.mpf(3) / 5}
        return (self.value("error", at, parabola) / error) ** (1 / self.value("rate", at))

    def judged(self, name: str, e: Expr, seed: int, digits: float = AGREEMENT) -> Verdict:
        """Against the result's definition, and its leading terms against the exact errors."""
        if (name == MEAN.name or "bias" in TERMS[name]) and self.faint(1e-22):
            return UNRESOLVED
        if not (verdict := self._defined(name, e, seed, digits)).ok:
            return verdict
        limits = [self._vanishing()] if name == "consistency" else []
        return weakest([verdict, *map(self.expansion, TERMS[name]), *limits])

    def _defined(self, name: str, e: Expr, seed: int, digits: float = AGREEMENT) -> Verdict:
        for point in self.points(seed):
            at = self.oracle.exact(point)
            actual = self.value(name, at)
            try:
                claimed = (
                    self.oracle(e, at | self.constants)
                    if e.is_finite is not False and e is not sp.nan
                    else self.c.inf
                )
            except Undefined:
                claimed = self.c.nan
            if claimed != actual and not abs(claimed - actual) <= digits * abs(actual) < self.c.inf:
                shown = {
                    s: v
                    for s, v in point.items()
                    if s in e.free_symbols | self.record.results.get(name, e).free_symbols
                }
                return self.oracle.refuted((), shown, claimed, actual)
        return Verdict("checked")

    def errors(self, x: list[Expr], h: Expr, digits: int = 15) -> tuple[Any, Any]:
        """The exact bias and N times the variance at x, for standard normal data on each axis."""
        first, second, height = 1, 1, 1
        for each in x:
            moved, at_x = (
                sp.exp(-(v**2) / 2) / sp.sqrt(2 * sp.pi) for v in (each + h * self.u, each)
            )
            first *= self.mean(moved, digits)
            second *= self.mean(moved * self.record.family.density, 15) / self.oracle(h, {})
            height *= self.oracle(at_x, {})
        return first - height, second - first**2

    def _vanishing(self) -> Verdict:
        """The exact bias falls with h, whether or not it has a leading term."""
        x, width = [sp.Rational(1, 5)], self.cuts[-2] - self.cuts[1] + abs(self.cuts[2])
        wide, narrow = (abs(self.errors(x, sp.Rational(h / width))[0]) for h in (0.1, 1e-9))
        return within("the bias at a tiny h", 0, narrow, wide / 2)

    def _expansion(self, name: str) -> Verdict:
        """In two dimensions, the exact bias or variance at a tiny h has that leading term."""
        x = [sp.Rational(1, 5), sp.Rational(2, 5)]
        height = sp.Mul(*(sp.exp(-(each**2) / 2) / sp.sqrt(2 * sp.pi) for each in x))
        slopes = sum(-each if self.constants[MEAN] else each**2 - 1 for each in x)
        misses = []
        for share, digits in (1e-6, 20), (1e-13, DIGITS):  # with a heavy tail it comes slowly
            h = sp.Rational(share / (self.cuts[-2] - self.cuts[1]))
            point = {N: 1, WIDTH: h, DIMENSION: len(x), HEIGHT: height, BEND: slopes * height}
            at = {symbol: self.oracle(sp.S(value), {}) for symbol, value in point.items()}
            claimed, actual = self.value(name, at), self.errors(x, h, digits)[name == "variance"]
            if name == "bias" and self.faint(1e-3):  # the second order hides it, but is even in h
                actual = (actual - self.errors(x, -h, digits)[0]) / 2
            misses.append(abs(claimed / actual - 1) if actual else np.inf)
            if misses[-1] < 1e-3:
                return Verdict("checked")
        if name == "bias" and self.faint(1e-16):
            return UNRESOLVED
        if misses[1] < misses[0] / 2:
            return Verdict("undecided", f"The exact {name} nears its leading term too slowly.")
        return self.oracle.refuted(
            (), {WIDTH: h}, claimed, actual, f"That is the {name} for normal data."
        )


def nonnegative(kernel: Family, truth: Truth) -> Verdict:
    """Between and far beyond the cuts."""
    at, (lo, hi) = (
        in_mpmath(kernel.density, truth.c),
        (float(kernel.support.lo), float(kernel.support.hi)),
    )
    middle, span = truth.cuts[2], truth.cuts[-1] - truth.cuts[0]
    for u in middle + span * np.sinh(np.linspace(-8, 8, 400)) / 8:
        if lo < u < hi and (value := at({kernel.variable: truth.c.convert(u)})) < 0:
            return Verdict("refuted", f"The kernel is {float(value):.3g} at {u:.6g}.")
    return Verdict("checked")


def within(what: str, got: Any, actual: Any, limit: Any) -> Verdict:
    if abs(got - actual) <= limit:
        return Verdict("checked")
    return Verdict(
        "refuted",
        f"That is {what}.",
        Counterexample((), {}, f"{float(got):.15g}", f"{float(actual):.15g}"),
    )
