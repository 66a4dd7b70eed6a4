"""Exact arguments for the checker, and the one open-ended call: an integral for a message."""

from __future__ import annotations

import sympy as sp
from sympy import Expr, Symbol

from .forms import factor_polynomial, masked, small
from .limit import attempt

INTEGRAL_SECONDS = 3


def is_zero(e: Expr) -> bool:
    """Whether e reduces to 0 by SymPy's own rules, under its symbols' assumptions.

    False means only that it did not.

    >>> a = sp.Symbol("a", positive=True)
    >>> is_zero(2 / (sp.sqrt(a + 1) + 1) - 2 * (sp.sqrt(a + 1) - 1) / a)
    True
    """
    if e == 0:
        return True
    if e.has(sp.nan, sp.zoo) or e.count_ops() > 600:
        return False
    e = sp.bottom_up(e, _canonical)
    for _ in range(4):
        image, back = masked(e)
        if not small(image, 25):
            return False
        top, bottom = sp.fraction(sp.together(image))
        # Putting the roots back squares them, which may leave more to cancel.
        reduced = sp.expand(top).xreplace(back)
        if reduced == 0:
            return bool(sp.expand(bottom).xreplace(back) != 0)
        if reduced == e:
            break
        e = reduced
    return False


def _canonical(e: Expr) -> Expr:
    """One form for equal arguments, and sums of logarithms for logarithms of positive products."""
    if isinstance(e, sp.Pow | sp.exp) and not e.as_base_exp()[1].is_Integer:
        base, exponent = e.as_base_exp()
        if not (small(base) and small(exponent)):
            return e
        image, back = masked(base)
        pieces = sp.Mul.make_args(factor_polynomial(image).xreplace(back))
        inside = sp.expand(sp.Mul(*(piece for piece in pieces if not piece.is_positive)))
        bases = [inside, *(piece for piece in pieces if piece.is_positive)]
        exponents = sp.Add.make_args(sp.expand(exponent))
        return sp.Mul(*(each**part for each in bases for part in exponents), evaluate=False)
    if isinstance(e, sp.log) and small(e.args[0]):
        image, back = masked(e.args[0].doit())
        return sp.expand_log(sp.log(factor_polynomial(image).xreplace(back)))
    if isinstance(e, sp.loggamma):
        return sp.log(sp.gamma(sp.expand(e.args[0])))
    if isinstance(e, sp.sin | sp.cos):
        return sp.expand_trig(e)
    if isinstance(e, sp.factorial | sp.binomial | sp.beta):
        return e.rewrite(sp.gamma)
    return e


def total(density: Expr, x: Symbol, lo: Expr, hi: Expr, discrete: bool) -> Expr | None:
    """SymPy's opinion of an integral or a sum, if it has one in time. Check it before use."""

    def work() -> Expr:
        return sp.simplify((sp.summation if discrete else sp.integrate)(density, (x, lo, hi)))

    try:
        found = attempt(work, INTEGRAL_SECONDS, None)
    except Exception:  # SymPy's integrators fail in many ways, and none is the user's fault
        return None
    if isinstance(found, sp.Piecewise):
        found = found.args[0][0]
    return None if found is None or found.has(sp.Integral, sp.Sum, sp.hyper, sp.meijerg) else found
