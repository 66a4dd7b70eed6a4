"""Floats that carry a running bound on their rounding error."""

from __future__ import annotations

from fractions import Fraction
from typing import Any

import numpy as np
from scipy.special import digamma, gammaln

ROUNDING = 2.0**-53
UNDERFLOW = 1e-314  # far above the least float, so that the bound scales down to `Wide` numbers


class Number:
    """One that knows more than its float `value`, by which it is compared."""

    __slots__ = ("value",)
    __array_ufunc__ = None  # makes NumPy's operators defer to ours
    value: Any
    error: Any

    def __lt__(self, other: Any) -> Any:
        return self.value < parts(other)[0]

    def __le__(self, other: Any) -> Any:
        return self.value <= parts(other)[0]

    def __gt__(self, other: Any) -> Any:
        return self.value > parts(other)[0]

    def __ge__(self, other: Any) -> Any:
        return self.value >= parts(other)[0]

    def __eq__(self, other: object) -> Any:
        return self.value == parts(other)[0]

    def __ne__(self, other: object) -> Any:
        return self.value != parts(other)[0]


class Tracked(Number):
    """A float or an array of floats, with a first-order bound on its absolute error.

    >>> lost = (Tracked.exact(1e9) + 0.1) - 1e9
    >>> bool(abs(lost.value - 0.1) <= lost.error < 1e-6)
    True
    """

    __slots__ = ("error",)

    def __init__(self, value: Any, error: Any) -> None:
        self.value, self.error = value, error

    @staticmethod
    def exact(value: Any) -> Tracked:
        """A float as it is; a fraction with the error of its rounding."""
        if isinstance(value, Fraction):
            nearest = rounded(value)
            return _with_rounding(nearest, 0.0) if value.denominator > 1 else Tracked(nearest, 0.0)
        return value if isinstance(value, Tracked) else Tracked(np.float64(value), 0.0)

    def __add__(self, other: Any) -> Tracked:
        value, error = parts(other)
        return _sum(self.value + value, self.error + error)

    def __sub__(self, other: Any) -> Tracked:
        value, error = parts(other)
        return _sum(self.value - value, self.error + error)

    def __rsub__(self, other: Any) -> Tracked:
        return _sum(other - self.value, self.error)

    def __mul__(self, other: Any) -> Tracked:
        value, error = parts(other)
        spread = abs(value) * self.error
        if isinstance(other, Tracked):
            spread = spread + (abs(self.value) + self.error) * error
        return _with_rounding(self.value * value, spread)

    def __truediv__(self, other: Any) -> Tracked:
        value, error = parts(other)
        quotient = self.value / value
        return _with_rounding(quotient, (self.error + abs(quotient) * error) / abs(value))

    def __rtruediv__(self, other: Any) -> Tracked:
        return (Tracked.exact(other) if isinstance(other, Fraction) else Tracked(other, 0.0)) / self

    def __pow__(self, other: Any) -> Any:
        if not (isinstance(other, int) and 2 <= other <= 4):
            return _power(self, other)
        square = self * self
        return square if other == 2 else square * (self if other == 3 else square)

    def __rpow__(self, other: Any) -> Any:
        return _power(float(other), self)

    def __getitem__(self, index: Any) -> Tracked:
        return Tracked(self.value[index], self.error[index] if np.ndim(self.error) else self.error)

    def __neg__(self) -> Tracked:
        return Tracked(-self.value, self.error)

    __radd__ = __add__
    __rmul__ = __mul__


def rounded(number: Any) -> Any:
    """The nearest float, which for a huge fraction is infinite."""
    try:
        return np.float64(number)
    except OverflowError:
        return np.float64(np.inf if number > 0 else -np.inf)


def joined(arrays: list[Any]) -> Any:
    """Concatenate arrays that are all plain, or all tracked."""
    if len(arrays) == 1 or not isinstance(arrays[0], Tracked):
        return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)
    return Tracked(*(np.concatenate(each) for each in zip(*map(parts, arrays), strict=True)))


def parts(number: Any) -> tuple[Any, Any]:
    """The value and the error bound; a plain number is exact."""
    return (number.value, number.error) if isinstance(number, Number) else (number, 0.0)


def _sum(value: Any, error: Any) -> Tracked:
    """Which cannot underflow."""
    return Tracked(value, error + ROUNDING * abs(value))


def _with_rounding(value: Any, error: Any) -> Tracked:
    return Tracked(value, error + (ROUNDING * abs(value) + UNDERFLOW))


def _where(condition: Any, first: Any, second: Any) -> Tracked:
    pairs = zip(parts(first), parts(second), strict=True)
    return Tracked(*(np.where(condition, a, b) for a, b in pairs))


def track(function: Any) -> Any:
    """Make a function of floats carry errors, by measuring its slope in each argument."""
    if not callable(function):
        return _with_rounding(function, 0.0)
    if (itself := getattr(function, "__wrapped__", function)) is np.where or function is np.where:
        return _where

    floor = 1e-19 * (itself is digamma or itself is gammaln)  # near a zero, for `Wide` numbers

    def tracked(*args: Any) -> Tracked:
        point = [parts(arg)[0] for arg in args]
        value, error = function(*point), floor
        if itself is np.sign or itself is np.floor:
            return Tracked(value, 0.0)
        for i, arg in enumerate(args):
            if isinstance(arg, Tracked) and not (type(arg.error) is float and arg.error == 0):
                step = arg.error + (1e-11 * abs(arg.value) + UNDERFLOW)
                moved = function(*point[:i], arg.value + step, *point[i + 1 :])
                error = error + abs(moved - value) * (arg.error / step)
        return _with_rounding(value, error)

    return tracked


_power = track(np.power)
