"""Solve for the multipliers of a mean vector and of second moments, which make a square."""

from __future__ import annotations

from dataclasses import replace

import sympy as sp
from sympy import Expr, Symbol

from ...algebra.arrays.calculus import gradient
from ...algebra.arrays.features import square
from ...algebra.arrays.nodes import Inverse, is_array
from ...algebra.arrays.normal import gathered, neat, normal, put
from ...algebra.arrays.veil import with_logs_expanded
from ...algebra.signs import Signs
from ...families.arrays import isolate, recognise
from ...model.arrays.statistics import ArrayStatistics
from ...model.constraints import Constraints, paired
from ...model.domain import WORDS
from ...model.space import signs_of
from ...record.entropy import Solved
from ...record.inference import Named
from ...runtime import ModelError
from ..multipliers import Found


def solve(problem: Constraints) -> Found:
    """The density is the family of that square, with the moments that the constraints give."""
    family, signs = problem.family, signs_of(problem.family)
    x, support = family.variable, family.support
    statistics, kernel = ArrayStatistics(x, (), signs), normal(problem.exponent)
    form = square(kernel, x) if support.entry == WORDS["real"] and len(support.shape) == 1 else None
    if (
        form is None
        or problem.base != 1
        or not all(is_array(each.feature) for each in problem.each)
    ):
        raise _refusal()
    centre, spread = statistics.name("mean", x), statistics.name("cov", x)
    # The mean of a matrix of products is known by that of its trace with any other matrix.
    terms = [statistics.mean(each.term) for each in problem.each]
    pairs = [(gradient(t, c.multiplier), c.mean) for t, c in zip(terms, problem.each, strict=True)]
    if not form.centre.has(*problem.multipliers):
        pairs.append((centre, form.centre))
    moments = _one_at_a_time(pairs, [centre, spread], signs)
    precision = Inverse(moments[spread])
    pairs = [(form.bend, precision), (put(gradient(kernel, x), {x: moments[centre]}), sp.S.Zero)]
    multipliers = _one_at_a_time(pairs, list(problem.multipliers[1:]), signs)

    solved_kernel = put(kernel, multipliers)
    hats = (
        support.symbol("centre_hat"),
        replace(support, shape=support.shape * 2, definite=True).symbol("spread_hat"),
    )
    gap = x - hats[0]
    match = recognise(-paired(gap, Inverse(hats[1]) * gap) / 2, x, support, signs)
    assert match
    back = dict(zip(hats, (moments[centre], moments[spread]), strict=True))
    log_density = with_logs_expanded(match.log_density(signs).xreplace(back), signs)
    at_centre = {x: moments[centre]}
    first = 1 + put(log_density, at_centre) - put(solved_kernel, at_centre)
    entropy = put(-statistics.mean(match.log_density(signs)), {centre: hats[0], spread: hats[1]})
    names = {value: name for name, value in match.values.items()}
    renamed = {hat: type(hat)(f"{names[hat]}_hat", hat.facts) for hat in hats}
    solved = Solved(
        multipliers={problem.first: gathered(first), **multipliers},
        parameters={renamed[hat]: value for hat, value in back.items()},
        log_density=put(match.log_density(signs), renamed),
        density=put(match.density, back),
        entropy=gathered(put(entropy, back)),
        needs=(),
    )
    named = Named(match.family.name, x, {names[hat]: value for hat, value in back.items()})
    return Found(named, solved=solved)


def _one_at_a_time(
    pairs: list[tuple[Expr, Expr]], unknowns: list[Symbol], signs: Signs
) -> dict[Symbol, Expr]:
    found: dict[Symbol, Expr] = {}
    for left, right in sorted(pairs, key=lambda pair: len(pair[0].free_symbols & set(unknowns))):
        left = put(left, found)
        open_ = [u for u in unknowns if left.has(u)]
        if not open_ and normal(left - right) == 0:
            continue
        if len(open_) != 1 or (value := isolate(left, right, open_[0], signs)) is None:
            raise _refusal()
        found[open_[0]] = neat(value)
    if len(found) < len(unknowns):
        raise _refusal()
    return {u: found[u] for u in unknowns}


def _refusal() -> ModelError:
    return ModelError(
        "For a vector, the entropy is maximised on real^l under second moments, with the mean or "
        "without, and with no base measure. Write, for example, "
        "{'x': 'mu', '(x - mu)*transpose(x - mu)': 'Sigma'}."
    )
