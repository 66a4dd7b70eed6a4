"""Refuse a formula that is no density."""

from __future__ import annotations

from itertools import islice
from typing import Any

import numpy as np
import sympy as sp
from sympy import Expr

from ..algebra.evaluate import NotReal, Undefined, context, converted, in_mpmath, in_numpy
from ..algebra.proof import total
from ..algebra.stable import stabilised
from ..runtime.distribution import Distribution
from ..runtime.errors import ModelError
from .domain import Domain
from .family import Family
from .space import Member, describe, domains, in_ranges, interval, members, signs_of
from .weighing import MASS_TOLERANCE, Weighing, is_off, numeric


def validate(family: Family) -> None:
    """Raise ModelError unless the density is non-negative and has mass 1, wherever it is tried."""
    check_sign(family)
    weigh, count = Weighing(family), 3 if family.params else 1
    typical, extreme = (list(islice(members(family, 0, wide), count)) for wide in (False, True))
    right, wrong = 0, []
    for member in typical + _landmarks(family) + extreme:
        if (mass := weigh(member, member in typical)) is not None:
            right += 1
            wrong += [(member, mass)] if is_off(mass) else []
        if len(wrong) == 2:
            break
    if wrong:
        raise ModelError(_wrong_mass(family, wrong))
    if not right:
        raise ModelError(
            "The mass of the density could not be computed: its integral does not settle. "
            "Look for a pole inside the support, or a tail that falls too slowly."
        )
    for member in typical if family.cdf is not None else ():
        _check_cdf(family, member, numeric(family, member, weigh.log_p))


def _landmarks(family: Family) -> list[Member]:
    """Members with one parameter near an end of its domain, or at a number in the formula."""
    member, found = next(members(family)), []
    shared = in_ranges(family)
    sizes = sorted(
        {abs(n) for n in family.density.atoms(sp.Rational) if not 1 / 30 < abs(n) < 30} - {0}
    )
    for symbol, domain in domains(family).items():
        if symbol not in shared and not domain.integer and not domain.free_symbols:
            ends = [end for end in (domain.lo, domain.hi) if end.is_finite]
            values = [
                *(end + (member[symbol] - end) / 8 for end in ends),
                *sizes[:1],
                *sizes[1:][-2:],
            ]
            found += [member | {symbol: value} for value in values if domain.contains(value)]
    return found


def _grid(domain: Domain) -> Any:
    lo, hi = float(domain.lo), float(domain.hi)
    sizes = np.concatenate([np.logspace(-9, 9, 109), np.linspace(0, 20, 161)])
    points = [sizes, -sizes, lo + sizes, hi - sizes, np.linspace(max(lo, -99), min(hi, 99), 401)]
    x = np.concatenate(points)
    x = np.unique(np.round(x) if domain.integer else x)
    return x[interval(domain).contains(x)]


def check_sign(family: Family) -> None:
    """Raise ModelError if the density is seen to be negative, not real, or 0 everywhere."""
    if family.density == 0:
        raise ModelError("The density is 0 everywhere. Check the formula.")
    signs, x = signs_of(family), family.variable
    radicands = [p.base for p in family.density.atoms(sp.Pow) if not p.exp.is_integer]
    radicands += [each.args[0] for each in family.density.atoms(sp.log)]
    if all(signs(each) == 1 for each in (family.density, *radicands)):
        return
    quick, exact = (
        in_numpy(stabilised(family.density, signs)),
        in_mpmath(family.density, c := context(50)),
    )
    for member in (*islice(members(family), 6), *islice(members(family, wide=True), 60)):
        grid = _grid(family.support.subs(member))
        values = quick({**{s: np.float64(v) for s, v in member.items()}, x: grid}) + 0 * grid
        suspects = grid[~(values >= 0)]
        for point in sorted(suspects, key=lambda each: abs(np.log(abs(each) + 1e-3)))[:3]:
            where = describe({x: point, **member})
            try:
                value = exact(converted({**member, x: point}, c))
            except NotReal:
                raise ModelError(
                    f"The density is not a real number at {where}. "
                    "Narrow the support or the domains."
                ) from None
            except Undefined:
                continue  # a pole or a removable singularity holds no mass
            if value < -1e-40:
                raise ModelError(
                    f"The density is negative: {c.nstr(value, 6)} at {where}. Narrow the support "
                    "or the domains, or correct the formula."
                )


def _wrong_mass(family: Family, wrong: list[tuple[Member, float]]) -> str:
    member, mass = wrong[0]
    where = f" at {describe(member)}" if member else ""
    rule = f"A density has mass 1 over its support, here {family.support}, but this one has"
    if mass == np.inf or mass == 0:
        size = "infinite mass" if mass else "no mass"
        return f"{rule} {size}{where}. Check the formula, the support and the domains."
    support, guess = family.support, sp.nsimplify(mass, [sp.pi], tolerance=1e-11, rational=False)
    formulas = [total(family.density, family.variable, support.lo, support.hi, support.integer)]
    if len(str(guess)) < 12:
        formulas.append(guess)
    for formula in formulas:
        if formula is not None and all(_is_near(formula.xreplace(m), v) for m, v in wrong):
            return f"{rule} mass {formula}. Multiply it by {1 / formula}."
    return f"{rule} mass {mass:.12g}{where}. Divide it by its mass, or correct the domains."


def _is_near(value: Expr, mass: float) -> bool:
    value = value.evalf()
    return bool(value.is_Number and value.is_finite and abs(value - mass) < 1e-9 * mass)


def _check_cdf(family: Family, member: Member, distribution: Distribution) -> None:
    stated = in_mpmath(family.cdf, c := context(50))
    for point in distribution.ppf([0.1, 0.5, 0.9]):
        at = {family.variable: float(point), **member}
        try:
            value = float(stated(converted(at, c)))
        except Undefined:
            value = np.nan
        if not abs(value - (expected := distribution.cdf(point))) <= MASS_TOLERANCE:
            raise ModelError(
                f"The cdf is {value:.9g} at {describe(at)}, but the density has mass "
                f"{expected:.9g} up to there. Correct the cdf, or leave it out."
            )
