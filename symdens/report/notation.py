"""How a textbook prints a formula, whatever the medium."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import sympy as sp
from sympy import Expr, Symbol

from ..algebra.arrays.nodes import Array
from ..algebra.calculus import Nonzero
from ..algebra.forms import PlusFirst, length
from ..model.statistics import Statistic
from .arrays import Arrays

LONG = 9  # leaves and functions
_LOWER = """alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma
tau upsilon phi chi psi omega"""
_UPPER = "Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega"
GREEK = {
    name: unicodedata.lookup(f"GREEK {case} LETTER {name.upper().replace('LAMBDA', 'LAMDA')}")
    for names, case in ((_LOWER, "SMALL"), (_UPPER, "CAPITAL"))
    for name in names.split()
}


def name_parts(symbol: Symbol) -> tuple[str, str]:
    match = re.fullmatch(r"([^\W\d_]+)(?:_(.+)|(\d+))", symbol.name)
    return (match[1], match[2] or match[3]) if match else (symbol.name, "")


def arranged(e: Expr) -> Expr:
    """θ^(k+1) for θ·θᵏ, −(a + 1) for (−a − 1), ln(2π) for ln 2 + ln π, and no guard for 0·ln 0."""

    def product(e: Expr) -> Expr:
        if not e.is_commutative:
            numbers, word = e.args_cnc()
            return sp.Mul(arranged(sp.Mul(*numbers)), *word)
        bases = [factor.as_base_exp()[0] for factor in e.args]
        e = sp.powsimp(e, combine="exp") if len(set(bases)) < len(bases) else e
        for factor in e.args if e.is_Mul else ():
            if factor.is_Add and all(term.could_extract_minus_sign() for term in factor.args):
                return sp.Mul(-1, -factor, *(other for other in e.args if other != factor))
        return e

    def total(e: Expr) -> Expr:
        logs = [t for t in e.args if t.is_number and isinstance(t.as_coeff_Mul()[1], sp.log)]
        weights = {term.as_coeff_Mul()[0] for term in logs}
        if len(logs) < 2 or len(weights) > 1:
            return e
        inside = sp.Mul(*(term.as_coeff_Mul()[1].args[0] for term in logs))
        return e - sp.Add(*logs) + weights.pop() * sp.log(inside)

    e = e.replace(Nonzero, lambda u: u).replace(lambda part: part.is_Mul, product)
    return e.replace(lambda part: part.is_Add, total)


def one_radical(e: Expr) -> Expr | None:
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


def _renamed(symbol: Symbol, name: str) -> Symbol:
    return Array(name, symbol.facts) if isinstance(symbol, Array) else Symbol(name)


class Textbook(Arrays, PlusFirst):
    """What both notations share: statistics by their definitions, and no leading minus."""

    def __init__(self, variable: Symbol, statistics: Iterable[Statistic], **settings: Any) -> None:
        super().__init__(settings)  # type: ignore[call-arg]
        self.x = variable
        self.statistics = {
            each.symbol: replace(each, term=arranged(each.term)) for each in statistics
        }

        self.short: dict[Symbol, Symbol] = {}

    def abbreviate(self, formulas: Iterable[Expr]) -> list[tuple[str, str]]:
        """Give short names to the long statistics that are new in these formulas; define them."""
        used, definitions = set().union(*(e.free_symbols for e in formulas)), []
        for symbol, statistic in self.statistics.items():
            if symbol in used and symbol not in self.short and length(statistic.term) > LONG:
                meaning = self(symbol)
                self.short[symbol] = _renamed(symbol, f"S_{len(self.short) + 1}")
                definitions.append((self(symbol), meaning))
        return definitions

    def _numbered(self, term: Expr, name: str) -> Expr:
        """The term for one observation of the sample."""
        return term.xreplace({self.x: _renamed(self.x, name)})

    def _bracketed(self, e: Expr, text: str) -> str:
        return self._spell("brackets", text) if e.is_Add or e.could_extract_minus_sign() else text

    def __call__(self, e: Expr) -> str:
        return str(self.doprint(arranged(e.xreplace(self.short))))  # type: ignore[attr-defined]
