"""Find the highest maximum in the unknowns that have no formula."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ..arithmetic import FLOAT, Values
from ..coordinates import bounded
from .ascent import Peak, climb, is_summit
from .linear import cholesky, gram, inverse
from .space import Space
from .surface import Surface, moved, point_of

STARTS = 4
MOST_SCATTERED = 300  # coordinates; with more, a random start is nowhere near the mass


def search(surface: Surface) -> list[Peak]:
    """The ends of several ascents, highest first. Those on a long sample begin on a part of it."""
    model, brief = surface.model, surface.brief
    peaks: list[Peak] = []
    for start in _starts(brief, peaks):
        peak = _ascend(brief, start)
        if not any(abs(peak.height - other.height) < 1e-10 and other.converged for other in peaks):
            peaks.append(_judged(brief, peak))
            peaks.sort(key=lambda peak: -peak.height)
        if model.unique and any(each.converged for each in peaks):
            break
    if model.terms and brief is not surface:
        # A part may have no maximum where the whole has one, so a runaway starts afresh.
        found = [_ascend(surface, peak.point) for peak in peaks if peak.converged]
        lost = [_judged(surface, peak) for peak in peaks if not peak.converged]
        peaks = found + lost if found else [_judged(surface, _ascend(surface, peaks[0].start))]
    return sorted(peaks, key=lambda peak: -peak.height)


def _ascend(surface: Surface, start: Values) -> Peak:
    """Climb; entries that only creep toward a closed end are put on it, and the rest go on."""
    peak = climb(surface, start)
    ends = {name: _on_near_ends(surface.spaces[name], v) for name, v in peak.point.items()}
    if peak.converged or all(np.array_equal(ends[name], peak.point[name]) for name in ends):
        return peak
    edge = _ascend(surface, ends)
    return replace(edge, start=start) if edge.height >= peak.height - 1e-12 else peak


def _on_near_ends(space: Space, value: Any) -> Any:
    ends = space.interval
    for end, closed in ((ends.lo, ends.lo_closed), (ends.hi, ends.hi_closed)):
        value = np.where(closed & (np.abs(value - end) < 1e-7), end, value)[()]
    return value / value.sum() if space.total and not value.all() else value


def _judged(surface: Surface, peak: Peak) -> Peak:
    if peak.converged and is_summit(surface, peak.point):
        return peak
    return replace(peak, height=_sure_height(surface, peak.point), converged=False)


def _sure_height(surface: Surface, point: Values) -> float:
    """The height less its rounding, which at extreme values may be all there is to it."""
    scaled = [name for name, value in point.items() if np.all(value > 0)]
    nearby = [
        point | {n: point[n] * (1 - k * 1e-14) for n in scaled} for k in range(3 if scaled else 1)
    ]
    heights = np.array([surface.height(surface.at(each)) for each in nearby])
    return float(np.fmax(heights[0] - 10 * np.ptp(heights), -np.inf))


def _starts(surface: Surface, peaks: list[Peak]) -> Iterator[Values]:
    """The best of some guesses from the data, points scattered about it, and jumps from `peaks`."""
    x = surface.probe.x
    guesses = {name: _guesses(surface.spaces[name], x) for name in surface.model.iterated}
    best = {name: many[0] for name, many in guesses.items()}
    for name in [*guesses] * min(len(guesses), 2):
        options = [best | {name: guess} for guess in guesses[name]]
        options.sort(key=lambda point: -surface.height(surface.at(point)))
        best = max(options[:3], key=partial(_sure_height, surface))
    if not np.isfinite(surface.height(values := surface.at(best))):
        yield best
        return
    rng, charts = np.random.default_rng(0), surface.charts(values, best)
    size = sum(each.size for each in charts.values())
    # A symmetric guess may be a saddle, and a median may be an observation on a cusp.
    yield point_of(moved(charts, rng.standard_normal(size) / np.sqrt(1e4 * size)))
    if size <= MOST_SCATTERED:
        for _ in range(STARTS - 1):
            yield point_of(moved(charts, 0.7 * rng.standard_normal(size)))
        if (jump := _jump(surface, peaks[0])) is not None:
            yield jump


def _jump(surface: Surface, peak: Peak) -> Values | None:
    """A higher point, with some unbounded entries moved to where other data are."""
    best, height, x = peak.point, peak.height + 1e-9, surface.probe.x
    places = np.sort(x, axis=0)[np.unique(np.linspace(0, len(x) - 1, 11).round().astype(int))]
    for name in (name for name in best if surface.spaces[name].free and peak.converged):
        shape, moves = np.shape(best[name]), list[tuple[Any, Any]]()
        if shape == ():
            moves = [(None, place) for place in np.quantile(x, np.linspace(0, 1, 25))]
        elif shape == x.shape[1:]:
            moves = [(None, row) for row in x[:: len(x) // 11 + 1]]
            moves += [(index, row) for index in np.ndindex(shape) for row in places]
        for index, place in moves:
            value = place if index is None else best[name].copy()
            if index is not None:
                value[index] = place[index]
            if (level := surface.height(surface.at(best | {name: value}))) > height:
                best, height = best | {name: value}, level
    if best is peak.point:
        return None
    charts = surface.charts(surface.at(best), best)  # a little off the observation, as above
    return point_of(moved(charts, np.full(sum(each.size for each in charts.values()), 1e-3)))


def _guesses(space: Space, x: Any) -> list[Any]:
    """Members of a space that are of the data's place or scale, whichever it is meant to be."""
    centre = np.median(x, axis=0)
    gaps = x - centre
    widths = np.median(np.abs(gaps), axis=0)
    widths = np.where(widths > 0, widths, np.abs(gaps).mean(0))
    widths = np.where(widths > 0, widths, 1.0)
    shape = (*space.shape, 1)[:2] if space.shape else ()
    unit, ones = np.exp(np.log(widths).mean()), np.ones(shape)[()]
    found: list[Any]
    if space.definite:
        found = [np.eye(shape[0]) * unit**power for power in (2, -2, 0)]
        if x.shape[1:] == (shape[0], 1):
            scaled = (gaps / widths)[:, :, 0]
            sizes = np.linalg.norm(scaled, axis=1, keepdims=True)
            scaled /= np.fmax(sizes / (2 * np.median(sizes)), 1)  # so that no outlier sets it
            found[:0] = [np.diag(widths[:, 0] ** 2)]
            found[:0] = [gram(scaled) / len(x) * widths * widths.T]
        elif x.shape[1:] == shape:
            found[:0] = [x.mean(0)]
        found += [inverse(cholesky(found[0]))]
    elif space.total is not None:
        return [ones / len(ones)]
    else:
        own = [centre, widths, widths**2, 1 / widths, widths**-2.0] if centre.shape == shape else []
        own += [np.median(np.log(x), axis=0)] if own else []
        plain = [bounded(space.interval, ones * u, FLOAT)[0] for u in (1.6, 0, -1.6, 4)]
        scaled = [ones * each for each in (centre.mean(), unit, unit**2, 1 / unit, unit**-2)]
        found = [*own[:1], *plain, *own[1:], *scaled] if space.free else [*plain, *own, *scaled]
    inner = replace(space, entries=replace(space.interval, ends="()"))
    return [each for each in found if inner.has(each)]
