"""Recognise a density among arrays, by matching its signature against the catalogue's own."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

import sympy as sp
from sympy import Expr, Symbol

from ..algebra import roots
from ..algebra.arrays.features import square
from ..algebra.arrays.nodes import Inverse, is_array, scalars
from ..algebra.arrays.normal import assembled, neat, normal, put, terms
from ..algebra.arrays.signature import Signature, signature
from ..algebra.arrays.veil import Veil, with_logs_expanded
from ..algebra.features import ONE, features
from ..algebra.forms import factored, shortest
from ..algebra.signs import Signs
from ..model.domain import Domain
from ..model.family import Family
from ..model.space import signs_of
from ..model.weighing import log_density
from . import _with_plain_ends, get
from . import recognise as scalar


@dataclass(frozen=True)
class Match(scalar.Match):
    """A match whose values may hold arrays. It is never cut."""

    def _at(self, e: Expr, x: Expr) -> Expr:
        symbols = {self.family.symbols[name]: value for name, value in self.values.items()}
        return put(e, {**symbols, self.family.variable: x})

    def log_density(self, signs: Signs) -> Expr:
        logs = self._at(log_density(self.family), self.change)
        return with_logs_expanded(logs + sp.log(self.jacobian), signs)


def recognise(kernel: Expr, v: Symbol, domain: Domain, signs: Signs) -> Match | None:
    """The family whose density is proportional to exp(kernel), in an array or in a number."""
    if not domain.shape:
        return _number(kernel, v, domain, signs)
    if (ours := signature(kernel, v, signs)) is None:
        return None
    for family, own, theirs in _templates(domain):
        if set(ours.values) <= set(theirs.values):
            pairs = [(e, ours.values.get(key, sp.S.Zero)) for key, e in theirs.values.items()]
            if (values := _solve(pairs, own, family, signs)) is not None:
                return Match(family, v, ONE, values, (), None)
    return None


def constant(e: Expr, v: Symbol, signs: Signs) -> Expr | None:
    """What is left of a log-density without its features. For a square, that is its top."""
    if is_array(v):
        return (found := signature(e, v, signs)) and found.constant
    if (form := square(e, v)) is not None:
        return form.top
    veil = Veil(signs)
    return veil.lifted(features(veil(e), v, veil.signs).get(ONE, sp.S.Zero))


def _number(kernel: Expr, v: Symbol, domain: Domain, signs: Signs) -> Match | None:
    """The scalar recogniser's answer, for which each trace and determinant is a constant."""
    veil = Veil(signs)
    if any(each.has(v) for each in scalars(kernel)):
        if (form := square(kernel, v)) is None:
            return None
        kernel = -form.bend * (v - form.centre) ** 2 / 2
    found = scalar.recognise(veil(kernel), v, domain, veil.signs, cut=False)
    if found is None:
        return None
    values = {name: veil.lifted(value) for name, value in found.values.items()}
    change, jacobian = map(veil.lifted, (found.change, found.jacobian))
    return Match(found.family, change, jacobian, values, tuple(map(veil.lifted, found.needs)), None)


@lru_cache(maxsize=32)
def _templates(domain: Domain) -> list[tuple[Family, dict[str, Symbol], Signature]]:
    """The entries on this domain, with signatures in symbols that no user's can clash with."""
    found = []
    for family in (get(name) for name in _with_plain_ends() if get(name).support.shape):
        support = family.support
        pairs = zip((*support.shape, support.total), (*domain.shape, domain.total), strict=False)
        sizes = {theirs: ours for theirs, ours in pairs if theirs in support.sizes and ours}
        if support.subs(sizes) != domain:
            continue
        family = family.resized(sizes) if set(sizes.items()) - {(s, s) for s in sizes} else family
        own = {name: each.symbol(f"%{name}") for name, each in family.params.items()}
        hidden = put(log_density(family), {family.symbols[name]: own[name] for name in own})
        if theirs := signature(hidden, family.variable, signs_of(family)):
            found.append((family, own, theirs))
    return found


def _solve(
    pairs: list[tuple[Expr, Expr]], own: Mapping[str, Symbol], family: Family, signs: Signs
) -> dict[str, Expr] | None:
    """One parameter at a time; the equations that are left over must then hold as they stand."""
    values: dict[Symbol, Expr] = {}
    for theirs, ours in sorted(pairs, key=lambda pair: len(pair[0].free_symbols & {*own.values()})):
        unsolved = [s for s in own.values() if theirs.has(s) and s not in values]
        theirs = put(theirs, values)
        if not unsolved and all(factored(c) == 0 for c in terms(theirs - ours).values()):
            continue
        if len(unsolved) != 1 or (found := isolate(theirs, ours, unsolved[0], signs)) is None:
            return None
        values[unsolved[0]] = neat(found) if is_array(found) else shortest(found)
    named = {name: values.get(symbol, sp.nan) for name, symbol in own.items()}
    veil = Veil(signs)
    for name, domain in family.params.items():
        value = named[name]
        if value.has(sp.nan, sp.zoo) or (value == 0 and domain.entry.contains(value) is False):
            return None
        if domain.definite and (value == 0 or veil.definite(-value)):
            return None
    return named


def isolate(e: Expr, value: Expr, symbol: Symbol, signs: Signs) -> Expr | None:
    """Solve e = value, if each step of e can be undone in one way only."""
    if e == symbol:
        return normal(value)
    if not is_array(e):
        return roots.isolate(e, value, symbol, signs)
    rest = dict(terms(e))
    holders = [word for word in rest if sp.Mul(*word).has(symbol)]
    if len(holders) != 1 or len(holders[0]) != 1:
        return None
    (factor,), c = holders[0], rest.pop(holders[0])
    value = (value - assembled(rest)) / c
    if isinstance(factor, Inverse) and value != 0:
        return isolate(factor.args[0], normal(Inverse(value)), symbol, signs)
    return normal(value) if factor == symbol and not value.has(symbol) else None
