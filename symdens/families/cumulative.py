"""A formula for a family's cdf: its own, an antiderivative's, or that of a family that it is."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from random import Random

import sympy as sp
from sympy import Expr, Symbol, oo

from ..algebra.calculus import derivative, log_of
from ..algebra.evaluate import Undefined, context, converted, in_mpmath
from ..algebra.features import exponentiated
from ..algebra.forms import expanded, factored, length
from ..algebra.signs import Signs
from ..model.family import Family
from ..model.space import draw, kinks, members, signs_of
from ..model.weighing import log_density
from .recognise import recognise


@lru_cache(maxsize=16)
def cdf_of(family: Family) -> Expr | None:
    """P(X ≤ x) on the support, if a formula is found.

    >>> cdf_of(Family("a*x^(a - 1)/b^a", support="[0, b]", params=dict(a="positive", b="positive")))
    x**a/b**a
    """
    if family.cdf is not None or kinks(family.density):
        return family.cdf
    if family.support.integer:
        return _geometric(family)
    found = (e for e in _candidates(family) if not e.has(sp.nan, sp.zoo, oo, -oo, sp.I))
    return next((e for e in found if _has_the_slope(family, e)), None)


def _geometric(family: Family) -> Expr | None:
    """Where each mass is a fixed share of the one before, the tail is a geometric series."""
    x, log_p, signs = family.variable, log_density(family), signs_of(family)
    step = expanded(log_p.xreplace({x: x + 1}) - log_p)
    if step.has(x) or family.support.hi != oo or family.support.lo.is_infinite:
        return None
    return 1 - exponentiated(step, signs) ** (x + 1 - family.support.lo)


def by_the_tails(cdf: Expr) -> list[Expr]:
    """The cdf as it is written; by way of its upper tail; and by way of its lower one."""

    def erfc(z: Expr) -> Expr:
        return sp.erfc(sp.factor_terms(z))

    upper = cdf.replace(sp.erf, lambda z: 1 - erfc(z))
    upper = upper.replace(sp.lowergamma, lambda a, z: sp.gamma(a) - sp.uppergamma(a, z))
    return [cdf, upper, cdf.replace(sp.erf, lambda z: erfc(-z) - 1)]


def survival_of(family: Family) -> Expr | None:
    """P(X > x): as a product if it can be, since a difference would cancel in the tail."""
    if (cdf := cdf_of(family)) is None:
        return None
    forms = [form(1 - each) for each in by_the_tails(cdf)[:2] for form in (sp.S, factored)]
    logs = {form: log_of(form, signs_of(family)) for form in forms}

    def differences(e: Expr) -> int:
        sums = (each.args[0] for each in e.atoms(sp.log) if each.args[0].is_Add)
        return sum(term.could_extract_minus_sign() for each in sums for term in each.args)

    return min(logs, key=lambda form: (differences(logs[form]), length(logs[form])))


def _candidates(family: Family) -> Iterator[Expr]:
    x, signs, support = family.variable, signs_of(family), family.support
    whole = exponentiated(log_density(family), signs)
    for terms in ([whole], sp.Add.make_args(expanded(family.density))):
        parts = [_antiderivative(term, x, signs) for term in terms]
        if None not in parts:
            for end, level in ((support.hi, 1), (support.lo, 0)):
                if (there := _at_end(sp.Add(*parts), x, end, signs)) is not None:
                    yield sp.Add(*parts) + factored(level - there)
    match = recognise(log_density(family), x, support, signs, cut=False)
    if match and match.family.cdf is not None and not match.needs:
        below = match.at(match.family.cdf, match.change)
        yield from (below, 1 - below)  # the change may rise or fall


def _antiderivative(term: Expr, x: Symbol, signs: Signs) -> Expr | None:
    """That of c·u′·uⁿ or c·u′·eᵘ; or, by parts, of c·xⁿ·exp(rate·x)."""
    weight, moving = term.as_independent(x, as_Add=False)
    factors = [factor for factor in sp.Mul.make_args(moving) if factor.has(x)]
    exponent = sp.Add(*(f.exp for f in factors if isinstance(f, sp.exp)))
    guesses = [x, *(sp.exp(part) for part in (exponent, *sp.Add.make_args(exponent)))]
    guesses += [b ** (n + 1) for b, n in (f.as_base_exp() for f in factors) if not n.has(x)]
    for guess in (each for each in guesses if each.has(x)):
        slope = sp.factor_terms(derivative(guess, x))
        if sign := signs(slope):
            ratio = sign * exponentiated(log_of(moving, signs) - log_of(sign * slope, signs), signs)
            if not (ratio := factored(sp.powsimp(ratio))).has(x):
                return weight * ratio * guess
    power, rate = (moving / sp.exp(exponent)).as_base_exp(), derivative(exponent, x)
    if rate != 0 and not rate.has(x) and power[0] == x and power[1] in range(1, 9):
        rest = _antiderivative(term * power[1] / (rate * x), x, signs)
        return None if rest is None else term / rate - rest
    return None


def _at_end(e: Expr, x: Symbol, end: Expr, signs: Signs) -> Expr | None:
    """The limit at an end, where each term has one by inspection."""

    def at(part: Expr) -> Expr:
        if not part.has(x) or part == x:
            return end if part == x else part
        args = [at(arg) for arg in part.args]
        if part.is_Mul and any(
            isinstance(f, sp.exp) and v == 0 for f, v in zip(part.args, args, strict=True)
        ):
            return sp.S.Zero if all(f.is_polynomial(x) for f in part.args if at(f) != 0) else sp.nan
        if (part.is_Add or part.is_Mul) and (far := [arg for arg in args if arg.is_infinite]):
            sign = signs(sp.Mul(*(arg for arg in args if arg not in far))) or sp.nan
            return sp.Add(*far) if part.is_Add else sp.Mul(sign, *far)
        if part.is_Pow and args[0] in (0, oo) and not part.exp.has(x):
            sign = signs(part.exp)
            return sp.nan if not sign else oo if (sign == 1) == (args[0] == oo) else sp.S.Zero
        return -oo if isinstance(part, sp.log) and args[0] == 0 else part.func(*args)

    value = at(e)
    return None if value.has(sp.nan, sp.zoo, oo, -oo) else value


def _has_the_slope(family: Family, cdf: Expr) -> bool:
    """Whether the formula is between 0 and 1, with the density as its slope, at test points."""
    c, x, rng = context(50), family.variable, Random(0)
    level, slope, density = (in_mpmath(e, c) for e in (cdf, derivative(cdf, x), family.density))
    try:
        for member in islice(members(family), 3):
            point = converted({**member, x: draw(family.support.subs(member), rng)}, c)
            if not (0 <= level(point) <= 1 and c.almosteq(slope(point), density(point), 1e-30)):
                return False
    except Undefined:
        return False
    return True
