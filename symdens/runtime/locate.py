"""Move an axis onto the mass of a density, by rough integrations."""

from __future__ import annotations

from dataclasses import replace
from math import isfinite

import numpy as np

from .adaptive import integrate
from .axis import Axis
from .outline import FLOATS, Level, peaks
from .rule import Rule

ROUGH = 1e-2  # the tolerance
_PROBES = np.array([4.0, 16, 64])  # floats from an end


def locate(level: Level, axis: Axis) -> tuple[Axis, float]:
    """The axis with its centre, scale, peaks and walls; and about the logarithm of the mass."""
    axis = replace(axis, smooth=(_is_smooth(level, axis, -1), _is_smooth(level, axis, 1)))
    for _ in range(12):
        if (moved := _centred(rule := integrate(level, axis, 0.1, ROUGH))) is None:
            return axis, float(rule.log_mass[0])
        # A needle that is a sliver of the old coordinate may have been seen only as one point.
        old = axis.depth(np.array([moved.centre, moved.centre + moved.scale]))
        axis = moved
        if not abs(old[1] - old[0]) < 1e-9 * max(abs(old[0]), 1e-20):
            break
    # A last look at many points: for a distant mode, and for a bump at a hint.
    step = 1 if axis.costly else 0.2
    many = np.append(axis.hints, axis.at(np.arange(step / 2 - 18, 18, step)))
    edges = axis.edges if axis.costly else np.append(axis.edges, axis.hints)
    rule = integrate(level, replace(axis, hints=many, edges=edges), 0.1, ROUGH)
    heights, x = _heights(rule).ravel(), rule.x.ravel()
    sharp = np.abs(np.gradient(np.gradient(heights))) > 0.1 if len(x) else False
    tops = x[
        peaks(heights[None], np.zeros((1, 1)))[1][0]
        & (sharp | (np.abs(x - axis.centre) > axis.scale))
    ]
    return replace(axis, edges=np.append(axis.edges, tops[:512])), float(rule.log_mass[0])


def _heights(rule: Rule) -> np.typing.NDArray[np.float64]:
    """Of the nodes; a cell's last is its neighbour's first, so it is left out."""
    heights: np.typing.NDArray[np.float64] = np.log(rule.density / (rule.b - rule.a)[:, None])
    heights[:, -1] = (heights[:, -2] + np.append(heights[1:, 0], heights[-1:, -1])) / 2
    return heights


def _centred(rule: Rule) -> Axis | None:
    """The rule's axis at its median, with the scale of its nearer quartile."""
    axis, running = rule.axis, (rule.density * np.gradient(rule.places, axis=1).clip(1e-3)).cumsum()
    if not (isfinite(rule.log_mass[0]) and len(running) and running[-1] > 0):
        return None
    low, middle, high = np.interp(
        running[-1] * np.array([0.25, 0.5, 0.75]), running, rule.x.ravel()
    )
    centre = axis.held(middle)
    least = 1 if axis.domain.integer else max(8 * np.spacing(abs(centre)), 1e-290)
    return replace(
        axis, centre=centre, scale=float(max(1.5 * min(middle - low, high - middle), least))
    )


def _is_smooth(level: Level, axis: Axis, side: int) -> bool:
    """Whether, at an end that floats cannot creep up to, the level is a line and no logarithm."""
    end = axis.domain.hi if side > 0 else axis.domain.lo
    if axis.domain.integer or end == 0 or not isfinite(end):
        return False
    x = end - side * np.spacing(abs(end)) * _PROBES
    value, noise = level(np.zeros(3, int), x[:, None], np.full(3, FLOATS if axis.costly else 1e-9))
    near, far = np.abs(np.diff(value[:, 0]))
    return bool(np.isfinite(value).all() and near < far / 2 + min(4 * noise.max(), 1e-3) + 1e-12)
