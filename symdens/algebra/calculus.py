"""Derivatives of real expressions, and logarithms expanded by known signs."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import sympy as sp
from sympy import Expr, Symbol
from sympy.core.function import ArgumentIndexError

from .forms import factored, length
from .signs import Signs


class Partial(sp.Function):  # type: ignore[misc]
    """Partial(name, orders, *arguments): a derivative with no formula, such as ζ′(s)."""

    is_commutative = True

    @classmethod
    def of(cls, e: Any, i: int) -> Expr:
        name, orders, *point = (
            e.args if isinstance(e, cls) else (Symbol(e.func.__name__), [0] * len(e.args), *e.args)
        )
        return cls(name, sp.Tuple(*(n + (j == i) for j, n in enumerate(orders))), *point)


class Nonzero(sp.Function):  # type: ignore[misc]
    """Its argument, or 1 where that is 0. It gives uᵖ·ln u its limit, 0, at u = 0."""

    is_positive = True

    def fdiff(self, argindex: int = 1) -> Expr:
        return sp.S.One

    @classmethod
    def of(cls, u: Expr) -> Expr:
        return cls(u) if u.is_nonnegative and not u.is_positive else u


class Event(sp.Function):  # type: ignore[misc]
    """Event(x): 1 if the observation x is exact, and 0 if it is censored."""

    is_nonnegative = True


def derivative(e: Expr, by: Symbol, chain: Mapping[Symbol, Expr] | None = None) -> Expr:
    """The derivative away from kinks and jumps; `chain` holds that of symbols that depend on `by`.

    SymPy's own treats |u| as complex and leaves `Subs` objects, which no code can be printed from.

    >>> x, mu = sp.symbols("x mu")
    >>> derivative(sp.Abs(x - 1) ** 3, x)
    3*Abs(x - 1)**2*sign(x - 1)
    """
    known = {by: sp.S.One, **(chain or {})}

    def d(e: Expr) -> Expr:
        if e not in known:
            known[e] = sp.S.Zero if e.is_Atom else rule(e)
        return known[e]

    def rule(e: Expr) -> Expr:
        if e.is_Add:
            return sp.Add(*map(d, e.args))
        if e.is_Mul:
            return sp.Add(
                *(sp.Mul(*e.args[:i], d(f), *e.args[i + 1 :]) for i, f in enumerate(e.args))
            )
        if e.is_Pow:
            inner, outer = d(e.base), d(e.exp)
            by_base = sp.Mul(e.exp, inner, *_lowered(e)) if inner != 0 else 0
            return by_base + (e * sp.log(Nonzero.of(e.base)) * outer if outer != 0 else sp.S.Zero)
        if isinstance(e, sp.Piecewise):
            return sp.Piecewise(*((d(value), condition) for value, condition in e.args))
        point = e.args[2:] if isinstance(e, Partial) else e.args
        return sp.Add(*(_slope(e, i) * d(arg) for i, arg in enumerate(point) if d(arg) != 0))

    return d(e)


def _lowered(power: Expr) -> tuple[Expr, ...]:
    # With a symbolic exponent, bᵉ stays in sight so that it is computed once.
    base = Nonzero.of(power.base) if power.base.has(sp.Abs) else power.base
    return (power.base ** (power.exp - 1),) if power.exp.is_number else (power, 1 / base)


def _slope(e: Expr, i: int) -> Expr:
    """The derivative of a function by its argument i."""
    z = e.args[-1]
    if isinstance(e, sp.sign | sp.floor | Event):
        return sp.S.Zero
    if isinstance(e, sp.Min | sp.Max):
        rest = e.func(*e.args[:i], *e.args[i + 1 :])
        active = e.args[i] < rest if isinstance(e, sp.Min) else e.args[i] > rest
        return sp.Piecewise((1, active), (0, True))
    if isinstance(e, sp.besseli) and i == 1:
        n = e.args[0]
        if n.is_Integer and n > 0:
            return sp.besseli(n - 1, z) - n / z * e
        return sp.besseli(n + 1, z) + n / z * e
    if isinstance(e, Partial) or (
        i == 0 and isinstance(e, sp.zeta | sp.lowergamma | sp.uppergamma)
    ):
        return Partial.of(e, i)
    try:
        return e.fdiff(i + 1)
    except ArgumentIndexError:
        return Partial.of(e, i)


def expand_logs(e: Expr, signs: Signs) -> Expr:
    """Expand every logarithm inside an expression."""
    return e.replace(sp.log, lambda argument: log_of(argument, signs))


def log_of(e: Expr, signs: Signs) -> Expr:
    """The logarithm of a positive expression, as a sum. Only factors of known sign are split off.

    >>> r, s = sp.Symbol("r", real=True), sp.Symbol("s", positive=True)
    >>> log_of(s * r**2 * sp.exp(-s), Signs({}))
    -s + log(s) + 2*log(Abs(r))
    """
    if e.has(sp.Piecewise) and (e.is_Add or e.is_Mul) and len(e.atoms(sp.Piecewise)) <= 4:
        e = sp.piecewise_fold(e)
    if e.is_Mul and not ((-e).is_Function or (-e).is_Symbol):
        parts, rest = [], sp.S.One
        for factor in e.args:
            if sign := signs(factor):
                parts.append(log_of(_negated(factor) if sign < 0 else factor, signs))
                rest *= sign
            else:
                rest *= factor
        unsure = sum(not factor.is_number for factor in sp.Mul.make_args(rest))
        if not parts or unsure > 1:
            return sp.Add(*parts, sp.log(rest))
        return sp.Add(*parts, log_of(_negated(-rest) if rest.is_Mul else rest, signs))
    if isinstance(e, sp.exp):
        return e.exp
    if e.is_Pow:
        sign = signs(e.base)
        if e.exp.is_even and sign != 1:
            return e.exp * (log_of(_negated(e.base), signs) if sign else sp.log(sp.Abs(e.base)))
        if sign == 1 or e.exp.is_odd or not e.exp.is_integer:
            return e.exp * log_of(e.base, signs)
    if isinstance(e, sp.Piecewise):
        branches = ((v.subs(*c.args) if isinstance(c, sp.Eq) else v, c) for v, c in e.args)
        return sp.Piecewise(*((log_of(v, signs) if v != 0 else -sp.oo, c) for v, c in branches))
    if e.is_Add:
        product = sp.factor_terms(e)
        if product.is_Add and e.is_polynomial():
            product = min(e, factored(e), key=length)
        number, rest = product.as_coeff_Mul()
        if not rest.is_Add:
            return log_of(product, signs)
        if e.has(sp.erf, sp.erfc):  # Φ is erf/2 + 1/2, and the stable forms look for 1 + erf
            return sp.log(abs(number)) + sp.log(sp.sign(number) * rest)
    return _log_of_gammas(e) if e.is_Function else sp.log(e)


def _negated(e: Expr) -> Expr:
    """−e, with the sign taken inside an odd power."""
    if e.is_Pow and e.exp.is_odd:
        return sp.Pow(-e.base, e.exp, evaluate=False)
    return -e


def _log_of_gammas(e: Expr) -> Expr:
    a, b = e.args[0], e.args[-1]
    if isinstance(e, sp.gamma | sp.factorial):
        return sp.loggamma(a + int(isinstance(e, sp.factorial)))
    if isinstance(e, sp.beta):
        return sp.loggamma(a) + sp.loggamma(b) - sp.loggamma(a + b)
    if isinstance(e, sp.binomial):
        return sp.loggamma(a + 1) - sp.loggamma(b + 1) - sp.loggamma(a - b + 1)
    return sp.log(e)
