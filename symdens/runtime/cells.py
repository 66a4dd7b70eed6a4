"""A costly function at very many points, from a polynomial on each of some hundred cells."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.polynomial import chebyshev

from .blocks import BLOCK, in_blocks
from .tails import Floats

MANY = 30_000  # points for which a table pays
_OCTAVES, _BITS, _DEGREE = 14, 5, 7  # halvings of the size, and 2⁵ cells in each
_CELLS = _OCTAVES << _BITS
_NODES = np.append(chebyshev.chebpts1(_DEGREE + 1), [-1, 0, 1])  # the last three are checks


class Cells:
    """For a monotone function of a size below 2^top, on each of two sides.

    The leading bits of a size name its cell, and the others its place there.
    """

    def __init__(
        self, function: Callable[[Floats, Any], Floats], top: int, relative: bool = False
    ) -> None:
        """A `relative` one keeps the digits of a function that falls to 0."""
        self.first = top - _OCTAVES + 1023 << _BITS
        octave, place = np.divmod(np.arange(2 * _CELLS) % _CELLS, 2**_BITS)
        sizes = np.ldexp(
            1 + (place + (_NODES[:, None] + 1) / 2) / 2**_BITS, octave + top - _OCTAVES
        )
        sides = np.broadcast_to(np.arange(2 * _CELLS) >= _CELLS, sizes.shape)
        values = function(sizes.ravel(), sides.ravel()).reshape(sizes.shape)
        basis, gaps = np.vander(_NODES, _DEGREE + 1), values - (middle := values[-2])
        powers = np.linalg.inv(basis[:-3]) @ gaps[:-3]
        error = np.abs(basis[-3:] @ powers - gaps[-3:]).max(0)
        powers[-1] += middle
        rise = np.abs(gaps[-1] - gaps[-3])
        fits = error <= 1e-13 * rise + 4 * np.spacing(np.abs(middle))
        fits &= rise <= 8 * values.min(0) if relative else True
        self.powers = np.pad(
            np.where(fits, powers, np.nan), ((0, 0), (0, 1)), constant_values=np.nan
        )

    def __call__(self, sizes: Floats, sides: Any) -> Floats:
        """NaN where no polynomial fits."""
        bits, free = sizes.view(np.int64), 52 - _BITS
        cell = (bits >> free) - self.first
        cell = np.where((cell < 0) | (cell >= _CELLS), -1, cell + _CELLS * sides)
        t, value = (bits & (1 << free) - 1) * 2.0 ** (1 - free) - 1, self.powers[0].take(cell)
        for degree in self.powers[1:]:
            value *= t
            value += degree.take(cell)
        return np.asarray(value)


def tabled(
    x: Floats, quick: Callable[[Floats], Floats], slow: Callable[[Floats], Floats]
) -> Floats:
    """By the `quick` way if there are many points, and by the `slow` one where that gives NaN."""
    if len(x) < MANY:
        return slow(x)
    found = _blockwise(quick, x)
    if len(hard := np.flatnonzero(np.isnan(found))):
        found[hard] = _blockwise(slow, x[hard])
    return found


def _blockwise(work: Callable[[Floats], Floats], x: Floats) -> Floats:
    return np.concatenate(in_blocks(lambda block: work(x[block]), len(x), BLOCK // 2))
