"""Maximum likelihood: from the density to the function that is maximised."""

from __future__ import annotations

from collections.abc import Sequence

import sympy as sp
from sympy import Symbol

from ..model.family import Family
from ..model.space import signs_of
from ..model.statistics import Statistics
from ..model.weighing import log_density
from ..record.estimation import Estimation
from ..record.steps import Line, LogLikelihood, N, Normalised, Over, Step
from .maximise import Problem, maximise


def derive(family: Family, unknowns: Sequence[Symbol]) -> Estimation:
    """Derive the estimate of the unknowns from N independent observations."""
    x, log_p = family.variable, log_density(family)
    statistics = Statistics(x, unknowns, signs_of(family))
    mean = statistics.about_the_means(statistics.mean(log_p, centre=True))
    p, loglik = sp.Function("p")(x), Symbol("ℓ")
    likelihood = sp.Function("p")(Symbol("X"))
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
        Step(
            (
                "Take logarithms, and write the log-likelihood per observation, ",
                loglik,
                " = ",
                sp.log(likelihood),
                " / ",
                N,
                ", in sample means",
            ),
            (Line(sp.log(p), log_p), Line(loglik, mean), *_variances(mean, statistics)),
            (LogLikelihood(mean),),
        ),
        _sufficiency(statistics, mean),
    ]
    return maximise(Problem("ml", family, tuple(unknowns), log_p, statistics, mean, loglik), steps)


def _variances(mean: sp.Expr, statistics: Statistics) -> list[Line]:
    return [
        Line(
            each.symbol, Over(Symbol("mean"), (each.term - statistics.name("mean", each.term)) ** 2)
        )
        for each in statistics.within(mean)
        if each.kind == "var"
    ]


def _sufficiency(statistics: Statistics, mean: sp.Expr) -> Step:
    used = statistics.within(mean)
    tied = [each.symbol for each in used if statistics.tied(each.term)]
    if tied:
        return Step(
            (
                "An unknown stays inside ",
                *_listed(tied),
                ", so no sufficient statistics separate out",
            )
        )
    moving = sp.Add(*(term for term in sp.Add.make_args(mean) if statistics.tied(term)))
    needed = [each.symbol for each in statistics.within(moving)]
    lo, hi = statistics.signs.ranges[statistics.x]
    if statistics.tied(lo):
        needed.append(statistics.name("min", statistics.x))
    if statistics.tied(hi):
        needed.append(statistics.name("max", statistics.x))
    verb = " are sufficient" if len(needed) > 1 else " is sufficient"
    return Step(("The unknowns meet the data nowhere else, so ", *_listed(needed), verb))


def _listed(items: Sequence[sp.Expr]) -> list[str | sp.Expr]:
    parts: list[str | sp.Expr] = []
    for i, item in enumerate(items):
        parts += [" and " if i == len(items) - 1 else ", ", item] if i else [item]
    return parts
