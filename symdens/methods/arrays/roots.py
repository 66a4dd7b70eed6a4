"""The maximum in one unknown, where the form of the objective gives it."""

from __future__ import annotations

from dataclasses import dataclass

import sympy as sp
from sympy import Expr, Symbol

from ...algebra.arrays.features import entries, square, traces
from ...algebra.arrays.nodes import Det, Entry, Inverse, Ones, Total, is_array, scalars
from ...algebra.arrays.normal import collected, gathered, grouped, neat, normal, short, terms
from ...algebra.arrays.veil import Veil, with_logs_expanded
from ...algebra.calculus import derivative
from ...algebra.forms import factored
from ...algebra.roots import maximum
from ...algebra.signs import Signs
from ...model.domain import WORDS, Domain
from ...record.steps import Line, N, Prose

ZERO = sp.S.Zero


@dataclass(frozen=True)
class Root:
    """`top` is the objective there. It is the maximum, for any data, if it is `sure`.

    Otherwise it is so where it lies in its domain and each of `needs` is positive.
    """

    value: Expr
    top: Expr
    sure: bool
    reason: Prose
    needs: tuple[Expr, ...] = ()
    lines: tuple[Line, ...] = ()


def solve(e: Expr, u: Symbol, domain: Domain, signs: Signs, multiplier: Symbol) -> Root | None:
    """The maximum of e over the unknown's domain, if a formula is shown to give it."""
    if domain.definite:
        return _matrix(e, u, domain, signs)
    if domain.total is not None:
        return _lagrange(e, u, signs, multiplier)
    if len(domain.shape) > 1:
        return None
    inside = is_array(u) or any(each.has(u) for each in scalars(e))
    if inside and domain.entry == WORDS["real"] and (root := _vertex(e, u, signs)):
        return root
    return _entrywise(e, u, domain, signs) if is_array(u) or not inside else None


def _vertex(e: Expr, u: Symbol, signs: Signs) -> Root | None:
    veil = Veil(signs)
    if (form := square(e, u)) is None:
        return None
    if not (veil.definite(form.bend) if is_array(u) else veil.sign(form.bend) == 1):
        return None
    reason: Prose = ("The score is linear in ", u, ", and the Hessian, ", neat(-form.bend))
    reason += (f", is negative{' definite' * is_array(u)}, so its one root is the maximum",)
    return Root(neat(form.centre), form.top, True, reason)


def _matrix(e: Expr, u: Symbol, domain: Domain, signs: Signs) -> Root | None:
    """c·ln det W − trace(B·W) is concave in W, which is the unknown or its inverse."""
    veil, form = Veil(signs), traces(e, u)
    if form is None or (form.direct == 0) == (form.inverse == 0):
        return None
    side, other = (1, form.direct) if form.inverse == 0 else (-1, form.inverse)
    if (sign := veil.sign(weight := side * form.power)) in (0, -1):
        return None
    best = neat(other / weight)
    number, word = grouped(terms(best), clear=True)
    value = neat(Inverse(sp.Mul(*word)) / number) if side == 1 else best
    top = with_logs_expanded(form.rest - weight * (sp.log(Det(best)) + domain.shape[0]), signs)
    reason = (
        "The likelihood is concave in ", u if side == 1 else Inverse(u), ". ",
        *(("Invert the equation",) if side == 1 else ("Multiply by ", u, " on both sides")),
        "; the root is the maximum if it is positive definite, and otherwise there is none",
    )  # fmt: skip
    needs = () if sign else (_numerator(weight),)
    return Root(
        value, top, bool(veil.definite(other)) and not any(map(scalars, needs)), reason, needs
    )


def _numerator(e: Expr) -> Expr:
    """What has the sign of e: e without the factors that are sure to be positive."""
    return sp.Mul(*(f for f in sp.Mul.make_args(short(e)) if not f.is_positive))


def _lagrange(e: Expr, p: Symbol, signs: Signs, multiplier: Symbol) -> Root | None:
    """Σ cᵢ ln pᵢ, on the simplex."""
    form = entries(e, p, signs)
    if form is None or (weight := factored(form.slope * form.entry)).has(form.entry):
        return None
    total = short(form.total(weight))
    value = neat(form.vector(weight) / total)
    top = normal(e.xreplace({p: value}))
    lines = (
        Line(form.vector(form.slope) - multiplier * Ones(form.size), ZERO),
        Line(multiplier, total),
    )
    reason = (
        "Each entry of ", p, " is then a weight over ", multiplier, ", and ",
        Total(Entry(p), form.size), " = 1 fixes the multiplier. The likelihood is concave in ", p,
        " where no weight is negative",
    )  # fmt: skip
    sure = form.veil.signs(weight) == 1
    return Root(value, top, sure, reason, () if sure else (_numerator(total),), lines)


def _entrywise(e: Expr, u: Symbol, domain: Domain, signs: Signs) -> Root | None:
    """A number, or each entry on its own, as for a scalar family."""
    form = entries(e, u, signs) if is_array(u) else None
    if is_array(u) and form is None:
        return None
    veil = form.veil if form else Veil(signs)
    term, t = (form.term, form.entry) if form else (veil(e), u)
    root = maximum(derivative(term, t), t, (domain.lo, domain.hi), veil.signs, N)
    closed = domain.lo_closed or domain.hi_closed
    if root is None or root.kind == "angle" or (closed and not (root.inside or root.clipped)):
        return None
    best = root.value if root.inside or not closed else root.clipped
    needs = () if root.needs is None else (veil.lifted(root.needs),)
    if form and any(need.has(Entry) for need in needs):
        return None
    top = veil.lifted(sp.Add(*(c * f.xreplace({t: best}) for f, c in collected(term, t).items())))
    top = gathered(with_logs_expanded(form.rest + form.total(top) if form else top, signs))
    subject: Prose = ("each entry of ", u) if form else (u,)
    reason = (
        "Solve for ",
        *subject,
        ": its score is positive below the root and negative above it",
    )
    value = neat(form.vector(best)) if form else veil.lifted(best)
    return Root(value, top, root.inside, reason, needs)
