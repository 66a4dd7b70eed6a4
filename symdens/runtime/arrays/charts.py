"""Coordinates about a point, in which every step stays inside the domain and has a natural size."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from scipy.linalg import helmert

from ..arithmetic import FLOAT
from ..coordinates import bounded, unbounded
from ..interval import Interval
from .linear import cholesky
from .space import Space


class Chart(ABC):
    """`value` is at the origin of `size` coordinates."""

    value: Any
    size: int

    @abstractmethod
    def moved(self, step: Any) -> Chart:
        """The chart about that point, with its axes carried along."""

    @abstractmethod
    def pulled(self, gradient: Any) -> Any:
        """A gradient by the value, as one by the coordinates."""

    @abstractmethod
    def pushed(self, step: Any) -> Any:
        """The rate at which the value changes along a step."""


def chart(space: Space, value: Any, axes: Any = None) -> Chart:
    """`axes` are the unit steps of an unbounded value: a matrix, or a length for each entry."""
    if space.definite:
        return Cone(cholesky(value))
    if space.total is not None:
        return _Simplex(value)
    if space.free:
        return _Flat(value, np.fmax(np.abs(np.ravel(value)), 1) if axes is None else axes)
    return _Box(space.interval, value)


class Cone(Chart):
    """F·exp(A)·Fᵀ for a symmetric A, where the value is F·Fᵀ."""

    def __init__(self, frame: Any) -> None:
        self.frame, self.value, rows = frame, frame @ frame.T, len(frame)
        self.upper, self.size = ~np.tri(rows, k=-1, dtype=bool), rows * (rows + 1) // 2
        self.lengths = np.where(np.eye(rows), 1, np.sqrt(2))[self.upper]

    def _symmetric(self, step: Any) -> Any:
        matrix = np.zeros(self.frame.shape)
        matrix[self.upper] = matrix.T[self.upper] = step / self.lengths
        return matrix

    def moved(self, step: Any) -> Chart:
        half = self._symmetric(step) / 2
        if np.linalg.norm(step) < 1e-3:
            return Cone(self.frame + self.frame @ (half + half @ half / 2))
        rates, axes = np.linalg.eigh(half)
        return Cone(self.frame @ (axes * np.exp(rates)) @ axes.T)

    def pulled(self, gradient: Any) -> Any:
        return (self.frame.T @ gradient @ self.frame)[self.upper] * self.lengths

    def pushed(self, step: Any) -> Any:
        return self.frame @ self._symmetric(step) @ self.frame.T


class _Simplex(Chart):
    """Log-ratios among the entries that are not 0."""

    def __init__(self, value: Any) -> None:
        self.value, self.inner = value, value[:, 0] > 0
        self.size = int(self.inner.sum()) - 1
        self.axes = np.zeros((len(value), self.size))
        self.axes[self.inner] = helmert(self.size + 1).T

    def moved(self, step: Any) -> Chart:
        weights = self.value * np.exp(self.axes @ step)[:, None]
        return _Simplex(weights / weights.sum())

    def _along(self, rates: Any) -> Any:
        flows = np.where(self.value > 0, self.value * rates, 0)
        return flows - self.value * flows.sum()

    def pulled(self, gradient: Any) -> Any:
        return self._along(gradient)[:, 0] @ self.axes

    def pushed(self, step: Any) -> Any:
        return self._along((self.axes @ step)[:, None])


class _Flat(Chart):
    def __init__(self, value: Any, axes: Any) -> None:
        self.value, self.axes, self.size = value, axes, np.size(value)

    def moved(self, step: Any) -> Chart:
        return _Flat(self.value + self.pushed(step), self.axes)

    def pulled(self, gradient: Any) -> Any:
        return (
            np.ravel(gradient) @ self.axes
            if self.axes.ndim == 2
            else np.ravel(gradient) * self.axes
        )

    def pushed(self, step: Any) -> Any:
        change = self.axes @ step if self.axes.ndim == 2 else self.axes * step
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
