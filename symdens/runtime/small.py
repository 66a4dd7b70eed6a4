"""Matrices of a few rows, as lists: an entry may be a float, an array or a placeholder."""

from __future__ import annotations

from typing import Any

Matrix = list[list[Any]]


def inverse(matrix: Matrix) -> tuple[Matrix, Any]:
    """That of a symmetric matrix, by sweeping; and whether the matrix is positive definite.

    >>> inverse([[2.0, 0.0], [0.0, 4.0]])
    ([[0.5, -0.0], [-0.0, 0.25]], True)
    """
    size, definite, a = range(len(matrix)), True, [list(row) for row in matrix]
    for k in size:
        definite, pivot, row = definite & (a[k][k] > 0), 1 / a[k][k], a[k]
        for i in (i for i in size if i != k):
            factor = a[i][k] * pivot
            a[i] = [-factor if j == k else a[i][j] - factor * row[j] for j in size]
        a[k] = [pivot if j == k else row[j] * pivot for j in size]
    return a, definite


def dot(first: Any, second: Any) -> Any:
    return sum(a * b for a, b in zip(first, second, strict=True))
