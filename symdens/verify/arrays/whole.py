"""What the verification of every method has in common, for a family with arrays."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cached_property
from types import ModuleType
from typing import Any

import numpy as np

from ...model.arrays import space
from ...model.arrays.cubature import Cubature
from ...model.arrays.space import Member, as_given, describe, listed
from ...model.arrays.validate import SETTLED, integral
from ...model.domain import Domain
from ...model.family import Family
from ...record.estimation import Record
from ...record.steps import Claim, Normalised
from ...record.verdicts import Counterexample, Reference, Verdict, weakest
from ...runtime.arrays import Space
from .. import code
from ..simulation import FALSE_ALARM
from ..whole import Checker, require_identities
from .cases import Trial, given, members, scattered
from .oracle import ArrayOracle
from .steps import Judge

DRAWS = 100_000
UNSETTLED = Verdict("undecided", "The integral does not settle at any size.")


def spot_check(record: Record) -> None:
    """Hold the identities against the density on one small sample."""
    trial = scattered(record.family, members(record.family, 0, [2])[0], 7)
    judge = Judge(record, ArrayOracle(record.family, record.prior), [trial])
    require_identities(record, judge)


def within(what: str, member: Member, claimed: Any, integral: tuple[Any, float]) -> Verdict | None:
    """Compare with an integral, to its error; None if that is too large to say anything."""
    value, error = integral
    if not error < SETTLED * max(np.abs(value).max(), 1):
        return None
    if np.all(np.abs(np.array(claimed, float) - value) <= error):
        return Verdict("checked")
    found = Counterexample((), {}, *(str(listed(each)) for each in (claimed, value)))
    return Verdict("refuted", f"That is {what}, to {error:.1g}, at {describe(member)}.", found)


def decided(verdicts: Iterable[Verdict | None]) -> Verdict:
    return weakest([each for each in verdicts if each is not None] or [UNSETTLED])


def follows(what: str, draws: Any, rule: Cubature, seed: int) -> Verdict | None:
    """The draws' means of some waves must be their integrals, within Hoeffding's bound."""
    flat, rng = draws.reshape(len(draws), -1), np.random.default_rng([seed, 5])
    low, centre, high = np.quantile(flat[: len(flat) // 10], [0.1, 0.5, 0.9], axis=0)
    flat = flat[len(flat) // 10 :]  # the others chose the waves
    rates = rng.normal(size=(flat.shape[1], 8)) / np.sqrt(flat.shape[1])
    rates, phases = 2 * rates / np.where(high > low, high - low, 1)[:, None], np.arange(8) % 2 * 1.5

    def waves(points: Any) -> Any:
        angles = (points.reshape(len(points), -1) - centre) @ rates
        return (np.cos(angles + phases) * np.exp(-(angles**2) / 8))[:, :, None]

    value, error = rule(waves)
    bound = np.sqrt(2 * np.log(16 / FALSE_ALARM) / len(flat))
    return within(
        f"the mean of eight waves over {what}", {}, waves(flat).mean(0), (value, error + bound)
    )


def spaces(record: Record, module: ModuleType) -> Verdict:
    """At each size, the code's support and domains have the family's shapes, sums and ends."""
    family, model = record.family, module.MODEL
    stated = code.stated_domains(record)
    own = [*model.parameters, *(model.conjugate.updated if model.conjugate else ())]
    pairs = [("the support", model.support, [family.support])]
    pairs += [(f"the domain of {p.label}", p.space, stated[p.label]) for p in own]

    def same(what: str, found: Space, domain: Domain, sizes: Member) -> Verdict:
        found = found.at({name: sizes[family.sizes[of]] for name, of in model.sizes.items()})
        right = space.explicit(domain, sizes)
        forms = [(each.shape, each.total, each.definite) for each in (found, right)]
        if forms[0] == forms[1]:
            return code.same_range(what, sizes, found.interval, right)
        why = f"Those are the shape, the sum and the definiteness of {what}."
        return Verdict("refuted", why, Counterexample((), {}, *map(str, forms)))

    return weakest(
        max((same(what, found, domain, sizes) for domain in options), key=bool)
        for sizes in space.sizings(space.every_domain(family))
        for what, found, options in pairs
    )


class ArrayVerifier(Checker):
    """One seeded run of every check, at the sizes 1, 2 and 3."""

    def __init__(self, record: Record, module: ModuleType, seed: int = 0) -> None:
        super().__init__(record, module, seed)
        self.oracle = ArrayOracle(record.family, record.prior)
        self.members = members(record.family, seed + 1)

    @cached_property
    def trials(self) -> list[Trial]:
        return [scattered(self.record.family, each, 12, self.seed) for each in self.members]

    @cached_property
    def judge(self) -> Judge:
        return Judge(self.record, self.oracle, self.trials)

    @cached_property
    def _rules(self) -> list[Cubature]:
        return _rules(self.record.family, self.members)

    def claim(self, claim: Claim) -> Verdict:
        if not isinstance(claim, Normalised):
            return self.judge(claim)
        chosen = self.members
        if prior := claim.prior:  # at the likelihood's sizes, which say which is the larger
            chosen = [_member(prior, each, self.seed) for each in self.members]
        rules = _rules(prior, chosen) if prior else self._rules
        return decided(
            within("the mass", m, 1, rule()) for m, rule in zip(chosen, rules, strict=True)
        )

    def reference(self, trial: Trial) -> Reference:
        """What the generated density has to reproduce for one sample."""
        family, plain = self.record.family, self.oracle.plain
        assert isinstance(plain, ArrayOracle)
        data, member = trial.exact(plain)
        scores = {u.name: plain.gradient(data, member, u) for u in self.record.unknowns}
        return Reference(
            data=tuple(trial.given(family)),
            params=given(family, trial.member),
            known=tuple(given(family, trial.member, self.record.known)),
            cdf=(),
            logpdf=tuple(float(plain.logpdf(x, member)) for x in data),
            score={name: as_given(family.params[name], each) for name, each in scores.items()},
        )

    def domains(self) -> Verdict:
        return spaces(self.record, self.module)

    def checks(self) -> dict[str, Callable[[], Verdict]]:
        return self.functions() | ({"rvs": self._sampler} if self.module.MODEL.shape else {})

    def _sampler(self) -> Verdict:
        family, verdicts = self.record.family, []
        for member, rule in zip(self.members, self._rules, strict=True):
            draws = self.module.rvs(DRAWS, self.seed, **given(family, member))
            verdicts.append(follows(f"draws at {describe(member)}", draws, rule, self.seed))
        return decided(verdicts)


def _member(prior: Family, beside: Member, seed: int) -> Member:
    return next(space.members(prior, {size: beside[size] for size in prior.sizes.values()}, seed))


def _rules(family: Family, chosen: list[Member]) -> list[Cubature]:
    return [integral(family.density, family, family.variable, member) for member in chosen]
