"""Print stabilised expressions as Python that runs in any of the runtime's arithmetics."""

from __future__ import annotations

import keyword
import unicodedata
from collections.abc import Iterable
from typing import Any

import sympy as sp
from sympy import Expr, Symbol
from sympy.printing.precedence import PRECEDENCE

from ..algebra.arrays.nodes import Array
from ..algebra.forms import Plain
from ..algebra.stable import runtime_name
from ..model.domain import Domain
from ..runtime import special
from ..runtime.arrays import linear, shapes

_TAKEN = {
    *special.__all__,
    "inf",
    "sample",
    "Interval",
    "Log",
    "l",
    "I",
    "O",
}


def plain(symbol: Symbol) -> Symbol:
    """The symbol that stands for an array once its algebra is written as calls."""
    return Symbol(symbol.name) if isinstance(symbol, Array) else symbol


class Printer(Plain):
    """Gives each symbol a Python name of its own, and notes the runtime functions that it uses."""

    def __init__(self, symbols: Iterable[Symbol] = (), arrays: bool = False) -> None:
        super().__init__()
        self.taken = _TAKEN | ({*linear.__all__, *shapes.__all__} if arrays else set())
        self.names: dict[Symbol, str] = {}
        self.used: set[str] = set()
        for symbol in symbols:
            self.name(symbol)

    def name(self, symbol: Symbol) -> str:
        if (symbol := plain(symbol)) not in self.names:
            name = unicodedata.normalize("NFKC", symbol.name).lstrip("_")
            name = name if name.isidentifier() else "value"
            while keyword.iskeyword(name) or name in self.taken or name in self.names.values():
                name += "_"
            self.names[symbol] = name
        return self.names[symbol]

    def end_function(self) -> None:
        """Free the names of the temporaries."""
        self.names = {symbol: name for symbol, name in self.names.items() if not symbol.is_Dummy}

    def __call__(self, e: Expr) -> str:
        return str(self.doprint(e))

    def interval(self, domain: Domain) -> str:
        self.used.add("Interval")
        ends = "" if domain.ends == "()" else f', "{domain.ends}"'
        integer = ", integer=True" if domain.integer else ""
        return f"Interval({self(domain.lo)}, {self(domain.hi)}{ends}{integer})"

    def _call(self, name: str, *args: Any) -> str:
        self.used.add(name)
        return f"{name}({', '.join(a if isinstance(a, str) else self._print(a) for a in args)})"

    def _constant(self, name: str) -> str:
        self.used.add(name)
        return name

    def _print_Symbol(self, e: Symbol) -> str:
        return self.name(e)

    _print_Dummy = _print_Symbol

    def _print_Integer(self, e: Expr) -> str:
        return str(e.p) if abs(e.p) < 2**53 else self._call("ratio", str(e.p), "1")

    def _print_Rational(self, e: Expr) -> str:
        # Python's own 1/3 would stay a float when the formula runs with more digits.
        exact = e.q & (e.q - 1) == 0 and abs(e.p) < 2**53
        return f"{e.p}/{e.q}" if exact else self._call("ratio", str(e.p), str(e.q))

    def _print_Pi(self, _: Expr) -> str:
        return self._constant("pi")

    def _print_EulerGamma(self, _: Expr) -> str:
        return self._constant("euler_gamma")

    def _print_Exp1(self, _: Expr) -> str:
        return self._call("exp", "1")

    def _print_Infinity(self, _: Expr) -> str:
        return self._constant("inf")

    def _print_NegativeInfinity(self, _: Expr) -> str:
        return "-" + self._constant("inf")

    def _print_Pow(self, e: Expr) -> str:
        if e.exp.is_Rational and e.exp < 0:
            return f"1/{self.parenthesize(sp.Pow(e.base, -e.exp), PRECEDENCE['Mul'])}"
        if e.exp == sp.S.Half:
            return self._call("sqrt", e.base)
        base, exponent = (self.parenthesize(part, PRECEDENCE["Pow"]) for part in e.args)
        if e.base.is_Rational:
            base = self._call("ratio", str(e.base.p), str(e.base.q))
        return f"{base}**{exponent}"

    def _print_Function(self, e: Expr) -> str:
        name = runtime_name(e)
        if name == "partial":
            return self._call(name, f'"{e.args[0].name}"', str(tuple(e.args[1])), *e.args[2:])
        return self._call(name, *e.args)

    def _print_Piecewise(self, e: Expr) -> str:
        text = self._print(e.args[-1][0])
        for value, condition in reversed(e.args[:-1]):
            text = self._call("where", condition, value, text)
        return str(text)

    def _print_Relational(self, e: Expr) -> str:
        return f"{self._print(e.lhs)} {e.rel_op} {self._print(e.rhs)}"

    def _print_And(self, e: Expr) -> str:
        joint = " & " if isinstance(e, sp.And) else " | "
        return joint.join(f"({self._print(arg)})" for arg in sp.ordered(e.args))

    _print_Or = _print_And
