"""Rules for the bandwidth of a Gaussian kernel on one axis."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from math import floor, log, pi, prod, sqrt
from typing import Any

import numpy as np
import scipy

from ..blocks import in_blocks

MOST_BINS = 2**22
_OCTAVES, _BINS, _LAGS = 16, 128, 1280  # a spectrum's span of widths; bins in the widest; its reach
_QUARTERS = np.array([0.25, 0.75])


class Axis:
    """Sorted values in units of their spread, with weights that add up to 1.

    The spread is the standard deviation, or less if the quartiles show that outliers inflate it.
    """

    def __init__(self, x: Any, weights: Any) -> None:
        if weights is None:
            x, self.n, weights = np.sort(x), float(len(x)), np.broadcast_to(1 / len(x), len(x))
            shares, rows = np.modf((len(x) - 1) * _QUARTERS)
            low, high = x[rows.astype(int) + np.array([[0], [1]])]
            quartiles = low + shares * (high - low)
        else:
            x, weights = x[order := np.argsort(x)], weights[order] / weights.sum()
            self.n, ranks = max(1 / float(weights @ weights), 2.0), weights.cumsum() - weights / 2
            quartiles = np.interp(ranks[0] + (ranks[-1] - ranks[0]) * _QUARTERS, ranks, x)
        x -= x[len(x) // 2]
        size = max(-x[0], x[-1])

        def average(term: Callable[[Any], Any]) -> Any:
            return sum(in_blocks(lambda own: (term(x[own] / size) * weights[own]).sum(), len(x)))

        mean = average(lambda u: u)
        variance = average(lambda u: np.square(u - mean)) * self.n / (self.n - 1)
        self.deviation, self.range = size * sqrt(variance), float(quartiles[1] - quartiles[0])
        self.unit = min(self.deviation, self.range / 1.34) or self.deviation
        self._x, self._weights = x, weights
        self._spectra: dict[float, tuple[Any, Any, Any]] = {}

    @cached_property
    def _counted(self) -> Any:
        """Which rows count in looking for ties: light ones in proportion to their weight."""
        if (weights := self._weights).min() == weights.max():
            return np.ones(len(weights), bool)
        ordered = np.sort(weights)
        usual = ordered[np.searchsorted(ordered.cumsum(), 0.5)]
        return np.diff(np.floor(np.minimum(weights / usual, 1).cumsum() + 0.5), prepend=0) > 0

    @cached_property
    def _distinct(self) -> tuple[Any, Any, float, Any]:
        """Each distinct value's gap and weight; the step of rounding; the gaps of those that count.

        A value that is tied far more often than its neighbours is an atom, not part of a density.
        It is cut down to their count. Ties at uneven gaps are copies, and count as weights.
        """
        x, counted = self._x, self._counted
        if counted.all() and (x[1:] > x[:-1]).all():  # with no tie, nothing below changes anything
            gaps = np.full(len(x), np.inf)
            np.subtract(x[1:], x[:-1], out=gaps[1:])
            gaps /= self.unit
            return gaps, self._weights, 0.0, gaps
        noise = _noise(np.diff(x[counted]), self.unit)
        starts = np.flatnonzero(np.diff(x, prepend=-np.inf) > noise)
        counts = np.diff(counted.cumsum()[np.append(starts[1:], len(x)) - 1], prepend=0)
        x, weights, seen = x[starts], np.add.reduceat(self._weights, starts), np.flatnonzero(counts)
        counts, gaps = counts[seen], np.diff(x[seen], prepend=-np.inf) / self.unit
        padded = np.pad(counts, 1)
        beside = np.maximum(padded[:-2], padded[2:])
        if len(seen) > 20 and (atoms := counts > 5 * beside + 20).any():
            weights[seen[atoms]] *= beside[atoms] / counts[atoms]
            counts = np.where(atoms, beside, counts)
            self.n = max(self.n * counts.sum() / counted.sum(), 2)
        step, weights = 0.0, weights / weights.sum()
        if _are_copies(gaps[1:], counts):
            self.n = max(1 / float(weights @ weights), 2.0)
        elif counts.sum() > 1.5 * len(counts) and len(counts) > 1:
            nearest = np.minimum(gaps, np.append(gaps[1:], np.inf))
            step = float(np.median(np.repeat(nearest, counts)))
        every = gaps if len(seen) == len(x) else np.diff(x, prepend=-np.inf) / self.unit
        return every, weights, step, gaps

    @property
    def least(self) -> float:
        """A narrower kernel would show the rounding."""
        return 0.6 * self._distinct[2]

    def _spectrum(self, widest: float) -> tuple[Any, Any, Any]:
        """Frequencies, the squared characteristic function there, and weights to integrate it.

        Only near pairs matter, so a wide gap is shortened and an outlier costs nothing.
        """
        gaps, weights, step, _ = self._distinct
        places = gaps * (_BINS / widest)
        np.minimum(places, _LAGS + 2, out=places)
        alone = places > _LAGS
        alone[:-1] &= alone[1:]
        places[alone] = 0
        np.cumsum(places, out=places)
        coarser = max(places[-1] / MOST_BINS, 1)

        def binned(block: slice) -> tuple[int, Any, Any]:
            whole = np.floor(t := places[block] / coarser)
            index, near = (whole - whole[0]).astype(np.intp), weights[block] * ~alone[block]
            upper = near * (t - whole)
            lower, starts = near - upper, np.flatnonzero(np.diff(index, prepend=-1))
            part = np.zeros(index[-1] + 2)
            part[index[starts]] = np.add.reduceat(lower, starts)
            part[index[starts] + 1] += np.add.reduceat(upper, starts)
            products = (near, near), (lower, upper), (weights[block], weights[block])
            return int(whole[0]), part, np.array([np.einsum("i,i", *each) for each in products])

        parts, counts = in_blocks(binned, len(places)), np.zeros(int(places[-1] / coarser) + 2)
        for first, part, _ in parts:
            counts[first : first + len(part)] += part
        length = scipy.fft.next_fast_len(len(counts) + _LAGS, real=True)
        pairs = scipy.fft.irfft(np.abs(scipy.fft.rfft(counts, length)) ** 2, length)[: _LAGS + 1]
        # Binning blurs each value's pair with itself, which is known exactly.
        own, blur, every = np.sum([products for *_, products in parts], axis=0)
        pairs[:2] -= own - 2 * blur, blur
        power = scipy.fft.dct(np.pad(pairs, (0, _LAGS)), 1)
        turns = np.linspace(0, pi, len(power))
        power = power / np.sinc(turns / (2 * pi)) ** 4 + every
        frequencies = turns * _BINS / widest / coarser
        spacing = np.full(len(power), frequencies[1] / pi)
        spacing[0] /= 2
        seen = (frequencies * step <= pi) & (turns < 2)  # beyond π/step, the spectrum repeats
        return frequencies[seen], power[seen], spacing[seen]

    def pairs(self, width: float, order: int = 0) -> tuple[float, float]:
        """The mean over all pairs of |φ⁽²ˢ⁾| for a Gaussian of this width; and that of one tie."""
        if (widest := _OCTAVES ** (floor(log(width, _OCTAVES)) + 1.0)) not in self._spectra:
            self._spectra[widest] = self._spectrum(widest)
        frequencies, power, spacing = self._spectra[widest]
        terms = spacing * frequencies ** (2 * order) * np.exp(-np.square(frequencies * width) / 2)
        return max(float(terms @ power), 1e-300), float(terms.sum())

    @property
    def narrowest(self) -> float:
        """A bandwidth well below that of the densest tenth of the distinct values."""
        gaps = self._distinct[3]
        places, tenth = np.minimum(gaps[1:], 1e3), len(gaps) // 10
        np.cumsum(places, out=places)
        span = (places[tenth:] - places[:-tenth]).min() if tenth >= 5 else 0.25
        return max(float(min(span, 0.25) * self.n**-0.2 / 2), self.least, 1e-12)


def _noise(gaps: Any, unit: float) -> float:
    """The widest gap between ties that arithmetic has parted, as it does 0.1 + 0.2 and 0.3.

    Such gaps come with exact ties, and are far narrower than all the others.
    """
    if np.count_nonzero(gaps) > 0.9 * len(gaps):
        return 0.0
    sizes = np.sort(gaps[gaps > 0])[:-2]  # one or two wide gaps part clusters, and are no steps
    jumps = np.flatnonzero(sizes[:-1] < 1e-5 * np.minimum(sizes[1:], unit))
    jumps = jumps[jumps < 10 * (len(sizes) - jumps)]  # a value is parted in a few ways only
    return float(sizes[jumps].max(initial=0))


def _are_copies(gaps: Any, counts: Any) -> bool:
    """Whether many values are tied, as in a resample, without the even gaps of rounding."""
    if len(counts) <= 20 or np.mean(counts > 1) < 0.25:
        return False
    even = np.maximum(gaps[1:], gaps[:-1]) < 1.2 * np.minimum(gaps[1:], gaps[:-1])
    return bool(np.average(even, weights=counts[1:-1]) < 0.25)


def _root(
    excess: Callable[[float], float], start: float, least: float, most: float
) -> float | None:
    """The nearest place to the start where a map, less its argument, falls through 0."""
    way = 1.25 if excess(start) > 0 else 0.8
    while least <= (after := start * way) <= most:
        if (excess(after) > 0) != (way > 1):
            return float(scipy.optimize.brentq(excess, start, after, xtol=1e-9 * start))
        start = after
    return None if way > 1 else least


def _best(axis: Axis, roughness: float) -> float:
    """The bandwidth of least AMISE, given the integral of p″²."""
    return float((2 * sqrt(pi) * axis.n * roughness) ** -0.2)


def sheather_jones(axis: Axis) -> float:
    """Solve the equation, with the pilots of R's bw.SJ."""
    least, n = max(axis.least, 1e-12), axis.n
    scale = min(axis.deviation, axis.range / 1.349 or np.inf) / axis.unit

    def functional(width: float, order: int) -> float:
        return axis.pairs(width, order)[0] * n / (n - 1)

    ratio = functional(1.24 * scale * n ** (-1 / 7), 2) / functional(
        1.23 * scale * n ** (-1 / 9), 3
    )

    def excess(h: float) -> float:
        return _best(axis, functional(1.357 * ratio ** (1 / 7) * h ** (5 / 7), 2)) - h

    start = max(1.144 * scale * n**-0.2, least)
    return _root(excess, start, least, 100 * start) or start


