"""A family's formulas at the parameter values where, as written, they are 0/0."""

from __future__ import annotations

from collections.abc import Mapping

from sympy import Expr, Symbol

from ..algebra.removable import removed, singularities, written_out
from .domain import Domain


def singular_points(e: Expr, domains: Mapping[Symbol, Domain]) -> list[tuple[Symbol, Expr]]:
    """The allowed values of single parameters at which the formula divides by 0."""
    scalars = [symbol for symbol, domain in domains.items() if not domain.shape]
    return [(s, place) for s, place in singularities(e, scalars) if domains[s].contains(place)]


def smoothed(e: Expr, domains: Mapping[Symbol, Domain]) -> Expr:
    """An equal formula that has its limit at those values, where one is found."""
    for symbol, place in singular_points(e, domains):
        e = removed(e, symbol, place)
    return e


def at_limits(e: Expr, values: Mapping[Symbol, Expr]) -> Expr:
    """The formula's limit at those of the values that would make it 0/0."""
    for symbol, value in values.items():
        if value.is_Rational and (symbol, value) in singularities(e, [symbol]):
            smooth = removed(e, symbol, value)
            e = e if smooth == e else written_out(smooth.xreplace({symbol: value}))
    return e
