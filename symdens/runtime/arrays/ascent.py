"""Newton's method with no Hessian: the curvature comes from differences along a few directions.

So a step costs some passes over the data however many entries the unknowns have. Convergence needs
a tiny step and negative curvature in every direction, so no plateau or saddle passes.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..arithmetic import Values
from .surface import Charts, Surface, moved, point_of

NUDGE = 1e-5
FLAT = 1e-8  # a curvature that differences cannot tell from 0
SETTLED, NOISY = 1e-11, 1e-7  # a last step, and one that may be last if rounding allows no shorter
MOST_DIRECTIONS, MOST_STEPS = 60, 120


@dataclass(frozen=True)
class Peak:
    """Where an ascent began and ended."""

    start: Values
    point: Values
    height: float
    converged: bool


def _curvature(
    surface: Surface, charts: Charts, slope: Any, first: Any, aim: float
) -> tuple[Any, Any]:
    """Lanczos's method: curvatures, and their axes, enough to solve for `first` to within `aim`."""
    basis, images = [first / np.linalg.norm(first)], []
    while True:
        images.append((slope - surface.slope(moved(charts, NUDGE * basis[-1]))) / NUDGE)
        axes, bent = np.array(basis), np.nan_to_num(np.array(images), posinf=0, neginf=0)
        small = axes @ bent.T
        bends, turns = np.linalg.eigh((small + small.T) / 2)
        rest = bent[-1] - small[:, -1] @ axes
        rest -= (axes @ rest) @ axes
        left = np.linalg.norm(rest) * abs(turns[-1] @ (turns[0] / (np.abs(bends) + FLAT)))
        if left <= aim or len(basis) == min(len(first), MOST_DIRECTIONS):
            return bends, turns.T @ axes
        basis.append(rest / np.linalg.norm(rest))


def climb(surface: Surface, start: Values, radius: float = 1.0) -> Peak:
    """Ascend from a point."""
    values, last, idle = surface.at(start), np.inf, 0
    height = surface.height(values) if surface.fault(values) is None else -np.inf
    for _ in range(MOST_STEPS if np.isfinite(height) else 0):
        charts = surface.charts(values, start)
        slope = surface.gradient(charts, values)
        if not np.isfinite(size := float(np.linalg.norm(slope))):
            break
        if size == 0:
            return Peak(start, point_of(charts), height, True)
        bends, axes = _curvature(surface, charts, slope, slope, np.clip(size, 1e-4, 0.03))
        pull = axes @ slope
        while True:
            along = pull / np.maximum(np.abs(bends), np.abs(pull) / radius + 1e-300)
            step, gain = along @ axes, float(pull @ along)
            length = float(np.abs(step).max())
            newton = bool((bends * radius > np.abs(pull)).all())
            point = point_of(moved(charts, step))
            if newton and (length < SETTLED or last / 4 < length < NOISY):
                return Peak(start, point, height, True)
            trial = surface.at(point)
            level = surface.height(trial) if surface.fault(trial) is None else -np.inf
            # So near a maximum the rise is lost in rounding, and only the gradient can be trusted.
            near = newton and length < 1e-3 and gain < 1e-7 and level > -np.inf
            if (level > height or near) or length < NOISY:
                break
            radius = float(np.abs(along).max()) / 4
        idle = idle + 1 if gain < 1e-9 else 0
        if idle > 6 or not (level > height or near):
            break
        values, height, last = trial, level, length if newton else np.inf
        radius = min(max(radius, 3 * float(np.abs(along).max())), 3 * np.sqrt(len(step)))
    return Peak(start, {name: values[name] for name in start}, height, False)


def is_summit(surface: Surface, point: Values) -> bool:
    """Whether the surface bends down in every direction, those that no gradient took included."""
    charts = surface.charts(values := surface.at(point), point)
    slope = surface.gradient(charts, values)
    first = np.random.default_rng(0).standard_normal(len(slope))
    return not len(slope) or bool(_curvature(surface, charts, slope, first, 1e-4)[0][0] > FLAT)
