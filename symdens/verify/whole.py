"""What the verification of every method has in common, and the quick check of a new derivation."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from time import monotonic
from types import ModuleType
from typing import Any

from ..algebra.evaluate import Undefined
from ..algebra.limit import attempt
from ..model.space import members
from ..record.estimation import Estimation, Record
from ..record.steps import Claim, Identity, Jeffreys, Moments, Normalised, Step
from ..record.verdicts import Reference, Verdict, Verification, weakest
from ..runtime import ModelError, SymdensError
from . import code, expectations, simulation
from .cases import NO_MAXIMUM, NO_SAMPLE, Trial, first_decided, scattered
from .lines import Reader
from .oracle import Oracle
from .steps import Judge

SECONDS = 300
Progress = Callable[[str], object]


def spot_check(record: Record) -> None:
    """Hold the identities against the density on two small samples."""
    judge = Judge(record, Oracle(record.family, record.prior), scattered(record, 2))
    require_identities(record, judge.numerically)


def require_identities(record: Record, judge: Callable[[Claim], Verdict]) -> None:
    for number, step in enumerate(record.steps, 1):
        for verdict in (judge(claim) for claim in step.claims if isinstance(claim, Identity)):
            if verdict.status == "refuted":
                raise ModelError(
                    f"Step {number} of the derivation fails its own check, so no result is "
                    f"given. {verdict.counterexample} Write the density in another form."
                )


class Checker(ABC):
    """One seeded run of every check."""

    def __init__(self, record: Record, module: ModuleType, seed: int = 0) -> None:
        self.record, self.module, self.seed = record, module, seed

    @cached_property
    @abstractmethod
    def references(self) -> list[Reference]:
        """High-precision values for some samples."""

    @abstractmethod
    def claim(self, claim: Claim) -> Verdict: ...

    @abstractmethod
    def checks(self) -> dict[str, Callable[[], Verdict]]:
        """The checks of the generated code, by name."""

    @abstractmethod
    def reader(self) -> Reader:
        """What the notation of the lines means."""

    def domains(self) -> Verdict:
        return code.ranges(self.record, self.module, self.seed)

    @cached_property
    def values(self) -> dict[str, Verdict]:
        return code.against_values(self.module, self.references)

    def functions(self) -> dict[str, Callable[[], Verdict]]:
        """The checks of the functions that `references` have values for."""
        return {name: partial(lambda name: self.values[name], name) for name in code.FUNCTIONS}

    def run(self, progress: Progress = lambda _: None, fail_fast: bool = False) -> Verification:
        deadline, late = monotonic() + SECONDS, Verdict("undecided", f"No answer in {SECONDS} s.")
        steps: dict[int, Verdict] = {}
        shown: dict[str, Verdict] = {}
        others: dict[str, Verdict] = {}
        reader = self.reader()

        def lines() -> Verdict:
            number, verdict = reader.judge_lines()
            steps.update({number: verdict} if number else {})
            return verdict

        def claims(number: int, step: Step) -> Verdict:
            return weakest([*map(self.claim, step.claims), steps.get(number, Verdict("proved"))])

        def tasks() -> Iterator[tuple[dict[Any, Verdict], int | str, Callable[[], Verdict]]]:
            yield shown, "lines", lines
            yield shown, "results", reader.judge_results
            for number, step in enumerate(self.record.steps, 1):
                if step.claims:
                    yield steps, number, partial(claims, number, step)
            yield others, "domains", self.domains
            yield from ((others, *check) for check in self.checks().items())

        for verdicts, key, work in tasks():
            progress(f"step {key}" if verdicts is steps else str(key))
            try:
                left = deadline - monotonic()
                verdicts[key] = attempt(work, left, late) if left > 0 else late
            except SymdensError as error:
                verdicts[key] = Verdict("undecided", str(error))
            except Undefined:
                verdicts[key] = Verdict("undecided", "A formula has no value at a test point.")
            if fail_fast and not verdicts[key].ok:
                break
        return Verification(dict(sorted(steps.items())), others, shown)


class Verifier(Checker):
    """The checks that every method has for a scalar family."""

    def __init__(self, record: Record, module: ModuleType, seed: int = 0) -> None:
        super().__init__(record, module, seed)
        self.oracle = Oracle(record.family, record.prior)

    @property
    @abstractmethod
    def samples(self) -> list[Trial]:
        """Draws from members of the family, on which the method has an answer."""

    @cached_property
    def trials(self) -> list[Trial]:
        return list(scattered(self.record, 9, self.seed))

    @cached_property
    def judge(self) -> Judge:
        return Judge(self.record, self.oracle, [*self.trials, *self.samples[:1]])

    @cached_property
    def _masses(self) -> list[expectations.Weighed]:
        family = self.record.family
        chosen = [trial.member for trial in self.samples[:2]] or [next(members(family))]
        return [expectations.Weighed(family, member, self.module) for member in chosen]

    def reference(self, trial: Trial) -> Reference:
        """The values of the density for a sample; the first two have points of the cdf too."""
        cdf = next((each.cdf for each in self._masses if each.member == trial.member), ())
        return code.reference(self.record, self.oracle, trial, cdf)

    def claim(self, claim: Claim) -> Verdict:
        if isinstance(claim, Normalised) and claim.prior:
            return expectations.Weighed(
                claim.prior, next(members(claim.prior, self.seed))
            ).normalised()
        if isinstance(claim, Normalised):
            return weakest(each.normalised() for each in self._masses)
        if isinstance(claim, Moments):
            return weakest(each.moments(claim) for each in self._masses)
        if isinstance(claim, Jeffreys):
            return self._masses[0].jeffreys(claim)
        return self.judge(claim)

    def checks(self) -> dict[str, Callable[[], Verdict]]:
        return self.functions() | {"logpdf": self._logpdf, "rvs": self._sampler}

    def _logpdf(self) -> Verdict:
        return weakest([self.values["logpdf"], code.far_out(self.module, self.oracle, self.trials)])

    def _sampler(self) -> Verdict:
        verdicts = [
            simulation.sampler(self.module, each, self.seed) for each in self.references if each.cdf
        ]
        return weakest(verdicts or [NO_SAMPLE])

    def recovery(self, module: ModuleType) -> Verdict:
        """At the first member whose large samples have maxima."""
        assert isinstance(self.record, Estimation)
        record, seed = self.record, self.seed
        verdicts = (simulation.recovery(record, module, each.member, seed) for each in self.samples)
        return first_decided(verdicts, NO_MAXIMUM)
