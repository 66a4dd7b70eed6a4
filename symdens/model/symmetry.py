"""Find how the parameters follow a change of the data's units or origin."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from random import Random

import numpy as np
import sympy as sp
from sympy import Expr, Symbol

from ..algebra.calculus import derivative, log_of
from ..algebra.evaluate import Undefined, context, converted, in_mpmath
from ..algebra.forms import expanded, factored
from ..algebra.signs import Signs
from .domain import Domain
from .family import Family
from .prior import is_angle
from .space import domains, draw, members, signs_of


@dataclass(frozen=True)
class Symmetry:
    """Under x → c·x each parameter takes a power of c, if there are `powers`.

    Under x → x + d the `shifting` ones move by d, if there are any. The `periodic` ones come full
    circle over their domain.
    """

    powers: Mapping[Symbol, Expr]
    shifting: tuple[Symbol, ...]
    periodic: tuple[Symbol, ...]


def symmetry(family: Family, log_p: Expr) -> Symmetry:
    """Guess from the slopes of the log-density, and keep a guess only if c or d cancels exactly."""
    every, signs = domains(family), signs_of(family)
    periodic = tuple(symbol for symbol in every if is_angle(family, symbol.name))
    if family.support.integer:
        return Symmetry({}, (), periodic)
    ranges = {**every, family.variable: family.support}
    c, d = sp.Dummy(positive=True), sp.Dummy(real=True)

    def holds(move: Mapping[Symbol, Expr], jacobian: Expr) -> bool:
        moved = [move[s].xreplace({s: end}) - end.xreplace(move) for s, end in _ends(ranges)]
        return (
            all(move[s] == s for s, domain in every.items() if domain.integer)
            and all(factored(difference) == 0 for difference in moved)
            and not _cancelled(log_p.xreplace(move) + jacobian, (c, d), signs).has(c, d)
        )

    powers, rates = (_rates(family, log_p, ranges, scaling) for scaling in (True, False))
    scales = holds({s: s * c**n for s, n in powers.items()}, sp.log(c))
    shifts = set(rates.values()) <= {0, 1} and holds({s: s + d * n for s, n in rates.items()}, 0)
    return Symmetry(
        powers if scales else {}, tuple(s for s in every if shifts and rates[s]), periodic
    )


def _ends(ranges: Mapping[Symbol, Domain]) -> list[tuple[Symbol, Expr]]:
    return [(s, end) for s, d in ranges.items() for end in d.edges]


def _rates(
    family: Family, log_p: Expr, ranges: Mapping[Symbol, Domain], scaling: bool
) -> dict[Symbol, Expr]:
    """The rates at which the parameters best make up for a small move of x, which comes last."""
    c, x, rng, rows = context(30), family.variable, Random(0), []
    points = [
        converted({**member, x: draw(family.support.subs(member), rng)}, c)
        for member in islice(members(family, seed=3), len(ranges) + 2)
    ]
    for owner, e in [(None, log_p), *((s, s - end) for s, end in _ends(ranges))]:
        slopes = {s: derivative(e, s) * (s if scaling else 1) for s in ranges}
        if scaling:  # the density falls as 1/c, and a distance to an end grows as its owner does
            slopes[owner or x] -= e if owner else -1
        evaluators = [in_mpmath(slope, c) for slope in slopes.values()]
        with suppress(Undefined):
            rows += [[float(slope(point)) for slope in evaluators] for point in points]
    table = np.nan_to_num(np.reshape(rows, (-1, len(ranges))), posinf=0, neginf=0)
    rates = [*np.linalg.lstsq(table[:, :-1], -table[:, -1])[0].tolist(), 1]
    return {s: sp.Rational(r).limit_denominator(12) for s, r in zip(ranges, rates, strict=True)}


def _cancelled(e: Expr, movers: tuple[Symbol, ...], signs: Signs) -> Expr:
    """An equal expression, from which the movers have been cancelled where they can be."""

    def visit(e: Expr) -> Expr:
        if e.is_Atom or not e.has(*movers):
            return e
        if e.is_Relational:
            gap = factored(visit(e.lhs - e.rhs))
            return e.func(
                gap.as_independent(movers[0], as_Add=False)[0] if _scaled(gap, movers[0]) else gap,
                0,
            )
        args = [visit(arg) for arg in e.args]
        if not isinstance(e, Expr) or e.is_Add or e.is_Mul or isinstance(e, sp.Piecewise):
            return e.func(*args)
        args = [factored(arg) for arg in args]
        if isinstance(e, sp.log):
            return log_of(args[0], signs)
        if e.is_Pow and _scaled(args[0], movers[0]):
            rest, power = args[0].as_independent(movers[0], as_Add=False)
            return rest ** args[1] * sp.expand_power_exp(
                movers[0] ** expanded(power.as_base_exp()[1] * args[1])
            )
        return e.func(*args)

    free, moving = expanded(visit(e)).as_independent(*movers, as_Add=True)
    return free + factored(moving)


def _scaled(e: Expr, c: Symbol) -> bool:
    """Whether c is in e only as a factor."""
    return bool(e.as_independent(c, as_Add=False)[1].as_base_exp()[0] == c)
