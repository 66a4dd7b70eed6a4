"""The Fisher information of one observation, and Jeffreys's prior."""

from __future__ import annotations

from collections.abc import Sequence

import sympy as sp
from sympy import Expr, Symbol

from ..algebra.calculus import derivative, expand_logs
from ..algebra.forms import factored, shortest, small
from ..families.expect import Law, expectation
from ..model.family import Family
from ..model.space import kinks, signs_of
from ..model.statistics import Statistics
from ..model.symmetry import symmetry
from ..model.weighing import log_density
from ..runtime import ModelError


def jeffreys(family: Family, unknowns: Sequence[Symbol]) -> Expr:
    """√det I(θ), without its constant factors.

    >>> from symdens import families
    >>> jeffreys(families.poisson, [families.poisson.symbols["lambda"]])
    1/sqrt(lambda)
    """
    log_p, signs = log_density(family), signs_of(family)
    if (density := _by_symmetry(family, log_p, unknowns)) is not None:
        return density
    regular = not any(
        e.has(*unknowns) for e in (*kinks(log_p), family.support.lo, family.support.hi)
    )
    whole = any(family.params[unknown.name].integer for unknown in unknowns)
    matrix = information(family, unknowns) if regular and not whole else None
    if matrix is None or not small(determinant := matrix.det(method="laplace")):
        raise ModelError(
            f"No formula was found for the Fisher information of the {family.name} family in "
            f"{', '.join(map(str, unknowns))}, so there is none for Jeffreys's prior. Give the "
            "prior as a formula, such as '1/sigma', or declare a parameter known."
        )
    if (product := factored(determinant)) == 0:
        raise ModelError(
            f"The Fisher information of the {family.name} family is singular, so Jeffreys's prior "
            "is 0. Declare a parameter known."
        )
    powers = [f.as_base_exp() for f in sp.Mul.make_args(product) if f.has(*unknowns)]
    signed = [(base, n, signs(base)) for base, n in powers]
    unsure = sp.Mul(*(base**n for base, n, sign in signed if not sign))
    sure = [(sign * base) ** (n / 2) for base, n, sign in signed if sign]
    flip = signs(factored(product / unsure))
    return sp.Mul(*sure) * sp.sqrt(flip * unsure if flip else sp.Abs(unsure))


def information(family: Family, unknowns: Sequence[Symbol]) -> sp.Matrix | None:
    """Minus the expected Hessian of ln p, for a regular family, if a formula is found."""
    x, log_p = family.variable, log_density(family)
    statistics = Statistics(x, unknowns, signs_of(family))
    scores = [expand_logs(derivative(log_p, u), statistics.signs) for u in unknowns]
    bends = sp.Matrix([[-derivative(score, u) for u in unknowns] for score in scores])

    # Each score has mean 0, which fixes the means of the statistics if they are as many.
    equations, entries = [statistics.mean(e) for e in scores], bends.applyfunc(statistics.mean)
    means = [each.symbol for each in statistics.within(*equations, *entries)]
    if len(means) == len(unknowns):
        slopes, levels = sp.linear_eq_to_matrix(equations, means)
        if (determinant := factored(slopes.det(method="laplace"))) != 0:
            values = dict(zip(means, slopes.adjugate() * levels / determinant, strict=True))
            return entries.xreplace(values).applyfunc(shortest)

    law = Law(x, log_p, family.support)
    found = [expectation(entry, [law], statistics.signs) for entry in bends]
    means = [each[0] for each in found if each and not each[1]]
    return sp.Matrix(*bends.shape, means).applyfunc(shortest) if len(means) == len(found) else None


def _by_symmetry(family: Family, log_p: Expr, unknowns: Sequence[Symbol]) -> Expr | None:
    """The information follows a change of origin and units, which fixes it for these unknowns."""
    moves = symmetry(family, log_p)
    places = list(moves.shifting)
    scales = [s for s in family.symbols.values() if moves.powers.get(s) and s not in places]
    if len(places) > 1 or not set(unknowns) <= {*places, *scales}:
        return None
    if set(unknowns) <= set(places):
        return sp.S.One
    if len(scales) > 1 or signs_of(family)(scales[0]) != 1:
        return None
    # A location's information goes as the inverse square of the unit.
    return scales[0] ** (-1 - len(set(places) & set(unknowns)) / moves.powers[scales[0]])
