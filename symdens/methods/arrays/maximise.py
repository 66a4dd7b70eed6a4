"""Maximise a log-likelihood or a log-posterior in numbers, vectors and matrices."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import sympy as sp
from sympy import Expr, Symbol

from ...algebra.arrays.calculus import gradient, partials
from ...algebra.arrays.nodes import (
    Entry,
    Ones,
    Total,
    Trace,
    Transpose,
    is_column,
    scalars,
)
from ...algebra.arrays.normal import gathered, neat, normal, terms
from ...algebra.forms import length
from ...model.space import domains
from ...record.estimation import Estimation
from ...record.steps import (
    Claim,
    Formula,
    Hat,
    Line,
    Maximum,
    N,
    Over,
    Prose,
    Rule,
    Score,
    Slope,
    Stationary,
    Step,
)
from .. import uniqueness
from ..maximise import left_to_newton, of_the_posterior, substituted_back
from ..problem import Problem
from .roots import Root, solve
from .rules import differentiation

ZERO = sp.S.Zero


def maximise(problem: Problem, opening: Sequence[Step]) -> Estimation:
    """Continue the opening steps to the estimate."""
    statistics, objective = problem.statistics, gathered(problem.objective)
    scores = {u: neat(statistics.derivative(objective, u)) for u in problem.unknowns}
    steps = [s for u in problem.unknowns for s in differentiation(objective, u, statistics)]
    steps += _scores(problem, objective, scores)
    done = _eliminate(problem, objective)
    results: dict[Symbol, Expr] = {}
    for unknown, root in done.items():
        lines = (*root.lines, Line(Hat(unknown), root.value))
        needs = [word for need in root.needs for word in (", if ", need, " > 0")]
        steps.append(Step((*root.reason, *needs), lines, (Formula(unknown, root.value),)))
    for unknown in reversed(done):
        results[unknown] = neat(statistics.substitute(done[unknown].value, results))
    if changed := {u: results[u] for u in done if done[u].value.has(*done)}:
        steps.append(substituted_back(changed))
    slopes = {
        u: neat(statistics.substitute(score, results))
        for u, score in scores.items()
        if u not in done
    }
    equations = {u: _stationary(problem, u, slope) for u, slope in slopes.items()}
    steps += [_remaining(problem, slopes, equations, bool(done))] if equations else []
    why = _why_global(problem, scores, not equations)
    steps.append(Step(why or uniqueness.SEARCHED, (), (Maximum(unique=bool(why)),)))
    return Estimation(
        method="map" if problem.prior else "ml",
        family=problem.family,
        prior=problem.prior,
        unknowns=problem.unknowns,
        log_density=problem.log_density,
        statistics=tuple(statistics.by_symbol.values()),
        mean=problem.mean,
        objective=objective,
        solutions={unknown: root.value for unknown, root in done.items()},
        results={unknown: results.get(unknown, unknown) for unknown in problem.unknowns},
        equations=equations,
        direct=(),
        limits={},
        unique=bool(why),
        needs=tuple(need for root in done.values() for need in root.needs),
        steps=(*opening, *(map(of_the_posterior, steps) if problem.prior else steps)),
    )


def _multiplier(problem: Problem, unknown: Symbol) -> Symbol:
    """λ, unless the family has one, or there are several constraints."""
    bound = [u for u in problem.unknowns if domains(problem.family)[u].total is not None]
    taken = {"lambda", "λ"} & set(problem.family.params)
    return Symbol(f"lambda_{unknown}" if taken or len(bound) > 1 else "lambda")


def _scores(problem: Problem, objective: Expr, scores: dict[Symbol, Expr]) -> Iterator[Step]:
    statistics = problem.statistics
    sources = [objective, *(each.term for each in statistics.within(objective))]
    slopes = [s for e in sources for u in scores for s in partials(e, u).items() if s[0] != u]
    chained = any(scalars(slope) and not slope.has(1 / part) for part, slope in slopes)
    rules = "linearity and the chain rule" if chained else "linearity"
    which = "the score is" if len(scores) == 1 else "the scores are"
    lines: list[Line] = []
    claims: list[Claim] = [Score(u, score) for u, score in scores.items()]
    for u, score in scores.items():
        if is_column(u) and statistics.suffice(score) and not problem.prior:
            claims.append(
                each := Rule(problem.log_density, u, neat(gradient(problem.log_density, u)))
            )
            lines.append(Line(N * Slope(problem.name, u), Over(Symbol("sum"), each.value)))
        lines.append(Line(Slope(problem.name, u), score))
    bound = [u for u in scores if domains(problem.family)[u].total is not None]
    zero = "" if bound else f". Set {'it' if len(scores) == 1 else 'each'} to zero"
    yield Step((f"By {rules}, {which} as follows{zero}",), tuple(lines), tuple(claims))
    for unknown in bound:
        size, multiplier = unknown.facts.shape[0], _multiplier(problem, unknown)
        lagrangian = problem.name + multiplier * (1 - Total(Entry(unknown), size))
        yield Step(
            ("The entries of ", unknown, " add up to 1. So take a Lagrange multiplier ", multiplier,
             ", and set the gradient of the Lagrangian to zero"),
            (Line(Symbol("L"), lagrangian),),
        )  # fmt: skip


def _eliminate(problem: Problem, objective: Expr) -> dict[Symbol, Root]:
    """Solve for one unknown at a time, in the profile that the ones before it leave."""
    statistics, every = problem.statistics, domains(problem.family)
    tied = {u for each in statistics.within(objective) for u in statistics.tied(each.term)}
    done: dict[Symbol, Root] = {}

    def fixed(e: Expr) -> bool:
        return not statistics.tied(e) and statistics.suffice(e)

    while True:
        options = []
        for u in (u for u in problem.unknowns if u not in tied and u not in done):
            root = solve(objective, u, every[u], statistics.signs, _multiplier(problem, u))
            if root is not None:
                alone = fixed(root.value)
                # A root that may leave its domain as the other unknowns move could hide a maximum.
                if (alone or root.sure) and all(map(fixed, root.needs)):
                    options.append(((not alone, -len(every[u].shape), length(root.value)), u, root))
        if not options:
            return done
        _, unknown, best = min(options, key=lambda option: option[0])
        done[unknown], objective = best, best.top


def _stationary(problem: Problem, unknown: Symbol, slope: Expr) -> Expr:
    """What is 0 at the maximum. On the simplex, the multiplier is the score's weighted mean."""
    if domains(problem.family)[unknown].total is None:
        return slope
    return normal(slope - Trace(Transpose(unknown) * slope) * Ones(unknown.facts.shape[0]))


