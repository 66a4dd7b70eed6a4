"""What an ascent comes to: a maximum, or a run with no end."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from .arithmetic import Values
from .newton import Peak
from .surface import Surface

TIE = 1e-12  # between two heights


@dataclass
class Estimate:
    """A maximum. Deviations and correlations are per observation, of the `smooth` unknowns."""

    params: Values
    height: float
    mean_loglik: float
    smooth: list[str]
    deviations: Any
    correlations: Any
    edges: list[str]
    kinked: bool


@dataclass(frozen=True)
class Runaway:
    """An ascent with no end: each name goes to the end of its range, or stalls at a value."""

    height: float
    heading: Values
    stalled: bool = False


def point_of(surface: Surface, peak: Peak | None) -> Values:
    return {name: peak.point[j] for j, name in enumerate(surface.model.iterated)} if peak else {}


def roughness(surface: Surface, peak: Peak | None) -> tuple[list[str], bool]:
    """The unknowns pinned on an edge of their range, and whether any sits on a kink."""
    edges, kinked = [], surface.model.median
    for j, (name, value) in enumerate(point_of(surface, peak).items()):
        if peak and peak.pinned[j]:
            box = surface.box[j]
            if min(abs(value - box.lo), abs(value - box.hi)) <= 1e-40 * (1 + abs(value)):
                edges.append(name)
            elif not box.integer:
                kinked = True
    return edges, kinked


def square(lower: Any, kept: Any) -> list[list[Any]]:
    """Some rows and columns of a symmetric matrix, from its lower triangle."""
    return [[lower[max(i, j)][min(i, j)] for j in kept] for i in kept]


def information(surface: Surface, values: Values, edges: list[str]) -> tuple[list[str], Any]:
    """The unknowns that have a standard error, and the observed information in them."""
    model = surface.model
    if model.information:
        lower = surface.call(model.information, values)
    else:
        assert model.equations
        lower = [[-entry for entry in row] for row in surface.call(model.equations, values)[1]]
    kept = [i for i, name in enumerate(model.regular) if name not in edges]
    return [model.regular[i] for i in kept], square(lower, kept)
