"""The derivation of a point estimate."""

from __future__ import annotations

from functools import cached_property

import sympy as sp

from ..methods import theory
from ..record.censoring import Censored
from ..record.estimation import Estimation
from ..record.theory import KINDS
from ..record.verdicts import Verdict
from ..runtime import Fit, ModelError
from ..verify import censored, claims
from ..verify.arrays import point as array_point
from ..verify.contrast import Sides
from ..verify.point import PointVerifier
from ..verify.whole import Checker
from .derivation import Derivation
from .limit import with_source
from .theory import TheoryDerivation


def _of_the_theory(name: object, record: Estimation) -> bool:
    return str(name).partition(".")[0] in KINDS and name not in record.family.symbols


class _Results(dict[str, sp.Expr]):
    """The estimates. The theory's results are not listed, since they cost a derivation."""

    def __init__(self, derivation: PointDerivation, estimates: dict[str, sp.Expr]) -> None:
        super().__init__(estimates)
        self._derivation = derivation

    def __missing__(self, name: str) -> sp.Expr:
        if not _of_the_theory(name, self._derivation.record):
            raise KeyError(name)
        return self._derivation.theory.result(name)


class PointDerivation(Derivation[Estimation, Fit]):
    """A derivation of the maximum of the likelihood, or of the posterior."""

    @property
    def results(self) -> dict[str, sp.Expr]:
        """Each estimate, in `statistics`. One that has no formula stands as its own symbol.

        A name of the `theory`, such as "fisher.a.b" or "bias.a", may be looked up too.
        """
        return _Results(self, {u.name: value for u, value in self.record.results.items()})

    @cached_property
    def theory(self) -> TheoryDerivation:
        """The information, the Cramér–Rao bound and the bias, derived when first asked for."""
        if self.record.method != "ml" or self.record.family.has_arrays:
            raise ModelError(
                "The theory is that of maximum likelihood from plain observations of one number. "
                "For this estimate, use the covariance of a fit: fit.cov."
            )
        found = with_source(self.family.name, lambda: theory.derive(self.record))
        return TheoryDerivation(*found, self)

    @property
    def equations(self) -> dict[str, sp.Expr]:
        """For each unknown that has no formula, the expression that is 0 at the estimate."""
        return {unknown.name: value for unknown, value in self.record.equations.items()}

    @property
    def closed_form(self) -> bool:
        """Whether every unknown has a formula."""
        return not self.record.equations

    def _verifier(self, seed: int) -> Checker:
        if isinstance(self.record, Censored):
            return censored.CensoredVerifier(self.record, self.module, seed)
        kind = array_point.PointVerifier if self.record.family.has_arrays else PointVerifier
        return kind(self.record, self.module, seed)

    def _check(self, name: str, claim: object) -> Verdict:
        if _of_the_theory(name, self.record):
            return self.theory._check(name, claim)
        if isinstance(self.record, Censored):
            return censored.check(self.record, self.module, name, claim)
        check = array_point.check if self.record.family.has_arrays else claims.check
        return check(self.record, self.module, name, claim)

    def _sides(self, name: str, claim: object) -> Sides:
        if _of_the_theory(name, self.record):
            return self.theory._sides(name, claim)
        record = self.record
        unknown, e, statistics = claims.read_estimate(record, name, claim)
        equation = record.equations.get(unknown)
        right = record.results[unknown] if equation is None else None
        return Sides(e, right, statistics, record.results, equation)
