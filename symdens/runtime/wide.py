"""Numbers of about 28 digits, as the sum of two floats, for whole arrays at once.

They serve where floats lose some digits to cancellation. What overflows comes out as NaN.
"""

from __future__ import annotations

from collections.abc import Callable
from fractions import Fraction
from functools import cache, partial
from math import factorial
from typing import Any

import mpmath
import numpy as np

from .arithmetic import FLOAT, Arithmetic, precise
from .special import nonzero
from .tracked import Number, rounded

MOST = 1000  # numbers in a row that mpmath is asked for; more come out as NaN
CELLS = 4096  # of the table of exp, in one doubling
STIRLING = 24  # from where ten terms of his series suffice


class Wide(Number):
    """`value` is the nearest float, and `rest` what that leaves out.

    >>> float(((Wide.of(1e9) + 0.1) - 1e9).value)
    0.1
    """

    __slots__ = ("rest",)
    error = 0.0

    def __init__(self, value: Any, rest: Any) -> None:
        self.value, self.rest = value, rest

    @staticmethod
    def of(number: Any) -> Wide:
        if isinstance(number, Wide):
            return number
        if isinstance(number, Fraction):
            value = rounded(number)
            return Wide(value, rounded(number - Fraction(value)) if np.isfinite(value) else np.nan)
        value = np.float64(number)
        return Wide(value, value * 0)

    def __add__(self, other: Any) -> Any:
        other = Wide.of(other)
        total = self.value + other.value
        part = total - self.value
        lost = (self.value - (total - part)) + (other.value - part)
        return _gathered(total, lost + (self.rest + other.rest))

    def __neg__(self) -> Wide:
        return Wide(-self.value, -self.rest)

    def __sub__(self, other: Any) -> Any:
        return self + -Wide.of(other)

    def __rsub__(self, other: Any) -> Any:
        return -self + other

    def __mul__(self, other: Any) -> Any:
        other = Wide.of(other)
        product, lost = _product(self.value, other.value)
        return _gathered(product, lost + (self.value * other.rest + self.rest * other.value))

    def __truediv__(self, other: Any) -> Any:
        other = Wide.of(other)
        product, lost = _product(quotient := self.value / other.value, other.value)
        left = (self.value - product) - lost + (self.rest - quotient * other.rest)
        return _gathered(quotient, left / other.value)

    def __rtruediv__(self, other: Any) -> Any:
        return Wide.of(other) / self

    def __pow__(self, other: Any) -> Any:
        if not (isinstance(other, int) and 0 < other < 64):
            power = _exp(_log(self) * other)
            return _where((self == 0) & (other > 0), 0, power)
        root = self if other < 4 else self ** (other // 2)
        return self if other == 1 else root * root * self if other % 2 else root * root

    def __rpow__(self, other: Any) -> Any:
        return Wide.of(other) ** self

    def __getitem__(self, index: Any) -> Wide:
        return Wide(self.value[index], self.rest[index])

    __radd__ = __add__
    __rmul__ = __mul__

    def scaled(self, exponent: Any) -> Wide:
        return Wide(np.ldexp(self.value, exponent), np.ldexp(self.rest, exponent))

    def sum(self) -> Any:
        """Along the last axis. The leading bits are cut off at one place, so they add exactly."""
        top = np.abs(self.value).max(-1, keepdims=True) * (4 * self.value.shape[-1])
        leading = (self.value + top) - top
        return Wide.of(leading.sum(-1)) + ((self.value - leading) + self.rest).sum(-1)

    def sum_of_logs(self) -> Any:
        """Along the last axis, with one logarithm for a product of up to 256."""
        exponents = np.frexp(self.value)[1]
        z, count = _where(self > 0, self.scaled(-exponents), np.nan), self.value.shape[-1]
        folds = min((count - 1).bit_length(), 8)
        filler = np.zeros((*self.value.shape[:-1], -count % 2**folds))
        z = Wide(np.append(z.value, filler + 1, -1), np.append(z.rest, filler, -1))
        for _ in range(folds):
            z = z[..., : (half := z.value.shape[-1] // 2)] * z[..., half:]
        return _constant("ln2") * exponents.sum(-1) + _log(z).sum()


def _gathered(value: Any, rest: Any) -> Wide:
    total = value + rest
    return Wide(total, rest - (total - value))


def _product(a: Any, b: Any) -> tuple[Any, Any]:
    """Dekker's: halves of 26 bits multiply exactly."""
    a1, b1 = a * 134217729.0, b * 134217729.0
    a1, b1, product = a1 - (a1 - a), b1 - (b1 - b), a * b
    a2, b2 = a - a1, b - b1
    return product, (a1 * b1 - product) + a1 * b2 + a2 * b1 + a2 * b2


def _where(condition: Any, a: Any, b: Any) -> Wide:
    a, b = Wide.of(a), Wide.of(b)
    if isinstance(condition, bool | np.bool_) and np.shape(a.value) == np.shape(b.value):
        return a if condition else b  # type: ignore[no-any-return]
    return Wide(np.where(condition, a.value, b.value)[()], np.where(condition, a.rest, b.rest)[()])


def _from_mpmath(number: Any) -> Wide:
    value = np.float64(number)
    return Wide(value, np.float64(number - value))


@cache
def _constant(name: str) -> Wide:
    c = precise(40).context
    return _from_mpmath(c.log(2 * c.pi) / 2 if name == "ln_sqrt2pi" else +getattr(c, name))


@cache
def _powers_of_two() -> Wide:
    """2^(k/CELLS)."""
    c, table = precise(40).context, Wide.of(np.ones(CELLS))
    for bit in 2 ** np.arange(CELLS.bit_length() - 1):
        factor = _from_mpmath(c.power(2, int(bit) / CELLS))
        table = table * _where(np.arange(CELLS) & bit, factor, 1)
    return table


def _exp_in_parts(z: Wide) -> tuple[Wide, Wide]:
    """A power of two a, and a small b, such that exp(z) = a·(1 + b)."""
    z = _where(z < -800, -800, _where(z < 800, z, np.nan))
    cell = _constant("ln2") / CELLS
    k = np.rint(np.fmin(z.value, 800) / cell.value)
    r = z - cell * k
    tail = r.value * r.value * (1 / 24 + r.value * (1 / 120 + r.value / 720))
    doublings, place = np.divmod(k.astype(np.int32), CELLS)
    return _powers_of_two()[place].scaled(doublings), r + r * r * (r / 6 + 0.5 + tail)


def _exp(z: Wide) -> Any:
    power, small = _exp_in_parts(z)
    return power + power * small


def _expm1(z: Wide) -> Any:
    power, small = _exp_in_parts(z)
    return power - 1 + power * small


def _log(z: Wide, less_one: Wide | None = None) -> Any:
    """One Newton step from the float's, after the power of two is taken out."""
    doublings = np.frexp(z.value * 2**0.5)[1] - 1
    u = z.scaled(-doublings) - 1
    u = u if less_one is None else _where(doublings == 0, less_one, u)
    back = _expm1(Wide.of(-(first := np.log1p(u.value))))
    return _constant("ln2") * doublings + (u + back + u * back + first)


def _log1p(u: Wide) -> Any:
    return _log(u + 1, u)


def _sqrt(z: Wide) -> Any:
    root = Wide.of(np.sqrt(z.value))
    return root + (z - root * root).value / (2 * nonzero(root.value))


@cache
def _stirling(order: int) -> list[Wide]:
    bernoulli = {j: Fraction(*map(int, mpmath.bernfrac(j))) for j in range(20, 0, -2)}
    return [Wide.of(b * factorial(j + order - 1) / factorial(j)) for j, b in bernoulli.items()]


def _polygamma(order: int, z: Wide) -> Any:
    """From −1, for ln Γ. Stirling's series, after some steps of the recurrence."""
    z, recurrence = _where(z > 0, z, np.nan), Wide.of(0)
    if (z < STIRLING).any():
        steps, z = z[..., None] + np.arange(STIRLING), z + STIRLING
        recurrence = -steps.sum_of_logs() if order < 0 else (1 / steps ** (order + 1)).sum()
    square, weights = 1 / (z * z), _stirling(order)
    series = square * np.polyval([each.value for each in weights[:-3]], square.value)
    for weight in weights[-3:]:
        series = (series + weight) * square
    if order < 0:
        return (z - 0.5) * _log(z) - z + _constant("ln_sqrt2pi") + series * z + recurrence
    series = series + factorial(order) / (2 * z)
    series = (series + factorial(order - 1)) / z**order if order else series - _log(z)
    return (series + factorial(order) * recurrence) * (-1) ** (order + 1)


def _maximum(a: Wide, b: Wide) -> Wide:
    return _where((gap := a - b) < 0, b, _where(gap >= 0, a, np.nan))


_FORMULAS: dict[str, Callable[..., Wide]] = {
    "absolute": lambda z: z * np.sign(z.value),
    "digamma": partial(_polygamma, 0),
    "exp": _exp,
    "expit": lambda z: 1 / (1 + _exp(-z)),
    "expm1": _expm1,
    "gammaln": partial(_polygamma, -1),
    "log": _log,
    "log1mexp": lambda z: _where(z > -1, _log(-_expm1(z)), _log1p(-_exp(z))),
    "log1p": _log1p,
    "logaddexp": lambda a, b: _maximum(a, b) + _log1p(_exp(-_maximum(a - b, b - a))),
    "maximum": _maximum,
    "minimum": lambda a, b: -_maximum(-a, -b),
    "polygamma": lambda order, z: _polygamma(int(order.value), z),
    "sign": lambda z: Wide.of(np.sign(z.value)),
    "sqrt": _sqrt,
}


def _function(name: str, *given: Any) -> Wide:
    """By its formula; or if it has none, one number at a time in mpmath."""
    args = [Wide.of(each) for each in given]
    if name in _FORMULAS:
        return _FORMULAS[name](*args)
    halves = np.broadcast_arrays(*(half for each in args for half in (each.value, each.rest)))
    value, rest = (np.full(halves[0].shape, np.nan) for _ in range(2))
    arithmetic = precise(40)
    for i in np.ndindex(value.shape) if value.shape[-1:] <= (MOST,) else ():
        pairs = zip(halves[::2], halves[1::2], strict=True)
        exact = arithmetic.names[name](*(arithmetic.number(a[i]) + b[i] for a, b in pairs))
        value[i] = exact
        rest[i] = exact - value[i]
    return Wide(value[()], rest[()])


WIDE = Arithmetic(
    Wide.of,
    {name: partial(_function, name) for name in FLOAT.names}
    | {
        "nan": np.nan,
        "pi": _constant("pi"),
        "euler_gamma": _constant("euler"),
        "nonzero": nonzero,
        "partial": lambda *_: np.nan,
        "ratio": lambda top, bottom: Wide.of(Fraction(top, bottom)),
        "where": _where,
    },
)
