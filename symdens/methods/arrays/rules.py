"""The steps that differentiate each part of an objective, and name the rules that do so."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache

import sympy as sp
from sympy import Expr, Symbol

from ...algebra.arrays.calculus import gradient
from ...algebra.arrays.nodes import (
    DEFINITE,
    ONE,
    Array,
    Det,
    Facts,
    Inverse,
    MultiGamma,
    Total,
    Trace,
    Transpose,
    factors,
    is_form,
    scalars,
)
from ...algebra.arrays.normal import neat
from ...model.statistics import Statistics
from ...record.steps import Line, Prose, Rule, Slope, Step
from ..problem import listed


@cache
def rules() -> dict[str, Rule]:
    """Each rule on the textbook's letters. The right sides are derived."""
    size = Symbol("l", positive=True, integer=True)
    alpha, b = (Array(name, Facts((size, ONE))) for name in ("alpha", "b"))
    a, m = (Array(name, Facts((size, size), definite=DEFINITE)) for name in "AM")
    cases = {
        "linear form": (Trace(Transpose(b) * alpha), alpha),
        "quadratic form": (Trace(Transpose(alpha) * a * alpha), alpha),
        "trace": (Trace(a * m), m),
        "trace with an inverse": (Trace(a * Inverse(m)), m),
        "log-determinant": (sp.log(Det(m)), m),
    }
    return {name: Rule(e, by, gradient(e, by)) for name, (e, by) in cases.items()}


def _kind(part: Expr, by: Symbol) -> tuple[str, bool]:
    """The rule for a part, and whether the chain rule has to carry it to the unknown."""
    if not isinstance(part, Trace):
        kinds = {Det: "log-determinant", MultiGamma: "multivariate gamma"}
        return kinds.get(type(part), "entries"), isinstance(part, Det) and part.args[0] != by
    word = factors(part.args[0])[1]
    holders = [f.args[0] if isinstance(f, Transpose) else f for f in word if f.has(by)]
    if is_form(part) and (ends := word[0].has(by) + word[-1].has(by)):
        return ("linear form", "quadratic form")[ends - 1], set(holders) != {by}
    if any(isinstance(f, Inverse) for f in holders):
        return "trace with an inverse", holders != [Inverse(by)]
    return "trace", holders != [by]


def differentiation(objective: Expr, by: Symbol, statistics: Statistics) -> Iterator[Step]:
    """One step for each rule that the objective, or a term averaged in it, calls for."""
    sources = [objective, *(each.term for each in statistics.within(objective))]
    groups: dict[str, list[tuple[Expr, bool]]] = {}
    for part in dict.fromkeys(p for e in sources for p in scalars(e) if p.has(by)):
        kind, chained = _kind(part, by)
        whole = sp.log(part) if isinstance(part, Det | MultiGamma) else part
        groups.setdefault(kind, []).append((whole, chained))
    for kind, members in sorted(groups.items()):
        parts = sorted((part for part, _ in members), key=lambda e: (is_form(e), str(e)))
        claims = [Rule(part, by, neat(gradient(part, by))) for part in parts]
        lines = tuple(Line(Slope(each.of, by), each.value) for each in claims)
        reason: Prose
        if kind in rules():
            general = rules()[kind]
            matrices = sorted((a for a in general.of.atoms(Array) if a.facts.definite), key=str)
            reason = (
                f"The rule for a {kind} is ",
                Slope(general.of, general.by),
                " = ",
                general.value,
            )
            reason += (", for symmetric ", *listed(matrices)) if matrices else ()
            claims.append(general)
            if kind.startswith("trace") and any(map(is_form, parts)):
                reason += (". A quadratic form is the trace of its matrix times an outer product",)
            reason += (". Apply it with the chain rule",) * any(chained for _, chained in members)
        elif all(isinstance(part, Total) for part in parts):
            reason = ("A sum over the entries is differentiated entry by entry",)
        else:
            reason = ("The logarithm of a product is a sum, which is differentiated term by term",)
        yield Step(reason, lines, tuple(claims))
