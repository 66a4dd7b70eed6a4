"""Arithmetics for one set of formulas: float64, float64 with error bounds, and mpmath.

A generated function names `log`, `gammaln` and the rest as globals. `Arithmetic.bind` gives a copy
of it whose globals are those of another arithmetic, so each formula is written once.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from types import FunctionType
from typing import Any

import mpmath
import numpy as np

from . import special
from .tracked import Tracked, rounded, track

Values = dict[str, Any]
Formula = Callable[..., Any]


@dataclass(frozen=True, eq=False)
class Arithmetic:
    """A kind of number: `number` converts a float, and `names` holds its functions."""

    number: Callable[[Any], Any]
    names: Mapping[str, Any]
    context: Any = None

    def __reduce__(self) -> Any:
        if self.context:
            return precise, (self.context.dps,)
        return "TRACKED" if self is TRACKED else "FLOAT"

    def bind(self, formula: Formula) -> Formula:
        return formula if self is FLOAT else _rebound(self, formula)

    def call(self, formula: Formula, values: Mapping[str, Any]) -> Any:
        """Call a formula with those of the values that it names."""
        return self.bind(formula)(*[values[name] for name in arguments(formula)])

    def array(self, values: Any) -> Any:
        if self.context is None:
            return np.array(values, dtype=float)
        return np.frompyfunc(self.number, 1, 1)(np.array(values, dtype=object))

    def each(self, name: str, values: Any) -> Any:
        """Apply the named function to every element of an array."""
        function = self.names[name]
        return (function if self.context is None else np.frompyfunc(function, 1, 1))(values)

    def eigh(self, matrices: Any) -> tuple[Any, Any]:
        """The eigenvalues and eigenvectors of a stack of symmetric matrices."""
        if matrices.shape[-1] == 1:
            return matrices[:, 0], np.ones_like(matrices)
        if self.context is None and matrices.shape[-1] == 2 and len(matrices) > 50:
            return _eigh_by_rotation(matrices[:, 0, 0], matrices[:, 1, 0], matrices[:, 1, 1])
        if self.context is None:
            spectrum, axes = np.linalg.eigh(matrices)
            return np.asfortranarray(spectrum), np.asfortranarray(axes)
        pairs = [self.context.eigsy(self.context.matrix(each.tolist())) for each in matrices]
        return self.array([list(e) for e, _ in pairs]), self.array([q.tolist() for _, q in pairs])


def _eigh_by_rotation(a: Any, b: Any, c: Any) -> tuple[Any, Any]:
    """Of many matrices [[a, b], [b, c]], on which LAPACK would spend its time being called."""
    half, middle = (a - c) / 2, (a + c) / 2
    size = np.maximum(np.abs(half), np.abs(b)) + 1e-300
    radius = size * np.sqrt(np.square(half / size) + np.square(b / size))
    tangent = b / (radius + np.abs(half) + 1e-300)
    near = 1 / np.sqrt(1 + tangent * tangent)
    cos, sin = np.where(half > 0, near, near * tangent), np.where(half > 0, near * tangent, near)
    return np.array([middle - radius, middle + radius]).T, np.array([[-sin, cos], [cos, sin]]).T


def arguments(formula: Formula) -> tuple[str, ...]:
    return formula.__code__.co_varnames[: formula.__code__.co_argcount]


def finite(values: Any) -> Any:
    """Like `numpy.isfinite`, for mpmath's numbers too."""
    return np.abs(values) < np.inf


@lru_cache(maxsize=256)
def _rebound(arithmetic: Arithmetic, formula: Formula) -> Formula:
    return FunctionType(formula.__code__, {**formula.__globals__, **arithmetic.names})


FLOAT = Arithmetic(rounded, {name: getattr(special, name) for name in special.__all__})
TRACKED = Arithmetic(Tracked.exact, {name: track(item) for name, item in FLOAT.names.items()})


def precise(digits: int) -> Arithmetic:
    """Real arithmetic of this many digits in a private context, with NaN for what is undefined."""
    return _precise(digits, threading.get_ident())


@lru_cache(maxsize=16)
def _precise(digits: int, _thread: int) -> Arithmetic:
    # mpmath's functions raise their context's precision while they run, so threads share none.
    c = mpmath.mp.clone()
    c.dps = digits

    def total(function: Formula) -> Formula:
        def real_or_nan(*args: Any) -> Any:
            try:
                result = function(*args)
            except (ArithmeticError, ValueError, mpmath.libmp.NoConvergence):
                return c.nan
            if isinstance(result, c.mpc):  # an asymptotic series may leave an imaginary crumb
                return result.real if abs(result.imag) <= c.eps * abs(result.real) else c.nan
            return result

        return real_or_nan

    def tame(z: Any) -> Any:
        # The exponent of exp(exp(1e9)) would itself fill the memory.
        return z * c.inf if abs(z) > 1e40 else z

    def log_ndtr(z: Any) -> Any:
        tail = c.erfc(abs(z) / c.sqrt(2)) / 2
        return c.log1p(-tail) if z > 0 else c.log(tail)

    # The class is this context's own, so no other mpmath number changes.
    for operator in ("__truediv__", "__rtruediv__", "__pow__", "__rpow__"):
        setattr(c.mpf, operator, total(getattr(c.mpf, operator)))
    twins: dict[str, Formula] = {
        "absolute": abs,
        "exp": lambda z: c.exp(tame(z)),
        "expit": lambda z: 1 / (1 + c.exp(-tame(z))),
        "expm1": lambda z: c.expm1(tame(z)),
        "expm1_over": special.in_context(c, "expm1_over"),
        "gammainc": lambda a, z: c.gammainc(a, 0, z, regularized=True),
        "gammaincc": lambda a, z: c.gammainc(a, z, regularized=True),
        "gammaln": lambda z: c.re(c.loggamma(z)),
        "ive": lambda order, z: c.besseli(order, z) * c.exp(-abs(z)),
        "kve": lambda order, z: special.besselk(c, order, z) * c.exp(z),
        "log1mexp": lambda z: c.log(-c.expm1(z)) if z > -1 else c.log1p(-c.exp(tame(z))),
        "log1p_over": special.in_context(c, "log1p_over"),
        "log_ndtr": log_ndtr,
        "logaddexp": lambda a, b: max(a, b) + c.log1p(c.exp(-abs(tame(a - b)))),
        "maximum": lambda a, b: c.convert(max(a, b)),
        "minimum": lambda a, b: c.convert(min(a, b)),
        "nonzero": special.nonzero,
        "partial": lambda name, orders, *point: special.differentiate(c, name, orders, *point),
        "ratio": c.fdiv,
        "where": lambda condition, a, b: c.convert(a if condition else b),
        "xlog1py": lambda a, b: a * c.log1p(b) if a else c.zero,
        "xlogy": lambda a, b: a * c.log(b) if a else c.zero,
    }
    names = {"nan": c.nan, "pi": +c.pi, "euler_gamma": +c.euler}
    for name in set(special.__all__) - set(names):
        names[name] = total(twins.get(name) or getattr(c, name.replace("arc", "a")))
    for name in ("gammaln", "ive", "kve"):  # a normalising constant comes up again for every point
        names[name] = lru_cache(maxsize=8)(names[name])
    return Arithmetic(c.convert, names, c)
