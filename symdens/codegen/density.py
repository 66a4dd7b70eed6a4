"""The functions of a generated module that describe the family."""

from __future__ import annotations

import sympy as sp
from sympy import Expr, oo

from ..algebra.calculus import derivative, expand_logs
from ..algebra.stable import call
from ..model.family import Family
from ..model.space import breaks, domains
from ..record.estimation import Estimation
from .layout import listing
from .writer import Writer


def write_density(writer: Writer, record: Estimation) -> None:
    family, log_p, signs = record.family, record.log_density, writer.statistics.signs
    writer.range("support", "Where the density is defined.", family.support)
    if rules := _conditions(family):
        items = [f'"{rule}": {writer.print(writer.stable(rule))}' for rule in rules]
        body = listing("return {", items, "}")
        writer.define("allowed", "The conditions between parameters.", rules, body)
    terms = [_at_closed_ends(term, family) for term in sp.Add.make_args(log_p)]
    writer.value("log_density", "ln p(x).", sp.Add(*terms))
    slopes = {u: expand_logs(derivative(log_p, u), signs) for u in record.unknowns}
    writer.table("gradient", "The derivative of ln p(x) by each unknown.", slopes)
    if places := breaks(family):
        lines, texts = writer.prepare(places)
        lines += listing("return [", texts, "]")
        writer.define("breaks", "Where the density has a kink.", places, lines)


def _conditions(family: Family) -> list[Expr]:
    """The inequalities that a fixed interval for each parameter does not express."""
    pairs = []
    for symbol, domain in domains(family).items():
        if domain.lo.free_symbols:
            pairs.append((domain.lo, symbol, domain.lo_closed))
        if domain.hi.free_symbols:
            pairs.append((symbol, domain.hi, domain.hi_closed))
    support = family.support
    width = support.hi - support.lo
    if not (width.has(oo) or width.is_positive or width.is_number):
        pairs.append((support.lo, support.hi, support.integer))
    return [(sp.Le if closed else sp.Lt)(lo, hi, evaluate=False) for lo, hi, closed in pairs]


def _at_closed_ends(term: Expr, family: Family) -> Expr:
    """Make 0·ln 0 zero, where a closed end lets the argument of a logarithm be 0."""
    ends = [
        {symbol: end}
        for symbol, d in {**domains(family), family.variable: family.support}.items()
        for end, closed in ((d.lo, d.lo_closed), (d.hi, d.hi_closed))
        if closed
    ]
    for factor in sp.Mul.make_args(term):
        if isinstance(factor, sp.log) and not (rest := term / factor).is_number:
            u = factor.args[0]
            if any(u.subs(end) == 0 for end in ends):
                near_one = u.as_coeff_Add()[0] == 1
                return call("xlog1py", rest, u - 1) if near_one else call("xlogy", rest, u)
    return term
