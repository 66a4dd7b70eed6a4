"""Integrate or sum a density on Chebyshev panels, refined in vectorised rounds.

On integers the panel [a, b) stands for the terms a, ..., b − 1. A short one is added term by term;
on a long one the interpolant is summed by the Euler–Maclaurin formula.
"""

from __future__ import annotations

from dataclasses import dataclass
from math import inf

import numpy as np
from numpy.polynomial import chebyshev

from .errors import NoSolutionError
from .survey import LogDensity, Survey, resolution
from .tails import Floats

NODES = 24
STANDARD = -np.cos(
    np.linspace(0, np.pi, NODES)
)  # the ends are nodes, so no jump can hide beside them
_FIT = np.linalg.inv(chebyshev.chebvander(STANDARD, NODES - 1)).T
_INTEGRAL = chebyshev.chebint(np.eye(NODES), lbnd=-1, scl=0.5, axis=1)
DERIVATIVE = np.pad(chebyshev.chebder(np.eye(NODES + 1), axis=1), ((0, 0), (0, 1)))
LINE = np.pad([[0.5, 0.5]], ((0, 0), (0, NODES - 1)))
_AT_START = (-1.0) ** np.arange(NODES + 1)
SHORT = 512  # with fewer floats or integers in a panel than this, its nodes may coincide
_PARTS = 8
_NOISE = 3e-5  # the largest relative roughness that may be put down to rounding in the formula


@dataclass(frozen=True)
class Panels:
    """Sorted panels [a, b) with their masses, in units of exp(log_scale).

    The share of panel i below a + (b − a)(t + 1)/2 is the Chebyshev series `shapes[row[i]]` in t.
    Row 0 is the straight line, which all single integers share.
    """

    a: Floats
    b: Floats
    mass: Floats
    row: np.typing.NDArray[np.intp]
    shapes: Floats


