"""What a derivation of a maximum-entropy density found."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from sympy import Expr, Symbol

from ..model.constraints import Constraints
from .estimation import Record
from .inference import Named


@dataclass(frozen=True)
class Solved:
    """Formulas in the means, which hold where each of `needs` is positive.

    `log_density` is in the `parameters` of the family. `entropy` is relative to the base measure.
    """

    multipliers: Mapping[Symbol, Expr]
    parameters: Mapping[Symbol, Expr]
    log_density: Expr
    density: Expr
    entropy: Expr
    needs: tuple[Expr, ...]
    assumes: tuple[Expr, ...] = ()  # zeros, which the stated means are known to give


@dataclass(frozen=True, kw_only=True)
class Maxent(Record):
    """The unknowns are the multipliers. Without formulas for them, `equations` are 0."""

    problem: Constraints
    solved: Solved | None = None
    named: Named | None = None
    equations: Mapping[Symbol, Expr] = field(default_factory=dict)

    @property
    def known(self) -> tuple[Symbol, ...]:
        return self.problem.constants

    @property
    def declared(self) -> tuple[Symbol, ...]:
        return self.problem.constants
