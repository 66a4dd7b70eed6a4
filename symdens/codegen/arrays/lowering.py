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
from ...algebra.arrays.normal import transposed
from ...algebra.arrays.veil import Veil
from ...algebra.signs import Signs
from ...algebra.stable import call
from ..printer import plain
from .careful import LogSumExp

_CALLS = {
    nodes.Transpose: "transpose", nodes.Diagonal: "diagonal", nodes.DiagonalOf: "diagonal_of",
    nodes.Eye: "eye", nodes.Ones: "ones", nodes.Total: "total", nodes.Product: "product",
    nodes.MultiDigamma: "multidigamma", LogSumExp: "logsumexp",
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
        return e.func(*map(self, e.args))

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
            if (fitted := self._least_squares(word)) is not None:
                return fitted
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

    def _least_squares(self, word: Word) -> Expr | None:
        """(AᵀMA)⁻¹AᵀM·rest, where M is positive definite or is not there."""
        *head, design = factors(word[0].args[0])[1]
        start, rest = word[1 : len(head) + 1], word[len(head) + 1 :]
        if not (rest and tuple(head) == start and start[:1] == transposed((design,))):
            return None
        sides = [self(design), self._word(rest)]
        for weight in head[1:]:
            lower = self._factor(weight.args[0] if isinstance(weight, Inverse) else weight)
            if lower is None or len(head) > 2:
                return None
            how = (
                ("whiten", lower)
                if isinstance(weight, Inverse)
                else ("times", call("transpose", lower))
            )
            sides = [call(*how, side) for side in sides]
        return call("least_squares", *sides)


def _first_row(word: Word) -> int | None:
    return next((i for i, factor in enumerate(word) if is_row(factor)), None)
