"""Formulas in LaTeX."""

from __future__ import annotations

from collections.abc import Iterable

from sympy import Expr, Symbol
from sympy.printing.latex import LatexPrinter

from ..model.statistics import Statistic
from .notation import GREEK, Textbook, name_parts, one_radical


class Latex(Textbook, LatexPrinter):  # type: ignore[misc]
    """LaTeX that MathJax and KaTeX accept."""

    def __init__(self, variable: Symbol, statistics: Iterable[Statistic]) -> None:
        super().__init__(variable, statistics, ln_notation=True)

    def _print_Symbol(self, e: Symbol, style: str = "plain") -> str:
        if statistic := self.statistics.get(e):
            term = self._print(statistic.term)
            if statistic.kind == "mean":
                return rf"\bar{{{term}}}" if statistic.term == self.x else rf"\overline{{{term}}}"
            return rf"\operatorname{{{statistic.kind}}}\left({term}\right)"

        def word(text: str) -> str:  # SymPy's own would read `tabs` as |t|
            if text == "ℓ":
                return r"\ell"
            if text in GREEK:
                return f"\\{text}"
            return (
                text
                if len(text) == 1 or text.isdigit()
                else r"\mathrm{" + text.replace("_", r"\_") + "}"
            )

        base, index = name_parts(e)
        return word(base) + (f"_{{{word(index)}}}" if index else "")

    def _print_Mul(self, e: Expr) -> str:
        merged = one_radical(e)
        return str(super()._print_Mul(e) if merged is None else self._print(merged))

    def _power(self, text: str, exp: str | None) -> str:
        return text if exp is None else rf"\left({text}\right)^{{{exp}}}"

    def _print_Hat(self, e: Expr) -> str:
        return rf"\widehat{{{self._print(e.args[0])}}}"

    def _print_Slope(self, e: Expr) -> str:
        return rf"\frac{{\partial}}{{\partial {self._print(e.args[1])}}} {self._print(e.args[0])}"

    def _print_Given(self, e: Expr) -> str:
        sides = (", ".join(map(self._print, side)) for side in (e.args[1], e.args[2:]) if side)
        inside = r" \mid ".join(sides)
        return rf"{self._print(e.args[0])}{{\left({inside} \right)}}"

    def _print_Over(self, e: Expr) -> str:
        if e.args[0].name == "mean":
            return rf"\overline{{{self._print(e.args[1])}}}"
        return r"\prod_{k=1}^{N} " + str(self._print(e.args[1].subs(self.x, Symbol(f"{self.x}_k"))))

    def _print_loggamma(self, e: Expr, exp: str | None = None) -> str:
        return self._power(rf"\ln \Gamma\left({self._print(e.args[0])}\right)", exp)

    def _print_polygamma(self, e: Expr, exp: str | None = None) -> str:
        order = "" if e.args[0] == 0 else f"_{{{self._print(e.args[0])}}}"
        return self._power(rf"\psi{order}\left({self._print(e.args[1])}\right)", exp)

    def _print_beta(self, e: Expr, exp: str | None = None) -> str:
        return self._power(rf"\mathrm{{B}}\left({', '.join(map(self._print, e.args))}\right)", exp)

    def _print_Partial(self, e: Expr, exp: str | None = None) -> str:
        marks = "".join(rf"\partial_{i + 1} " * int(n) for i, n in enumerate(e.args[1]))
        name, *point = (self._print(arg) for arg in (e.args[0], *e.args[2:]))
        return self._power(rf"{marks}{name}\left({', '.join(point)}\right)", exp)
