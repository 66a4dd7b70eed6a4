"""Rewrite an expression in the runtime's functions, in the forms that floats handle best."""

from __future__ import annotations

from functools import reduce
from typing import Any

import sympy as sp
from sympy import Expr

from .calculus import log_of
from .signs import Signs

_RENAMED = {
    "Abs": "absolute", "asin": "arcsin", "acos": "arccos", "atan": "arctan", "atan2": "arctan2",
    "asinh": "arcsinh", "acosh": "arccosh", "atanh": "arctanh", "loggamma": "gammaln",
    "LambertW": "lambertw", "Partial": "partial",
    "Nonzero": "nonzero", "Min": "minimum", "Max": "maximum",
}  # fmt: skip


def call(name: str, *args: Any) -> Expr:
    """A call of the runtime function of this name, which SymPy will not rewrite."""
    return sp.Function(name, real=True)(*args)


def runtime_name(e: Expr) -> str:
    return str(_RENAMED.get(e.func.__name__, e.func.__name__))


def stabilised(e: Expr, signs: Signs) -> Expr:
    """An equal expression that overflows and cancels less.

    >>> z = sp.Symbol("z", real=True)
    >>> stabilised(sp.log(1 + sp.exp(z)) + sp.exp(z) / (1 + sp.exp(z)), Signs({}))
    expit(z) + logaddexp(0, z)
    """

    def visit(e: Expr) -> Expr:
        if not e.args:
            return e
        if isinstance(e, sp.log):
            return logarithm(e.args[0])
        if e.is_Mul or e.is_Pow:
            e = _saturating(e)
            if (ratio := _over_erfc(e)) is not None:
                rest, exponent, z, n = ratio
                return visit(rest) * sp.exp(visit(exponent) + n * logarithm(sp.erfc(z)))
        if e.is_Add and (z := _erfc_argument(e)) is not None:
            return call("erfc", visit(z))
        if e.is_Add and (pair := _one_and(e)):
            one, other = pair
            if (z := _exponent(-other)) is not None:
                return -one * call("expm1", visit(z))
        args = [visit(arg) for arg in e.args]
        if e.is_Add and e.has(sp.besseli, sp.besselk):
            return sp.factor_terms(sp.Add(*args))
        if isinstance(e, sp.Min | sp.Max):
            return reduce(lambda a, b: call(runtime_name(e), a, b), args)
        return _in_runtime_terms(e, args, signs)

    def logarithm(u: Expr) -> Expr:
        z = visit(u.args[0]) if isinstance(u, sp.gamma | sp.cosh | sp.sinh) else u
        if (tail := _erfc_argument(u)) is not None:
            return sp.log(2) + call("log_ndtr", -sp.sqrt(2) * visit(tail))
        if isinstance(u, sp.gamma):  # SymPy turns loggamma(n) into this for an integer n
            return call("gammaln", z)
        if u.func.__name__ == "expm1_over" and len(u.args) == 2 and signs(u) == 1:
            s, z = map(visit, u.args)
            return call("maximum", s * z, 0) + sp.log(call("expm1_over", -sp.Abs(s), z))
        if isinstance(u, sp.cosh):
            return call("logaddexp", z, -z) - sp.log(2)
        if isinstance(u, sp.sinh):
            return z + call("log1mexp", -2 * z) - sp.log(2)
        if isinstance(u, sp.besseli | sp.besselk):
            scaled, growth = visit(u).as_independent(sp.exp)
            return sp.log(scaled) + growth.as_base_exp()[1] if growth != 1 else sp.log(scaled)
        if pair := _one_and(u):
            one, other = pair
            if (v := _exponent(-other)) is not None:
                v = visit(v)
                return call("log1mexp", v) if one == 1 else v + call("log1mexp", -v)
            if one == 1 and _exponent(other) is None:
                return call("log1p", visit(other))
        if u.is_Add and any(_grows(t) for t in u.args) and all(signs(t) == 1 for t in u.args):
            logs = [visit(log_of(term, signs)) for term in u.args]
            return reduce(lambda a, b: call("logaddexp", a, b), logs)
        inner = visit(u)
        soft = inner.func.__name__ == "logaddexp" and 0 in inner.args
        return _log_of_softplus(sp.Add(*inner.args)) if soft else sp.log(inner)

    return visit(e)


