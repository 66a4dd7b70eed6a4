"""Formulas in plain text."""

from __future__ import annotations

import re

import sympy as sp
from sympy import Expr, Symbol
from sympy.printing.precedence import PRECEDENCE
from sympy.printing.str import StrPrinter

from ..algebra.arrays.nodes import Product, Total, is_form
from ..record.steps import Over
from .arrays import Printed
from .notation import GREEK, Textbook, name_parts, one_radical

_NAMES = {
    "gamma": "Γ", "loggamma": "ln Γ", "beta": "B", "zeta": "ζ", "binomial": "C", "LambertW": "W",
    "lowergamma": "γ", "uppergamma": "Γ", "Min": "min", "Max": "max",
}  # fmt: skip
_ARRAYS = {
    "brackets": "({})", "square": "[{}]", "each": "[{}]", "transpose": "{}ᵀ", "inverse": "{}⁻¹",
    "total": "∑ᵢ{}", "product": "∏ᵢ{}", "trace": "tr({})", "Det": "|{}|", "Eye": "I", "Ones": "𝟏",
    "Diagonal": "diag({})", "DiagonalOf": "diag({})", "MultiGamma": "Γ_{}({})",
    "MultiDigamma": "ψ_{}({})",
}  # fmt: skip
_SUPERSCRIPTS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")