def _remaining(
    problem: Problem, slopes: dict[Symbol, Expr], equations: dict[Symbol, Expr], reduced: bool
) -> Step:
    reason = left_to_newton(len(equations), reduced)
    for unknown in (u for u in equations if domains(problem.family)[u].definite):
        reason += (", with steps that keep ", unknown, " positive definite")
    shown = [e for u, e in equations.items() if reduced or e != slopes[u]]
    claims = tuple(Stationary(u, slopes[u], equations[u]) for u in equations)
    return Step(reason, tuple(Line(e, ZERO) for e in shown), claims)


def _why_global(problem: Problem, scores: dict[Symbol, Expr], solved: bool) -> Prose:
    if solved:
        return ("Each root is the highest point in its unknown, so this is the global maximum",)
    statistics = problem.statistics
    pairs = [pair for score in scores.values() for pair in terms(score).items()]
    parts = [part * sp.Mul(*word) for word, c in pairs for part in sp.Add.make_args(c)]
    natural = statistics.suffice(problem.mean) and not any(
        statistics.tied(part) and statistics.within(part) for part in parts
    )
    if natural and not problem.prior:
        return (
            "The unknowns are the natural parameters of an exponential family, so the likelihood "
            "is concave in them, and a maximum is the global one",
        )
    return ()
