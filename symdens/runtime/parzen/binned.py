"""Sums of a smooth kernel in a few dimensions, by way of a lattice.

Each axis is cut into cells with Chebyshev nodes, between which the kernel is interpolated, on the
side of the data and on that of the points. The data reach the nodes through their power sums in
finer bins, and the points are served from such bins. Orders and bins follow from the measured error
of interpolating the kernel, so the bound holds wherever in its bin an observation lies.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from math import ceil, floor
from typing import Any

import numpy as np
from numpy.polynomial import chebyshev

from ..blocks import BLOCK, in_blocks
from .kernel import Kernel
from .windows import Windows

MOST_FLOATS, MOST_NODES, MOST_BAND = 2**23, 20, 200
_STEP, _PACK = BLOCK // 4, 2**19
_SPLITS = sorted({round(2 ** (k / 3)) for k in range(34)})


def _nodes(count: int) -> Any:
    """Between 0 and 1."""
    return (chebyshev.chebpts1(count) + 1) / 2


def _lagrange(count: int, t: Any) -> Any:
    """The weight of each node in the value at each t."""
    at_nodes = chebyshev.chebvander(chebyshev.chebpts1(count), count - 1)
    return chebyshev.chebvander(2 * t - 1, count - 1) @ np.linalg.inv(at_nodes)


@dataclass(frozen=True)
class Bins:
    """`split` bins to a cell, with `order` powers in each; `weights` takes those to the nodes."""

    split: int
    order: int
    weights: Any


@dataclass(frozen=True)
class Plan:
    """`stencil` holds the kernel from a cell's nodes to those of the cells from `first` on."""

    width: float
    nodes: int
    first: int
    stencil: Any
    choices: tuple[Bins, ...]

    def bins(self, cells: Any, count: int) -> tuple[float, Bins]:
        """The quickest for this many data or points, with its cost in nanoseconds."""

        total, rank = float(cells.prod()), len(cells)

        def cost(bins: Bins) -> float:
            floats = total * (bins.split * bins.order) ** rank
            return 2.5 * count * bins.order**rank + 8 * floats if floats < MOST_FLOATS else np.inf

        return min(((cost(bins), bins) for bins in self.choices), key=lambda pair: pair[0])


@lru_cache(maxsize=64)
def plan_for(kernel: Kernel, tol: float) -> Plan | None:
    """For an error of `tol` from one axis; None if the kernel has kinks or long tails."""
    (lo, hi), width = kernel.reach(tol / 10), kernel.core / 2
    if kernel.edges or hi - lo > MOST_BAND * width:
        return None
    first, last = -ceil(hi / width) - 1, 1 - floor(lo / width)
    starts = width * np.arange(-8 * last, -8 * first)[:, None] / 8
    heights = kernel.values(starts[:, 0])

    def fits(span: float, count: int, share: float) -> bool:
        """Shifted kernels that lie above the error bound its sum by their weight times the peak."""
        t = (chebyshev.chebpts2(count + 1) + 1) / 2
        near = kernel.values(starts - span / 2 + span * _nodes(count)) @ _lagrange(count, t).T
        errors = np.abs(near - kernel.values(starts - span / 2 + span * t)).max(1) + 1e-300
        cover = np.convolve(errors, heights)[heights.argmax() :][: len(errors)]
        return bool(errors.sum() * (errors / cover).max() < max(tol * share, 1e-14))

    if not (nodes := next((n for n in range(3, MOST_NODES) if fits(width, n, 1 / 20)), 0)):
        return None
    # The kernel may have a feature that is too narrow for those samples.
    u = kernel.probes[(kernel.probes > lo) & (kernel.probes < hi)]
    near = kernel.values(u[:, None] + width * (_nodes(nodes) - 0.4)) @ _lagrange(nodes, 0.4)[0]
    if np.abs(near - kernel.values(u)).max() > max(tol / 10, 1e-14) * kernel.height:
        return None
    choices = []
    for order in range(2, nodes + 1):
        for split in (k for k in _SPLITS if fits(width / k, order, 0.35)):
            weights = _lagrange(nodes, (np.arange(split)[:, None] + _nodes(order)) / split)
            powers = np.linalg.solve(np.vander(_nodes(order), increasing=True), weights)
            if np.abs(powers).sum(1).max() < tol * 1e15:  # or their rounding would tell
                choices.append(Bins(split, order, powers.swapaxes(0, 1)))
                break
    gaps = _nodes(nodes)[:, None] - _nodes(nodes) - np.arange(first, last + 1)[:, None, None]
    stencil = kernel.values(width * gaps)
    return Plan(width, nodes, first, stencil, tuple(choices)) if choices else None


def cells_in(plan: Plan, windows: Windows) -> Any:
    low, high = windows.box
    return np.floor(((high - low) / windows.h)[:, 0] / plan.width + 1e-6) + 1