def _log_of_softplus(z: Expr) -> Expr:
    """ln ln(1 + eᶻ), which tends to z where the inner logarithm underflows."""
    rise, quotient = call("maximum", z, 0), call("log1p_over", sp.exp(-sp.Abs(z)), 1)
    return call("minimum", z, 0) + sp.log(rise + quotient * sp.exp(-rise))


def _in_runtime_terms(e: Expr, args: list[Expr], signs: Signs) -> Expr:
    a, z = args[0], args[-1]
    if isinstance(e, sp.besseli):
        return call("ive", a, z) * sp.exp(z if signs(e.args[1]) == 1 else sp.Abs(z))
    if isinstance(e, sp.besselk):
        return call("kve", a, z) * sp.exp(-z)
    if isinstance(e, sp.polygamma):
        return call("digamma", z) if a == 0 else call("polygamma", a, z)
    if isinstance(e, sp.lowergamma | sp.uppergamma):
        return call("gammainc" if isinstance(e, sp.lowergamma) else "gammaincc", a, z) * sp.gamma(a)
    if isinstance(e, sp.factorial | sp.binomial | sp.beta):
        return sp.exp(log_of(e.func(*args), signs))
    return e if tuple(args) == e.args else e.func(*args)


def _one_and(e: Expr) -> tuple[int, Expr] | None:
    """(s, u) such that e = s·(1 + u) and s is ±1."""
    constant, rest = e.as_coeff_Add()
    return (int(constant), rest * constant) if constant in (1, -1) and rest != 0 else None


def _exponent(e: Expr) -> Expr | None:
    """z such that e = exp(z), for a product of powers whose exponents are symbolic."""
    pairs = [factor.as_base_exp() for factor in sp.Mul.make_args(e)]
    if any(exponent.is_number for _, exponent in pairs):
        return None
    return sp.factor_terms(sp.Add(*(exponent * sp.log(base) for base, exponent in pairs)))


def _grows(term: Expr) -> bool:
    return any(not factor.as_base_exp()[1].is_number for factor in sp.Mul.make_args(term))


def _erfc_argument(e: Expr) -> Expr | None:
    """z such that e = erfc(z)."""
    if isinstance(e, sp.erfc):
        return e.args[0]
    if e.is_Add and isinstance(2 - e, sp.erfc):
        return -(2 - e).args[0]
    sign, function = (e - 1).as_coeff_Mul() if e.is_Add else (0, None)
    return -sign * function.args[0] if isinstance(function, sp.erf) and sign in (1, -1) else None


def _over_erfc(e: Expr) -> tuple[Expr, Expr, Expr, Expr] | None:
    """Split e as rest · exp(exponent) · erfc(z)ⁿ with n < 0, where both may underflow."""
    factors = sp.Mul.make_args(e)
    for factor in factors:
        base, n = factor.as_base_exp()
        if n.is_Integer and n < 0 and (z := _erfc_argument(base)) is not None:
            powers = [each for each in factors if isinstance(each, sp.exp)]
            rest = sp.Mul(*(each for each in factors if each not in (factor, *powers)))
            return rest, sp.Add(*(each.exp for each in powers)), z, n
    return None


def _saturating(e: Expr) -> Expr:
    """Write eᵐᶻ/(1 + eᶻ)ⁿ as expit(z)ᵐ·expit(−z)ⁿ⁻ᵐ, which cannot overflow."""
    for factor in sp.Mul.make_args(e):
        base, n = factor.as_base_exp()
        if n.is_Integer and n < 0 and base.is_Add and (z := _exponent(base - 1)) is not None:
            rest = e / factor
            for m in range(-n, 0, -1):
                if not _grows(bare := sp.powsimp(rest / (base - 1) ** m, combine="exp")):
                    return bare * call("expit", z) ** m * call("expit", -z) ** (-n - m)
    return e
