"""The support and the domains, as a sentence."""

from __future__ import annotations

from collections.abc import Iterator

import sympy as sp
from sympy import Symbol

from ..algebra.arrays.nodes import Entry, Total
from ..model.domain import Domain
from ..model.space import domains
from ..record.estimation import Record
from .notation import Formula


def _range(domain: Domain) -> Formula:
    lo, hi = domain.lo, domain.hi
    if not domain.integer:
        if (lo, hi) == (-sp.oo, sp.oo):
            return (Symbol("ℝ"),)
        return (domain.ends[0], lo, ", ", hi, domain.ends[1])
    if hi - lo == 1:
        return ("{", lo, ", ", hi, "}")
    start: Formula = ("…, ",) if lo.is_infinite else (lo, ", ")
    if hi.is_infinite:
        first = sp.S.Zero if lo.is_infinite else lo + 1
        return ("{", *start, *((first - 1, ", ") * bool(lo.is_infinite)), first, ", …}")
    return ("{", *start, *((hi - 1, ", ") if lo.is_infinite else ("…, ",)), hi, "}")


def _member(symbol: Symbol, domain: Domain) -> Iterator[str | Formula]:
    entries = _range(domain.entry)
    anything = entries == (Symbol("ℝ"),)
    if domain.rules:
        for i, rule in enumerate(domain.rules):
            yield from (" and ",) * bool(i)
            yield (rule.at(symbol), " ≥ " if rule.closed else " > ", sp.S.Zero)
    elif not domain.shape:
        yield (symbol, " ∈ ", *entries)
    elif domain.shape[1:]:
        yield from ((symbol,), " a positive definite " if domain.definite else " a ")
        yield from ((domain.shape[0], " × ", domain.shape[1]), " matrix")
        yield from () if anything or domain.definite else (" with entries in ", entries)
    else:
        yield (symbol, " ∈ ", sp.Pow(Symbol("ℝ"), domain.shape[0], evaluate=False))
        yield from () if anything else (" with ", (Entry(symbol), " ∈ ", *entries))
        if domain.total is not None:
            yield from (" and ", (Total(Entry(symbol), domain.shape[0]), " = ", domain.total))


def setting(record: Record) -> tuple[str | Formula, ...]:
    family = record.family
    parts = list(_member(family.variable, family.support))
    for symbol in record.declared:
        parts += ["; ", *_member(symbol, domains(family)[symbol])]
        parts += [", known"] * (symbol in record.known)
    return tuple(parts)
