"""Newton's method with no Hessian: the curvature comes from differences along a few directions.

So a step costs some passes over the data however many entries the unknowns have. Convergence needs
a tiny step and a curvature well above the rounding, so a plateau does not pass.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..arithmetic import Values
from .linear import length, times
from .surface import Charts, Surface, moved, point_of

SETTLED, NOISY = 1e-11, 1e-5  # a last step, and the longest that rounding may excuse as one
MOST_DIRECTIONS, MOST_STEPS = 60, 120


@dataclass(frozen=True)
class Peak:
    """Where an ascent began and ended."""

    start: Values
    point: Values
    height: float
    converged: bool


class _Place:
    """The slope at a point, its rounding, and the curvature that differences show there."""

    def __init__(self, surface: Surface, values: Values, names: Values) -> None:
        self.surface, self.charts = surface, surface.charts(values, names)
        self.slope = surface.gradient(self.charts, values)
        far = length(self.slope) > 0.03  # where no rounding matters
        self.noise = 1e-12 if far else surface.brief.noise(self.charts)
        self.nudge = float(np.clip(np.sqrt(self.noise), 1e-5, 1e-2))
        self.flat = 10 * self.noise / self.nudge  # a curvature that cannot be told from 0

    def curvature(self, first: Any, aim: float) -> tuple[Any, Any]:
        """Lanczos's method: curvatures and their axes, enough to solve for `first` within `aim`."""
        basis, images = [first / length(first)], []
        while True:
            beside = self.surface.slope(moved(self.charts, self.nudge * basis[-1]))
            images.append(np.nan_to_num((self.slope - beside) / self.nudge, posinf=0, neginf=0))
            axes = np.array(basis)
            small = times(axes, np.transpose(images))
            bends, turns = np.linalg.eigh((small + small.T) / 2)
            rest = images[-1] - times(small[:, -1], axes)
            rest -= times(times(axes, rest), axes)
            left = length(rest) * abs(turns[-1] @ (turns[0] / (np.abs(bends) + self.flat)))
            if left <= aim or len(basis) == min(len(first), MOST_DIRECTIONS):
                return bends, times(turns.T, axes)
            basis.append(rest / length(rest))


def climb(surface: Surface, start: Values) -> Peak:
    """Ascend from a point."""
    values, radius, last, idle = surface.at(start), 1.0, np.inf, 0
    height = surface.height(values)
    for _ in range(MOST_STEPS if np.isfinite(height) else 0):
        here = _Place(surface, values, start)
        charts: Charts = here.charts
        if not np.isfinite(size := length(here.slope)):
            break
        if size == 0:
            return Peak(start, point_of(charts), height, True)
        bends, axes = here.curvature(here.slope, np.clip(size, 1e-3, 0.03))
        pull = times(axes, here.slope)
        while True:
            along = pull / np.maximum(np.abs(bends), np.abs(pull) / radius + 1e-300)
            step, gain = times(along, axes), float(pull @ along)
            reach, point = float(np.abs(step).max()), point_of(moved(charts, step))
            newton = bool((bends * radius > np.abs(pull)).all() and bends[0] > here.flat)
            stuck = last / 4 < reach < min(NOISY, 100 * here.noise / bends[0])
            if newton and (reach < SETTLED or stuck):
                return Peak(start, point, height, True)
            level = surface.height(trial := surface.at(point))
            # So near a maximum the rise is lost in rounding, and only the gradient can be trusted.
            near = newton and reach < 1e-2 and gain < 1e-9 + 100 * here.noise
            if (better := level > height or (near and level > -np.inf)) or reach < 1e-9:
                break
            radius = float(np.abs(along).max()) / 4
        idle = idle + 1 if gain < 1e-9 else 0
        if idle > 8 or not better:
            break
        values, height, last = trial, level, reach if newton else np.inf
        radius = min(max(radius, 3 * float(np.abs(along).max())), 3 * np.sqrt(len(step)))
    return Peak(start, {name: values[name] for name in start}, height, False)


def is_summit(surface: Surface, point: Values) -> bool:
    """Whether it bends down along the directions that a random one leads to: so, no saddle."""
    here = _Place(surface, surface.at(point), point)
    first = np.random.default_rng(0).standard_normal(len(here.slope))
    return not len(first) or bool(here.curvature(first, 1e-4)[0][0] > here.flat)
