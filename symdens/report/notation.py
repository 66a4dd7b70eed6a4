"""How a textbook prints sums, products and powers, whatever the medium."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import sympy as sp
from sympy import Expr, Symbol

from ..algebra.arrays.nodes import Product, Total, is_column, is_form
from ..algebra.calculus import Event
from ..algebra.forms import PlusFirst
from ..model.statistics import Statistic
from ..record.steps import Given, Over, Slope, Sub
from .arrange import arranged, one_denominator, one_radical
from .breaks import BREAK, rows, solid
from .names import lookalikes, name_parts

Formula = tuple[str | Expr, ...]  # expressions, and the signs between them in Unicode
OPERATORS = Over | Total | Product  # each takes in all that stands to its right
_UNSTATED = Symbol("const")
_CONSTANTS = {sp.pi: "π", sp.E: "e", sp.I: "i", sp.EulerGamma: "γ", sp.oo: "∞", -sp.oo: "−∞"}


class Printed(Symbol):  # type: ignore[misc]
    """A product of arrays, already printed."""


class Textbook(PlusFirst):
    """Every decision about a formula's shape. A notation adds the spellings.

    `SIGNS` has {} for each argument. A part wider than `room` is set so that it can break.
    The `names` on the page are kept apart from each other, and from the index of a sum.
    """

    SIGNS: dict[str, str]
    printmethod = "_textbook"  # so that no node prints itself

    def __init__(
        self,
        variable: Symbol,
        statistics: Iterable[Statistic],
        room: float = math.inf,
        names: frozenset[str] = frozenset(),
    ) -> None:
        super().__init__()
        self.x, self.room, self.literal = variable, room, lookalikes(names)
        self.index = next((letter for letter in "kjmn" if letter not in names), "k")
        self.event = Symbol("delta" if names.isdisjoint(("delta", "δ")) else "event")
        self.statistics = {s.symbol: replace(s, term=arranged(s.term)) for s in statistics}
        self._flat, self._bold, self._indexed = False, True, True

    def __call__(self, e: Expr) -> str:
        return "".join(self.pieces((e,)))

    def pieces(self, formula: Formula, inline: bool = False) -> list[str]:
        """The formula, cut wherever a line may end."""
        with self._style(_flat=inline):
            parts = (
                self._signs(part) if isinstance(part, str) else self._print(arranged(sp.S(part)))
                for part in formula
            )
            return "".join(parts).split(BREAK)

    def width(self, text: str) -> float:
        raise NotImplementedError

    def _signs(self, text: str) -> str:
        raise NotImplementedError

    def _name(self, base: str, indices: list[str], bold: bool, accent: str = "") -> str:
        raise NotImplementedError

    def _raised(self, base: str, exponent: Expr) -> str:
        raise NotImplementedError

    def _quotient(self, above: list[Expr], below: list[Expr]) -> str:
        """On one line, with a slash."""
        top, bottom = self._product(above, divided=True), self._product(below)
        if len(below) > 1 or self._is_open(below[0]):
            bottom = self._brackets(bottom)
        return f"{top}{BREAK * self._too_wide(top + bottom)}/{bottom}"

    def _gap(self, left: Expr, before: str, after: str) -> str:
        raise NotImplementedError

    @contextmanager
    def _style(self, **flags: bool) -> Iterator[None]:
        before = {flag: getattr(self, flag) for flag in flags}
        vars(self).update(flags)
        try:
            yield
        finally:
            vars(self).update(before)

    def _print(self, e: Any, **options: Any) -> str:
        """By the nearest `_show_` method. SymPy's printer takes what has none."""
        for kind in type(e).__mro__:
            if show := getattr(self, f"_show_{kind.__name__}", None):
                return str(show(e))
        return solid(super()._print(e, **options))  # type: ignore[misc]

    def _spell(self, sign: str, *args: Expr | str) -> str:
        texts = (solid(a if isinstance(a, str) else self._print(a)) for a in args)
        return self.SIGNS[sign].format(*texts)

    def _too_wide(self, text: str) -> bool:
        return self.room < math.inf and self.width(solid(text)) > self.room

    def _brackets(self, text: str, pair: str = "()") -> str:
        return pair[0] + (text if self._too_wide(text) else solid(text)) + pair[1]

    def _is_open(self, e: Expr) -> bool:
        """Whether it prints as several things in a row, as ln x does."""
        return is_form(e) or isinstance(e, sp.log | sp.loggamma | Slope | OPERATORS)

    def _group(self, e: Expr) -> str:
        """An operand that needs no thought about precedence."""
        signed = e.is_Number and (e.is_negative or (e.is_Rational and e.q > 1))
        tight = (e.is_Atom or e.is_Function) and not (signed or self._is_open(e))
        text = self._argument(e)
        return text if tight and not isinstance(e, sp.factorial) else self._brackets(text)

    def _argument(self, e: Expr) -> str:
        number, rest = one_denominator(e) if e.is_Add else (1, e)
        return self._print(e if number == 1 else sp.Mul(number, rest, evaluate=False))

    def _show_Printed(self, e: Symbol) -> str:
        return str(e.name)

    def _symbol(self, e: Symbol, accent: str = "", *more: str) -> str:
        base, *indices = (e.name,) if e.name in self.literal else name_parts(e.name)
        return self._name(base, [*indices, *more], self._bold and is_column(e), accent)

    def _show_Float(self, e: Expr) -> str:
        digits, _, scale = f"{float(e):.15g}".partition("e")
        if not scale:
            return self._signs(digits)
        return self._signs(f"{digits}×") + self._raised("10", sp.Integer(int(scale)))

    def _show_NumberSymbol(self, e: Expr) -> str:
        return self._signs(_CONSTANTS.get(e, str(e)))

    _show_Infinity = _show_NegativeInfinity = _show_ImaginaryUnit = _show_NumberSymbol

    def _show_Rational(self, e: Expr) -> str:
        return self._signs(str(e)) if e.is_Integer else self._show_Mul(e)

    def _show_Add(self, e: Expr) -> str:
        text = ""
        for term in sorted(self._as_ordered_terms(e), key=lambda term: term == _UNSTATED):
            shown = self._brackets(self._print(term)) if term.is_Add else self._print(term)
            unsigned = shown.removeprefix(self._signs("-"))
            sign = self._signs(" + " if unsigned == shown else " - ")
            text += f"{BREAK}{sign}{unsigned}" if text else shown
        return text

    def _place(self, factor: Expr) -> tuple[Any, ...]:
        """Letters, brackets, statistics, logarithms, arrays, densities, and last of all sums."""
        base = factor.as_base_exp()[0]
        return (
            isinstance(factor, OPERATORS),
            bool(factor.has(Given)) and not factor.is_Add,
            isinstance(factor, Printed),
            isinstance(factor, sp.log | sp.exp),
            base in self.statistics,
            not (base.is_Atom or isinstance(base, Sub | Event)),
            -len(base.args) * isinstance(base, Sub),
            sp.default_sort_key(factor),
        )

    def _show_Mul(self, e: Expr) -> str:
        if e.is_Mul and (merged := one_radical(e)) is not None:
            return self._print(merged)
        number, above, below = sp.S.One, [], []
        for factor in sp.Mul.make_args(e):
            weight, factor = (factor, sp.S.One) if factor.is_Rational else one_denominator(factor)
            if factor.is_Float and factor < 0:
                weight, factor = -weight, -factor
            number *= weight
            if factor.is_Pow and factor.exp.could_extract_minus_sign() and not factor.exp.is_Add:
                power = sp.Pow(factor.base, -factor.exp, evaluate=False)
                below += sp.Mul.make_args(factor.base if factor.exp == -1 else power)
            else:
                above.append(factor)
        above, below = (
            [f for f in (sp.Integer(n), *sorted(side, key=self._place)) if f != 1]
            for n, side in ((abs(number.p), above), (number.q, below))
        )
        text = self._quotient(above, below) if below else self._product(above)
        return (self._signs("-") if number < 0 else "") + text

    def _factor(self, e: Expr, followed: bool) -> str:
        text = self._print(e)
        return self._brackets(text) if e.is_Add or e.is_Mul else text

    def _product(self, factors: list[Expr], divided: bool = False) -> str:
        texts = []
        for i, factor in enumerate(factors, 1):
            text = self._factor(factor, followed=divided or i < len(factors))
            reaches = isinstance(factor, OPERATORS) and (divided or i < len(factors))
            texts.append(self._brackets(text) if reaches else text)
        return self._juxtaposed(factors, texts) or "1"

    def _juxtaposed(self, factors: list[Expr], texts: list[str]) -> str:
        """Side by side; with × where that is too wide for one line."""
        gaps = ["", *map(self._gap, factors, texts, texts[1:])]
        spaced = [gap + text for gap, text in zip(gaps, texts, strict=False)]
        if BREAK in (whole := "".join(spaced)) or not self._too_wide(whole):
            return whole
        first, *others = rows(spaced, self.room, self.width)
        return first + "".join(BREAK + self._signs(" × ") + row.lstrip() for row in others)

    def _show_Pow(self, e: Expr) -> str:
        if e.exp.is_Rational and e.exp < 0:
            return self._show_Mul(e)
        if e.exp == sp.S.Half:
            return self._root(e.base)
        return self._raised(self._group(e.base), e.exp)

    def _root(self, e: Expr) -> str:
        raise NotImplementedError
