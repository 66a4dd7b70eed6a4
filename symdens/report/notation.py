"""Formulas as a textbook prints them, in plain text or in LaTeX."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import sympy as sp
from sympy import Expr, Symbol
from sympy.printing.latex import LatexPrinter
from sympy.printing.precedence import PRECEDENCE
from sympy.printing.str import StrPrinter

from ..algebra.calculus import Nonzero
from ..model.statistics import Statistic

_LOWER = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau upsilon phi chi psi omega"
_UPPER = "Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega"
GREEK = {
    name: unicodedata.lookup(f"GREEK {case} LETTER {name.upper().replace('LAMBDA', 'LAMDA')}")
    for names, case in ((_LOWER, "SMALL"), (_UPPER, "CAPITAL"))
    for name in names.split()
}
_SUPERSCRIPTS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")


def _name_parts(symbol: Symbol) -> tuple[str, str]:
    match = re.fullmatch(r"([^\W\d_]+)(?:_(.+)|(\d+))", symbol.name)
    return (match[1], match[2] or match[3]) if match else (symbol.name, "")


def _joined(e: Expr) -> Expr:
    """θ·θᵏ as θ^(k+1), and no guard against 0·ln 0."""

    def join(product: Expr) -> Expr:
        bases = [factor.as_base_exp()[0] for factor in product.args]
        return sp.powsimp(product, combine="exp") if len(set(bases)) < len(bases) else product

    return e.replace(Nonzero, lambda u: u).replace(lambda part: part.is_Mul, join)


def _one_radical(e: Expr) -> Expr | None:
    """√2·√m/2 as √(m/2), and √2/(2√π σ) as 1/(σ √(2π))."""
    roots = [f for f in e.args if f.is_Pow and abs(f.exp) == sp.S.Half]
    if len(roots) < 2:
        return None
    number, rest = sp.Mul(*(f for f in e.args if f not in roots)).as_coeff_Mul()
    inside = sp.Mul(*(f**2 for f in roots))
    if (square := (inside * number**2).as_coeff_Mul()[0]).p * square.q <= 4 * inside.as_coeff_Mul()[
        0
    ]:
        inside, number = inside * number**2, sp.sign(number)
    below = sp.fraction(inside)[0] == 1
    radical = sp.Pow(
        1 / inside if below else inside, sp.Rational(-1 if below else 1, 2), evaluate=False
    )
    return (
        sp.Mul(*(f for f in (number, *sp.Mul.make_args(rest)) if f != 1), radical, evaluate=False)
        if (number, rest) != (1, 1)
        else radical
    )


class _Textbook:
    """What both notations share: statistics by their definitions, and no leading minus."""

    def __init__(self, variable: Symbol, statistics: Iterable[Statistic], **settings: Any) -> None:
        super().__init__(settings)  # type: ignore[call-arg]
        self.x = variable
        self.statistics = {
            each.symbol: replace(each, term=_joined(each.term)) for each in statistics
        }

    def _as_ordered_terms(self, e: Expr, order: str | None = None) -> list[Expr]:
        terms = e.as_ordered_terms()
        if len(terms) == 2 and terms[1] == 1 and not terms[0].is_Symbol:
            terms.reverse()
        first = next((t for t in terms if not t.could_extract_minus_sign()), terms[0])
        return [first, *(term for term in terms if term is not first)]


class Text(_Textbook, StrPrinter):  # type: ignore[misc]
    """One line of Unicode.

    >>> x, theta = sp.symbols("x theta")
    >>> Text(x, [])(theta**2 * sp.log(x) - sp.loggamma(theta))
    'θ² ln x − ln Γ(θ)'
    """

    _NAMES = {
        "gamma": "Γ",
        "loggamma": "ln Γ",
        "beta": "B",
        "zeta": "ζ",
        "binomial": "C",
        "LambertW": "W",
        "lowergamma": "γ",
        "uppergamma": "Γ",
        "Min": "min",
        "Max": "max",
    }

    def __call__(self, e: Expr) -> str:
        return str(self.doprint(_joined(e))).replace("-", "−")

    def _print_Symbol(self, e: Symbol) -> str:
        if statistic := self.statistics.get(e):
            if (
                statistic.kind == "mean"
                and statistic.term == self.x
                and len(x := self._print(self.x)) == 1
            ):
                return f"{x}\N{COMBINING MACRON}"
            return f"{statistic.kind}({self._print(statistic.term)})"
        base, index = _name_parts(e)
        base, index = GREEK.get(base, base), GREEK.get(index, index)
        return base + (
            index.translate(_SUBSCRIPTS) if index.isdigit() else f"_{index}" * bool(index)
        )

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
        tight = (e.is_Atom or e.is_Function) and not isinstance(
            e, sp.log | sp.loggamma | sp.factorial
        )
        return (
            text if tight and not (e.is_Number and not (e.is_Integer and e >= 0)) else f"({text})"
        )

    def _print_Mul(self, e: Expr) -> str:
        if (merged := _one_radical(e)) is not None:
            return str(self._print(merged))
        number, factors = e.as_coeff_mul()
        if not number.is_Rational:
            number, factors = sp.S.One, e.args
        above, below = [sp.Integer(abs(number.p))], [sp.Integer(number.q)]
        for factor in sorted(
            factors,
            key=lambda f: (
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
                bool(side is above and below[1:] + [1] * (number.q > 1)),
            )
            for side in (above, below)
        )
        if len([f for f in below if f != 1]) > 1 or bottom.startswith("ln "):
            bottom = f"({bottom})"
        return "-" * bool(number < 0) + (top or "1") + (f"/{bottom}" if bottom else "")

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
            bare = e.args[0].is_Symbol or e.args[0].func.__name__ in ("p", "gamma", "Integer", "Pi")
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
            single = len(_name_parts(e.args[0])[0]) == 1 or _name_parts(e.args[0])[0] in GREEK
            return (
                f"{args[0][0]}\N{COMBINING CIRCUMFLEX ACCENT}{args[0][1:]}" if single else args[0]
            )
        if name == "Slope":
            return f"∂{self._group(e.args[0])}/∂{args[1]}"
        if name == "Over":
            return (
                f"mean({args[1]})"
                if e.args[0].name == "mean"
                else "Πₖ " + self._print(e.args[1].subs(self.x, Symbol(self._print(self.x) + "ₖ")))
            )
        if name == "Partial":
            marks = "".join(
                f"∂{str(i + 1).translate(_SUBSCRIPTS)}" * int(n) for i, n in enumerate(e.args[1])
            )
            return (
                f"{marks}{self._NAMES.get(e.args[0].name, e.args[0].name)}({', '.join(args[2:])})"
            )
        return f"{self._NAMES.get(name, name)}({', '.join(args)})"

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


class Latex(_Textbook, LatexPrinter):  # type: ignore[misc]
    """LaTeX that MathJax and KaTeX accept."""

    def __init__(self, variable: Symbol, statistics: Iterable[Statistic]) -> None:
        super().__init__(variable, statistics, ln_notation=True)

    def __call__(self, e: Expr) -> str:
        return str(self.doprint(_joined(e)))

    def _print_Symbol(self, e: Symbol, style: str = "plain") -> str:
        if statistic := self.statistics.get(e):
            term = self._print(statistic.term)
            if statistic.kind == "mean":
                return rf"\bar{{{term}}}" if statistic.term == self.x else rf"\overline{{{term}}}"
            return rf"\operatorname{{{statistic.kind}}}\left({term}\right)"

        def word(text: str) -> str:  # SymPy's own would read `tabs` as |t|
            if text in GREEK:
                return f"\\{text}"
            return (
                text
                if len(text) == 1 or text.isdigit()
                else r"\mathrm{" + text.replace("_", r"\_") + "}"
            )

        base, index = _name_parts(e)
        return word(base) + (f"_{{{word(index)}}}" if index else "")

    def _print_Mul(self, e: Expr) -> str:
        merged = _one_radical(e)
        return str(super()._print_Mul(e) if merged is None else self._print(merged))

    def _power(self, text: str, exp: str | None) -> str:
        return text if exp is None else rf"\left({text}\right)^{{{exp}}}"

    def _print_Hat(self, e: Expr) -> str:
        return rf"\widehat{{{self._print(e.args[0])}}}"

    def _print_Slope(self, e: Expr) -> str:
        return rf"\frac{{\partial}}{{\partial {self._print(e.args[1])}}} {self._print(e.args[0])}"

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
        return self._power(
            rf"{marks}{self._print(e.args[0])}\left({', '.join(map(self._print, e.args[2:]))}\right)",
            exp,
        )
