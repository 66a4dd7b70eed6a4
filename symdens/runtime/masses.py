"""The mass of a density between cuts, with the integrals that are the mass's derivatives."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.polynomial import legendre

from .blocks import BLOCK, in_blocks
from .interval import Interval

_NODES, _WEIGHTS = legendre.leggauss(12)
_ROUGHNESS = (legendre.legvander(_NODES, 11) * _WEIGHTS[:, None])[:, -2:] * 11
_LADDER = 4.0 ** np.arange(-3, 130)
MOST_INTEGERS, ROUNDS = 2**21, 14
Integrands = Callable[[Any], Any]  # points → the density first, along a new first axis


@dataclass(frozen=True)
class Masses:
    """By integrand, the integral over the segment up to each cut, and the `error` of their total.

    A segment that was found as the rest of the whole has an absolute `doubt` too.
    """

    segments: Any
    error: Any
    doubt: Any

    def between(self, first: Any, last: Any) -> tuple[Any, Any]:
        """The integrals between cuts, given by their places, and their errors over the mass."""
        doubted = bool(self.doubt.any())
        both = np.concatenate([self.segments, self.doubt]) if doubted else self.segments
        padded = np.append(both, np.zeros((len(both), 1)), 1)
        # The sums below each cut, and then those above it, from the last cut to the first.
        sums = np.append(both.cumsum(1), padded[:, :0:-1].cumsum(1), 1)
        start, stop = len(sums[0]) - 1 - first, len(sums[0]) - 1 - last
        lower = sums[0, last] <= sums[0, start]
        found = sums.take(np.where(lower, last, start), 1)
        ends = found[0].copy()
        found -= sums.take(np.where(lower, first, stop), 1)
        if (narrow := found[0] < 1e-2 * ends).any():  # either difference would cancel
            spans = np.stack([first[narrow], last[narrow]], 1).ravel() + 1
            found[:, narrow] = np.add.reduceat(padded, spans, 1)[:, ::2]
        if not doubted:
            return found, self.error[:, None]
        found, doubt = np.split(found, 2)
        return found, self.error[:, None] + np.abs(doubt / found[0])


def masses(
    integrands: Integrands, support: Interval, cuts: Any, hints: Any, moving: tuple[bool, bool]
) -> Masses | None:
    """For sorted cuts from −inf to inf. Over the support the density has mass 1 and the others 0.

    That is the check of the quadrature. But where one end is `moving` with the parameters, or holds
    mass that floats cannot resolve, it stands in for the integrals up to that end.
    """
    inner = cuts[(cuts >= support.lo) & (cuts <= support.hi) & np.isfinite(cuts)]
    marks = np.append(inner, hints[(hints > support.lo) & (hints < support.hi)])
    rule = _sums if support.integer else _panels
    if not len(marks) or (found := rule(integrands, support, marks, cuts)) is None:
        return None
    rights, pieces = found
    segments = np.array([np.bincount(cuts.searchsorted(rights), row, len(cuts)) for row in pieces])
    whole, ends = np.eye(len(pieces))[0], (rights.argmin(), rights.argmax())
    complete = [
        support.integer and rights[i] == end
        for i, end in zip(ends, (support.lo, support.hi), strict=True)
    ]
    open_ends = [
        moves or not (done or np.abs(pieces[:, i]).max() < 1e-14)
        for moves, done, i in zip(moving, complete, ends, strict=True)
    ]
    error, doubt = np.abs(segments.sum(1) - whole), np.zeros_like(segments)
    if sum(open_ends) == 1 and segments[0].sum() < 1 + 1e-13:
        end, short = cuts.searchsorted(rights[ends[int(open_ends[1])]]), ~(error < 1e-13)
        segments[short, end] = 0
        segments[short, end] = (whole - segments.sum(1))[short]
        doubt[short, end], error[short] = 2e-15 * np.abs(segments[short]).sum(1), 1e-14
    return Masses(segments, error, doubt)


def _sums(integrands: Integrands, support: Interval, marks: Any, _cuts: Any) -> Any:
    """Each integer and its terms, outward until those no longer count."""
    low, high, found = np.floor(marks.min()), np.ceil(marks.max()), None
    for margin in 64 * 8 ** np.arange(5):
        first, last = max(low - margin, support.lo), min(high + margin, support.hi)
        if last - first > MOST_INTEGERS:
            break
        found = (x := np.arange(first, last + 1)), (terms := integrands(x))
        lower = first == support.lo or terms[0, 0] <= 1e-19 * terms[0, x <= low].sum()
        if lower and (last == support.hi or terms[0, -1] <= 1e-19 * terms[0, x > high].sum()):
            break
    return found


def _panels(integrands: Integrands, support: Interval, marks: Any, cuts: Any) -> Any:
    """The right end and the integrals of each panel. A rough one is quartered."""
    inside = marks[(marks > support.lo) & (marks < support.hi)]
    if not len(inside):
        return None
    edges, spread = [inside], np.ptp(inside) or abs(inside[0]) or 1.0
    for end, near, sign in ((support.lo, inside.min(), -1), (support.hi, inside.max(), 1)):
        if np.isinf(end):
            edges.append(near + sign * spread * _LADDER)
        else:
            gaps = (near - end) / _LADDER[4:]
            edges.append(end + gaps[np.abs(gaps) > 1e-15 * abs(end)])
    every = np.unique(np.concatenate(edges))
    a, b, rights, pieces = every[:-1], every[1:], [], []
    settled = np.zeros(len(cuts))
    for _ in range(ROUNDS):
        sums, rough = _integrated(integrands, a, b)
        places = cuts.searchsorted(b)
        share = (settled + np.bincount(places, sums[0], len(cuts)))[places]
        # The last coefficients are about the root of the rule's error.
        again = (rough > 1e-7 * np.sqrt(share) * np.sqrt(sums[0])) & (b - a > 1e-13 * np.abs(b))
        settled += np.bincount(places, sums[0] * ~again, len(cuts))
        rights.append(b[~again])
        pieces.append(sums[:, ~again])
        if not again.any():
            return np.concatenate(rights), np.concatenate(pieces, 1)
        if again.sum() > 2000 + len(cuts):
            break
        finer = np.linspace(a[again], b[again], 5)
        a, b = finer[:-1].ravel(), finer[1:].ravel()
    return None


def _integrated(integrands: Integrands, a: Any, b: Any) -> tuple[Any, Any]:
    def work(block: slice) -> tuple[Any, Any]:
        half = (b[block] - a[block]) / 2
        values = integrands((a[block] + half)[:, None] + half[:, None] * _NODES)
        return values @ _WEIGHTS * half, np.abs(values[0] @ _ROUGHNESS).sum(1) * half

    sums, rough = zip(*in_blocks(work, len(a), BLOCK // 48), strict=True)
    return np.concatenate(sums, 1), np.concatenate(rough)
