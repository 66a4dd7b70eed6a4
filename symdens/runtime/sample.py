"""The statistics layer: every mean over the data is taken here."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from .arithmetic import FLOAT, TRACKED, Arithmetic, Values
from .tracked import ROUNDING, Tracked, parts

BLOCK = 2**15  # floats per array, so that a formula's temporaries stay in the cache
PROBE = 48
Term = Callable[[Any], Any]


@dataclass(frozen=True)
class Log:
    """The term ln(argument). Its sum needs only one logarithm for a product of many values."""

    argument: Any


@dataclass(frozen=True)
class Square:
    """The term argument², summed without a temporary."""

    argument: Any


@dataclass(frozen=True, eq=False)
class Sample:
    """Observations with optional frequencies, seen as (points − shift) · scale.

    A small stand-in for a larger sample names that as its `whole`, and takes its order statistics
    from there.
    """

    points: Any
    weights: Any = None
    shift: float = 0.0
    scale: float = 1.0
    arithmetic: Arithmetic = FLOAT
    whole: Sample | None = None

    def seen(self, points: Any) -> Any:
        points = points - self.shift if self.shift else points
        return points * self.scale if self.scale != 1 else points

    @cached_property
    def size(self) -> Any:
        return len(self.points) if self.weights is None else self.weights.sum()

    @cached_property
    def min(self) -> Any:
        if self.whole:
            return self.arithmetic.number(self.seen(self.whole.min))
        return self.points.min()

    @cached_property
    def max(self) -> Any:
        if self.whole:
            return self.arithmetic.number(self.seen(self.whole.max))
        return self.points.max()

    @cached_property
    def middle(self) -> tuple[Any, ...]:
        """The two middle observations, which are one and the same when their number is odd."""
        if self.whole:
            return tuple(self.arithmetic.number(self.seen(x)) for x in self.whole.middle)
        if self.weights is None:
            ordered = np.partition(self.points, half := len(self.points) // 2)
            return ordered[half] if self.size % 2 else ordered[:half].max(), ordered[half]
        order = np.argsort(self.points)
        below, half = np.cumsum(self.weights[order]), self.size / 2
        return tuple(self.points[order[below.searchsorted(half, s)]] for s in ("left", "right"))

    def median(self, term: Term) -> Any:
        """The median of a monotone term."""
        low, high = self.middle
        return term(low) / 2 + term(high) / 2

    def mean(self, term: Term) -> Any:
        return self.means(lambda x: {"": term(x)})[""]

    def mean_and_variance(self, term: Term) -> tuple[Any, Any]:
        """Both from one pass, centred near the mean so that an offset costs no digits."""

        def about(centre: Any) -> tuple[Any, Any]:
            both = self.means(lambda x: {"1": (y := term(x) - centre), "2": Square(y)})
            return both["1"], both["2"] - both["1"] ** 2

        centre = parts(term(self.middle_of_probe))[0]
        offset, variance = about(centre)
        if offset**2 > 4 * variance:
            centre = centre + parts(offset)[0]
            offset, variance = about(centre)
        return centre + offset, variance

    def means(self, terms: Callable[[Any], Values], rows: int = 1) -> Values:
        """The mean of each named term; a term may have `rows` rows, one for each trial point."""
        sums: dict[str, list[Any]] = {}
        for x, weights in self._blocks(rows):
            for name, term in terms(x).items():
                sums.setdefault(name, []).append(self._sum(term, weights))
        return {
            name: (each[0] if len(each) == 1 else np.stack(each, -1).sum(-1)) / self.size
            for name, each in sums.items()
        }

    def _blocks(self, rows: int) -> Iterator[tuple[Any, Any]]:
        if self.arithmetic is TRACKED:
            yield Tracked.exact(self.seen(self.points)), self.weights
        elif self.arithmetic is not FLOAT:
            yield from zip(self.points, self.weights, strict=True)
        else:
            step = max(BLOCK // rows, 64)
            for start in range(0, len(self.points), step):
                block = slice(start, start + step)
                weights = None if self.weights is None else self.weights[block]
                yield self.seen(self.points[block]), weights

    def _sum(self, term: Any, weights: Any) -> Any:
        if isinstance(term, Log | Square):
            z = term.argument
            if weights is None and self.arithmetic is FLOAT and z.shape[-1] == BLOCK:
                if isinstance(term, Square):
                    return np.einsum("...i,...i", z, z)
                # Past 1e±19 a product of 16 could leave the floats on its way.
                if z.min() > 1e-19 and z.max() < 1e19:
                    return np.log(z.reshape(*z.shape[:-1], 16, -1).prod(-2)).sum(-1)
            if isinstance(term, Log) and isinstance(z, Tracked):
                z = z * 1  # the rounding of the product
            term = z * z if isinstance(term, Square) else self.arithmetic.names["log"](z)
        if self.arithmetic.context is not None:
            return term * weights
        if isinstance(term, Tracked):
            error = term.error + ROUNDING * abs(term.value)
            return Tracked(_total(term.value, weights), _total(error, weights))
        return _total(term, weights)

    @cached_property
    def probe(self) -> Sample:
        """A few of the points, on which to measure the rounding error of a term."""
        every = slice(None, None, len(self.points) // PROBE + 1)
        weights = None if self.weights is None else self.weights[every]
        view = {"points": self.points[every], "weights": weights, "whole": self.whole or self}
        return replace(self, arithmetic=TRACKED, **view)

    @cached_property
    def middle_of_probe(self) -> Any:
        points = np.sort(self.points[:: len(self.points) // PROBE + 1])
        middle = points[len(points) // 2]
        return middle if self.arithmetic.context else self.arithmetic.number(self.seen(middle))

    def in_units(self, shift: float, scale: float) -> Sample:
        return replace(self, shift=shift, scale=scale, whole=self)

    def thinned(self, size: int) -> Sample:
        """A sorted stand-in of about this size: quantiles of a larger, seeded subsample."""
        if len(self.points) <= size:
            return self
        points, weights = self.points, self.weights
        if weights is None:
            if len(points) > 8 * size:
                points = points[np.random.default_rng(0).integers(len(points), size=8 * size)]
            picks = np.sort(points)[((np.arange(size) + 0.5) * len(points) / size).astype(int)]
        else:
            order, levels = np.argsort(points), (np.arange(size) + 0.5) * self.size / size
            picks = points[order[np.cumsum(weights[order]).searchsorted(levels)]]
        return replace(self, points=picks, weights=None, whole=self.whole or self)

    def tallied(self) -> Sample:
        """The same sample as its distinct values and their counts."""
        if self.max - self.min < len(self.points):
            offsets = (self.points - self.min).astype(np.intp)
            if (offsets + self.min == self.points).all():
                counts = np.bincount(offsets)
                return Sample(np.flatnonzero(counts) + self.min, counts[counts > 0].astype(float))
        values, counts = np.unique(self.points, return_counts=True)
        return Sample(values, counts.astype(float))


def _total(term: Any, weights: Any) -> Any:
    return (term if weights is None else term * weights).sum(-1)
