"""Formulas in LaTeX."""

from __future__ import annotations

import re

import sympy as sp
from sympy import Expr
from sympy.printing.latex import LatexPrinter

from ..algebra.arrays.nodes import Trace
from ..record.steps import Given
from .arrays import Arrays
from .breaks import BREAK, solid
from .names import GREEK
from .notation import Formula, Printed

_SIGNS = {
    "transpose": r"^{{\mathsf{{T}}}}", "inverse": "^{{-1}}", "Total": r"\sum_{{i}}",
    "Product": r"\prod_{{i}}", "Eye": "I", "Ones": r"\mathbf{{1}}",
    "by": r"\,d{}", "floor": r"\left\lfloor {}\right\rfloor ",
    "hat": r"\widehat{{{}}}", "words": r"\text{{{}}}", "case": "{} & {}", "row": r" \\ ",
    "cases": r"\begin{{cases}} {} \end{{cases}}", "cell": " & ",
    "matrix": r"\begin{{pmatrix}} {} \end{{pmatrix}}",
}  # fmt: skip
COMMANDS = {letter: rf"\{name}" for name, letter in GREEK.items()} | {
    "ℓ": r"\ell", "ℝ": r"\mathbb{R}", "≤": r"\le", "≥": r"\ge", "≠": r"\ne", "∝": r"\propto",
    "→": r"\to", "≈": r"\approx", "∈": r"\in", "×": r"\times", "…": r"\ldots", "∂": r"\partial",
    "∫": r"\int", "∑": r"\sum", "∏": r"\prod", "∞": r"\infty", "±": r"\pm", "·": r"\cdot",
    "∼": r"\sim", "ϑ": r"\vartheta", "ϕ": r"\phi", "ς": r"\varsigma", "ϵ": r"\epsilon",
    "µ": r"\mu",
}  # fmt: skip
_MARKS = str.maketrans(
    {char: command + " " for char, command in COMMANDS.items()}
    | {"′": "'", "|": r"\mid", "{": r"\{", "}": r"\}", "−": "-"}
)
_OPERATORS = "ln exp min max sin cos tan sinh cosh tanh arcsin arccos arctan"
_TALL = re.compile(r"\\(frac|sum|prod|int|binom|begin|left|overline|sqrt)")
_TOKEN = re.compile(r"\\[A-Za-z]+|\\.|\S")
_SILENT = "left right mathrm mathsf mathbf mathbb boldsymbol text hat bar widehat overline mathopen"
_WIDTHS = (
    {rf"\{name}": 0.0 for name in (*_SILENT.split(), "mathclose", "Bigl", "Bigr")}
    | {rf"\{name}": 0.9 * len(name) for name in _OPERATORS.split()}
    | dict.fromkeys(("+", "-", "=", r"\times", r"\sum", r"\prod", r"\int", r"\sqrt", r"\mid"), 2.2)
    | {r"\,": 0.3}
)


def _measured(tokens: list[str]) -> float:
    """The width of the next token or group, which is taken off the end of the list."""
    token = tokens.pop() if tokens else "}"
    if token == "{":
        total = 0.0
        while tokens and tokens[-1] != "}":
            total += _measured(tokens)
        del tokens[-1:]
        return total
    if token in (r"\frac", r"\binom"):
        return 0.5 + max(_measured(tokens), _measured(tokens))
    return 0.7 * _measured(tokens) if token in ("^", "_") else _WIDTHS.get(token, 1.0)


def _word(text: str) -> str:
    """SymPy's own would read `tabs` as |t|. MathJax takes no escapes inside \\text."""
    if text in COMMANDS:
        return COMMANDS[text] + " "
    if re.fullmatch("[A-Za-z]|[0-9]+", text):
        return text
    runs = re.findall(r"[A-Za-z0-9_]+|[^\x00-\x7f]+", text)
    shown = "".join(
        r"\mathrm{" + run.replace("_", r"\_") + "}" if run.isascii() else rf"\text{{{run}}}"
        for run in runs
    )
    return shown if len(runs) == 1 else f"{{{shown}}}"


