"""The space that a family lives on: what is known of signs there, its kinks, and test points."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import replace
from random import Random

import sympy as sp
from sympy import Expr, Symbol, oo

from ..algebra.roots import isolate
from ..algebra.signs import Signs
from ..runtime.errors import ModelError
from ..runtime.interval import Interval
from .domain import Domain
from .family import Family

Member = dict[Symbol, Expr]


def domains(family: Family) -> dict[Symbol, Domain]:
    return {family.symbols[name]: domain for name, domain in family.params.items()}


def in_ranges(family: Family) -> set[Symbol]:
    """The parameters on which the support, or another one's domain, depends."""
    return {s for d in (family.support, *family.params.values()) for s in d.free_symbols}


def signs_of(family: Family) -> Signs:
    """What follows from the domains, the support, and the support's not being empty."""
    support = family.support
    ranges = {s: (d.lo, d.hi) for s, d in {**domains(family), family.variable: support}.items()}
    ranges |= dict.fromkeys(family.sizes.values(), (sp.S.One, oo))
    if support.rules:
        ends = support.lo, support.hi
        lo, hi = (side * oo if e.has(oo, -oo) else e for e, side in zip(ends, (-1, 1), strict=True))
        return Signs(ranges | {family.variable: (lo, hi)}, support.gaps(family.variable))
    width = support.hi - support.lo
    return Signs(ranges, [width] if width.is_Add and not width.has(oo, -oo) else [])


def hull(domain: Domain, family: Family, fixed: Collection[Symbol] = ()) -> Domain:
    """A domain that holds this one whatever the parameters are, other than the `fixed` ones."""
    for side, sign in (("lo", 1), ("hi", -1)):
        end, closed = getattr(domain, side), getattr(domain, f"{side}_closed")
        if end.free_symbols <= {*fixed, *family.sizes.values()}:
            continue
        if end.is_Symbol:
            outer = hull(domains(family)[end], family, fixed)
            end, closed = getattr(outer, side), closed and getattr(outer, f"{side}_closed")
        else:
            closed = closed and (domain.integer or not (sign * end).is_positive)
            end = sp.S.Zero if signs_of(family)(end) == sign else -sign * oo
        domain = replace(domain, **{side: end, f"{side}_closed": closed}, rules=(), variable="")
    return domain


def hulls(family: Family, unknowns: Collection[Symbol]) -> tuple[Domain, dict[Symbol, Domain]]:
    """The range of the variable, and that of each unknown, whatever the unknowns are."""
    every = domains(family)
    known = [s for s in every if s not in unknowns]
    boxes = {s: hull(domain, family, known) for s, domain in every.items() if s in unknowns}
    return hull(family.support, family, known), boxes


def is_tangled(family: Family, unknowns: Collection[Symbol]) -> bool:
    """Whether a parameter's domain depends on an unknown."""
    return any(not d.free_symbols.isdisjoint(unknowns) for d in family.params.values())


def interval(domain: Domain) -> Interval:
    """A domain with numeric ends, for the runtime."""
    return Interval(float(domain.lo), float(domain.hi), domain.ends, domain.integer)


def kinks(e: Expr) -> list[Expr]:
    """Expressions that pass through 0 where e has a kink or a jump."""
    found = [f.args[0] for f in e.atoms(sp.Abs, sp.sign)]
    found += [f.args[0] - other for f in e.atoms(sp.Min, sp.Max) for other in f.args[1:]]
    found += [relation.lhs - relation.rhs for relation in e.atoms(sp.Lt, sp.Le, sp.Gt, sp.Ge)]
    return sorted(set(found), key=sp.default_sort_key)


def breaks(family: Family) -> list[Expr]:
    """The values of the variable at the density's kinks, where a formula gives them."""
    x, signs = family.variable, signs_of(family)
    places = (p for kink in kinks(family.density) if kink.has(x) for p in zeros(kink, x, signs))
    return list(dict.fromkeys(place for place in places if place is not None))


