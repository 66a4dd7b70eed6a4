"""Definite integrals of polynomials times exponentials and sinusoids, piece by piece."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

import sympy as sp
from sympy import Expr, Symbol

from .forms import small


def integral(e: Expr, x: Symbol, edges: Sequence[Expr]) -> Expr | None:
    """From the first edge to the last, for an e that has kinks at the edges only.

    >>> x = sp.Symbol("x", real=True)
    >>> integral(x**2 * sp.exp(-abs(x)), x, [-sp.oo, sp.S.Zero, sp.oo])
    4
    """
    total = sp.S.Zero
    for a, b in pairwise(edges):
        inside = (
            0 if a == -b else b - 1 if a.is_infinite else a + 1 if b.is_infinite else (a + b) / 2
        )
        piece = _branch(e, x, sp.S(inside)).replace(
            lambda part: isinstance(part, sp.sin | sp.cos | sp.sinh | sp.cosh),
            lambda part: part.rewrite(sp.exp),
        )
        if not small(piece):
            return None
        for term in sp.Add.make_args(sp.expand(piece)):
            if (value := _of_term(term, x, a, b)) is None:
                return None
            total += value
    return sp.expand(sp.expand_complex(total) if total.has(sp.I) else total)


def _branch(e: Expr, x: Symbol, inside: Expr) -> Expr:
    """The formula that holds about a point."""
    if not e.has(x) or e.is_Atom:
        return e
    if isinstance(e, sp.Piecewise):
        return _branch(next(v for v, c in e.args if c.subs(x, inside)), x, inside)
    args = [_branch(arg, x, inside) for arg in e.args]
    if isinstance(e, sp.Abs | sp.sign):
        return sp.sign(args[0].subs(x, inside)) * (args[0] if isinstance(e, sp.Abs) else 1)
    if isinstance(e, sp.Min | sp.Max):
        return (min if isinstance(e, sp.Min) else max)(args, key=lambda arg: arg.subs(x, inside))
    return e.func(*args)


def _of_term(term: Expr, x: Symbol, a: Expr, b: Expr) -> Expr | None:
    """That of c·xⁿ·exp(rate·x), by parts."""
    weight, moving = term.as_independent(x, as_Add=False)
    n, rate = sp.S.Zero, sp.S.Zero
    for base, exponent in (f.as_base_exp() for f in sp.Mul.make_args(moving) if f.has(x)):
        if base == x and exponent.is_Integer and exponent > 0:
            n += exponent
        elif base == sp.E and not (exponent / x).has(x):
            rate += exponent / x
        else:
            return None
    if term != 0 and any(end.is_infinite and sp.re(rate) * end != -sp.oo for end in (a, b)):
        return None

    def at(end: Expr) -> Expr:
        if end.is_infinite:
            return sp.S.Zero
        if rate == 0:
            return end ** (n + 1) / (n + 1)
        parts = ((-1) ** k * sp.ff(n, k) * end ** (n - k) / rate ** (k + 1) for k in range(n + 1))
        return sp.exp(rate * end) * sp.Add(*parts)

    return weight * (at(b) - at(a))
