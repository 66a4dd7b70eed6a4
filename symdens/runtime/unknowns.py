"""What fits and posteriors check of their caller's arguments."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Protocol, TypeVar

from scipy.special import ndtri

from .errors import NoSolutionError, SymdensError


class _Named(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def label(self) -> str: ...


Unknown = TypeVar("Unknown", bound=_Named)


def one_of(unknowns: Sequence[Unknown], name: str | None) -> Unknown:
    """The unknown of this name; a single one need not be named."""
    found = [each for each in unknowns if name in (each.name, each.label, None)]
    if len(found) != 1:
        raise SymdensError(f"Name one of the unknowns: {', '.join(p.label for p in unknowns)}.")
    return found[0]


def each_of(unknowns: Sequence[_Named], point: Mapping[str, Any]) -> dict[str, Any]:
    """A value for every unknown, by its Python name."""
    given = {p.name: point.get(p.name, point.get(p.label)) for p in unknowns}
    if len(point) != len(unknowns) or any(value is None for value in given.values()):
        raise SymdensError(f"Pass each unknown by name: {', '.join(given)}.")
    return given


def tails(level: float) -> list[float]:
    """The probabilities at the ends of an interval that leaves out equal tails."""
    if not 0 < level < 1:
        raise SymdensError(f"The level is {level!r}, but must lie between 0 and 1, as 0.95 does.")
    return [(1 - level) / 2, (1 + level) / 2]


def critical(level: float) -> float:
    """How many standard deviations from its mean such an interval of a normal law ends."""
    return -float(ndtri(tails(level)[0]))


def no_evidence() -> NoSolutionError:
    return NoSolutionError(
        "The prior is improper, so the data have no evidence under it. Use a proper prior."
    )
