"""How a textbook prints vectors and matrices, whatever the medium."""

from __future__ import annotations

import sympy as sp
from sympy import Expr

from ..algebra.arrays.nodes import Entry, Inverse, Transpose, factors, is_form, scalars
from .functions import Functions
from .notation import Printed


def _entrywise(vector: Expr) -> Expr:
    """aᵢ + 2bᵢ for (a + 2b)ᵢ."""
    terms = map(factors, sp.Add.make_args(vector))
    return sp.Add(*(number * Entry(sp.Mul(*word)) for number, word in terms))


class Arrays(Functions):
    """A vector is bold, and its entries are not."""

    def _operand(self, e: Expr) -> str:
        loose = e.is_Add or e.is_Mul or e.is_Pow or isinstance(e, Transpose | Inverse)
        return self._brackets(self._print(e)) if loose else self._print(e)

    def _argument(self, e: Expr) -> str:
        return super()._argument(self._opened(e))

    def _group(self, e: Expr) -> str:
        return super()._group(self._opened(e))

    def _opened(self, e: Expr) -> Expr:
        summed = isinstance(e, Entry) and self._indexed and e.args[0].is_Add
        return _entrywise(e.args[0]) if summed else e

    def _show_Mul(self, e: Expr) -> str:
        if e.is_commutative:
            return super()._show_Mul(e)
        number, word = factors(e)
        text = self._juxtaposed(list(word), [self._factor(f, followed=False) for f in word])
        return super()._show_Mul(sp.Mul(*sp.Mul.make_args(number), Printed(text), evaluate=False))

    def _show_Pow(self, e: Expr) -> str:
        return super()._show_Pow(e) if e.is_commutative else self._show_Mul(e)

    def _show_Transpose(self, e: Expr) -> str:
        return self._operand(e.args[0]) + self._spell("transpose")

    def _show_Inverse(self, e: Expr) -> str:
        return self._operand(e.args[0]) + self._spell("inverse")

    def _show_Entry(self, e: Expr) -> str:
        vector, statistic = e.args[0], self.statistics.get(e.args[0])
        if not self._indexed:
            return self._operand(vector)
        if vector.is_Add:
            return self._group(e)
        with self._style(_bold=False):
            if vector.is_Symbol and not statistic:
                return self._symbol(vector, "", "i")
            if statistic and statistic.kind == "mean" and statistic.term == self.x:
                return self._symbol(self.x, "bar", "i")
        if statistic and statistic.kind == "mean":
            return self._mean(Entry(statistic.term))
        return self._lowered(self._brackets(self._print(vector)), sp.Symbol("i"))

    def _show_Each(self, e: Expr) -> str:
        term = e.args[0]
        whole = term.is_Function and len(scalars(term)) == 1  # ln x, for a function of one vector
        with self._style(_indexed=not whole):
            return self._print(term) if whole else self._brackets(self._print(term), "[]")

    def _show_Total(self, e: Expr) -> str:
        with self._style(_indexed=True):
            text = self._print(term := e.args[0])
        loose = term.is_Add or term.could_extract_minus_sign()
        return f"{self._spell(type(e).__name__)} {self._brackets(text) if loose else text}"

    _show_Product = _show_Total

    def _show_Trace(self, e: Expr) -> str:
        if not is_form(e):
            return self._call("tr", e.args[0])
        return self._factor(e.args[0], followed=False) if e.args[0].is_Add else self._print(*e.args)

    def _show_Det(self, e: Expr) -> str:
        return self._show_Abs(e)

    def _show_Diagonal(self, e: Expr) -> str:
        return self._call("diag", e.args[0])

    _show_DiagonalOf = _show_Diagonal

    def _show_Eye(self, e: Expr) -> str:
        return self._spell(type(e).__name__)

    _show_Ones = _show_Eye
