"""The functions that generated formulas call, in float64.

`arithmetic.py` swaps each of these names for a twin in higher precision or with error tracking.
"""

from __future__ import annotations

from functools import lru_cache
from itertools import count
from math import comb, factorial
from typing import Any

import mpmath
import numpy as np
import scipy.special as sc
from numpy import (
    absolute,
    arccos,
    arccosh,
    arcsin,
    arcsinh,
    arctan,
    arctan2,
    arctanh,
    cos,
    cosh,
    euler_gamma,
    exp,
    expm1,
    floor,
    log,
    log1p,
    maximum,
    minimum,
    nan,
    pi,
    sign,
    sin,
    sinh,
    sqrt,
    tan,
    tanh,
    where,
)
from scipy.special import digamma, erf, erfc, gammaln, log_ndtr, xlog1py, xlogy

from . import quotients
from .quotients import expm1_over, log1p_over

__all__ = [
    "absolute", "arccos", "arccosh", "arcsin", "arcsinh", "arctan", "arctan2", "arctanh", "cos",
    "cosh", "digamma", "erf", "erfc", "euler_gamma", "exp", "expit", "expm1", "expm1_over", "floor",
    "gamma", "gammainc", "gammaincc", "gammaln", "ive", "kve", "lambertw", "log", "log1mexp",
    "log1p", "log1p_over", "log_ndtr", "logaddexp", "maximum", "minimum", "nan", "nonzero",
    "partial", "pi", "polygamma", "ratio", "sign",
    "sin", "sinh", "sqrt", "tan", "tanh", "where", "xlog1py", "xlogy", "zeta",
]  # fmt: skip

gamma, gammainc, gammaincc, kve = sc.gamma, sc.gammainc, sc.gammaincc, sc.kve
_BERNOULLI = sc.bernoulli(16)[:1:-2]


def ratio(numerator: int, denominator: int) -> Any:
    """A fraction, rounded only to the precision in use."""
    return np.float64(numerator / denominator)


def nonzero(u: Any) -> Any:
    """u, or 1 where u is 0: there u**p * log(nonzero(u)) takes its limit, 0."""
    return u + (u == 0)


def expit(z: Any) -> Any:
    """1/(1 + e⁻ᶻ). NumPy's exp is quicker than SciPy's whole function."""
    return 1 / (1 + np.exp(-z))


def logaddexp(a: Any, b: Any) -> Any:
    """ln(eᵃ + eᵇ). NumPy's own takes twice as long on an array."""
    if np.size(a) + np.size(b) < 500:
        return np.logaddexp(a, b)
    return np.maximum(a, b) + np.log1p(np.exp(np.fmin(-np.abs(a - b), 0)))


def log1mexp(z: Any) -> Any:
    """ln(1 − eᶻ) for z < 0."""
    return np.where(z > -0.693, np.log(-np.expm1(z)), np.log1p(-np.exp(z)))


def ive(order: Any, z: Any) -> Any:
    """The Bessel function I, times e^−|z|."""
    if np.ndim(order) == 0 and order in (0, 1):
        return sc.i1e(z) if order else sc.i0e(z)
    return sc.ive(order, z)


def zeta(s: Any, q: Any = 1.0) -> Any:
    """Hurwitz's zeta function. SciPy's does not return for very negative q, so that is NaN."""
    return sc.zeta(s, q if isinstance(q, float) and q > -1e4 else np.where(q > -1e4, q, np.nan))


def polygamma(order: int, z: Any) -> Any:
    """The derivative of digamma of this order, from 1 up."""
    if order == 1 and isinstance(z, float) and z > 0:
        return sc.zeta(2.0, z)
    if order == 1 and isinstance(z, np.ndarray) and z.size > 200 and (z > 0).all():
        return _trigamma(z)
    return (-1) ** (order + 1) * factorial(int(order)) * zeta(order + 1, z)


def _trigamma(z: Any) -> Any:
    """By ten steps of its recurrence and Stirling's series: a fifth of the time of SciPy's zeta."""
    w = 1 / (z + 10)
    total = w * (1 + w * (0.5 + w * np.polyval(_BERNOULLI, w * w)))
    for k in range(9, -1, -1):
        total += 1 / np.square(z + k)
    return total


