"""Maximum likelihood where some observations are only known to exceed their value."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import fields, replace

import sympy as sp
from sympy import Expr, Symbol

from ..algebra.calculus import Event, Partial, derivative, expand_logs, log_of
from ..algebra.forms import shortest
from ..families.cumulative import survival_of
from ..model.family import Family
from ..model.space import kinks, signs_of
from ..model.statistics import Statistics
from ..model.weighing import log_density
from ..record.censoring import Censored
from ..record.estimation import Estimation
from ..record.steps import (
    Claim,
    Given,
    Line,
    LogLikelihood,
    Maximum,
    N,
    Normalised,
    Over,
    Slope,
    Step,
    Survival,
)
from ..runtime import ModelError
from . import point
from .maximise import maximise
from .problem import LOGLIK, SAMPLE, Problem, density_of, listed, sufficiency

_OTHERS = Step((
    "An observation that is censored on the left, or to an interval, gives the mass of its region, "
    "and truncation divides by the mass of its range. With any of those, `fit` integrates the "
    "density and its derivatives numerically",
))  # fmt: skip


def derive(family: Family, unknowns: Sequence[Symbol]) -> Censored:
    x, signs, log_p = family.variable, signs_of(family), log_density(family)
    term = plain = None
    if (survival := survival_of(family)) is not None:
        log_s = log_of(survival, signs)
        term = Event(x) * sp.Add(log_p, -log_s) + log_s
    for unknown in (u for u in unknowns if any(kink.has(u) for kink in kinks(log_p))):
        raise _refusal(unknown, "moves a kink of the density")
    opening = _opening(family, survival)
    fixed = family.support.free_symbols.isdisjoint(unknowns)
    if term is not None and fixed and not any(derivative(term, u).has(Partial) for u in unknowns):
        statistics = Statistics(x, unknowns, signs.within({N: (sp.S.One, sp.oo)}))
        mean = statistics.mean(term)
        logarithm = Step(
            ("Take logarithms, and write the log-likelihood per observation, ", LOGLIK, ", in "
             "sample means. That of ", Event(x), " is the share of events"),
            (Line(LOGLIK, mean),),
            (LogLikelihood(mean),),
        )  # fmt: skip
        problem = Problem(family, None, tuple(unknowns), term, statistics, mean)
        record = maximise(problem, [*opening, logarithm, sufficiency(statistics, mean)])
        steps = (*record.steps, _OTHERS)
    else:
        plain = point.ml(family, unknowns)
        for unknown in plain.direct:
            raise _refusal(unknown, "has its estimate on an end of the support")
        record = _by_quadrature(plain, searched=term is not None)
        steps = (*opening, *record.steps, _OTHERS)
    shared = {each.name: getattr(record, each.name) for each in fields(Estimation)}
    shared |= {"method": "censored", "log_density": log_p, "steps": steps}
    return Censored(**shared, survival=survival, term=term, plain=plain)


def _refusal(unknown: Symbol, why: str) -> ModelError:
    return ModelError(
        f"A censored likelihood is maximised by its derivatives, but {unknown} {why}. "
        f"Declare {unknown} known."
    )


def _beyond(family: Family, e: Expr | None = None) -> Expr:
    """S(x), or the mean of e over the values beyond x."""
    x = family.variable
    if e is None:
        return density_of(x, operator="S")
    return Given(Symbol("E"), sp.Tuple(e), sp.Gt(Symbol(x.name.upper()), x, evaluate=False))


def _opening(family: Family, survival: Expr | None) -> list[Step]:
    x, beyond = family.variable, _beyond(family)
    p, event = density_of(x), Event(x)
    chance = density_of([sp.Gt(Symbol(x.name.upper()), x, evaluate=False)], operator="P")
    origin = "comes from the " + ("density's integral" if family.cdf is None else "family's cdf")
    claims: tuple[Claim, ...] = () if survival is None else (Survival(survival),)
    return [
        Step(
            ("An event has ", event, " = 1, and gives its density. One that is censored at ",
             x, " has ", event, " = 0, and gives the chance of a greater value"),
            (Line(p, family.density),
             Line(density_of(SAMPLE), Over(Symbol("product"), p**event * beyond ** (1 - event)))),
            (Normalised(),),
        ),
        Step(
            (f"That chance {'has no formula' if survival is None else origin}",),
            (Line(beyond, chance if survival is None else survival),),
            claims,
        ),
    ]  # fmt: skip


def _by_quadrature(plain: Estimation, searched: bool) -> Estimation:
    """The equations in words, since a mean beyond each censored value stays in them."""
    family, unknowns, signs = plain.family, plain.unknowns, signs_of(plain.family)
    event, log_p = Event(family.variable), sp.log(density_of(family.variable))
    scores = {u: shortest(expand_logs(derivative(plain.log_density, u), signs)) for u in unknowns}
    equations = {
        u: Over(Symbol("mean"), event * (s := Slope(log_p, u)) + (1 - event) * _beyond(family, s))
        for u in unknowns
    }
    steps = (
        Step(
            ("The derivative of ", sp.log(_beyond(family)), " is the mean of the score over the "
             "values beyond ", family.variable, ". It is left to quadrature"),
            tuple(Line(Slope(log_p, u), score) for u, score in scores.items()),
        ),
        Step(
            ("Set each derivative of the log-likelihood to zero. `fit` finds ", *listed(unknowns),
             " by Newton's method from several starts, and keeps the highest maximum"),
            tuple(Line(equation, sp.S.Zero) for equation in equations.values()),
            (Maximum(unique=False),) * searched,
        ),
    )  # fmt: skip
    own = {u: u for u in unknowns}
    return replace(
        plain,
        steps=steps,
        results=own,
        equations=equations,
        solutions={},
        unique=False,
        statistics=(),
    )
