"""Expectations with no integral: a tilted density is recognised, and its mass is the answer."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import sympy as sp
from sympy import Expr, Symbol

from ..algebra.calculus import derivative, log_of
from ..algebra.features import exponentiated, features
from ..algebra.forms import factored
from ..algebra.signs import Signs
from ..model.domain import Domain
from .recognise import recognise

_TILT = sp.Dummy("s", real=True)
Mean = tuple[Expr, tuple[Expr, ...]] | None


@dataclass(frozen=True)
class Law:
    """A variable with its normalised log-density, which may mention the variables of later laws.

    The domain is the `whole` support, or a part that has less mass than 1.
    """

    variable: Symbol
    log_density: Expr
    domain: Domain
    whole: bool = True


def expectation(
    e: Expr, laws: Sequence[Law], signs: Signs, seen: dict[tuple[Expr, Law], Mean] | None = None
) -> Mean:
    """The mean of e under each law in turn, and what has to be positive for it to exist.

    `seen` keeps the features' means for later calls with the same signs.

    >>> t, a = sp.symbols("t a", positive=True)
    >>> waits = Law(t, sp.log(a) - a * t, Domain(0, sp.oo))
    >>> expectation(t**2 + sp.log(t), [waits], Signs({}))
    (-log(a) - EulerGamma + 2/a**2, ())
    """
    needs: list[Expr] = []
    seen = {} if seen is None else seen
    for law in laws:
        local = signs.within({law.variable: (law.domain.lo, law.domain.hi)})
        if any(need.has(law.variable) for need in needs):
            return None
        terms = []
        for feature, coefficient in features(e, law.variable, local).items():
            if (feature, law) not in seen:
                plain = feature == 1 and law.whole
                seen[feature, law] = (feature, ()) if plain else _of_feature(feature, law, local)
            if (found := seen[feature, law]) is None:
                return None
            terms.append(coefficient * found[0])
            needs += found[1]
        e = sp.Add(*terms)
    return e, tuple(dict.fromkeys(needs))


def mean_and_variance(v: Symbol, laws: Sequence[Law], signs: Signs) -> tuple[Mean, Mean]:
    """Those of a variable, each with what it needs."""
    if (mean := expectation(v, laws, signs)) is None:
        return None, None
    square = expectation(v**2, laws, signs)
    return mean, square and (square[0] - mean[0] ** 2, square[1])


def _of_feature(feature: Expr, law: Law, signs: Signs) -> Mean:
    """A positive part joins the density; a power of one function is a derivative of its tilt."""
    v, factors = law.variable, sp.Mul.make_args(feature)
    if law.domain.integer and (law.domain.lo, law.domain.hi) == (0, 1):
        low, high = ({v: sp.Integer(end)} for end in (0, 1))
        chance = exponentiated(law.log_density.xreplace(high), signs)
        return feature.xreplace(low) * (1 - chance) + feature.xreplace(high) * chance, ()
    for tilted in (None, *factors):
        base, order = (sp.S.Zero, sp.S.Zero) if tilted is None else tilted.as_base_exp()
        weight = feature / base**order
        if not (order.is_Integer and 0 <= order <= 4 and signs(weight) == 1):
            continue
        kernel = law.log_density + log_of(weight, signs) + _TILT * base
        match = recognise(kernel, v, law.domain, signs)
        if match is None or match.log_mass is None:
            continue
        # The derivatives of exp(K) are exp(K) times a polynomial in those of K.
        slope, factor = derivative(match.log_mass, _TILT), sp.S.One
        for _ in range(order):
            factor = derivative(factor, _TILT) + factor * slope
        level = {_TILT: sp.S.Zero}
        mass = exponentiated(match.log_mass.xreplace(level), signs)
        value = mass * factored(factor.xreplace(level))
        needs = [need.xreplace(level) for need in match.needs]
        if not value.has(sp.nan, sp.zoo) and all(signs(need) not in (0, -1) for need in needs):
            return value, tuple(need for need in needs if signs(need) is None)
    return None
