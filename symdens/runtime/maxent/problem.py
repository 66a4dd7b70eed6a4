"""What a generated module tells the runtime about its constraints, and the ways to fail them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from ..arithmetic import Formula
from ..errors import NoSolutionError
from ..model import Model

Kind = Literal["contradictory", "unbounded", "not attained"]


@dataclass(frozen=True, eq=False, kw_only=True)
class Problem(Model):
    """`log_density` is in the `multipliers`, of which the first is that of the mass.

    `known` names the constants. A constant that is one of the `means` may come from data instead.
    """

    features: Formula  # x, constants → a list
    labels: tuple[str, ...]  # the features, as text
    means: tuple[str, ...]
    targets: Formula  # constants → the means that are no constants themselves
    multipliers: tuple[str, ...]
    log_base: Formula | None = None
    closed: Formula | None = None  # means → the multipliers, the entropy and a family's parameters
    needs: Formula | None = None  # means → what has to be positive for `closed` to hold
    log_closed: Formula | None = None  # the log-density, in those parameters


class NoMaximumEntropyError(NoSolutionError):
    """`kind` says why."""

    def __init__(self, kind: Kind, message: str) -> None:
        super().__init__(message)
        self.kind = kind

    def __reduce__(self) -> tuple[type, tuple[str, str]]:
        return type(self), (self.kind, str(self))


def contradictory(reason: str) -> NoMaximumEntropyError:
    return NoMaximumEntropyError(
        "contradictory",
        f"The constraints contradict each other or the support: {reason}. Correct their values.",
    )


def unbounded() -> NoMaximumEntropyError:
    return NoMaximumEntropyError(
        "unbounded",
        "The entropy is unbounded: the constraints let the density spread without limit. Constrain "
        "a feature that grows toward each end, such as x^2, or narrow the support.",
    )


def not_attained(label: str, supremum: float) -> NoMaximumEntropyError:
    return NoMaximumEntropyError(
        "not attained",
        f"The supremum of the entropy, {supremum:.8g}, is not attained: densities approach it by "
        f"meeting the mean of {label} with ever less mass, ever further out. Drop that constraint, "
        "add one that grows faster, or narrow the support.",
    )


def unsolved(reason: str) -> NoSolutionError:
    return NoSolutionError(
        f"No density of greatest entropy was found: {reason}. Rescale the variable, or narrow the "
        "support."
    )
