"""A derivation as data: steps to show, each with a claim that can be checked."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import sympy as sp
from sympy import Expr, Symbol

from ..model.family import Family

N = Symbol("N", positive=True, integer=True)
Prose = tuple[str | Expr, ...]


class Name(str):
    """A user's words among the prose, which no markup may be read into."""


class Hat(sp.Function):  # type: ignore[misc]
    """The estimate of a parameter."""


class Slope(sp.Function):  # type: ignore[misc]
    """Slope(f, θ): the partial derivative, left unevaluated for display."""


class Sub(sp.Function):  # type: ignore[misc]
    """Sub(letter, *indices): an entry of a vector or a matrix, or a derivative."""

    is_commutative = True


class Given(sp.Function):  # type: ignore[misc]
    """Given(operator, subject, *conditions): p(θ | X), E(θ | X) or Var(θ | X)."""

    is_commutative = True


class Over(sp.Function):  # type: ignore[misc]
    """Over(operator, term): the "product", "sum" or "mean" of a term over the observations.

    The "integral" or "series" is over the support.
    """


@dataclass(frozen=True)
class Line:
    """A relation, kept as two sides because SymPy would evaluate it."""

    left: Expr
    right: Expr
    relation: Literal["=", "≤", "≥", "∝", "→", "≈"] = "="


@dataclass(frozen=True)
class Normalised:
    """The density has mass 1: that of this prior, or else the likelihood's."""

    prior: Family | None = None


@dataclass(frozen=True)
class Survival:
    """This is the chance of a value above x."""

    formula: Expr


@dataclass(frozen=True)
class Jeffreys:
    """This density is proportional to the root of the determinant of the Fisher information."""

    unknowns: tuple[Symbol, ...]
    density: Expr


@dataclass(frozen=True)
class LogLikelihood:
    """This expression is the log-likelihood over N."""

    mean: Expr


@dataclass(frozen=True)
class LogPosterior:
    """This expression is the logarithm of prior × likelihood over N, but for a constant."""

    mean: Expr


@dataclass(frozen=True)
class Score:
    """This expression is the derivative of what is maximised."""

    unknown: Symbol
    mean: Expr


@dataclass(frozen=True)
class Rule:
    """The gradient of this number by an array, or by a number, has this value at every size."""

    of: Expr
    by: Symbol
    value: Expr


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


@dataclass(frozen=True)
class Limit:
    """`formula` tends to `value` as the symbol goes to `end`, which is 0 or infinity."""

    formula: Expr
    symbol: Symbol
    end: Expr
    value: Expr


@dataclass(frozen=True)
class Bayes:
    """This function of the unknowns is proportional to prior × likelihood."""

    density: Expr


@dataclass(frozen=True)
class Quantity:
    """An integral of prior × likelihood has this value, where each of `needs` is positive.

    `kind` is log_mass or log_evidence, or posterior or predictive with .density, .mean or
    .variance. A posterior density with no `unknown` is the joint one.
    """

    kind: str
    value: Expr
    unknown: Symbol | None = None
    needs: tuple[Expr, ...] = ()


@dataclass(frozen=True)
class Moments:
    """One observation has this mean and this variance, given the parameters."""

    mean: Expr
    variance: Expr


@dataclass(frozen=True)
class Variation:
    """`slope` is the integrand's derivative by the density's `height`, and is 0 at `form`."""

    integrand: Expr
    height: Symbol
    slope: Expr
    form: Expr


@dataclass(frozen=True)
class Partition:
    """base·exp(Σ λⱼfⱼ) has this log-mass, and gives the features these means."""

    log_mass: Expr
    means: tuple[Expr, ...]


@dataclass(frozen=True)
class Meets:
    """The multipliers meet the constraints, and give this density and entropy, if stated."""

    density: Expr | None = None
    entropy: Expr | None = None


@dataclass(frozen=True)
class Positive:
    """The density is nowhere negative."""


@dataclass(frozen=True)
class Asymptotic:
    """A kernel's constant of this name, or such a result about an estimate, has this value."""

    name: str
    value: Expr


Identity = LogLikelihood | LogPosterior | Score | Stationary | Bayes
Entropic = Variation | Partition | Meets
Claim = (
    Entropic
    | Positive
    | Asymptotic
    | Normalised
    | Survival
    | Jeffreys
    | Identity
    | Rule
    | Formula
    | Maximum
    | Limit
    | Moments
    | Quantity
)


@dataclass(frozen=True)
class Step:
    """A reason in words, the formulas that it leads to, and what they claim."""

    reason: Prose
    lines: tuple[Line, ...] = ()
    claims: tuple[Claim, ...] = ()
