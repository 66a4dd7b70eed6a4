"""The linear algebra that generated formulas call. What has no value is NaN, as for numbers."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.special as sc
from scipy.linalg import lapack

__all__ = [
    "Outer", "cholesky", "det", "diagonal", "diagonal_of", "dot", "eye", "inverse", "log_det",
    "log_det_lu", "multidigamma", "multigammaln", "ones", "outer", "product", "solve", "solve_lu",
    "squared", "times", "total", "trace", "transpose", "whiten", "zeros",
]  # fmt: skip

SINGULAR = 1e-13  # the reciprocal condition number, with a unit diagonal, that rounding can leave


@dataclass(frozen=True)
class Outer:
    """left·rightᵀ as a term to be averaged, which needs no matrix for each observation."""

    left: Any
    right: Any


def cholesky(matrix: Any) -> Any:
    """L such that L·Lᵀ is the matrix; NaN unless it is positive definite beyond rounding."""
    if matrix.ndim > 2:
        try:
            return np.linalg.cholesky(matrix)
        except np.linalg.LinAlgError:
            return np.array([cholesky(each) for each in matrix])
    lower, failed = lapack.dpotrf(matrix, lower=True)
    if not failed:
        scales = np.sqrt(matrix.diagonal())[:, None]
        if lapack.dpocon(lower / scales, 1.0, uplo="L")[0] > SINGULAR:
            return lower
    return np.full(matrix.shape, np.nan)


def _by_columns(work: Any, matrix: Any, right: Any) -> Any:
    """One matrix against a whole stack, as one call on all its columns."""
    if right.ndim == 2:
        return work(matrix, right)
    columns = right.mT.reshape(-1, right.shape[1]).T
    return work(matrix, columns).T.reshape(len(right), right.shape[2], len(matrix)).mT


def _triangular(lower: Any, right: Any) -> Any:
    return lapack.dtrtrs(lower, right, lower=True)[0] if right.size else right


def _twice_triangular(lower: Any, right: Any) -> Any:
    return lapack.dpotrs(lower, right, lower=True)[0] if right.size else right


def whiten(lower: Any, right: Any) -> Any:
    """L⁻¹·right."""
    return _by_columns(_triangular, lower, right) if lower.ndim == 2 else solve_lu(lower, right)


def solve(lower: Any, right: Any) -> Any:
    """(L·Lᵀ)⁻¹·right."""
    if lower.ndim == 2:
        return _by_columns(_twice_triangular, lower, right)
    return solve_lu(lower.mT, solve_lu(lower, right))


def inverse(lower: Any) -> Any:
    """(L·Lᵀ)⁻¹, exactly symmetric."""
    half = whiten(lower, eye(lower.shape[-1]))
    return half.mT @ half


def log_det(lower: Any) -> Any:
    """ln det(L·Lᵀ)."""
    return 2 * total(np.log(diagonal_of(lower)))


def solve_lu(matrix: Any, right: Any) -> Any:
    """matrix⁻¹·right, where the matrix is not known to be positive definite."""
    try:
        if matrix.ndim == 2:
            return _by_columns(np.linalg.solve, matrix, right)
        return np.linalg.solve(matrix, right)
    except np.linalg.LinAlgError:
        return matrix @ right * np.nan


def det(matrix: Any) -> Any:
    return _number(np.linalg.det(matrix)[..., None, None])


def log_det_lu(matrix: Any, signed: Any = True) -> Any:
    """ln det, or without `signed` ln |det|."""
    sign, size = np.linalg.slogdet(matrix)
    return _number(np.where(signed and sign < 0, np.nan, size)[..., None, None])


def times(left: Any, right: Any) -> Any:
    """The matrix product."""
    if left.ndim == 2 and right.ndim > 2:
        return _by_columns(lambda matrix, columns: (columns.T @ matrix.T).T, left, right)
    return left @ right


def _number(values: Any) -> Any:
    return values[0, 0] if values.ndim == 2 else values


def dot(left: Any, right: Any) -> Any:
    """The sum of the products of the entries."""
    return _number(np.einsum("...ij,...ij->...", left, right)[..., None, None])


def squared(vector: Any) -> Any:
    return dot(vector, vector)


def outer(left: Any, right: Any) -> Any:
    return left * right.mT


def total(vector: Any) -> Any:
    return _number(np.einsum("...ij->...", vector)[..., None, None])


def product(vector: Any) -> Any:
    return _number(vector.prod(-2, keepdims=True))


def trace(matrix: Any) -> Any:
    return total(diagonal_of(matrix))


def transpose(matrix: Any) -> Any:
    return matrix.mT


def diagonal(vector: Any) -> Any:
    return np.where(eye(vector.shape[-2]), vector, 0.0)


def diagonal_of(matrix: Any) -> Any:
    return matrix.diagonal(0, -2, -1)[..., None]


def eye(size: Any) -> Any:
    return np.eye(int(size))


def ones(size: Any) -> Any:
    return np.ones((int(size), 1))


def zeros(rows: Any, columns: Any) -> Any:
    return np.zeros((int(rows), int(columns)))


def multigammaln(size: Any, a: Any) -> Any:
    """ln Γ_size(a)."""
    halves = np.arange(size)[:, None] / 2
    return total(sc.gammaln(a - halves)) + size * (size - 1) / 4 * np.log(np.pi)


def multidigamma(size: Any, a: Any) -> Any:
    return total(sc.digamma(a - np.arange(size)[:, None] / 2))
