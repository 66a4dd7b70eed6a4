"""Formulas in plain text."""

from __future__ import annotations

import re
import unicodedata

from rich.cells import cell_len
from sympy import Expr
from sympy.printing.str import StrPrinter

from .arrays import Arrays
from .breaks import solid

_SIGNS = {
    "transpose": "ᵀ", "inverse": "⁻¹", "Total": "∑ᵢ", "Product": "∏ᵢ", "Eye": "I", "Ones": "𝟏",
    "by": " d{}", "floor": "⌊{}⌋", "hat": "{}^", "words": "{}",
    "case": "{} {}", "cases": "{{{}}}", "row": "; ", "cell": ", ", "matrix": "[{}]",
}  # fmt: skip
_ACCENTS = {"": "", "hat": "\N{COMBINING CIRCUMFLEX ACCENT}", "bar": "\N{COMBINING MACRON}"}
_SUPERSCRIPTS = str.maketrans("0123456789−", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻")
_SUBSCRIPTS = str.maketrans("0123456789ijklmnx", "₀₁₂₃₄₅₆₇₈₉ᵢⱼₖₗₘₙₓ")


def _bold(letter: str) -> str:
    """Unicode has bold forms of the Latin and Greek letters only."""
    name = re.sub(r"^(LATIN|GREEK) (\w+) LETTER", r"MATHEMATICAL BOLD \2", unicodedata.name(letter))
    try:
        return unicodedata.lookup(name)
    except KeyError:
        return letter


def _subscript(indices: list[str]) -> str:
    numbers = sum(index.isdigit() for index in indices)
    if numbers < 2 and all(re.fullmatch("[0-9]+|[ijklmnx]", index) for index in indices):
        return "".join(indices).translate(_SUBSCRIPTS)
    return "_" + ",".join(indices)


class Text(Arrays, StrPrinter):  # type: ignore[misc]
    """Unicode, on one line. Widths are in a terminal's columns.

    >>> import sympy as sp
    >>> x, theta = sp.symbols("x theta")
    >>> Text(x, [])(theta**2 * sp.log(x) - sp.loggamma(theta))
    'θ² ln x − ln Γ(θ)'
    """

    SIGNS = _SIGNS

    def width(self, text: str) -> float:
        return cell_len(text)

    def _signs(self, text: str) -> str:
        return text.replace("-", "−")

    def _name(self, base: str, indices: list[str], bold: bool, accent: str = "") -> str:
        base = "".join(map(_bold, base)) if bold else base
        return base[0] + _ACCENTS[accent] + base[1:] + _subscript(indices)

    def _lowered(self, text: str, index: Expr) -> str:
        return text + _subscript([solid(self._group(index))])

    def _raised(self, base: str, exponent: Expr) -> str:
        if exponent.is_Integer:
            return base + self._print(exponent).translate(_SUPERSCRIPTS)
        return f"{base}^{self._group(exponent)}"

    def _root(self, e: Expr) -> str:
        return "√" + self._group(e)

    def _gap(self, left: Expr, before: str, after: str) -> str:
        return "" if left.is_Integer and not re.match(r"[A-Za-z]{2}|\d", after) else " "
