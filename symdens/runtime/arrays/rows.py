"""A sample of arrays, and its means, summed in blocks."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from ..arithmetic import Values
from ..blocks import BLOCK, in_blocks
from ..errors import DataError
from .linear import Outer, times

Term = Callable[[Any], Any]
WIDEST = 1e140  # of a spread, and its inverse is the least, so that floats hold the square


class Rows:
    """`x` has the shape (N, rows, columns). The mean of no observations is 0."""

    def __init__(self, x: Any) -> None:
        self.x, self.size = x, len(x)
        rows, columns = x.shape[1:]
        # A block of vectors is long enough to repay the factorisations that it repeats.
        self.step = max(BLOCK // (rows * columns), 4 * rows if columns == 1 else 1)

    def some(self, count: int) -> Rows:
        """A seeded choice of at most so many observations, as a copy."""
        if self.size <= count:
            return Rows(self.x.copy())
        return Rows(self.x[np.sort(np.random.default_rng(0).choice(self.size, count, False))])

    def each(self, work: Callable[[Any], Any]) -> list[Any]:
        """The result for each block; an empty sample is one block."""
        return in_blocks(
            lambda block: work(self.x[block]), max(self.size, 1), self.step, self.x.size
        )

    def _averaged(self, sums: Any) -> Any:
        return np.sum(sums, axis=0) / max(self.size, 1)

    def means(self, terms: Callable[[Any], Values]) -> Values:
        """The mean of each of several terms. That of a number is 1×1."""
        blocks = self.each(lambda x: {name: _summed(term) for name, term in terms(x).items()})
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

            def sums(x: Any, tiled: Any = tiled, ones: Any = ones) -> tuple[Any, Any]:
                d = (term(x).ravel() - tiled[: len(x) * probe.shape[1]]).reshape(-1, probe.shape[1])
                return d.T @ ones[: len(d)], squares(d)

            shift, spread = map(self._averaged, zip(*self.each(sums), strict=True))
            origin, spread = origin + shift[:, 0], spread - square(shift)
            if not (
                shift[:, 0] ** 2 > (spread.diagonal() if spread.shape[1] > 1 else spread[:, 0])
            ).any():
                break
        return origin[:, None], spread


def _summed(term: Any) -> Any:
    if isinstance(term, Outer):
        return times(term.left[:, :, 0].T, term.right[:, :, 0])
    count, rows, columns = term.shape
    return times(term.reshape(count, rows * columns).T, np.ones((count, 1))).reshape(rows, columns)
