"""Arguments that a maximum of the likelihood is the global one."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence

import sympy as sp
from sympy import Expr, Symbol, oo

from ..algebra.calculus import derivative, expand_logs, log_of
from ..algebra.forms import expanded, factored
from ..algebra.signs import Signs
from ..model.space import domains, kinks
from ..model.statistics import Statistics
from ..record.steps import Prose
from .problem import Problem

SEARCHED: Prose = (
    "Nothing here shows that the likelihood has only one maximum, so `fit` climbs from several "
    "starts and keeps the highest maximum that it finds",
)


def argue(
    problem: Problem,
    unknowns: Sequence[Symbol],
    equations: Mapping[Symbol, Expr],
    sure: bool,
    limited: Collection[Symbol],
) -> Prose | None:
    """The reason why the estimate of these unknowns is the global maximum, if one is found."""
    family, log_p, statistics = problem.family, problem.term, problem.statistics
    flat = problem.penalty == 0  # the arguments from the family's structure know of no prior
    if sure and not equations:
        return ("Each step gave the highest point in its unknown, so this is the global maximum",)
    if limited or any(domains(family)[unknown].integer for unknown in unknowns):
        return None
    view = Statistics(family.variable, unknowns, statistics.signs)
    if flat and _exponential(view, log_p, unknowns):
        return (
            "This is an exponential family of full rank: the log-likelihood is strictly concave in "
            "the natural parameters, so a stationary point is the global maximum",
        )
    if flat and (z := _log_concave(view, log_p, unknowns)) is not None:
        return (
            "Apart from its Jacobian, the log-density is a concave function of ", z, ". So the "
            "log-likelihood is concave in that line's slope and intercept, and a stationary point "
            "is the global maximum",
        )  # fmt: skip
    if sure and len(equations) == 1 and not kinks(log_p):
        ((unknown, equation),) = equations.items()
        signs, ending = statistics.signs, " rises, so its root is the global maximum"
        if signs(statistics.derivative(equation, unknown)) == -1:
            return ("That equation falls as ", unknown, ending)
        scaled = expanded(unknown * equation)
        if signs(unknown) == 1 and signs(statistics.derivative(scaled, unknown)) == -1:
            return ("That equation, times ", unknown, ", falls as ", unknown, ending)
    return None


def _invertible(coordinates: Sequence[Expr], unknowns: Sequence[Symbol], signs: Signs) -> bool:
    """Whether the Jacobian keeps one sign, so that the map folds nowhere."""
    if len(coordinates) != len(unknowns) or len(unknowns) > 4:
        return False
    jacobian = sp.Matrix([[derivative(e, u) for u in unknowns] for e in coordinates])
    determinant = expanded(jacobian.det(method="laplace"))
    squares = {f**2: 1 - sp.cos(f.args[0]) ** 2 for f in determinant.atoms(sp.sin)}
    return bool(signs(expanded(determinant.xreplace(squares))))


def _exponential(view: Statistics, log_p: Expr, unknowns: Sequence[Symbol]) -> bool:
    parts = view.separate(log_p)
    if any(view.tied(feature) for feature in parts):
        return False
    # Features whose coefficients are proportional share one natural parameter.
    natural = {}
    for feature, coefficient in parts.items():
        if feature != 1 and view.tied(coefficient):
            moving = expanded(coefficient).as_independent(*unknowns, as_Add=True)[1]
            natural[factored(moving).as_independent(*unknowns, as_Add=False)[1]] = True
    return _invertible(list(natural), unknowns, view.signs)


def _log_concave(view: Statistics, log_p: Expr, unknowns: Sequence[Symbol]) -> Expr | None:
    """z = a·t(x) + b such that ln p = ln|a| + g(z) + h(x) with g concave, if there is one."""
    signs, z = view.signs, sp.Dummy(real=True)
    for power in sorted(log_p.atoms(sp.Pow, sp.exp, sp.cosh), key=sp.default_sort_key):
        base, exponent = power.as_base_exp()
        if isinstance(power, sp.cosh):
            line, image = power.args[0], sp.cosh(z)
        elif not exponent.is_number and signs(base) == 1:
            line, image = exponent * log_of(base, signs), sp.exp(z)
        else:
            continue
        parts = view.separate(line)
        b = parts.pop(sp.S.One, sp.S.Zero)
        if len(parts) != 1:
            continue
        ((t, a),) = parts.items()
        if view.tied(t) or not signs(a):
            continue
        rest = expand_logs(log_p.xreplace({power: image}), signs) - log_of(signs(a) * a, signs)
        # What is linear in t is linear in z, after a part that is free of the unknowns.
        pieces = view.separate(rest)
        slope = expanded(pieces.pop(t, sp.S.Zero)).as_independent(*unknowns, as_Add=True)[1]
        g = expanded(pieces.pop(sp.S.One, sp.S.Zero) + factored(slope / a) * (z - b))
        if any(view.tied(f * c) or (f * c).has(z) for f, c in pieces.items()) or view.tied(
            g := _cancelled(g, view)
        ):
            continue
        straight = len(unknowns) == 1 and not (view.tied(a) and view.tied(factored(b / a)))
        moves = [a if view.tied(a) else b] if straight else [a, b]
        bend = derivative(derivative(g, z), z).rewrite(sp.exp)
        if (
            _invertible(moves, unknowns, signs)
            and Signs({z: (-oo, oo), **signs.ranges})(bend) == -1
        ):
            return line
    return None


def _cancelled(e: Expr, view: Statistics) -> Expr:
    free, moving = e.as_independent(*view.unknowns, as_Add=True)
    return free + factored(moving)
