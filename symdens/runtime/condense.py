"""Bring many floats within reach of mpmath: a Gauss rule for a mean, interpolation for a map."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.polynomial import chebyshev

from .arithmetic import Arithmetic
from .sample import Sample

NODES = 8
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
    x = sample.seen(sample.points)
    if sample.weights is None:
        x, counts = np.unique(x, return_counts=True)
    else:
        order = np.argsort(x)
        x, counts = x[order], sample.weights[order]
    number = arithmetic.number
    points, weights = [], []
    for cell in _cells(x, singular, fineness, raw):
        if cell.stop - cell.start <= 2 * NODES or (raw and raw[0] <= x[cell.start] < raw[1]):
            points += [number(each) for each in x[cell]]
            weights += [number(float(each)) for each in counts[cell]]
            continue
        low, width = x[cell.start], x[cell.stop - 1] - x[cell.start]
        nodes, shares = _gauss((x[cell] - low) / width, counts[cell])
        points += [number(low) + number(width) * node for node in nodes]
        unit = float(counts[cell].sum()) / sum(map(number, shares))
        weights += [unit * share for share in shares]
    return Sample(np.array(points), np.array(weights), arithmetic=arithmetic, whole=sample)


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
        kept = raw and raw[0] <= low < raw[1]
        if kept or stop - start <= 2 * NODES or high - low <= room / (2 * fineness):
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
