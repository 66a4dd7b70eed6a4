"""Maxima where no derivative vanishes: on a closed edge, at an integer, on a kink.

Each is found by pinning one unknown and climbing in the others.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from .arithmetic import FLOAT, Values
from .audit import LOGLIK_TOLERANCE
from .coordinates import travel
from .newton import Peak, climb
from .surface import Surface

FAN = 16  # kinks tried in each round of a large sample


def settle(
    surface: Surface, starts: Any, refining: bool = False, pinned: Any = False
) -> list[Peak]:
    """Climb from each start, then pin what must be pinned.

    `refining` says that the starts were found on a smaller stand-in for this sample.
    """
    if not len(starts):
        return []
    peaks = [_to_edge(surface, peak) for peak in climb(surface, starts, pinned)]
    if surface.arithmetic is FLOAT and (surface.model.kinks or _corners(surface)):
        # The highest ascent may be heading for a spike, so the highest that stayed put counts too.
        ranked = sorted(peaks, key=lambda peak: -peak.value)
        calm = [p for p in ranked if np.abs(travel(surface.box, p.start, p.point, FLOAT)).max() < 2]
        for peak in ranked[:1] + [p for p in calm[:1] if p is not ranked[0]]:
            peaks += _on_kinks(surface, peak, refining)
    for j, domain in enumerate(surface.box):
        if domain.integer:
            peaks = [each for peak in peaks for each in _at_integers(surface, peak, j)]
    return peaks


def _pin(surface: Surface, peak: Peak, j: int, values: Any) -> list[Peak]:
    starts, pinned = np.tile(peak.point, (len(values), 1)), peak.pinned.copy()
    starts[:, j], pinned[j] = values, True
    return [replace(each, start=peak.start) for each in climb(surface, starts, pinned)]


def _no_lower(peak: Peak, other: Peak) -> bool:
    return bool(peak.value >= other.value - 1e-13 * (1 + abs(other.value)))


def _to_edge(surface: Surface, peak: Peak) -> Peak:
    """Finish an ascent that was heading for a closed edge."""
    if peak.converged or not peak.value > -np.inf:
        return peak
    drift = travel(surface.box, peak.start, peak.point, surface.arithmetic)
    for j in np.argsort(-np.abs(drift)):
        domain, down = surface.box[j], drift[j] < 0
        closed = domain.lo_closed if down else domain.hi_closed
        if closed and not peak.pinned[j]:
            edge = inside(surface, domain.lo if down else domain.hi, down)
            (there,) = _pin(surface, peak, int(j), [edge])
            if _no_lower(there, peak):
                return _to_edge(surface, there)
    return peak


def off_the_edge(surface: Surface, peak: Peak, j: int) -> Peak:
    """Climb on from an integer's edge, if the next integer is higher."""
    box = surface.box[j]
    lower = abs(peak.point[j] - box.lo) < abs(peak.point[j] - box.hi)
    (beside,) = _pin(surface, peak, j, [box.lo + 1 if lower else box.hi - 1])
    if not beside.value > peak.value:
        return peak
    return settle(
        surface, beside.point[None], pinned=peak.pinned & (np.arange(len(surface.box)) != j)
    )[0]


def inside(surface: Surface, edge: Any, lower: bool) -> Any:
    """An edge, moved inward by less than a float can show, so that 0/0 there has its limit."""
    context = surface.arithmetic.context
    if context is None:
        return edge
    nudge = abs(edge) * context.sqrt(context.eps) if edge else context.sqrt(context.eps)
    return edge + nudge if lower else edge - nudge


def _at_integers(surface: Surface, peak: Peak, j: int) -> list[Peak]:
    if peak.pinned[j] or not peak.converged:
        return [peak]
    below = np.floor(float(peak.point[j]))
    values = [each for each in (below, below + 1) if surface.box[j].contains(each)]
    *others, best = sorted(_pin(surface, peak, j, values), key=lambda each: each.value)
    blur = 2 * LOGLIK_TOLERANCE * max(abs(best.value), 1) if surface.arithmetic is FLOAT else 0
    close = any(best.value - other.value < blur for other in others)
    return [replace(best, converged=False) if close else best]  # more digits will decide


def _corners(surface: Surface) -> Values:
    """The kinks of the prior, in the iterated unknowns."""
    every = surface.call(surface.model.corners, surface.fixed)
    return {name: np.array(every[name], float) for name in surface.model.iterated if name in every}


def _on_kinks(surface: Surface, peak: Peak, refining: bool) -> list[Peak]:
    """Put an unknown on each kink of data or prior; in a large sample, zoom in on the best."""
    model, sample = surface.model, surface.sample
    if refining and peak.converged:
        return []
    places, found = _corners(surface), []
    if model.kinks:
        x = {model.variable: np.unique(sample.seen(sample.points))}
        for name, kinks in surface.call(model.kinks, surface.fixed | x).items():
            places[name] = np.append(kinks, places.get(name, []))
    for name, kinks in places.items():
        j = model.iterated.index(name)
        kinks = np.unique(kinks[replace(surface.box[j], integer=False).contains(kinks)])
        base = peak if refining or peak.converged else replace(peak, point=peak.start)
        best = _best_kink(surface, base, j, kinks, zoom=refining)
        if best is not None:
            # It is a maximum only if the ascents from either side of it end no higher.
            i = kinks.searchsorted(best.point[j])
            sides = np.tile(best.point, (2, 1))
            gaps = kinks[[max(i - 1, 0), min(i + 1, len(kinks) - 1)]] - kinks[i]
            beyond = np.array([-1e-6, 1e-6]) * (abs(kinks[i]) + abs(base.start[j] - kinks[i]))
            sides[:, j] += np.where(gaps == 0, beyond, gaps / 16)
            beside = climb(surface, sides)
            higher = [each for each in beside if not _no_lower(best, each)]
            found += higher or [best]
    return found


def _best_kink(surface: Surface, peak: Peak, j: int, kinks: Any, zoom: bool) -> Peak | None:
    if not len(kinks):
        return None
    stride = max(int(np.sqrt(len(kinks))), 1) if zoom else 1
    while True:
        centre = kinks.searchsorted(peak.point[j])
        picks = centre + stride * np.arange(-FAN // 2, FAN // 2 + 1)
        values = kinks[np.unique(picks.clip(0, len(kinks) - 1))] if zoom else kinks
        maxima = [each for each in _pin(surface, peak, j, values) if each.converged]
        if not maxima:
            return None
        best = max(maxima, key=lambda each: each.value)
        at_rim = zoom and best.point[j] in values[[0, -1]] and best.point[j] != peak.point[j]
        if stride == 1 and not at_rim:
            return best
        peak, stride = best, stride if at_rim else max(stride // 4, 1)
