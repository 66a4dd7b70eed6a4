"""Sums in one dimension, for a kernel that is a polynomial on each of some pieces.

A polynomial's sum over a run of sorted data follows from the run's power sums, and those from
running totals. The powers are taken within short cells, so that nothing large cancels.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import groupby, pairwise
from typing import Any

import numpy as np
import scipy
from numpy.polynomial import chebyshev, polynomial

from .kernel import Kernel
from .windows import Windows

MOST_PIECES, MOST_DEGREE = 256, 16
CELLS = 3  # to the width of a piece


@dataclass(frozen=True)
class Piece:
    """Between `lo` and `hi`, the `powers` of a variable that goes from −1 to 1 there."""

    lo: float
    hi: float
    powers: Any

    @property
    def width(self) -> float:
        return self.hi - self.lo


@lru_cache(maxsize=64)
def pieces_of(kernel: Kernel, tol: float) -> list[Piece] | None:
    """The kernel, to within `tol` of any estimate's peak; None if that takes too many pieces."""
    if not kernel.surveyed:
        return None
    lo, hi = kernel.reach(tol / 2)
    rungs = kernel.law.median() + kernel.core * np.outer([-1, 1], 2.0 ** np.arange(3, 64)).ravel()
    edges = sorted({lo, hi, *(u for u in [*kernel.edges, *rungs] if lo < u < hi)})
    pending, found = list(pairwise(edges))[::-1], []
    while pending:
        a, b = pending.pop()
        values = kernel.values((a + b) / 2 - chebyshev.chebpts1(48) * (b - a) / 2)
        series = scipy.fft.dct(values) / np.append(96, np.full(47, 48))
        series[np.abs(series) < 1e-15 * np.abs(series).max()] = 0
        errors = np.abs(series)[::-1].cumsum()[::-1]
        count = np.count_nonzero(errors > kernel.allowance(tol) / (b - a + kernel.core) / 64)
        powers = chebyshev.cheb2poly(series[: max(count, 1)])
        # A cell reaches past the piece, where the polynomial has to stay tame.
        tame = (
            polynomial.polyval(1 + 2 / CELLS, np.abs(powers)) < max(300, tol * 1e14) * kernel.height
        )
        # The kernel may have a feature that is too narrow for those samples.
        u = kernel.probes[(kernel.probes > a) & (kernel.probes < b)]
        misses = np.abs(chebyshev.chebval((2 * u - a - b) / (b - a), series) - kernel.values(u))
        noise = 1e-14 * values.max() * (1 + abs(a + b) / (b - a))
        seen = (misses <= kernel.allowance(tol) / kernel.core / 2 + noise).all()
        if count <= MOST_DEGREE + 1 and tame and seen:
            found.append(Piece(a, b, powers))
        else:
            pending += [((a + b) / 2, b), (a, (a + b) / 2)]
        if len(found) + len(pending) > MOST_PIECES or b - a < 1e-13 * max(abs(a), abs(b)):
            return None
    return found


def sums(windows: Windows, pieces: list[Piece], x: Any) -> Any:
    """Σ wᵢφ((xᵢ − x)/h)."""
    edges = np.array([*(piece.lo for piece in pieces), pieces[-1].hi])
    return _summed(windows, pieces, x, windows.kernel.values(edges), 0)


def masses(windows: Windows, pieces: list[Piece], x: Any) -> Any:
    """The estimate's mass below x: the same sum, of the kernel's mass above (xᵢ − x)/h."""
    above, heights = [], [0.0]
    for piece in pieces[::-1]:
        powers = polynomial.polyint(piece.powers, lbnd=1, k=heights[-1], scl=-piece.width / 2)
        above.append(replace(piece, powers=powers))
        heights.append(float(polynomial.polyval(-1, powers)))
    return _summed(windows, above[::-1], x, heights[::-1], heights[-1]) / heights[-1]


def _summed(windows: Windows, pieces: list[Piece], x: Any, at_edges: Any, before: float) -> Any:
    """The function has the values `at_edges` between the pieces, and `before` below them all."""
    windows, found = windows.ordered, np.empty(len(x))
    running = (
        None
        if windows.weights is None
        else np.append(0, windows.weights.cumsum(dtype=np.longdouble))
    )
    order, step = np.argsort(x), max(2**21 // len(pieces), windows.size // 8)

    def weight(count: Any) -> Any:
        return count if running is None else running[count]

    for block in (order[start : start + step] for start in range(0, len(x), step)):
        counts = [windows.count(x[block], u) for u in (*(p.lo for p in pieces), pieces[-1].hi)]
        total = np.array(before * weight(counts[0][0]), float)
        for (below, up_to), height in zip(counts, at_edges, strict=True):
            total += height * (weight(up_to) - weight(below))
        runs = [(piece, a[1], b[0]) for piece, (a, b) in zip(pieces, pairwise(counts), strict=True)]
        runs = [run for run in runs if (run[1] < run[2]).any()]
        for _, alike in groupby(sorted(runs, key=_scale), _scale):
            _add(total, windows, x[block], list(alike))
        found[block] = total
    return found * windows.unit


def _scale(run: tuple[Piece, Any, Any]) -> float:
    return float(f"{run[0].width:.6g}")


def _add(total: Any, windows: Windows, x: Any, runs: list[tuple[Piece, Any, Any]]) -> None:
    """Add the sums of pieces of one width, each over its run of the data for each point."""
    data, h = windows.data[0], windows.h[0, 0]
    width = runs[0][0].width * h / CELLS
    # Cells are counted from the last wide gap, so that an outlier takes no digits from the rest.
    gaps = np.diff(data, prepend=-np.inf) > width
    cells = np.floor((data - data[np.maximum.accumulate(np.arange(len(data)) * gaps)]) / width)
    starts = np.flatnonzero(gaps | (np.diff(cells, prepend=0) != 0))
    stops = np.append(starts[1:], len(data))
    t = (data - np.repeat(data[starts], stops - starts)) / width - 0.5

    parts = []  # the points, their runs within one cell, and the polynomial about its middle
    for piece, first, last in runs:
        own, half = np.flatnonzero(first < last), piece.width / 2
        cell = np.searchsorted(starts, first[own], "right") - 1
        while own.size:
            a, b = np.maximum(first[own], starts[cell]), np.minimum(last[own], stops[cell])
            middle = (((data[starts[cell]] - x[own]) + width / 2) / h - (piece.lo + half)) / half
            parts.append(
                (own, a - 1, b - 1, a == starts[cell], cell, middle, piece.powers, width / h / half)
            )
            own, cell = own[more := b < last[own]], cell[more] + 1

    power = np.ones(len(data)) if windows.weights is None else windows.weights.copy()
    for j in range(max(len(run[0].powers) for run in runs)):
        # Each cell takes back the total of the one before, which keeps the running total small.
        steps, totals = power.copy(), np.add.reduceat(power, starts)
        steps[starts[1:]] -= totals[:-1]
        running = steps.cumsum()
        opening = running[starts] - power[starts]
        for own, a, b, whole, cell, middle, powers, stretch in parts:
            if j < len(powers):
                slope = polynomial.polyder(powers, j, stretch) / np.prod(np.arange(1.0, j + 1))
                moment = running[b] - np.where(whole, opening[cell], running[a])
                total[own] += polynomial.polyval(middle, slope) * moment
        power *= t
