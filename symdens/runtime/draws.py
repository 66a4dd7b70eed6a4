"""Draws of one unknown, each from its own conditional distribution."""

from __future__ import annotations

from typing import Any

import numpy as np

from .adaptive import integrate
from .axis import Axis
from .levels import Joint, Points, along
from .tails import Floats

_ERROR = 1e-5  # finer than any number of draws could show
_ROWS = 2048


def conditional_draws(joint: Joint, axis: Axis, given: Points, rng: Any) -> Floats:
    """One draw for each row of what is given, by inversion."""
    count, found = len(next(iter(given.values()))), [np.empty(0)]
    for start in range(0, count, _ROWS):
        block = {name: each[start : start + _ROWS].astype(float) for name, each in given.items()}
        q = np.maximum(rng.random(min(_ROWS, count - start)), 2.0**-54)
        found.append(
            integrate(
                along(joint, axis.name, block), axis.given(block), np.full(len(q), _ERROR), _ERROR
            ).draw(q)
        )
    draws = np.concatenate(found)
    return draws.astype(np.int64) if axis.domain.integer else draws
