"""What a derivation of a point estimate found."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from sympy import Expr, Symbol

from ..model.domain import Domain
from ..model.family import Family
from ..model.statistics import Statistic
from .steps import Step


@dataclass(frozen=True)
class Estimation:
    """Each unknown is in `solutions` or in `equations`.

    `solutions` may mention the solutions after them, and the unknowns in `equations`.
    `objective` is the log-likelihood over N, with the `direct` unknowns already put in.
    """

    method: str
    family: Family
    unknowns: tuple[Symbol, ...]
    log_density: Expr
    statistics: tuple[Statistic, ...]
    objective: Expr
    solutions: Mapping[Symbol, Expr]  # held to the closed domain, so that an edge can be seen
    results: Mapping[Symbol, Expr]  # as printed, in statistics and iterated unknowns alone
    equations: Mapping[Symbol, Expr]  # the profile's slope in each iterated unknown
    direct: tuple[Symbol, ...]  # unknowns that an order statistic gives
    limits: Mapping[Symbol, Domain]  # the range that the data leave to an iterated unknown
    unique: bool
    steps: tuple[Step, ...]

    @property
    def known(self) -> tuple[Symbol, ...]:
        return tuple(s for s in self.family.symbols.values() if s not in self.unknowns)
