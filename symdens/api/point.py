"""The derivation of a point estimate."""

from __future__ import annotations

import sympy as sp

from ..record.estimation import Estimation
from ..record.verdicts import Verdict
from ..runtime import Fit
from ..verify import claims
from ..verify.arrays import point as array_point
from ..verify.point import PointVerifier
from ..verify.whole import Checker
from .derivation import Derivation


class PointDerivation(Derivation[Estimation, Fit]):
    """A derivation of the maximum of the likelihood, or of the posterior."""

    @property
    def results(self) -> dict[str, sp.Expr]:
        """Each estimate, in `statistics`. One that has no formula stands as its own symbol."""
        return {unknown.name: value for unknown, value in self.record.results.items()}

    @property
    def equations(self) -> dict[str, sp.Expr]:
        """For each unknown that has no formula, the expression that is 0 at the estimate."""
        return {unknown.name: value for unknown, value in self.record.equations.items()}

    @property
    def closed_form(self) -> bool:
        """Whether every unknown has a formula."""
        return not self.record.equations

    def _verifier(self, seed: int) -> Checker:
        kind = array_point.PointVerifier if self.record.family.has_arrays else PointVerifier
        return kind(self.record, self.module, seed)

    def _check(self, name: str, claim: object) -> Verdict:
        check = array_point.check if self.record.family.has_arrays else claims.check
        return check(self.record, self.module, name, claim)
