"""Unknowns that no derivative finds: the ends of the support, and the centre of a kink."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import sympy as sp
from sympy import Expr, Symbol, oo

from ..algebra.calculus import derivative
from ..algebra.forms import expanded
from ..algebra.roots import isolate
from ..algebra.signs import Signs
from ..model.domain import Domain
from ..model.family import Family
from ..model.space import hulls
from ..model.statistics import Statistics
from ..record.steps import Formula, Hat, Line, Prose, Step
from .ends import Side, Values, meet, moving
from .problem import listed

HOLDS = ("The support holds the data only if",)


def solve(
    family: Family, log_p: Expr, mean: Expr, statistics: Statistics
) -> tuple[Values, dict[Symbol, Domain], list[Step]]:
    """The unknowns that order statistics give, the ranges left to others, and the steps.

    One that puts an end of the support on the data may be given in terms of the others.
    """
    boxes = hulls(family, statistics.unknowns)[1]
    ends = moving(family, statistics)
    moved = [u for u in boxes if any(end.has(u) for end in ends.values())]
    found: Values = {}
    limits: dict[Symbol, Domain] = {}
    steps: list[Step] = []

    def record(reason: Prose, values: Values, lines: tuple[Line, ...] = ()) -> None:
        found.update(values)
        lines += tuple(Line(Hat(unknown), value) for unknown, value in values.items())
        steps.append(Step(reason, lines, tuple(Formula(*pair) for pair in values.items())))

    mixed = bool(family.support.rules) or any(len(statistics.tied(e)) > 1 for e in ends.values())
    if family.support.rules and moved:
        limits |= {u: boxes[u] for u in moved}
        steps.append(Step(HOLDS, _held(family, statistics)))
    elif mixed:
        sides, values = meet(family, log_p, statistics)
        if sides:
            met = _reaching({side: ends.pop(side) for side in sides}, statistics)
            record(_meeting(sides, values, statistics), values, met)
            steps += [Step(HOLDS, _reaching(ends, statistics))] if ends else []
        limits |= {u: boxes[u] for u in moved if ends and u not in values}
        left = {side: end.xreplace(values) for side, end in ends.items() if sides}
        if len(movers := statistics.tied(sp.Tuple(*left.values()))) == 1:
            (last,) = movers
            limits[last] = _between(last, boxes[last], left, family, statistics)[0]
    for unknown, domain in boxes.items():
        if unknown in moved:
            if mixed:
                continue
            box, lines, complete = room(unknown, domain, family, statistics)
            trend = statistics.signs(derivative(log_p, unknown)) if complete else None
            edge = box.hi if trend == 1 else box.lo if trend == -1 else (box.lo + box.hi) / 2
            if trend is None or not statistics.within(edge) or edge.has(oo, -oo):
                limits[unknown] = box if complete else _either_way(unknown, box, lines, statistics)
                steps.append(Step(HOLDS, lines))
            elif trend:
                way = ("rises", "largest") if trend == 1 else ("falls", "smallest")
                reason = f", so take the {way[1]} value that keeps the data in the support"
                record((f"The likelihood {way[0]} with ", unknown, reason), {unknown: edge}, lines)
            else:
                reason = " that keeps the data in the support is as good as any; take the middle"
                record(("Every ", unknown, reason), {unknown: edge}, lines)
        elif (median := _median(unknown, mean, domain, statistics)) is not None:
            reason = " only through a sum of distances, whose slope is the number of observations "
            reason += "on one side less that on the other; it is least at the median"
            record(("The likelihood depends on ", unknown, reason), {unknown: median})
    return found, limits, steps


def _meeting(sides: list[Side], values: Values, statistics: Statistics) -> Prose:
    reason: Prose = ("The likelihood rises as the support shrinks, so its ends meet the data",)
    if len(sides) == 1:
        end = "lower" if sides == ["min"] else "upper"
        reason = (
            f"Take the {end} end of the support as an unknown, in place of ", *values,
            ". The likelihood rises as that end moves inward, so it meets the data",
        )  # fmt: skip
    if others := sorted(statistics.tied(sp.Tuple(*values.values())), key=str):
        reason += (". That gives ", *listed([*values]), " in terms of ", *listed(others))
    return reason


def _reaching(ends: Mapping[Side, Expr], statistics: Statistics) -> tuple[Line, ...]:
    return tuple(
        Line(end, statistics.name(side, statistics.x), "≤" if side == "min" else "≥")
        for side, end in ends.items()
    )


def _held(family: Family, statistics: Statistics) -> tuple[Line, ...]:
    """Each inequality is linear in the variable, so it holds if it does at both extremes."""
    extremes = [statistics.name(kind, family.variable) for kind in ("min", "max")]
    return tuple(
        Line(rule.at(extreme), sp.S.Zero, "≥")
        for rule in family.support.rules
        if statistics.tied(rule.gap)
        for extreme in extremes
    )


def room(
    unknown: Symbol, domain: Domain, family: Family, statistics: Statistics
) -> tuple[Domain, tuple[Line, ...], bool]:
    """The values that keep the data in the support, and whether every end could be solved for."""
    if family.support.rules:
        return domain, _held(family, statistics), False
    ends = {side: end for side, end in moving(family, statistics).items() if end.has(unknown)}
    box, complete = _between(unknown, domain, ends, family, statistics)
    return box, _reaching(ends, statistics), complete


def _between(
    unknown: Symbol,
    domain: Domain,
    ends: Mapping[Side, Expr],
    family: Family,
    statistics: Statistics,
) -> tuple[Domain, bool]:
    signs, support, complete = statistics.signs, family.support, True
    for side, end in ends.items():
        extreme = statistics.name(side, family.variable)
        trend, bound = (
            signs(derivative(end, unknown)),
            isolate(end, extreme, unknown, signs, onto=True),
        )
        if not trend or bound is None:
            complete = False
            continue
        whole = support.integer and bound.xreplace({extreme: family.variable}).is_integer
        if (trend > 0) == (side == "max"):
            bound = -sp.floor(-bound) if domain.integer and not whole else bound
            domain = replace(domain, lo=_outer(sp.Max, domain.lo, bound, signs), lo_closed=True)
        else:
            bound = sp.floor(bound) if domain.integer and not whole else bound
            domain = replace(domain, hi=_outer(sp.Min, domain.hi, bound, signs), hi_closed=True)
    return domain, complete


def _either_way(
    unknown: Symbol, domain: Domain, lines: tuple[Line, ...], statistics: Statistics
) -> Domain:
    """Add each bound whose side the data or the constants decide, as c/θ ≤ min x has."""
    for line in () if domain.integer else lines:
        gap = line.left - line.right if line.relation == "≥" else line.right - line.left
        top, bottom = gap.as_numer_denom()
        poly, sign = expanded(top).as_poly(unknown), statistics.signs(bottom)
        if sign and poly is not None and poly.degree() == 1:
            slope, bound = sign * poly.nth(1), -poly.nth(0) / poly.nth(1)
            lo = sp.Piecewise((sp.Max(domain.lo, bound), slope > 0), (domain.lo, True))
            hi = sp.Piecewise((sp.Min(domain.hi, bound), slope < 0), (domain.hi, True))
            domain = replace(domain, lo=lo, hi=hi, lo_closed=True, hi_closed=True)
    return domain


def _outer(pick: Any, old: Expr, new: Expr, signs: Signs) -> Expr:
    """Max or Min of two bounds, without the one that can never be active."""
    needless = old.is_infinite or signs(new - old) in (0, 1 if pick is sp.Max else -1)
    return (
        new
        if needless
        else pick(*(old.args if isinstance(old, pick) else [old]), new, evaluate=False)
    )


def _median(unknown: Symbol, mean: Expr, domain: Domain, statistics: Statistics) -> Expr | None:
    """The minimiser of mean|g(x) − h(θ)|, if the unknown appears in no other way."""
    x, signs = statistics.x, statistics.signs
    holders = [each for each in statistics.within(mean) if each.term.has(unknown)]
    if mean.has(unknown) or len(holders) != 1 or domain.integer:
        return None
    term = holders[0].term
    if not isinstance(term, sp.Abs) or statistics.tied(term) != {unknown}:
        return None
    free, g = term.args[0].as_independent(x, as_Add=True)
    g, h = (-g, free) if g.could_extract_minus_sign() else (g, -free)
    monotone = signs(derivative(g, x)) and signs(derivative(h, unknown))
    if g.has(unknown) or not monotone or signs(derivative(mean, holders[0].symbol)) != -1:
        return None
    value = isolate(h, statistics.name("median", g), unknown, signs, onto=True)
    if value is None:
        return None
    return _outer(sp.Min, domain.hi, _outer(sp.Max, domain.lo, value, signs), signs)
