"""Write a log-density as Σ coefficient·feature(t), with one spelling for each feature."""

from __future__ import annotations

from collections.abc import Iterable

import sympy as sp
from sympy import Expr, Symbol

from .calculus import expand_logs, log_of
from .forms import MOST_TERMS, expanded, factored, length
from .signs import Signs

Parts = dict[Expr, Expr]  # feature → its coefficient; the feature 1 holds the constant
ONE = sp.S.One


def added(many: Iterable[Parts]) -> Parts:
    result: Parts = {}
    for parts in many:
        for feature, coefficient in parts.items():
            number, feature = feature.as_coeff_Mul()
            result[feature] = result.get(feature, 0) + number * coefficient
    return {feature: coefficient for feature, coefficient in result.items() if coefficient != 0}


def multiplied(first: Parts, second: Parts) -> Parts:
    return added({s * t: a * b} for s, a in first.items() for t, b in second.items())


def angle_sum(function: type, free: Expr, moving: Expr) -> Parts:
    """The sine or the cosine of free + moving, in those of `moving`."""
    cosine, sine = (
        (sp.cos(free), -sp.sin(free)) if function is sp.cos else (sp.sin(free), sp.cos(free))
    )
    return added([{sp.cos(moving): cosine}, {sp.sin(moving): sine}])


def features(e: Expr, t: Symbol, signs: Signs) -> Parts:
    """Multiply everything out in t, and make each polynomial under a logarithm monic.

    >>> t, s = sp.symbols("t s", positive=True)
    >>> parts = features(sp.log(1 + t / s) - (t - 1) ** 2, t, Signs({}))
    >>> sorted(parts.items(), key=str)
    [(1, -log(s) - 1), (log(s + t), 1), (t**2, -1), (t, 2)]
    """

    def split(e: Expr) -> Parts:
        if not e.has(t):
            return {ONE: e}
        if e.is_Add:
            return added(map(split, e.args))
        if e.is_Mul:
            return product([split(factor) for factor in e.args], e)
        if isinstance(e, sp.log):
            terms = sp.Add.make_args(expanded(log_of(factored(e.args[0]), signs)))
            return added(map(logarithm, terms))
        if isinstance(e, sp.exp) or (e.is_Pow and e.exp.has(t)):
            base, exponent = e.as_base_exp()
            free, moving = halves(exponent * sp.log(base))
            return {sp.exp(moving): sp.exp(free)}
        if isinstance(e, sp.sin | sp.cos):
            return angle_sum(e.func, *halves(e.args[0]))
        return power(e) if e.is_Pow else {e: ONE}

    def halves(e: Expr) -> tuple[Expr, Expr]:
        parts = split(e)
        return parts.pop(ONE, sp.S.Zero), sp.Add(*(f * c for f, c in parts.items()))

    def product(factors: list[Parts], whole: Expr) -> Parts:
        result = {ONE: ONE}
        for parts in factors:
            if len(result) * len(parts) > MOST_TERMS:
                return {whole: ONE}
            result = multiplied(result, parts)
        return result

    def power(e: Expr) -> Parts:
        if e.exp.is_Integer and 0 < e.exp <= 8:
            return product([split(e.base)] * int(e.exp), e)
        free, moving = factored(e.base).as_independent(t, as_Add=False)
        if e.exp.is_Integer or signs(free) == 1:
            return {sp.powdenest(moving**e.exp): free**e.exp}
        return {e: ONE}

    def logarithm(term: Expr) -> Parts:
        weight, function = term.as_independent(t, as_Add=False)
        if not isinstance(function, sp.log):
            return {function: weight} if function.has(sp.log) else split(term)
        poly = function.args[0].as_poly(t)
        if poly is None or not (sign := signs(poly.LC())):
            return {function: weight}
        size = sign * poly.LC()
        monic = sp.Add(*(factored(c / size) * t**n for (n,), c in poly.terms()))
        return {sp.log(monic): weight, ONE: weight * log_of(size, signs)}

    parts = split(e)
    return {f: c for f, c in parts.items() if f == 1 or factored(c) != 0}


def exponentiated(e: Expr, signs: Signs) -> Expr:
    """exp(e) as a product, in which Γ(a + 1)/Γ(a) is a.

    >>> a, b = sp.symbols("a b", positive=True)
    >>> exponentiated(sp.loggamma(a + 1) - sp.loggamma(a) - sp.log(b), Signs({}))
    a/b
    """
    powers: Parts = {}
    for term in sp.Add.make_args(expanded(expand_logs(e, signs))):
        logs = [f for f in sp.Mul.make_args(term) if isinstance(f, sp.log | sp.loggamma)]
        base, exponent = sp.E, term
        if len(logs) == 1:
            inside = logs[0].args[0]
            base = inside if isinstance(logs[0], sp.log) else sp.gamma(inside)
            exponent = term / logs[0]
        powers[base] = powers.get(base, 0) + exponent
    result = sp.Mul(*(base ** min(n, factored(n), key=length) for base, n in powers.items()))
    shifted = result.replace(sp.gamma, _shifted_gamma)
    return shifted if len(shifted.atoms(sp.gamma)) < len(result.atoms(sp.gamma)) else result


def unshifted(e: Expr) -> Expr:
    """With ψ(a + 1) written by way of ψ(a), if that leaves fewer such functions.

    >>> a = sp.Symbol("a", positive=True)
    >>> unshifted(sp.digamma(a + 1) - sp.digamma(a))
    1/a
    """

    def lowered(order: Expr, argument: Expr) -> Expr:
        near = abs((argument := expanded(argument)).as_coeff_Add()[0]) <= 4
        return (
            sp.expand_func(sp.polygamma(order, argument)) if near else sp.polygamma(order, argument)
        )

    other = factored(e.replace(sp.polygamma, lowered)) if e.has(sp.polygamma) else e
    return other if len(other.atoms(sp.polygamma)) < len(e.atoms(sp.polygamma)) else e


def _shifted_gamma(argument: Expr) -> Expr:
    whole = sp.floor(argument.as_coeff_Add()[0])
    return sp.expand_func(sp.gamma(argument)) if abs(whole) <= 4 else sp.gamma(argument)
