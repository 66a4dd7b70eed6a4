"""A coordinate for one variable, in which a needle is of size 1 and a power law is a line."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import inf, isfinite, log
from typing import Any

import numpy as np

from .errors import NoSolutionError
from .interval import Interval
from .tails import Floats

REACHES = (27, 81, 243, 340)  # e-folds at which a tail is judged; past the last, squares overflow
_BETWEEN = (6, 11, 17, 40, 56, 120, 170, 290)
_NEAREST = 256  # floats from an end that is not 0


@dataclass(frozen=True, eq=False)
class Axis:
    """The depth is 0 at the `centre`, and grows by 1 for each e-fold toward an end.

    `hints` may be near mass; at `kinks`, which are sorted, the density has no derivative.
    """

    name: str
    domain: Interval
    centre: float
    scale: float
    hints: Floats = field(default_factory=lambda: np.empty(0))
    kinks: Floats = field(default_factory=lambda: np.empty(0))
    edges: Floats = field(default_factory=lambda: np.empty(0))  # where a narrow bump may be
    switches: Callable[[Any], Floats] | None = None  # the other variables → `marks`
    marks: Floats | None = None  # for each row, where it has a kink or a jump of its own
    smooth: tuple[bool, bool] = (False, False)  # the density has no pole or zero at that end
    costly: bool = False  # one of several, so mpmath is not spent past the first of the reaches

    def given(self, others: Any) -> Axis:
        """The axis for rows that have these values of the other variables."""
        return replace(self, marks=self.switches(others)) if self.switches else self

    @cached_property
    def walls(self) -> tuple[bool, ...]:
        """Whether each end is simply reached, as those of integers are, and has no tail."""
        ends = zip((self.domain.lo, self.domain.hi), self.smooth, strict=True)
        return tuple(isfinite(end) and (smooth or self.domain.integer) for end, smooth in ends)

    @cached_property
    def ends(self) -> tuple[float, float]:
        """The ends that the depth runs off to."""
        return -inf if self.walls[0] else self.domain.lo, inf if self.walls[1] else self.domain.hi

    def depth(self, x: Floats) -> Floats:
        (lo, hi), c = self.ends, self.centre
        if (lo, hi) == (-inf, inf):
            return np.arcsinh((x - c) / (4 * self.scale))

        def toward(end: float) -> Floats:
            step = (x - c) / (c - end)
            return np.where(np.abs(step) < 0.5, np.log1p(step), np.log((x - end) / (c - end)))

        return np.asarray((toward(lo) if isfinite(lo) else 0) - (toward(hi) if isfinite(hi) else 0))

    def at(self, depth: Floats) -> Floats:
        (lo, hi), c = self.ends, self.centre
        if (lo, hi) == (-inf, inf):
            return c + 4 * self.scale * np.sinh(depth)
        if not isfinite(lo):
            lo, hi, depth = hi, lo, -depth
        near, far, e = c - lo, hi - c, np.exp(depth)
        below = 1 + abs(near / far) * e
        step = near * np.expm1(depth) / below
        outer = np.where(depth < 0, lo + (near + near * abs(near / far)) * e / below, c + step)
        outer = np.where(depth > 0, hi - (far + near) / below, outer) if isfinite(hi) else outer
        return np.where(np.abs(step) < min(abs(near), abs(far)) / 2, c + step, outer)

    def log_stretch(self, x: Floats) -> Floats:
        """ln dx/d(depth)."""
        lo, hi = self.ends
        if (lo, hi) == (-inf, inf):
            return np.log(np.hypot(4 * self.scale, x - self.centre))
        return -np.log(1 / (x - lo) + 1 / (hi - x))

    def inward(self, x: Floats) -> Floats:
        """The coordinate that is integrated in: the depth, or an integer itself."""
        return x if self.domain.integer else self.depth(x)

    def outward(self, u: Floats) -> Floats:
        return u if self.domain.integer else self.at(u).clip(self.domain.lo, self.domain.hi)

    @cached_property
    def unit(self) -> float:
        """The scale, as a depth."""
        return min(self.scale / float(np.exp(self.log_stretch(np.array(self.centre)))), 0.5)

    def rings(self, side: int) -> list[Floats]:
        """Points ever further down or up. The last three of each ring show the tail there.

        Toward a wall there is one ring, which stops at it.
        """
        end, steps = self.domain.hi if side > 0 else self.domain.lo, 4 * 2.7 ** np.arange(40)
        last = min(self._furthest(side), REACHES[-1])
        if last < 2 and not self.domain.integer:
            raise NoSolutionError(
                f"Floats are too coarse near {self.name} = {end:.17g} for the mass that lies "
                "there. Move the origin nearer to it."
            )
        hinted = np.max(side * self.depth(np.append(self.hints, self.edges)), initial=0)
        reaches = [*(r for r in REACHES if hinted + 8 < r < last - 8), last]
        depths, rings, start = (
            np.append(self.unit * steps[self.unit * steps < 4], _BETWEEN),
            [],
            0.0,
        )
        for reach in reaches:
            gap = min(reach / 4, 2)
            inner = depths[(depths > start) & (depths < reach - 2.5 * gap)]
            rings.append(self.at(side * np.append(inner, reach - gap * np.arange(2, -1, -1))))
            start = reach
        rings = [np.floor(ring) for ring in rings] if self.domain.integer else rings
        if not self.walls[side > 0]:
            return rings
        points = np.concatenate(rings)
        return [
            np.append(points[side * (end - points) > 0], end + (side > 0) * self.domain.integer)
        ]

    def _furthest(self, side: int) -> float:
        end = self.ends[side > 0]
        if isfinite(end):
            floats = np.clip(1e-7 * abs(self.centre - end) / np.spacing(abs(end)), _NEAREST, 2**14)
            x = end - side * max(floats * np.spacing(abs(end)), 1e-300)
        else:
            x = side * (2.0**52 if self.domain.integer else 1e300)
        depth = side * float(self.depth(np.array(x)))
        return depth if depth < inf else log(1e300)

    def held(self, x: float) -> float:
        """A centre near x that leaves room to both ends."""
        lo, hi = self.domain.lo, self.domain.hi
        if self.domain.integer:
            return float(np.clip(np.floor(x), lo, hi))
        low, high = (
            min(max(2**16 * _NEAREST * np.spacing(abs(end)), 1e-280), hi / 4 - lo / 4)
            if isfinite(end)
            else 0
            for end in self.ends
        )
        return float(np.clip(x, max(lo + low, -1e280), min(hi - high, 1e280)))
