"""Solve for the Lagrange multipliers of a scalar maximum-entropy problem, by recognition."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import sympy as sp
from sympy import Expr, Symbol, oo

from ..algebra.calculus import derivative, expand_logs, log_of
from ..algebra.features import ONE, Parts, added, exponentiated, features
from ..algebra.forms import expanded, factored, length, shortest, tidy
from ..algebra.roots import isolate
from ..algebra.signs import Signs
from ..families.recognise import Match, recognise
from ..model.constraints import Constraint, Constraints
from ..model.space import signs_of
from ..record.entropy import Solved
from ..record.inference import Named


@dataclass(frozen=True)
class Found:
    """`log_mass` and the features' `means` are in the multipliers, where `ranges` are positive."""

    named: Named | None = None
    log_mass: Expr | None = None
    means: Sequence[Expr] = field(default_factory=tuple)
    ranges: tuple[Expr, ...] = ()
    solved: Solved | None = None
    redundant: tuple[Constraint, ...] = ()
    symmetric: bool = False  # those are met by symmetry, not as combinations of the others


def solve(problem: Constraints) -> Found:
    """As much as the catalogue and one equation at a time will give."""
    signs = signs_of(problem.family)
    means = [each.mean for each in problem.each]
    ranges = {each.mean: signs.range_of(each.feature) for each in problem.each}
    signs.ranges |= {mean: ends for mean, ends in ranges.items() if not sp.Tuple(*ends).has(*means)}
    relations = _redundant(problem, signs)
    if (found := _without(problem, relations, signs)).solved or not (odd := _odd(problem)):
        return found
    if not (simpler := _without(problem, odd, signs)).solved:
        return found
    gaps = tuple(each.mean - value for each, value in odd.items() if each.mean != value)
    return replace(simpler, solved=replace(simpler.solved, assumes=gaps), symmetric=True)


def _without(problem: Constraints, relations: dict[Constraint, Expr], signs: Signs) -> Found:
    """Solve with the multiplier 0 for the constraints whose means are known from the others."""
    kept = tuple(each for each in problem.each if each not in relations)
    found = _solve(replace(problem, each=kept), signs)
    if not relations or found.log_mass is None:
        return found
    means = {each.mean: e for each, e in zip(kept, found.means, strict=True)}
    every = [shortest(relations.get(each, each.mean).xreplace(means)) for each in problem.each]
    if solved := found.solved:
        padded = {u: solved.multipliers.get(u, sp.S.Zero) for u in problem.multipliers}
        solved = replace(solved, multipliers=padded)
    return replace(found, means=every, solved=solved, redundant=tuple(relations))


def _odd(problem: Constraints) -> dict[Constraint, Expr]:
    """The constraints that a density meets by being symmetric, if all else is; and their means."""
    x, support = problem.family.variable, problem.family.support
    middle = next((each.value for each in problem.each if each.feature == x), sp.S.Zero)
    if not (support.lo.is_infinite and support.hi.is_infinite):
        middle = (support.lo + support.hi) / 2
    if middle.is_infinite or (support.integer and not (2 * middle).is_integer):
        return {}

    def same(e: Expr, sign: int = 1) -> bool:
        return bool(expanded(e.xreplace({x: 2 * middle - x}) - sign * e) == 0)

    rest = [each for each in problem.each if not same(each.feature)]
    odd = all(c.feature.is_polynomial(x) and same(c.feature - c.value, -1) for c in rest)
    return {each: each.value for each in rest} if odd and same(problem.base) else {}


def _redundant(problem: Constraints, signs: Signs) -> dict[Constraint, Expr]:
    """The constraints that follow from those before them, with their means in those means."""
    x, found = problem.family.variable, {}
    pivots: dict[Expr, Parts] = {}
    for each in problem.each:
        # Each row is a feature less its mean, so that it is 0 on average.
        row = features(expand_logs(each.feature, signs) - each.mean, x, signs)
        for lead, other in pivots.items():
            share = row.get(lead, 0) / other[lead]
            row = added([row, {f: -share * c for f, c in other.items()}])
            row = {f: value for f, c in row.items() if (value := factored(c)) != 0}
        if leads := [f for f, c in row.items() if f != ONE and c.is_number]:
            pivots[min(leads, key=sp.default_sort_key)] = row
        elif set(row) == {ONE} and factored(row[ONE].xreplace(problem.values)) == 0:
            found[each] = factored(row[ONE] + each.mean)
    return found


def _solve(problem: Constraints, signs: Signs) -> Found:
    x, support = problem.family.variable, problem.family.support
    kernel = expand_logs(problem.exponent, signs) + log_of(expand_logs(problem.base, signs), signs)
    if not kernel.has(x) and not problem.each and not (support.hi - support.lo).has(oo):
        return _constant(problem, kernel, signs)
    parts = features(kernel, x, signs)
    match = recognise(kernel, x, support, signs, cut=False) if set(parts) - {ONE} else None
    if match is None or match.log_mass is None:
        return Found()
    signed = {abs(need): need for need in match.needs if isinstance(abs(need), sp.Abs)}
    log_mass = tidied(match.log_mass.xreplace(signed))
    if log_mass.has(sp.loggamma):  # Γ(a + 1)/Γ(a) is a
        local = signs.within({})
        local.facts += match.needs
        log_mass = min(log_mass, log_of(exponentiated(log_mass, local), local), key=length)
    means = [shortest(derivative(log_mass, each.multiplier)) for each in problem.each]
    found = Found(match.named, log_mass, means, match.needs)
    if (multipliers := _one_at_a_time(problem, means, signs)) is None:
        return found
    return _with_solution(problem, found, match, multipliers, signs)


