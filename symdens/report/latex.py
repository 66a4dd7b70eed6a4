"""Formulas in LaTeX."""

from __future__ import annotations

from collections.abc import Iterable

from sympy import Expr, Symbol, fraction
from sympy.printing.latex import LatexPrinter

from ..algebra.arrays.nodes import Total, is_column
from ..model.statistics import Statistic
from .notation import GREEK, Textbook, name_parts, one_radical

_ARRAYS = {
    "brackets": r"\left({}\right)", "square": r"\left[{}\right]", "each": r"\left[{}\right]_i",
    "transpose": r"{{{}}}^{{\mathsf{{T}}}}", "inverse": "{{{}}}^{{-1}}",
    "total": r"\sum_i {}", "product": r"\prod_i {}", "trace": r"\operatorname{{tr}}\left({}\right)",
    "Det": r"\left|{}\right|", "Eye": "I", "Ones": r"\mathbf{{1}}",
    **dict.fromkeys(("Diagonal", "DiagonalOf"), r"\operatorname{{diag}}\left({}\right)"),
    "MultiGamma": r"\Gamma_{{{}}}\left({}\right)", "MultiDigamma": r"\psi_{{{}}}\left({}\right)",
}  # fmt: skip


class Latex(Textbook, LatexPrinter):  # type: ignore[misc]
    """LaTeX that MathJax and KaTeX accept."""

    SIGNS = _ARRAYS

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
        letter = rf"\boldsymbol{{{word(base)}}}" if is_column(e) else word(base)
        return letter + (f"_{{{word(index)}}}" if index else "")

    def _entry(self, vector: str) -> str:
        return f"{{{vector}}}_{{i}}".replace(r"\boldsymbol", "")

    def _print_Pow(self, e: Expr) -> str:
        return str(super()._print_Pow(e)) if e.is_commutative else self._word(e)[1]

    def _print_Mul(self, e: Expr) -> str:
        if not e.is_commutative:
            number, word = self._word(e)
            sign = "- " * number.could_extract_minus_sign()
            number = -number if sign else number
            loose = number.is_Add or (fraction(number)[1] == 1 and number.has(Total))
            text = self._spell("brackets", number) if loose else self._print(number)
            return str(sign) + (word if number == 1 else f"{text} {word}")
        merged = one_radical(e)
        return str(super()._print_Mul(e) if merged is None else self._print(merged))

    def _power(self, text: str, exp: str | None) -> str:
        return text if exp is None else rf"\left({text}\right)^{{{exp}}}"

    def _print_Hat(self, e: Expr) -> str:
        return rf"\widehat{{{self._print(e.args[0])}}}"

    def _print_Slope(self, e: Expr) -> str:
        sign = r"\partial" if e.args[1].is_Symbol else r"\delta"  # by a function, it is a variation
        return rf"\frac{{{sign}}}{{{sign} {self._print(e.args[1])}}} {self._print(e.args[0])}"

    def _print_Given(self, e: Expr, exp: str | None = None) -> str:
        sides = (", ".join(map(self._print, side)) for side in (e.args[1], e.args[2:]) if side)
        inside = r" \mid ".join(sides)
        text = rf"{self._print(e.args[0])}{{\left({inside} \right)}}"
        return text if exp is None else f"{text}^{{{exp}}}"

    def _print_Over(self, e: Expr) -> str:
        if e.args[0].name in ("integral", "series"):
            term, x = self._print(e.args[1]), self._print(self.x)
            term = self._spell("brackets", term) if e.args[1].is_Add else term
            return (
                rf"\int {term} \, d{x}" if e.args[0].name == "integral" else rf"\sum_{{{x}}} {term}"
            )
        if e.args[0].name == "mean":
            return rf"\overline{{{self._print(e.args[1])}}}"
        term = self._print(self._numbered(e.args[1], f"{self.x}_k"))
        sign = "prod" if e.args[0].name == "product" else "sum"
        return rf"\{sign}_{{k=1}}^{{N}} {self._bracketed(e.args[1], term)}"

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
