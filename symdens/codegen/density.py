"""The functions of a generated module that describe the family, its prior and their ranges."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from itertools import product

import sympy as sp
from sympy import Expr, Symbol, oo

from ..algebra.calculus import Nonzero, derivative, expand_logs
from ..algebra.roots import isolate
from ..algebra.stable import call
from ..model.domain import Domain
from ..model.family import Family
from ..model.prior import Prior, is_angle
from ..model.singular import singular_points
from ..model.space import breaks, centres, domains, hull, kinks
from ..record.estimation import Estimation, Record
from .writer import Writer


def write_support(writer: Writer, record: Record) -> None:
    """The density, where it is defined, and where it is not smooth."""
    family = record.family
    writer.range("support", "Where the density is defined.", family.support)
    doc = f"ln {'phi' if record.method == 'parzen' else 'p'}({writer.print(writer.x)})."
    writer.value("log_density", doc, at_closed_ends(record.log_density, family))
    if places := breaks(family):
        writer.listed("breaks", "Where the density has a kink.", places)


def write_density(writer: Writer, record: Record) -> None:
    write_support(writer, record)
    signs = writer.statistics.signs
    slopes = {u: expand_logs(derivative(record.log_density, u), signs) for u in record.unknowns}
    writer.table("gradient", "The derivative of ln p(x) by each unknown.", slopes)


def write_hessian(writer: Writer, record: Record) -> None:
    signs, unknowns = writer.statistics.signs, record.unknowns
    slopes = [derivative(record.log_density, u) for u in unknowns]
    rows = [[derivative(slope, u) for u in unknowns[: i + 1]] for i, slope in enumerate(slopes)]
    rows = [[expand_logs(e.replace(Nonzero, lambda u: u), signs) for e in row] for row in rows]
    writer.triangle("hessian", "The Hessian of ln p(x): its lower half.", [], rows)


def write_prior(writer: Writer, prior: Prior) -> None:
    log_prior = at_closed_ends(prior.log_density, prior.family)
    doc = "ln p of the unknowns" + ("." if prior.normalised else ", but for a constant.")
    writer.value("log_prior", doc, log_prior)
    signs = writer.statistics.signs
    corners = {
        u: [isolate(kink, sp.S.Zero, u, signs) for kink in kinks(prior.density) if kink.has(u)]
        for u in prior.unknowns
    }
    peaks = {u: centres(prior.density, u, domains(prior.family)[u], signs) for u in prior.unknowns}
    for name, doc, places in (
        ("corners", "Where the prior has a kink.", corners),
        ("landmarks", "Where the prior may have a peak.", peaks),
    ):
        usable = {
            u: [e for e in v if e is not None and not e.has(*prior.unknowns)]
            for u, v in places.items()
        }
        _write_lists(writer, name, doc, usable)


def write_switches(writer: Writer, record: Record) -> None:
    """Kinks, conditions and ends of the support that move with x or with another unknown."""
    assert record.prior
    x, support, signs = writer.x, record.family.support, writer.statistics.signs
    gaps = [
        *kinks(record.log_density + record.prior.density),
        *(c.lhs - c.rhs for c in conditions(record)),
    ]
    gaps += [end - x for end in support.edges]
    places = {}
    for unknown in record.unknowns:
        moving = [
            g for g in gaps if g.has(unknown) and g.has(x, *(set(record.unknowns) - {unknown}))
        ]
        places[unknown] = [
            e for g in moving if (e := isolate(g, sp.S.Zero, unknown, signs)) is not None
        ]
    _write_lists(writer, "switches", "Where the density or a condition switches.", places)


def _write_lists(writer: Writer, name: str, doc: str, places: Mapping[Symbol, list[Expr]]) -> None:
    texts = {u: [writer.print(writer.stable(e)) for e in values] for u, values in places.items()}
    if entries := {u: f"[{', '.join(dict.fromkeys(v))}]" for u, v in texts.items() if v}:
        uses = [e for values in places.values() for e in values]
        writer.define(name, doc, uses, writer.returning(entries))


def write_ranges(writer: Writer, record: Record) -> None:
    """Where the data may lie, and what they, the constants and the prior leave to the unknowns."""
    family = record.family
    if family.support.free_symbols & set(record.unknowns):
        reach = hull(family.support, family, record.known)
        writer.range("reach", "Where data may lie, for some value of the unknowns.", reach)
    ranges = {u: hull(domains(family)[u], family, record.known) for u in record.unknowns}
    narrowed = {u: d for u, d in ranges.items() if d != declared(record, u)}
    # A formula that is clipped to an end such as 1/3 has to meet it in every precision.
    solved = record.solutions if isinstance(record, Estimation) else {}
    narrowed |= {u: ranges[u] for u, e in solved.items() if _is_clipped_inexactly(e, ranges[u])}
    if limits := narrowed | dict(record.limits):
        lines = writer.returning({u: writer.interval(domain) for u, domain in limits.items()})
        ends = [end for domain in limits.values() for end in (domain.lo, domain.hi)]
        writer.define("limits", "The ranges that are left to the unknowns.", ends, lines)


def _is_clipped_inexactly(solution: Expr, domain: Domain) -> bool:
    ends = (end for end in (domain.lo, domain.hi) if end.is_number and end.is_finite)
    return solution.has(sp.Min, sp.Max) and any(sp.Rational(float(end)) != end for end in ends)


def write_kinks(writer: Writer, record: Record, unknowns: Iterable[Symbol]) -> None:
    statistics, values = writer.statistics, {}
    for unknown, kink in product(unknowns, kinks(record.log_density)):
        kink = sp.factor_terms(kink).as_independent(writer.x, as_Add=False)[1]
        if kink.has(writer.x) and statistics.tied(kink) == {unknown}:
            values[unknown] = isolate(kink, sp.S.Zero, unknown, statistics.signs)
    if values := {unknown: value for unknown, value in values.items() if value is not None}:
        writer.table("kinks", "The value of each unknown that puts x on a kink.", values)


def declared(record: Record, symbol: Symbol) -> Domain:
    """The fixed interval of a parameter. An unknown's is not narrowed by its prior."""
    family = (
        record.prior.likelihood if record.prior and symbol in record.unknowns else record.family
    )
    if record.prior and is_angle(record.prior.likelihood, symbol.name):
        family = record.family
    return hull(family.params[symbol.name], family)


