"""Bring many floats within reach of mpmath: a Gauss rule for a mean, interpolation for a map."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.polynomial import chebyshev

from .arithmetic import Arithmetic
from .sample import Sample

NODES = 8
MERGED = 2000  # nodes of several chunks, beyond which they are condensed again
DEGREE = 20


def condensed(
    sample: Sample,
    arithmetic: Arithmetic,
    singular: Sequence[float],
    fineness: float = 1,
    raw: Sequence[float] | None = None,
) -> Sample:
    """A few hundred weighted points that give any smooth term the mean that the sample gives it.

    The sorted data are cut into cells, small beside their distance from the `singular` points and
    from the bulk. Each cell is replaced by the Gauss rule of its own observations. Rounding in a
    rule only moves those observations by 1e-16 of the cell's width, so no offset is amplified.
    The observations between the two `raw` points stay as they are.
    """
    limits = (tuple(singular), fineness, raw)
    rule = sample.reduce(partial(_Rule.of, limits), partial(_Rule.merged, limits))
    number = arithmetic.number
    points = np.array([number(x) + number(dx) for x, dx in zip(rule.x, rule.dx, strict=True)])
    weights, events = (np.array([*map(number, each)]) for each in (rule.counts, rule.events))
    marks = None if sample.events is None else events
    return Sample(points, weights, arithmetic=arithmetic, whole=sample, events=marks)


class _Rule(NamedTuple):
    """Each node is x + dx, which keeps the digits that its distance from 0 would cost a float."""

    x: Any
    dx: Any
    counts: Any
    events: Any

    @staticmethod
    def of(limits: Any, sample: Sample) -> _Rule:
        x, weights, events = sample.seen(sample.points), sample.weights, sample.events
        if weights is None and events is None:
            x, weights = np.unique(x, return_counts=True)
        ones = np.ones(len(x))
        given = (ones if each is None else each.astype(float) for each in (weights, events))
        return _Rule(x, np.zeros(len(x)), *given).shortened(limits)

    @staticmethod
    def merged(limits: Any, *rules: _Rule) -> _Rule:
        both = _Rule(*map(np.concatenate, zip(*rules, strict=True)))
        return both.shortened(limits) if len(both.x) > MERGED else both

    def shortened(self, limits: Any) -> _Rule:
        pieces, raw = [], limits[2]
        for event in (0.0, 1.0):
            rows = np.flatnonzero(self.events == event)
            rows = rows[np.argsort(self.x[rows], kind="stable")]
            x, dx, counts = self.x[rows], self.dx[rows], self.counts[rows]
            for cell in _cells(x, *limits) if len(x) else ():
                low, found = x[cell.start], (x[cell], dx[cell], counts[cell])
                if len(found[0]) > 2 * NODES and not (raw and raw[0] <= low < raw[1]):
                    width = np.ptp(gaps := found[0] - low + found[1]) or 1.0
                    nodes, shares = _gauss(gaps / width, found[2])
                    near = low + (nodes := width * nodes)
                    found = near, nodes - (near - low), shares * (found[2].sum() / shares.sum())
                pieces.append((*found, np.full(len(found[0]), event)))
        return _Rule(*map(np.concatenate, zip(*pieces, strict=True)))


def _cells(
    x: Any, singular: Sequence[float], fineness: float, raw: Sequence[float] | None
) -> Iterator[slice]:
    first, centre, third = x[len(x) // 4], x[len(x) // 2], x[3 * len(x) // 4]
    edges = sorted({0, len(x), *map(int, x.searchsorted(singular))})
    pending = list(pairwise(edges))
    while pending:
        start, stop = pending.pop()
        low, high = x[start], x[stop - 1]
        room = max(third - first, low - centre, centre - high)
        room = min([room, *(max(low - point, point - high) for point in singular)])
        count, share = stop - start, (stop - start) * fineness / len(x)
        # A crowd, or a cluster within the cell, may set a scale far below that of the whole.
        bulk = x[stop - 1 - count // 4] - x[start + count // 4]
        if share > 1 / 2 or (share > 1 / 16 and bulk < (high - low) / 8):
            room = 0
        kept = raw and raw[0] <= low < raw[1]
        if kept or count <= 2 * NODES or high - low <= room / (2 * fineness):
            yield slice(start, stop)
        else:
            cut = int(np.clip(x.searchsorted(low / 2 + high / 2), start + 1, stop - 1))
            pending += [(start, cut), (cut, stop)]


def _gauss(u: Any, counts: Any) -> tuple[Any, Any]:
    """Golub and Welsch's rule for a discrete measure, from the Lanczos recurrence."""
    diagonal, beside = [], [0.0]
    previous, current = 0.0, np.sqrt(counts / counts.sum())
    while True:
        following = u * current - beside[-1] * previous
        diagonal.append((following * current).sum())
        following -= diagonal[-1] * current
        norm = np.sqrt((following**2).sum())
        if len(diagonal) == NODES or norm < 1e-9:
            break
        beside.append(norm)
        previous, current = current, following / norm
    nodes, vectors = np.linalg.eigh(np.diag(diagonal) + np.diag(beside[1:], -1))
    return nodes, vectors[0] ** 2


def interpolated(function: Callable[[Any], Any], x: Any, arithmetic: Arithmetic) -> Any:
    """A costly function at many floats, from Chebyshev pieces that each hold it to 1e-14."""
    x, positions = np.unique(x, return_inverse=True)
    result, nodes, number = np.empty(len(x)), chebyshev.chebpts2(DEGREE + 1), arithmetic.number
    pending = [slice(0, len(x))]
    while pending:
        cell = pending.pop()
        if cell.stop - cell.start <= 2 * DEGREE:
            result[cell] = [float(function(number(each))) for each in x[cell]]
            continue
        low, half = x[cell.start], x[cell.stop - 1] / 2 - x[cell.start] / 2
        values = np.array([float(function(low + half * (number(u) + 1))) for u in nodes])
        if np.isfinite(values).all():
            series = chebyshev.chebfit(nodes, values, DEGREE)
            if np.abs(series[-3:]).max() <= 1e-14 * max(1, np.abs(values).min()):
                result[cell] = chebyshev.chebval((x[cell] - low) / half - 1, series)
                continue
        cut = (cell.start + cell.stop) // 2
        pending += [slice(cell.start, cut), slice(cut, cell.stop)]
    return result[positions]
