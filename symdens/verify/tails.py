"""Hold the condition under which a moment exists against the tails of its density.

No sample comes near the edge of such a condition, and no quadrature could tell the two sides of it
apart. The power at which the density falls can.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain, pairwise
from typing import Any

import numpy as np
import sympy as sp
from sympy import Expr, Symbol

from ..algebra.evaluate import Undefined
from ..model.arrays.space import domain_of
from ..model.domain import Domain
from ..model.space import domains, hull
from ..record.inference import Inference
from ..record.steps import N, Quantity
from ..record.verdicts import Verdict
from .oracle import Oracle, Values

ORDERS = {"mean": 1, "variance": 2}
_UNTESTED = Verdict("checked", "The edge of its condition is not tested.")
Ray = tuple[Any, Any, int]  # start + t·direction, about which the volume grows as this power of t


def condition(
    record: Inference, oracle: Oracle, claim: Quantity, value: Callable[[Expr], Any]
) -> Verdict:
    """The `needs` hold just where the moment's integral converges. `value` is at one sample."""
    order, law = ORDERS.get(claim.kind.partition(".")[2]), _law(record, claim)
    if not (order and law):
        return _UNTESTED if order and claim.needs else Verdict("checked")
    tails = _Tails(oracle, *law)
    stated = sp.Tuple(law[1], *claim.needs, *record.needs).free_symbols - {law[0]}
    ranges = {N: Domain(sp.S.One, sp.oo, True), **domains(record.family), **record.ranges}
    ranges = {s: ranges[s] for s in sorted(stated, key=str) if s in ranges and s.is_commutative}
    stated = stated.union(*(each.free_symbols for each in (*ranges.values(), law[2])))
    start = {s: value(s) for s in stated | {*record.family.sizes.values()}}
    points = []
    for point in chain(oracle.beside(claim.needs, start, ranges), _probes(oracle, start, ranges)):
        with suppress(Undefined):
            valid = all(oracle.holds(point[s], each, False, point) for s, each in ranges.items())
            if valid and all(oracle(need, point) > 0 for need in record.needs):
                points.append((point, all(oracle(need, point) > 0 for need in claim.needs)))

    def judged(order: int) -> Verdict:
        found = [tails.converges(point, order) for point, _ in points]
        for (point, said), converges in zip(points, found, strict=True):
            if converges is not None and converges != said:
                claimed, actual = ("a value", "none") if said else ("none", "finite")
                why = f"That is the {claim.kind}, by the tail of its density."
                return oracle.refuted((), {s: point[s] for s in ranges}, claimed, actual, why)
        return Verdict("checked") if False in found or not claim.needs else _UNTESTED

    # A mean of either sign may be stated under the condition of its square, which is enough.
    if not (verdict := judged(order)) and law[2].lo == -sp.oo and judged(2) == Verdict("checked"):
        return Verdict("checked")
    return verdict


def _law(record: Inference, claim: Quantity) -> tuple[Symbol, Expr, Domain] | None:
    """The variable of a moment, its log-density and its range.

    A truncated posterior has none here: its formulas may need more than its moments do.
    """
    family, closed, v = record.family, record.closed, claim.unknown
    log_p = closed and (closed.predictive if v is None else closed.marginals.get(v))
    domain = domain_of(family, v := family.variable if v is None else v)
    if log_p is None or len(domain.shape) > 1 + domain.definite:
        return None
    return v, log_p, record.limits.get(v) or hull(domain, family, record.known)


def _probes(oracle: Oracle, start: Values, ranges: dict[Symbol, Domain]) -> Iterator[Values]:
    """Each number in turn near the end of its range, and larger."""
    for s, domain in ranges.items():
        yield start | {s: 10 * start[s]}
        if domain.lo != -sp.oo:
            yield start | {s: oracle(domain.lo, start) + oracle.c.one / 8}


class _Tails:
    def __init__(self, oracle: Oracle, v: Symbol, log_p: Expr, domain: Domain) -> None:
        self.oracle, self.v, self.log_p, self.domain = oracle, v, log_p, domain
        # Whole numbers and matrices have to keep their units' digit; other values may be far out.
        self.logs = (58, 69, 80) if domain.integer or domain.shape else (800, 900, 1000)

    def converges(self, point: Values, order: int) -> bool | None:
        """Whether the moment of this order does; None if the tails do not show it."""
        try:
            found = [self._along(ray, point, order) for ray in self._rays(point)]
        except Undefined:
            return None
        return False if False in found else None if None in found or not found else True

    def _rays(self, point: Values) -> Iterator[Ray]:
        domain = self.domain
        ends = ((1, domain.hi), (-1, domain.lo)) if domain.total is None else ()
        sides = [side for side, end in ends if end.is_infinite]
        if not domain.shape:
            yield from ((0, side, 0) for side in sides)
            return
        size = int(self.oracle(domain.shape[0], point))
        eye = np.eye(size, dtype=int) * self.oracle.c.one
        if domain.definite:  # one eigenvalue grows
            yield eye, eye[:, :1] * eye[0], size - 1
            return
        ones = eye.sum(1, keepdims=True)
        for side in sides:
            yield from ((side * ones, side * eye[:, :1], 0), (0, side * ones, size - 1))

    def _along(self, ray: Ray, point: Values, order: int) -> bool | None:
        """By the slope of ln(t^(order + 1)·volume·density) in ln t, once that has settled."""
        c, (start, direction, power) = self.oracle.c, ray
        levels = []
        for t in (c.floor(c.exp(each)) for each in self.logs):
            level = self.oracle(self.log_p, point | {self.v: start + direction * t})
            levels.append((c.log(t), level + (order + 1 + power) * c.log(t)))
        near, far = ((b - a) / (t - s) for (s, a), (t, b) in pairwise(levels))
        return bool(far < 0) if abs(far - near) < abs(far) / 20 else None
