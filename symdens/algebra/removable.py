"""Remove a 0/0 at one value of a parameter, as (1 + ξz)^(−1/ξ) and (e^(bx) − 1)/b have at 0.

The formula is rewritten in two functions that are smooth there. So are all its derivatives then,
and no later step has to know of the singularity.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import sympy as sp
from sympy import Expr, Symbol

from .forms import factored, length
from .roots import isolate
from .signs import Signs

LARGEST = 100  # place that is tried: SymPy would write out Γ of a large one


class Quotient(sp.Function):  # type: ignore[misc]
    """f(s·z)/s, which is z at s = 0. A third argument counts derivatives by s."""

    is_real = True

    @classmethod
    def eval(cls, s: Expr, z: Expr, order: Any = None) -> Expr | None:
        return z if (s == 0 and order is None) or z == 0 else None

    @classmethod
    def numerator(cls, u: Expr) -> Expr:
        raise NotImplementedError

    @property
    def order(self) -> int:
        return int(sum(self.args[2:]))

    @property
    def written_out(self) -> Expr:
        """In elementary functions, for s other than 0."""
        s = sp.Dummy(real=True)
        quotient = self.numerator(s * self.args[1]) / s
        return sp.diff(quotient, s, self.order).xreplace({s: self.args[0]})


class log1p_over(Quotient):
    """ln(1 + s·z)/s."""

    @classmethod
    def numerator(cls, u: Expr) -> Expr:
        return sp.log(1 + u)

    def fdiff(self, argindex: int = 1) -> Expr:
        (s, z), n = self.args[:2], self.order
        if argindex == 1:
            return self.func(s, z, n + 1)
        return (-1) ** n * sp.factorial(n) * z**n / (1 + s * z) ** (n + 1)


class expm1_over(Quotient):
    """(exp(s·z) − 1)/s."""

    @classmethod
    def numerator(cls, u: Expr) -> Expr:
        return sp.exp(u) - 1

    def fdiff(self, argindex: int = 1) -> Expr:
        (s, z), n = self.args[:2], self.order
        return self.func(s, z, n + 1) if argindex == 1 else z**n * sp.exp(s * z)


def written_out(e: Expr) -> Expr:
    """The same in elementary functions."""
    return e.replace(lambda part: isinstance(part, Quotient), lambda part: part.written_out)


def is_singular(e: Expr, symbol: Symbol, place: Expr) -> bool:
    """Whether the formula divides by 0 there, whatever the other symbols are."""
    return any(_vanishes(divisor, symbol, place) for divisor in _divisors(e, symbol))


def singularities(e: Expr, symbols: Iterable[Symbol]) -> list[tuple[Symbol, Expr]]:
    """The numbers at which one of these symbols makes the formula divide by 0."""
    found = []
    for symbol in symbols:
        roots = [isolate(d, sp.S.Zero, symbol, Signs({})) for d in _divisors(e, symbol)]
        numbers = (root for root in roots if root is not None and root.is_Rational)
        places = {sp.S.Zero, *(root for root in numbers if abs(root) <= LARGEST)}
        found += [(symbol, place) for place in sorted(places) if is_singular(e, symbol, place)]
    return found


def removed(e: Expr, symbol: Symbol, place: Expr) -> Expr:
    """An equal formula that has its limit where the symbol is at the place; or else e itself.

    >>> s, z = sp.symbols("s z", real=True)
    >>> removed((1 + s * z) ** (-1 / s), s, 0), removed((sp.exp(s * z) - 1) / s, s, 0)
    (exp(-log1p_over(s, z)), expm1_over(s, z))
    """
    s = sp.Dummy(real=True)

    def over_s(u: Expr) -> Expr | None:
        """u/s, if s cancels from it."""
        forms = (f for f in (u / s, factored(u / s)) if not is_singular(f, s, sp.S.Zero))
        return min(forms, key=length, default=None)

    def logarithm(u: Expr) -> tuple[Expr, Expr] | None:
        """(a, q) such that ln u = ln a + s·q."""
        if is_singular(u, s, sp.S.Zero) or not (start := u.xreplace({s: sp.S.Zero})).is_positive:
            return None
        z = over_s(u / start - 1)
        return None if z is None else (start, log1p_over(s, z))

    def factor(u: Expr) -> Expr:
        """A factor that is 0 at the place, as a multiple of s."""
        base, n = u.as_base_exp()
        if not (n.is_Integer and _vanishes(base, s, sp.S.Zero)):
            return u
        if isinstance(base, sp.log) and (pair := logarithm(base.args[0])):
            return (s * pair[1]) ** n
        if isinstance(base, sp.sinh) and (z := over_s(base.args[0])) is not None:
            return (s * expm1_over(s, 2 * z) * sp.exp(-s * z) / 2) ** n
        if base.is_Add and len(base.args) == 2:
            other, moving = sorted(base.args, key=lambda term: term.has(s))
            powers = [f.as_base_exp() for f in sp.Mul.make_args(-moving / other)]
            if (z := over_s(sp.Add(*(k * sp.log(b) for b, k in powers)))) is not None:
                return (-other * s * expm1_over(s, z)) ** n
        return u if (z := over_s(base)) is None else (s * z) ** n

    def visit(e: Expr) -> Expr:
        if e.is_Atom or not is_singular(e, s, sp.S.Zero):
            return e
        e = e.func(*map(visit, e.args))
        if e.is_Pow and is_singular(e.exp, s, sp.S.Zero) and (pair := logarithm(e.base)):
            return pair[0] ** e.exp * sp.exp(factored(s * e.exp) * pair[1])
        if e.is_Mul and is_singular(e, s, sp.S.Zero):
            e = sp.powsimp(sp.Mul(*map(factor, e.args)), combine="exp")
            factors = sp.Mul.make_args(e)  # (1 + 1/s)·s shows no cancellation until it is factored
            e = sp.Mul(*(factored(f) if f.is_Add and f.has(1 / s) else f for f in factors))
        return e

    smooth = visit(e.xreplace({symbol: s + place}))
    return e if is_singular(smooth, s, sp.S.Zero) else smooth.xreplace({s: symbol - place})


def _divisors(e: Expr, symbol: Symbol) -> list[Expr]:
    """What is divided by, outside any formula that has its own cases for the symbol."""
    if isinstance(e, sp.Piecewise) and any(case.free_symbols == {symbol} for _, case in e.args):
        return []
    own = [e.base] if e.is_Pow and e.exp.is_negative and e.base.has(symbol) else []
    return own + [divisor for arg in e.args for divisor in _divisors(arg, symbol)]


def _vanishes(e: Expr, symbol: Symbol, place: Expr) -> bool:
    try:
        return not is_singular(e, symbol, place) and bool(e.xreplace({symbol: sp.S(place)}) == 0)
    except (TypeError, ValueError):  # a comparison has met ln 0
        return False
