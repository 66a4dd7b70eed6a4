"""What a derivation of a Parzen estimate found."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from sympy import Expr, Symbol

from .estimation import Record

DIMENSION, WIDTH = Symbol("l", positive=True, integer=True), Symbol("h", positive=True)
MEAN, SQUARE = Symbol("mu_1", real=True), Symbol("mu_2", positive=True)
ROUGHNESS = Symbol("R", positive=True)
# Of the true density: its value at x; the sum over the axes of its first derivatives that the
# kernel does not cancel, at x; and the integral of that sum's square.
HEIGHT, BEND, BENDS = (
    Symbol("p", positive=True),
    Symbol("D", real=True),
    Symbol("Psi", positive=True),
)


@dataclass(frozen=True, kw_only=True)
class Smoothing(Record):
    """The family is the kernel. A constant of it is a Float if it has no formula.

    `results` are in the constants' symbols. `order` is that of the bias, if it has one.
    A mean that is the Float 0 was not told from 0, and the order 2 rests on its being 0.
    """

    dimension: Expr
    constants: Mapping[Symbol, Expr]
    results: Mapping[str, Expr]
    order: int | None

    @property
    def exact(self) -> dict[Symbol, Expr]:
        return {symbol: e for symbol, e in self.constants.items() if e.is_finite and not e.is_Float}
