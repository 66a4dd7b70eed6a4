"""A log-density at many points: in floats with a bound on the rounding, or else in mpmath."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from math import inf
from typing import Any

import numpy as np

from .adaptive import integrate, spend
from .arithmetic import FLOAT, TRACKED, Arithmetic, Values, precise
from .axis import Axis
from .density import digits_for
from .outline import FLOATS, GLANCE, TOLERANCE, Level
from .quadrature import NODES
from .tails import Floats
from .tracked import ROUNDING, Tracked, parts, rounded

Points = dict[str, Floats]  # arrays of one shape
Joint = Callable[[Points, Floats], tuple[Floats, Floats]]
PRECISE_COST = 5000  # of a term in mpmath, as a multiple of that in floats
_AUDITED = [0, NODES // 2, NODES - 1]
_REMEMBERED = 100_000  # cells
_ROWS = 1024  # integrals at a time


class Levels:
    """formula(arithmetic, values) − `shift`, where the values are these `constants` and a point.

    One evaluation takes about `cost` terms. Outside what is `feasible`, the level is −inf.
    """

    def __init__(
        self,
        formula: Callable[[Arithmetic, Values], Any],
        constants: Values,
        feasible: Callable[[Values], Any] = lambda _: True,
        cost: int = 1,
    ) -> None:
        self.formula, self.constants, self.feasible, self.cost = formula, constants, feasible, cost
        self.floats = {name: FLOAT.number(value) for name, value in constants.items()}
        self.tracked = {name: Tracked.exact(value) for name, value in constants.items()}
        self.shift = 0.0

    def __call__(self, points: Points, aim: Floats) -> tuple[Floats, Floats]:
        shape = next(iter(points.values())).shape
        flat = self.floats | {name: each.ravel() for name, each in points.items()}
        inside = np.broadcast_to(self.feasible(flat), shape[0] * shape[1]).reshape(shape)
        spend(inside.size * (self.cost + 4))
        value = (self.formula(FLOAT, flat) - self.shift + np.zeros(inside.size)).reshape(shape)
        noise = self._noise(points, value + self.shift)
        if (again := inside & (noise > aim[:, None]) & (aim[:, None] < FLOATS)).any():
            spend(again.sum() * (self.cost + 3) * PRECISE_COST)
            value[again] = self._precise({name: each[again] for name, each in points.items()})
            # Even mpmath's exp ends somewhere, and a 0/0 beyond that is no sign of little mass.
            noise[again] = (
                np.abs(np.nan_to_num(value[again], nan=inf, posinf=inf, neginf=0)) * ROUNDING
            )
        return np.where(inside & (value < inf), value, -inf), np.where(inside, noise, 0)

    def _noise(self, points: Points, value: Floats) -> Floats:
        """Three nodes of a cell show its rounding: as it is, or as a share of the value if less.

        It is infinite where floats failed. A −inf counts as that unless nothing overflowed.
        """
        count, sampled = len(value), value.shape[1] == NODES
        few = {name: each[:, _AUDITED] if sampled else each for name, each in points.items()}
        shape, tracked = (
            next(iter(few.values())).shape,
            {n: Tracked.exact(v.ravel()) for n, v in few.items()},
        )
        found = parts(self.formula(TRACKED, self.tracked | tracked))
        own, error = ((each + np.zeros(count * shape[1])).reshape(shape) for each in found)
        share, sound = error / (1 + np.abs(own)), error < inf
        if sampled:
            pairs = [(np.fmax, error), (np.fmax, share), (np.logical_and, sound)]
            error, share, sound = (
                np.repeat(f(e[:, :-1], e[:, 1:]), NODES // 2, 1) for f, e in pairs
            )
            share = np.where(share < inf, share, 1e-13) * (1 + np.abs(value))
            noise = np.fmin(np.fmax(error, ROUNDING * np.abs(value)), share)
        else:
            noise = np.where(sound, np.fmax(error, share * np.abs(value)), 1e-13 * np.abs(value))
        return np.select([np.isfinite(value), (value == -inf) & sound], [noise, 0], inf)

    def _precise(self, points: Points) -> list[float]:
        constants, found = [rounded(value) for value in self.constants.values()], []
        numbers: dict[Arithmetic, Values] = {}
        for point in zip(*points.values(), strict=True):
            arithmetic = precise(digits_for(*constants, *point) - 50)
            if arithmetic not in numbers:
                numbers[arithmetic] = {n: arithmetic.number(v) for n, v in self.constants.items()}
            here = dict(zip(points, map(arithmetic.number, point), strict=True))
            found.append(float(self.formula(arithmetic, numbers[arithmetic] | here) - self.shift))
        return found


class Remembered(Levels):
    """In one unknown the same cells come up again: for each moment, and for each new point."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._cells: dict[tuple[float, float, float], Floats] = {}

    def __call__(self, points: Points, aim: Floats) -> tuple[Floats, Floats]:
        ((name, x),) = points.items()
        if x.shape[1] != NODES or (aim < FLOATS).any() or not len(x):
            return super().__call__(points, aim)
        cells = self._cells = self._cells if len(self._cells) < _REMEMBERED else {}
        keys = [(self.shift, a, b) for a, b in x[:, [0, -1]].tolist()]
        if new := {key: i for i, key in enumerate(keys) if key not in cells}:
            found = super().__call__({name: x[list(new.values())]}, aim[: len(new)])
            cells.update(zip(new, np.stack(found, 1), strict=True))
        both = np.array([cells[key] for key in keys])
        return both[:, 0], both[:, 1]


def along(
    joint: Joint, name: str, given: Points, inner: Sequence[Axis] = (), tolerance: float = TOLERANCE
) -> Level:
    """The level in one variable, for each given row, with the inner axes integrated out."""

    def level(rows: Any, x: Floats, aim: Floats) -> tuple[Floats, Floats]:
        points = {
            other: np.broadcast_to(each[rows, None], x.shape) for other, each in given.items()
        }
        points[name] = x
        if not inner:
            return joint(points, aim)
        (value, noise), aims = np.empty((2, x.size)), np.repeat(aim, x.shape[1])
        flat = {other: each.ravel() for other, each in points.items()}
        for block in (slice(start, start + _ROWS) for start in range(0, x.size, _ROWS)):
            here = {other: each[block] for other, each in flat.items()}
            deeper = along(joint, inner[0].name, here, inner[1:], tolerance)
            loose = np.select(
                [aims[block] == FLOATS, aims[block] == GLANCE], [0, 1e-3], aims[block] / 100
            ).clip(tolerance, 1e-2)
            rule = integrate(deeper, inner[0].given(here), aims[block], loose, inner=True)
            value[block], noise[block] = rule.log_mass, rule.noise
        return value.reshape(x.shape), noise.reshape(x.shape)

    return level