class Text(Textbook, StrPrinter):  # type: ignore[misc]
    """One line of Unicode.

    >>> x, theta = sp.symbols("x theta")
    >>> Text(x, [])(theta**2 * sp.log(x) - sp.loggamma(theta))
    'θ² ln x − ln Γ(θ)'
    """

    SIGNS = _ARRAYS
    printmethod = "_textbook"  # so that arrays do not print themselves as formulas

    def _entry(self, vector: str) -> str:
        return f"({vector})ᵢ" if "_" in vector else f"{vector}ᵢ"

    def __call__(self, e: Expr) -> str:
        return super().__call__(e).replace("-", "−")

    def _print_Symbol(self, e: Symbol) -> str:
        if statistic := self.statistics.get(e):
            if (
                statistic.kind == "mean"
                and statistic.term == self.x
                and len(x := self._print(self.x)) == 1
            ):
                return f"{x}\N{COMBINING MACRON}"
            return f"{statistic.kind}({self._print(statistic.term)})"
        base, index = name_parts(e)
        base, index = GREEK.get(base, base), GREEK.get(index, index)
        return base + (
            index.translate(_SUBSCRIPTS) if index.isdigit() else f"_{index}" * bool(index)
        )

    def _print_Float(self, e: Expr) -> str:
        return f"{float(e):.15g}"

    def _print_Pi(self, _: Expr) -> str:
        return "π"

    def _print_Exp1(self, _: Expr) -> str:
        return "e"

    def _print_Infinity(self, _: Expr) -> str:
        return "∞"

    def _print_NegativeInfinity(self, _: Expr) -> str:
        return "-∞"

    def _group(self, e: Expr) -> str:
        """An operand that needs no thought about precedence."""
        text = self._print(e)
        loose = is_form(e) or isinstance(e, sp.log | sp.loggamma | sp.factorial | Total | Product)
        tight = (e.is_Atom or e.is_Function) and not loose
        return (
            text if tight and not (e.is_Number and not (e.is_Integer and e >= 0)) else f"({text})"
        )

    def _print_Mul(self, e: Expr) -> str:
        if not e.is_commutative:
            number, word = self._word(e)
            number, parts = number.as_coeff_mul()
            return self._print_Mul(sp.Mul(number, *parts, Printed(word), evaluate=False))
        if (merged := one_radical(e)) is not None:
            return str(self._print(merged))
        number, factors = e.as_coeff_mul()
        if not number.is_Rational:
            number, factors = sp.S.One, e.args
        above, below = [sp.Integer(abs(number.p))], [sp.Integer(number.q)]
        for factor in sorted(
            factors,
            key=lambda f: (
                isinstance(f, Printed | Over),
                isinstance(f, sp.log | sp.exp),
                f.as_base_exp()[0] in self.statistics,
                not f.as_base_exp()[0].is_Atom,
                sp.default_sort_key(f),
            ),
        ):
            inverse = (
                factor.is_Pow and factor.exp.could_extract_minus_sign() and not factor.exp.is_Add
            )
            power = factor.base if inverse and factor.exp == -1 else factor
            (below if inverse else above).append(
                sp.Pow(factor.base, -factor.exp, evaluate=False)
                if inverse and power is factor
                else power
            )
        top, bottom = (
            self._product(
                [f for f in side if f != 1],
                side is above and below != [1],
            )
            for side in (above, below)
        )
        if len([f for f in below if f != 1]) > 1 or bottom.startswith("ln ") or is_form(below[-1]):
            bottom = f"({bottom})"
        return ("-" if number < 0 else "") + (top or "1") + (f"/{bottom}" if bottom else "")

    def _product(self, factors: list[Expr], divided: bool) -> str:
        parts = []
        for i, factor in enumerate(factors):
            text = self.parenthesize(factor, PRECEDENCE["Mul"], strict=True)
            if isinstance(factor, sp.log) and (divided or i < len(factors) - 1):
                text = f"ln({self._print(factor.args[0])})"
            glued = i == 1 and factors[0].is_Integer and not re.match(r"[A-Za-z]{2}|\d", text)
            parts.append(text if i == 0 or glued else f" {text}")
        return "".join(parts)

    def _print_Pow(self, e: Expr) -> str:
        if not e.is_commutative:
            return self._word(e)[1]
        if e.exp.is_Rational and e.exp < 0:
            below = e.base if e.exp == -1 else sp.Pow(e.base, -e.exp, evaluate=False)
            return "1/" + (self._print(below) if below.is_Pow else self._group(below))
        if e.exp == sp.S.Half:
            return "√" + self._group(e.base)
        if e.exp.is_Integer:
            return self._group(e.base) + str(e.exp).translate(_SUPERSCRIPTS)
        return f"{self._group(e.base)}^{self._group(e.exp)}"

    def _print_Function(self, e: Expr) -> str:
        name, args = e.func.__name__, [self._print(arg) for arg in e.args]
        if name == "log":
            bare = e.args[0].is_Symbol or e.args[0].func.__name__ in (
                "Given",
                "gamma",
                "Integer",
                "Pi",
                "Det",
                "Entry",
                "MultiGamma",
            )
            return f"ln {args[0]}" if bare else f"ln({args[0]})"
        if name == "Abs":
            return f"|{args[0]}|"
        if name == "factorial":
            return self._group(e.args[0]) + "!"
        if name == "polygamma":
            return f"ψ{'′' * int(e.args[0]) if e.args[0].is_Integer else f'_{args[0]}'}({args[1]})"
        if name in ("besseli", "besselk"):
            order = (
                args[0].translate(_SUBSCRIPTS)
                if args[0].isdigit()
                else f"_{self._group(e.args[0])}"
            )
            return f"{name[-1].upper()}{order}({args[1]})"
        if name == "Hat":
            single = len(name_parts(e.args[0])[0]) == 1 or name_parts(e.args[0])[0] in GREEK
            return (
                f"{args[0][0]}\N{COMBINING CIRCUMFLEX ACCENT}{args[0][1:]}" if single else args[0]
            )
        if name == "Slope":
            sign = "∂" if e.args[1].is_Symbol else "δ"  # by a function, it is a variation
            return f"{sign}{self._group(e.args[0])}/{sign}{args[1]}"
        if name == "Over":
            if e.args[0].name in ("integral", "series"):
                term, x = (
                    self._spell("brackets", args[1]) if e.args[1].is_Add else args[1],
                    self._print(self.x),
                )
                return f"∫ {term} d{x}" if e.args[0].name == "integral" else f"∑_{x} {term}"
            if e.args[0].name == "mean":
                return f"mean({args[1]})"
            term = self._print(self._numbered(e.args[1], self._print(self.x) + "ₖ"))
            return (
                f"Πₖ {term}"
                if e.args[0].name == "product"
                else f"∑ₖ {self._bracketed(e.args[1], term)}"
            )
        if name == "Partial":
            marks = "".join(
                f"∂{str(i + 1).translate(_SUBSCRIPTS)}" * int(n) for i, n in enumerate(e.args[1])
            )
            return f"{marks}{_NAMES.get(e.args[0].name, e.args[0].name)}({', '.join(args[2:])})"
        return f"{_NAMES.get(name, name)}({', '.join(args)})"

    def _print_Given(self, e: Expr) -> str:
        sides = (", ".join(map(self._print, side)) for side in (e.args[1], e.args[2:]) if side)
        operator = self._print(e.args[0])
        return f"{operator}({' | '.join(sides)})"

    def _print_Piecewise(self, e: Expr) -> str:
        cases = (
            f"{self._print(v)} {'otherwise' if c == sp.true else f'if {self._print(c)}'}"
            for v, c in e.args
        )
        return "{" + "; ".join(cases) + "}"

    def _print_Relational(self, e: Expr) -> str:
        sign = {"==": "=", "!=": "≠", "<=": "≤", ">=": "≥"}.get(e.rel_op, e.rel_op)
        return f"{self._print(e.lhs)} {sign} {self._print(e.rhs)}"

    _print_Min = _print_Max = _print_Function
