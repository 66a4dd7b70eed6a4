"""The same value, in the shape that a textbook gives it."""

from __future__ import annotations

from collections import defaultdict

import sympy as sp
from sympy import Expr

from ..algebra.calculus import Nonzero


def arranged(e: Expr) -> Expr:
    """θ^(k+1) for θ·θᵏ, −(a + 1) for (−a − 1), ln(2π) for ln 2 + ln π, and no guard for 0·ln 0."""

    def product(e: Expr) -> Expr:
        if not e.is_commutative:
            numbers, word = e.args_cnc()
            return sp.Mul(arranged(sp.Mul(*numbers)), *word)
        bases = [factor.as_base_exp()[0] for factor in e.args]
        e = sp.powsimp(e, combine="exp") if len(set(bases)) < len(bases) else e
        for factor in e.args if e.is_Mul else ():
            if factor.is_Add and all(term.could_extract_minus_sign() for term in factor.args):
                return sp.Mul(-1, -factor, *(other for other in e.args if other != factor))
        return e

    def total(e: Expr) -> Expr:
        logs = defaultdict(list)
        for term in e.args:
            for factor in sp.Mul.make_args(term):
                if isinstance(factor, sp.log) and factor.is_number and factor.is_real:
                    logs[term / factor].append((term, factor.args[0]))
                    break
        for weight, found in logs.items():
            if len(found) > 1:
                terms, numbers = zip(*found, strict=True)
                e = e - sp.Add(*terms) + weight * sp.log(sp.Mul(*numbers))
        return e

    e = e.replace(Nonzero, lambda u: u).replace(lambda part: part.is_Mul, product)
    return e.replace(lambda part: part.is_Add, total)


def one_radical(e: Expr) -> Expr | None:
    """√2·√m/2 as √(m/2), and √2/(2√π σ) as 1/(σ √(2π))."""
    roots = [f for f in e.args if f.is_Pow and abs(f.exp) == sp.S.Half]
    if len(roots) < 2:
        return None
    number, rest = sp.Mul(*(f for f in e.args if f not in roots)).as_coeff_Mul()
    inside = sp.Mul(*(f**2 for f in roots))
    square, weight = (inside * number**2).as_coeff_Mul()[0], inside.as_coeff_Mul()[0]
    if square.is_Rational and square.p * square.q <= 4 * weight:
        inside, number = inside * number**2, sp.sign(number)
    below = sp.fraction(inside)[0] == 1
    radical = sp.Pow(
        1 / inside if below else inside, sp.Rational(-1 if below else 1, 2), evaluate=False
    )
    return (
        sp.Mul(*(f for f in (number, *sp.Mul.make_args(rest)) if f != 1), radical, evaluate=False)
        if (number, rest) != (1, 1)
        else radical
    )


def one_denominator(e: Expr) -> tuple[Expr, Expr]:
    """A number and what it multiplies: −1/2 and a + b for −a/2 − b/2."""
    below = [getattr(term.as_coeff_Mul()[0], "q", 1) for term in sp.Add.make_args(e)]
    if below.count(q := max(below)) < 2 or q == 1 or not set(below) <= {1, q}:
        return sp.S.One, e
    q *= -1 if all(term.could_extract_minus_sign() for term in e.args) else 1
    return sp.Rational(1, q), sp.Add(*(term * q for term in e.args))
