"""Decide the sign of an expression from the ranges of its symbols."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

import sympy as sp
from sympy import Expr, Symbol, oo

from .forms import factored, small

Range = tuple[Expr, Expr]
_POSITIVE = (sp.exp, sp.Abs, sp.cosh, sp.erfc, sp.acos, sp.acosh)
_POSITIVE_FOR_POSITIVE = (sp.gamma, sp.factorial, sp.beta, sp.lowergamma, sp.uppergamma)
_ODD = (sp.sinh, sp.tanh, sp.atan, sp.asin, sp.asinh, sp.atanh, sp.erf, sp.sign, sp.LambertW)
_WITHIN_ONE = (sp.sin, sp.cos, sp.tanh, sp.erf, sp.sign)


class Signs:
    """A sound but incomplete judge: 1 means "never negative", −1 "never positive", None "unknown".

    `means` maps a symbol to the term whose sample mean it is; `facts` are known to be positive.

    >>> p = Symbol("p")
    >>> Signs({p: (sp.S.Zero, sp.S.One)})(sp.log(1 - p) / (p - p**2))
    -1
    """

    def __init__(self, ranges: Mapping[Symbol, Range], facts: Iterable[Expr] = ()) -> None:
        self.ranges: dict[Symbol, Range] = dict(ranges)
        self.facts = tuple(facts)
        self.means: dict[Symbol, Expr] = {}
        self._seen: dict[Expr, int | None] = {}

    def __call__(self, expr: Expr) -> int | None:
        expr = sp.sympify(expr, strict=True)
        if expr not in self._seen:
            self._seen[expr] = None  # so that a circular argument proves nothing
            self._seen[expr] = self._judge(expr)
        return self._seen[expr]

    def within(self, ranges: Mapping[Symbol, Range]) -> Signs:
        """The same judge, with these ranges added or replaced."""
        other = Signs({**self.ranges, **ranges}, self.facts)
        other.means = dict(self.means)
        return other

    def _judge(self, e: Expr) -> int | None:
        if e.is_number:
            return 0 if e.is_zero else 1 if e.is_extended_positive else _minus(e)
        if e.is_Symbol:
            lo, hi = self.ranges.get(e, (-oo, oo))
            if e.is_nonnegative or self(lo) in (0, 1):
                return 1
            return -1 if e.is_nonpositive or self(hi) in (0, -1) else None
        if e.is_Mul:
            return _product(self(factor) for factor in e.args)
        if e.is_Add:
            return _common(self(term) for term in e.args) or self._of_sum(e)
        if e.is_Pow:
            if e.exp.is_integer and not e.exp.is_even:
                return self(e.base) if e.exp.is_odd or self(e.base) == 1 else None
            return 1  # a real power that is not odd
        return self._of_function(e)

    def _of_function(self, e: Expr) -> int | None:
        if isinstance(e, _POSITIVE) or e.func.__name__ in ("Nonzero", "Event"):
            return 1
        if isinstance(e, _ODD):
            return self(e.args[0])
        if e.func.__name__ in ("log1p_over", "expm1_over") and len(e.args) == 2:
            return self(e.args[1])
        if isinstance(e, sp.log):
            return self(e.args[0] - 1)
        if isinstance(e, sp.Piecewise):
            return _common(self(value) for value, _ in e.args)
        if isinstance(e, sp.Min | sp.Max):
            signs, decisive = [self(arg) for arg in e.args], 1 if isinstance(e, sp.Max) else -1
            return decisive if decisive in signs or 0 in signs else _common(signs)
        needs: tuple[Expr, ...] = (sp.S.NegativeOne,)
        if isinstance(e, _POSITIVE_FOR_POSITIVE):
            needs = e.args
        elif isinstance(e, sp.binomial):
            needs = (e.args[1], e.args[0] - e.args[1] + 1)
        elif isinstance(e, sp.besseli):
            needs = () if e.args[0].is_even else (e.args[0] + 1, e.args[1])
        elif isinstance(e, sp.besselk):
            needs = e.args[1:]
        elif isinstance(e, sp.zeta):
            needs = (e.args[0] - 1, *e.args[1:])
        elif isinstance(e, sp.polygamma) and e.args[0].is_positive and self(e.args[1]) == 1:
            return 1 if e.args[0].is_odd else -1
        return 1 if all(self(need) == 1 for need in needs) else None

    def range_of(self, e: Expr) -> Range:
        """Bounds on an expression; often wider than the truth."""
        if known := self.ranges.get(e):
            return known
        one, sign = sp.S.One, self(e)
        if isinstance(e, _WITHIN_ONE):
            return sp.S.Zero if sign == 1 else -one, sp.S.Zero if sign == -1 else one
        if isinstance(e, sp.erfc):
            return sp.S.Zero, sp.Integer(2)
        base, exponent = e.as_base_exp()
        if exponent != 1 and self(base) == 1 and (growth := self(exponent * sp.log(base))):
            return (one, oo) if growth == 1 else (sp.S.Zero, one)
        return sp.S.Zero if sign == 1 else -oo, sp.S.Zero if sign == -1 else oo

    def _of_sum(self, e: Expr) -> int | None:
        if not small(e):
            return None
        for fact in self.facts:
            for side in (1, -1):
                rest = sp.expand_mul(side * e - fact)
                if rest.count_ops() < e.count_ops() and self(rest) in (0, 1):
                    return side
        logs = [term.as_coeff_Mul() for term in e.args]
        if all(isinstance(f, sp.log) and abs(n) == 1 for n, f in logs):
            return self(sp.Mul(*(f.args[0] ** n for n, f in logs)) - 1)
        if sign := self._by_coefficients(e):
            return sign
        product = factored(e)
        if not product.is_Add and (sign := self(product)) is not None:
            return sign
        plain = all(abs(n) <= 1000 for f in e.atoms(sp.exp) for n in f.atoms(sp.Integer))
        for symbol in sorted(e.free_symbols, key=str):
            # SymPy would take exp(10⁹·t) for a power of exp(t), and write out all the others.
            if plain and (poly := e.as_poly(symbol)) is not None and poly.degree() == 2:
                a, b, c = poly.all_coeffs()
                if self(a) and self._by_coefficients(4 * a * c - b**2) in (0, 1):
                    return self(a)  # a parabola with no simple root
        means = sorted(e.free_symbols & set(self.means), key=str)
        if means and e.is_polynomial(*means) and sp.Poly(e, *means).total_degree() == 1:
            return self(e.xreplace(self.means))  # a mean of terms that all have one sign
        return None

    def _by_coefficients(self, e: Expr) -> int | None:
        """Write each bounded quantity by a free positive one, and look at the coefficients."""
        positive: set[Symbol] = set()
        stand_ins: dict[Expr, Expr] = {}

        def rational(part: Expr) -> Expr:
            if part.is_Rational:
                return part
            if part.is_Add or part.is_Mul or (part.is_Pow and part.exp.is_Integer):
                return part.func(*map(rational, part.args))
            if part not in stand_ins:
                (lo, hi), t = self.range_of(part), sp.Dummy()
                if part.is_number:
                    lo, hi = sp.floor(part.evalf() * 64) / 64, sp.ceiling(part.evalf() * 64) / 64
                if (lo, hi) != (-oo, oo):
                    positive.add(t)
                if hi == oo:
                    stand_ins[part] = t if lo == -oo else rational(lo) + t
                elif lo == -oo:
                    stand_ins[part] = rational(hi) - t
                else:
                    stand_ins[part] = (rational(lo) + rational(hi) * t) / (1 + t)
            return stand_ins[part]

        def of_polynomial(polynomial: Expr) -> int | None:
            if polynomial.is_number:
                return self(polynomial)
            poly = sp.Poly(polynomial)
            free = [i for i, t in enumerate(poly.gens) if t not in positive]
            if any(powers[i] % 2 for powers in poly.monoms() for i in free):
                return None
            return _common(int(sp.sign(c)) for c in poly.coeffs())

        image = rational(e)
        if not small(image, 4):
            return None
        return _product(of_polynomial(part.expand()) for part in image.as_numer_denom())


def _minus(e: Expr) -> int | None:
    return -1 if e.is_extended_negative else None


def _product(signs: Iterable[int | None]) -> int | None:
    result = 1
    for sign in signs:
        if sign is None:
            return None
        result *= sign
    return result


def _common(signs: Iterable[int | None]) -> int | None:
    distinct = set(signs) - {0}
    return distinct.pop() if len(distinct) == 1 else None