def lambertw(z: Any) -> Any:
    """The principal real branch of Lambert's W."""
    return np.where(z >= -np.exp(-1), sc.lambertw(z).real, np.nan)


def partial(name: str, orders: tuple[int, ...], *args: Any) -> Any:
    """A partial derivative of a special function that has no formula, such as ζ′(s)."""
    context = mpmath.mp.clone()
    context.dps = 17

    def at(*point: float) -> float:
        try:
            return float(differentiate(context, name, orders, *point))
        except (ArithmeticError, ValueError, TypeError, mpmath.libmp.NoConvergence):
            return np.nan

    return np.vectorize(at, otypes=[float])(*args)[()]


def besselk(context: Any, order: Any, z: Any) -> Any:
    """K in an mpmath context. mpmath's own is slow at whole orders, and wrong at high ones."""
    if not 0 < z < context.inf:
        return context.besselk(order, z)
    if z > 100 or abs(order) > 100:
        return _besselk_integral(context, abs(order), z)
    offset = abs(order - context.nint(order))
    nudge = 0 if offset > context.eps else context.eps / 2**20
    lost = 3 * int(z) + 30 + max(-context.mag(offset + nudge), 0)
    with context.workprec(256 * ((context.prec + lost) // 256 + 1)):
        order = context.convert(order) + nudge
        difference = context.besseli(-order, z) - context.besseli(order, z)
        result = context.pi / 2 * difference / context.sinpi(order)
    return +result


@lru_cache(maxsize=16)
def _besselk_integrals(c: Any, bits: int, order: Any, z: Any, most: int) -> list[Any]:
    """½∫tⁿ·exp(order·t − z·cosh t) dt, K's derivatives by its order, by the trapezoid rule."""
    bend, depth = c.hypot(order, z), 0.7 * bits + 20
    strip = min(1.3, c.sqrt(2 * depth / bend))
    with c.extraprec(20 + c.mag(bend)):
        bend, step = c.hypot(order, z), 2 * c.pi * strip / (depth + bend * strip**2 / 2)
        peak, terms = c.asinh(order / c.convert(z)), {0: c.one}
        rising, falling = (bend + order) / 2, z**2 / (bend + order) / 2
        for side in (1, -1):
            growth, slope, e = c.exp(side * step), order * step, c.one
            for k in count(side, side):
                e *= growth
                if (level := slope * k + bend - rising * e - falling / e) < -depth:
                    break
                terms[k] = c.exp(level)
        sums = [c.fdot((term, k**n) for k, term in terms.items()) for n in range(most + 1)]
        moments = [
            c.fsum(comb(n, j) * peak ** (n - j) * step**j * sums[j] for j in range(n + 1))
            for n in range(most + 1)
        ]
        results = [each * step / 2 * c.exp(order * peak - bend) for each in moments]
    return [+each for each in results]


def _besselk_integral(c: Any, order: Any, z: Any, times: int = 0) -> Any:
    return _besselk_integrals(c, c.prec, order, z, max(times, 2))[times]


def in_context(context: Any, name: str) -> Any:
    """The special function of this SymPy name, in an mpmath context."""
    own = {
        "besselk": lambda order, z: besselk(context, order, z),
        "expm1_over": lambda *args: quotients.in_mpmath(context, "expm1", *args),
        "log1p_over": lambda *args: quotients.in_mpmath(context, "log1p", *args),
        "lowergamma": lambda a, z: context.gammainc(a, 0, z),
        "uppergamma": context.gammainc,
    }
    return own.get(name) or getattr(context, name)


def differentiate(context: Any, name: str, orders: tuple[int, ...], *point: Any) -> Any:
    """Differentiate a special function, in an mpmath context."""
    at = [*map(context.convert, point)]
    by_order = name == "besselk" and not orders[1] and 0 < at[1] < context.inf > abs(at[0])
    if by_order and (at[1] > 1e-3 or abs(at[0]) > 100):
        sign = context.sign(at[0]) ** (orders[0] % 2)
        return sign * _besselk_integral(context, abs(at[0]), at[1], orders[0])
    return context.diff(in_context(context, name), at, orders)
