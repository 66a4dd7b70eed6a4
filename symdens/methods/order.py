"""Unknowns that no derivative finds: the ends of the support, and the centre of a kink."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import sympy as sp
from sympy import Expr, Symbol, oo

from ..algebra.calculus import derivative
from ..algebra.roots import isolate
from ..algebra.signs import Signs
from ..model.domain import Domain
from ..model.family import Family
from ..model.space import domains, hull
from ..model.statistics import Statistics
from ..record.steps import Formula, Hat, Line, Prose, Step

Values = dict[Symbol, Expr]


def solve(
    family: Family, log_p: Expr, mean: Expr, statistics: Statistics
) -> tuple[Values, dict[Symbol, Domain], list[Step]]:
    """The unknowns that order statistics give, the ranges left to others, and the steps."""
    support, unknowns = family.support, [s for s in domains(family) if s in statistics.unknowns]
    known = [s for s in domains(family) if s not in unknowns]
    ends = [support.lo, support.hi]
    found: Values = {}
    limits: dict[Symbol, Domain] = {}
    steps: list[Step] = []

    def record(reason: Prose, values: Values, lines: tuple[Line, ...] = ()) -> None:
        found.update(values)
        lines += tuple(Line(Hat(unknown), value) for unknown, value in values.items())
        steps.append(Step(reason, lines, tuple(Formula(*pair) for pair in values.items())))

    if support.rules:
        moved = statistics.tied(sp.Tuple(*ends))
        limits |= {u: hull(domains(family)[u], family, known) for u in unknowns if u in moved}
        if moved:
            steps.append(Step(("The support holds the data only if",), _held(family, statistics)))
    elif any(len(statistics.tied(end)) > 1 for end in ends):
        if both := _both_ends(family, log_p, statistics):
            record(
                ("The likelihood rises as the support shrinks, so its ends meet the data",), both
            )
        moved = statistics.tied(ends[0]) | statistics.tied(ends[1])
        limits |= {
            u: hull(domains(family)[u], family, known) for u in unknowns if u in moved and not both
        }
    for unknown in unknowns:
        domain = hull(domains(family)[unknown], family, known)
        if unknown in found or unknown in limits:
            continue
        if any(end.has(unknown) for end in ends):
            box, lines, complete = room(unknown, domain, family, statistics)
            trend = statistics.signs(derivative(log_p, unknown)) if complete else None
            edge = box.hi if trend == 1 else box.lo if trend == -1 else (box.lo + box.hi) / 2
            if trend is None or not statistics.within(edge) or edge.has(oo, -oo):
                limits[unknown] = box
                steps.append(Step(("The support holds the data only if",), lines))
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
    signs, support, lines, complete = statistics.signs, family.support, [], True
    if support.rules:
        return domain, _held(family, statistics), False
    for end, side in ((support.lo, -1), (support.hi, 1)):
        if not end.has(unknown):
            continue
        extreme = statistics.name("min" if side < 0 else "max", family.variable)
        lines.append(Line(end, extreme, "≤" if side < 0 else "≥"))
        trend, bound = (
            signs(derivative(end, unknown)),
            isolate(end, extreme, unknown, signs, onto=True),
        )
        if not trend or bound is None:
            complete = False
            continue
        whole = support.integer and bound.xreplace({extreme: family.variable}).is_integer
        if trend * side > 0:
            bound = -sp.floor(-bound) if domain.integer and not whole else bound
            domain = replace(domain, lo=_outer(sp.Max, domain.lo, bound, signs), lo_closed=True)
        else:
            bound = sp.floor(bound) if domain.integer and not whole else bound
            domain = replace(domain, hi=_outer(sp.Min, domain.hi, bound, signs), hi_closed=True)
    return domain, tuple(lines), complete


def _outer(pick: Any, old: Expr, new: Expr, signs: Signs) -> Expr:
    """Max or Min of two bounds, without the one that can never be active."""
    needless = old.is_infinite or signs(new - old) in (0, 1 if pick is sp.Max else -1)
    return (
        new
        if needless
        else pick(*(old.args if isinstance(old, pick) else [old]), new, evaluate=False)
    )


def _both_ends(family: Family, log_p: Expr, statistics: Statistics) -> Values | None:
    """Take the ends themselves as the parameters, and see that the density falls as they part."""
    support, x = family.support, family.variable
    pair = sorted(statistics.tied(support.lo) | statistics.tied(support.hi), key=str)
    lo, hi = sp.Dummy(real=True), sp.Dummy(real=True)
    lines = [(end - value).as_poly(*pair) for end, value in ((support.lo, lo), (support.hi, hi))]
    if len(pair) != 2 or any(line is None or line.total_degree() != 1 for line in lines):
        return None
    matrix, column = sp.linear_eq_to_matrix([line.as_expr() for line in lines], pair)
    if matrix.det() == 0 or any(domains(family)[unknown].integer for unknown in pair):
        return None
    values = dict(zip(pair, (matrix.adjugate() * column / matrix.det()).expand(), strict=True))
    signs = Signs({**statistics.signs.ranges, hi: (lo, oo), x: (lo, hi)})
    slopes = [signs(derivative(log_p.xreplace(values), end)) for end in (lo, hi)]
    free = all(_is_free(domains(family)[u], values[u], signs) for u in pair)
    if slopes != [1, -1] or not free:
        return None
    extremes = {lo: statistics.name("min", x), hi: statistics.name("max", x)}
    return {unknown: sp.factor(value.xreplace(extremes)) for unknown, value in values.items()}


def _is_free(domain: Domain, value: Expr, signs: Signs) -> bool:
    gaps = [gap for gap in (value - domain.lo, domain.hi - value) if not gap.has(oo)]
    return all(signs(gap) == 1 for gap in gaps)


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