def on_grid(windows: Windows, plan: Plan, axes: list[Any]) -> Any:
    """Σ wᵢφ((xᵢ − x)/h) on a grid, with the nodes standing in for the data."""
    lattice, faint = _spread(windows, plan) * windows.unit, np.log(windows.kernel.height) - 45
    for x, low, h in zip(axes, windows.box[0], windows.h, strict=True):
        nodes = np.add.outer(np.arange(len(lattice) // plan.nodes), _nodes(plan.nodes)).ravel()
        levels = windows.kernel.levels(nodes * plan.width - ((x - low) / h)[:, None])
        factors = np.exp(levels, out=np.zeros(levels.shape), where=levels > faint)
        lattice = np.tensordot(lattice, factors, (0, 1))
    return lattice


def sums(windows: Windows, plan: Plan, points: Any) -> Any:
    """The same at any points."""
    lattice = _spread(windows, plan) * windows.unit
    for _ in points:  # each pass takes the first axis, and leaves it last
        cells, band = len(lattice) // plan.nodes, len(plan.stencil)
        rows = lattice.reshape(cells, plan.nodes, -1).transpose(0, 2, 1)
        wider = np.zeros((cells + band + 1, *rows.shape[1:]))  # with an empty cell at each end
        rows = rows.reshape(-1, plan.nodes)
        for shift, block in enumerate(plan.stencil, 1):
            wider[shift : shift + cells] += (rows @ block).reshape(cells, -1, plan.nodes)
        lattice = wider.transpose(1, 0, 2).reshape(*lattice.shape[1:], -1)
    return _gathered(lattice, windows, plan, points)


def _binned(places: Iterator[Any], shape: Any) -> tuple[Any, list[Any]]:
    """The flat index of each one's bin, and its fractions within it. This overwrites the places."""
    index, fractions = None, []
    for s, count in zip(places, shape, strict=True):
        whole = np.floor(s)
        fractions.append(np.subtract(s, whole, out=s))
        index = whole if index is None else index * count + whole
    assert index is not None
    return index.astype(np.intp), fractions


def _products(term: Any, fractions: list[Any], order: int) -> Iterator[Any]:
    """The term times each product of powers; a term that is no array is 1."""
    for j in range(order):
        if j:
            term = fractions[0] if np.isscalar(term) else term * fractions[0]
        yield from _products(term, fractions[1:], order) if fractions[1:] else [term]


def _packed(x: Any, low: Any, scale: Any, size: int) -> Any:
    """Counts and sums of fractions from one sum, of places that are larger than any count."""
    total, levels = np.zeros((2, size)), np.arange(_PACK, _PACK + size + 1.0)
    packed, places, index = np.empty(_PACK + size + 1), np.empty(_STEP), np.empty(_STEP, np.intp)
    packed[_PACK:] = 0  # what lies before is never touched
    for start in range(0, len(x), _STEP):
        s = np.subtract(x[start : start + _STEP], low, out=places[: len(x) - start])
        s *= scale
        s += _PACK
        index[: len(s)] = s
        np.add.at(packed, index[: len(s)], s)
        if (start + _STEP) % _PACK == 0 or start + _STEP >= len(x):
            counts = np.rint(packed[_PACK:] / (levels + 0.5))
            total[0] += counts[:-1]
            total[1] += (packed[_PACK:] - counts * levels)[:-1]
            packed[_PACK:] = 0
    return total


def _spread(windows: Windows, plan: Plan) -> Any:
    """The data's weights, moved to the nodes."""
    cells, count = cells_in(plan, windows).astype(int), windows.size
    bins = plan.bins(cells, count)[1]
    shape, scales = cells * bins.split, bins.split / plan.width / windows.h
    size, rank = int(shape.prod()), len(cells)

    if (rank, bins.order) == (1, 2) and windows.weights is None and bins.split < 2**10:
        total = _packed(windows.data[0], windows.box[0][0], scales[0], size)
    else:
        total = np.zeros((bins.order**rank, size))
        for own in (slice(start, start + _STEP) for start in range(0, count, _STEP)):
            axes = zip(windows.data, windows.box[0], scales, strict=True)
            index, fractions = _binned(((x[own] - low) * k for x, low, k in axes), shape)
            weights = 1.0 if windows.weights is None else windows.weights[own]
            for row, term in zip(total, _products(weights, fractions, bins.order), strict=True):
                np.add.at(row, index, term)
    total = total.reshape(*[bins.order] * rank, *shape)
    for axis, each in enumerate(cells):
        left = rank - axis  # the axes of powers that are still in front
        total = total.reshape(*total.shape[:left], each, bins.split, *total.shape[left + 1 :])
        total = np.moveaxis(
            np.tensordot(total, bins.weights, ([0, left + 1], [0, 1])), left - 1, -2
        )
        total = total.reshape(*total.shape[:-2], -1)
    return total


def _gathered(lattice: Any, windows: Windows, plan: Plan, points: Any) -> Any:
    """The polynomials between the nodes, at the points."""
    bins = plan.bins(np.array(lattice.shape) // plan.nodes, points.shape[1])[1]
    for axis in range(len(points)):  # the powers gather in front, and the bins behind
        lattice = lattice.reshape(*lattice.shape[:axis], -1, plan.nodes, *lattice.shape[axis + 1 :])
        lattice = np.tensordot(lattice, bins.weights, (axis + 1, 2))
        lattice = np.moveaxis(lattice, [axis, -2], [-2, axis])
        lattice = lattice.reshape(*lattice.shape[:-2], -1)
    shape = lattice.shape[len(points) :]
    rows = np.ascontiguousarray(lattice).reshape(bins.order ** len(points), -1)

    def work(block: slice) -> Any:
        places = (points[:, block] - windows.box[0]) * (bins.split / plan.width / windows.h)
        places = np.clip(places + (1 - plan.first) * bins.split, 0, np.array(shape)[:, None] - 1)
        index, fractions = _binned(iter(places), shape)
        terms = zip(rows, _products(1.0, fractions, bins.order), strict=True)
        return sum(row.take(index) * term for row, term in terms)

    return np.concatenate(in_blocks(work, points.shape[1]))
