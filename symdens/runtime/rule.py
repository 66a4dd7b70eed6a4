"""What an adaptive integration leaves: cells with their nodes, to average over or to draw from."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from math import isfinite
from typing import Any

import numpy as np

from .axis import Axis
from .cumulative import Cumulative, invert
from .outline import Tails
from .quadrature import LINE, NODES, Panels, cumulated, interpolant
from .tails import Floats, Tail


@dataclass(frozen=True, eq=False)
class Rule:
    """Cells [a, b) in the axis's coordinate, sorted by row. `density` is normalised by row, and
    multiplied by the cell's width. `noise` bounds the error of each row's `log_mass`.
    """

    axis: Axis
    row: Any
    a: Floats
    b: Floats
    x: Floats
    density: Floats
    tails: Tails
    log_mass: Floats
    noise: Floats

    @cached_property
    def _width(self) -> Floats:
        return (self.b - self.a)[:, None]

    @cached_property
    def _termwise(self) -> Any:
        return (self._width[:, 0] <= NODES) & self.axis.domain.integer

    @cached_property
    def places(self) -> Floats:
        return 2 * (self.axis.inward(self.x) - self.a[:, None]) / self._width - 1

    @cached_property
    def _functionals(self) -> Floats:
        """What turns a cell's values into its mass, two signs of error, and its outer ends."""
        count, integer = len(self.a), self.axis.domain.integer
        places, widths = (np.repeat(each, NODES, 0) for each in (self.places, self._width))
        series = interpolant(np.tile(np.eye(NODES), (count, 1)), places)
        columns = cumulated(series, widths, integer).sum(1), series[:, -2:], 0 * widths
        found = np.column_stack(columns).reshape(count, NODES, 4)
        found[self._termwise] = np.array([1, 0, 0, 0]) / self._width[self._termwise, :, None]
        joined = (self.b[:-1] == self.a[1:]) & (self.row[:-1] == self.row[1:])
        axis = self.axis
        low, high = axis.inward(np.array([axis.domain.lo, axis.domain.hi + integer]))
        first = ~np.append(False, joined) & ~(axis.walls[0] & (self.a <= low))
        last = ~np.append(joined, False) & ~(axis.walls[1] & (self.b >= high))
        ends = np.where(self._termwise, self._width[:, 0] - 1, NODES - 1).astype(int)
        reach = (
            1 if integer else np.maximum(1 / (np.abs(self.tails.power[self.row]) * self._width), 1)
        )
        low, high = (
            np.ones((count, 2)) * np.fmin(reach, 1e9)
        ).T  # how many cells' worth lie beyond
        found[first, 0, 3], found[last, ends[last], 3] = low[first], high[last]
        return found

    def sums(self, values: Floats) -> tuple[Floats, Floats]:
        """For a stack of values at the nodes, such as the density times a function: the integral in
        each row, and an estimate of its error and of what lies beyond the cells.
        """
        parts = np.matmul(values.transpose(1, 0, 2), self._functionals)
        starts = np.flatnonzero(np.diff(self.row, prepend=-1))
        found = np.zeros((2, len(values), len(self.log_mass)))
        for total, terms in zip(found, (parts[..., 0], np.abs(parts[..., 1:]).sum(2)), strict=True):
            total[:, self.row[starts]] = np.add.reduceat(terms, starts).T if len(starts) else 0
        return found[0], found[1]

    @cached_property
    def _panels(self) -> tuple[Panels, Any]:
        """The cells as panels, with each integer of a short one alone; and their rows."""
        smooth, single = ~self._termwise, self._termwise[:, None] & (self.density > 0)
        series = interpolant(self.density[smooth], self.places[smooth])
        running = cumulated(series, self._width[smooth], self.axis.domain.integer)
        mass, k = running.sum(1), self.x[single]
        a, b = np.append(self.a[smooth], k), np.append(self.b[smooth], k + 1)
        masses = np.append(mass, (self.density / self._width)[single])
        rows = np.append(self.row[smooth], self.row[single.nonzero()[0]])
        shape = np.append(1 + np.arange(len(mass)), np.zeros(len(k), np.intp))
        order = np.lexsort([a, rows])
        order = order[masses[order] > 0]
        shapes = np.vstack([LINE, running / mass[:, None]])
        return Panels(a[order], b[order], masses[order], shape[order], shapes), rows[order]

    def table(self) -> Cumulative:
        """The running integral of row 0."""
        axis, tails = self.axis, []
        for side, end in enumerate(axis.ends):
            cut, power, log_mass = (
                e[0, side] for e in (self.tails.cut, self.tails.power, self.tails.log_mass)
            )
            origin, outward = (end, -1) if isfinite(end) else (axis.centre, 1)
            tails.append(Tail(origin, cut, outward, log_mass, min(power, 1e6)))
        return Cumulative(
            self._panels[0], tuple(tails), self.log_mass[0], axis.inward, axis.outward
        )

    def draw(self, q: Floats) -> Floats:
        """In each row, the point with probability q below it."""
        (panels, rows), axis, count = self._panels, self.axis, len(q)
        low, high = np.exp(self.tails.log_mass - self.log_mass[:, None]).T
        first, stop = (rows.searchsorted(np.arange(count), side) for side in ("left", "right"))
        running = np.append(0, panels.mass.cumsum())
        target = running[first] + q - low
        i = np.clip(running.searchsorted(target) - 1, first, stop - 1)
        share = np.clip((target - running[i]) / panels.mass[i], 0, 1 - 1e-15)
        x = axis.outward(
            panels.a[i] + (panels.b - panels.a)[i] * invert(panels.shapes.T, panels.row[i], share)
        )
        for side, (sign, left) in enumerate(((-1, q / low), (1, (1 - q) / high))):
            depth = (
                axis.depth(self.tails.cut[:, side])
                - sign * np.log(left) / self.tails.power[:, side]
            )
            x = np.where(left < 1, axis.at(depth), x)
        return np.floor(x) if axis.domain.integer else x
