"""The run-time form of a domain of arrays, and the checks of what a caller passes for one."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..arithmetic import FLOAT, Formula, Values
from ..errors import DataError
from ..interval import Interval
from .linear import cholesky

REAL = Interval()
SLACK = 1e-6  # by which rounding, to float32 too, may leave a sum of 1 or a symmetry


@dataclass(frozen=True)
class Space:
    """Arrays of a `shape`, which is empty for a number. A name in it, or as `total`, is a size.

    `entries` may be a function of the sizes.
    """

    entries: Interval | Formula = REAL
    shape: tuple[Any, ...] = ()
    total: str | int | None = None
    definite: bool = False

    @property
    def interval(self) -> Interval:
        assert isinstance(self.entries, Interval)
        return self.entries

    @property
    def free(self) -> bool:
        """Whether every finite array of the shape is a member."""
        return self.entries == REAL and not self.definite

    def at(self, sizes: Values) -> Space:
        """The space with a number for each name."""

        def number(size: Any) -> Any:
            return int(sizes[size]) if isinstance(size, str) else size

        ends = (
            self.entries if isinstance(self.entries, Interval) else FLOAT.call(self.entries, sizes)
        )
        return replace(
            self, entries=ends, shape=(*map(number, self.shape),), total=number(self.total)
        )

    def inward(self, values: Any) -> Any:
        """With two axes for each member; a single number stays one."""
        if not self.shape and values.ndim == 0:
            return values[()]
        return values[(..., *[None] * (2 - len(self.shape)))]

    def outward(self, values: Any) -> Any:
        """With the shape that callers use. A number may come as 1×1."""
        if np.ndim(values) == 0:
            return float(values)
        found = np.array(values[(..., *[0] * (2 - len(self.shape)))])
        return found if found.ndim else float(found)

    def holds(self, stack: Any) -> Any:
        """Whether each of a stack of arrays is a member, but for rounding."""
        inside = self.interval.contains(stack).all((1, 2))
        if self.total is not None:
            inside &= np.abs(stack.sum((1, 2)) - self.total) <= SLACK
        if self.definite:
            inside &= _symmetric(stack)
            safe = np.where(inside[:, None, None], stack, np.eye(stack.shape[1]))
            inside &= np.isfinite(
                cholesky(safe[0])[None] if len(safe) == 1 else cholesky(safe)
            ).all((1, 2))
        return inside

    def has(self, value: Any) -> bool:
        return bool(self.holds(value[None] if self.shape else np.full((1, 1, 1), value))[0])

    def exact(self, values: Any) -> Any:
        """Members without the rounding that `holds` lets pass."""
        if self.definite:
            return (values + values.mT) / 2
        whole = self.total is None or self.interval.integer
        return values if whole else values / values.sum(-2, keepdims=True)

    def fault(self, name: str, value: Any) -> str:
        """Why an array, or a number, is no member."""
        value, variable = np.reshape(value, np.shape(value) or (1, 1)), name.partition("[")[0]
        for i, j in np.argwhere(~self.interval.contains(value))[:1]:
            indices = ", ".join(map(str, (i, j)[: len(self.shape)]))
            where = f"{name}[{indices}]".replace("][", ", ").removesuffix("[]")
            if np.isnan(value[i, j]):
                return f"{where} is missing (NaN)"
            entry = f"{variable}[i]" if self.shape and variable != "data" else variable
            rule = self.interval.rule("x[i]" if variable == "data" and self.shape else entry)
            return f"{where} is {value[i, j]:.15g}, but the model needs {rule}"
        if self.total is not None:
            return f"The entries of {name} add up to {value.sum():.15g}, not to {self.total}"
        if not _symmetric(value[None])[0]:
            return f"{name} is not symmetric"
        least, most = np.linalg.eigvalsh(value)[[0, -1]]
        return (
            f"{name} is not positive definite beyond rounding: its eigenvalues run from "
            f"{least:.3g} to {most:.3g}"
        )

    def accept(self, name: str, value: Any) -> Any:
        """A caller's value, of the right shape already, as a member."""
        if not self.has(value := self.inward(value)):
            raise DataError(f"{self.fault(name, value)}. Correct it.")
        return self.exact(value).copy() if self.shape else value


def _symmetric(stack: Any) -> Any:
    roots = np.sqrt(np.abs(stack.diagonal(0, 1, 2)))
    return (np.abs(stack - stack.mT) <= SLACK * roots[:, :, None] * roots[:, None, :]).all((1, 2))
