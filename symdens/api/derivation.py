"""The object that users hold."""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from types import ModuleType
from typing import Any

import sympy as sp

from ..algebra.limit import attempt
from ..codegen import package, tests
from ..model.family import Family
from ..record.estimation import Estimation
from ..record.steps import Step
from ..record.verdicts import Reference, Verdict, Verification
from ..report.pages import UNVERIFIED, as_markdown, as_text
from ..runtime import Fit, SymdensError
from ..runtime.model import load
from ..verify import claims
from ..verify.whole import SECONDS, Verifier


class Derivation:
    """The steps to an estimator, their verification, and the code that computes it."""

    def __init__(self, record: Estimation, source: str) -> None:
        self.record, self.source = record, source
        self._verdicts = UNVERIFIED
        self._references: list[Reference] = []

    @property
    def family(self) -> Family:
        return self.record.family

    @property
    def steps(self) -> tuple[Step, ...]:
        return self.record.steps

    @property
    def results(self) -> dict[str, sp.Expr]:
        """Each estimate, in `statistics`. One that has no formula stands as its own symbol."""
        return {unknown.name: value for unknown, value in self.record.results.items()}

    @property
    def equations(self) -> dict[str, sp.Expr]:
        """For each unknown that has no formula, the expression that is 0 at the estimate."""
        return {unknown.name: value for unknown, value in self.record.equations.items()}

    @property
    def statistics(self) -> dict[sp.Symbol, sp.Expr]:
        """What each statistic stands for, such as mean_log_x → mean(log(x))."""
        return {each.symbol: sp.Function(each.kind)(each.term) for each in self.record.statistics}

    @property
    def closed_form(self) -> bool:
        """Whether every unknown has a formula."""
        return not self.record.equations

    @cached_property
    def module(self) -> ModuleType:
        """`source`, loaded: fit, logpdf, loglik, score, distribution and rvs."""
        return load(self.source)

    def fit(self, data: Any, /, **constants: Any) -> Fit:
        """Run the generated estimator; pass the known parameters by name."""
        fit: Fit = self.module.fit(data, **constants)
        return fit

    def check(self, name: str, claim: object) -> Verdict:
        """Judge a formula for one estimate, written with N, sum, mean, median, min and max."""
        late = Verdict("undecided", f"No answer in {SECONDS} s.")
        return attempt(lambda: claims.check(self.record, self.module, name, claim), SECONDS, late)

    def verify(
        self, seed: int = 0, progress: Callable[[str], object] = lambda _: None
    ) -> Verification:
        """Check every step and the generated code. From then on the printed steps show verdicts."""
        verifier = Verifier(self.record, self.module, seed)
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
        package.write(
            Path(folder), {name: module, f"test_{name}": tests.source(name, self._references[0])}
        )
        return Path(folder) / f"{name}.py"

    def to_markdown(self) -> str:
        """The steps with typeset formulas."""
        return as_markdown(self.record, self._verdicts)

    def __str__(self) -> str:
        return as_text(self.record, self._verdicts)

    def __reduce__(self) -> tuple[Any, ...]:
        return Derivation, (self.record, self.source)

    __repr__ = __str__
    _repr_markdown_ = to_markdown
