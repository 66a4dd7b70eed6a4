"""The mass of a density between points, by mpmath's quadrature or by summation."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate, pairwise
from math import comb
from typing import Any, TypeAlias

from sympy import Expr, S

from ..algebra.evaluate import Undefined, context, converted, in_mpmath
from ..model.family import Family
from ..model.space import Member, breaks

NEGLIGIBLE, DIGITS = 1e-36, 34
MOST_TERMS = 600  # of an infinite sum, before Gregory's formula takes the rest
ORDER = 24
_REACHES = (2, 3, 4, 6, 9, 14, 20, 30, 50, 80, 130, 200, 300)
Weight: TypeAlias = Expr | Callable[[Any], Any]  # a formula in x, or a function of its value


def integral(
    family: Family, member: Member, cuts: Iterable[float], weight: Weight, digits: int = DIGITS
) -> tuple[Any, Any]:
    """The mean of a function of the variable, and a bound on its error."""
    below, error = masses(family, member, sorted(set(cuts)), weight, digits)
    return below[-1], error


def masses(
    family: Family,
    member: Member,
    cuts: Sequence[float],
    weight: Weight = S.One,
    digits: int = DIGITS,
) -> tuple[list[Any], Any]:
    """The mass up to and including each cut, then the whole; and a bound on their error.

    The cuts must be sorted and lie among the mass, since quadrature does not look for it.
    """
    measure, support = _Measure(family, member, weight, digits), family.support.subs(member)
    lo, hi = (in_mpmath(end, measure.c)({}) for end in (support.lo, support.hi))
    marks = [measure.c.convert(cut) for cut in cuts]
    if support.integer:
        pieces = [measure.series(marks[0], -1, lo)]
        pieces += [measure.series(a + 1, 1, b) for a, b in pairwise([*marks, hi])]
    else:
        places = (place.xreplace(member) for place in breaks(family))
        kinks = [in_mpmath(place, measure.c)({}) for place in places if place.is_real]
        kinks, width = [kink for kink in kinks if lo < kink < hi], marks[-1] - marks[0]
        # A cusp or a pole is approached like an end, from a plain point on each side of it.
        corners = sorted(
            {
                max(lo, min(marks + kinks) - width),
                *marks,
                *kinks,
                min(hi, max(marks + kinks) + width),
            }
        )
        beside = [(a + b) / 2 for a, b in pairwise(corners) if a in kinks or b in kinks]
        marks = sorted({*marks, *kinks, *beside})
        pieces = [
            measure.toward(*((b, a) if a in kinks else (a, b)), width)
            if a in kinks or b in kinks
            else measure.between(a, b)
            for a, b in pairwise(marks)
        ]
        pieces = [
            measure.toward(marks[0], lo, width),
            *pieces,
            measure.toward(marks[-1], hi, width),
        ]
    totals = list(accumulate(pieces))
    return [*(totals[marks.index(cut)] for cut in cuts), totals[-1]], measure.error


def gregory(c: Any, order: int = ORDER) -> list[Any]:
    """The weights of the first terms by which a sum exceeds the integral from its start."""
    series = [c.one]
    for _ in range(order):
        series.append(-c.fsum((-1) ** j * g / (j + 1) for j, g in enumerate(series[::-1], 1)))
    return [
        c.fsum(series[n + 1] * (-1) ** (n - j) * comb(n, j) for n in range(j, order))
        for j in range(order)
    ]


class _Measure:
    """Integrals and sums of one member's density, with the sum of their error estimates."""

    def __init__(self, family: Family, member: Member, weight: Weight, digits: int) -> None:
        # A finite end needs more digits, to get near enough to it that a pole has no mass left.
        self.c, self.nodes, self.error = context(160), context(digits), 0
        large = any(abs(value) > 1e12 for value in member.values())  # and so they may cancel
        self.plain, self.careful = (
            _density(family, member, weight, c) for c in (context(120 if large else 50), self.c)
        )
        self.discrete = family.support.integer

    def _integral(self, f: Callable[[Any], Any], *points: Any) -> Any:
        nodes = self.nodes
        value, error = nodes.quad(lambda t: nodes.convert(f(t)), points, error=True, maxdegree=7)
        self.error += error
        return self.c.convert(value)

    def between(self, a: Any, b: Any, splits: int = 4) -> Any:
        before = self.error
        total = self._integral(lambda t: self.plain(a + (b - a) * t) * (b - a), 0, 1)
        if not splits or self.error - before <= 1e4 * self.nodes.eps * (1 + abs(total)):
            return total
        self.error = before
        middle = self.c.sign(a) * self.c.sqrt(a * b) if a * b > 0 else (a + b) / 2
        return self.between(a, middle, splits - 1) + self.between(middle, b, splits - 1)

    def toward(self, start: Any, end: Any, width: Any) -> Any:
        """From a point to an end, in the logarithm of the distance: a power law then decays."""
        c = self.c

        def integrand(s: Any) -> Any:
            if c.isinf(end):
                density, step = self.careful if self.discrete else self.plain, width * c.exp(s)
                return density(start + c.sign(end) * (step - width)) * step
            gap = (start - end) * c.exp(-s)
            return self.careful(end + gap) * abs(gap)

        reach = next((s for s in _REACHES if abs(integrand(s)) < NEGLIGIBLE), _REACHES[-1])
        if (
            reach == _REACHES[-1]
            and 1.6 * abs(integrand(reach)) > abs(integrand(_REACHES[-2])) > NEGLIGIBLE
        ):
            self.error = c.inf  # it diverges
            return c.zero
        total = self._integral(integrand, *((0, 4, reach) if reach > 9 else (0, reach)))
        if abs(integrand(reach)) < NEGLIGIBLE:
            return total
        # A tail like 1/(x ln²x) is a power law even in the logarithm.
        return total + self._integral(
            lambda u: integrand(reach / c.convert(u)) * reach / u**2, 0, 1
        )

    def series(self, k: Any, step: int, end: Any) -> Any:
        """The sum from k to an end, which is included if it is finite."""
        c, total, previous = self.c, self.c.zero, self.c.inf
        if 2 * MOST_TERMS < step * (end - k) < c.inf:
            first, last = k + step * (MOST_TERMS // 2), end - step * (MOST_TERMS // 2)
            total = self.series(k, step, first - step) + self.series(end, -step, last + step)
            total += self._excess(first, step) + self._excess(last, -step)
            return total + self.between(*sorted((first, last)))
        for _ in range(MOST_TERMS if c.isinf(end) else int(step * (end - k)) + 1):
            total += (term := self.plain(k))
            if c.isinf(end) and max(abs(term), abs(previous)) < NEGLIGIBLE / 100:
                return total
            previous, k = term, k + step
        if not c.isinf(end):
            return total
        return total + self._excess(k, step) + self.toward(k, end, abs(k))

    def _excess(self, k: Any, step: int) -> Any:
        """Of a sum from k over its integral: a series in the differences at its start."""
        c, terms = self.c, [self.careful(k + step * i) for i in range(ORDER)]
        excess = c.fdot(gregory(c), terms)
        self.error += abs(excess - c.fdot(gregory(c, ORDER - 1), terms))
        return excess


def _density(family: Family, member: Member, weight: Weight, c: Any) -> Callable[[Any], Any]:
    formula, factor = (weight, None) if isinstance(weight, Expr) else (1, weight)
    density, values = in_mpmath(family.density * formula, c), converted(member, c)

    def at(x: Any) -> Any:
        try:
            value = density({**values, family.variable: c.convert(x)})
            return value * c.convert(factor(x)) if factor and value else value
        except Undefined:
            return c.zero  # a single point, or else the mass will show it

    return at
