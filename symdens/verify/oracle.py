"""The likelihood from the density as given, in 100 digits, with derivatives by differences."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from copy import copy
from itertools import product
from random import Random
from typing import Any

import numpy as np
from sympy import Expr, Symbol

from ..algebra.evaluate import Evaluator, Undefined, context, converted, in_mpmath
from ..model.domain import Domain
from ..model.family import Family
from ..model.prior import Prior
from ..model.space import domains
from ..model.statistics import Statistic
from ..record.estimation import Estimation
from ..record.steps import N
from ..record.verdicts import Counterexample, Verdict

DIGITS = 100
AGREEMENT = 1e-30
NOT_REAL = "no real number"
Values = dict[Symbol, Any]
Data = Sequence[Any]


def or_text(value: Callable[..., Any], *args: Any) -> Any:
    """A claim's value, or the words for having none."""
    try:
        return value(*args)
    except Undefined:
        return NOT_REAL


def largest(value: Any) -> Any:
    return max(abs(each) for each in np.ravel(value))


class Oracle:
    """Knows nothing that the deriver found.

    A height is the logarithm of likelihood × prior. `plain` is the same oracle with no prior.
    """

    def __init__(self, family: Family, prior: Prior | None = None, digits: int = DIGITS) -> None:
        self.family, self.prior, self.x, self.c = family, prior, family.variable, context(digits)
        self.plain: Oracle = type(self)(family, None, digits) if prior else self
        self._domains = domains(family)
        self._evaluators: dict[Expr, Evaluator] = {}
        self._along: Estimation | None = None

    def along(self, record: Estimation) -> Oracle:
        """The oracle in which an end of the support stays on the data as the unknowns move."""
        if not record.following:
            return self
        other = copy(self)
        other._along = record
        return other

    def placed(self, data: Data, params: Values) -> Values:
        """The parameters, with such an end put there."""
        if (record := self._along) is None:
            return params
        formulas = record.following.items()
        return params | {
            u: self.with_statistics(e, record.statistics, data, params) for u, e in formulas
        }

    def __call__(self, e: Expr, values: Mapping[Symbol, Any]) -> Any:
        if e not in self._evaluators:
            self._evaluators[e] = in_mpmath(e, self.c)
        return self._evaluators[e](values)

    def exact(self, values: Mapping[Symbol, Any]) -> Values:
        return converted(values, self.c)

    def agree(self, a: Any, b: Any, size: Any = 0) -> bool:
        """Whether two values share 30 digits, or differ by less than that share of `size`."""
        if isinstance(a, str):
            return False
        return bool(largest(a - b) <= AGREEMENT * max(largest(a), largest(b), size) < self.c.inf)

    def refuted(
        self, data: Data, constants: Mapping[Symbol, Any], claimed: Any, actual: Any, why: str = ""
    ) -> Verdict:
        """With both values, in enough digits to tell them apart."""
        digits, text = 10, self._text
        while digits < 60 and text(claimed, digits - 2) == text(actual, digits - 2):
            digits += 1
        named = {s.name: text(value) for s, value in constants.items() if "[" not in s.name}
        values = text(claimed, digits), text(actual, digits)
        return Verdict("refuted", why, Counterexample(tuple(map(text, data)), named, *values))

    def _text(self, value: Any, digits: int = 17) -> str:
        c = self.c
        if isinstance(value, str):
            return value
        if np.ndim(value):
            rows = value[:, 0] if np.shape(value)[1:] == (1,) else value
            rows = (row if np.ndim(row) else c.chop(c.convert(row), 1e-60) for row in rows)
            return f"[{', '.join(self._text(row, digits) for row in rows)}]"
        value = c.convert(value)
        short = digits == 17 and float(c.nstr(value, 15)) == value  # 0.85, not 0.84999999999999998
        return str(c.nstr(value, 15 if short else digits).removesuffix(".0"))

    def with_statistics(
        self, e: Expr, statistics: Iterable[Statistic], data: Data, params: Values
    ) -> Any:
        """An expression's value, with each statistic taken from the data by its definition."""
        c, values = self.c, {**params, N: self.c.mpf(len(data))}
        table = {each.symbol: each for each in statistics}

        def resolve(e: Expr) -> None:
            for symbol in (e.free_symbols & set(table)) - set(values):
                resolve(term := table[symbol].term)
                terms = sorted(self(term, {**values, self.x: x}) for x in data)
                mean, half = c.fsum(terms) / len(terms), len(terms) // 2
                values[symbol] = {
                    "mean": mean,
                    "var": c.fsum((t - mean) ** 2 for t in terms) / len(terms),
                    "median": (terms[half] + terms[~half]) / 2,
                    "min": terms[0],
                    "max": terms[-1],
                }[table[symbol].kind]

        resolve(e)
        return self(e, values)

    def logpdf(self, x: Any, params: Values) -> Any:
        return self._log(self(self.family.density, {**params, self.x: x}))

    def _log(self, density: Any) -> Any:
        if not 0 < density < self.c.inf:
            raise Undefined("the density is not positive")
        return self.c.log(density)

    def formula_height(self, data: Data, params: Values) -> Any:
        """The height by the formulas alone, whatever the support and the domains say."""
        params = self.placed(data, params)
        prior = self._log(self(self.prior.density, params)) if self.prior else 0
        return prior + self.c.fsum(data.count(x) * self.logpdf(x, params) for x in set(data))

    def height(self, data: Data, params: Values) -> Any:
        """−inf for parameters that are not allowed, or that exclude a datum."""
        try:
            if self.allows(data, self.placed(data, params)):
                return self.formula_height(data, params)
        except Undefined:
            pass
        return -self.c.inf

    def allows(self, data: Data, params: Values) -> bool:
        """Whether the parameters are in their domains, and the data in the support."""
        ranges = [(params[s], domain, False) for s, domain in self._domains.items()]
        ranges += [(x, self.family.support, True) for x in (min(data), max(data))] if data else []
        return all(self.holds(*each, params) for each in ranges)

    def holds(self, value: Any, domain: Domain, closure: bool, params: Values) -> bool:
        if domain.integer and value != self.c.floor(value):
            return False
        # Whether the support has its ends changes no distribution, so the data may touch them.
        for end, sign, closed in (
            (domain.lo, 1, domain.lo_closed),
            (domain.hi, -1, domain.hi_closed),
        ):
            if not end.is_infinite:
                gap = sign * (value - self(end, params))
                if not (gap >= -1e-90 * abs(value) if closed or closure else gap > 0):
                    return False
        return True

    def size(self, value: Any) -> Any:
        """The scale of a step in a parameter."""
        return abs(value) if abs(value) > 1e-12 else self.c.one

    def beside(
        self, needs: Iterable[Expr], start: Values, by: Iterable[Symbol]
    ) -> Iterator[Values]:
        """Points just on each side of where a need is 0, with one number moved at a time."""
        for need, s in product(needs, by):
            if need.has(s) and s.is_commutative:
                try:
                    edge = self.c.findroot(lambda v, e=need, s=s: self(e, start | {s: v}), start[s])
                except (Undefined, ValueError, ZeroDivisionError):
                    continue
                yield from (start | {s: edge + h * max(abs(edge), 1)} for h in (1e-9, -1e-9))

    def slope(self, data: Data, params: Values, by: Symbol) -> Any:
        h = self.size(params[by]) * self.c.mpf(10) ** -28
        up, down = (self.formula_height(data, {**params, by: params[by] + s}) for s in (h, -h))
        return (up - down) / (2 * h)

    def hessian(self, data: Data, params: Values, by: Sequence[Symbol]) -> Any:
        h = {s: self.size(params[s]) * self.c.mpf(10) ** -25 for s in by}

        def at(*moves: Symbol) -> Any:
            return self.formula_height(
                data, params | {s: params[s] + moves.count(s) * h[s] for s in by}
            )

        centre, moved, matrix = at(), {s: at(s) for s in by}, self.c.matrix(len(by))
        for i, a in enumerate(by):
            for j, b in enumerate(by[: i + 1]):
                matrix[i, j] = matrix[j, i] = (
                    (at(a, b) - moved[a] - moved[b] + centre) / h[a] / h[b]
                )
        return matrix

    def is_smooth(self, data: Data, params: Values, by: Symbol) -> bool:
        """Whether the likelihood is a parabola nearby: not at an edge, on a kink, or flat."""
        if self._domains[by].integer:
            return False
        centre, bends = self.height(data, params), []
        for h in (self.size(params[by]) * step for step in (1e-8, 1e-9)):
            sides = (self.height(data, {**params, by: params[by] + s}) for s in (h, -h))
            bends.append(2 * centre - sum(sides))
        return bool(1e-60 < bends[1] < self.c.inf and abs(bends[0] / bends[1] - 100) < 1)

    def polish(self, data: Data, params: Values, by: Sequence[Symbol]) -> Values | None:
        """The stationary point near these values, to 45 digits, if Newton's method finds one."""
        params, inverse, last = dict(params), None, self.c.inf
        try:
            for _ in range(12 if by else 0):
                if inverse is None:
                    inverse = self.hessian(data, params, by) ** -1
                step = inverse * self.c.matrix([self.slope(data, params, s) for s in by])
                params |= {s: params[s] - each for s, each in zip(by, step, strict=True)}
                length = max(
                    abs(each) / self.size(params[s]) for s, each in zip(by, step, strict=True)
                )
                if length < 1e-40:
                    return params
                inverse, last = None if length > 1e-6 * min(last, 1) else inverse, length
        except (Undefined, ZeroDivisionError):
            pass
        return None if by else params

    def summit(self, data: Data, params: Values, by: Symbol) -> Any:
        """The top of a kink or the edge of a cliff that lies within rounding of this value."""
        width = self.size(params[by]) * 1e-13
        lo, hi = params[by] - width, params[by] + width

        def height(value: Any) -> Any:
            return self.height(data, {**params, by: value})

        if (
            height(params[by])
            >= max(height(params[by] + s * width * 1e-32) for s in (1, -1))
            > -self.c.inf
        ):
            return params[by]
        for _ in range(180):
            a, b = (2 * lo + hi) / 3, (lo + 2 * hi) / 3
            lo, hi = (
                (a, hi)
                if (height(a), abs(b - params[by])) < (height(b), abs(a - params[by]))
                else (lo, b)
            )
        return max(lo, hi, key=height)

    def higher_nearby(self, data: Data, params: Values, by: Sequence[Symbol]) -> Values | None:
        """A higher point within the 31st digit, or at the next integer.

        With none, a maximum is right to 30 digits.
        """
        rng, floor = Random(0), self.height(data, params)
        floor += 1e-85 * (1 + abs(floor)) if floor > -self.c.inf else 0
        real = [s for s in by if not s.is_integer]
        steps = {s: 1e-31 * self.size(params[s]) if s in real else 1 for s in by}
        directions: list[dict[Symbol, float]] = [{s: sign} for s, sign in product(by, (1, -1))]
        directions += [{s: rng.uniform(-1, 1) for s in real} for _ in range(4 * (len(real) - 1))]
        for direction in directions:
            moved = params | {s: params[s] + share * steps[s] for s, share in direction.items()}
            if self.height(data, moved) > floor:
                return moved
        return None
