"""The linear algebra that generated formulas call. What has no value is NaN, as for numbers.

Products go to SciPy's BLAS, as the factorisations do. NumPy ships another copy, and code that
alternates between the two runs ten times slower, since the idle one's threads keep spinning.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.special as sc
from scipy.linalg import blas, lapack

__all__ = [
    "Outer",
    "cholesky",
    "det",
    "diagonal",
    "diagonal_of",
    "digamma_gap",
    "dot",
    "eye",
    "inverse",
    "least_squares",
    "log_det",
    "log_det_lu",
    "log_rising",
    "logsumexp",
    "multidigamma",
    "multigammaln",
    "ones",
    "outer",
    "product",
    "solve",
    "solve_lu",
    "squared",
    "times",
    "total",
    "trace",
    "transpose",
    "whiten",
    "zeros",
]  # fmt: skip

LARGE = 100  # an argument of Γ from which three terms of its series leave no error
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


def _lu(matrix: Any, right: Any) -> Any:
    *_, found, failed = lapack.dgesv(matrix, right) if right.size else (right, 0)
    return found * np.nan if failed else found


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
    return gram(whiten(lower, eye(lower.shape[-1])))


def log_det(lower: Any) -> Any:
    """ln det(L·Lᵀ)."""
    return 2 * total(np.log(diagonal_of(lower)))


def solve_lu(matrix: Any, right: Any) -> Any:
    """matrix⁻¹·right, where the matrix is not known to be positive definite."""
    if matrix.ndim == 2:
        return _by_columns(_lu, matrix, right)
    try:
        return np.linalg.solve(matrix, right)
    except np.linalg.LinAlgError:
        return matrix @ right * np.nan


def least_squares(design: Any, right: Any) -> Any:
    """(AᵀA)⁻¹Aᵀ·right by a QR factorisation, which does not square the condition number."""
    lengths = np.linalg.norm(design, axis=0)[:, None]
    orthogonal, upper = np.linalg.qr(design / lengths.T)
    if len(design) < len(lengths) or not lapack.dtrcon(upper)[0] > SINGULAR:
        return times(design.T, right) * np.nan
    return solve_lu(upper, times(orthogonal.T, right)) / lengths


def det(matrix: Any) -> Any:
    return _number(np.linalg.det(matrix)[..., None, None])


def log_det_lu(matrix: Any, signed: Any = True) -> Any:
    """ln det, or without `signed` ln |det|."""
    sign, size = np.linalg.slogdet(matrix)
    return _number(np.where(signed and sign < 0, np.nan, size)[..., None, None])


def times(left: Any, right: Any) -> Any:
    """The matrix product."""
    if left.ndim > 2 or not (left.size and right.size):
        return left @ right
    if right.ndim > 2:
        return _by_columns(times, left, right)
    if 1 in (left.ndim, right.ndim):
        axes = "ij"[-left.ndim :], "jk"[: right.ndim]
        return np.einsum(",".join(axes), left, right)
    (a, turn_a), (b, turn_b) = ((m, 0) if m.flags.f_contiguous else (m.T, 1) for m in (left, right))
    return blas.dgemm(1.0, a, b, trans_a=turn_a, trans_b=turn_b)


def gram(rows: Any) -> Any:
    """rowsᵀ·rows, exactly symmetric."""
    if rows.ndim > 2 or not rows.size:
        return rows.mT @ rows
    half = blas.dsyrk(1.0, rows, trans=1) if rows.flags.f_contiguous else blas.dsyrk(1.0, rows.T)
    whole = half + half.T
    np.fill_diagonal(whole, half.diagonal())
    return whole


def length(vector: Any) -> float:
    return float(np.sqrt(times(vector, vector)))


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


def logsumexp(vector: Any) -> Any:
    """ln Σ exp of the entries."""
    top = np.nan_to_num(vector.max(-2, keepdims=True))
    return _number(top) + np.log(total(np.exp(vector - top)))


def log_rising(a: Any, gap: Any) -> Any:
    """ln Γ(a + gap) − ln Γ(a). For large a it comes from Stirling's series, and does not cancel."""
    b = a + gap
    series = (a - 0.5) * np.log1p(gap / a) + gap * (np.log(b) - 1) + _stirling(b) - _stirling(a)
    return np.where(np.minimum(a, b) > LARGE, series, sc.gammaln(b) - sc.gammaln(a))[()]


def _stirling(z: Any) -> Any:
    return (1 / 12 - (1 / 360 - 1 / (1260 * z**2)) / z**2) / z


def digamma_gap(a: Any, gap: Any) -> Any:
    """ψ(a + gap) − ψ(a), likewise."""
    b = a + gap
    tails = [(1 / 12 - (1 / 120 - 1 / (252 * z**2)) / z**2) / z**2 for z in (a, b)]
    series = np.log1p(gap / a) + gap / (2 * a * b) + tails[0] - tails[1]
    return np.where(np.minimum(a, b) > LARGE, series, sc.digamma(b) - sc.digamma(a))[()]


def multigammaln(size: Any, a: Any) -> Any:
    """ln Γ_size(a)."""
    halves = np.arange(size)[:, None] / 2
    return total(sc.gammaln(a - halves)) + size * (size - 1) / 4 * np.log(np.pi)


def multidigamma(size: Any, a: Any) -> Any:
    return total(sc.digamma(a - np.arange(size)[:, None] / 2))
