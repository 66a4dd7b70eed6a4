"""How a textbook prints functions, statistics and operators, whatever the medium."""

from __future__ import annotations

from collections.abc import Iterable

import sympy as sp
from sympy import Expr, Symbol

from ..algebra.arrays.nodes import Det, Entry, MultiGamma
from ..algebra.calculus import Event
from ..algebra.removable import Quotient, log1p_over
from ..record.steps import Given, Slope
from .breaks import BREAK, solid
from .names import name_parts, renamed
from .notation import Textbook

_NAMES = {
    "log": "ln", "gamma": "Γ", "beta": "B", "zeta": "ζ", "binomial": "C", "LambertW": "W",
    "lowergamma": "γ", "uppergamma": "Γ", "Min": "min", "Max": "max", "sign": "sgn",
    "besseli": "I", "besselk": "K", "polygamma": "ψ", "MultiGamma": "Γ", "MultiDigamma": "ψ",
    "asin": "arcsin", "acos": "arccos", "atan": "arctan",
}  # fmt: skip
_RELATIONS = {"==": "=", "!=": "≠", "<=": "≤", ">=": "≥"}
_BARE = Symbol | sp.Integer | type(sp.pi) | Given | sp.gamma | sp.Abs | Det | Entry | MultiGamma


class Functions(Textbook):
    """A statistic is shown by its definition, never by its symbol's name."""

    def _operator(self, name: str) -> str:
        """A function's name."""
        return name

    def _lowered(self, text: str, index: Expr) -> str:
        raise NotImplementedError

    def _listed(self, args: Iterable[Expr]) -> str:
        return f",{BREAK} ".join(map(self._argument, args))

    def _call(self, name: str, *args: Expr) -> str:
        return self._operator(name) + self._brackets(self._listed(args))

    def _show_Application(self, e: Expr) -> str:
        name = type(e).__name__
        return self._call(_NAMES.get(name, name), *e.args)

    _show_Min = _show_Max = _show_Application

    def _show_Symbol(self, e: Symbol) -> str:
        if not (statistic := self.statistics.get(e)):
            return self._symbol(e)
        if statistic.kind == "mean":
            return self._mean(statistic.term)
        return self._call(statistic.kind, statistic.term)

    def _mean(self, term: Expr) -> str:
        if isinstance(term, Event):
            return self._symbol(self.event, "bar")
        if term == self.x and len(name_parts(term.name)[0]) == 1:
            return self._symbol(term, "bar")
        return self._call("mean", term)

    def _show_Hat(self, e: Expr) -> str:
        of = e.args[0]
        return self._symbol(of, "hat") if of.is_Symbol else self._spell("hat", self._group(of))

    def _show_Sub(self, e: Expr) -> str:
        return self._symbol(
            e.args[0], "", *("".join(name_parts(index.name)) for index in e.args[1:])
        )

    def _show_Quotient(self, e: Quotient) -> str:
        name = self._operator("Q" if isinstance(e, log1p_over) else "G")
        name = self._lowered(name, sp.Integer(e.order)) if e.order else name
        return name + self._brackets(self._listed(e.args[:2]))

    def _show_Event(self, e: Expr) -> str:
        return self._symbol(self.event, "", *[self.index] * (e.args[0] != self.x))

    def _show_log(self, e: Expr) -> str:
        if isinstance(e.args[0], _BARE):
            return f"{self._operator('ln')} {self._print(e.args[0])}"
        return self._call("ln", *e.args)

    def _factor(self, e: Expr, followed: bool) -> str:
        if followed and isinstance(e, sp.log):
            return self._call("ln", *e.args)
        return super()._factor(e, followed)

    def _show_loggamma(self, e: Expr) -> str:
        return f"{self._operator('ln')} {self._call('Γ', *e.args)}"

    def _show_Abs(self, e: Expr) -> str:
        return self._brackets(self._print(e.args[0]), "||")

    def _show_floor(self, e: Expr) -> str:
        return self._spell("floor", e.args[0])

    def _show_factorial(self, e: Expr) -> str:
        return self._group(e.args[0]) + "!"

    def _show_besseli(self, e: Expr) -> str:
        name = self._operator(_NAMES[type(e).__name__])
        return self._lowered(name, e.args[0]) + self._brackets(self._argument(e.args[1]))

    _show_besselk = _show_MultiGamma = _show_MultiDigamma = _show_besseli

    def _show_polygamma(self, e: Expr) -> str:
        if e.args[0] not in (0, 1, 2):
            return self._show_besseli(e)
        name = self._operator("ψ") + self._signs("′" * int(e.args[0]))
        return name + self._brackets(self._argument(e.args[1]))

    def _show_Partial(self, e: Expr) -> str:
        name, orders, *point = e.args
        marks = (
            self._lowered(self._signs("∂"), sp.Integer(i)) * int(n) for i, n in enumerate(orders, 1)
        )
        return "".join(marks) + self._call(_NAMES.get(name.name, name.name), *point)

    def _show_Given(self, e: Expr) -> str:
        sides = (self._listed(side) for side in (e.args[1], e.args[2:]) if side)
        return self._print(e.args[0]) + self._brackets(self._signs(" | ").join(sides))

    def _show_Slope(self, e: Expr) -> str:
        by: list[Expr] = []
        while isinstance(e, Slope):
            e, by = e.args[0], [*by, *e.args[1:]]
        sign = self._signs("∂" if by[0].is_Symbol else "δ")  # by a function, it is a variation
        below = "".join(
            sign + self._print(each ** by.count(each) if each.is_commutative else each)
            for each in dict.fromkeys(by)
        )
        return self._slope(self._raised(sign, sp.S(len(by))) if by[1:] else sign, e, solid(below))

    def _slope(self, sign: str, of: Expr, by: str) -> str:
        return f"{sign}{self._group(of)}/{by}"

    def _show_Over(self, e: Expr) -> str:
        kind, term = e.args[0].name, e.args[1]
        if kind == "mean":
            return self._mean(term)
        if kind in ("sum", "product"):
            term = term.xreplace({self.x: renamed(self.x, f"{self.x.name}_{self.index}")})
        text = self._print(term)
        text = self._brackets(text) if term.is_Add or term.could_extract_minus_sign() else text
        if kind == "integral":
            return f"{self._signs('∫')} {text}{self._spell('by', self.x)}"
        if kind == "series":
            return f"{self._lowered(self._signs('∑'), self.x)} {text}"
        return f"{self._running('∑' if kind == 'sum' else '∏')} {text}"

    def _running(self, sign: str) -> str:
        """The sign of a sum or a product over the sample."""
        return self._lowered(sign, Symbol(self.index))

    def _show_Relational(self, e: Expr) -> str:
        sign = self._signs(f" {_RELATIONS.get(e.rel_op, e.rel_op)} ")
        return self._print(e.lhs) + sign + self._print(e.rhs)

    def _show_And(self, e: Expr) -> str:
        word = self._spell("words", f" {type(e).__name__.lower()} ")
        texts = ((each, self._print(each)) for each in sp.ordered(e.args))
        return word.join(text if c.is_Relational else self._brackets(text) for c, text in texts)

    _show_Or = _show_And

    def _show_Piecewise(self, e: Expr) -> str:
        otherwise, when = self._spell("words", "otherwise"), self._spell("words", "if ")
        cases = (
            self._spell("case", value, otherwise if c == sp.true else when + self._print(c))
            for value, c in e.args
        )
        return self._spell("cases", self._spell("row").join(cases))

    def _show_MatrixBase(self, e: sp.MatrixBase) -> str:
        cells = (self._spell("cell").join(map(self._print, row)) for row in e.tolist())
        return self._spell("matrix", self._spell("row").join(cells))
