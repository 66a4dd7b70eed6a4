"""Show that a likelihood is unbounded where an end of the support meets an extreme of the data.

No ascent need see it: beside a million observations, the lognormal's spike is higher than the
interior maximum only within exp(−10⁷) of the least. So the end is put nearer than that.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import compress, product
from typing import Any

import numpy as np

from .arithmetic import Arithmetic, Values, precise
from .coordinates import bounded, is_line
from .estimate import Estimate, Runaway
from .model import Model
from .surface import Surface

DEPTH = 1e30  # the gap is exp(−DEPTH)
UNBOUNDED = 1e24  # a pole of order 1e-6 gives as much; no finite log-likelihood does
_MOVES = (-2, 2, -46, 46)  # e-folds; 46 is DEPTH^(2/3), a spread that reaches across the gap


def spike(
    surface: Surface, found: Estimate, usable: tuple[bool, bool] = (True, True)
) -> Runaway | None:
    """One unknown moves the end, and at most one other leaves the estimate.

    `usable` says whether the end may meet the least observation, and the greatest.
    """
    model, sample = surface.model, surface.sample
    if model.walls is None:
        return None
    arithmetic = precise(50)
    call, number = arithmetic.call, arithmetic.number
    low, high = (number(float(each)) for each in (sample.min, sample.max))
    start = {name: number(value) for name, value in (surface.fixed | found.params).items()}
    start["gap"] = arithmetic.context.exp(-DEPTH)
    sides = [*compress(((low, high), (high, low)), usable)]
    for change, (near, far) in product(_changes(surface, arithmetic), sides):
        for name, value, level in call(model.walls, start | change | {model.variable: near}):
            point = start | change | {name: value, model.variable: far}
            if name in change or not level > UNBOUNDED or not _allowed(model, point, low, high):
                continue
            level += float(sample.size) * call(model.log_density, point)
            level += call(model.log_prior, point) if model.log_prior else 0
            if level > UNBOUNDED:
                return Runaway(np.inf, {n: float(point[n]) for n in (name, *change)}, stalled=True)
    return None


def _changes(surface: Surface, arithmetic: Arithmetic) -> Iterator[Values]:
    yield {}
    for move, (name, domain) in product(_MOVES, surface.ranges.items()):
        if not domain.integer:
            u = arithmetic.number(float(np.sinh(move)) if is_line(domain) else move)
            yield {name: bounded(domain, u, arithmetic)[0]}


def _allowed(model: Model, point: Values, low: Any, high: Any) -> bool:
    call, slack = precise(50).call, 1e-25 * (high - low)
    ranges = model.ranges(precise(50), point)
    support = call(model.support, point)
    return bool(
        all(replace(d, integer=False).contains(point[name]) for name, d in ranges.items())
        and all(call(condition, point) for condition in model.conditions.values())
        and support.lo <= low + slack
        and support.hi >= high - slack
    )
