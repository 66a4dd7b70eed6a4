"""Expectations under a family, the Fisher information of one observation, and Jeffreys's prior."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import combinations_with_replacement
from typing import Any

import sympy as sp
from sympy import Expr, Symbol

from ..algebra.calculus import Nonzero, derivative, expand_logs
from ..algebra.features import unshifted
from ..algebra.forms import expanded, factored, length, shortest, small
from ..families.expect import Law, Mean, expectation
from ..model.domain import Domain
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
    regular = family.support.free_symbols.isdisjoint(unknowns)
    whole = any(family.params[unknown.name].integer for unknown in unknowns)
    entries = Means(family, unknowns).information() if regular and not whole else None
    matrix = symmetric(entries, unknowns) if entries else None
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


class Means:
    """Expectations under a family whose support no unknown moves, where formulas are found."""

    def __init__(self, family: Family, unknowns: Sequence[Symbol]) -> None:
        self.family, self.unknowns, self.log_p = family, unknowns, log_density(family)
        self.statistics = Statistics(family.variable, unknowns, signs_of(family))
        self.scores = [self.slope(self.log_p, u) for u in unknowns]
        self.kinked = any(kink.has(*unknowns) for kink in kinks(self.log_p))
        self._seen: dict[tuple[Expr, Law], Mean] = {}

    def slope(self, e: Expr, by: Symbol) -> Expr:
        slope = derivative(e, by).replace(Nonzero, lambda u: u)  # one point has no mass
        return expand_logs(slope, self.statistics.signs)

    @cached_property
    def _by_scores(self) -> dict[Symbol, Expr]:
        """Each score has mean 0, which fixes the means of the statistics if they are as many."""
        equations = [self.statistics.mean(score) for score in self.scores]
        means = [each.symbol for each in self.statistics.within(*equations)]
        if len(means) != len(self.unknowns) or self.kinked:
            return {}
        slopes, levels = sp.linear_eq_to_matrix(equations, means)
        if (determinant := factored(slopes.det(method="laplace"))) == 0:
            return {}
        return dict(zip(means, slopes.adjugate() * levels / determinant, strict=True))

    @cached_property
    def _views(self) -> list[tuple[Expr, list[Law]]]:
        """The variable as it stands, in standard units, and in those on each side of its centre."""
        family, signs, moves = self.family, self.statistics.signs, symmetry(self.family, self.log_p)
        x, support = family.variable, family.support
        views = [(x, [Law(x, self.log_p, support)])]
        scales = [s for s, n in moves.powers.items() if n and s not in (x, *moves.shifting)]
        centre = moves.shifting[0] if len(moves.shifting) == 1 else sp.S.Zero
        unit = scales[0] ** (1 / moves.powers[scales[0]]) if len(scales) == 1 else sp.S.One
        if support.integer or support.free_symbols or signs(unit) != 1:
            return views

        def law(value: Expr, z: Symbol, domain: Domain) -> Law:
            level = expand_logs(self.log_p.xreplace({x: value}) + sp.log(unit), signs)
            return Law(z, expanded(level), domain, domain == support)

        z, half = sp.Dummy("z", **support.assumptions), sp.Dummy("z", positive=True)
        views.insert(0, (centre + unit * z, [law(centre + unit * z, z, support)]))
        if support.lo == -support.hi == -sp.oo:
            sides = [law(centre + sign * unit * half, half, Domain(0, sp.oo)) for sign in (1, -1)]
            views.append((centre + unit * half, sides))
        return views

    def __call__(self, term: Expr) -> Expr | None:
        statistics, signs, x = self.statistics, self.statistics.signs, self.family.variable
        mean = statistics.mean(term).xreplace(self._by_scores)
        if not statistics.within(mean):
            return shortest(mean)
        for value, laws in self._views:
            z, level = laws[0].variable, laws[0].log_density
            terms = [term.xreplace({x: value.xreplace({z: sign * z})}) for sign in (1, -1)]
            pairs = list(zip(terms, laws, strict=False))
            if len(laws) == 2 and laws[1].log_density == level:  # the odd parts cancel
                pairs = [(sp.Add(*terms), laws[0])]
            found = [
                expectation(expand_logs(e, signs), [law], signs, self._seen) for e, law in pairs
            ]
            if len(values := [each[0] for each in found if each and not each[1]]) == len(found):
                return shortest(min(total := sp.Add(*values), unshifted(total), key=length))
        return None

    def integrand(self, a: Symbol, b: Symbol) -> Expr:
        """What has the information as its mean. At a kink, second derivatives would miss some."""
        first, second = (self.scores[self.unknowns.index(u)] for u in (a, b))
        return first * second if self.kinked else -self.slope(first, b)

    def information(self) -> dict[tuple[Symbol, Symbol], Expr | None]:
        """Each entry of the upper triangle."""
        pairs = combinations_with_replacement(self.unknowns, 2)
        return {pair: self(self.integrand(*pair)) for pair in pairs}


def symmetric(entries: Mapping[tuple[Symbol, Symbol], Any], by: Sequence[Symbol]) -> Any:
    """The matrix, or None if an entry is."""
    rows = [[entries.get((a, b), entries.get((b, a))) for b in by] for a in by]
    return None if None in entries.values() else sp.Matrix(rows)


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
