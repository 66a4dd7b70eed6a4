"""Coordinates on the whole line for an unknown in an interval."""

from __future__ import annotations

from typing import Any

import numpy as np

from .arithmetic import Arithmetic
from .interval import Interval


def is_line(domain: Interval) -> bool:
    return domain.lo == -np.inf and domain.hi == np.inf


def unbounded(domain: Interval, theta: Any, arithmetic: Arithmetic) -> Any:
    """A logarithm or a logit of the distance to the ends."""
    if is_line(domain):
        return theta
    above = arithmetic.each("log", theta - domain.lo) if domain.lo > -np.inf else 0
    below = arithmetic.each("log", -(theta - domain.hi)) if domain.hi < np.inf else 0
    return above - below


def bounded(domain: Interval, u: Any, arithmetic: Arithmetic) -> tuple[Any, Any, Any]:
    """The inverse of `unbounded`, with its first and second derivatives."""
    if is_line(domain):
        return u, 1, 0
    if domain.hi == np.inf:
        return (e := arithmetic.each("exp", u)) + domain.lo, e, e
    if domain.lo == -np.inf:
        return -(e := arithmetic.each("exp", -u)) + domain.hi, e, -e
    p, q = arithmetic.each("expit", u), arithmetic.each("expit", -u)
    slope = p * q * (domain.hi - domain.lo)
    return q * domain.lo + p * domain.hi, slope, slope * (q - p)


def travel(box: list[Interval], start: Any, end: Any, arithmetic: Arithmetic) -> Any:
    """How far each unknown went, in e-folds: toward an end of its range, or away from 0."""
    moves = []
    for domain, *pair in zip(box, start, end, strict=True):
        u = unbounded(domain, arithmetic.array(pair), arithmetic).astype(float)
        moves.append(np.diff(np.arcsinh(u) if is_line(domain) else u)[0])
    return np.nan_to_num(moves)
