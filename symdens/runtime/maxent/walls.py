"""The multipliers for which the density falls toward each end, and so has a finite mass."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .basis import Basis
from .panels import End
from .problem import unbounded, unsolved

NEGLIGIBLE = 1e-12  # beside the feature that grows fastest


@dataclass
class Walls:
    """The mass is finite where rows·multipliers + offsets < 0. `owners` are the rows' features."""

    rows: Any
    offsets: Any
    owners: list[int]

    def slack(self, theta: Any) -> Any:
        return -(self.rows @ theta + self.offsets)


def walls(basis: Basis, ends: Sequence[End]) -> tuple[Walls, list[int]]:
    """The walls, and the features that were set aside, since only the multiplier 0 tames them.

    The kept features are put in the order of their growth, so that a wall is one multiplier's.
    """
    if not ends:
        return Walls(np.empty((0, len(basis.kept))), np.empty(0), []), []
    rises, sizes = [], np.zeros(len(basis.targets))
    for end in ends:
        far = basis.gaps(end.origin, end.side * np.exp(end.u)).astype(float)
        far[:, :-1] += basis.targets * (np.abs(far[-1, :-1]) < 1e15 * np.abs(basis.targets))
        size = np.abs(far[:, :-1])
        growing = size[-8:].max(0) > 1.02 * size[:-8].max(0, initial=0)
        far[:, -1] += end.u  # the length of a step
        rises.append(np.diff(far[-7:], axis=0) * [*growing, 1])
        sizes = np.maximum(sizes, size[-1] * growing)
    basis.kept.sort(key=lambda j: sizes[j])
    table, aside = np.nan_to_num(np.vstack(rises), nan=-1e300, neginf=-1e300), list[int]()
    while True:
        rows, offsets = table[:, basis.kept], table[:, -1]
        scales = np.abs(rows).max(1, initial=0)
        if (offsets[scales == 0] > -1e-9).any():
            raise unbounded()
        found = table[scales > 0][:, [*basis.kept, -1]] / scales[scales > 0, None]
        found = np.unique(np.where(np.abs(found) < NEGLIGIBLE, 0, found), axis=0)
        alone = found[np.count_nonzero(found, axis=1) == 1][:, :-1]
        if not (wild := np.flatnonzero((alone > 0).any(0) & (alone < 0).any(0))).size:
            owners = [basis.kept[j] for j in np.abs(found[:, :-1]).argmax(1)] if len(found) else []
            return Walls(found[:, :-1], found[:, -1], owners), aside
        aside.append(basis.kept.pop(wild[-1]))


def inside(walls: Walls, features: Any, log_weights: Any) -> Any:
    """Multipliers within the walls, of about the best scale."""
    if not len(walls.rows):
        return np.zeros(walls.rows.shape[1])
    scales = 2.0 ** np.arange(-462, 463, 3)
    direction = -np.sign(walls.rows.sum(0)) * (np.abs(walls.rows).max(0) == 1)
    usable = (walls.rows @ direction * scales[:, None] + walls.offsets < 0).all(1)
    if not usable.any():
        return _by_linear_programme(walls)
    along, scales = features @ direction, scales[usable]
    # The dual is convex along a ray, so its slope changes sign once.
    low, high = 0, len(scales) - 1
    while low < high:
        levels = log_weights + scales[middle := (low + high + 1) // 2] * along
        falling = np.exp(levels - levels.max()) @ along < 0
        low, high = (middle, high) if falling else (low, middle - 1)
    return direction * scales[low]


def _by_linear_programme(walls: Walls) -> Any:
    from scipy.optimize import linprog  # slow to import, and seldom needed

    count = walls.rows.shape[1]
    rows = np.hstack([walls.rows, np.ones((len(walls.rows), 1))])
    bounds = [(-1e3, 1e3)] * count + [(None, 1)]
    found: Any = linprog([0] * count + [-1], rows, np.minimum(-walls.offsets, 1e9), bounds=bounds).x
    if found[-1] < -1e-7:
        raise unbounded()
    if (tight := walls.slack(found[:-1]) <= 1e-7).any():
        if walls.offsets[tight].all():  # a power of x at both ends, and 1/x at best
            raise unbounded()
        raise unsolved("the features that grow fastest cancel each other; give their difference")
    return found[:-1]
