"""The theory of a maximum-likelihood estimator."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import sympy as sp

from ..codegen import theory as generator
from ..methods.theory import unevaluated
from ..record.theory import Theory
from ..record.verdicts import Verdict
from ..verify import theory as checker
from ..verify.contrast import Sides
from ..verify.whole import Checker
from .derivation import Derivation

if TYPE_CHECKING:
    from .point import PointDerivation


class TheoryDerivation(Derivation[Theory, dict[str, float]]):
    """A derivation of the information, the Cramér–Rao bound and the bias of an `estimator`."""

    def __init__(self, record: Theory, source: str, estimator: PointDerivation) -> None:
        super().__init__(record, source)
        self.estimator = estimator

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.record, self.source, self.estimator)

    def fit(self, data: Any, /, **constants: Any) -> dict[str, float]:
        """The estimate of each unknown, less its bias."""
        corrected: dict[str, float] = self.module.corrected(self.estimator.fit(data, **constants))
        return corrected

    @property
    def results(self) -> dict[str, sp.Expr]:
        """Each result that the family has. With no formula it is an integral, or its own symbol."""
        record = self.record
        keys = {name: key for name, key in record.keys.items() if not record.why_not(key)}
        return {
            name: record.formulas.get(key, unevaluated(record, key)) for name, key in keys.items()
        }

    def result(self, name: str) -> sp.Expr:
        """One of `results`, or an error that says why there is none."""
        key = checker.key_of(self.record, name)
        return self.record.formulas.get(key, unevaluated(self.record, key))

    @property
    def closed_form(self) -> bool:
        """Whether no result needs quadrature."""
        return all(self.record.keys[name] in self.record.formulas for name in self.results)

    def write(self, folder: str | os.PathLike[str], name: str | None = None) -> Path:
        """Save the module, and beside it the estimator's, whose fits it corrects."""
        self.estimator.write(folder, name and f"{name}_ml")
        return super().write(folder, name)

    def _verifier(self, seed: int) -> Checker:
        return checker.TheoryVerifier(self.record, self.module, self.estimator.module, seed)

    def _check(self, name: str, claim: object) -> Verdict:
        return checker.check(self.record, self.module, self.estimator.module, name, claim)

    def _sides(self, name: str, claim: object) -> Sides:
        right = self.record.formulas.get(checker.key_of(self.record, name))
        return Sides(checker.read(self.record, claim), right)

    def _tests(self, name: str) -> str:
        return generator.tests(name, self._references[0])
