"""Floats that carry a running bound on their rounding error."""

from __future__ import annotations

from typing import Any

import numpy as np

ROUNDING = 2.0**-53
UNDERFLOW = 1e-322


class Tracked:
    """A float or an array of floats, with a first-order bound on its absolute error.

    >>> lost = (Tracked.exact(1e9) + 0.1) - 1e9
    >>> bool(abs(lost.value - 0.1) <= lost.error < 1e-6)
    True
    """

    __slots__ = ("error", "value")
    __array_ufunc__ = None  # makes NumPy's operators defer to ours

    def __init__(self, value: Any, error: Any) -> None:
        self.value, self.error = value, error

    @staticmethod
    def exact(value: Any) -> Tracked:
        return value if isinstance(value, Tracked) else Tracked(np.float64(value), 0.0)

    def __add__(self, other: Any) -> Tracked:
        value, error = parts(other)
        return _rounded(self.value + value, self.error + error)

    def __sub__(self, other: Any) -> Tracked:
        value, error = parts(other)
        return _rounded(self.value - value, self.error + error)

    def __rsub__(self, other: Any) -> Tracked:
        return _rounded(other - self.value, self.error)

    def __mul__(self, other: Any) -> Tracked:
        value, error = parts(other)
        spread = (abs(self.value) + self.error) * error + abs(value) * self.error
        return _rounded(self.value * value, spread)

    def __truediv__(self, other: Any) -> Tracked:
        value, error = parts(other)
        quotient = self.value / value
        return _rounded(quotient, (self.error + abs(quotient) * error) / abs(value))

    def __rtruediv__(self, other: Any) -> Tracked:
        return Tracked.exact(other) / self

    def __pow__(self, other: Any) -> Any:
        return self * self if isinstance(other, int) and other == 2 else _power(self, other)

    def __rpow__(self, other: Any) -> Any:
        return _power(float(other), self)

    def __neg__(self) -> Tracked:
        return Tracked(-self.value, self.error)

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

    __radd__ = __add__
    __rmul__ = __mul__


def parts(number: Any) -> tuple[Any, Any]:
    """The value and the error bound; a plain number is exact."""
    return (number.value, number.error) if isinstance(number, Tracked) else (number, 0.0)


def _rounded(value: Any, error: Any) -> Tracked:
    return Tracked(value, error + (ROUNDING * abs(value) + UNDERFLOW))


def _where(condition: Any, first: Any, second: Any) -> Tracked:
    pairs = zip(parts(first), parts(second), strict=True)
    return Tracked(*(np.where(condition, a, b) for a, b in pairs))


def track(function: Any) -> Any:
    """Make a function of floats carry errors, by measuring its slope in each argument."""
    if not callable(function):
        return _rounded(function, 0.0)
    if function is np.where:
        return _where

    def tracked(*args: Any) -> Tracked:
        point = [parts(arg)[0] for arg in args]
        value, error = function(*point), 0.0
        if function is np.sign or function is np.floor:
            return Tracked(value, 0.0)
        for i, arg in enumerate(args):
            if isinstance(arg, Tracked) and not (type(arg.error) is float and arg.error == 0):
                step = arg.error + (1e-11 * abs(arg.value) + UNDERFLOW)
                moved = function(*point[:i], arg.value + step, *point[i + 1 :])
                error = error + abs(moved - value) * (arg.error / step)
        return _rounded(value, error)

    return tracked


_power = track(np.power)
