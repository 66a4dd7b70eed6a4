"""Evaluate an expression by walking its tree: in mpmath as written, or in NumPy once stabilised."""

from __future__ import annotations

import operator
import threading
from collections import Counter
from collections.abc import Callable, Mapping
from functools import lru_cache, reduce
from typing import Any

import mpmath
import numpy as np
import sympy as sp
from sympy import Expr, Symbol

from ..runtime import special
from .calculus import Event, Partial
from .stable import runtime_name

Point = Mapping[Symbol, Any]
Evaluator = Callable[[Point], Any]
_OPERATORS: dict[type, Any] = {
    sp.Add: operator.add, sp.Mul: operator.mul, sp.Pow: operator.pow,
    sp.And: operator.and_, sp.Or: operator.or_, sp.Eq: operator.eq, sp.Ne: operator.ne,
    sp.Lt: operator.lt, sp.Le: operator.le, sp.Gt: operator.gt, sp.Ge: operator.ge,
}  # fmt: skip


class Undefined(ArithmeticError):
    """An expression has no real value at a point."""


class NotReal(Undefined):
    """Its value is complex or NaN, as opposed to a pole or a 0/0 that may be removable."""


def is_event(x: Any) -> Any:
    """The value of Event(x) at test points: a rule on their digits censors a third of them."""
    return (np.floor(np.abs(np.frexp(x)[0] * 8191 + np.frexp(x)[1])) % 3 != 0) * 1.0


def converted(values: Point, c: Any) -> dict[Symbol, Any]:
    """A point in the numbers of an mpmath context."""
    return {symbol: c.convert(value) for symbol, value in values.items()}


def context(digits: int) -> Any:
    """This thread's private mpmath context of so many digits."""
    found = _context(digits, threading.get_ident())
    found.dps = digits
    return found


@lru_cache(maxsize=32)
def _context(_digits: int, _thread: int) -> Any:
    return mpmath.mp.clone()


def _walk(
    e: Expr, special_case: Callable[[Expr, list[Evaluator]], Evaluator], remember: bool = False
) -> Evaluator:
    """With `remember`, a part that recurs, or has fewer symbols than what holds it, such as a
    normalising constant, is evaluated again only when one of its values is another object.
    """
    counts, made = Counter(sp.preorder_traversal(e) if remember else ()), dict[Expr, Evaluator]()

    def visit(e: Expr, around: int) -> Evaluator:
        if e.is_Symbol:
            return operator.itemgetter(e)
        if e is sp.true:
            return lambda _: True
        if e not in made:
            symbols = e.free_symbols - {p.args[0] for p in e.atoms(Partial)} if remember else ()
            made[e] = build(e, len(symbols))
            if remember and e.args and (counts[e] > 1 or len(symbols) < around):
                made[e] = _remembering(made[e], tuple(symbols))
        return made[e]

    def build(e: Expr, symbols: int) -> Evaluator:
        if isinstance(e, sp.Piecewise):
            args = [part for pair in e.args for part in pair]
        else:
            args = list(e.args[2:] if isinstance(e, Partial) else e.args)
        parts = [visit(arg, symbols) for arg in args]
        if (combine := _OPERATORS.get(type(e))) is None:
            return special_case(e, parts)
        return reduce(lambda a, b: lambda point: combine(a(point), b(point)), parts)

    return visit(e, 0)


def _remembering(evaluate: Evaluator, symbols: tuple[Symbol, ...]) -> Evaluator:
    last: list[Any] = [None]

    def remembered(point: Point) -> Any:
        values, found = [*map(point.__getitem__, symbols)], last[0]
        if found is None or not all(map(operator.is_, values, found[0])):
            found = last[0] = values, evaluate(point)
        return found[1]

    return remembered


def _partial_head(e: Expr) -> tuple[str, tuple[int, ...]]:
    return e.args[0].name, tuple(map(int, e.args[1]))


def in_mpmath(e: Expr, c: Any) -> Evaluator:
    """The real value of e as written, in the context c; it raises `Undefined` if there is none."""

    def exp(z: Any) -> Any:
        return c.exp(z * c.inf if abs(z) > 1e40 else z)  # a larger exponent would fill the memory

    named = {
        "Abs": abs, "Min": min, "Max": max, "exp": exp, "Nonzero": lambda u: u or c.one,
        "LambertW": c.lambertw, "Event": lambda x: c.mpf(float(is_event(float(x)))),
        "loggamma": lambda z: c.re(c.loggamma(z)),
    }  # fmt: skip

    def node(e: Expr, parts: list[Evaluator]) -> Evaluator:
        if not parts:
            value = c.convert(e.p) / e.q if e.is_Rational else c.convert(e._to_mpmath(c.prec))
            return lambda _: value
        if isinstance(e, sp.Piecewise):
            pairs = list(zip(parts[::2], parts[1::2], strict=True))
            return lambda point: next(value(point) for value, holds in pairs if holds(point))
        if isinstance(e, Partial):
            head = _partial_head(e)
            return lambda point: special.differentiate(c, *head, *[part(point) for part in parts])
        name = e.func.__name__
        function = named.get(name) or special.in_context(c, name)
        if name.startswith("bessel"):  # so costly that equal values are worth noticing too
            function = lru_cache(maxsize=4)(function)
        return lambda point: function(*[part(point) for part in parts])

    walked = _walk(e, node, remember=True)

    def real(point: Point) -> Any:
        try:
            value = walked(point)
        except (ArithmeticError, ValueError, TypeError, mpmath.libmp.NoConvergence) as error:
            raise Undefined(str(error)) from None
        if type(value) is c.mpf and value._mpf_[1]:  # a real number other than 0 and NaN
            return value
        if value != value or (value.imag and abs(value.imag) > c.sqrt(c.eps) * abs(value.real)):
            raise NotReal
        return value.real

    return real


def in_numpy(e: Expr) -> Evaluator:
    """The float value of a stabilised expression, at arrays; NaN where there is none."""

    def node(e: Expr, parts: list[Evaluator]) -> Evaluator:
        if not parts:
            value = np.float64(e)
            return lambda _: value
        if isinstance(e, sp.Piecewise):
            return lambda point: np.select(
                np.broadcast_arrays(*[holds(point) for holds in parts[1::2]]),
                [value(point) for value in parts[::2]],
            )
        head = _partial_head(e) if isinstance(e, Partial) else ()
        function: Any = is_event if isinstance(e, Event) else getattr(special, runtime_name(e))
        return lambda point: function(*head, *[part(point) for part in parts])

    return np.errstate(all="ignore")(_walk(e, node))
