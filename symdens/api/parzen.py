"""The derivation of a Parzen estimate."""

from __future__ import annotations

from typing import Any

import sympy as sp

from .. import families
from ..codegen import parzen as generator
from ..methods import parzen
from ..model.family import Family
from ..model.validate import validate
from ..model.vocabulary import shown
from ..record.verdicts import Verdict
from ..record.windows import DIMENSION, Smoothing
from ..runtime import ModelError
from ..runtime.parzen import Parzen
from ..verify.contrast import Sides
from ..verify.parzen import claims
from ..verify.parzen.whole import ParzenVerifier
from ..verify.whole import Checker
from .derivation import Derivation
from .limit import with_source


class ParzenDerivation(Derivation[Smoothing, Parzen]):
    """A derivation of the errors of a kernel's density estimate."""

    def fit(self, data: Any, /, *h: Any, **options: Any) -> Parzen:
        """The estimate, with the options h="isj", tol=1e-6, weights=None and bounds=None."""
        estimate: Parzen = self.module.fit(data, *h, **options)
        return estimate

    @property
    def results(self) -> dict[str, sp.Expr]:
        """The kernel's constants, and the errors in N, h, l and the true density's p, D and Psi."""
        record = self.record
        found = {name: parzen.at_the_constants(record, e) for name, e in record.results.items()}
        return {symbol.name: e for symbol, e in record.constants.items()} | found

    @property
    def closed_form(self) -> bool:
        """Whether the kernel's constants have formulas."""
        return not any(e.is_Float for e in self.record.constants.values())

    def _verifier(self, seed: int) -> Checker:
        return ParzenVerifier(self.record, self.module, seed)

    def _check(self, name: str, claim: object) -> Verdict:
        return claims.check(self.record, self.module, name, claim)

    def _sides(self, name: str, claim: object) -> Sides:
        record = self.record
        e = claims.read(record, name, claim).xreplace({DIMENSION: record.dimension})
        return Sides(e, self.results[name], (), record.exact)

    def _tests(self, name: str) -> str:
        return generator.tests(name, self._references[0])


def derive_parzen(
    kernel: str | Family = "gaussian", dimension: int | None = None
) -> ParzenDerivation:
    """Derive the bias, the variance and the best bandwidth of p̂(x) = Σ φ((xᵢ − x)/h)/(N hˡ).

    The kernel is a name, or a `Family` with no parameters. A `dimension` stands for l.

    >>> derive_parzen("epanechnikov", dimension=1).results["variance"]
    3*p/(5*N*h)
    >>> float(derive_parzen("box").fit([0, 1, 3], h=2).pdf(0))
    0.3333333333333333
    """
    family = kernel if isinstance(kernel, Family) else families.kernel(kernel)
    if family.has_arrays or family.support.integer:
        raise ModelError(f"A kernel is a density of one real number, but {family.name} is not.")
    if family.params:
        raise ModelError(
            f"A kernel has no parameters, but {family.name} has {', '.join(family.params)}. Give "
            f"them values by calling it, as in family({next(iter(family.params))}=1)."
        )
    if dimension is not None and not (isinstance(dimension, int) and 1 <= dimension <= 1000):
        raise ModelError(f"The dimension is {shown(dimension)}, but is a whole number up to 1000.")

    def work() -> Smoothing:
        validate(own := family(variable="u"))
        return parzen.derive(own, DIMENSION if dimension is None else sp.Integer(dimension))

    return ParzenDerivation(*with_source(family.name, work))
