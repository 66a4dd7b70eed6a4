"""Coordinates about a point, in which every step stays inside the domain and has a natural size."""

from __future__ import annotations

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any

import numpy as np
from scipy.linalg import eigh, helmert

from ..arithmetic import FLOAT
from ..coordinates import bounded, unbounded
from ..interval import Interval
from .linear import cholesky, gram, length, times
from .space import Space

GRAIN = 4e-15


class Chart(ABC):
    """`value` is at the origin of `size` coordinates."""

    value: Any
    size: int

    @property
    def grain(self) -> float:
        """A step that changes the last digits of the value, and no more."""
        return GRAIN

    @abstractmethod
    def moved(self, step: Any) -> Chart:
        """The chart about that point, with its axes carried along."""

    @abstractmethod
    def pulled(self, gradient: Any) -> Any:
        """A gradient by the value, as one by the coordinates."""

    @abstractmethod
    def pushed(self, step: Any) -> Any:
        """The rate at which the value changes along a step."""


def chart(space: Space, value: Any) -> Chart:
    if space.definite:
        return Cone(cholesky(value))
    if space.total is not None:
        return _Simplex(value)
    if space.free:
        return Flat(value, np.fmax(np.abs(np.ravel(value)), 1))
    return _Box(space.interval, value)


class Cone(Chart):
    """F·exp(A)·Fᵀ for a symmetric A, where the value is F·Fᵀ."""

    def __init__(self, frame: Any) -> None:
        self.frame, self.value, rows = frame, gram(frame.T), len(frame)
        self.upper, self.size = ~np.tri(rows, k=-1, dtype=bool), rows * (rows + 1) // 2
        self.lengths = np.where(np.eye(rows), 1, np.sqrt(2))[self.upper]

    def _symmetric(self, step: Any) -> Any:
        matrix = np.zeros(self.frame.shape)
        matrix[self.upper] = matrix.T[self.upper] = step / self.lengths
        return matrix

    def moved(self, step: Any) -> Chart:
        half = self._symmetric(step) / 2
        if length(step) < 1e-3:
            return Cone(self.frame + times(self.frame, half + gram(half) / 2))
        rates, axes = eigh(half, driver="evd", check_finite=False)
        return Cone(times(self.frame, gram((axes * np.exp(rates / 2)).T)))

    def pulled(self, gradient: Any) -> Any:
        return times(self.frame.T, times(gradient, self.frame))[self.upper] * self.lengths

    def pushed(self, step: Any) -> Any:
        return times(self.frame, times(self._symmetric(step), self.frame.T))


class _Simplex(Chart):
    """Log-ratios among the entries that are not 0."""

    def __init__(self, value: Any) -> None:
        self.value, self.inner = value, value[:, 0] > 0
        self.size = int(self.inner.sum()) - 1

    @cached_property
    def axes(self) -> Any:
        axes = np.zeros((len(self.value), self.size))
        axes[self.inner] = helmert(self.size + 1).T
        return axes

    def moved(self, step: Any) -> Chart:
        weights = self.value * np.exp(times(self.axes, step))[:, None]
        return _Simplex(weights / weights.sum())

    def _along(self, rates: Any) -> Any:
        flows = np.where(self.value > 0, self.value * rates, 0)
        return flows - self.value * flows.sum()

    def pulled(self, gradient: Any) -> Any:
        return times(self._along(gradient)[:, 0], self.axes)

    def pushed(self, step: Any) -> Any:
        return self._along(times(self.axes, step)[:, None])


class Flat(Chart):
    """`axes` are the unit steps: the columns of a matrix, or a length for each entry."""

    def __init__(self, value: Any, axes: Any) -> None:
        self.value, self.axes, self.size = value, axes, np.size(value)

    @property
    def grain(self) -> float:
        lengths = self.axes.diagonal() if self.axes.ndim == 2 else self.axes
        return max(GRAIN, 4e-16 * float(np.abs(np.ravel(self.value) / lengths).max()))

    def moved(self, step: Any) -> Chart:
        return Flat(self.value + self.pushed(step), self.axes)

    def pulled(self, gradient: Any) -> Any:
        return (
            times(np.ravel(gradient), self.axes)
            if self.axes.ndim == 2
            else np.ravel(gradient) * self.axes
        )

    def pushed(self, step: Any) -> Any:
        change = times(self.axes, step) if self.axes.ndim == 2 else self.axes * step
        return change.reshape(np.shape(self.value))[()]


class _Box(Chart):
    """A logarithm or a logit of each entry that is not on an end."""

    def __init__(self, interval: Interval, value: Any) -> None:
        self.interval, self.value, entries = interval, value, np.ravel(value)
        self.inner = (entries > interval.lo) & (entries < interval.hi)
        self.size, self.u = int(self.inner.sum()), unbounded(interval, entries[self.inner], FLOAT)
        self.slopes = bounded(interval, self.u, FLOAT)[1]

    def _with(self, inner: Any, others: Any) -> Any:
        entries = np.ravel(others).copy()
        entries[self.inner] = inner
        return entries.reshape(np.shape(self.value))[()]

    def moved(self, step: Any) -> Chart:
        return _Box(
            self.interval, self._with(bounded(self.interval, self.u + step, FLOAT)[0], self.value)
        )

    def pulled(self, gradient: Any) -> Any:
        return np.ravel(gradient)[self.inner] * self.slopes

    def pushed(self, step: Any) -> Any:
        return self._with(self.slopes * step, 0 * self.value)
