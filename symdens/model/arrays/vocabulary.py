"""What the operators and functions of a formula mean for vectors and matrices.

A product is the matrix product, and one that is 1×1 is a number. Everything else acts on a vector
entry by entry: so do a product of two vectors, and the sum of a vector and a number.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import reduce

import sympy as sp
from sympy import Expr

from ...algebra.arrays import nodes
from ...algebra.arrays.nodes import Each, Entry, is_array, is_column, is_square, shape_of
from ...runtime.errors import ModelError
from ..vocabulary import shown

Apply = Callable[[str, Sequence[Expr]], Expr]
MAX_SIZE = 6  # of a size that is written as a number; a named one has no limit
MAX_POWER = 4
# The names in a formula, and those of SymPy's own matrix expressions.
FUNCTIONS = {
    **dict.fromkeys(("transpose", "Transpose"), "transpose"),
    **dict.fromkeys(("inv", "inverse", "Inverse"), "inv"),
    **dict.fromkeys(("det", "Determinant"), "det"),
    **dict.fromkeys(("trace", "tr", "Trace"), "trace"),
    **dict.fromkeys(("eye", "Identity"), "eye"),
    **dict.fromkeys(("total", "sum"), "total"),
    **{name: name for name in ("prod", "diag", "ones", "dot", "norm", "multigamma")},
}
OPERATORS = {"MatAdd": "Add", "MatMul": "Mul", "MatPow": "Pow"}


def described(e: Expr) -> str:
    """The kind of a value, for a message."""
    rows, columns = shape_of(e)
    if not is_array(e):
        return "a number"
    if 1 in (rows, columns):
        return f"a {'vector' if columns == 1 else 'row'} of {rows * columns}"
    return f"a matrix of {rows}×{columns}"


def checked_size(size: Expr) -> Expr:
    if not ((size.is_Integer and 2 <= size <= MAX_SIZE) or (size.is_Symbol and size.is_integer)):
        raise ModelError(
            f"A size is a name such as l, or a number from 2 to {MAX_SIZE}, but one is "
            f"{shown(size)}. With a name, the result serves every size."
        )
    return size


def apply(name: str, args: Sequence[Expr], scalar: Apply) -> Expr:
    """Apply an operator or a function where arrays are involved; `scalar` does so for numbers."""
    if name in FUNCTIONS:
        return _function(FUNCTIONS[name], args, scalar)
    if name in ("Add", "Mul"):
        return reduce(lambda a, b: (_sum if name == "Add" else _product)(a, b, scalar), args)
    if name == "Pow" and len(args) == 2 and is_square(args[0]):
        base, n = args
        if not (n.is_Integer and 0 < abs(n) <= MAX_POWER):
            raise ModelError(
                f"A matrix takes the powers ±1 to ±{MAX_POWER}, but {shown(base)} has {shown(n)}. "
                "For a power of its determinant, write det(...)^..."
            )
        return (nodes.Inverse(base) if n < 0 else base) ** abs(n)
    return _entrywise(name, args, scalar)


def _misfit(what: str, args: Sequence[Expr], advice: str) -> ModelError:
    parts = " and ".join(f"{shown(arg)}, {described(arg)}" for arg in args)
    return ModelError(f"{what} cannot take {parts}. {advice}")


def _entrywise(name: str, args: Sequence[Expr], scalar: Apply) -> Expr:
    arrays = [arg for arg in args if is_array(arg)]
    if len({shape_of(each) for each in arrays}) > 1 or not is_column(arrays[0]):
        what = {"Add": "A sum", "Mul": "A product", "Pow": "A power"}.get(name, name)
        raise _misfit(what, args, "It acts entry by entry, on numbers and on vectors of one size.")
    value = scalar(name, [Entry(arg) for arg in args])
    if not isinstance(value, Expr):
        raise _misfit("A comparison", args, "Compare numbers.")
    return Each(value, shape_of(arrays[0])[0])


def _sum(a: Expr, b: Expr, scalar: Apply) -> Expr:
    if shape_of(a) == shape_of(b) or 0 in (a, b):
        return a + b
    if not (is_array(a) and is_array(b)) and is_column(vector := a if is_array(a) else b):
        return vector + (b if is_array(a) else a) * nodes.Ones(shape_of(vector)[0])
    advice = "Give both the same shape; a multiple of the identity is written c*eye(l)."
    raise _misfit("A sum", (a, b), advice)


def _product(a: Expr, b: Expr, scalar: Apply) -> Expr:
    if not (is_array(a) and is_array(b)):
        return a * b
    if shape_of(a)[1] == shape_of(b)[0]:
        number, word = nodes.factors(a * b)
        return number * nodes.Trace(sp.Mul(*word)) if shape_of(a * b) == (1, 1) else a * b
    if is_column(a) and shape_of(a) == shape_of(b):
        return _entrywise("Mul", (a, b), scalar)
    advice = "Vectors are columns, so a quadratic form is transpose(x)*A*x."
    raise _misfit("A product", (a, b), advice)


def _function(name: str, args: Sequence[Expr], scalar: Apply) -> Expr:
    if len(args) != (count := 1 + (name in ("dot", "multigamma"))):
        raise ModelError(
            f"{name} takes {count} argument(s), but has {len(args)}. Correct the call."
        )
    first, last = args[0], args[-1]
    if name in ("eye", "ones"):
        return (nodes.Eye if name == "eye" else nodes.Ones)(checked_size(first))
    if name == "multigamma" and not is_array(last):
        return nodes.MultiGamma(checked_size(first), last)
    if name in ("transpose", "inv", "det", "trace") and not is_array(first):
        return scalar("Pow", (first, sp.S.NegativeOne)) if name == "inv" else first
    if name == "transpose":
        return nodes.Transpose(first)
    square = {"inv": nodes.Inverse, "det": nodes.Det, "trace": nodes.Trace}
    if is_square(first) and name in (*square, "diag"):
        return square.get(name, nodes.DiagonalOf)(first)
    if is_column(first) and shape_of(first) == shape_of(last):
        if name in ("dot", "norm"):
            return nodes.Trace(nodes.Transpose(first) * last) ** (1 if count == 2 else sp.S.Half)
        if name in ("total", "prod"):
            kind = nodes.Total if name == "total" else nodes.Product
            return kind(Entry(first), shape_of(first)[0])
        if name == "diag":
            return nodes.Diagonal(first)
    needs = {"multigamma": "a size and a number", "dot": "two vectors of one size"}
    need = "a square matrix" if name in square else needs.get(name, "a vector")
    raise _misfit(name, args, f"It needs {need}.")
