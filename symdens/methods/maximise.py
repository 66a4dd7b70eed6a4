"""Maximise a log-likelihood or a log-posterior: order statistics, then roots, then the rest."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import sympy as sp
from sympy import Expr, Symbol

from ..algebra.forms import length
from ..algebra.roots import Root, maximum
from ..model.space import domains
from ..model.statistics import Statistics
from ..record.estimation import Estimation
from ..record.steps import Formula, Hat, Line, Maximum, N, Prose, Score, Slope, Stationary, Step
from . import order, uniqueness
from .problem import Problem

ZERO = sp.S.Zero


@dataclass(frozen=True)
class Elimination:
    """One unknown solved for. It is `sure` if no other value is higher, whatever the rest are."""

    unknown: Symbol
    score: Expr
    root: Root
    shown: Expr
    sure: bool

    @property
    def safe(self) -> bool:
        """Without its root the likelihood would rise for ever, so no finite maximum is lost."""
        return self.sure or self.root.bounded


def maximise(problem: Problem, opening: Sequence[Step]) -> Estimation:
    """Continue the opening steps to the estimate."""
    family, statistics, term = problem.family, problem.statistics, problem.term
    direct, limits, steps = order.solve(family, term, problem.objective, statistics)
    mean, objective = (
        statistics.substitute(e, direct) if direct else e for e in (problem.mean, problem.objective)
    )
    rest = [unknown for unknown in problem.unknowns if unknown not in direct]
    scores = {u: statistics.tidy(statistics.derivative(objective, u)) for u in rest}
    if rest:
        steps.append(_scores(problem, scores, bool(direct)))
    tied = {u for each in statistics.within(objective) for u in statistics.tied(each.term)}
    solvable = [u for u in rest if not (u in limits or u in tied or domains(family)[u].integer)]
    done, equations = _eliminate(problem, scores, solvable, bold=True)
    if equations and not all(each.safe for each in done):
        done, equations = _eliminate(problem, scores, solvable, bold=False)
    steps += [_root(each, substituted=each.score != scores[each.unknown]) for each in done]
    results = {each.unknown: each.shown for each in done if each.shown != each.root.value}
    for each in reversed(done):
        results[each.unknown] = _put(each.shown, results, statistics)
    changed = {e.unknown: results[e.unknown] for e in done if results[e.unknown] != e.shown}
    placed = {u: _put(e, results, statistics) for u, e in direct.items()}
    changed |= {u: e for u, e in placed.items() if e != direct[u]}
    if changed:
        steps.append(substituted_back(changed))
    if equations:
        steps.append(_remaining(equations, bool(done), problem))
    sure = all(each.sure for each in done)
    following = {u: e for u, e in direct.items() if statistics.tied(e)}
    along = replace(problem, log_density=statistics.substitute(problem.log_density, following))
    why = uniqueness.argue(along if following else problem, rest, equations, sure, limits)
    steps.append(Step(why or uniqueness.SEARCHED, (), (Maximum(unique=bool(why)),)))

    solutions = {
        e.unknown: e.root.value if e.root.clipped is None else e.root.clipped for e in done
    }
    results |= placed | {unknown: unknown for unknown in equations}
    return Estimation(
        method="map" if problem.prior else "ml",
        family=family,
        prior=problem.prior,
        unknowns=problem.unknowns,
        log_density=problem.log_density,
        statistics=tuple(statistics.by_symbol.values()),
        mean=mean,
        objective=objective,
        solutions=solutions | direct,
        results={unknown: results[unknown] for unknown in problem.unknowns},
        equations=equations,
        direct=tuple(direct),
        limits=limits,
        unique=bool(why),
        needs=tuple(e.root.needs for e in done if e.root.needs is not None),
        steps=(*opening, *(map(of_the_posterior, steps) if problem.prior else steps)),
    )


def of_the_posterior(step: Step) -> Step:
    words = (w.replace("likelihood", "posterior") if isinstance(w, str) else w for w in step.reason)
    return replace(step, reason=tuple(words))


def substituted_back(changed: dict[Symbol, Expr]) -> Step:
    lines = tuple(Line(Hat(u), value) for u, value in changed.items())
    return Step(("Substitute back",), lines, tuple(Formula(*f) for f in changed.items()))


def left_to_newton(equations: int, reduced: bool) -> Prose:
    count = "one equation" if equations == 1 else f"{equations} equations"
    start = f"Substituting leaves {count}" if reduced else f"That is {count}"
    return (f"{start}, for which no formula was found; `fit` uses Newton's method",)


def _put(e: Expr, values: dict[Symbol, Expr], statistics: Statistics) -> Expr:
    return statistics.tidy(statistics.substitute(e, values)) if values and e.has(*values) else e


def _eliminate(
    problem: Problem, scores: dict[Symbol, Expr], solvable: Sequence[Symbol], bold: bool
) -> tuple[list[Elimination], dict[Symbol, Expr]]:
    """Solve for one unknown at a time. Each remaining score is then the slope of the profile.

    A root that may leave its domain as the other unknowns move is taken only when `bold`.
    """
    statistics, scores = problem.statistics, dict(scores)
    done: list[Elimination] = []
    while True:
        options = [
            found
            for unknown in solvable
            if unknown in scores
            if (found := _solve(problem, unknown, scores)) and (found.safe or bold)
        ]
        if not options:
            return done, scores
        best = min(options, key=lambda e: (not e.sure, e.shown.has(*scores), length(e.shown)))
        done.append(best)
        del scores[best.unknown]
        if best.shown == best.root.value:  # a clipped value stays a symbol, as a constant would
            value = best.shown if best.root.principal is None else best.root.principal
            scores = {u: _put(s, {best.unknown: value}, statistics) for u, s in scores.items()}


def _solve(problem: Problem, unknown: Symbol, scores: dict[Symbol, Expr]) -> Elimination | None:
    every, statistics = domains(problem.family), problem.statistics
    domain, others = every[unknown], [u for u in scores if u != unknown]
    bound = any(every[u].free_symbols & {unknown} for u in others)
    if bound or domain.free_symbols & set(others):
        return None
    large = N if problem.prior else None
    root = maximum(scores[unknown], unknown, (domain.lo, domain.hi), statistics.signs, large)
    if root is None:
        return None
    if root.needs is not None and statistics.tied(root.needs):
        return None
    if root.kind == "linear":
        tidied = statistics.neat if problem.prior else statistics.tidy
        root = replace(root, value=tidied(root.value))
    parts = [root.value, *(each.term for each in statistics.within(root.value))]
    alone = not any(part.has(*others) for part in parts)
    closed = domain.lo_closed or domain.hi_closed
    if closed and not root.inside:
        # An edge may hold the maximum, which only a clipped root that needs no other can show.
        if root.clipped is None or not alone:
            return None
        return Elimination(unknown, scores[unknown], root, root.clipped, True)
    return Elimination(unknown, scores[unknown], root, root.value, root.inside or alone)


def _scores(problem: Problem, scores: dict[Symbol, Expr], after_direct: bool) -> Step:
    which = "the score" if len(scores) == 1 else "each score"
    reason = f"With that in place, set {which} to zero" if after_direct else f"Set {which} to zero"
    lines = tuple(Line(Slope(problem.name, u), score) for u, score in scores.items())
    return Step((reason,), lines, tuple(Score(u, score) for u, score in scores.items()))


def _root(found: Elimination, substituted: bool) -> Step:
    unknown, root = found.unknown, found.root
    reason: Prose
    if root.kind == "angle":
        reason = (
            "The likelihood is a sinusoid in ",
            unknown,
            "; of its two stationary angles, this is the crest",
        )
    elif root.kind == "quadratic":
        other = (
            ()
            if root.other is None
            else (". The other root, ", root.other, ", lies outside the domain")
        )
        reason = (
            "The score in ", unknown, " has the sign of a quadratic that is positive at the lower "
            "end of the domain and negative at the upper end, so it crosses zero once between them",
            *other,
        )  # fmt: skip
    elif found.shown != root.value:
        reason = (
            "The likelihood falls on both sides of the root in ",
            unknown,
            ", so beyond the domain the nearest edge is best",
        )
    else:
        reason = (
            "Solve for ",
            unknown,
            ": its score is positive below the root and negative above it",
        )
    reason += () if root.needs is None else (", if ", root.needs, " > 0")
    solves = found.score if found.shown == root.value else None
    answer = Line(Hat(unknown), found.shown)
    lines = (Line(found.score, ZERO), answer) if substituted else (answer,)
    return Step(reason, lines, (Formula(unknown, found.shown, solves),))


def _remaining(equations: dict[Symbol, Expr], reduced: bool, problem: Problem) -> Step:
    reason = left_to_newton(len(equations), reduced)
    for unknown in equations:
        if domains(problem.family)[unknown].integer:
            reason += (", then takes the better integer on either side for ", unknown)
    bare = {unknown: _bare(e, problem.statistics) for unknown, e in equations.items()}
    lines = tuple(Line(equation, ZERO) for equation in bare.values() if reduced)
    return Step(reason, lines, tuple(Stationary(u, equations[u], bare[u]) for u in bare))


def _bare(equation: Expr, statistics: Statistics) -> Expr:
    """An equation without the common factors that cannot vanish."""
    factors = sp.Mul.make_args(sp.factor_terms(equation))
    sums = [factor for factor in factors if factor.is_Add]
    # A lone sum is the equation itself, whose sign is costly to seek and is not found.
    core = sp.Mul(*(f for f in factors if [f] == sums or not statistics.signs(f)))
    return core if core.is_Add and length(core) <= length(equation) else equation
