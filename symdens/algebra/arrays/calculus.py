"""Matrix calculus. The gradient G by U has U's shape, and df = trace(Gᵀ dU).

For a symmetric U it is the symmetric such matrix. What has no rule is an error, never 0.
"""

from __future__ import annotations

from collections.abc import Mapping

import sympy as sp
from sympy import Expr, Symbol

from ...runtime.errors import ModelError
from ..calculus import derivative
from ..signs import Signs
from .nodes import (
    ONE,
    Array,
    Det,
    Diagonal,
    DiagonalOf,
    Each,
    Entry,
    Eye,
    Inverse,
    MultiDigamma,
    MultiGamma,
    Product,
    Total,
    Trace,
    Transpose,
    factors,
    is_array,
    is_column,
    is_form,
    scalars,
    shape_of,
)
from .normal import normal, terms, transposed
from .veil import Veil

ZERO = sp.S.Zero


def gradient(e: Expr, by: Symbol, chain: Mapping[Symbol, Expr] | None = None) -> Expr:
    """The gradient of a number; `chain` holds that of each symbol which depends on `by`.

    >>> from .nodes import DEFINITE, Facts
    >>> l = sp.Symbol("l")
    >>> a, A = Array("a", Facts((l, ONE))), Array("A", Facts((l, l), definite=DEFINITE))
    >>> gradient(Trace(Transpose(a) * A * a), a), gradient(sp.log(Det(A)), A)
    (2*A*a, inv(A))
    """
    found = _scalar(normal(e), by, ONE, None, chain or {})
    symmetric = isinstance(by, Array) and by.facts.definite
    return normal((found + Transpose(found)) / 2 if symmetric and found != 0 else found)


def partials(e: Expr, by: Symbol, *more: Symbol) -> dict[Expr, Expr]:
    """The derivative of a number by each outermost part of it that holds `by`, and by `more`."""
    veil = Veil(Signs({}))
    image, parts = veil(e), [part for part in scalars(e) if part.has(by)]
    parts += [*([] if is_array(by) else [by]), *more]
    slopes = {part: veil.lifted(derivative(image, veil(part))) for part in parts}
    return {part: slope for part, slope in slopes.items() if slope != 0}


def _scalar(
    e: Expr, by: Symbol, weight: Expr, size: Expr | None, chain: Mapping[Symbol, Expr]
) -> Expr:
    """The chain rule for weight × e; with a `size`, for its total over the entries."""
    found = []
    for part, slope in partials(e, by, *chain).items():
        if isinstance(part, Entry) and size is not None:
            found.append(_array(part.args[0], by, Each(weight * slope, size)))
        else:
            outer = weight * slope if size is None else Total(weight * slope, size)
            found.append(outer * (chain[part] if part in chain else _part(part, by)))
    return sp.Add(*found)


def _part(e: Expr, by: Symbol) -> Expr:
    if e == by:
        return ONE
    inner = e.args[0]
    if isinstance(e, Trace):
        return _array(inner, by, ONE if is_form(e) else Eye(shape_of(inner)[0]))
    if isinstance(e, Det):
        return e * _array(inner, by, Transpose(Inverse(inner)))
    if isinstance(e, Total):
        return _scalar(inner, by, ONE, e.args[1], {})
    if isinstance(e, Product):
        return e * _scalar(inner, by, 1 / inner, e.args[1], {})
    if isinstance(e, MultiGamma) and not inner.has(by):
        return e * _scalar(e.args[1], by, MultiDigamma(*e.args), None, {})
    raise _no_rule(e, by)


def _array(e: Expr, by: Symbol, g: Expr) -> Expr:
    """The gradient of trace(gᵀ·e), with g held fixed."""
    if not e.has(by):
        return ZERO
    if e == by:
        return g
    if e.is_Add:
        return sp.Add(*(_array(term, by, g) for term in e.args))
    if e.is_Mul or e.is_Pow:
        number, word = factors(e)
        found = [
            _array(f, by, number * sp.Mul(*transposed(word[:i]), g, *transposed(word[i + 1 :])))
            for i, f in enumerate(word)
        ]
        if number.has(by):
            found.append(_scalar(number, by, Trace(Transpose(g) * sp.Mul(*word)), None, {}))
        return sp.Add(*found)
    inner = e.args[0]
    if isinstance(e, Each):
        return _scalar(inner, by, Entry(g), e.args[1], {})
    if isinstance(e, Inverse):
        return _array(inner, by, -Transpose(e) * g * Transpose(e))
    for kind, adjoint in ((Transpose, Transpose), (Diagonal, DiagonalOf), (DiagonalOf, Diagonal)):
        if isinstance(e, kind):
            return _array(inner, by, adjoint(g))
    raise _no_rule(e, by)


def _no_rule(e: Expr, by: Symbol) -> ModelError:
    return ModelError(
        f"No rule of the matrix calculus differentiates {e} by {by}. Write that part another "
        f"way, or declare {by} known."
    )


def jacobian(e: Expr, by: Symbol) -> Expr | None:
    """The matrix J for which a vector, or a number, is J·by + a constant; None if it is not so."""
    if not is_array(by):
        found = normal(sp.Add(*(gradient(c, by) * sp.Mul(*word) for word, c in terms(e).items())))
        return None if found.has(by) or any(f.has(by) for w in terms(e) for f in w) else found
    rows = []
    for word, c in terms(e).items():
        head, last = sp.Mul(*word[:-1]), word[-1]
        if c.has(by):
            rows.append(head * last * Transpose(gradient(c, by)))
        elif last == by:
            rows.append(c * head * Eye(shape_of(by)[0]))
        elif last.is_Add and is_column(last) and (inner := jacobian(last, by)) is not None:
            rows.append(c * head * inner)
        elif isinstance(last, Each):
            for part, slope in partials(last.args[0], by).items():
                if not isinstance(part, Entry) or (inner := jacobian(part.args[0], by)) is None:
                    return None
                rows.append(c * head * Diagonal(Each(slope, last.args[1])) * inner)
        elif last.has(by):
            return None
        if head.has(by):
            return None
    found = normal(sp.Add(*rows))
    return None if found.has(by) else found
