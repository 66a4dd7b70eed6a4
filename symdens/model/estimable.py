"""Refuse unknowns that a likelihood cannot be maximised in."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import islice
from random import Random

import sympy as sp
from sympy import Expr, Symbol

from ..algebra.calculus import derivative
from ..algebra.evaluate import Undefined, context, converted, in_mpmath
from ..algebra.roots import isolate
from ..runtime.errors import ModelError
from .family import Family
from .prior import Prior
from .space import draw, members, signs_of
from .weighing import log_density


def require_no_jump(family: Family, unknowns: Sequence[Symbol]) -> None:
    """Raise ModelError if an unknown moves a jump: no derivative would then see the maximum."""
    for name in _jumps(family, family.density, unknowns):
        raise ModelError(
            f"The density has a jump that moves with {name}, so the likelihood is not continuous "
            f"in it. Declare {name} known; or, if the density is 0 beyond the jump, make that an "
            f"end of the support, as in '[0, {name}]'."
        )


def require_continuous(prior: Prior) -> None:
    for name in _jumps(prior.family, prior.density, prior.unknowns):
        raise ModelError(
            f"The prior of {name} has a jump, at which no derivative would see a mode. If it is 0 "
            "beyond the jump, make that an end of its support; or use derive_posterior."
        )


def _jumps(family: Family, density: Expr, unknowns: Sequence[Symbol]) -> Iterator[Symbol]:
    """The unknowns in which this function of the family's symbols is not continuous."""
    x, c = family.variable, context(60)
    steps = [each.args[0] for each in density.atoms(sp.floor)]
    steps += [each.lhs - each.rhs for each in density.atoms(sp.Eq, sp.Ne) if each.has(x)]
    switches = [each.args[0] for each in density.atoms(sp.sign)]
    switches += [each.lhs - each.rhs for each in density.atoms(sp.Lt, sp.Le, sp.Gt, sp.Ge)]

    def is_continuous(switch: Expr) -> bool:
        by = x if switch.has(x) else next(u for u in unknowns if switch.has(u))
        place, at, rng = (
            isolate(switch, sp.S.Zero, by, signs_of(family)),
            in_mpmath(density, c),
            Random(0),
        )
        try:
            for member in islice(members(family), 3) if place is not None else ():
                member = {x: draw(family.support.subs(member), rng), **member}
                point = converted(member, c)
                middle = in_mpmath(place, c)(point)
                left, right = (at(point | {by: middle + side}) for side in (-1e-40, 1e-40))
                if abs(left - right) > 1e-12:
                    return False
        except Undefined:
            return False
        return place is not None

    moving = [each for each in switches if each.has(*unknowns) and not is_continuous(each)]
    for jump in sorted([*moving, *(each for each in steps if each.has(*unknowns))], key=str):
        yield next(unknown for unknown in unknowns if jump.has(unknown))


def require_identifiable(family: Family, unknowns: Sequence[Symbol]) -> None:
    """Raise ModelError if some change of the unknowns leaves the distribution as it is.

    That is so when their scores are linearly dependent as functions of x, at generic parameters.
    """
    c, x, log_p, rng = context(60), family.variable, log_density(family), Random(0)
    ends = [end for end in family.support.edges if end.has(*unknowns)]
    slopes = [[in_mpmath(derivative(e, u), c) for u in unknowns] for e in (log_p, *ends)]
    for member in islice(members(family, seed=2), 3):
        support, rows = family.support.subs(member), []
        points = [draw(support, rng, wide=i % 2 == 1) for i in range(4 * len(unknowns) + 8)]
        points += [support.lo + i for i in range(4) if support.integer and support.lo.is_finite]
        points = [p for p in points if support.contains(p)]
        for row, point in [(slopes[0], p) for p in points] + [
            (row, points[0]) for row in slopes[1:]
        ]:
            try:
                at = converted({**member, x: point}, c)
                values = c.matrix([slope(at) for slope in row])
            except Undefined:
                continue
            rows.append(values / (1 + c.norm(values)))
        if not rows:
            return
        spectrum, axes = c.eigsy(sum((row * row.T for row in rows[1:]), rows[0] * rows[0].T))
        idle = [j for j, value in enumerate(spectrum) if value < 1e-45]
        if not idle:
            return
    names = [u.name for i, u in enumerate(unknowns) if any(abs(axes[i, j]) > 1e-12 for j in idle)]
    raise not_identifiable(names, len(idle))


def not_identifiable(names: Sequence[str], count: int) -> ModelError:
    """The error for unknowns of which `count` have to be known."""
    listed = " and ".join([", ".join(names[:-1]), names[-1]] if names[1:] else names)
    effect, them = ("they can change together", "them") if names[1:] else ("it can change", "it")
    return ModelError(
        f"The family is not identifiable in {listed}: {effect} and leave the distribution as it "
        f"is. Declare {f'{count} of ' * len(names[1:2])}{them} known, or reparametrise."
    )
