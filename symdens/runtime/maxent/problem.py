"""What a generated module tells the runtime about its constraints, and the ways to fail them."""

from __future__ import annotations

from dataclasses import dataclass
from math import nan
from typing import Any, Literal

from ..arithmetic import Arithmetic, Formula, Values, arguments
from ..errors import DataError, NoSolutionError
from ..model import Model
from ..observed import Observed
from ..sample import Sample

Kind = Literal["contradictory", "unbounded", "not attained"]


@dataclass(frozen=True, eq=False, kw_only=True)
class Means:
    """The constraints. `known` names the constants; one that is a mean may come from data."""

    known: tuple[str, ...] = ()
    features: Formula  # x, constants → a list
    labels: tuple[str, ...]  # the features, as text
    means: tuple[str, ...]
    targets: Formula  # constants → the means that are no constants themselves
    multipliers: tuple[str, ...]  # the first is that of the mass
    stated: tuple[str, ...] = ()  # the means that the problem itself fixes
    linked: bool = False  # two means depend on one constant

    def beside_data(self, *formulas: Formula) -> tuple[tuple[str, ...], int]:
        """The constants that are needed even so; and the passes that the means of data take."""
        if self.linked:
            raise DataError(
                "Two means depend on one constant, so the data cannot stand in for both. Pass the "
                "constants, or give each mean a name of its own."
            )
        used = {name for formula in (self.features, *formulas) for name in arguments(formula)}
        names = tuple(name for name in self.known if name in used and name not in self.means)
        return names, 1 + len(used & set(self.means))  # a mean may be part of another feature

    def kept(self, arithmetic: Arithmetic, values: Values) -> Values:
        """The stated means, which data replace only if there are no others."""
        if len(self.stated) in (0, len(self.means)):
            return {}
        found = arithmetic.call(self.targets, dict.fromkeys(self.known, nan) | values)
        return {name: found[name] for name in self.stated}


@dataclass(frozen=True, eq=False, kw_only=True)
class Problem(Means, Model):
    """`log_density` is in the multipliers."""

    log_base: Formula | None = None
    centres: Formula | None = None  # constants → where there may be a narrow peak
    closed: Formula | None = None  # means → the multipliers, the entropy and a family's parameters
    needs: Formula | None = None  # means → what has to be positive for `closed` to hold
    log_closed: Formula | None = None  # the log-density, in those parameters


def note(result: Any, sample: Sample) -> None:
    """Tell a distribution, and any pickle of it, which data it was fitted to."""
    state = {"_data": Observed(sample), "omitted": sample.places.omitted}
    vars(result).update(state)
    result.recipe += (state,)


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