def tidied(e: Expr) -> Expr:
    """With each argument in lowest terms, from the inside out."""
    if e.is_Atom:
        return e
    if isinstance(e, sp.exp):
        return sp.exp(tidied(e.exp))
    inner = e.func(*(tidied(arg) for arg in e.args)) if isinstance(e, Expr) else e
    return min(factored(inner), inner, key=length) if inner.is_Add or inner.is_Mul else inner


def _constant(problem: Constraints, kernel: Expr, signs: Signs) -> Found:
    family = problem.family
    x, support = family.variable, family.support
    size = support.hi - support.lo + int(support.integer)
    match = None if support.integer else recognise(kernel, x, support, signs, cut=False)
    log_mass = sp.log(size) + kernel
    solved = Solved({problem.first: 1 - log_mass}, {}, -sp.log(size), 1 / size, log_mass, ())
    return Found(match.named if match else None, log_mass, solved=solved)


def _one_at_a_time(
    problem: Constraints, means: Sequence[Expr], signs: Signs
) -> dict[Symbol, Expr] | None:
    """Each multiplier in the means, if every equation can be undone in one way."""
    pending = {each.mean: e for each, e in zip(problem.each, means, strict=True)}
    unknowns, found = [each.multiplier for each in problem.each], dict[Symbol, Expr]()
    while pending:
        options = [
            (mean, u, value)
            for mean, e in pending.items()
            for u in unknowns
            if e.has(u) and (value := _isolated(e, mean, u, signs)) is not None
        ]
        if not options:
            return None
        mean, unknown, value = min(options, key=lambda option: length(option[2]))
        del pending[mean]
        pending = {m: shortest(e.xreplace({unknown: value})) for m, e in pending.items()}
        found = {u: tidied(e.xreplace({unknown: value})) for u, e in found.items()}
        found[unknown] = tidied(value)
    return {u: found[u] for u in unknowns} if len(found) == len(unknowns) else None


def _isolated(e: Expr, value: Expr, unknown: Symbol, signs: Signs) -> Expr | None:
    """Solve for a multiplier, or for its exponential if only that occurs."""
    t = sp.Dummy(positive=True)
    if not (image := factored(e.xreplace({unknown: sp.log(t)}))).has(sp.log(t)):
        root = isolate(image, value, t, signs)
        return None if root is None else sp.log(factored(root))
    return isolate(factored(e), value, unknown, signs)


def _with_solution(
    problem: Constraints, found: Found, match: Match, multipliers: dict[Symbol, Expr], signs: Signs
) -> Found:
    assert found.named and found.log_mass is not None
    values = {name: tidied(e.xreplace(multipliers)) for name, e in match.values.items()}
    needs = [need.xreplace(multipliers) for need in match.needs]
    needs += [each.args[0] for e in multipliers.values() for each in e.atoms(sp.log)]
    needs += [gap for name, e in values.items() for gap in match.family.params[name].gaps(e)]
    needs = [_sign_of(need) for need in needs]
    hopeful = signs.within({})
    hopeful.facts += tuple(needs)

    values = {name: _with_powers_joined(e, hopeful) for name, e in values.items()}
    named = replace(match, values=values)
    logs = named.log_density(hopeful).replace(sp.loggamma, lambda u: sp.loggamma(expanded(u)))
    forms = tidied(named.density), exponentiated(logs, hopeful)
    taken = set(problem.family.params)
    hats = {
        name: match.family.params[name].symbol(f"{name}{'_' * (f'{name}_hat' in taken)}_hat")
        for name in values
    }
    log_mass = tidied(found.log_mass.xreplace(multipliers))
    entropy = log_mass - sp.Add(*(multipliers[c.multiplier] * c.mean for c in problem.each))
    solved = Solved(
        multipliers={problem.first: _gathered(1 - log_mass, hopeful), **multipliers},
        parameters={hats[name]: value for name, value in values.items()},
        log_density=replace(match, values=hats).log_density(signs),
        density=_with_powers_joined(min(forms, key=lambda e: e.count(sp.gamma)), hopeful),
        entropy=_gathered(entropy, hopeful),
        needs=tuple(dict.fromkeys(need for need in needs if not need.is_positive)),
    )
    return replace(found, named=replace(found.named, params=values), solved=solved)


def _with_powers_joined(e: Expr, signs: Signs) -> Expr:
    """m^(1/3) for 1/(1/m)^(1/3), where m is positive."""
    masks = {s: sp.Dummy(positive=True) for s in e.free_symbols if signs(s) == 1}
    joined = sp.powdenest(e.xreplace(masks)).xreplace({v: s for s, v in masks.items()})
    return min(e, joined, key=length)


def _sign_of(e: Expr) -> Expr:
    """What is positive when e is: a root's radicand, and a ratio as a product."""
    parts = [factor.as_base_exp() for factor in sp.Mul.make_args(factored(e))]
    return sp.Mul(*(sp.sign(b) if b.is_number else b for b, n in parts if not n.is_even))


def _gathered(e: Expr, signs: Signs) -> Expr:
    """With logarithms of one weight joined, and the plain terms over one denominator."""
    terms = sp.Add.make_args(expanded(expand_logs(e, signs)))
    plain = sp.Add(*(term for term in terms if not term.atoms(sp.Function)))
    rest, joined = [], dict[Expr, Expr]()
    for term in sp.Add.make_args(tidy(sp.Add(*terms) - plain)):
        weight, function = term.as_independent(sp.log, as_Add=False)
        if isinstance(function, sp.log):
            joined[weight] = joined.get(weight, ONE) * function.args[0]
        else:
            rest.append(term)
    return sp.Add(shortest(plain), *rest, *(w * sp.log(inside) for w, inside in joined.items()))
