"""What a derivation found."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from sympy import Expr, Symbol

from ..model.domain import Domain
from ..model.family import Family
from ..model.prior import Prior
from ..model.statistics import Statistic
from .steps import Step

_TITLES = {
    "ml": "Maximum likelihood",
    "theory": "Theory of the maximum-likelihood estimator",
    "censored": "Maximum likelihood with censoring",
    "map": "Maximum a posteriori",
    "posterior": "Bayesian inference",
    "parzen": "Parzen windows",
    "maxent": "Maximum entropy",
}


@dataclass(frozen=True)
class Record:
    """What every derivation from a sample has. `mean` is the log-likelihood over N."""

    method: str
    family: Family
    prior: Prior | None
    unknowns: tuple[Symbol, ...]
    log_density: Expr
    statistics: tuple[Statistic, ...]
    mean: Expr
    limits: Mapping[Symbol, Domain]  # the range that the data leave to an unknown with no formula
    steps: tuple[Step, ...]

    @property
    def title(self) -> str:
        return _TITLES[self.method]

    @property
    def known(self) -> tuple[Symbol, ...]:
        return tuple(s for s in self.family.symbols.values() if s not in self.unknowns)

    @property
    def declared(self) -> tuple[Symbol, ...]:
        """The symbols whose domains a page states."""
        return tuple(self.family.symbols.values())


@dataclass(frozen=True)
class Estimation(Record):
    """A point estimate. Each unknown is in `solutions` or in `equations`.

    `solutions` may mention the solutions after them, and the unknowns in `equations`.
    `objective` is `mean` plus the log-prior over N; both have the `direct` unknowns put in.
    """

    objective: Expr
    solutions: Mapping[Symbol, Expr]  # held to the closed domain, so that an edge can be seen
    results: Mapping[Symbol, Expr]  # as printed, in statistics and iterated unknowns alone
    equations: Mapping[Symbol, Expr]  # the profile's slope in each iterated unknown
    direct: tuple[Symbol, ...]  # unknowns that an order statistic gives
    unique: bool
    needs: tuple[Expr, ...]  # what has to be positive for the solutions to hold

    @property
    def following(self) -> dict[Symbol, Expr]:
        """The `direct` unknowns that hold an end of the support on the data as others move."""
        return {u: e for u in self.direct if (e := self.solutions[u]).has(*self.unknowns)}
