"""The functions of a generated module that touch the data."""

from __future__ import annotations

from collections.abc import Sequence

import sympy as sp
from sympy import Expr

from ..algebra.stable import call
from ..model.statistics import Statistic
from .layout import statement
from .printer import plain
from .sharing import multiplied_up, shared_factors
from .writer import Writer

_SPREADS = {"var": "mean_and_variance", "cov": "mean_and_covariance"}


def write_averages(writer: Writer, formulas: Sequence[Expr]) -> None:
    """The statistics that these formulas need."""
    statistics = writer.statistics
    needed = statistics.within(*formulas)
    if fixed := [each for each in needed if not statistics.tied(each.term)]:
        write_statistics(writer, fixed)
    if varying := [each for each in needed if statistics.tied(each.term)]:
        _write_terms(writer, [part for each in varying for part in _parts(writer, each, formulas)])


def _parts(writer: Writer, statistic: Statistic, formulas: Sequence[Expr]) -> list[Statistic]:
    """ln(eᵃ + eᵇ) is (a + b + |a − b|)/2 and a logarithm, whose sum needs few of them.

    That loses the digits of a tiny mean, so no formula may scale it up.
    """
    term = writer.stable(statistic.term)
    if term.func.__name__ != "logaddexp" or not all(
        e.diff(statistic.symbol).is_number for e in formulas
    ):
        return [statistic]
    a, b = term.args
    if a + b != 0 and not ((a + b).has(writer.x) and writer.statistics.tied(a + b)):
        return [statistic]
    shares = {_size(a - b): sp.S.Half, call("log1p", _lesser(a - b)): 1, a + b: sp.S.Half}
    symbols = {writer.statistics.name("mean", e): share for e, share in shares.items() if e != 0}
    writer.in_parts[statistic.symbol] = sp.Add(*(share * s for s, share in symbols.items()))
    return [writer.statistics.by_symbol[symbol] for symbol in symbols]


def _size(z: Expr) -> Expr:
    return call("absolute", -z if z.could_extract_minus_sign() else z)


def _lesser(z: Expr) -> Expr:
    """exp(−|z|)."""
    return call("exp", -_size(z))


def write_statistics(writer: Writer, statistics: Sequence[Statistic]) -> None:
    """The statistics that hold no unknown, which are taken once."""
    show, lines = writer.print, []
    x, spreads = ", ".join(writer.observation), {s.term for s in statistics if s.kind in _SPREADS}
    for each in statistics:
        name, term = show(each.symbol), writer.stable(each.term)
        if each.kind in ("min", "max"):
            lines.append(f"    {name} = sample.{each.kind}")
        elif each.kind in _SPREADS:
            names = f"{show(writer.statistics.name('mean', each.term))}, {name} = "
            lines += statement(names, f"sample.{_SPREADS[each.kind]}(lambda {x}: {show(term)})")
        elif each.kind != "mean" or each.term not in spreads:
            text = writer.summand(term) if each.kind == "mean" else show(term)
            lines += statement(f"{name} = ", f"sample.{each.kind}(lambda {x}: {text})")
    means = [writer.statistics.name("mean", s.term) for s in statistics if s.kind in _SPREADS]
    lines += writer.returning({s: show(s) for s in (*(each.symbol for each in statistics), *means)})
    constants = [
        s
        for each in statistics
        for s in writer.reads(each.term)
        if s in map(plain, writer.symbols[1:])
    ]
    doc = "What the likelihood needs of the sample, whatever the unknowns are."
    writer.define("statistics", doc, constants, lines, first=["sample"])


def _write_terms(writer: Writer, statistics: Sequence[Statistic]) -> None:
    """The terms that are averaged again at each iteration, with no operation done twice."""
    terms = [writer.stable(each.term) for each in statistics]
    terms = [sp.log(1 + t.args[0]) if t.func.__name__ == "log1p" else t for t in terms]
    # With ln x at hand, exp(k·ln x) is cheaper than a power.
    logs = {f.args[0] for term in terms for f in term.atoms(sp.log)}
    powers = {p for t in terms for p in t.atoms(sp.Pow) if p.base in logs and not p.exp.is_number}
    cheaper = {p: call("exp", p.exp * sp.log(p.base)) for p in powers}
    sigmoids = [f for t in terms for f in t.atoms(sp.Function) if f.func.__name__ == "expit"]
    for each, lesser in ((f, _lesser(f.args[0])) for f in sigmoids):
        if 1 + lesser in logs:
            cheaper[each] = call("maximum", lesser, call("sign", each.args[0])) / (1 + lesser)
    common, results = shared_factors([term.xreplace(cheaper) for term in terms], writer.x)

    local = {each.symbol: sp.Dummy(f"t{each.symbol.name[1:]}") for each in statistics}
    products = dict(multiplied_up(dict(zip(local.values(), results, strict=True))))
    reused = set().union(*(e.free_symbols for e in products.values()))
    lines = writer.assign(common + [pair for pair in products.items() if pair[0] in reused])
    entries = {s: writer.summand(t if t in reused else products[t]) for s, t in local.items()}
    doc = "The terms that hold an unknown. Their means, under these names, change as it does."
    uses = [each.term for each in statistics]
    writer.define("terms", doc, uses, lines + writer.returning(entries), writer.observation)
