"""Integrals of prior × likelihood as given, by the trapezoid rule in mpmath."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import count, pairwise
from typing import Any, NamedTuple

import sympy as sp
from sympy import Expr, Symbol

from ..algebra.evaluate import Undefined
from ..algebra.roots import isolate
from ..model.space import centres, domains, hull, in_ranges, kinks, signs_of
from ..runtime import SymdensError
from .mass import MOST_TERMS, gregory
from .oracle import Data, Oracle, Values

FINE, COARSE = 1e-34, 1e-14  # the share of the mass that may be left out
_EXTREMES = sp.Dummy("least", real=True), sp.Dummy("most", real=True)
Guess = tuple[float, float]  # a point among an unknown's mass, and its spread


class Node(NamedTuple):
    """The integrand at a point, and its factors: in the rule, at twice the step, and at the rim."""

    point: Values
    value: Any
    step: float = 1
    coarse: float = 1
    rim: float = 0


@dataclass(frozen=True)
class Value:
    """`bound` is a generous one on the error, and `error` what it should be."""

    value: Any
    error: Any
    bound: Any


class Integrals:
    """The guesses only place the nodes. With `upto`, an unknown stops at that value.

    The nodes reach far enough for each variance, and for the mean of `heavy`.
    """

    def __init__(
        self,
        oracle: Oracle,
        data: Data,
        fixed: Values,
        guesses: Mapping[Symbol, Guess],
        tolerance: float,
        upto: Values | None = None,
        heavy: Expr = sp.S.Zero,
    ) -> None:
        family, prior = oracle.family, oracle.prior
        assert prior
        if len(guesses) > 2:
            raise SymdensError("The checker's quadrature takes at most two unknowns.")
        self.oracle, self.c, self.data, self.tolerance = oracle, oracle.c, data, tolerance
        self.first, self.guesses, self.upto = guesses, dict(guesses), upto or {}
        self.heavy = heavy if len(guesses) == 1 else sp.S.Zero
        self.order, signs = list(guesses), signs_of(family)
        # One product with one exponential, whose factors are taken as soon as they can be.
        xs = [sp.Dummy(**oracle.x.assumptions0) for _ in data]
        product = sp.Mul(prior.density, *(family.density.xreplace({oracle.x: x}) for x in xs))
        product, self.factors = sp.powsimp(product, combine="exp", deep=False), []
        for i in range(len(self.order) + 1):
            later = self.order[i:]
            factor, product = (
                product.as_independent(*later, as_Add=False) if later else (product, 1)
            )
            self.factors.append(factor)
        fixed = fixed | dict(zip(xs, data, strict=True))
        rough = kinks(sp.Mul(*self.factors))
        places = {u: [isolate(k, sp.S.Zero, u, signs) for k in rough if k.has(u)] for u in guesses}
        if len(guesses) == 1 and not sp.log(prior.density).expand(force=True).is_polynomial(
            *guesses
        ):
            (u,) = guesses  # a piece's nodes crowd toward its ends, so they see a narrow peak there
            places[u] += centres(prior.density, u, domains(family)[u], signs)
        self.kinks = {u: [e for e in found if e is not None] for u, found in places.items()}
        self.ranges = {u: self._range(u, [*fixed, *self.order[:i]]) for i, u in enumerate(guesses)}
        tangled = in_ranges(family)
        self.guarded = not tangled.isdisjoint(domains(family).keys() & {*guesses, *prior.unknowns})
        self.nodes = self._nodes(fixed, 0, self.c.one, 0)

    def __call__(self, function: Callable[[Values], Any] = lambda _: 1) -> Value:
        """∫ function × prior × likelihood. Halving the step squares the error."""
        terms = [node.value * function(node.point) for node in self.nodes]
        groups: dict[tuple[float, ...], list[Any]] = {}
        for node, term in zip(self.nodes, terms, strict=True):
            groups.setdefault(node[2:], []).append(term)
        fine = coarse = size = rim = self.c.zero
        for (step, twice, outermost), group in groups.items():
            total, absolute = self.c.fsum(group), self.c.fsum(group, absolute=True)
            fine, coarse = fine + step * total, coarse + twice * total
            size, rim = size + step * absolute, rim + outermost * absolute
        change = abs(fine - coarse)
        return Value(fine, change**2 / (size or 1) + 10 * rim, change + 1e4 * rim)

    def _range(self, unknown: Symbol, given: list[Symbol]) -> tuple[list[Expr], list[Expr]]:
        """Bounds below and above: its domain's, and those that keep the data inside the support."""
        family, signs = self.oracle.family, signs_of(self.oracle.family)
        domain = hull(domains(family)[unknown], family, given)
        below, above = [domain.lo], [domain.hi]
        for end, side in ((family.support.lo, -1), (family.support.hi, 1)) if self.data else ():
            if end.has(unknown) and end.free_symbols <= {*given, unknown}:
                place = isolate(end, _EXTREMES[side > 0], unknown, signs)
                if place is not None and (trend := signs(sp.diff(end, unknown))):
                    (below if trend * side > 0 else above).append(place)
        return below, above

    def _values(self, expressions: list[Expr], point: Values) -> Iterator[Any]:
        if self.data:
            point = point | dict(zip(_EXTREMES, (min(self.data), max(self.data)), strict=True))
        for e in expressions:
            if e.free_symbols <= set(point):
                with suppress(Undefined):
                    yield self.oracle(e, point)

    def _nodes(self, point: Values, depth: int, scale: Any, floor: Any) -> list[Node]:
        """The nodes in the unknowns from this depth on. An error of `floor` does not matter."""
        try:
            scale *= self.oracle(self.factors[depth], point)
        except Undefined:
            return []
        if not 0 < abs(scale) < self.c.inf:
            return []
        if depth == len(self.order):
            allowed = not self.guarded or self.oracle.allows(self.data, point)
            return [Node(point, scale)] if allowed else []
        unknown = self.order[depth]
        lo, hi = (
            pick(self._values(e, point))
            for pick, e in zip((max, min), self.ranges[unknown], strict=True)
        )
        hi = min(hi, self.upto.get(unknown, hi))
        if unknown.is_integer:
            return self._sum(point, depth, scale, lo, hi)
        edges = [
            lo,
            *sorted({k for k in self._values(self.kinks[unknown], point) if lo < k < hi}),
            hi,
        ]
        for _ in range(3):
            pieces = (
                self._piece(point, depth, scale, floor, a, b) for a, b in pairwise(edges) if a < b
            )
            nodes, before = [node for piece in pieces for node in piece], self.guesses[unknown][1]
            if not (depth and self._mass(nodes)):
                break
            # The next row's mass is near this one's. If that was far from the guess, look again.
            shares = [(node.point[unknown], node.value * node.step) for node in nodes]
            total = self.c.fsum(share for _, share in shares)
            mean = self.c.fdot(shares) / total
            spread = max(
                1.25 * self.c.fdot((abs(x - mean), w) for x, w in shares) / total, before / 30
            )
            self.guesses[unknown] = mean, spread
            if 1 / 4 < spread / before < 4 or total < floor:
                break
        return nodes

    def _widening(self, unknowns: list[Symbol]) -> Any:
        return sum((self.guesses[u][1] / self.first[u][1]) ** 2 for u in unknowns)

    def _mass(self, nodes: list[Node]) -> Any:
        return self.c.fsum(
            node.value if node.step == 1 else node.value * node.step for node in nodes
        )

    def _sum(self, point: Values, depth: int, scale: Any, lo: Any, hi: Any) -> list[Node]:
        c, unknown, nodes, total = self.c, self.order[depth], [], 0
        start = min(max(c.floor(self.guesses[unknown][0]), c.ceil(lo)), c.floor(hi))
        for step, first in ((1, start), (-1, start - 1)):
            for i in count():
                if not lo <= (k := first + step * i) <= hi:
                    break
                if i == MOST_TERMS and step == 1 and c.isinf(hi):
                    nodes += self._remainder(point, depth, scale, k)
                    break
                here = self._nodes(point | {unknown: k}, depth + 1, scale, self.tolerance * total)
                total += (term := self._mass(here))
                last = i == 20 * MOST_TERMS or (i > 4 and term * i**2 < self.tolerance * total)
                nodes += [node._replace(rim=node.step * i) if last else node for node in here]
                if last:
                    break
        return nodes

    def _remainder(self, point: Values, depth: int, scale: Any, k: Any) -> list[Node]:
        """A slow sum from k on: an integral, and Gregory's corrections at its start."""
        unknown, guarded, guess = self.order[depth], self.guarded, self.guesses[self.order[depth]]
        self.guarded, self.guesses[unknown] = False, (2 * k, k)
        nodes = self._piece(point, depth, scale, 0, k, self.c.inf)
        self.guarded, self.guesses[unknown] = guarded, guess
        for j, weight in enumerate(gregory(self.c)):
            nodes += self._nodes(point | {unknown: k + j}, depth + 1, scale * weight, 0)
        return nodes

    def _map(self, unknown: Symbol, lo: Any, hi: Any) -> Callable[[float], tuple[Any, Any]]:
        """t → (θ, dθ/dt), which crowds toward the guess and spreads out toward the ends."""
        c, (centre, spread) = self.c, map(self.c.convert, self.guesses[unknown])
        if not lo + spread / 4 < centre < hi - spread / 4:
            margin = min(spread, (hi - lo) / 2)
            centre = min(max(centre, lo + margin), hi - margin)
        near, far = centre - lo, hi - centre
        rate = 1 / near + 1 / far
        width = min(spread * rate, 1.5) if rate else spread

        def place(t: float) -> tuple[Any, Any]:
            u, slope = (width * each for each in _stretched(c, t))
            if not rate:
                return centre + u, slope
            e = c.exp(u)
            if c.isinf(far) or c.isinf(near):
                gap = near * e if c.isinf(far) else far / e
                return lo + gap if c.isinf(far) else hi - gap, slope * gap
            above, below = (hi - lo) / (1 + far / (near * e)), (hi - lo) / (1 + near * e / far)
            return lo + above if u < 0 else hi - below, slope * above * below / (hi - lo)

        return place

    def _piece(
        self, point: Values, depth: int, scale: Any, floor: Any, lo: Any, hi: Any
    ) -> list[Node]:
        """March outward until the integrand fades; then halve the step until the sum settles."""
        unknown, inner = self.order[depth], self.order[depth + 1 :]
        place, (centre, spread) = self._map(unknown, lo, hi), self.first[unknown]
        rows: dict[float, tuple[list[Node], Any, Any, dict[Symbol, Guess]]] = {}
        total = self.c.zero

        def visit(t: float) -> tuple[Any, Any]:
            """The row's mass, and that weighted as the variance would weight it."""
            if t not in rows:
                x, slope = place(t)
                weight = 1 + ((x - centre) / spread) ** 2 if t.is_integer() or inner else 0
                if inner and rows:
                    self.guesses |= rows[min(rows, key=lambda s: abs(s - t))][3]
                slack = (
                    self.tolerance * total / (weight + 100 * self._widening(inner)) if inner else 0
                )
                nodes = (
                    self._nodes(point | {unknown: x}, depth + 1, scale * slope, slack)
                    if lo < x < hi
                    else []
                )
                mass = self._mass(nodes)
                weight += self._widening(inner)
                if weight and nodes:
                    weight += sum(map(abs, self._values([self.heavy], nodes[0].point)))
                rows[t] = nodes, mass, weight, {u: self.guesses[u] for u in inner}
            return rows[t][1], rows[t][1] * rows[t][2]

        ends, total = [], visit(0.0)[0]
        least, most = 14 if len(self.order) == 1 else 3, 200 if lo == -hi == -self.c.inf else 40
        for side in (-1.0, 1.0):
            before = self.c.inf
            for t in count(side, side):
                mass, square = visit(t)
                total += mass
                small = max(self.tolerance * total, floor)
                faded = square <= small or (mass <= small and square > before / 1.02)
                if (faded and abs(t) >= least and total) or abs(t) > most:
                    break
                before = square
            ends.append(t)
        step, ts = 1.0, [ends[0] + i for i in range(int(ends[1] - ends[0]) + 1)]
        while step > 2.0 ** (-8 if len(self.order) == 1 else -4):
            step /= 2
            ts = [ends[0] + i * step for i in range(2 * len(ts) - 1)]
            before, total = (
                total,
                step * self.c.fsum(rows[t][1] if t in rows else visit(t)[0] for t in ts),
            )
            if 100 * (total - before) ** 2 <= total * max(self.tolerance * total, floor):
                break
        return [
            Node(
                n.point,
                n.value,
                step * n.step,
                2 * step * n.coarse * (1 - i % 2),
                n.step if t in ends else step * n.rim,
            )
            for i, t in enumerate(ts)
            for n in rows[t][0]
        ]


@lru_cache(maxsize=4096)
def _stretched(c: Any, t: float) -> tuple[Any, Any]:
    return 4 * c.sinh(t / 4), c.cosh(t / 4)
