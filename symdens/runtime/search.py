"""Find the maxima of a likelihood with no starting values: many starts, then more and more data."""

from __future__ import annotations

from functools import cache
from typing import Any

import numpy as np

from .arithmetic import FLOAT, Values
from .compiled import height_terms
from .coordinates import bounded, is_line, unbounded
from .hurry import hurry, is_plain
from .interval import Interval
from .model import Model, Parameter
from .newton import Peak
from .pins import settle
from .surface import Surface
from .units import centre_and_size

STAGES = (384, 16384)  # the sizes of the stand-ins that come before a larger sample
CLIMBS = 10


def search(surface: Surface) -> list[Peak]:
    """The distinct ends of the ascents, highest first; some may not have converged."""
    model, sample, known = surface.model, surface.sample, surface.known
    sizes = [size for size in STAGES if 2 * size < len(sample.points)] if model.terms else []
    stages = [*(Surface(model, sample.thinned(size), known) for size in sizes), surface]
    plain, peaks = is_plain(surface), list[Peak]()
    if plain and model.unique:
        peaks = hurry(stages[0], [_neutral(stages[0])], bool(sizes))[0]
    peaks = peaks or _climbed(stages[0], starts(stages[0]), plain, bool(sizes))
    for size, guide, stage in zip(sizes, stages, stages[1:], strict=False):
        # A stand-in may lack the maximum that the whole has, so a runaway starts afresh.
        kept = contenders(peaks, margin=2 / np.sqrt(size))
        points = [p.point if p.converged and not _on_edge(p, stage) else p.start for p in kept]
        peaks = _climbed(stage, points or starts(stage), plain, stage is not surface, guide)
    if not peaks and sizes:
        peaks = ranked(settle(surface, starts(surface)))
    return peaks


def _climbed(
    surface: Surface, points: Any, plain: bool, roughly: bool, guide: Surface | None = None
) -> list[Peak]:
    peaks, hard = hurry(surface, points, roughly, guide) if plain else ([], points)
    return ranked(peaks + settle(surface, hard, bool(guide)) if len(hard) else peaks)


