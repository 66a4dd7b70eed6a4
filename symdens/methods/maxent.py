"""The density of greatest entropy: the Lagrangian, its variation, and the multipliers."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import sympy as sp
from sympy import Expr, Symbol

from ..algebra.arrays.nodes import is_array
from ..algebra.arrays.normal import neat, put
from ..algebra.arrays.veil import logarithm
from ..algebra.calculus import derivative
from ..model.constraints import Constraints, paired
from ..model.space import signs_of
from ..record.entropy import Maxent, Solved
from ..record.steps import (
    Line,
    Maximum,
    Meets,
    Over,
    Partition,
    Prose,
    Slope,
    Step,
    Variation,
)
from .arrays.multipliers import solve as solve_arrays
from .multipliers import Found, solve, tidied
from .posterior import is_of, needing, with_its
from .problem import density_of

ENTROPY, LAGRANGIAN, MASS = Symbol("H"), Symbol("H_L"), Symbol("Z")
LONGEST_NUMBER = 10**4  # a numerator or denominator beyond which a mean keeps its name


def derive(problem: Constraints) -> Maxent:
    """Derive the form of the density, and its multipliers where they have formulas."""
    family = problem.family
    found = (solve_arrays if family.has_arrays else solve)(problem)
    needs = (need.xreplace(problem.values) for need in found.solved.needs) if found.solved else ()
    if any(need.is_positive is False for need in needs):
        found = Found()  # the dual says what is wrong, or finds mass on a few integers only
    short = {
        mean: value
        for mean, value in problem.values.items()
        if all(max(abs(n.p), n.q) < LONGEST_NUMBER for n in value.atoms(sp.Rational))
    }
    steps = [*_lagrange(problem, short), *_multipliers(problem, found, short)]
    exponent = problem.first - 1 + problem.exponent
    return Maxent(
        method="maxent",
        family=family,
        prior=None,
        unknowns=problem.multipliers,
        log_density=exponent + logarithm(problem.base, signs_of(family)),
        statistics=(),
        mean=sp.S.Zero,
        limits={},
        steps=tuple(steps),
        problem=problem,
        solved=found.solved,
        named=found.named,
        equations={} if found.solved else _equations(problem, found),
    )


def with_numbers(record: Maxent, multipliers: Sequence[float], entropy: float) -> Maxent:
    """With a last step that states a numerical solution."""
    values = zip((*record.unknowns, ENTROPY), (*multipliers, entropy), strict=True)
    lines = tuple(Line(symbol, sp.Float(f"{value:.8g}", 15)) for symbol, value in values)
    step = Step(("That gives",), lines, (Meets(entropy=sp.Rational(entropy)),))
    return replace(record, steps=(*record.steps, step))


def at_the_values(problem: Constraints, e: Expr) -> Expr:
    """A formula in the means, with the values that were given for them."""
    return _put(problem, e, problem.values)


def _put(problem: Constraints, e: Expr, values: Mapping[Symbol, Expr]) -> Expr:
    if not (values and e.has(*values)):
        return e
    return neat(put(e, values)) if problem.family.has_arrays else tidied(e.xreplace(values))


def _across(problem: Constraints, term: Expr) -> Expr:
    return Over(Symbol("series" if problem.family.support.integer else "integral"), term)


def _equations(problem: Constraints, found: Found) -> dict[Symbol, Expr]:
    p = density_of(problem.family.variable)
    means = found.means or [_across(problem, each.feature * p) for each in problem.each]
    return {c.multiplier: mean - c.value for c, mean in zip(problem.each, means, strict=True)}


def _lagrange(problem: Constraints, short: Mapping[Symbol, Expr]) -> Iterator[Step]:
    p, base, first = density_of(problem.family.variable), problem.base, problem.first
    q = density_of(problem.family.variable, operator="q")
    means = [
        (_across(problem, each.feature * p), short.get(each.mean, each.mean))
        for each in problem.each
    ]
    lines = [
        Line(ENTROPY, -_across(problem, p * sp.log(p / base))),
        Line(_across(problem, p), sp.S.One),
    ]
    lines += [Line(*pair) for pair in means]
    lines += [Line(m, _decimal(value)) for m, value in problem.values.items() if m not in short]
    goal = "the entropy" if base == 1 else "the entropy relative to the base measure"
    given = " and these means" if problem.each else ""
    yield Step((f"Maximise {goal}, among the densities with mass 1{given}",), tuple(lines))

    terms = [
        c.multiplier * (a - b)
        if not is_array(c.feature)
        else Over(Symbol("integral"), c.term * p) - paired(c.multiplier, b)
        for c, (a, b) in zip(problem.each, means, strict=True)
    ]
    lagrangian = ENTROPY + first * (_across(problem, p) - 1) + sp.Add(*terms)
    yield Step(("Take a Lagrange multiplier for each constraint",), (Line(LAGRANGIAN, lagrangian),))

    height = Symbol("#p", positive=True)
    integrand = -height * sp.log(height / base) + height * (first + problem.exponent)
    slope = sp.Add(derivative(-height * sp.log(height / base), height), first, problem.exponent)
    form = problem.family.density
    yield Step(
        ("Vary ", p, " at each point, and set the variation to zero"),
        (Line(Slope(LAGRANGIAN, p), slope.xreplace({height: p})), Line(p, form)),
        (Variation(integrand, height, slope, form),),
    )
    reason = (
        "The entropy is strictly concave and the constraints are linear. Any other density ", q,
        " that meets them gives ", sp.log(p / base), " the same mean as ", p, " does, and so has "
        "a lower entropy. If ", p, " meets them, it is the one maximum",
    )  # fmt: skip
    loss = -_across(problem, q * sp.log(q / p))
    gap = Line(Symbol("H_q") - Symbol("H_p"), loss), Line(loss, sp.S.Zero, "≤")
    yield Step(reason, gap, (Maximum(unique=True),))


def _weighted_means(problem: Constraints, values: Mapping[Symbol, Expr]) -> Expr:
    return sp.Add(*(paired(c.multiplier, values.get(c.mean, c.mean)) for c in problem.each))


def _decimal(value: Expr) -> Expr:
    return value.xreplace({n: sp.Float(n, 15) for n in value.atoms(sp.Rational) if n.q > 99})


def _multipliers(
    problem: Constraints, found: Found, short: Mapping[Symbol, Expr]
) -> Iterator[Step]:
    x, p = problem.family.variable, density_of(problem.family.variable)
    targets = [short.get(each.mean, each.mean) for each in problem.each]
    for each in found.redundant:
        reason: Prose = (each.feature, " is a combination of the others, and its mean agrees")
        if found.symmetric:
            reason = (
                "The rest of the problem is symmetric, which gives ",
                each.feature,
                " its mean",
            )
        yield Step(reason, (Line(each.multiplier, sp.S.Zero),))
    if found.log_mass is not None:
        start: Prose = ("The density is constant, so its mass is that of the support",)
        if len(problem.each) > len(found.redundant) and found.named:
            start = ("These are the features of ", *is_of(found.named, x), ". Its normaliser "
                     "gives the mass ", MASS, " of ", problem.base * sp.exp(problem.exponent),
                     *needing(found.ranges), ". The derivatives of ", sp.log(MASS),
                     " are the features' means")  # fmt: skip
        lines = [Line(sp.log(MASS), found.log_mass), Line(problem.first, 1 - sp.log(MASS))]
        lines += [
            Line(mean, target)
            for mean, target in zip(found.means, targets, strict=True)
            if mean != target
        ]
        yield Step(start, tuple(lines), (Partition(found.log_mass, tuple(found.means)),))
    if found.solved:
        yield from _solution(problem, found, found.solved, short)
        return
    lines = [Line(_across(problem, problem.family.density), sp.S.One)]
    lines += [
        Line(_across(problem, each.feature * p), target)
        for each, target in zip(problem.each, targets, strict=True)
    ]
    dual = sp.log(MASS) - _weighted_means(problem, short)
    reason = (
        "No formula was found for the multipliers. They minimise the convex dual, ", dual,
        ", where ", MASS, " is the mass of ", problem.base * sp.exp(problem.exponent), ". `fit` "
        "does that by Newton's method with adaptive quadrature, and the least value is the entropy",
    )  # fmt: skip
    yield Step(reason, () if found.means else tuple(lines), (Meets(),))


def _solution(
    problem: Constraints, found: Found, solved: Solved, short: Mapping[Symbol, Expr]
) -> Iterator[Step]:
    x, p = problem.family.variable, density_of(problem.family.variable)

    def shown(e: Expr) -> Expr:
        return _put(problem, e, short)

    needs = tuple(e for e in map(shown, solved.needs) if not e.is_positive)
    multipliers = {symbol: shown(value) for symbol, value in solved.multipliers.items()}
    yield Step(
        ("Solve for the multipliers", *needing(needs)),
        tuple(Line(*pair) for pair in multipliers.items()),
        (Meets(put(problem.family.density, multipliers)),),
    )
    reason: Prose = ("Substitute",)
    if named := found.named:
        values = {name: shown(value) for name, value in named.params.items()}
        reason += (". That is ", *is_of(named, x), *with_its(values))
    density, entropy = shown(solved.density), shown(solved.entropy)
    yield Step(reason, (Line(p, density),), (Meets(density),))
    total = 1 - problem.first - _weighted_means(problem, short)
    yield Step(
        ("The entropy is the mean of ", -sp.log(p / problem.base), ", which the constraints give"),
        (Line(ENTROPY, total), Line(ENTROPY, entropy)),
        (Meets(density, entropy),),
    )