def zeros(e: Expr, x: Symbol, signs: Signs) -> list[Expr | None]:
    """Every x where e may be 0, and None if some have no formula."""
    if (place := isolate(e, sp.S.Zero, x, signs)) is not None:
        return [place]
    if 0 < len(sizes := [each for each in e.atoms(sp.Abs) if each.has(x)]) <= 2:
        size = min(sizes, key=sp.default_sort_key)
        return [p for s in (1, -1) for p in zeros(e.xreplace({size: s * size.args[0]}), x, signs)]
    poly = e.as_poly(x)
    if poly is not None and poly.degree() <= 2 and (poly.domain.is_QQ or poly.domain.is_ZZ):
        return list(poly.real_roots())
    return [None]


def centres(density: Expr, v: Symbol, domain: Domain, signs: Signs) -> list[Expr]:
    """Values of v at which a sum inside the density is 0. A narrow peak is mostly at one."""
    sums = (e for e in sp.preorder_traversal(density) if e.is_Add and e.has(v))
    places = [isolate(e, sp.S.Zero, v, signs) for e in sums]
    places += [sp.S.Zero, *[sp.S.One] * density.has(sp.log(v))]  # v − 0 is not written as a sum
    usable = (p for p in places if p is not None and not p.has(v, sp.zoo, sp.nan, sp.I, oo, -oo))
    return sorted({p for p in usable if domain.contains(p) is not False}, key=sp.default_sort_key)


def draw(domain: Domain, rng: Random, wide: bool = False) -> Expr:
    """A short decimal inside a numeric domain: a moderate one, or with `wide` one near an end."""
    lo, hi = domain.lo, domain.hi
    size = 10 ** rng.uniform(-1.7, 2) if wide else rng.uniform(1.1, 2.9)
    if domain.integer:
        steps = round(2 * size)
        if lo.is_finite and hi.is_finite:
            return sp.Integer(rng.randint(int(lo), int(hi)))
        return lo + steps if lo.is_finite else hi - steps if hi.is_finite else sp.Integer(steps)
    if lo.is_finite and hi.is_finite:
        share = size / (size + 1) if wide else rng.uniform(0.25, 0.75)
        origin, offset = lo, float(hi - lo) * share
    elif lo.is_finite or hi.is_finite:
        origin, offset = (lo, size) if lo.is_finite else (hi, -size)
    else:
        origin, offset = sp.S.Zero, rng.choice((-1, 1)) * size * rng.uniform(0.3, 0.9)
    origin = origin if origin.is_Rational else sp.Rational(f"{float(origin):.8g}")
    return origin + sp.Rational(f"{offset:.3g}")


def members(family: Family, seed: int = 0, wide: bool = False) -> Iterator[Member]:
    """An endless, seeded series of parameter values that leave the support non-empty."""
    rng, misses = Random(seed), 0
    # An end that changes sides comes in from infinity, so a moderate member has it far out.
    slopes = [rule.slope for rule in family.support.rules]
    turning = {s for slope in slopes for s in slope.free_symbols if slope.subs(s, 0) == 0}
    while misses < 500:
        member: Member = {}
        pending = list(domains(family).items())
        while pending:
            symbol, domain = pending.pop(0)
            if not domain.free_symbols <= set(member):
                pending.append((symbol, domain))
            elif _holds_something(domain := domain.subs(member)):
                member[symbol] = draw(domain, rng, wide or misses > 100)
                if symbol in turning and domain.contains(small := member[symbol] / 8):
                    member[symbol] = small
            else:
                break
        valid = len(member) == len(family.params) and _holds_something(family.support.subs(member))
        misses = 0 if valid else misses + 1
        if valid:
            yield member
    raise ModelError(
        f"No parameter values were found that leave the support {family.support} and the domains "
        "non-empty. Check the order of their ends."
    )


def _holds_something(domain: Domain) -> bool:
    return bool((domain.hi - domain.lo).is_extended_positive)


def describe(member: Member) -> str:
    return ", ".join(f"{symbol} = {float(value):.6g}" for symbol, value in member.items())
