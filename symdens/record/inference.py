"""What a derivation of a posterior found."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from sympy import Expr, Symbol

from ..model.domain import Domain
from .estimation import Record
from .steps import Quantity


@dataclass(frozen=True)
class Named:
    """A catalogue family with its parameters: the distribution of `of`, cut to a range or whole."""

    family: str
    of: Expr
    params: Mapping[str, Expr]
    truncated: bool = False

    def __str__(self) -> str:
        values = ", ".join(f"{name}={value}" for name, value in self.params.items())
        return f"{self.of} ~ {self.family}({values}){', truncated' * self.truncated}"


@dataclass(frozen=True)
class Closed:
    """Logarithms of normalised densities, in the updated hyperparameters.

    Each of `conditionals` may mention the unknowns before it. `log_mass` is that of
    prior × likelihood, which is the log-evidence if the prior is normalised.
    """

    log_mass: Expr
    conditionals: Mapping[Symbol, Expr]
    marginals: Mapping[Symbol, Expr]
    predictive: Expr | None


@dataclass(frozen=True)
class Inference(Record):
    """A posterior. It is recognised if there are `named` distributions.

    `updates` gives each new hyperparameter in statistics, and `ranges` its domain.
    """

    updates: Mapping[Symbol, Expr] = field(default_factory=dict)
    ranges: Mapping[Symbol, Domain] = field(default_factory=dict)
    needs: tuple[Expr, ...] = ()  # what has to be positive for the recognition to hold
    named: Mapping[str, Named] = field(default_factory=dict)
    closed: Closed | None = None
    moments: tuple[Expr, ...] = ()  # the likelihood's mean and variance, if they have formulas

    @property
    def quantities(self) -> dict[str, Quantity]:
        """The results that the steps claim, by name."""
        claims = (claim for step in self.steps for claim in step.claims)
        return {self.label(each): each for each in claims if isinstance(each, Quantity)}

    def variables(self, quantity: Quantity) -> tuple[Symbol, ...]:
        """What a density is a function of."""
        if quantity.kind == "posterior.density":
            return (quantity.unknown,) if quantity.unknown else self.unknowns
        return (self.family.variable,) if quantity.kind == "predictive.density" else ()

    def label(self, quantity: Quantity) -> str:
        several = len(self.unknowns) > 1 and quantity.unknown is not None
        return f"{quantity.kind}.{quantity.unknown}" if several else quantity.kind
