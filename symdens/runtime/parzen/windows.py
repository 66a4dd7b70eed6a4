"""A kernel placed on each observation."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from .kernel import Kernel


@dataclass(frozen=True, eq=False)
class Windows:
    """`data`, like any points, has a row for each axis. `h` is a column.

    Each observation weighs `unit`, times its entry in `weights` if there are any.
    """

    kernel: Kernel
    data: Any
    h: Any
    unit: float
    weights: Any = None

    @property
    def size(self) -> int:
        return int(self.data.shape[1])

    @cached_property
    def box(self) -> tuple[Any, Any]:
        """The least and the greatest coordinates, as columns."""
        return self.data.min(1, keepdims=True), self.data.max(1, keepdims=True)

    @cached_property
    def mean(self) -> Any:
        """That of the data, as a column."""
        shares = self.unit * (1 if self.weights is None else self.weights)
        rough = (self.data * shares).sum(1, keepdims=True)
        return rough + ((self.data / 2 - rough / 2) * shares).sum(1, keepdims=True) * 2

    def only(self, which: Any) -> Windows:
        weights = None if self.weights is None else self.weights[which]
        return replace(self, data=np.stack([row[which] for row in self.data]), weights=weights)

    @cached_property
    def ordered(self) -> Windows:
        """Sorted along the first axis."""
        if self.weights is None and len(self.data) == 1:
            return replace(self, data=np.sort(self.data))
        return self.only(np.argsort(self.data[0]))

    def count(self, points: Any, u: Any) -> tuple[Any, Any]:
        """How many sorted data have (xᵢ − x)/h below u, and how many up to u, as floats see it."""
        x, h = self.ordered.data[0], self.h[0, 0]
        edge = points + u * h
        slack = np.nan_to_num(1e-15 * np.abs(points) + 1e-15 * np.abs(u * h), posinf=0) + 5e-324
        first, last = np.searchsorted(x, edge - slack), np.searchsorted(x, edge + slack, "right")
        found = []
        for compare in (np.less, np.less_equal):
            low, high, open_ = first.copy(), last.copy(), np.flatnonzero(first < last)
            while open_.size:
                middle = (low[open_] + high[open_]) // 2
                under = compare((x[middle] - points[open_]) / h, u[open_] if np.ndim(u) else u)
                low[open_[under]], high[open_[~under]] = middle[under] + 1, middle[~under]
                open_ = open_[low[open_] < high[open_]]
            found.append(low)
        return found[0], found[1]
