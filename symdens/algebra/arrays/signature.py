"""The features of a log-density in one array, each with its coefficient.

Two log-densities with equal signatures differ by a constant, which is what the recogniser uses.
"""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass

import sympy as sp
from sympy import Expr

from ..features import exponentiated, features
from ..forms import factored
from ..signs import Signs
from .features import Entries, entries, lemma, square, traces
from .nodes import ONE, Array, is_column
from .normal import collected, normal
from .veil import logarithm, with_logs_expanded

ENTRY = sp.Symbol("#entry", positive=True)


@dataclass(frozen=True)
class Signature:
    """By key, the numbers and arrays that fix how a function changes; and its constant."""

    values: dict[Hashable, Expr]
    constant: Expr


def signature(e: Expr, v: Array, signs: Signs) -> Signature | None:
    """None if e has none of the known forms in v."""
    found = None
    if v.facts.definite and (form := traces(e, v)):
        sides: dict[Hashable, Expr]
        sides = {"ln det": form.power, "direct": form.direct, "inverse": form.inverse}
        found = Signature(sides, form.rest)
    elif is_column(v) and v.facts.total is None:
        found = _quadratic(with_logs_expanded(lemma(e, v), signs), v, signs)
    elif is_column(v) and (by_entry := entries(e, v, signs)):
        found = _entrywise(by_entry, v)
    if found is None:
        return None
    return Signature({key: c for key, c in found.values.items() if c != 0}, found.constant)


def _quadratic(e: Expr, v: Array, signs: Signs) -> Signature | None:
    """A square, or a multiple of ln(1 + a square)."""
    parts = collected(e, v)
    rest = parts.pop(ONE, sp.S.Zero)
    if not any(isinstance(part, sp.log) for part in parts):
        form = square(e, v)
        return Signature({"centre": form.centre, "bend": form.bend}, form.top) if form else None
    (part, power), *others = parts.items()
    if others or (form := square(part.args[0], v)) is None:
        return None
    width = normal(-form.bend / (2 * factored(form.top)))
    values: dict[Hashable, Expr] = {"centre": form.centre, "width": width, "power": power}
    return Signature(values, rest + power * logarithm(form.top, signs))


def _entrywise(form: Entries, v: Array) -> Signature | None:
    t, term, signs = form.entry, form.term, form.veil.signs
    if v.facts.total == 1 and v.facts.hi == sp.oo:  # each count is 0 or 1, so anything is a line
        low, high = (term.xreplace({t: sp.Integer(end)}) for end in (0, 1))
        term = low + t * (high - low)
    parts = features(term, t, signs)
    values: dict[Hashable, Expr] = {}
    constant = form.rest + form.total(parts.pop(ONE, sp.S.Zero))
    for feature, c in parts.items():
        if feature == t:  # the total is fixed, so only the shares of these weights matter
            weights = exponentiated(c, signs)
            values["shares"] = normal(form.vector(weights) / form.total(weights))
            constant += v.facts.total * logarithm(form.total(weights), signs)
        elif isinstance(feature, sp.loggamma) and not (shift := feature.args[0] - t).is_number:
            if shift.has(t) or ("shift", c) in values:
                return None
            values["shift", c] = form.vector(shift)
        else:
            values[feature.xreplace({t: ENTRY})] = form.vector(c)
    return Signature(values, constant)
