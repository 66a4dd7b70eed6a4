"""How a number depends on one array: as a square, by traces and a determinant, or entry by entry.

Maxima, conjugate families and samplers are all read off these three forms.
"""

from __future__ import annotations

from dataclasses import dataclass

import sympy as sp
from sympy import Expr, Symbol

from ..calculus import derivative
from ..forms import factored, length
from ..signs import Signs
from .calculus import gradient, jacobian
from .nodes import (
    DEFINITE,
    ONE,
    Array,
    Det,
    Diagonal,
    Each,
    Entry,
    Eye,
    Inverse,
    MultiGamma,
    Scalar,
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
from .normal import assembled, collected, gathered, grouped, normal, put, terms
from .veil import Veil

ZERO = sp.S.Zero


@dataclass(frozen=True)
class Square:
    """top − (v − centre)ᵀ·bend·(v − centre)/2."""

    centre: Expr
    bend: Expr
    top: Expr


def square(e: Expr, v: Symbol) -> Square | None:
    """Complete the square in a vector or a number."""
    if any(isinstance(each, MultiGamma) and each.has(v) for each in scalars(e)):
        return None
    rest, weights = _squares(e, v)
    own = {u: centre for u in weights if (centre := _zero_of(u, v)) is not None}
    if len(weights) == len(own) == 1:
        ((u, centre),) = own.items()
        return Square(centre, normal(2 * factors(jacobian(u, v))[0] ** 2 * weights[u]), rest)
    slope = gradient(e, v)
    if (second := jacobian(slope, v)) is None or second == 0:
        return None
    bend, pull = normal(-second), put(slope, {v: ZERO})
    if is_array(v):
        number, word = grouped(terms(bend), clear=True)
        centre = normal(Inverse(sp.Mul(*word)) * pull / number)
    else:
        bend, centre = factored(bend), factored(pull / bend)
    if len(weights) != 2 or not own or (is_array(v) and not centre.has(Inverse)):
        return Square(centre, bend, gathered(e.xreplace({v: centre})))
    # The least of (Cv − d)ᵀA(Cv − d) + (v − m)ᵀB(v − m) is (Cm − d)ᵀ(A⁻¹ + CB⁻¹Cᵀ)⁻¹(Cm − d).
    plain, m = own.popitem()
    b, ((other, a),) = weights.pop(plain), weights.items()
    gap, stretch = put(other, {v: m}), jacobian(other, v) * Inverse(jacobian(plain, v))
    spread = terms(Inverse(a) + stretch * Inverse(b) * Transpose(stretch))
    number, word = grouped(spread, clear=True)  # with no N in a denominator, N may be 0
    between = Trace(Transpose(gap) * Inverse(sp.Mul(*word)) * gap) / number
    return Square(centre, bend, gathered(rest - between))


def _squares(e: Expr, v: Symbol) -> tuple[Expr, dict[Expr, Expr]]:
    """e as rest − Σ uᵀ·A·u with each u linear in v: the rest, and each A by its u, or none."""
    parts = collected(e, v)
    rest, weights = parts.pop(ONE, ZERO), dict[Expr, Expr]()
    for part, c in parts.items():
        if not (found := _weighted(part, v)) or jacobian(found[0], v) is None:
            return rest, {}
        weights[found[0]] = weights.get(found[0], 0) - c * found[1]
    return rest, weights


def _zero_of(u: Expr, v: Symbol) -> Expr | None:
    """m, if u is a multiple of v − m."""
    number, word = factors(jacobian(u, v))
    return put(-u / number, {v: ZERO}) if word == (Eye(shape_of(v)[0]),) * is_array(v) else None


def _weighted(part: Expr, v: Symbol) -> tuple[Expr, Expr] | None:
    """u and A, if this is uᵀ·A·u and only u holds v."""
    if is_form(part):
        first, *middle, u = factors(part.args[0])[1]
        weight = sp.Mul(*middle) * Eye(shape_of(u)[0])
        symmetric = normal((weight + Transpose(weight)) / 2)
        return (u, symmetric) if first.args[0] == u and not weight.has(v) else None
    if part.is_Pow and part.exp == 2 and not (is_array(v) or scalars(part)):
        return part.base, ONE
    if isinstance(part, Total):
        free, moving = part.args[0].as_independent(v, as_Add=False)
        if moving.is_Pow and moving.exp == 2:
            return normal(Each(moving.base, part.args[1])), Diagonal(Each(free, part.args[1]))
    return None


def completed(e: Expr, v: Symbol, signs: Signs) -> Expr:
    """With each square in a vector that was multiplied out put back, so that it cannot cancel."""
    if not (is_column(v) and v.facts.lo == -sp.oo and e.has(v)) or isinstance(e, Scalar):
        return e
    e = e.func(*(completed(arg, v, signs) for arg in e.args))
    parts = collected(e, v) if e.is_Add else {}
    parts = {part: c for part, c in parts.items() if isinstance(part, Trace | Total)}
    polynomial = sp.Add(*(part * c for part, c in parts.items()))
    if len(parts) < 2 or _squares(polynomial, v)[1] or not (form := square(polynomial, v)):
        return e
    if DEFINITE not in (Veil(signs).definite(side * form.bend) for side in (1, -1)):
        return e
    gap = v - form.centre
    rest = sp.Add(*(part * c for part, c in collected(e, v).items() if part not in parts))
    return gathered(rest + form.top) - normal(Trace(Transpose(gap) * form.bend * gap)) / 2


def lemma(e: Expr, v: Symbol) -> Expr:
    """Write each det(M + c·u·uᵀ) in which only u holds v as det(M)·(1 + c·uᵀM⁻¹u)."""
    changes = {}
    for part in (each for each in scalars(e) if isinstance(each, Det) and each.has(v)):
        fixed = dict(terms(part.args[0]))
        moving = [word for word, c in fixed.items() if c.has(v) or sp.Mul(*word).has(v)]
        if len(moving) == 1 < len(fixed) and is_column(moving[0][0]):
            c, (u, *row) = fixed.pop(moving[0]), moving[0]
            matrix = assembled(fixed)
            changes[part] = Det(matrix) * (1 + c * Trace(sp.Mul(*row) * Inverse(matrix) * u))
    return put(e, changes)


@dataclass(frozen=True)
class Traces:
    """rest + power·ln det U − trace(direct·U) − trace(inverse·U⁻¹)."""

    power: Expr
    direct: Expr
    inverse: Expr
    rest: Expr


def traces(e: Expr, u: Array) -> Traces | None:
    """That form in a positive definite matrix, if e has it."""
    w, level = Array(f"{u.name}⁻¹", u.facts), Symbol("@level", real=True)
    flat = put(e, {sp.log(Det(u)): level, Inverse(u): w})
    slopes = [gradient(flat, level), gradient(-flat, u), gradient(-flat, w)]
    if any(slope.has(u, w, level) for slope in slopes):
        return None
    power, direct, inverse = slopes
    rest = put(flat, dict.fromkeys((u, w, level), ZERO))
    return Traces(min(factored(power), power, key=length), direct, inverse, rest)


@dataclass(frozen=True)
class Entries:
    """rest + the total of `term`, a veiled expression in which `entry` is that of the vector."""

    term: Expr
    entry: Symbol
    rest: Expr
    veil: Veil
    size: Expr

    def vector(self, e: Expr) -> Expr:
        return normal(Each(self.veil.lifted(e), self.size))

    def total(self, e: Expr) -> Expr:
        return normal(Total(self.veil.lifted(e), self.size))

    @property
    def slope(self) -> Expr:
        return derivative(self.term, self.entry)


def entries(e: Expr, v: Array, signs: Signs) -> Entries | None:
    """That form in a vector, if no term of e holds two of its entries."""
    parts, found = collected(e, v), []
    rest = parts.pop(ONE, ZERO)
    for part, c in parts.items():
        if is_form(part):
            word = factors(part.args[0])[1]
            cut = 1 if word[0].has(v) else len(word) - 1
            found.append(c * Entry(Transpose(sp.Mul(*word[:cut]))) * Entry(sp.Mul(*word[cut:])))
        elif isinstance(part, Total):
            found.append(c * part.args[0])
        else:
            return None
    term, veil = normal(sp.Add(*found)), Veil(signs)
    sizes = {shape_of(each.args[0]) for each in scalars(term) if isinstance(each, Entry)}
    if any(each.has(v) and each != Entry(v) for each in scalars(term)) or len(sizes) > 1:
        return None
    return Entries(veil(term), veil(Entry(v)), rest, veil, shape_of(v)[0])
