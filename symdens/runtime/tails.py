"""The ends of a support: how far a density can be followed, and the power law beyond that."""

from __future__ import annotations

from dataclasses import dataclass, replace
from math import inf, isfinite

import numpy as np
from numpy.typing import NDArray

from .errors import NoSolutionError
from .interval import Interval

Floats = NDArray[np.float64]

# The factor has a full mantissa: at round numbers a formula's cancellation would not show.
RUNGS: Floats = np.ldexp(np.sqrt(1.7), np.arange(-1015, 1015))


@dataclass(frozen=True)
class Ladder:
    """Points that run towards an end, their distance from `origin` doubling or halving."""

    origin: float
    x: Floats
    extends: bool = True  # whether there can be mass beyond the last point


@dataclass(frozen=True)
class Tail:
    """The mass beyond `cut`. At u = |ln distance ratio| further out, the share that remains is

    exp(−power·u + bend·(e⁻ᵘ − 1)).
    """

    origin: float
    cut: float
    outward: int  # +1 if the distance from the origin grows, −1 if it shrinks
    log_mass: float = -inf
    power: float = 1.0
    bend: float = 0.0
    error: float = 0.0  # relative to its own mass

    def share(self, x: Floats) -> Floats:
        u = self._depth(x)
        return np.asarray(np.exp(-self.power * u + self.bend * np.expm1(-u)))

    def point(self, share: Floats) -> Floats:
        u = np.zeros_like(share)
        for _ in range(3):
            u = (self.bend * np.expm1(-u) - np.log(share)) / self.power
        return self.origin + (self.cut - self.origin) * np.exp(self.outward * u)

    def average(self, x: Floats, values: Floats) -> float | None:
        """The tail's mean of a function seen on its rungs, if that is c₀ + c₁u + c₂e⁻ᵘ."""
        if not np.isfinite(values).all():
            return None
        u, power = self._depth(x), self.power
        basis = np.column_stack([np.ones_like(u), u, np.expm1(-u)])
        c = np.linalg.lstsq(basis[:4], values[:4])[0]
        misfit = np.abs(basis @ c - values) * np.exp(-power * u)
        scale = np.abs(values[:4]).max()
        if not (misfit[:4].max() <= 1e-8 * scale and misfit.max() <= 1e-5 * scale):
            return None
        return float(c[0] + c[1] / power - (c[1] * self.bend / power + c[2]) / (power + 1))

    def _depth(self, x: Floats) -> Floats:
        return self.outward * np.log((x - self.origin) / (self.cut - self.origin))


def ladder_to(end: float, other: float, integer: bool) -> Ladder:
    """Lay rungs towards `end`, as near to it as floats resolve."""
    side = 1 if end > other else -1
    origin = end if isfinite(end) else other if isfinite(other) else 0.0
    nearest = 1.0 if integer else 64 * np.spacing(abs(origin))
    steps = RUNGS[slice(*np.searchsorted(RUNGS, [nearest, abs(end - other) * 0.75]))]
    steps = np.floor(steps) if integer else steps
    if not isfinite(end):
        return Ladder(origin, origin + side * steps)
    if integer:
        return Ladder(origin, np.append(end - side * steps[::-1], end), extends=False)
    if len(steps) < 6:
        rule = Interval(min(end, other), max(end, other)).rule("x")
        raise NoSolutionError(f"Floats are too coarse to integrate over {rule}. Shift the origin.")
    return Ladder(origin, end - side * steps[::-1])


def _decay(ladder: Ladder, level: Floats) -> tuple[Floats, Floats]:
    """ln(density × distance) at the rungs, and the power by which it falls between them."""
    distance = np.abs(ladder.x - ladder.origin)
    step = np.log(distance[1:] / distance[:-1])
    return level + np.log(distance), -(np.diff(level) + step) / np.abs(step)


