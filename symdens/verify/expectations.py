"""Claims about one member of a family that are integrals over its variable."""

from __future__ import annotations

from functools import cached_property
from itertools import combinations_with_replacement
from types import ModuleType
from typing import Any

import sympy as sp
from sympy import Expr

from ..model.family import Family
from ..model.space import Member, domains
from ..model.weighing import Weighing, numeric
from ..record.steps import Jeffreys, Moments
from ..record.verdicts import Verdict
from .cases import floats
from .mass import integral, masses
from .oracle import AGREEMENT, Oracle

LEVELS = (0.1, 0.43, 0.9)  # not the median, where a symmetric density may have its cusp


class Weighed:
    """A float distribution, the module's if there is one, only says where to cut the integrals."""

    def __init__(self, family: Family, member: Member, module: ModuleType | None = None) -> None:
        self.family, self.member, self.module, self.oracle = family, member, module, Oracle(family)
        if module:
            distribution = module.distribution(**floats(member))
        else:
            distribution = numeric(family, member, Weighing(family).log_p)
        self.cuts = sorted({float(f"{each:.12g}") for each in distribution.ppf(LEVELS)})

    @cached_property
    def _masses(self) -> tuple[list[Any], Any]:
        return masses(self.family, self.member, self.cuts)

    @property
    def cdf(self) -> list[tuple[float, Any]]:
        return list(zip(self.cuts, self._masses[0], strict=False))

    def compare(self, claimed: Any, actual: Any, error: Any, what: str, size: Any = 0) -> Verdict:
        size = max(abs(actual), size)
        if abs(claimed - actual) > max(1e-20 * size, 1e6 * error):
            return self.oracle.refuted((), self.member, claimed, actual, f"That is the {what}.")
        if abs(claimed - actual) > AGREEMENT * size:
            return Verdict(
                "undecided", f"The {what.partition('.')[0]} could not be computed to 30 digits."
            )
        return Verdict("checked")

    def normalised(self) -> Verdict:
        below, error = self._masses
        return self.compare(self.oracle.c.one, below[-1], error, "mass. Write constants exactly", 1)

    def _mean(self, e: Expr) -> tuple[Any, Any]:
        return integral(self.family, self.member, self.cuts, e)

    def moments(self, claim: Moments) -> Verdict:
        x, point = self.family.variable, self.oracle.exact(self.member)
        verdict = self.compare(self.oracle(claim.mean, point), *self._mean(x), "mean", 1)
        variance = self.oracle(claim.variance, point), *self._mean((x - claim.mean) ** 2)
        return self.compare(*variance, "variance") if verdict.ok else verdict

    def jeffreys(self, claim: Jeffreys) -> Verdict:
        """The determinant of the information changes between two members as the density squared."""
        moved = dict(self.member)
        for i, unknown in enumerate(claim.unknowns):
            end = domains(self.family)[unknown].hi.xreplace(moved)
            moved[unknown] += min(
                sp.Rational(f"{float(end - moved[unknown]):.3g}") if end.is_finite else 1, 1
            ) / sp.Integer(5 + i)
        pair = (self, Weighed(self.family, moved, self.module))
        (first, error), (second, more) = (each._information(claim) for each in pair)
        here, there = (self.oracle(claim.density, self.oracle.exact(each.member)) for each in pair)
        return self.compare(
            second * (here / there) ** 2, first, error + more, "information's determinant"
        )

    def _information(self, claim: Jeffreys) -> tuple[Any, Any]:
        density, size = self.family.density, len(claim.unknowns)
        scores = [sp.diff(density, unknown) / density for unknown in claim.unknowns]
        matrix, errors = self.oracle.c.matrix(size), 0
        for i, j in combinations_with_replacement(range(size), 2):
            matrix[i, j], error = self._mean(scores[i] * scores[j])
            matrix[j, i], errors = matrix[i, j], errors + error
        return self.oracle.c.det(matrix), errors
