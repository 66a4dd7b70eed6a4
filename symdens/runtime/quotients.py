"""ln(1 + s·z)/s and (exp(s·z) − 1)/s, which are z at s = 0, and their derivatives by s.

For Q = f(s·z)/s, Leibniz's rule gives s·Qₙ + n·Qₙ₋₁ = zⁿ·f⁽ⁿ⁾(s·z). That cancels for small s·z,
where floats take Taylor's series instead, and mpmath takes more digits.
"""

from __future__ import annotations

from functools import cache
from math import factorial, perm
from typing import Any

import numpy as np

_RADIUS = {"log1p": 0.25, "expm1": 1.0}  # of the series


def log1p_over(s: Any, z: Any, order: int = 0) -> Any:
    """ln(1 + s·z)/s, or its derivative of this order by s.

    >>> float(log1p_over(0.0, 3.0)), float(log1p_over(0.0, 3.0, 1))
    (3.0, -4.5)
    """
    return _in_floats("log1p", s, z, order)


def expm1_over(s: Any, z: Any, order: int = 0) -> Any:
    """(exp(s·z) − 1)/s, or its derivative of this order by s."""
    return _in_floats("expm1", s, z, order)


def in_mpmath(c: Any, name: str, s: Any, z: Any, order: Any = 0) -> Any:
    """The quotient of "log1p" or of "expm1", in the context c."""
    s, z, order = c.convert(s), c.convert(z), int(order)
    if abs(u := s * z) < c.eps:
        top, bottom = _coefficient(name, order, 0)
        return z ** (order + 1) * top / bottom
    if not c.isfinite(u) or (u < -1 if name == "log1p" else abs(u) > 1e40):
        return c.nan
    with c.extraprec(order * (max(-c.mag(u), 0) + 4)):
        result = _recurrence(c, name, s, z, order)
    return +result


@np.errstate(all="ignore")
def _in_floats(name: str, s: Any, z: Any, order: int) -> Any:
    u = np.asarray(np.multiply(s, z))
    order = int(order)
    if not order:  # nothing cancels, but a subnormal product has lost digits
        return np.where(np.abs(u) < 2.0**-54, z, getattr(np, name)(u) / s)[()]
    result, near = np.asarray(_recurrence(np, name, s, z, order)), np.abs(u) < _RADIUS[name]
    u, z = u[near], np.broadcast_to(z, u.shape)[near]
    total = np.zeros_like(u)
    for coefficient in _series(name, order):
        total *= u
        total += coefficient
    for _ in range(order + 1):
        total *= z
    result[near] = total
    return result[()]


def _recurrence(functions: Any, name: str, s: Any, z: Any, order: int) -> Any:
    u = s * z
    result = getattr(functions, name)(u) / s
    for n in range(1, order + 1):
        if n == 1:
            term = first = z / (1 + u) if name == "log1p" else z * functions.exp(u)
        else:
            term = term * ((1 - n) * first if name == "log1p" else z)
        result = (term - n * result) / s
    return result


def _coefficient(name: str, order: int, k: int) -> tuple[int, int]:
    """Of (s·z)ᵏ in Qₙ/zⁿ⁺¹, as a fraction."""
    j, top = k + order, perm(k + order, order)
    return ((-1) ** j * top, j + 1) if name == "log1p" else (top, factorial(j + 1))


@cache
def _series(name: str, order: int) -> list[float]:
    """The coefficients that tell on a float within the radius, highest power first."""
    every = [a / b for a, b in (_coefficient(name, order, k) for k in range(99))]
    return [a for k, a in enumerate(every) if abs(a / every[0]) * _RADIUS[name] ** k > 2e-17][::-1]
