"""The shape of a density among arrays, which says how to draw from it and what its moments are."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace

import sympy as sp
from sympy import Expr, Symbol, oo

from ..algebra.arrays.features import entries, lemma, square
from ..algebra.arrays.nodes import (
    ONE,
    Diagonal,
    Each,
    Entry,
    Inverse,
    Ones,
    Total,
    Transpose,
    is_array,
    scalars,
)
from ..algebra.arrays.normal import neat, normal, put
from ..algebra.arrays.signature import ENTRY, signature
from ..algebra.arrays.veil import Veil, with_logs_expanded
from ..algebra.features import exponentiated
from ..algebra.forms import factored, shortest
from ..algebra.signs import Signs
from ..model.domain import WORDS, Domain
from .recognise import recognise

RADIUS = Symbol("q", positive=True)
Moment = tuple[Expr, tuple[Expr, ...]]  # a formula, and what has to be positive for it to hold


@dataclass(frozen=True)
class Shape:
    """A sampler of `runtime.arrays.shapes`, and its arguments.

    `level` is the log-density in `RADIUS`, or that of each entry. With `logs`, the shape is that of
    the entries' logarithms. The variance of a vector is its covariance matrix.
    """

    kind: str
    arguments: Mapping[str, Expr]
    mean: Moment | None = None
    variance: Moment | None = None
    level: Expr | None = None
    logs: bool = False


def shape(e: Expr, v: Symbol, domain: Domain, signs: Signs) -> Shape | None:
    """The shape of a normalised log-density in an array; None if it has none of the known ones."""
    if domain.definite or domain.total is not None:
        found = signature(e, v, signs)
        return _by_signature(found.values, domain) if found else None
    if len(domain.shape) != 1:
        return None
    if domain.entry == WORDS["real"] and (round_ := _elliptical(e, v, domain.shape[0], signs)):
        return round_
    if form := entries(e, v, signs):
        return Shape("Independent", {}, level=Each(form.veil.lifted(form.term), form.size))
    if domain.entry == WORDS["positive"]:
        t = replace(domain, lo=-oo).symbol("#t")
        moved = put(e, {v: Each(sp.exp(Entry(t)), *domain.shape)}) + Total(Entry(t), *domain.shape)
        inner = _elliptical(with_logs_expanded(moved, signs), t, domain.shape[0], signs)
        return inner and replace(inner, mean=None, variance=None, logs=True)
    return None


def _elliptical(e: Expr, v: Symbol, size: Expr, signs: Signs) -> Shape | None:
    """The density is a function of q = (v − centre)ᵀ·spread⁻¹·(v − centre)."""
    e = with_logs_expanded(lemma(e, v), signs)
    if form := square(e, v):
        centre, spread = neat(form.centre), neat(Inverse(form.bend))
        return Shape("Gaussian", {"centre": centre, "spread": spread}, (centre, ()), (spread, ()))
    parts = [each for each in scalars(e) if each.has(v)]
    if len(parts) != 1 or not (form := square(-parts[0] / 2, v)):
        return None
    centre, spread = neat(form.centre), neat(Inverse(form.bend))
    level = e.xreplace({parts[0]: RADIUS - 2 * form.top}).as_independent(RADIUS, as_Add=True)[1]
    found = Shape("Elliptical", {"centre": centre, "spread": spread}, level=level)
    veil = Veil(signs)
    kernels = (veil(level) + (size / 2 - 1 + k) * sp.log(RADIUS) for k in (0, ONE / 2, 1))
    whole, first, second = (
        recognise(each, RADIUS, WORDS["positive"], veil.signs, cut=False) for each in kernels
    )
    if not (whole and first and second and whole.log_mass and second.log_mass):
        return found
    mean_q = veil.lifted(exponentiated(second.log_mass - whole.log_mass, veil.signs))
    needs = [tuple(map(veil.lifted, match.needs)) for match in (first, second)]
    variance = neat(sp.powsimp(factored(mean_q / size)) * spread)
    return replace(found, mean=(centre, needs[0]), variance=(variance, needs[1]))


def _by_signature(values: Mapping[Hashable, Expr], domain: Domain) -> Shape | None:
    size, n = domain.shape[0], domain.total
    ones, counts = Ones(size), values.get(sp.loggamma(ENTRY + 1))
    if domain.definite and set(values) - {"ln det"} in ({"direct"}, {"inverse"}):
        power = values.get("ln det", sp.S.Zero)
        if "direct" in values:
            nu, scale = shortest(2 * power + size + 1), neat(Inverse(2 * values["direct"]))
            return Shape("Wishart", {"nu": nu, "scale": scale}, (neat(nu * scale), ()))
        nu, scale = shortest(-2 * power - size - 1), neat(2 * values["inverse"])
        mean = neat(scale / (nu - size - 1)), (nu - size - 1,)
        return Shape("InverseWishart", {"nu": nu, "scale": scale}, mean)

    def moments(shares: Expr, count: Expr, spread: Expr) -> tuple[Moment, Moment]:
        variance = spread * (Diagonal(shares) - shares * Transpose(shares))
        return (neat(count * shares), ()), (neat(variance), ())

    if n is not None and not domain.integer and set(values) <= {sp.log(ENTRY)}:
        alpha = normal(values.get(sp.log(ENTRY), 0) + ones)
        total = normal(Total(Entry(alpha), size))
        return Shape("Dirichlet", {"alpha": alpha}, *moments(alpha / total, ONE, 1 / (total + 1)))
    if not domain.integer or not (counts == -ones or n == 1):
        return None
    others = {key: value for key, value in values.items() if key != sp.loggamma(ENTRY + 1)}
    if set(others) == {"shares"}:
        return Shape(
            "Multinomial", {"n": n, "p": others["shares"]}, *moments(others["shares"], n, n)
        )
    if set(others) == {("shift", 1)} and is_array(alpha := others["shift", 1]):
        total = normal(Total(Entry(alpha), size))
        spread = n * (n + total) / (1 + total)
        return Shape("Polya", {"n": n, "alpha": alpha}, *moments(alpha / total, n, spread))
    return None
