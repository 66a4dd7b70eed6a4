"""A derivation as data: steps to show, each with a claim that can be checked."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import sympy as sp
from sympy import Expr, Symbol

N = Symbol("N", positive=True, integer=True)
Prose = tuple[str | Expr, ...]


class Hat(sp.Function):  # type: ignore[misc]
    """The estimate of a parameter."""


class Slope(sp.Function):  # type: ignore[misc]
    """Slope(f, θ): the partial derivative, left unevaluated for display."""


class Over(sp.Function):  # type: ignore[misc]
    """Over(operator, term): the "product" or "mean" of a term over the observations."""


@dataclass(frozen=True)
class Line:
    """A relation, kept as two sides because SymPy would evaluate it."""

    left: Expr
    right: Expr
    relation: Literal["=", "≤", "≥"] = "="


@dataclass(frozen=True)
class Normalised:
    """The density has mass 1."""


@dataclass(frozen=True)
class LogLikelihood:
    """This expression is the log-likelihood over N."""

    mean: Expr


@dataclass(frozen=True)
class Score:
    """This expression is the derivative of the log-likelihood over N."""

    unknown: Symbol
    mean: Expr


@dataclass(frozen=True)
class Formula:
    """At the maximum the unknown has this value, which is a root of `solves` if that is given."""

    unknown: Symbol
    value: Expr
    solves: Expr | None = None


@dataclass(frozen=True)
class Stationary:
    """`slope` is that of the profile, and `expression` is 0 at a smooth maximum in the unknown."""

    unknown: Symbol
    slope: Expr
    expression: Expr


@dataclass(frozen=True)
class Maximum:
    """The estimate is a maximum of the likelihood, and with `unique` the global one."""

    unique: bool


Claim = Normalised | LogLikelihood | Score | Formula | Stationary | Maximum


@dataclass(frozen=True)
class Step:
    """A reason in words, the formulas that it leads to, and what they claim."""

    reason: Prose
    lines: tuple[Line, ...] = ()
    claims: tuple[Claim, ...] = ()
