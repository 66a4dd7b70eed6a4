"""A first look along an axis, for many densities at once: where to integrate, and the tails."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from math import inf, log
from typing import Any

import numpy as np

from .axis import Axis
from .tails import Floats

# rows (n), points (n × m), and the error to aim at in each of the n → log-densities, and bounds on
# their errors. To aim at FLOATS is to ask for what floats can give, and at a GLANCE for less.
Level = Callable[[Any, Floats, Floats], tuple[Floats, Floats]]
FLOATS, GLANCE = 1e300, inf
ABYSS = 1e10  # e-folds below the peak, which no plateau of a likelihood reaches
LOST = 5.0  # the error that stands for one of unknown size
TOLERANCE = 1e-11  # of a cell's interpolant, as a share of the whole mass


@dataclass(frozen=True)
class Tails:
    """For each row, below and above: a power law from `cut` on, with its mass and its error."""

    cut: Floats
    power: Floats
    log_mass: Floats
    log_error: Floats


class Outline:
    """Each row's `height`, a log-density in the depth, at those sorted `points` it has `seen`."""

    def __init__(
        self, level: Level, axis: Axis, tolerance: Floats, rounding: Floats, inner: bool
    ) -> None:
        self.inner = inner
        self.level, self.axis, self.tolerance, self.rounding = level, axis, tolerance, rounding
        count = len(rounding)
        rings = [axis.rings(side) for side in (-1, 1)]
        ladder = np.concatenate([[axis.centre], *rings[0], *rings[1]])
        edges = np.append(axis.edges, axis.kinks if len(axis.kinks) < 32 else [])
        edges = edges[(edges > rings[0][0][-1]) & (edges < rings[1][0][-1])]
        ladder = np.append(ladder, np.floor(edges) if axis.domain.integer else edges)
        hints = np.floor(axis.hints) if axis.domain.integer else axis.hints
        hints = hints[(hints > rings[0][0][-1]) & (hints < rings[1][0][-1])]
        self.points = np.unique(np.append(ladder, hints))
        self.hinted = ~np.isin(self.points, ladder)
        self.height, self.noise = (
            np.full((count, len(self.points)), -inf),
            np.zeros((count, len(self.points))),
        )
        self.seen = np.zeros(self.height.shape, bool)
        nothing = np.full((count, 2), -inf)
        self.tails = Tails(np.zeros((count, 2)), -nothing, nothing.copy(), nothing.copy())
        self.tails.cut[:] = first = [rings[0][0][-1], rings[1][0][-1]]
        self._look(
            np.arange(count), np.flatnonzero((self.points >= first[0]) & (self.points <= first[1]))
        )
        for side, wall in enumerate(axis.walls):
            if not wall:
                self._follow(side, rings[side])

    @property
    def floor(self) -> Floats:
        """About the least that each row's log-mass can be."""
        return np.asarray(
            (self.height - self.noise).max(1, initial=-inf, where=self.noise < inf)
            + log(self.axis.unit)
            - 2
        )

    def _look(self, rows: Any, columns: Any, aim: Any = GLANCE) -> None:
        aim = np.repeat(np.broadcast_to(aim, len(rows)), len(columns))
        rows, columns = np.repeat(rows, len(columns)), np.tile(columns, len(rows))
        x = self.points[columns]
        if self.axis.domain.integer:  # the point past the last integer stands for that one
            x = np.minimum(x, self.axis.domain.hi)
        value, noise = self.level(rows, x[:, None], aim)
        self.height[rows, columns] = value[:, 0] + self.axis.log_stretch(x)
        self.noise[rows, columns], self.seen[rows, columns] = noise[:, 0], True

    def _follow(self, side: int, rings: list[Floats]) -> None:
        """Go outward until a tail falls by a steady power, or to next to nothing."""
        rows, tails = np.arange(len(self.height)), self.tails
        for number, ring in enumerate(rings):
            columns = self.points.searchsorted(ring)
            last, steps = columns[-3:], np.abs(np.diff(self.axis.depth(ring[-3:])))
            if number:
                self._look(rows, columns, FLOATS)
            self._write_off(rows, columns)
            clear, aim = self._clarity(rows, last)
            if (again := aim < inf).any() and not (number and self.axis.costly):
                self._look(rows[again], last, aim[again])
                clear = self._clarity(rows, last)[0]
            if number:  # where nothing can be seen, the verdict of the ring before stands
                self.seen[np.ix_(rows[~clear], columns)] = False
                self.height[np.ix_(rows[~clear], columns)] = -inf
            rows = rows[clear]
            height, noise = self.height[rows][:, last], self.noise[rows][:, last].sum(1)
            before, power = (-np.diff(height) / steps).T
            gone, falling = height[:, 2] == -inf, power > 1e-7 + noise
            # An inner tail that is level or still bending may only reach past the floats. That is
            # for the outer integral to weigh, so it gets a finite mass with no correct digit.
            soaring = (power < -1e-3 - noise) & (power < before + 1e-6 * -power) & (noise < 1e-2)
            log_mass = height[:, 2] - np.log(np.maximum(np.abs(power), 1e-7))
            log_mass[soaring if self.inner else ~falling] = inf
            log_error = log_mass + np.log(np.where(falling, np.abs(before / power - 1) + noise, 1))
            log_mass[gone] = log_error[gone] = -inf
            tails.cut[rows, side], tails.power[rows, side] = ring[-1], np.where(gone, inf, power)
            tails.log_mass[rows, side], tails.log_error[rows, side] = log_mass, log_error
            limit = np.fmax(self.floor[rows], log_mass) + np.log(self.tolerance[rows])
            rows = rows[~(gone | (falling & (power > 0.9 * before) & (log_error < limit)))]
            if not len(rows):
                return

    def _write_off(self, rows: Any, columns: Any) -> None:
        """Past a point in the abyss, a point that floats cannot place counts as having no mass."""
        block = np.ix_(rows, columns)
        height, noise = self.height[block], self.noise[block]
        sunk = (height + noise < self.floor[rows, None] - ABYSS) & (height > -inf)
        further = np.fmax.accumulate((height - noise)[:, ::-1], 1)[:, ::-1]
        sunk &= further <= height
        lost = np.logical_or.accumulate(sunk, 1) & (sunk | (noise > 1))
        self.height[block], self.noise[block] = (
            np.where(lost, -inf, height),
            np.where(lost, 0, noise),
        )

    def _clarity(self, rows: Any, last: Any) -> tuple[Any, Any]:
        """Whether rounding leaves a tail's slope to be seen; and what error to aim at, if less."""
        height, noise = self.height[rows][:, last], self.noise[rows][:, last].max(1)
        fall = np.nan_to_num(np.abs(height[:, 1] - height[:, 2]))
        clear = (noise < 0.1 * fall + 1e-5) | ((height[:, 2] == -inf) & (noise < inf))
        share = np.minimum(height[:, 2] - np.log(np.minimum(fall, 1) ** 2) - self.floor[rows], 9)
        weighty = np.where(height[:, 2] < height[:, 1], self.rounding[rows] * np.exp(-share), inf)
        aim = np.fmin(weighty, np.where(clear, inf, 1e-5))
        return clear, np.where((noise > aim) & (self.rounding[rows] < FLOATS), aim, inf)

    def cells(self) -> tuple[Any, Floats, Floats, Floats, Any]:
        """Rows, the two ends, a guess from above at the log-mass, and which ends are summits.

        A hint is kept as an end only where it stands higher than the points beside it.
        """
        axis, (height, noise) = self.axis, guessed(self.height, self.noise)
        if axis.domain.integer:
            height = height - axis.log_stretch(self.points)
        potential, summit = peaks(height, noise)
        potential = np.where(self.noise == inf, height, potential)  # a guess is no needle's flank
        kept = (
            self.seen & (summit | ~self.hinted) & (self.tails.log_mass.max(1, keepdims=True) < inf)
        )
        rows, columns = np.nonzero(kept)
        pairs = np.flatnonzero(rows[1:] == rows[:-1])
        rows, ends = rows[pairs], np.column_stack([columns[pairs], columns[pairs + 1]])
        a, b = axis.inward(self.points)[ends].T
        level = np.fmax(potential + noise, -inf)[rows[:, None], ends].max(1)
        wide = b > a
        return tuple(
            each[wide] for each in (rows, a, b, level + np.log(b - a), summit[rows[:, None], ends])
        )