def improved_sheather_jones(axis: Axis) -> float:
    """Botev, Grotowski and Kroese's fixed point; Sheather and Jones's rule where there is none."""
    start = axis.narrowest

    def excess(h: float) -> float:
        time = h * h
        for s in range(7, 2, -1):
            factor = (1 + 0.5 ** (s - 0.5)) / 3 * prod(range(1, 2 * s - 2, 2)) * sqrt(2 / pi)
            time = (factor / axis.n / axis.pairs(sqrt(2 * time), s)[0]) ** (2 / (1 + 2 * s))
        return _best(axis, axis.pairs(sqrt(2 * time), 2)[0]) - h

    found = _root(excess, start, max(axis.least, start / 100), 3 * axis.n**-0.2)
    return found or sheather_jones(axis)


def cross_validation(axis: Axis) -> float:
    """The least of ∫p̂² − 2·mean(p̂ at a datum, without that datum)."""
    start, n = axis.narrowest, axis.n

    def score(h: float) -> float:
        mean, own = axis.pairs(h)
        return axis.pairs(sqrt(2) * h)[0] - 2 * (n * mean - own) / (n - 1)

    grid = np.geomspace(start, max(2 * n**-0.2, start), 60)
    best = int(np.argmin([score(h) for h in grid]))
    bounds = grid[max(best - 1, 0)], grid[min(best + 1, len(grid) - 1)]
    return float(
        scipy.optimize.minimize_scalar(
            score, bounds=(min(bounds), max(bounds)), options={"xatol": 1e-7 * start}
        ).x
    )


RULES: dict[str, Callable[[Axis], float]] = {
    "silverman": lambda axis: 0.9 * axis.n**-0.2,
    "scott": lambda axis: 1.06 * axis.n**-0.2,
    "sj": sheather_jones,
    "isj": improved_sheather_jones,
    "lscv": cross_validation,
}