def conditions(record: Record) -> list[Expr]:
    """The inequalities that a fixed interval for each parameter does not express."""
    family, pairs = record.family, []
    for symbol, domain in () if family.has_arrays else domains(family).items():
        if domain.lo.free_symbols:
            pairs.append((domain.lo, symbol, domain.lo_closed))
        if domain.hi.free_symbols:
            pairs.append((symbol, domain.hi, domain.hi_closed))
    for support in (family.support, *(domains(family)[u] for u in record.unknowns)):
        width = support.hi - support.lo
        if not (width.has(oo) or width.is_positive or width.is_number):
            pairs.append((support.lo, support.hi, support.integer))
    if isinstance(record, Estimation):
        pairs += [(sp.S.Zero, need, False) for need in record.needs]
    rules = [(sp.Le if closed else sp.Lt)(lo, hi, evaluate=False) for lo, hi, closed in pairs]
    # Where a 0/0 could not be removed, the formula has no value to give.
    holes = singular_points(record.log_density, domains(family))
    inner = [(s, at) for s, at in holes if at not in (domains(family)[s].lo, domains(family)[s].hi)]
    return rules + [sp.Ne(symbol, place, evaluate=False) for symbol, place in inner]


def at_closed_ends(term: Expr, family: Family) -> Expr:
    """Make 0·ln 0 zero, where a closed end lets the argument of a logarithm be 0."""
    if term.is_Add:
        return sp.Add(*(at_closed_ends(each, family) for each in term.args))
    ends = [
        {symbol: end}
        for symbol, d in {**domains(family), family.variable: family.support}.items()
        for end, closed in ((d.lo, d.lo_closed), (d.hi, d.hi_closed))
        if closed
    ]
    for factor in sp.Mul.make_args(term):
        if isinstance(factor, sp.log) and not (rest := term / factor).is_number:
            u = factor.args[0]
            if any(_vanishes(u, end) for end in ends):
                near_one = u.as_coeff_Add()[0] == 1
                return call("xlog1py", rest, u - 1) if near_one else call("xlogy", rest, u)
    return term


def _vanishes(u: Expr, at: Mapping[Symbol, Expr]) -> bool:
    try:
        return bool(u.subs(at) == 0)
    except ValueError:  # a Min or a Max of 1/0
        return False
