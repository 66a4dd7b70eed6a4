"""Evaluate an expression on explicit arrays, as written: in mpmath, or in floats for many points.

An array has two axes, so a vector is a column. In floats a leading axis may count points, and a
number that changes with them has the shape (points, 1, 1).
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np
from scipy import special
from sympy import Expr, Symbol

from ..evaluate import Evaluator, Point, Undefined, in_mpmath, in_numpy
from ..signs import Signs
from ..stable import stabilised
from . import nodes
from .nodes import factors, is_array, scalars


def evaluator(e: Expr, c: Any = None) -> Evaluator:
    """The value of e in the mpmath context c, where arrays hold objects; or else in floats."""
    made: dict[Expr, Evaluator] = {}
    table = _operations(c)

    def build(e: Expr) -> Evaluator:
        if e not in made:
            made[e] = (lambda point: point[e]) if e.is_Symbol else _remembering(node(e), e)
        return made[e]

    def applied(function: Callable[..., Any], args: Any) -> Evaluator:
        parts = [build(arg) for arg in args]
        return lambda point: function(*[part(point) for part in parts])

    def node(e: Expr) -> Evaluator:
        if isinstance(e, nodes.Node):
            return applied(table[type(e)], e.args)
        if is_array(e) and e.is_Add:
            return applied(lambda *many: reduce(operator.add, many), e.args)
        if is_array(e):
            number, word = factors(e)
            return applied(lambda k, *many: reduce(operator.matmul, many) * k, (number, *word))
        masks = {part: Symbol(f"@{i}", real=True) for i, part in enumerate(scalars(e))}
        image = e.xreplace(masks)
        names = sorted(image.free_symbols, key=str)
        plain = in_numpy(stabilised(image, Signs({}))) if c is None else in_mpmath(image, c)

        def at(*values: Any) -> Any:
            return plain(dict(zip(names, values, strict=True)))

        back = {mask: part for part, mask in masks.items()}
        entrywise = c is not None and nodes.has_entries(e)
        function = np.frompyfunc(at, len(names), 1) if entrywise else at
        return applied(function, [back.get(name, name) for name in names])

    return np.errstate(all="ignore")(build(e))


def _remembering(function: Evaluator, e: Expr) -> Evaluator:
    """A determinant or an inverse comes up again for every observation."""
    symbols, last = list(e.free_symbols), list[Any]()

    def value(point: Point) -> Any:
        given = [point[symbol] for symbol in symbols]
        if not (last and all(map(operator.is_, given, last[0]))):
            last[:] = given, function(point)
        return last[1]

    return value


def _operations(c: Any) -> dict[type, Callable[..., Any]]:
    one = 1.0 if c is None else c.one

    def number(values: Any) -> Any:
        return values[..., 0, 0][()] if values.ndim == 2 else values

    def column(values: Any, size: Any) -> Any:
        return np.full((int(size), 1), one) * values

    def diagonal(matrix: Any) -> Any:
        return np.diagonal(matrix, 0, -2, -1)[..., None]

    def inverse(matrix: Any) -> Any:
        if c is None:
            usable = (np.abs(np.linalg.det(matrix)) > 0)[..., None, None]
            return np.linalg.inv(np.where(usable, matrix, np.nan))
        try:
            return np.array(c.inverse(c.matrix(matrix.tolist())).tolist())
        except (ZeroDivisionError, TypeError):
            raise Undefined("the matrix is singular") from None

    def determinant(matrix: Any) -> Any:
        if c is None:
            return number(np.asarray(np.linalg.det(matrix))[..., None, None])
        return c.convert(c.det(c.matrix(matrix.tolist())))

    def multigamma(size: Any, a: Any) -> Any:
        pi, gamma = (np.pi, special.gamma) if c is None else (c.pi, c.gamma)
        gammas = [gamma(a - j / 2) for j in range(int(size))]
        return reduce(operator.mul, gammas, pi ** (size * (size - 1) / 4))

    def multidigamma(size: Any, a: Any) -> Any:
        return sum((special if c is None else c).digamma(a - j / 2) for j in range(int(size)))

    return {
        nodes.Transpose: lambda matrix: matrix.swapaxes(-1, -2),
        nodes.Inverse: inverse,
        nodes.Diagonal: lambda vector: vector * np.eye(vector.shape[-2], dtype=int),
        nodes.DiagonalOf: diagonal,
        nodes.Eye: lambda size: column(one, size) * np.eye(int(size), dtype=int),
        nodes.Ones: lambda size: column(one, size),
        nodes.Each: column,
        nodes.Entry: lambda vector: vector,
        nodes.Trace: lambda matrix: number(diagonal(matrix).sum(-2, keepdims=True)),
        nodes.Det: determinant,
        nodes.Total: lambda f, size: number(column(f, size).sum(-2, keepdims=True)),
        nodes.Product: lambda f, size: number(column(f, size).prod(-2, keepdims=True)),
        nodes.MultiGamma: multigamma,
        nodes.MultiDigamma: multidigamma,
    }
