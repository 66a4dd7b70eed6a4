"""Rewrite matrix algebra as calls of the runtime, which the scalar generator then prints.

The inverse of a positive definite matrix is applied by solves with its Cholesky factor.
"""

from __future__ import annotations

import sympy as sp
from sympy import Expr

from ...algebra.arrays import nodes
from ...algebra.arrays.nodes import (
    Array,
    Det,
    Each,
    Entry,
    Inverse,
    MultiGamma,
    Trace,
    Word,
    factors,
    has_arrays,
    is_array,
    is_form,
    is_row,
    shape_of,
)
from ...algebra.arrays.normal import normal, transposed
from ...algebra.arrays.veil import Veil
from ...algebra.signs import Signs
from ...algebra.stable import call
from ..printer import plain

_CALLS = {
    nodes.Transpose: "transpose", nodes.Diagonal: "diagonal", nodes.DiagonalOf: "diagonal_of",
    nodes.Eye: "eye", nodes.Ones: "ones", nodes.Total: "total", nodes.Product: "product",
    nodes.MultiDigamma: "multidigamma",
}  # fmt: skip


class Lowering:
    def __init__(self, signs: Signs) -> None:
        self.veil = Veil(signs)

    def __call__(self, e: Expr) -> Expr:
        if not has_arrays(e):
            return e
        if isinstance(e, Array):
            return plain(e)
        if isinstance(e, Each | Entry):
            return self(e.args[0])
        if is_array(e) and (e.is_Mul or e.is_Pow or isinstance(e, Inverse)):
            number, word = factors(e)
            return self(number) * self._word(word)
        if name := _CALLS.get(type(e)):
            return call(name, *map(self, e.args[: e.shown]))
        if isinstance(e, Trace):
            return self._trace(e)
        if isinstance(e, Det | MultiGamma):
            general = isinstance(e, Det) and not self.veil.definite(e.args[0])
            return call("det", self(e.args[0])) if general else sp.exp(self._log(e))
        if isinstance(e, sp.log) and (found := self._log(e.args[0])) is not None:
            return found
        return self._at_zero(e) or e.func(*map(self, e.args))

    def term(self, e: Expr) -> Expr:
        """A term to be averaged. An outer product is left to the sum, as its two vectors."""
        number, word = factors(e)
        if (cut := _first_row(word)) is None:
            return self(e)
        left, right = self._word(word[:cut]), self._word(transposed(word[cut:]))
        return call("Outer", self(number) * left, right)

    def _factor(self, matrix: Expr) -> Expr | None:
        return call("cholesky", self(matrix)) if self.veil.definite(matrix) else None

    def _log(self, e: Expr) -> Expr | None:
        if isinstance(e, MultiGamma):
            return call("multigammaln", *map(self, e.args))
        if isinstance(e, sp.Abs) and isinstance(e.args[0], Det):
            return call("log_det_lu", self(e.args[0].args[0]), 0)
        if not isinstance(e, Det):
            return None
        lower = self._factor(e.args[0])
        return call("log_det_lu", self(e.args[0])) if lower is None else call("log_det", lower)

    def _word(self, word: Word) -> Expr:
        first, last = word[0], word[-1]
        if cut := _first_row(word):
            return call("outer", self._word(word[:cut]), self._word(transposed(word[cut:])))
        if isinstance(first, Inverse):
            lower = self._factor(first.args[0])
            if lower is not None and len(word) == 1:
                return call("inverse", lower)
            rest = self._word(word[1:] or (nodes.Eye(shape_of(first)[0]),))
            return (
                call("solve_lu", self(first.args[0]), rest)
                if lower is None
                else call("solve", lower, rest)
            )
        if len(word) == 1:
            return self(first)
        if isinstance(last, Inverse):
            return call("transpose", self._word(transposed(word)))
        return call("times", self(first), self._word(word[1:]))

    def _trace(self, e: Expr) -> Expr:
        word = factors(e.args[0])[1]
        if not is_form(e):
            if len(word) == 2 and not e.has(Inverse):
                return call("dot", self._word(transposed(word[:1])), self(word[1]))
            turns = [word[i:] + word[:i] for i in range(len(word))]
            turn = next((each for each in turns if isinstance(each[0], Inverse)), word)
            return call("trace", self._word(turn))
        left, middle, right = word[0].args[0], word[1:-1], word[-1]
        if left == right and not middle:
            return call("squared", self(right))
        if left == right and len(middle) == 1 and isinstance(middle[0], Inverse):
            lower = self._factor(middle[0].args[0])
            if lower is not None:
                return call("squared", call("whiten", lower, self(right)))
        return call("dot", self(left), self._word(word[1:]))

    def _at_zero(self, e: Expr) -> Expr | None:
        """Make 0·ln 0 zero, for an entry that may be on the end of its range."""
        for factor in e.args if e.is_Mul and nodes.has_entries(e) else ():
            if isinstance(factor, sp.log) and not (rest := e / factor).is_number:
                inside = factor.args[0]
                ends = (
                    inside.xreplace({entry: end})
                    for entry in nodes.scalars(inside)
                    if isinstance(entry, Entry) and isinstance(entry.args[0], Array)
                    for end in (entry.args[0].facts.lo, entry.args[0].facts.hi)
                )
                if 0 in ends and inside.as_coeff_Add()[0] == 1:
                    return call("xlog1py", self(rest), self(inside - 1))
                if inside.is_Function and self.veil.sign(normal(inside)) == 1:
                    return call("xlogy", self(rest), self(inside))
        return None


def _first_row(word: Word) -> int | None:
    return next((i for i, factor in enumerate(word) if is_row(factor)), None)
