"""A sample of arrays, and its means, summed in blocks."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from ..arithmetic import Values
from ..blocks import BLOCK, in_blocks
from ..errors import DataError
from ..inputs import Places
from ..sample import Sample
from .linear import Outer, times

Term = Callable[[Any], Any]
WIDEST = 1e140  # of a spread, and its inverse is the least, so that floats hold the square


class Rows:
    """`x` has the shape (N, rows, columns). The mean of no observations is 0.

    There are `size` observations, whose weights add up to `total`.
    """

    def __init__(self, x: Any, weights: Any = None, places: Places | None = None) -> None:
        self.x, self.size, self.weights, self.places = x, len(x), weights, places or Places()
        self.total = len(x) if weights is None else weights.sum()
        rows, columns = x.shape[1:]
        # A block of vectors is long enough to repay the factorisations that it repeats.
        self.step = max(BLOCK // (rows * columns), 4 * rows if columns == 1 else 1)

    def some(self, count: int) -> Rows:
        """A seeded choice of at most so many observations, as a copy."""
        rows = np.arange(self.size)
        if self.size > count:
            rows = np.sort(np.random.default_rng(0).choice(self.size, count, False))
        return Rows(self.x[rows], None if self.weights is None else self.weights[rows])

    def holding(self, x: Any) -> Rows:
        """Other values for the same observations."""
        return Rows(x, self.weights, self.places)

    def among(self, data: Any) -> Sample:
        """The same observations in the caller's data, with the shape that they have there."""
        kept = data if self.places.kept is None else data[self.places.kept]
        return Sample(kept, self.weights, places=self.places)

    def each(self, work: Callable[[Any], Any]) -> list[Any]:
        """The result for each block; an empty sample is one block."""
        return self._weighted(lambda x, _: work(x))

    def _weighted(self, work: Callable[[Any, Any], Any]) -> list[Any]:
        def one(block: slice) -> Any:
            return work(self.x[block], None if self.weights is None else self.weights[block, None])

        return in_blocks(one, max(self.size, 1), self.step, self.x.size)

    def _averaged(self, sums: Any) -> Any:
        return np.sum(sums, axis=0) / (self.total or 1)

    def means(self, terms: Callable[[Any], Values]) -> Values:
        """The mean of each of several terms. That of a number is 1×1."""
        blocks = self._weighted(lambda x, w: {n: _summed(term, w) for n, term in terms(x).items()})
        return {name: self._averaged([each[name] for each in blocks]) for name in blocks[0]}

    def mean(self, term: Term) -> Any:
        return self.means(lambda x: {"": term(x)})[""]

    def mean_and_covariance(self, term: Term) -> tuple[Any, Any]:
        """Both over N, from sums about a point near the mean."""
        return self._centred(term, lambda d: d.T @ d, lambda m: m * m.T)

    def mean_and_variance(self, term: Term) -> tuple[Any, Any]:
        return self._centred(term, lambda d: np.einsum("ki,ki->i", d, d)[:, None], np.square)

    def _centred(self, term: Term, squares: Term, square: Term) -> tuple[Any, Any]:
        # This is one pass with nothing between, and NumPy's BLAS lets the blocks' threads run.
        probe = term(self.x[:: self.size // 32 + 1])[:, :, 0]
        origin = probe[0] + (probe - probe[0]).mean(0) if self.size else probe.sum(0)
        widths = np.abs(probe - origin).max(0, initial=0)
        if ((widths > WIDEST) & (widths < np.inf) | (widths < 1 / WIDEST) & (widths > 0)).any():
            raise DataError(
                "No float can hold the square of the data's spread. Change their units."
            )
        for _ in range(2):
            # NumPy subtracts one long row several times faster than many short ones.
            tiled, ones = np.tile(origin, rows := min(self.step, self.size)), np.ones((rows, 1))

            def sums(x: Any, w: Any, tiled: Any = tiled, ones: Any = ones) -> tuple[Any, Any]:
                d = (term(x).ravel() - tiled[: len(x) * probe.shape[1]]).reshape(-1, probe.shape[1])
                if w is None:
                    return d.T @ ones[: len(d)], squares(d)
                return d.T @ w, squares(d * np.sqrt(w))

            shift, spread = map(self._averaged, zip(*self._weighted(sums), strict=True))
            origin, spread = origin + shift[:, 0], spread - square(shift)
            if not (
                shift[:, 0] ** 2 > (spread.diagonal() if spread.shape[1] > 1 else spread[:, 0])
            ).any():
                break
        return origin[:, None], spread


def _summed(term: Any, weights: Any) -> Any:
    if isinstance(term, Outer):
        right = term.right[:, :, 0]
        return times(term.left[:, :, 0].T, right if weights is None else right * weights)
    count, rows, columns = term.shape
    weights = np.ones((count, 1)) if weights is None else weights
    return times(term.reshape(count, rows * columns).T, weights).reshape(rows, columns)
