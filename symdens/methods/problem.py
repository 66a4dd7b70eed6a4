"""From a density, and a prior if there is one, to the logarithm of their product in statistics."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import sympy as sp
from sympy import Expr, Symbol

from ..algebra.arrays.nodes import Each, Entry, Transpose, is_array, shape_of
from ..algebra.removable import Quotient
from ..model.arrays.statistics import ArrayStatistics
from ..model.family import Family
from ..model.prior import Factor, Prior
from ..model.space import signs_of
from ..model.statistics import Statistics
from ..model.weighing import log_density
from ..record.steps import (
    Claim,
    Given,
    Jeffreys,
    Line,
    LogLikelihood,
    N,
    Name,
    Normalised,
    Over,
    Prose,
    Step,
)

LOGLIK, SAMPLE = Symbol("ℓ"), Symbol("X")
_ORIGINS = {
    "given": "The prior of ",
    "formula": "Up to a constant, the prior of ",
    "flat": "A flat prior for ",
    "jeffreys": "Jeffreys's prior, the root of the determinant of the Fisher information, for ",
    "conjugate": "With the likelihood's own features, a conjugate prior for ",
}


@dataclass(frozen=True)
class Problem:
    """`mean`, in statistics, is the sample mean of `log_density`."""

    family: Family
    prior: Prior | None
    unknowns: tuple[Symbol, ...]
    log_density: Expr
    statistics: Statistics
    mean: Expr

    @staticmethod
    def of(family: Family, unknowns: Sequence[Symbol], prior: Prior | None = None) -> Problem:
        log_p = log_density(family)
        statistics = (ArrayStatistics if family.has_arrays else Statistics)(
            family.variable, unknowns, signs_of(family).within({N: (sp.S.One, sp.oo)})
        )
        mean = statistics.about_the_means(statistics.mean(log_p, centre=True))
        return Problem(family, prior, tuple(unknowns), log_p, statistics, mean)

    @property
    def penalty(self) -> Expr:
        """Each observation's share of the log-prior, without its constant."""
        log_prior = self.prior.log_density if self.prior else sp.S.Zero
        return log_prior.as_independent(*self.unknowns, as_Add=True)[1] / N

    @property
    def term(self) -> Expr:
        """What is averaged to give the `objective`."""
        return self.log_density + self.penalty

    @property
    def objective(self) -> Expr:
        return self.mean + self.penalty

    @property
    def name(self) -> Symbol:
        """What the steps call the objective."""
        return Symbol("J") if self.prior else LOGLIK


def density_of(subject: Sequence[Expr] | Expr, *conditions: Expr, operator: str = "p") -> Expr:
    """p(subject | conditions), for display."""
    subjects = [subject] if isinstance(subject, Expr) else subject
    return Given(Symbol(operator), sp.Tuple(*subjects), *conditions)


def opening(problem: Problem) -> list[Step]:
    """The likelihood, its logarithm, the sufficient statistics, and the prior."""
    family, mean, statistics = problem.family, problem.mean, problem.statistics
    given = problem.unknowns if problem.prior else ()
    p, likelihood = density_of(family.variable, *given), density_of(SAMPLE, *given)
    steps = [
        Step(
            (
                "The likelihood of ",
                N,
                " independent observations is the product of their densities",
            ),
            (Line(p, family.density), Line(likelihood, Over(Symbol("product"), p))),
            (Normalised(),),
        ),
        *_quotients(problem.log_density),
        Step(
            (
                "Take logarithms, and write the log-likelihood per observation, ",
                LOGLIK,
                " = ",
                sp.log(likelihood),
                " / ",
                N,
                ", in sample means",
            ),
            (
                Line(sp.log(p), problem.log_density),
                Line(LOGLIK, mean),
                *_variances(mean, statistics),
            ),
            (LogLikelihood(mean),),
        ),
        sufficiency(statistics, mean),
    ]
    if prior := problem.prior:
        steps += [_prior(factor, prior) for factor in prior.factors]
    return steps


def _quotients(log_p: Expr) -> list[Step]:
    """Define the functions that stand for a 0/0."""
    s, z, used = Symbol("s"), Symbol("z"), sorted(log_p.atoms(Quotient), key=sp.default_sort_key)
    if not used:
        return []
    reason: Prose = (
        "As written, the density is 0/0 where ", *listed([*dict.fromkeys(q.args[0] for q in used)]),
        " is 0. So write it in a quotient that is smooth, and equal to ", z, " at ", s, " = 0. A "
        "subscript counts its derivatives by ", s,
    )  # fmt: skip
    kinds = dict.fromkeys(each.func(s, z) for each in used)
    return [Step(reason, tuple(Line(each, each.written_out) for each in kinds))]


def _prior(factor: Factor, prior: Prior) -> Step:
    subject = tuple(prior.family.symbols[name] for name in factor.supports)
    given = [u for u in prior.unknowns if u not in subject and u.name in factor.params]
    reason: Prose = (_ORIGINS[factor.origin], *listed(subject))
    if factor.source and factor.source.name != "custom":
        reason += (", of the ", Name(factor.source.name), " family")
    cut = any(name in prior.restricted for name in factor.supports)
    if cut:
        reason += (", restricted to the values that the likelihood allows",)
    if not factor.normalised and factor.density.has(*(set(prior.unknowns) - set(subject))):
        reason += (". It is a factor of the joint prior, which is normalised only as a whole",)
    line = Line(
        density_of(subject, *given), factor.density, "=" if factor.normalised and not cut else "∝"
    )
    claims: list[Claim] = [Normalised(factor.source)] if factor.source else []
    claims += [Jeffreys(subject, factor.density)] if factor.origin == "jeffreys" else []
    return Step(reason, (line,), tuple(claims))


def _variances(mean: sp.Expr, statistics: Statistics) -> list[Line]:
    def squared(kind: str, gap: Expr) -> Expr:
        if kind == "cov":
            return gap * Transpose(gap)
        return Each(Entry(gap) ** 2, shape_of(gap)[0]) if is_array(gap) else gap**2

    spreads = [each for each in statistics.within(mean) if each.kind in ("var", "cov")]
    gaps = [each.term - statistics.name("mean", each.term) for each in spreads]
    return [
        Line(each.symbol, Over(Symbol("mean"), squared(each.kind, gap)))
        for each, gap in zip(spreads, gaps, strict=True)
    ]


def sufficiency(statistics: Statistics, mean: sp.Expr) -> Step:
    used = statistics.within(mean)
    tied = [each.symbol for each in used if statistics.tied(each.term)]
    if tied:
        return Step(
            (
                "An unknown stays inside ",
                *listed(tied),
                ", so no sufficient statistics separate out",
            )
        )
    needed = [each.symbol for each in statistics.within(statistics.moving(mean))]
    lo, hi = statistics.signs.ranges[statistics.x]
    if statistics.tied(lo):
        needed.append(statistics.name("min", statistics.x))
    if statistics.tied(hi):
        needed.append(statistics.name("max", statistics.x))
    verb = " are sufficient" if len(needed) > 1 else " is sufficient"
    return Step(("The unknowns meet the data nowhere else, so ", *listed(needed), verb))


def listed(items: Sequence[sp.Expr]) -> list[str | sp.Expr]:
    parts: list[str | sp.Expr] = []
    for i, item in enumerate(items):
        parts += [" and " if i == len(items) - 1 else ", ", item] if i else [item]
    return parts