def integrate(logpdf: LogDensity, found: Survey, integer: bool) -> Panels:
    """Split panels until each is accurate relative to the smaller of the two tails it is in."""
    a, b, before = found.a, found.b, np.empty(0)
    beyond = [np.exp(tail.log_mass - found.log_scale) for tail in found.tails]
    done = np.empty((4, 0))  # a, b, mass, row
    shapes = [LINE]
    for _ in range(100):
        if not a.size or a.size > 50_000 or done.shape[1] > 4_000_000:
            break
        parent = np.arange(a.size) // _PARTS
        short = (b - a < SHORT) & (np.maximum(-a, b) <= 2**53) & integer
        if short.any():
            done = np.hstack([done, _terms(logpdf, a[short], b[short], found.log_scale)])
        keep = (b > a) & ~short
        a, b, parent = a[keep], b[keep], parent[keep]
        if not a.size:
            break
        series, error = _fit(logpdf, a, b, found.log_scale, integer)
        mass = np.maximum(series.sum(axis=1), 0)

        order = np.argsort(np.append(a, done[0]))
        masses = np.append(mass, done[2])[order]
        total, tail = masses.sum() + sum(beyond), np.empty_like(masses)
        tail[order] = np.minimum(
            beyond[0] + masses.cumsum(), beyond[1] + masses[::-1].cumsum()[::-1]
        )
        split = error > 1e-13 * tail[: a.size] + 1e-25 * total
        roughness = error / mass
        if before.size:  # a kink stays in one part of a panel; noise stays in all of them
            stuck = roughness > before[parent] / 30
            noisy = np.bincount(parent, stuck)[parent] > _PARTS / 2
            split &= ~(noisy & ((roughness < _NOISE) | (error < 1e-12 * total)))
        split &= b - a > resolution(np.maximum(-a, b), integer)

        good = ~split & (mass > 0)
        row = sum(map(len, shapes)) + np.arange(good.sum())
        done = np.hstack([done, [a[good], b[good], mass[good], row]])
        shapes.append(series[good] / mass[good, None])
        edges = np.linspace(a[split], b[split], _PARTS + 1, axis=1)
        edges = np.floor(edges) if integer else edges
        a, b, before = edges[:, :-1].ravel(), edges[:, 1:].ravel(), roughness[split]
    if a.size:
        raise failure(a[a.size // 2], "it varies too fast, or its formula loses too many digits")
    a, b, mass, rows = done[:, np.argsort(done[0])]
    if not integer:
        _refuse_spikes(a, b, mass)
    return Panels(a, b, mass, rows.astype(np.intp), np.vstack(shapes))


def failure(x: float, reason: str) -> NoSolutionError:
    """The error for a density that cannot be integrated accurately near x."""
    return NoSolutionError(
        f"The density cannot be integrated accurately near {x:.6g}: {reason}. "
        "Check the formula there, or shift or rescale the variable."
    )


def _terms(logpdf: LogDensity, a: Floats, b: Floats, log_scale: float) -> Floats:
    """One panel for each integer that has mass."""
    count = (b - a).astype(np.intp)
    k = np.repeat(a, count) + (np.arange(count.sum()) - np.repeat(count.cumsum() - count, count))
    mass = np.exp(logpdf(k) - log_scale)
    broken = ~np.isfinite(mass)
    if (bad := broken & (np.convolve(mass > 1e-12, [1, 1, 1])[1:-1] > 0)).any():
        raise failure(k[bad][0], "it is not a finite number")
    return np.array([k, k + 1, mass, np.zeros_like(k)])[:, (mass > 0) & ~broken]


def _fit(
    logpdf: LogDensity, a: Floats, b: Floats, log_scale: float, integer: bool
) -> tuple[Floats, Floats]:
    """The Chebyshev series of each panel's running mass, and an estimate of its error."""
    start, stop, width = a[:, None], b[:, None], (b - a)[:, None]
    x = start + width * np.clip((STANDARD + 1) / 2, 1e-15, 1 - 1e-15)
    if integer:
        x = np.minimum(np.round(x), stop - 1)
    else:  # a jump or a pole on an edge belongs to neither side
        x = np.clip(x, np.nextafter(start, inf), np.nextafter(stop, -inf))
    values = np.exp(logpdf(x.ravel()).reshape(x.shape) + (np.log(width) - log_scale))
    if (broken := ~np.isfinite(values)).any():
        values[broken] = 0
        if (bad := broken & (values.max(axis=1, keepdims=True) > 1e-12)).any():
            raise failure(x[bad][0], "it is not a finite number")
    long = b - a >= SHORT * resolution(np.maximum(-a, b), integer)
    series = interpolant(
        values, np.where(long[:, None], 2 * ((x - start) / width) - 1, STANDARD), 2e-13
    )
    return cumulated(series, width, integer), np.abs(series[:, -4:]).max(axis=1)


def interpolant(values: Floats, t: Floats, slack: float = 1e-11) -> Floats:
    """The Chebyshev series through each row's nodes, at the places `t` that rounding gave them."""
    series: Floats = values @ _FIT
    moved = (np.abs(t - STANDARD).max(axis=1, initial=0) > slack) & (np.diff(t) > 1e-3).all(axis=1)
    if moved.any():
        basis = chebyshev.chebvander(t[moved], NODES - 1)
        series[moved] = np.linalg.solve(basis, values[moved, :, None])[..., 0]
    return series


def cumulated(series: Floats, width: Floats, integer: bool) -> Floats:
    """The series of the running integral, or sum, of density × width over panels of that width."""
    running: Floats = series @ _INTEGRAL
    if integer:
        term = np.pad(series, ((0, 0), (0, 1))) / width
        slope = term @ DERIVATIVE * (2 / width)
        running += slope / 12 - term / 2 - slope @ DERIVATIVE @ DERIVATIVE / (180 * width**2)
        running[:, 0] -= running @ _AT_START
    return running


def _refuse_spikes(a: Floats, b: Floats, mass: Floats) -> None:
    """Raise if a peak or an inner pole holds mass on a scale that floats do not resolve."""
    floats = (b - a) / resolution(np.maximum(-a, b), False)
    heavy = (floats <= 4) & (mass > 1e-10 * mass.sum())
    if heavy.any():
        height = np.log(mass) - np.log(b - a)
        spike = heavy & (height > height[floats >= SHORT].max(initial=-inf) + 0.5)
        if spike.any():
            raise failure(a[spike][0], "its mass lies on too few floating-point numbers")