def guessed(height: Floats, noise: Floats, otherwise: Any = -inf) -> tuple[Floats, Floats]:
    """Where floats failed, take the higher of the nearest known heights, as a poor guess."""
    if not (lost := noise == inf).any():
        return height, noise
    index, padded = (
        np.arange(height.shape[1]),
        np.pad(height, ((0, 0), (0, 1)), constant_values=-inf),
    )
    left = np.maximum.accumulate(np.where(lost, -1, index), 1)
    right = np.minimum.accumulate(np.where(lost, len(index), index)[:, ::-1], 1)[:, ::-1]
    guess = np.maximum(*(np.take_along_axis(padded, side, 1) for side in (left, right)))
    return np.where(lost.all(1)[:, None], otherwise, guess), np.where(lost, LOST, noise)


def peaks(height: Floats, noise: Floats, open_ends: Any = False) -> tuple[Floats, Any]:
    """How high each row may rise near each of its points, and which points are local maxima.

    A point far above its neighbours may be the flank of a needle. The first and the last point
    count only where `open_ends` says that it falls beyond them.
    """
    rise = np.diff(height)
    beyond = np.where(open_ends, 0.0, -inf) + np.zeros((len(height), 2))
    over_left, over_right = np.hstack([beyond[:, :1], rise]), np.hstack([-rise, beyond[:, 1:]])
    summit = (over_left >= 0) & (over_right >= 0) & (height > -inf)
    drop = np.maximum(*(np.where(each < inf, each, 0) for each in (over_left, over_right)))
    return np.where(summit & (drop > 2 + 4 * noise), height + 2 * drop, height), summit
