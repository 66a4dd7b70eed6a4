"""Verify a point estimate and its generated code."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property

from ..record.estimation import Estimation
from ..record.verdicts import Reference, Verdict, weakest
from . import code
from .cases import Case, Trial, solved
from .notation import EstimateReader
from .steps import Judge
from .whole import Verifier


class PointVerifier(Verifier):
    record: Estimation

    @cached_property
    def _solved(self) -> tuple[list[Case], list[Trial]]:
        return solved(self.record, self.module, self.oracle, self.seed)

    @property
    def samples(self) -> list[Trial]:
        return [case.trial for case in self._solved[0]]

    @cached_property
    def judge(self) -> Judge:
        return Judge(self.record, self.oracle, [*self.trials, *self.samples[:1]], self._solved[0])

    @cached_property
    def references(self) -> list[Reference]:
        return [
            code.with_estimate(self.reference(case.trial), self.record, self.oracle, case)
            for case in self._solved[0]
        ]

    def reader(self) -> EstimateReader:
        judge = Judge(self.record, self.oracle, self.trials)
        return EstimateReader(self.record, judge, lambda: self.judge)

    def domains(self) -> Verdict:
        return weakest([super().domains(), code.conditions(self.reader().judge, self.module)])

    def checks(self) -> dict[str, Callable[[], Verdict]]:
        return super().checks() | {"fit": self._fit, "recovery": lambda: self.recovery(self.module)}

    def _fit(self) -> Verdict:
        honest = code.honesty(self.record, self.module, self.oracle, *self._solved)
        return weakest([self.values["fit"], honest])
