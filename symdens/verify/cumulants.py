"""Information and bias by quadrature of the density as given, with derivatives by differences."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, cached_property
from itertools import combinations_with_replacement, product
from random import Random
from types import ModuleType
from typing import Any

from sympy import Expr, Symbol

from ..algebra.evaluate import Undefined, in_mpmath
from ..model.space import Member, draw
from ..record.steps import N
from ..record.theory import Key, Theory
from ..record.verdicts import Verdict
from ..runtime import SymdensError
from .expectations import Weighed
from .mass import integral
from .oracle import Oracle

STEP = 1e-36
Moves = tuple[int, ...]  # unknowns, by their places
Slopes = Callable[..., Any]


class Cumulants:
    """Of one member. The bias is in Cox and Snell's own form, which nothing else here uses."""

    def __init__(self, record: Theory, member: Member, estimator: ModuleType) -> None:
        self.record, self.member, self.estimator = record, member, estimator
        self.oracle, self.error = Oracle(record.family, digits=160), 0
        self.point = self.oracle.exact(member)
        self.steps = [STEP * self.oracle.size(self.point[u]) for u in record.unknowns]
        self._level, self._slopes = (cache(each) for each in (self._moved, self._differences))

    @cached_property
    def weighed(self) -> Weighed:
        return Weighed(self.record.family, self.member, self.estimator)

    def _moved(self, moves: Moves) -> Callable[[Any], Any]:
        """ln p after a step in each of these. Its own evaluator keeps its normalising constant."""
        c, x, point = self.oracle.c, self.oracle.x, dict(self.point)
        for i in moves:
            point[self.record.unknowns[i]] += self.steps[i]
        density = in_mpmath(self.record.family.density, c)

        def level(at: Any) -> Any:
            if not (value := density(point | {x: at})) > 0:
                raise Undefined
            return c.log(value)

        return level

    def _differences(self, x: Any) -> Slopes:
        """The derivatives of ln p at x, by the unknowns in the given places."""

        @cache
        def slope(by: Moves, moves: Moves = ()) -> Any:
            if not by:
                return self._level(moves)(x)
            further = tuple(sorted((*moves, by[0])))
            return (slope(by[1:], further) - slope(by[1:], moves)) / self.steps[by[0]]

        return lambda *by: slope(tuple(sorted(by)), ())

    def _mean(self, term: Callable[[Slopes], Any]) -> Any:
        def weight(x: Any) -> Any:
            return term(self._slopes(self.oracle.c.convert(x)))

        value, error = integral(self.record.family, self.member, self.weighed.cuts, weight)
        self.error += error
        return self.oracle.c.convert(value)

    def score(self, unknown: Symbol, e: Expr) -> Verdict:
        """Whether this is the derivative of ln p, and has mean 0."""
        oracle, rng, support = self.oracle, Random(0), self.record.family.support.subs(self.member)
        i = self.record.unknowns.index(unknown)
        nudge = 0 if support.integer else 1e-7  # off any kink at a parameter's value
        for x in (oracle.c.convert(draw(support, rng)) + nudge for _ in range(3)):
            claimed, actual = oracle(e, self.point | {oracle.x: x}), self._slopes(x)(i)
            if not oracle.agree(claimed, actual, 1):
                return oracle.refuted([x], self.member, claimed, actual)
        return self.weighed.compare(0, self._mean(lambda d: d(i)), self.error, "score's mean", 1)

    @cached_property
    def fisher(self) -> Any:
        def product_of(i: int, j: int) -> Any:
            return self._mean(lambda d: d(i) * d(j))

        matrix = self.oracle.c.matrix(len(self.steps))
        for i, j in combinations_with_replacement(range(matrix.rows), 2):
            matrix[i, j] = matrix[j, i] = product_of(i, j)
        return matrix

    @cached_property
    def bias(self) -> Any:
        c, inverse = self.oracle.c, self.fisher**-1
        weights = {pair: inverse[pair] for pair in product(range(inverse.rows), repeat=2)}

        def pull(r: int) -> Any:
            return self._mean(
                lambda d: c.fdot(
                    (w, d(r, t) * d(u) + d(r, t, u) / 2) for (t, u), w in weights.items()
                )
            )

        return inverse * c.matrix([pull(r) for r in range(inverse.rows)])

    def result(self, key: Key, n: int) -> tuple[Any, Any, Any] | None:
        """A result for samples of n, a bound on its error, and the size that it is held to.

        An exact bias has no integral, so it is the derived formula's value.
        """
        (kind, by), c = key, self.oracle.c
        i, j = (self.record.unknowns.index(u) for u in (by[0], by[-1]))
        try:
            if kind == "exact_bias":
                point = self.point | {N: c.mpf(n)}
                exists = all(self.oracle(need, point) > 0 for need in self.record.needs)
                value = self.oracle(self.record.formulas[key], point)
                return (value, 0, max(abs(value), 1e-20)) if exists else None
            matrix = self.fisher if kind == "fisher" else self.fisher**-1 / n
            value = self.bias[i] / n if kind == "bias" else matrix[i, j]
            size = c.sqrt(abs(matrix[i, i] * (1 / n if kind == "bias" else matrix[j, j])))
            error = self.error * (1 if kind == "fisher" else 1 + c.mnorm(self.fisher**-1)) ** 2
        except (SymdensError, ZeroDivisionError, Undefined):
            return None
        return (value, error, max(size, abs(value))) if c.isfinite(error + value) else None
