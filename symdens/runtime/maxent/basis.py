"""The features less their targets: in floats, or in mpmath and combined so that they differ."""

from __future__ import annotations

from functools import cache
from typing import Any

import numpy as np
from scipy.linalg import lapack

from ..arithmetic import FLOAT, Values, precise
from ..tracked import rounded
from .problem import Problem, contradictory

DIGITS = 100
AGREEMENT = 1e-10  # between redundant constraints, as a share of their values


class Basis:
    """Of the features, only the `kept` take part, in that order.

    Once `precise`, they are multiplied by a lower triangular `mixing` before they are rounded.
    """

    def __init__(self, problem: Problem, values: Values, flat: bool = False) -> None:
        self.problem, self.values, self.flat = problem, values, flat
        self.floats = {name: rounded(value) for name, value in values.items()}
        self.targets = np.array([self.floats[name] for name in problem.means])
        self.kept, self.precise, self.mixing = list(range(len(self.targets))), False, None

    def _base(self, arithmetic: Any, values: Values, x: Any) -> Any:
        if self.flat:  # any finite measure will do, to see whether the constraints can be met
            return -2 * arithmetic.names["log1p"](abs(x))
        base = self.problem.log_base
        return arithmetic.call(base, values) if base else 0

    def plain(self, x: Any) -> Any:
        """Every feature in floats, and last the logarithm of the base measure, along a new axis."""
        values, found = (
            self.floats | {self.problem.variable: x},
            np.empty((len(self.targets) + 1, *x.shape)),
        )
        for row, value in zip(
            found,
            [*FLOAT.call(self.problem.features, values), self._base(FLOAT, values, x)],
            strict=True,
        ):
            row[...] = value
        return np.moveaxis(found, 0, -1)

    def exact(self, origin: Any, offset: Any) -> Any:
        """The same at origin + offset, in mpmath, with the targets subtracted."""
        arithmetic, problem = precise(DIGITS), self.problem
        values = {name: arithmetic.number(value) for name, value in self.values.items()}
        targets = [*(values[name] for name in problem.means), 0]
        found = np.empty((*offset.shape, len(targets)), object)
        origins = np.broadcast_to(origin, offset.shape)
        for index in np.ndindex(offset.shape):
            values[problem.variable] = x = arithmetic.number(origins[index]) + offset[index]
            row = [*arithmetic.call(problem.features, values), self._base(arithmetic, values, x)]
            found[index] = [arithmetic.number(v) - m for v, m in zip(row, targets, strict=True)]
        return found

    def gaps(self, origin: Any, offset: Any) -> Any:
        """`exact`, or its like in floats while those will do."""
        if self.precise:
            return self.exact(origin, offset)
        found = self.plain(origin + offset.astype(float))
        found[..., :-1] -= self.targets
        return found

    def mixed(self, gaps: Any) -> Any:
        """The kept columns of `gaps`, as the multipliers see them."""
        kept = gaps[..., self.kept]
        return (kept if self.mixing is None else kept @ self.mixing.T).astype(float, copy=False)

    def mix(self, more: Any) -> None:
        self.precise, more = True, precise(DIGITS).array(more)
        self.mixing = more if self.mixing is None else more @ self.mixing

    def multipliers(self, theta: Any) -> list[Any]:
        """Those of the features as given, from those of the mixed ones."""
        found = [0.0] * len(self.targets)
        for j, value in zip(
            self.kept, theta if self.mixing is None else theta @ self.mixing, strict=True
        ):
            found[j] = value
        return found

    def drop_redundant(self, origin: Any, offset: Any) -> None:
        """Leave out each feature that is a combination of a constant and those before it."""
        rows = self.plain(origin + offset)
        rows[:, -1] = 1
        rows = rows[np.isfinite(rows).all(1)][:, [-1, *self.kept]]
        rows /= np.abs(rows).max(1, keepdims=True)
        if len(rows) > len(self.kept):
            pivots = np.abs(triangle(rows).diagonal())
            if (pivots > 1e-11 * np.linalg.norm(rows, axis=0)).all():
                return
        gaps = self.exact(origin, offset)[:, :-1]
        weights = 1 / (1 + np.abs(gaps).max(1))
        # Each column carries its coefficients along; that of the constant comes last.
        tags = np.eye(len(self.targets) + 1, dtype=int)
        done = [np.append(weights, tags[-1])]
        for j in list(self.kept):
            column = start = np.append(gaps[:, j] * weights, tags[j])
            for other in done:
                column = column - other * (
                    _dot(column, other, weights) / _dot(other, other, weights)
                )
            if _dot(column, column, weights) > 1e-140 * _dot(start, start, weights):
                done.append(column)
            else:
                self._require_agreement(column[len(weights) :].astype(float))
                self.kept.remove(j)

    def _require_agreement(self, relation: Any) -> None:
        """Σ cⱼ·(fⱼ − mⱼ) + c is 0 everywhere, so c has to be 0."""
        *weights, constant = relation
        sizes = np.abs(weights)
        if abs(constant) > AGREEMENT * (sizes @ np.abs(self.targets)) + 1e-60:
            labels = [
                each for each, size in zip(self.problem.labels, sizes, strict=True) if size > 1e-40
            ]
            raise contradictory(
                f"a combination of {', '.join(labels)} is constant, and the values miss that "
                f"constant by {abs(constant):.3g}"
            )


@cache
def _above(count: int) -> Any:
    return np.tri(count).T


def triangle(rows: Any) -> Any:
    """R of the QR factorisation, with no 0 on its diagonal."""
    count = rows.shape[1]
    upper = lapack.dgeqrf(rows)[0][:count] * _above(count)
    upper.flat[:: count + 1] += 1e-150 * (np.abs(upper.diagonal()) < 1e-150)
    return upper


def _dot(first: Any, second: Any, like: Any) -> Any:
    return first[: len(like)] @ second[: len(like)]
