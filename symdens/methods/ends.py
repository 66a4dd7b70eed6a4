"""Ends of the support that mix several unknowns: take the ends themselves as the unknowns."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from itertools import permutations
from typing import Literal

import sympy as sp
from sympy import Expr, Symbol

from ..algebra.calculus import derivative, expand_logs
from ..algebra.forms import factored, length
from ..algebra.roots import isolate
from ..algebra.signs import Signs
from ..model.family import Family
from ..model.space import domains, hulls, is_tangled
from ..model.statistics import Statistics

Side = Literal["min", "max"]  # an end, by the extreme of the data that it may meet
Values = dict[Symbol, Expr]


def moving(family: Family, statistics: Statistics) -> dict[Side, Expr]:
    """The ends of the support that hold an unknown."""
    both: dict[Side, Expr] = {"min": family.support.lo, "max": family.support.hi}
    return {side: end for side, end in both.items() if statistics.tied(end)}


def meet(family: Family, log_p: Expr, statistics: Statistics) -> tuple[list[Side], Values]:
    """The ends that meet the data at the maximum, and for each an unknown that puts it there.

    The values may hold the other unknowns.
    """
    ends, best = moving(family, statistics), (list[Side](), Values())
    for pivots in _choices(family, ends, statistics):
        sides = _pressed(family, log_p, pivots, statistics)
        if len(sides) > len(best[0]):
            extremes = {side: statistics.name(side, family.variable) for side in sides}
            values = _inverse(ends, extremes, pivots, statistics.signs)
            best = best if values is None else (sides, values)
        if len(best[0]) == len(ends):
            break
    return best


def _choices(
    family: Family, ends: Mapping[Side, Expr], statistics: Statistics
) -> Iterator[dict[Side, Symbol]]:
    """An unknown for each end to replace; then for one end alone, if the other is free of it."""
    every = domains(family)
    if is_tangled(family, statistics.unknowns):
        return
    held = {side: [u for u in every if u in statistics.tied(end)] for side, end in ends.items()}
    names = [u for u in every if any(u in each for each in held.values())]
    for pivots in (dict(zip(ends, each, strict=True)) for each in permutations(names, len(ends))):
        if all(u in held[side] for side, u in pivots.items()):
            yield pivots
    for side, other in permutations(ends, 2):
        yield from ({side: u} for u in held[side] if u not in held[other])


def _pressed(
    family: Family, log_p: Expr, pivots: Mapping[Side, Symbol], statistics: Statistics
) -> list[Side]:
    """The ends that raise the density as they move inward, with all else held.

    There are none unless every place of the ends leaves the replaced unknowns in their domains.
    """
    support, reach = family.support, hulls(family, statistics.unknowns)[0]
    # The data's own range, between the ends, would take for granted what is to be shown.
    facts = reach.assumptions | ({"positive": True} if reach.lo == 0 and not reach.integer else {})
    places = {side: sp.Dummy(side, **facts) for side in pivots}
    lo, hi = places.get("min", support.lo), places.get("max", support.hi)
    ranges = {s: (d.lo, d.hi) for s, d in domains(family).items()} | {family.variable: (lo, hi)}
    ranges |= dict.fromkeys(places.values(), (reach.lo, reach.hi))
    signs = Signs(ranges | ({hi: (lo, reach.hi)} if len(places) == 2 else {}))
    values = _inverse(moving(family, statistics), places, pivots, signs)
    if values is None or not all(_fits(family, u, e, signs) for u, e in values.items()):
        return []
    level = expand_logs(log_p.xreplace(values), signs)
    signs = Signs(signs.ranges, sorted((f.args[0] for f in level.atoms(sp.log)), key=str))
    inward = {"min": 1, "max": -1}
    return [side for side, e in places.items() if signs(derivative(level, e)) == inward[side]]


def _inverse(
    ends: Mapping[Side, Expr],
    places: Mapping[Side, Expr],
    pivots: Mapping[Side, Symbol],
    signs: Signs,
) -> Values | None:
    """The only values of the pivots that put the ends in these places."""
    values: Values = {}
    for side, place in places.items():
        end, unknown = ends[side].xreplace(values), pivots[side]
        if not end.has(unknown) or (value := isolate(end, place, unknown, signs)) is None:
            return None
        values = {u: e.xreplace({unknown: value}) for u, e in values.items()} | {unknown: value}
    values = {u: min(factored(e), e, key=length) for u, e in values.items()}
    misses = (expand_logs(ends[s].xreplace(values) - place, signs) for s, place in places.items())
    return values if all(factored(miss) == 0 for miss in misses) else None


def _fits(family: Family, unknown: Symbol, value: Expr, signs: Signs) -> bool:
    domain = domains(family)[unknown]
    gaps = [gap for gap in (value - domain.lo, domain.hi - value) if not gap.has(sp.oo)]
    bases = [p.base for p in value.atoms(sp.Pow) if not p.exp.is_integer]
    needs = [*gaps, *bases, *(f.args[0] for f in value.atoms(sp.log))]
    return all(signs(e) == 1 for e in needs) and bool(value.is_integer or not domain.integer)
