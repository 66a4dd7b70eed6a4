"""Compute once what several formulas have in common."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import count

import sympy as sp
from sympy import Expr, Symbol

from ..algebra.forms import length
from ..model.statistics import words

Assignments = list[tuple[Symbol, Expr]]


def shared(
    formulas: Sequence[Expr], costly: Callable[[Expr], bool]
) -> tuple[Assignments, list[Expr]]:
    """Name the `costly` parts that occur twice or more: by what they are, if that is short."""
    found, results = sp.cse(
        list(formulas), symbols=(sp.Dummy() for _ in count()), order="canonical"
    )
    letters = (f"{letter}{n or ''}" for n in count() for letter in "zuvw")
    meaning: dict[Symbol, Expr] = {}
    whole: dict[Symbol, Expr] = {}
    named: Assignments = []
    for dummy, value in found:
        whole[dummy], value = value.xreplace(whole), value.xreplace(meaning)
        if isinstance(value, Expr) and costly(whole[dummy]) and not (-value).is_Atom:
            label = words(value)
            clear = (
                len(label) <= 20 and label[0].isalpha() and length(value) <= 4 and not value.is_Mul
            )
            named.append((sp.Dummy(label if clear else next(letters)), value))
            value = named[-1][0]
        meaning[dummy] = value
    return named, [result.xreplace(meaning) for result in results]


def multiplied_up(terms: dict[Symbol, Expr]) -> Assignments:
    """Write each product by way of earlier ones, so that u³/v² costs one multiplication."""
    done: Assignments = []
    values: dict[Symbol, Expr] = {}
    for symbol, term in sorted(terms.items(), key=lambda pair: _cost(pair[1])):
        # A factor that the term does not divide by may be 0.
        quotients = {s: term / value for s, value in values.items()}
        forms = [term, *(q * s for s, q in quotients.items() if _divisors(q) <= _divisors(term))]
        forms += [s * t for s in values for t in values if values[s] * values[t] == term]
        done.append((symbol, min(forms, key=_cost)))
        values[symbol] = term
    return done


def _divisors(product: Expr) -> set[Expr]:
    powers = (factor.as_base_exp() for factor in sp.Mul.make_args(product))
    return {base for base, n in powers if n.is_negative and not base.is_number}


def _cost(product: Expr) -> int:
    powers = (factor.as_base_exp() for factor in sp.Mul.make_args(product))
    return sum((abs(int(n)) if n.is_Integer else 1) + length(base) - 1 for base, n in powers)


def shared_factors(terms: Sequence[Expr], x: Symbol) -> tuple[Assignments, list[Expr]]:
    """Share the factors of the terms, but leave their partial products to `multiplied_up`."""
    powers = [
        [f.args if f.is_Pow and f.exp.is_Integer else (f, 1) for f in sp.Mul.make_args(term)]
        for term in terms
    ]
    common, results = shared([base for term in powers for base, _ in term], lambda e: e.has(x))
    named = iter(results)
    return common, [sp.Mul(*(next(named) ** n for _, n in term)) for term in powers]
