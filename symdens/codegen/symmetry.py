"""Find how the parameters follow a change of the data's units or origin."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import islice
from random import Random

import numpy as np
import sympy as sp
from sympy import Expr, Symbol, oo

from ..algebra.calculus import derivative
from ..algebra.evaluate import Undefined, context, in_mpmath
from ..model.family import Family
from ..model.space import domains, draw, members


@dataclass(frozen=True)
class Symmetry:
    """Under x → c·x each parameter takes a power of c, if there are `powers`.

    Under x → x + d the `shifting` ones move by d, if there are any. The `periodic` ones come full
    circle over their domain.
    """

    powers: Mapping[Symbol, Expr]
    shifting: tuple[Symbol, ...]
    periodic: tuple[Symbol, ...]


class _Trial:
    """A family at seeded points, to guess a symmetry from slopes and test it to 40 digits."""

    def __init__(self, family: Family, log_p: Expr) -> None:
        self.c, self.x, self.log_p, rng = context(60), family.variable, log_p, Random(0)
        self.ranges = {**domains(family), self.x: family.support}
        self.ends = [
            (symbol, end)
            for symbol, domain in self.ranges.items()
            for end in (domain.lo, domain.hi)
            if end not in (oo, -oo)
        ]
        self.points = [
            {**member, self.x: draw(family.support.subs(member), rng)}
            for member in islice(members(family, seed=3), len(self.ranges) + 2)
        ]

    def values(self, e: Expr, move: Mapping[Symbol, Expr] | None = None) -> list[object]:
        c, at = self.c, in_mpmath(e, self.c)
        moves = {s: in_mpmath((move or {}).get(s, s), c) for s in self.ranges}
        points = ({s: c.convert(v) for s, v in point.items()} for point in self.points)
        return [at({s: moved(point) for s, moved in moves.items()}) for point in points]

    def guess(self, scaling: bool) -> dict[Symbol, Expr]:
        """The rates at which the parameters must move to make up for a small move of x."""
        blocks = []
        for owner, e in [(None, self.log_p), *((s, s - end) for s, end in self.ends)]:
            slopes = {s: derivative(e, s) * (s if scaling else 1) for s in self.ranges}
            if scaling:  # the density falls as 1/c, and a distance to an end grows as its owner
                slopes[owner or self.x] -= e if owner else -1
            blocks.append(np.array([self.values(slope) for slope in slopes.values()], float).T)
        table = np.nan_to_num(np.concatenate(blocks), posinf=0, neginf=0)
        rates = [*np.linalg.lstsq(table[:, :-1], -table[:, -1])[0].tolist(), 1]
        return {
            s: sp.Rational(r).limit_denominator(12) for s, r in zip(self.ranges, rates, strict=True)
        }

    def holds(self, move: Mapping[Symbol, Expr], jacobian: Expr, ends: bool = True) -> bool:
        pairs = [(self.log_p + jacobian, self.log_p)]
        pairs += [(end, move[s].xreplace({s: end})) for s, end in self.ends if ends]
        return all(
            self.c.almosteq(a, b, 1e-40, 1e-40)
            for after, before in pairs
            for a, b in zip(self.values(after, move), self.values(before), strict=True)
        )


def symmetry(family: Family, log_p: Expr) -> Symmetry:
    trial, every = _Trial(family, log_p), domains(family)
    powers: dict[Symbol, Expr] = {}
    shifting: list[Symbol] = []
    periodic = []
    try:
        for symbol, domain in every.items():
            turn = domain.hi - domain.lo
            circular = turn.is_number and turn.has(sp.pi) and not family.support.hi.has(symbol)
            if circular and trial.holds({symbol: symbol + turn}, sp.S.Zero, ends=False):
                periodic.append(symbol)
        if not family.support.integer:
            power, rate = trial.guess(scaling=True), trial.guess(scaling=False)
            whole = [s for s, domain in every.items() if domain.integer]
            if not any(power[s] for s in whole) and trial.holds(
                {s: s * 3**n for s, n in power.items()}, sp.log(3)
            ):
                powers = power
            if (
                set(rate.values()) <= {0, 1}
                and not any(rate[s] for s in whole)
                and trial.holds({s: s + 7 * n for s, n in rate.items()}, sp.S.Zero)
            ):
                shifting = [s for s in every if rate[s]]
    except Undefined:
        pass  # a move left the family, so it is no symmetry
    return Symmetry(powers, tuple(shifting), tuple(periodic))
