"""Vectors and matrices as a textbook prints them, in text and in LaTeX."""

from __future__ import annotations

from typing import Any

from sympy import Expr, Symbol

from ..algebra.arrays.nodes import Entry, Inverse, Transpose, factors, is_form, scalars


class Printed(Symbol):  # type: ignore[misc]
    """A product of arrays, already printed, which the scalar printer sets last in its term."""


class Arrays:
    """What both notations share. `SIGNS` holds their spellings, with {} for each argument."""

    SIGNS: dict[str, str]
    _print: Any
    _indexed = True

    def _spell(self, sign: str, *args: Expr | str) -> str:
        return self.SIGNS[sign].format(*(a if isinstance(a, str) else self._print(a) for a in args))

    def _operand(self, e: Expr) -> str:
        loose = e.is_Add or e.is_Mul or isinstance(e, Transpose | Inverse)
        return self._spell("brackets", e) if loose else str(self._print(e))

    def _word(self, e: Expr) -> tuple[Expr, str]:
        number, word = factors(e)
        parts = (self._spell("brackets", f) if f.is_Add else self._print(f) for f in word)
        return number, " ".join(parts)

    def _print_Printed(self, e: Symbol) -> str:
        return str(e.name)

    def _print_Transpose(self, e: Expr) -> str:
        return self._spell("transpose", self._operand(e.args[0]))

    def _print_Inverse(self, e: Expr) -> str:
        return self._spell("inverse", self._operand(e.args[0]))

    def _print_Entry(self, e: Expr, exp: str | None = None) -> str:
        text = self._operand(e.args[0])
        return self._raised(self._entry(text) if self._indexed else text, exp)

    def _entry(self, vector: str) -> str:
        raise NotImplementedError

    def _raised(self, text: str, exp: str | None, loose: bool = False) -> str:
        """LaTeX's printer hands a function its exponent."""
        return (
            text
            if exp is None
            else f"{{{self._spell('brackets', text) if loose else text}}}^{{{exp}}}"
        )

    def _print_Each(self, e: Expr) -> str:
        term = e.args[0]
        if not (term.is_Function and len(scalars(term)) == 1):
            return self._spell("each", term)
        self._indexed, before = False, self._indexed  # ln x, for a function of one vector
        try:
            return str(self._print(term))
        finally:
            self._indexed = before

    def _over_entries(self, sign: str, e: Expr, exp: str | None) -> str:
        self._indexed, before = True, self._indexed
        try:
            bare = isinstance(term := e.args[0], Entry)
            text = self._spell(sign, term if bare else self._spell("square", term))
        finally:
            self._indexed = before
        return self._raised(text, exp, loose=True)

    def _print_Total(self, e: Expr, exp: str | None = None) -> str:
        return self._over_entries("total", e, exp)

    def _print_Product(self, e: Expr, exp: str | None = None) -> str:
        return self._over_entries("product", e, exp)

    def _print_Trace(self, e: Expr, exp: str | None = None) -> str:
        text = self._print(e.args[0]) if is_form(e) else self._spell("trace", e.args[0])
        return self._raised(text, exp, loose=is_form(e))

    def _print_Det(self, e: Expr, exp: str | None = None) -> str:
        return self._raised(self._spell(type(e).__name__, *e.args), exp)

    def _print_Eye(self, e: Expr) -> str:
        return self._spell(type(e).__name__, *e.args)

    _print_MultiGamma = _print_MultiDigamma = _print_Det
    _print_Ones = _print_Diagonal = _print_DiagonalOf = _print_Eye