def trusted(ladder: Ladder, level: Floats) -> Ladder:
    """Drop the rungs where a power law dissolves into rounding noise, or ends in overflow."""
    if not ladder.extends:
        return ladder
    height, power = _decay(ladder, level)
    change = np.diff(power)
    size = np.abs(change)
    rough = (size > 1e-10) & (size < 0.1 * np.minimum(power[1:], 0.3)) & (np.abs(level[2:]) < 1e3)
    flips = np.flatnonzero(rough[1:] & rough[:-1] & (change[1:] * change[:-1] < 0))
    runs = flips[3:][flips[3:] - flips[:-3] < 16]
    if runs.size:
        return replace(ladder, x=ladder.x[: runs[0] + 3])
    finite = np.flatnonzero(np.isfinite(level))
    if finite.size > 2 and size[(last := finite[-1]) - 2] < 1e-3:
        # A density that stops while it still holds mass has a true jump, unless x² overflowed.
        faded = height[last] < height[finite].max() - 18
        if faded or 1e150 < abs(ladder.x[last]) < 1e155:
            return replace(ladder, x=ladder.x[: last + 1])
    return ladder


def _logarithmic(secant: Floats) -> tuple[float, float] | None:
    """For a tail like 1/(x ln²x) at the end of the floats: its mass over its height, and an error.

    With u the logarithm of the distance, the reciprocal of the power is then a·u + b/u.
    """
    depths = []
    for first in (0, 12):
        u = (np.arange(first, len(secant)) + 0.5 - len(secant)) * np.log(2)
        r, slope, bend = np.polynomial.polynomial.polyfit(u, 1 / secant[first:], 3)[:3]
        if not 0.01 < slope < 0.99:
            return None
        share = bend * r / slope**2  # b/u as a share of r, to first order
        a = slope * (1 + share)
        depths.append(r * (1 - share) / (1 - a) * (1 + share / (1 + a)))
    return depths[0], abs(depths[1] / depths[0] - 1) + share**2


def extrapolate(ladder: Ladder, level: Floats, negligible: float, integer: bool) -> Tail:
    """Fit the power law, with its first correction, at the rung where its error is least."""
    origin, x, level = ladder.origin, ladder.x[-48:], level[-48:]
    outward = 1 if abs(x[-1] - origin) > abs(x[0] - origin) else -1
    nothing = Tail(origin, x[-1], outward)
    height, secant = _decay(Ladder(origin, x), level)
    if not (ladder.extends and isfinite(height[-1]) and height[-1] >= negligible):
        return nothing
    if secant[-5:].min() < 1e-6 and secant[-5:].max() < 1e-2:
        coarse = outward < 0 and origin != 0  # the density may yet turn, closer than floats show
        if not coarse or np.ptp(secant[-3:]) < 1e-2:
            return replace(nothing, log_mass=inf)
    if len(x) == 48 and not 1e-290 < abs(x[-1] - origin) < 1e290 and (slow := _logarithmic(secant)):
        depth, error = slow
        return Tail(origin, x[-1], outward, height[-1] + np.log(depth), 1 / depth, error=error)
    # Fit height = constant − power·u + curve·e⁻ᵘ through each three rungs, u = 0 at the first.
    t = ((x - origin) / (x[0] - origin)) ** -outward
    chord = np.diff(t) / np.log(t[1:] / t[:-1])
    curve = np.diff(secant) / np.diff(chord)
    power = secant[:-1] - curve * chord[:-1]
    jitter = np.abs(np.diff(power))
    drift = np.maximum(np.maximum(jitter[:-2], jitter[1:-1]), jitter[2:])
    n = len(drift)
    power, curve = power[:n], curve[:n] * t[:n]
    error = drift / power + np.abs(curve) ** 3 / 100 + 1e-14
    log_mass = height[:n] - np.log(power)
    # No further mode, nor a break that matters, may lie beyond the cut.
    clear = height >= np.fmax.accumulate(height[::-1])[::-1]
    breaks = (np.abs(np.diff(secant)) > 0.3) & (height[1:-1] > negligible + 45)
    clear[: np.flatnonzero(breaks).max(initial=-1) + 1] = False
    usable = np.flatnonzero(clear[:n] & (power > 0) & (error < 0.1))
    if not usable.size:
        return replace(nothing, log_mass=height[-1], error=1e3)
    k = usable[np.argmin((log_mass + np.log(error))[usable])]
    # A sum differs from the integral by half of the term at the cut.
    half = power[k] / (2 * (x[k] - origin)) if integer else 0.0
    shift = curve[k] / (power[k] + 1)
    bend = shift * power[k] + half
    correction = half - shift + shift**2 * power[k] / (2 * power[k] + 4)
    return Tail(origin, x[k], outward, log_mass[k] + correction, power[k], bend, error[k])
