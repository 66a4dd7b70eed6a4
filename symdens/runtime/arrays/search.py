"""Find the highest maximum in the unknowns that have no formula."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from ..arithmetic import FLOAT, Values
from ..coordinates import bounded
from .ascent import Peak, climb, is_summit
from .linear import cholesky, inverse
from .space import Space
from .surface import Surface, moved, point_of

STARTS = 4
MOST_SCATTERED = 300  # coordinates; with more, a random start is nowhere near the mass


def search(surface: Surface) -> list[Peak]:
    """The ends of several ascents, highest first. Those on a long sample begin on a part of it."""
    model, rows, probe = surface.model, surface.rows, surface.probe
    rough = Surface(model, probe, probe, surface.values) if model.terms else surface
    peaks: list[Peak] = []
    for start in _starts(rough):
        peak = climb(rough, start)
        if not any(abs(peak.height - other.height) < 1e-10 and other.converged for other in peaks):
            peaks.append(replace(peak, converged=peak.converged and is_summit(rough, peak.point)))
        if model.unique and peaks[-1].converged:
            break
    peaks.sort(key=lambda peak: -peak.height)
    if model.terms and rows.size > probe.size:
        # A part may have no maximum where the whole has one, so a runaway starts afresh.
        starts = [peak.point for peak in peaks if peak.converged] or [peaks[0].start]
        found = [climb(surface, start) for start in starts]
        sure = any(peak.converged for peak in peaks)
        peaks = [
            replace(peak, converged=peak.converged and (sure or is_summit(surface, peak.point)))
            for peak in found
        ]
    return sorted(peaks, key=lambda peak: -peak.height)


def _starts(surface: Surface) -> Iterator[Values]:
    """The best of some guesses from the data, and then points scattered about it."""
    guesses = {
        n: list(_guesses(surface.spaces[n], surface.probe.x)) for n in surface.model.iterated
    }
    best = {name: many[0] for name, many in guesses.items()}

    def height(point: Values) -> float:
        values = surface.at(point)
        return surface.height(values) if surface.fault(values) is None else -np.inf

    for name in [*guesses] * min(len(guesses), 2):
        best = max((best | {name: guess} for guess in guesses[name]), key=height)
    rng, charts = np.random.default_rng(0), surface.charts(surface.at(best), best)
    size = sum(each.size for each in charts.values())
    # A symmetric guess may be a saddle, and a median may be an observation on a cusp.
    for spread in (1e-2 / np.sqrt(size), *[0.7] * (STARTS - 1) * (size <= MOST_SCATTERED)):
        yield point_of(moved(charts, spread * rng.standard_normal(size)))


def _guesses(space: Space, x: Any) -> Iterator[Any]:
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
            found[:0] = [scaled.T @ scaled / len(x) * widths * widths.T]
        elif x.shape[1:] == shape:
            found[:0] = [x.mean(0)]
        found += [inverse(cholesky(found[0]))]
    elif space.total is not None:
        found = [ones / len(ones)]
    else:
        own = [centre, widths, widths**2, 1 / widths, widths**-2.0] if centre.shape == shape else []
        own += [np.median(np.log(x), axis=0)] if own else []
        plain = [bounded(space.interval, ones * u, FLOAT)[0] for u in (1.6, 0, -1.6, 4)]
        scaled = [ones * each for each in (centre.mean(), unit, unit**2, 1 / unit, unit**-2)]
        found = [*own[:1], *plain, *own[1:], *scaled] if space.free else [*plain, *own, *scaled]
    inner = replace(space, entries=replace(space.interval, ends="()"))
    return (each for each in found if inner.has(each))