class Latex(Arrays, LatexPrinter):  # type: ignore[misc]
    r"""What pdflatex, GitHub's MathJax and math-core all accept. Widths are estimates, in letters.

    >>> x, theta = sp.symbols("x theta")
    >>> print(Latex(x, [])(sp.log(x) / theta))
    \frac{1}{\theta} \ln x
    """

    SIGNS = _SIGNS

    def pieces(self, formula: Formula, inline: bool = False) -> list[str]:
        tidy = []
        for piece in super().pieces(formula, inline):
            piece = re.sub(r" +(?= )|(?<=[A-Za-z]) +(?=[_^,')/!]|\\right)", "", piece)
            piece = re.sub(r"(\\[A-Za-z]+) (?=\})", r"\1", piece)
            tidy.append(piece.replace(r"\operatorname", r"\mathrm"))  # GitHub refuses it
        return [f" {piece.strip()}" if i else piece.strip() for i, piece in enumerate(tidy)]

    def width(self, text: str) -> float:
        return _measured(_TOKEN.findall(f"{{{text}}}")[::-1])

    def _signs(self, text: str) -> str:
        return text.translate(_MARKS)

    def _name(self, base: str, indices: list[str], bold: bool, accent: str = "") -> str:
        text = rf"\boldsymbol{{{_word(base)}}}" if bold else _word(base)
        if accent:
            wide = {"hat": "widehat", "bar": "overline"}[accent]
            text = rf"\{wide if base[1:] else accent}{{{text}}}"
        tight = all(len(index) == 1 for index in indices) and not "".join(indices).isdigit()
        return text + (f"_{{{('' if tight else ',').join(map(_word, indices))}}}" * bool(indices))

    def _operator(self, name: str) -> str:
        if name in _OPERATORS.split():
            return rf"\{name}"
        return r"\mathrm{B}" if name == "B" else _word(name).rstrip()

    def _brackets(self, text: str, pair: str = "()") -> str:
        if BREAK in text and self._too_wide(text):  # \left and \right cannot span lines
            return rf"\Bigl{pair[0]}{text}\Bigr{pair[1]}"
        if _TALL.search(text) or (pair == "||" and not re.fullmatch(r"[\w\\{} ]+", text)):
            return rf"{{\left{pair[0]}{solid(text)}\right{pair[1]}}}"
        return rf"\lvert {solid(text)}\rvert " if pair == "||" else pair[0] + solid(text) + pair[1]

    def _script(self, e: Expr) -> str:
        with self._style(_flat=True):
            return solid(self._argument(e))

    def _lowered(self, text: str, index: Expr) -> str:
        return f"{text}_{{{self._script(index)}}}"

    def _raised(self, base: str, exponent: Expr) -> str:
        ambiguous = base.startswith(("e^", r"\overline"))
        return f"{self._brackets(base) if ambiguous else base}^{{{self._script(exponent)}}}"

    def _root(self, e: Expr) -> str:
        if self._too_wide(text := self._argument(e)):
            return self._raised(self._brackets(text), sp.S.Half)
        return rf"\sqrt{{{solid(text)}}}"

    def _gap(self, left: Expr, before: str, after: str) -> str:
        if after[0].isdigit():
            return r" \cdot "
        word = re.compile(r"\{?\\(mathrm|text|overline|ln|widehat)|.*!$")
        called = left.is_Function and not after.startswith(("(", r"{\left"))
        if after.startswith((r"\ln", r"\exp", r"\sum", r"\prod", r"\int")):
            return " "
        return r" \, " if called or word.match(before) or word.match(after) else " "

    def _stands_beside(self, factor: Expr) -> bool:
        """Whether it goes after a fraction, as the logarithm in ½ ln x does."""
        if isinstance(factor, Printed | Trace | sp.exp | sp.polygamma) or self._is_open(factor):
            return True
        tall = isinstance(factor, sp.Add | sp.Pow | sp.Piecewise | sp.binomial)
        return tall and bool(re.search(r"\\(frac|begin|binom)", self._print(factor)))

    def _quotient(self, above: list[Expr], below: list[Expr]) -> str:
        if self._flat:
            return super()._quotient(above, below)
        beside = [factor for factor in above if self._stands_beside(factor)]
        if any(factor.is_Add and factor.has(Trace) for factor in below):
            beside = []  # a quadratic form below is the larger part
        upper = [factor for factor in above if factor not in beside]
        top, bottom = (
            self._print(side[0]) if len(side) == 1 else self._product(side)
            for side in (upper, below)
        )
        if self._too_wide(top) and not self._too_wide(bottom):
            top, beside = "1", above
        elif self._too_wide(bottom):
            return super()._quotient(above, below)
        texts = [self._factor(factor, followed=factor is not beside[-1]) for factor in beside]
        fraction = rf"\frac{{{solid(top)}}}{{{solid(bottom)}}}"
        return self._juxtaposed([sp.S.Half, *beside], [fraction, *texts])

    def _running(self, sign: str) -> str:
        return f"{COMMANDS[sign]}_{{{self.index}=1}}^{{N}}"

    def _mean(self, term: Expr) -> str:
        if term == self.x:
            return self._symbol(term, "bar")
        text = self._print(term)
        return self._call("mean", term) if self._too_wide(text) else rf"\overline{{{solid(text)}}}"

    def _slope(self, sign: str, of: Expr, by: str) -> str:
        if self._flat:
            return super()._slope(sign, of, by)
        if of.is_Symbol or isinstance(of, Given):
            return rf"\frac{{{sign}{solid(self._print(of))}}}{{{by}}}"
        text = self._print(of) if isinstance(of, sp.log) else self._group(of)
        return rf"\frac{{{sign}}}{{{by}}} {text}"

    def _show_exp(self, e: Expr) -> str:
        power = self._script(e.args[0])
        short = self.width(power) < 10 and not (_TALL.search(power) or "^" in power)
        return f"e^{{{power}}}" if short else self._call("exp", *e.args)

    def _show_binomial(self, e: Expr) -> str:
        return rf"\binom{{{solid(self._print(e.args[0]))}}}{{{solid(self._print(e.args[1]))}}}"
