"""Verify a maximum-entropy density and its generated code."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import islice
from random import Random

from ...record.entropy import Maxent
from ...record.steps import Claim, Maximum, Meets, Partition, Variation
from ...record.verdicts import Reference, Verdict, weakest
from ..lines import Reader
from ..whole import Checker
from . import code
from .lines import MaxentReader, places
from .steps import meets, partition, variation
from .trials import NO_TRIAL, Trial, trials


class MaxentVerifier(Checker):
    record: Maxent

    @cached_property
    def trials(self) -> list[Trial]:
        return list(islice(trials(self.record, self.module, self.seed), 2))

    def _each(self, judge: Callable[[Trial], Iterator[Verdict] | list[Verdict]]) -> Verdict:
        return weakest([verdict for trial in self.trials for verdict in judge(trial)] or [NO_TRIAL])

    def claim(self, claim: Claim) -> Verdict:
        if isinstance(claim, Variation):
            return variation(claim)
        if isinstance(claim, Maximum):
            return self._each(lambda trial: [trial.perturbed(Random(self.seed))])
        assert isinstance(claim, Partition | Meets)
        return self._each(
            lambda t: partition(t, claim) if isinstance(claim, Partition) else meets(t, claim)
        )

    @cached_property
    def references(self) -> list[Reference]:
        return [code.reference(trial) for trial in self.trials]

    def reader(self) -> Reader:
        return MaxentReader(self.record, lambda: (p for each in self.trials for p in places(each)))

    def checks(self) -> dict[str, Callable[[], Verdict]]:
        def fit(trial: Trial) -> list[Verdict]:
            return [*code.distribution(trial), *code.features(trial, self.module)]

        return {
            "fit": lambda: self._each(fit),
            "rvs": lambda: self._each(lambda trial: code.draws(trial, self.seed)),
        }
