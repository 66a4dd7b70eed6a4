"""Arrays are symbols that do not commute, so SymPy's sums and products keep their order.

A vector is a column. The nodes rewrite nothing, so a density stays as it was given. Each prints as
a formula that the parser reads back.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import sympy as sp
from sympy import Expr, Symbol, oo

ONE = sp.S.One
Shape = tuple[Expr, Expr]
Word = tuple[Expr, ...]  # the factors of a matrix product
UNKNOWN, SEMIDEFINITE, DEFINITE = range(3)


@dataclass(frozen=True)
class Facts:
    """An array's shape, the range and the sum of its entries, and whether it comes from data."""

    shape: Shape
    lo: Expr = -oo
    hi: Expr = oo
    total: Expr | None = None
    definite: int = UNKNOWN
    data: bool = False


class Array(Symbol):  # type: ignore[misc]
    """A vector or a matrix."""

    facts: Facts
    _key: str

    def __new__(cls, name: str, facts: Facts) -> Array:
        array: Array = Symbol.__xnew__(cls, name, commutative=False)
        array.facts, array._key = facts, repr(facts)
        return array

    def _hashable_content(self) -> tuple[Any, ...]:
        return (*super()._hashable_content(), self._key)

    def __getnewargs_ex__(self) -> tuple[tuple[Any, ...], dict[str, Any]]:
        return (self.name, self.facts), {}


class Node(sp.Function):  # type: ignore[misc]
    """`word` is the function's name in a formula, and `shown` the number of its arguments there."""

    is_number = False
    word, shown = "", 1

    def _sympystr(self, printer: Any) -> str:
        return f"{self.word}({', '.join(map(printer._print, self.args[: self.shown]))})"


class Matrix(Node):
    """A node whose value is a vector or a matrix."""

    is_commutative = False


class Scalar(Node):
    """A node whose value is a number."""

    is_commutative = is_real = True


class Transpose(Matrix):
    word = "transpose"

    @classmethod
    def eval(cls, matrix: Expr) -> Expr | None:
        return matrix if matrix.is_commutative else None


class Inverse(Matrix):
    word = "inv"

    @classmethod
    def eval(cls, matrix: Expr) -> Expr | None:
        if matrix.is_commutative:
            return 1 / matrix
        return matrix.args[0] if isinstance(matrix, Inverse) else None


class Diagonal(Matrix):
    """The diagonal matrix of a vector."""

    word = "diag"


class DiagonalOf(Matrix):
    """The diagonal of a matrix, as a vector."""

    word = "diag"


class Eye(Matrix):
    word = "eye"


class Ones(Matrix):
    word = "ones"


class Each(Matrix):
    """Each(f, size): the vector whose entries are f, which is written in `Entry` nodes."""

    def _sympystr(self, printer: Any) -> str:
        text = printer._print(self.args[0])
        return str(text) if self.args[0].is_Function else f"({text})"


class Entry(Scalar):
    """The running entry of a vector, inside the nearest Each, Total or Product."""

    @classmethod
    def eval(cls, vector: Expr) -> Expr | None:
        if isinstance(vector, Each):
            return vector.args[0]
        return ONE if isinstance(vector, Ones) else vector if vector.is_commutative else None

    def _sympystr(self, printer: Any) -> str:
        text = printer._print(self.args[0])
        return f"({text})" if self.args[0].is_Add or self.args[0].is_Mul else str(text)


class Trace(Scalar):
    """The trace. That of a 1×1 product is the product, as a number."""

    word = "trace"

    def _sympystr(self, printer: Any) -> str:
        text = printer._print(self.args[0])
        return f"({text})" if is_form(self) else f"trace({text})"


class Det(Scalar):
    word = "det"


class Total(Scalar):
    """Total(f, size): the sum of f over the entries."""

    word = "total"


class Product(Scalar):
    word = "prod"


class MultiGamma(Scalar):
    """MultiGamma(l, a) = π^(l(l − 1)/4) · Γ(a) Γ(a − 1/2) … Γ(a − (l − 1)/2)."""

    word, shown = "multigamma", 2


class MultiDigamma(Scalar):
    """The derivative of ln MultiGamma(l, a) by a."""

    word, shown = "multidigamma", 2


def is_array(e: sp.Basic) -> bool:
    return isinstance(e, Expr) and not e.is_commutative


def has_arrays(e: sp.Basic) -> bool:
    return bool(e.has(Array, Node))


def is_form(e: Expr) -> bool:
    """Whether this is a row times a column, perhaps with matrices between."""
    return isinstance(e, Trace) and shape_of(e.args[0]) == (1, 1)


def factors(e: Expr) -> tuple[Expr, Word]:
    """A product's number, and its arrays in order, with powers written out."""
    numbers, word = [], []
    for factor in sp.Mul.make_args(e):
        if factor.is_commutative:
            numbers.append(factor)
        else:
            word += [factor.base] * int(factor.exp) if factor.is_Pow else [factor]
    return sp.Mul(*numbers), tuple(word)


def shape_of(e: Expr) -> Shape:
    """Rows and columns; a number has one of each."""
    if e.is_commutative:
        return ONE, ONE
    if isinstance(e, Array):
        return e.facts.shape
    if e.is_Mul:
        word = factors(e)[1]
        return shape_of(word[0])[0], shape_of(word[-1])[1]
    if isinstance(e, Eye | Ones | Each):
        return e.args[-1], e.args[-1] if isinstance(e, Eye) else ONE
    rows, columns = shape_of(e.args[0])
    if isinstance(e, Diagonal | DiagonalOf):
        return rows, rows if isinstance(e, Diagonal) else ONE
    return (columns, rows) if isinstance(e, Transpose) else (rows, columns)


def is_column(e: Expr) -> bool:
    return is_array(e) and shape_of(e)[1] == 1


def is_square(e: Expr) -> bool:
    return is_array(e) and len(set(shape_of(e))) == 1


def is_row(e: Expr) -> bool:
    return is_array(e) and shape_of(e)[0] == 1


def scalars(e: Expr) -> list[Expr]:
    """The outermost nodes that make numbers of arrays, in the order met."""
    if isinstance(e, Scalar):
        return [e]
    return list(dict.fromkeys(found for arg in e.args for found in scalars(arg)))


def has_entries(e: Expr) -> bool:
    return any(isinstance(each, Entry) for each in scalars(e))
