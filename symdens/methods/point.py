"""Point estimates: maximum likelihood, and the posterior's mode with its limits."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

import sympy as sp
from sympy import Expr, Symbol, oo

from ..algebra.forms import factored, tidy
from ..algebra.roots import limit
from ..model.family import Family
from ..model.prior import Prior
from ..model.space import domains
from ..record.estimation import Estimation
from ..record.steps import Hat, Limit, Line, LogPosterior, N, Step
from .arrays.maximise import maximise as maximise_arrays
from .maximise import maximise
from .problem import LOGLIK, Problem, opening


def ml(family: Family, unknowns: Sequence[Symbol]) -> Estimation:
    """Derive the estimate of the unknowns from N independent observations."""
    problem = Problem.of(family, unknowns)
    return (maximise_arrays if family.has_arrays else maximise)(problem, opening(problem))


def mode(prior: Prior) -> Estimation:
    """The same, with the log-prior added."""
    problem = Problem.of(prior.family, prior.unknowns, prior)
    bayes = Step(
        ("By Bayes's theorem the posterior is proportional to prior × likelihood. So maximise the "
         "logarithm of that over ", N, ", without its constants"),
        (Line(problem.name, LOGLIK + problem.penalty),),
        (LogPosterior(problem.objective),),
    )  # fmt: skip
    if prior.family.has_arrays:
        return maximise_arrays(problem, [*opening(problem), bayes])
    record = maximise(problem, [*opening(problem), bayes])
    if record.equations:
        return record
    return replace(record, steps=(*record.steps, *_limits(record, prior, problem)))


def _limits(record: Estimation, prior: Prior, problem: Problem) -> Iterator[Step]:
    """Where the prior ceases to matter, and where the data do."""
    plain = replace(problem, prior=None)
    without = maximise(plain, [])
    data = (N, *problem.statistics.by_symbol)
    ends = [(N, oo)]
    for symbol in prior.hyperparameters:
        domain = domains(prior.family)[symbol]
        ends += [(symbol, oo), (symbol, sp.S.Zero)] if (domain.lo, domain.hi) == (0, oo) else []
    for symbol, end in ends:
        found = {u: limit(e, symbol, end) for u, e in record.results.items()}
        values: dict[Symbol, Expr] = {u: tidy(e) for u, e in found.items() if e is not None}
        if len(values) < len(found) or values == record.results:
            continue
        if (
            all(factored(e - without.results[u]) == 0 for u, e in values.items())
            and not without.equations
        ):
            cause = "the data outweigh the prior" if symbol == N else "the prior grows broad"
            outcome = f"{cause}, and the estimate tends to that of maximum likelihood"
        elif not any(e.has(*data) or e.is_number for e in values.values()):
            outcome = "the prior grows sharp, and the data cease to matter"
        else:
            continue
        yield Step(
            ("As ", symbol, " → ", end, f" {outcome}"),
            tuple(Line(Hat(u), e, "→") for u, e in values.items()),
            tuple(Limit(record.results[u], symbol, end, e) for u, e in values.items()),
        )
