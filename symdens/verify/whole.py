"""Verify a whole derivation and its generated code, or spot-check it quickly."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property, partial
from time import monotonic
from types import ModuleType
from typing import Any

from ..algebra.limit import attempt
from ..model.space import Member, members
from ..record.estimation import Estimation
from ..record.steps import Claim, LogLikelihood, Normalised, Score, Stationary
from ..record.verdicts import Reference, Verdict, Verification, weakest
from ..runtime import ModelError, SymdensError
from . import code, simulation
from .cases import NO_MAXIMUM, Case, Trial, counterexample, floats, scattered, solved
from .mass import masses
from .oracle import AGREEMENT, Oracle
from .steps import Judge

SECONDS = 300
LEVELS = (0.1, 0.43, 0.9)  # not the median, where a symmetric density may have its cusp
Progress = Callable[[str], object]


def spot_check(record: Estimation) -> None:
    """Hold the identities against the density on two small samples."""
    judge = Judge(record, Oracle(record.family), scattered(record, 2))
    for number, step in enumerate(record.steps, 1):
        for claim in step.claims:
            if isinstance(claim, LogLikelihood | Score | Stationary):
                verdict = judge.numerically(claim)
                if verdict.status == "refuted":
                    raise ModelError(
                        f"Step {number} of the derivation fails its own check, so no result is "
                        f"given. {verdict.counterexample} Write the density in another form."
                    )


class Verifier:
    """One seeded run of every check."""

    def __init__(self, record: Estimation, module: ModuleType, seed: int = 0) -> None:
        self.record, self.module, self.seed = record, module, seed
        self.oracle = Oracle(record.family)

    @cached_property
    def _solved(self) -> tuple[list[Case], list[Trial]]:
        return solved(self.record, self.module, self.oracle, self.seed)

    @cached_property
    def _trials(self) -> list[Trial]:
        return list(scattered(self.record, 9, self.seed))

    @cached_property
    def judge(self) -> Judge:
        return Judge(self.record, self.oracle, self._trials, self._solved[0])

    @cached_property
    def references(self) -> list[Reference]:
        """High-precision values for each case; the first two have points of the cdf too."""
        cdfs = [zip(cuts, below, strict=False) for _, cuts, below, _ in self._masses]
        pairs = zip(self.judge.cases, [*cdfs, ()], strict=False)
        return [code.reference(self.record, self.oracle, case, cdf) for case, cdf in pairs]

    @cached_property
    def _masses(self) -> list[tuple[Member, list[float], list[Any], Any]]:
        family, found = self.record.family, []
        for member in [case.trial.member for case in self.judge.cases[:2]] or [
            next(members(family))
        ]:
            quantiles = self.module.distribution(**floats(member)).ppf(LEVELS)
            cuts = sorted({float(f"{each:.6g}") for each in quantiles})
            found.append((member, cuts, *masses(family, member, cuts)))
        return found

    def _sampler(self) -> Verdict:
        verdicts = [
            simulation.sampler(self.module, each, self.seed) for each in self.references if each.cdf
        ]
        return weakest(verdicts or [NO_MAXIMUM])

    def _normalised(self) -> Verdict:
        for member, _, below, error in self._masses:
            if abs(below[-1] - 1) > max(1e-20, 1e6 * error):
                found = counterexample(self.oracle, (), member, self.oracle.c.one, below[-1])
                return Verdict("refuted", "That is the mass. Write constants exactly.", found)
            if abs(below[-1] - 1) > AGREEMENT:
                return Verdict("undecided", "The mass could not be computed to 30 digits.")
        return Verdict("checked")

    def _step(self, claims: tuple[Claim, ...]) -> Verdict:
        return weakest(
            self._normalised() if isinstance(c, Normalised) else self.judge(c) for c in claims
        )

    def _recovery(self) -> Verdict:
        verdict = NO_MAXIMUM
        for case in self.judge.cases:
            if verdict.status == "undecided":
                verdict = simulation.recovery(
                    self.record, self.module, case.trial.member, self.seed
                )
        return verdict

    def run(self, progress: Progress = lambda _: None) -> Verification:
        deadline, late = monotonic() + SECONDS, Verdict("undecided", f"No answer in {SECONDS} s.")

        def within_time(label: str, work: Callable[[], Verdict]) -> Verdict:
            progress(label)
            try:
                return (
                    attempt(work, deadline - monotonic(), late) if monotonic() < deadline else late
                )
            except SymdensError as error:
                return Verdict("undecided", str(error))

        steps = {
            number: within_time(f"step {number}", partial(self._step, step.claims))
            for number, step in enumerate(self.record.steps, 1)
            if step.claims
        }
        checks: dict[str, Callable[[], Verdict]] = {
            name: partial(lambda name: self._values[name], name) for name in code.FUNCTIONS
        }
        checks["rvs"] = self._sampler
        checks["recovery"] = self._recovery
        return Verification(steps, {name: within_time(name, work) for name, work in checks.items()})

    @cached_property
    def _values(self) -> dict[str, Verdict]:
        record, module, oracle = self.record, self.module, self.oracle
        verdicts = code.against_values(module, self.references)
        far = code.far_out(module, oracle, self._trials)
        honest = code.honesty(record, module, oracle, *self._solved)
        return verdicts | {
            "logpdf": weakest([verdicts["logpdf"], far]),
            "fit": weakest([verdicts["fit"], honest]),
        }
