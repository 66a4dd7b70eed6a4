"""Lend the scalar algebra to expressions in arrays, and judge definiteness."""

from __future__ import annotations

import sympy as sp
from sympy import Expr, Symbol, oo

from ..calculus import expand_logs, log_of
from ..signs import Range, Signs
from .nodes import (
    DEFINITE,
    SEMIDEFINITE,
    UNKNOWN,
    Array,
    Det,
    Diagonal,
    DiagonalOf,
    Entry,
    Eye,
    Inverse,
    MultiGamma,
    Product,
    Scalar,
    Total,
    Trace,
    Word,
    factors,
    is_array,
)
from .normal import assembled, normal, terms, transposed


class Veil:
    """Puts a symbol in place of each trace, determinant, total and entry, with its known range."""

    def __init__(self, signs: Signs) -> None:
        self.signs = signs.within({})
        self.masks: dict[Expr, Symbol] = {}

    def __call__(self, e: Expr) -> Expr:
        if not isinstance(e, Scalar):
            return e.func(*map(self, e.args)) if e.has(Scalar) else e
        if e not in self.masks:
            lo, hi = self._range(e)
            facts = {"nonnegative": True} if lo.is_nonnegative else {"real": True}
            self.masks[e] = Symbol(f"@{len(self.masks):03}", **facts)
            self.signs.ranges[self.masks[e]] = lo, hi
        return self.masks[e]

    def lifted(self, e: Expr) -> Expr:
        return e.xreplace({mask: part for part, mask in self.masks.items()})

    def sign(self, e: Expr) -> int | None:
        return self.signs(self(e))

    def _range(self, e: Expr) -> Range:
        inner = e.args[0]
        if isinstance(e, Entry) and isinstance(inner, Array):
            return inner.facts.lo, inner.facts.hi
        if isinstance(e, Entry):
            positive = isinstance(inner, DiagonalOf) and self.definite(inner.args[0])
        elif isinstance(e, Total | Product):
            positive = self.sign(inner) == 1
        elif isinstance(e, Trace):
            word = factors(inner)[1]
            pair = len(word) == 2 and all(map(self._level, word))
            positive = pair or any(self._mirrored(word[i:] + word[:i]) for i in range(len(word)))
        else:
            positive = isinstance(e, MultiGamma) or (isinstance(e, Det) and self.definite(inner))
        return sp.S.Zero if positive else -oo, oo

    def definite(self, matrix: Expr) -> int:
        """DEFINITE or SEMIDEFINITE, if a sum of squares shows that. Otherwise UNKNOWN."""
        levels = [self._mirrored(w) * (self.sign(c) == 1) for w, c in terms(matrix).items() if w]
        return UNKNOWN if UNKNOWN in levels else max(levels, default=UNKNOWN)

    def _mirrored(self, word: Word) -> int:
        """The level of a product Bᵀ·A·B."""
        half, odd = divmod(len(word), 2)
        level = (
            UNKNOWN if word != transposed(word) else self._level(word[half]) if odd else DEFINITE
        )
        whole = all(self._level(factor) == DEFINITE for factor in word[:half])
        return level if whole else min(level, SEMIDEFINITE)

    def _level(self, factor: Expr) -> int:
        if isinstance(factor, Array):
            return factor.facts.definite
        if isinstance(factor, Inverse):
            return DEFINITE if self.definite(factor.args[0]) else UNKNOWN
        if isinstance(factor, Diagonal):
            return DEFINITE if self.sign(normal(Entry(factor.args[0]))) == 1 else UNKNOWN
        return self.definite(factor) if factor.is_Add else DEFINITE * isinstance(factor, Eye)


def logarithm(e: Expr, signs: Signs) -> Expr:
    """ln e as a sum, in normal form."""
    veil = Veil(signs)
    return _of_products(log_of(expand_logs(veil(normal(e)), veil.signs), veil.signs), veil)


def with_logs_expanded(e: Expr, signs: Signs) -> Expr:
    """The normal form, with each logarithm as a sum."""
    if is_array(e):
        return assembled({word: with_logs_expanded(c, signs) for word, c in terms(e).items()})
    veil = Veil(signs)
    return _of_products(expand_logs(veil(normal(e)), veil.signs), veil)


def _of_products(e: Expr, veil: Veil) -> Expr:
    """Lift the veil, and go on with the logarithms of products and those inside totals."""
    inner = {}
    for part, mask in veil.masks.items():
        if isinstance(part, Product) and mask.is_nonnegative:
            inner[sp.log(mask)] = Total(logarithm(part.args[0], veil.signs), part.args[1])
        elif isinstance(part, Total):
            inner[mask] = Total(with_logs_expanded(part.args[0], veil.signs), part.args[1])
    return normal(veil.lifted(e.xreplace(inner)))