def _neutral(surface: Surface) -> list[float]:
    """A location at an observation, and all else at 1 or in the middle of its range."""
    model, sample = surface.model, surface.sample
    x = sample.seen(sample.points[len(sample.points) // 2])
    pairs = zip(model.iterated, surface.box, strict=True)
    return [x if model[n].shifts and is_line(d) else bounded(d, 0.0, FLOAT)[0] for n, d in pairs]


def among_the_data(surface: Surface, x: Any) -> Any:
    """A start at the centre and scale of sorted data, or of each row: a prior may lie far away."""
    model, start = surface.model, []
    centre, size = centre_and_size(model, x)
    for each, domain in zip(map(model.__getitem__, model.iterated), surface.box, strict=True):
        neutral = bounded(domain, 0.0, FLOAT)[0]
        value = centre if each.shifts else size**each.power if each.power else neutral
        start.append(
            np.where(np.isfinite(unbounded(domain, value, FLOAT)), value, neutral) + 0 * centre
        )
    return np.stack(start, -1)


def _on_edge(peak: Peak, surface: Surface) -> bool:
    return any(x in (d.lo, d.hi) for x, d in zip(peak.point, surface.box, strict=True))


def contenders(peaks: list[Peak], margin: float) -> list[Peak]:
    """The maxima that more data could put first, and a runaway if it leads."""
    maxima = [peak for peak in peaks if peak.converged]
    close = [peak for peak in maxima if peak.value >= maxima[0].value - margin][:CLIMBS]
    return close if peaks[:1] and peaks[0].converged else peaks[:1] + close


def ranked(peaks: list[Peak]) -> list[Peak]:
    """Highest first, with no repeats; a maximum goes before an unfinished ascent that ties."""
    if len(peaks) == 1 and peaks[0].converged:
        return peaks

    def height(peak: Peak) -> float:
        return float(peak.value + peak.converged * 1e-12 * (1 + abs(peak.value)))

    kept: list[Peak] = []
    for peak in sorted((p for p in peaks if p.value > -np.inf), key=height, reverse=True):
        if not any(_same(peak, other) for other in kept):
            kept.append(peak)
    return kept


def _same(a: Peak, b: Peak) -> bool:
    near = np.abs(a.point - b.point) <= 1e-7 * (np.abs(a.point) + 1e-3)
    return bool((near & (a.pinned == b.pinned)).all())


def starts(surface: Surface, budget: int = 96) -> Any:
    """The best of a seeded spread of trial points, and a few more from elsewhere."""
    model, sample = surface.model, surface.sample
    if surface.arithmetic is not FLOAT:
        assert sample.whole
        sample = sample.whole
    unitless = model.scalable and not model.log_prior
    looks = model.reach or not unitless or any(model[name].shifts for name in model.iterated)
    x = np.sort(sample.seen(sample.thinned(2 * STAGES[0]).points)) if looks else np.ones(1)
    if model.reach:  # only a support that is wide enough for the extremes is feasible
        x = np.concatenate([[sample.min], x, [sample.max]])
    ranges = [Interval(float(d.lo), float(d.hi), d.ends, d.integer) for d in surface.box]
    axes = [
        trials_for(model, model[name], domain, x, surface.known)
        for name, domain in zip(model.iterated, ranges, strict=True)
    ]
    if len(axes) == 1:
        trials = axes[0][:, None]
    else:
        count = budget * (len(axes) - 1) // (3 if model.unique else 1)
        levels = zip(axes, _levels(len(axes), count), strict=True)
        trials = np.stack([axis[(u * len(axis)).astype(int)] for axis, u in levels], 1)
        trials[0] = [axis[len(axis) // 2] for axis in axes]  # a neutral start, always climbed
    if surface.arithmetic is not FLOAT:
        trials = trials[:: len(trials) // budget + 1]
        value = surface(surface.arithmetic.array(trials))[0].astype(float)
    else:
        value = surface.level(trials, height_terms(model)) + np.zeros(len(trials))
    order = np.argsort(-value, kind="stable")[: np.count_nonzero(value > -np.inf)].tolist()
    if model.unique or surface.arithmetic is not FLOAT:
        return trials[order[:1]]
    if len(axes) == 1:
        around = np.concatenate([[-np.inf], value, [-np.inf]])
        tops = [i for i in order if around[i] <= value[i] >= around[i + 2]]
        return trials[list(dict.fromkeys(tops[: 3 * CLIMBS] + order[:CLIMBS]))]
    climbs = CLIMBS * (len(axes) - 1)
    others = order[climbs // 2 : len(order) // 2]
    chosen = order[: climbs // 2] + others[:: 2 * len(others) // climbs + 1]
    found = trials[list(dict.fromkeys([*chosen, 0] if 0 in order else chosen))]
    return np.vstack([found, among_the_data(surface, x)]) if model.log_prior else found


@cache
def _levels(*shape: int) -> Any:
    return np.random.default_rng(0).random(shape)


def trials_for(model: Model, parameter: Parameter, domain: Interval, x: Any, known: Values) -> Any:
    """Sorted values of one unknown that are worth a look, for the sorted observations x."""
    if parameter.periodic:
        return np.linspace(parameter.domain.lo, parameter.domain.hi, 24, endpoint=False)
    linear, trials = is_line(domain), []
    if parameter.shifts and (linear or model.log_prior):
        # On a kink itself the likelihood may have a spike, which would draw every ascent.
        trials.append(x[1:] / 2 + x[:-1] / 2 if model.kinks and len(x) > 1 else x)
    if model.log_prior:
        trials.append(FLOAT.call(model.landmarks, known).get(parameter.name, []))
    if not (linear and parameter.shifts):
        trials += _by_size(model, parameter, domain, x)
    values = np.unique(np.concatenate(trials))
    return values[np.isfinite(unbounded(domain, values, FLOAT))]


def _by_size(model: Model, parameter: Parameter, domain: Interval, x: Any) -> list[Any]:
    u = np.array([-6, -4, -3, -2, -1.5, -1, -0.5, -0.2, 0.1, 0.4, 0.7, 1, 1.5, 2, 3, 4, 6])
    trials = [np.sinh(u) if is_line(domain) else bounded(domain, u, FLOAT)[0]]
    if model.scalable and not (model.log_prior or model.reach):
        return trials
    quantiles = x[np.linspace(0, len(x) - 1, 7).astype(int)]
    sizes = np.abs([quantiles[3], quantiles[5] - quantiles[1]], dtype=float)
    if not model.scalable:
        # Nothing says how this unknown follows the units, so try the sizes that the data suggest.
        sizes = np.concatenate([sizes**power for power in (1, -1, 2, -2)])
        above = sizes + domain.lo if domain.lo > -np.inf else sizes
        trials += [quantiles, np.log(np.abs(quantiles)), above, min(domain.hi, 0) - sizes]
    elif model.log_prior and parameter.power:  # the data keep their own units
        trials.append(np.outer(sizes**parameter.power, np.exp(u[2::3])).ravel())
    if model.reach and not is_line(domain):
        trials.append(((x[-1] - x[0]) * np.array([0.6, 1.1, 2, 4])) ** (parameter.power or 1))
    return trials
