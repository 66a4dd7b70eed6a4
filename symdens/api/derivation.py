"""The object that users hold."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from types import ModuleType
from typing import Any, Generic, TypeVar

import sympy as sp

from ..algebra.limit import attempt
from ..codegen import package, tests
from ..codegen.arrays import tests as array_tests
from ..model.family import Family
from ..record.estimation import Estimation, Record
from ..record.inference import Inference, Named
from ..record.steps import Step
from ..record.verdicts import Reference, Verdict, Verification
from ..report.pages import UNVERIFIED, as_markdown, as_text
from ..runtime import Fit, Posterior, SymdensError
from ..runtime.model import load
from ..verify import claims, posterior, posterior_claims
from ..verify.arrays import point as array_point
from ..verify.arrays import posterior as array_posterior
from ..verify.point import PointVerifier
from ..verify.whole import SECONDS, Checker

Found = TypeVar("Found", bound=Record)
Fitted = TypeVar("Fitted")


class Derivation(ABC, Generic[Found, Fitted]):
    """The steps to a result, their verification, and the code that computes it."""

    def __init__(self, record: Found, source: str) -> None:
        self.record, self.source = record, source
        self._verdicts = UNVERIFIED
        self._references: list[Reference] = []

    @property
    def family(self) -> Family:
        return self.record.prior.likelihood if self.record.prior else self.record.family

    @property
    def steps(self) -> tuple[Step, ...]:
        return self.record.steps

    @property
    def constants(self) -> tuple[str, ...]:
        """The names whose values `fit` takes: known parameters and hyperparameters."""
        return tuple(symbol.name for symbol in self.record.known)

    @property
    def statistics(self) -> dict[sp.Symbol, sp.Expr]:
        """What each statistic stands for, such as mean_log_x → mean(log(x))."""
        return {each.symbol: each.meaning for each in self.record.statistics}

    @property
    @abstractmethod
    def results(self) -> dict[str, sp.Expr]: ...

    @property
    @abstractmethod
    def closed_form(self) -> bool: ...

    @abstractmethod
    def _verifier(self, seed: int) -> Checker: ...

    @abstractmethod
    def _check(self, name: str, claim: object) -> Verdict: ...

    @cached_property
    def module(self) -> ModuleType:
        """`source`, loaded: fit, logpdf, loglik, score, distribution and rvs."""
        return load(self.source)

    def fit(self, data: Any, /, **constants: Any) -> Fitted:
        """Run the generated code; pass the `constants` by name."""
        fit: Fitted = self.module.fit(data, **constants)
        return fit

    def check(self, name: str, claim: object) -> Verdict:
        """Judge a formula for one result, written with N, sum, mean, median, min and max."""
        late = Verdict("undecided", f"No answer in {SECONDS} s.")
        return attempt(lambda: self._check(name, claim), SECONDS, late)

    def verify(
        self, seed: int = 0, progress: Callable[[str], object] = lambda _: None
    ) -> Verification:
        """Check every step and the generated code. From then on the printed steps show verdicts."""
        verifier = self._verifier(seed)
        self._verdicts = verifier.run(progress)
        self._references = verifier.references if self._verdicts.ok else []
        return self._verdicts

    def write(self, folder: str | os.PathLike[str], name: str | None = None) -> Path:
        """Verify, then save the module and its tests in a package; return the module's path."""
        name = package.module_name(self.record, name)
        if self._verdicts is UNVERIFIED:
            self.verify()
        if faults := [f"{key} is {v}" for key, v in self._verdicts.verdicts.items() if not v.ok]:
            raise SymdensError(f"Only verified code is written, but {'; '.join(faults)}")
        module = package.header(self.record, self._verdicts) + self.source
        package.write(Path(folder), {name: module, f"test_{name}": self._tests(name)})
        return Path(folder) / f"{name}.py"

    def _tests(self, name: str) -> str:
        if self.record.family.has_arrays:
            return array_tests.source(name, self._references[0], bool(self.module.MODEL.shape))
        return tests.source(name, self._references[0], bool(self.record.prior))

    def to_markdown(self) -> str:
        """The steps with typeset formulas."""
        return as_markdown(self.record, self._verdicts)

    def __str__(self) -> str:
        return as_text(self.record, self._verdicts)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.record, self.source)

    __repr__ = __str__
    _repr_markdown_ = to_markdown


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


class PosteriorDerivation(Derivation[Inference, Posterior]):
    """A derivation of the posterior, the evidence and the predictive distribution."""

    @property
    def results(self) -> dict[str, sp.Expr]:
        """Each result that has a formula, in `statistics` and the constants."""
        updates = dict(self.record.updates)
        found = {name: each.value for name, each in self.record.quantities.items()}
        return {name: e.xreplace(updates) for name, e in found.items() if name != "log_mass"}

    @property
    def updates(self) -> dict[str, sp.Expr]:
        """The rule for each hyperparameter of the posterior."""
        return {symbol.name: value for symbol, value in self.record.updates.items()}

    @property
    def distributions(self) -> dict[str, Named]:
        """The posterior, its marginals and the predictive, where the catalogue names them."""
        return dict(self.record.named)

    @property
    def closed_form(self) -> bool:
        """Whether the posterior is a family of the catalogue, with explicit parameters."""
        return bool(self.record.named)

    def _verifier(self, seed: int) -> Checker:
        home = array_posterior if self.record.family.has_arrays else posterior
        verifier: Checker = home.PosteriorVerifier(self.record, self.module, seed)
        return verifier

    def _check(self, name: str, claim: object) -> Verdict:
        check = array_posterior.check if self.record.family.has_arrays else posterior_claims.check
        return check(self.record, self.module, name, claim)
