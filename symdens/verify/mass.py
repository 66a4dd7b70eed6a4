"""The mass of a density between points, by mpmath's quadrature or by summation."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

from ..algebra.evaluate import Undefined, context, in_mpmath
from ..model.family import Family
from ..model.space import Member, breaks

NEGLIGIBLE = 1e-36
MOST_TERMS = 600
ORDER = 24


def masses(family: Family, member: Member, cuts: Sequence[float]) -> tuple[list[Any], Any]:
    """The mass up to and including each cut, then the whole; and a bound on their error.

    The cuts must be sorted and lie among the mass, since quadrature does not look for it.
    """
    support, nodes = family.support.subs(member), context(34)

    def function(c: Any) -> Callable[[Any], Any]:
        density, values = in_mpmath(family.density, c), {s: c.convert(v) for s, v in member.items()}

        def at(x: Any) -> Any:
            try:
                return density({**values, family.variable: c.convert(x)})
            except Undefined:
                return c.zero  # a single point, or else the mass will show it

        return at

    # The ends need more digits, to get near enough to 1 that a pole there has no mass left.
    fine = context(160)
    plain, careful = function(context(50)), function(fine)
    lo, hi = (in_mpmath(end, fine)({}) for end in (support.lo, support.hi))
    errors = []

    def integral(f: Callable[[Any], Any], *points: Any) -> Any:
        value, error = nodes.quad(lambda t: nodes.convert(f(t)), points, error=True, maxdegree=7)
        errors.append(error)
        return fine.convert(value)

    def toward(start: Any, end: Any, width: Any) -> Any:
        """From a point to an end, in the logarithm of the distance: a power law then decays."""

        def integrand(s: Any) -> Any:
            if fine.isinf(end):
                step = width * fine.exp(s)
                return (careful if support.integer else plain)(
                    start + fine.sign(end) * (step - width)
                ) * step
            gap = (start - end) * fine.exp(-s)
            return careful(end + gap) * abs(gap)

        reach = next(
            (
                s
                for s in (2, 3, 4, 6, 9, 14, 20, 30, 50, 80, 130, 200, 300)
                if abs(integrand(s)) < NEGLIGIBLE
            ),
            300,
        )
        errors.append(abs(integrand(reach)))
        return integral(integrand, 0, *[4] * (reach > 9), reach)

    def series(start: int, step: int, end: Any) -> Any:
        total, previous = fine.zero, fine.inf
        for k in range(start, start + step * MOST_TERMS, step):
            if step * (k - end) > 0:
                return total
            total += (term := plain(k))
            if max(term, previous) < NEGLIGIBLE / 100 and fine.isinf(end):
                return total
            previous = term
        if not fine.isinf(end):
            return total + series(k + step, step, end)
        # Gregory's formula: the rest is an integral, and a series in the differences at its start.
        k += step
        row, weights = [careful(k + step * i) for i in range(ORDER)], [fine.one]
        for n in range(1, ORDER + 1):
            weights.append(
                fine.fsum((-1) ** (j + 1) * weights[n - j] / (j + 1) for j in range(1, n + 1))
            )
            total += (term := weights[n] * row[0])
            row = [b - a for a, b in pairwise(row)]
        errors.append(abs(term))
        return total + toward(fine.mpf(k), end, abs(k))

    if support.integer:
        marks = [int(cut) for cut in cuts]
        pieces = [series(marks[0], -1, lo), *(series(a + 1, 1, b) for a, b in pairwise(marks))]
        pieces.append(series(marks[-1] + 1, 1, hi))
        wanted = range(len(pieces))
    else:
        places = (place.xreplace(member) for place in breaks(family))
        kinks = [in_mpmath(place, fine)({}) for place in places if place.is_real]
        marks = sorted({*map(fine.convert, cuts), *(kink for kink in kinks if lo < kink < hi)})
        width = marks[-1] - marks[0]
        inner = [
            integral(lambda t, a=a, b=b: plain(a + (b - a) * t) * (b - a), 0, 1)
            for a, b in pairwise(marks)
        ]  # type: ignore[misc]
        pieces = [toward(marks[0], lo, width), *inner, toward(marks[-1], hi, width)]
        wanted = [*(marks.index(cut) for cut in cuts), len(marks)]  # type: ignore[assignment]
    return [fine.fsum(pieces[: i + 1]) for i in wanted], sum(errors)
