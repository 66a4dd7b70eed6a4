"""Polynomial rewriting that is bounded by size, never by time, so its results are repeatable."""

from __future__ import annotations

from functools import lru_cache
from math import comb, prod

import sympy as sp
from sympy import Expr
from sympy.polys import polyconfig

MOST_TERMS = 400
HIGHEST_POWER = 12


def _terms(e: Expr) -> tuple[int, int]:
    """Bounds on the number of terms in the expanded numerator and denominator."""
    if e.is_Add or e.is_Mul:
        tops, bottoms = zip(*map(_terms, e.args), strict=True)
        if e.is_Mul:
            return prod(tops), prod(bottoms)
        # A base that recurs in several denominators counts once, at its highest power.
        highest: dict[Expr, Expr] = {}
        for f in (factor for term in e.args for factor in sp.Mul.make_args(term)):
            if f.is_Pow and f.exp.is_Integer and f.exp < 0:
                highest[f.base] = max(highest.get(f.base, 0), -f.exp)
        common = prod(_terms(base**n)[0] for base, n in highest.items())
        below = min(prod(bottoms), common * max(bottoms))
        above = sum(top * -(-below // bottom) for top, bottom in zip(tops, bottoms, strict=True))
        return above, below
    if e.is_Pow and e.exp.is_Rational:
        n = abs(int(e.exp))
        if max(abs(e.exp.p), e.exp.q) > HIGHEST_POWER:
            return 10**9, 1
        top, bottom = (comb(count + n - 1, n) for count in _terms(e.base))
        return (top, bottom) if e.exp > 0 else (bottom, top)
    return 1, 1


def small(e: Expr, allowance: int = 1) -> bool:
    """Whether expanding this is sure to be quick."""
    return max(_terms(e)) <= allowance * MOST_TERMS


def masked(e: Expr) -> tuple[Expr, dict[Expr, Expr]]:
    """A rational function of symbols, and the substitution that gives `e` back."""
    masks: dict[Expr, Expr] = {}

    def mask(part: Expr) -> Expr:
        if part.is_Rational or part.is_Symbol:
            return part
        if part.is_Add or part.is_Mul or (part.is_Pow and part.exp.is_Integer):
            return part.func(*map(mask, part.args))
        base, exponent = part.as_base_exp()
        n = exponent.as_coeff_Mul()[0].p
        if abs(n) > HIGHEST_POWER:
            n = 1
        root = base ** (exponent / n)
        return masks.setdefault(root, sp.Symbol(f"#{len(masks):03}")) ** n

    return mask(e), {symbol: part for part, symbol in masks.items()}


@lru_cache(maxsize=512)  # one derivation asks for most polynomials several times
def factor_polynomial(e: Expr) -> Expr:
    """SymPy's `factor`, with more trial points. It tries three at random; if the polynomial happens
    to split further at all of them, it spends minutes lifting factors that are not there.
    """
    with polyconfig.using(EEZ_NUMBER_OF_CONFIGS=20):
        return sp.factor(e)


def factored(e: Expr) -> Expr:
    """Factor over a common denominator, leaving the insides of functions alone."""
    image, back = masked(e)
    return factor_polynomial(image).xreplace(back) if small(image) else e


def expanded(e: Expr) -> Expr:
    """Multiply out the sums in numerators, leaving denominators and functions alone."""

    def spread(part: Expr) -> Expr:
        if part.is_Add:
            return sp.Add(*map(spread, part.args))
        terms = [sp.S.One]
        for factor in sp.Mul.make_args(part):
            base, n = factor.as_base_exp()
            repeats = int(n) if base.is_Add and n.is_Integer and n > 0 else 0
            for pieces in [sp.Add.make_args(spread(base))] * repeats if repeats else [(factor,)]:
                terms = list(sp.Add.make_args(sp.Add(*(a * b for a in terms for b in pieces))))
        return sp.Add(*terms)

    return spread(e) if _spread_size(e) <= MOST_TERMS else e


def _spread_size(e: Expr) -> int:
    if e.is_Add or e.is_Mul:
        return (sum if e.is_Add else prod)(map(_spread_size, e.args))
    if e.is_Pow and e.exp.is_Integer and e.exp > 0:
        return int(_spread_size(e.base) ** min(int(e.exp), 64))
    return 1


def tidy(e: Expr) -> Expr:
    """The shortest of a few equal forms."""
    flat = expanded(e)
    forms = [sp.Add(*map(_common_number_out, sp.Add.make_args(e))), flat, gathered(flat)]
    if small(e) and e.count_ops() < 60:
        product = factored(e)
        forms += [product, 1 / expanded(1 / product)] if product != 0 else [product]
    return min((form for form in forms if _keeps_distances(e, form)), key=length)


def _keeps_distances(before: Expr, after: Expr) -> bool:
    """Whether no denominator has been multiplied out from a² + (b − c)², which would cancel."""

    def denominators(e: Expr) -> set[Expr]:
        return {p.base for p in e.atoms(sp.Pow) if p.exp.is_negative and p.base.is_Add}

    squared = any(
        p.base.is_Add and p.exp == 2 for d in denominators(before) for p in d.atoms(sp.Pow)
    )
    return not squared or denominators(after) <= denominators(before)


def shortest(e: Expr) -> Expr:
    """As `tidy`, but for any size that can be factored, and with a preference for the product."""
    flat = expanded(product := factored(e))
    return min(product, gathered(flat), flat, gathered(expanded(e)), e, key=length)


def _common_number_out(term: Expr) -> Expr:
    """(θ − x)/σ² for (2θ − 2x)/(2σ²)."""
    pairs = [f.primitive() if f.is_Add else (1, f) for f in sp.Mul.make_args(term)]
    return sp.Mul(*(part for pair in pairs for part in pair))


def gathered(e: Expr) -> Expr:
    """Add up the terms that share a denominator or a function, and cancel within each group."""
    groups: dict[Expr, list[Expr]] = {}
    for term in sp.Add.make_args(e):
        kernel = [f for f in sp.Mul.make_args(term) if not f.as_base_exp()[0].is_Atom]
        groups.setdefault(sp.Mul(*kernel), []).append(term)
    sums = [sp.Add(*terms) for terms in groups.values()]
    pairs = [(s, factored(s) if s.is_Add else s) for s in sums]
    return sp.Add(
        *(min(pair, key=length) if _keeps_distances(*pair) else pair[0] for pair in pairs)
    )


def length(e: Expr) -> int:
    """The number of leaves and functions."""
    return 1 if e.is_Atom else sum(map(length, e.args)) + bool(e.is_Function)


class PlusFirst:
    """For SymPy's printers: x − μ, not −μ + x."""

    def _as_ordered_terms(self, e: Expr, order: str | None = None) -> list[Expr]:
        terms = e.as_ordered_terms()
        if len(terms) == 2 and terms[1] == 1 and not terms[0].is_Symbol:
            terms.reverse()
        first = next((t for t in terms if not t.could_extract_minus_sign()), terms[0])
        return [first, *(term for term in terms if term is not first)]


class Plain(PlusFirst, sp.StrPrinter):  # type: ignore[misc]
    """Prints as `str` does, but with no needless leading minus."""
