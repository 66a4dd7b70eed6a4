"""The object that users hold."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property
from math import inf
from pathlib import Path
from types import ModuleType
from typing import Any, Generic, TypeVar

import sympy as sp

from ..algebra.limit import attempt
from ..codegen import package, tests
from ..codegen.arrays import tests as array_tests
from ..model.family import Family
from ..record.estimation import Record
from ..record.steps import Step
from ..record.verdicts import Reference, Verdict, Verification
from ..report.document import as_latex
from ..report.html import as_html
from ..report.latex import Latex
from ..report.markdown import JUPYTER, as_markdown
from ..report.pages import UNVERIFIED, Page, describe
from ..report.terminal import as_text
from ..report.text import Text
from ..runtime import SymdensError
from ..runtime.model import load
from ..verify.contrast import Sides, contrast
from ..verify.whole import SECONDS, Checker
from . import pictures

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

    @abstractmethod
    def _sides(self, name: str, claim: object) -> Sides: ...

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
        verdict = attempt(lambda: self._check(name, claim), SECONDS, late)
        if verdict.status != "refuted":
            return verdict
        lines, statistics = contrast(self.record.family, self._sides(name, claim))
        show = Text(self.record.family.variable, statistics)
        return replace(verdict, formulas=tuple(f"{show(e.left)} = {show(e.right)}" for e in lines))

    def verify(
        self,
        seed: int = 0,
        progress: Callable[[str], object] = lambda _: None,
        *,
        fail_fast: bool = False,
    ) -> Verification:
        """Check every step and the generated code. From then on the printed steps show verdicts.

        With `fail_fast`, the first check that does not pass is the last one.
        """
        verifier = self._verifier(seed)
        self._verdicts = verifier.run(progress, fail_fast)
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

    def _page(self) -> Page:
        return describe(self.record, self._verdicts)

    def plot(self, data: Any = None, /, kind: Any = None, ax: Any = None, **constants: Any) -> Any:
        """The `plot` of a fit to these data; with none, of a simulated example."""
        return pictures.plot(self, data, constants, kind, ax)

    def latex(self, formula: sp.Expr) -> str:
        """One of the results, or any formula in the `statistics`, as the pages typeset it."""
        return self._page().printer(Latex, inf)(formula)

    def to_markdown(self) -> str:
        """The steps, with formulas that GitHub typesets."""
        return as_markdown(self._page())

    def to_latex(self, *, standalone: bool = True) -> str:
        """A document for pdflatex; or, if not `standalone`, its body to put in your own."""
        return as_latex(self._page(), standalone)

    def to_html(self, data: Any = None, /, **constants: Any) -> str:
        """One offline page: the steps, their verdicts, figures of a fit, and the generated code."""
        return as_html(self._page(), self.source, pictures.figures(self, data, constants))

    def report(self, form: str, results: str, figures: Iterable[tuple[str, Any]] = ()) -> str:
        """The page as text, markdown, latex or html, under `results` of your own in plain text.

        Only html shows the `figures`: captions, each with a Matplotlib figure.
        """
        formats: dict[str, Callable[[Page], str]] = {"text": as_text, "markdown": as_markdown}
        formats |= {"latex": as_latex, "html": lambda page: as_html(page, self.source, figures)}
        if form not in formats:
            raise SymdensError(f"There is no format {form!r}. Use one of: {', '.join(formats)}.")
        return formats[form](replace(self._page(), results=results))

    def _repr_markdown_(self) -> str:
        return as_markdown(self._page(), JUPYTER)

    def __str__(self) -> str:
        return as_text(self._page())

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.record, self.source)

    __repr__ = __str__
