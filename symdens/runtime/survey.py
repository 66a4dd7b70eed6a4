"""Find where a density holds its mass, before any quadrature is tried."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import inf, isfinite

import numpy as np

from .tails import RUNGS, Floats, Ladder, Tail, extrapolate, trusted

LogDensity = Callable[[Floats], Floats]

_NEGLIGIBLE = 70.0  # a stretch that holds e⁻⁷⁰ of the largest one's mass is left out
_AROUND = 1 + np.outer([-1, 1], 0.5 ** np.arange(44)).ravel()
_EVERYDAY = np.outer([-1, 1], np.geomspace(0.0101, 1010, 200)).ravel()
_ZOOM = np.linspace(0, 1, 65)[1:-1]


@dataclass(frozen=True)
class Survey:
    """The panels [a, b) that hold mass, of order exp(log_scale), and the tails beyond them."""

    a: Floats
    b: Floats
    log_scale: float
    tails: tuple[Tail, ...]
    ladders: tuple[Ladder, ...]


def resolution(x: Floats, integer: bool) -> Floats:
    """The distance from x to the next point at which the density can be evaluated."""
    return np.asarray(np.maximum(np.spacing(np.abs(x)), float(integer)))


def survey(logpdf: LogDensity, ladders: tuple[Ladder, ...], hints: Floats, integer: bool) -> Survey:
    """Look at every scale, from both ends, zero and each hint, then close in on the peaks."""
    low, high = ladders = _overlap(ladders)
    lo, hi = low.x[-1], high.x[-1]
    hints = hints[(hints > lo) & (hints < hi)]
    grid = np.linspace(lo, hi, 257) if abs(high.origin - low.origin) > 0 else np.empty(0)
    probes = [low.x, high.x, hints, grid, _EVERYDAY, np.outer(hints[:64], _AROUND).ravel()]
    if lo < 0 < hi:
        probes += [np.zeros(1)] + ([RUNGS, -RUNGS] if low.origin or high.origin else [])
    x = np.concatenate(probes)
    if integer:  # neighbours too, for a mass function that skips every other integer
        x, hints, grid = np.floor(np.append(x, x + 1)), np.floor(hints), np.floor(grid)
    x = np.unique(x[(x >= lo) & (x <= hi)])
    level = _finite(logpdf(x))

    ladders = tuple(trusted(each, level[np.searchsorted(x, each.x)]) for each in ladders)
    ladders = _overlap(ladders)
    inside = (x >= ladders[0].x[-1]) & (x <= ladders[1].x[-1])
    x, level, peaks = _close_in(logpdf, x[inside], level[inside], integer)
    top, width = np.maximum(level[:-1], level[1:]), np.diff(x)
    if integer:
        top[1:] = np.maximum(top[1:], np.where(width[:-1] == 1, top[:-1], -inf))
    weight = top + np.log(width)
    log_scale = float(weight.max())
    floor = log_scale - _NEGLIGIBLE

    tails, marks = [], [peaks, hints, grid[::8], np.zeros(1)]
    for ladder in ladders:
        rungs = level[np.searchsorted(x, ladder.x)]
        tails.append(extrapolate(ladder, rungs, floor, integer))
        falling = np.diff(rungs + np.log(np.abs(ladder.x - ladder.origin))) < 0
        marks.append(ladder.x[1::2][falling[::2]])
    live = (weight >= floor) & (weight > -inf) & (x[:-1] >= tails[0].cut) & (x[1:] <= tails[1].cut)

    # Neighbouring stretches merge until the density has changed, or a mark is met.
    changes = np.floor(level[:-1]) != np.floor(level[1:])
    jumps = np.abs(np.diff(level)) > 1
    edge = np.ones(len(x), dtype=bool)
    edge[1:-1] = changes[:-1] | jumps[1:] | (live[:-1] != live[1:])
    edge[np.minimum(np.searchsorted(x, np.concatenate(marks)), len(x) - 1)] = True
    a, b = x[:-1][edge[:-1] & live], x[1:][edge[1:] & live]
    return Survey(a, b, log_scale if isfinite(log_scale) else 0.0, tuple(tails), ladders)


def _overlap(ladders: tuple[Ladder, ...]) -> tuple[Ladder, ...]:
    """Neither ladder may start beyond the point at which the other stops."""
    low, high = ladders
    return replace(low, x=low.x[low.x <= high.x[-1]]), replace(high, x=high.x[high.x >= low.x[-1]])


def _finite(level: Floats) -> Floats:
    return np.where(level < inf, level, -inf)


def _close_in(
    logpdf: LogDensity, x: Floats, level: Floats, integer: bool
) -> tuple[Floats, Floats, Floats]:
    """Add points around each sharp local maximum until its top is seen; also return the maxima."""
    for _ in range(16):
        middle, rise = level[1:-1], np.diff(level)
        tops = 1 + np.flatnonzero((middle > level[:-2]) & (middle >= level[2:]))
        drop = np.maximum(rise[tops - 1], -rise[tops])
        clear = drop > 1e-12 * np.abs(level[tops])
        order = np.argsort(-level[tops[clear]])[:64]
        tops, drop = tops[clear][order], drop[clear][order]
        peaks, left, right = x[tops], x[tops - 1], x[tops + 1]
        sharp = (drop > 2) & (right - left > 4 * resolution(peaks, integer))
        if not sharp.any():
            break
        new = left[sharp, None] + (right - left)[sharp, None] * _ZOOM
        new = np.unique(np.floor(new) if integer else new)
        at = np.searchsorted(x, new)
        # A new point next to an old one would make rounding noise look like a blunt peak.
        gap = np.minimum(x[at] - new, new - x[at - 1])
        fresh = gap > 1e-3 * (x[at] - x[at - 1])
        if not fresh.any():
            break
        new, at = new[fresh], at[fresh]
        x, level = np.insert(x, at, new), np.insert(level, at, _finite(logpdf(new)))
    return x, level, peaks
