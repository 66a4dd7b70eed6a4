"""Constants at which a maximum-entropy problem has a solution, and quadrature there."""

from __future__ import annotations

from collections.abc import Iterator
from copy import copy
from functools import cache, cached_property
from itertools import islice
from random import Random
from types import ModuleType
from typing import Any

import numpy as np
import sympy as sp
from sympy import Expr, Symbol

from ...algebra.evaluate import Undefined
from ...model.space import Member, draw, members
from ...record.entropy import Maxent
from ...record.verdicts import Verdict
from ...runtime import SymdensError
from ..cases import floats
from ..mass import DIGITS, integral, masses
from ..oracle import AGREEMENT, NOT_REAL, Oracle

SOLVED = 1e-10  # how closely multipliers that have no formula meet the constraints
LEVELS = (0.002, 0.1, 0.27, 0.43, 0.61, 0.78, 0.9, 0.998)
NO_TRIAL = Verdict("undecided", "No values of the constants were found that have a solution.")


class Trial:
    """Constants that have a solution, and the generated code's, which says where the mass is."""

    def __init__(self, record: Maxent, constants: Member, fitted: Any) -> None:
        self.record, self.constants, self.fitted = record, constants, fitted
        self.oracle = oracle = Oracle(record.family)
        point = oracle.exact(constants)
        point |= {mean: oracle(value, point) for mean, value in record.problem.values.items()}
        if record.solved:
            point |= {symbol: oracle(e, point) for symbol, e in record.solved.multipliers.items()}
        else:
            point |= oracle.exact(dict(zip(record.unknowns, fitted.exact_multipliers, strict=True)))
        self.point, self.digits = point, AGREEMENT if record.solved else SOLVED
        self.cuts = sorted({float(each) for each in fitted.ppf(LEVELS)})
        marks = [float(oracle(place, point)) for place in record.problem.landmarks]
        marks += fitted.peaks if len(fitted.peaks) > 1 else []
        inner = (x for x in marks if fitted.support.lo < x < fitted.support.hi)
        self.marks = sorted({*self.cuts, *(x for x in inner if fitted.support.contains(x))})
        self.mean = cache(self._mean)

    def moved(self, multipliers: dict[Symbol, Any]) -> Trial:
        """With other multipliers, which are near enough for the same cuts."""
        other = copy(self)
        other.point, other.mean = self.point | multipliers, cache(other._mean)
        return other

    def _mean(self, e: Expr, digits: int = DIGITS) -> tuple[Any, Any]:
        """The integral of e times the density in its multipliers, and a bound on its error."""
        return integral(self.record.family, self.point | self.constants, self.marks, e, digits)

    @cached_property
    def below(self) -> tuple[list[Any], Any]:
        """The mass up to each of the marks, and a bound on its error."""
        return masses(self.record.family, self.point | self.constants, self.marks, digits=15)

    def compare(
        self, what: str, claimed: Any, actual: Any, error: Any = 0, digits: float = 0, size: Any = 1
    ) -> Verdict:
        limit = (digits or self.digits) * max(abs(actual), size)
        if abs(claimed - actual) <= limit < np.inf:
            return Verdict("checked")
        if not abs(claimed - actual) > 1e6 * error:
            return Verdict("undecided", f"The quadrature of {what} has too few digits.")
        return self.oracle.refuted((), self.constants, claimed, actual, f"That is {what}.")

    def constraints(self) -> Iterator[Verdict]:
        yield self.compare("the mass", 1, *self.mean(sp.S.One))
        for each in self.record.problem.each:
            size = max(
                abs(self.oracle(each.feature, self.at(x))) for x in self.cuts[1:-1] or self.cuts
            )
            what = f"the mean of {each.feature}"
            yield self.compare(
                what, self.point[each.mean], *self.mean(each.feature), size=size or 1
            )

    def at(self, x: float) -> dict[Symbol, Any]:
        return self.point | {self.oracle.x: self.oracle.c.convert(x)}

    def density(self, e: Expr) -> Iterator[Verdict]:
        """Whether e is the density in its multipliers."""
        for x in self.cuts:
            actual = self.oracle(self.record.family.density, self.at(x))
            try:
                yield self.compare(
                    f"the density at {x:.6g}", self.oracle(e, self.at(x)), actual, size=0
                )
            except Undefined:
                yield self.oracle.refuted(
                    (), self.constants, NOT_REAL, actual, f"That is the density at {x:.6g}."
                )

    def entropy(self, relative: bool = True) -> tuple[Any, Any]:
        density = self.record.family.density
        return self.mean(-sp.log(density / self.record.problem.base if relative else density))

    def perturbed(self, rng: Random) -> Verdict:
        """On points of the generated density, changes that keep each mean lower the entropy."""
        oracle, problem, c = self.oracle, self.record.problem, self.oracle.c
        points = np.unique(self.fitted.ppf((np.arange(60) + 0.5) / 60))
        levels = self.fitted.logpdf(points) - [
            float(c.log(oracle(problem.base, self.at(x)))) for x in points
        ]
        fixed = [sp.S.One, *(each.feature for each in problem.each)]
        columns = [np.array([oracle(e, self.at(x)) for x in points]) for e in fixed]
        columns += [np.array([c.convert(rng.gauss(0, 1)) for _ in points]) for _ in range(3)]
        done: list[Any] = []
        for i, column in enumerate(columns):
            change = column
            for other in done:
                change = change - other * (change @ other / (other @ other))
            if not change @ change > 1e-140 * (column @ column):
                continue
            done.append(change)
            share = (change / max(abs(change))).astype(float) * 1e-4
            for moved in (share, -share) if i >= len(fixed) else ():
                if (gain := float(np.mean(-(1 + moved) * np.log1p(moved) - moved * levels))) >= 0:
                    return oracle.refuted(
                        (),
                        self.constants,
                        "0",
                        gain,
                        "That is the entropy that a feasible change gains.",
                    )
        return Verdict("checked")


def trials(record: Maxent, module: ModuleType, seed: int, wide: bool = False) -> Iterator[Trial]:
    """At random constants; where those have no solution, at the means of some random points."""
    rng, family, problem = Random(seed), record.family, record.problem
    for i, member in enumerate(islice(members(family, seed, wide), 60 if record.known else 1)):
        constants = {symbol: member[symbol] for symbol in record.known}
        try:
            if i % 2 and not wide and not module.MODEL.linked:
                support = family.support.subs(constants)
                data = [float(draw(support, rng, wide=k % 4 == 3 and i > 20)) for k in range(40)]
                means = module.fit(data, **floats({s: constants[s] for s in problem.fixed})).means
                found = zip(problem.each, means.values(), strict=True)
                constants |= {
                    c.mean: sp.Rational(value) for c, value in found if c.mean in constants
                }
            constants = {symbol: sp.Rational(float(value)) for symbol, value in constants.items()}
            yield Trial(record, constants, module.fit(**floats(constants)))
        except (SymdensError, Undefined):
            continue
