"""Censored observations as regions, and their likelihood by quadrature of the density."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from math import inf
from typing import Any

import numpy as np

from .arithmetic import FLOAT, TRACKED, Values
from .data import outside
from .errors import DataError
from .inputs import RANGE, Columns
from .interval import Interval
from .masses import masses
from .model import Model
from .sample import Sample
from .surface import Surface
from .tracked import parts
from .units import Units


@dataclass(frozen=True)
class Regions:
    """Each observation is in (lo, hi], or is lo if the two are equal.

    It was seen only because it is in (first, last].
    """

    lo: Any
    hi: Any
    weights: Any
    first: Any
    last: Any

    @staticmethod
    def of(model: Model, known: Values, found: Columns) -> Regions:
        x, others = found.x, found.others
        reach = model.extent(known)
        right, left = (others.get(name, 0) == 1 for name in ("right_censored", "left_censored"))
        ends = others.get("interval_end", np.full(len(x), np.nan))
        if np.isnan(x).any():
            raise outside(np.where(np.isnan(x), x, 0), found.places, Interval(), "", "")
        ways = np.zeros(len(x)) + right + left + (ends > x)
        found.require("data", ways < 2, "it is censored in two ways. Choose one")
        found.require(
            "interval_end", ~(ends < x), "an interval cannot end before its start in the data"
        )
        lo, hi = np.where(left, -inf, x), np.where(right, inf, np.fmax(ends, x))
        exact = (ways == 0) | (lo == hi)
        if not reach.contains(x[exact]).all():
            kept = found.only(exact)
            raise outside(kept.x, kept.places, reach, model.label, model.variable)
        first, last = (
            others.get(n, np.full(len(x), end)) for n, end in zip(RANGE, (-inf, inf), strict=True)
        )
        for name, column in zip(RANGE, (first, last), strict=True):
            found.require(name, ~np.isnan(column), "an end is a number. Give inf for no end")
        first, last = (np.ceil(first) - 1, np.floor(last)) if reach.integer else (first, last)
        seen = np.where(exact, (x > first) | (x == first) & (not reach.integer), hi > first)
        seen &= np.where(exact, x <= last, lo < last)
        found.require("data", seen, "that is outside the range in truncated. Correct one of them")
        lo, hi = np.where(exact, x, np.maximum(lo, first)), np.minimum(hi, last)
        if reach.integer:
            lo, hi = np.floor(lo), np.floor(hi)
        room = np.minimum(hi, reach.hi) > np.maximum(lo, reach.lo - reach.integer)
        rule = f"the {model.name} density needs {reach.rule(model.variable)}, so no value is left"
        found.require("data", exact | room, f"{rule} to this censored observation. Correct it")
        return Regions(lo, hi, others.get("weights", np.ones(len(x))), first, last)

    def mapped(self, units: Units) -> Regions:
        seen = units.view(Sample(self.lo)).seen
        return Regions(
            seen(self.lo), seen(self.hi), self.weights, seen(self.first), seen(self.last)
        )

    def some(self, count: int) -> Regions:
        """A seeded draw, with the extremes so that a support that holds it holds them all."""
        if len(self.lo) <= 2 * count:
            return self
        rows = np.random.default_rng(0).choice(
            len(self.lo), count, p=self.weights / self.weights.sum()
        )
        rows = np.append(rows, [self.lo.argmax(), self.hi.argmin()])
        weights = np.append(np.ones(count), [1e-3, 1e-3])
        return Regions(self.lo[rows], self.hi[rows], weights, self.first[rows], self.last[rows])

    def typical(self, reach: Interval) -> Sample:
        """A point of each region, from which to guess."""
        lo, hi = np.maximum(self.lo, reach.lo), np.minimum(self.hi, reach.hi)
        x = np.where(self.hi == inf, lo, np.where(np.isinf(lo), hi, lo / 2 + hi / 2))
        x = np.ceil(x) if reach.integer else x
        usable = reach.contains(x) & np.isfinite(x)
        if not usable.any():
            raise DataError("No observation says anything of the unknowns. Check the censoring.")
        return Sample(x[usable], self.weights[usable])


class Likelihood(Surface):
    """The log-likelihood per observation, with every unknown iterated.

    A region's mass P has the derivatives ∫p·s and ∫p·(H + s sᵀ), in the score s and its slope H.
    """

    def __init__(self, model: Model, regions: Regions, known: Values) -> None:
        names = tuple(each.name for each in model.unknowns)
        self._given, self.failures = (model, regions, known), 0  # of the quadrature, so far
        self.model = replace(
            model, iterated=names, terms=None, limits=None, unique=False, solution=Model.solution
        )
        self.known, self.fixed, self.arithmetic, self.regions = known, known, FLOAT, regions
        self.sample = regions.typical(model.extent(known))
        exact, self.size = regions.lo == regions.hi, regions.weights.sum()
        self.exact = Sample(regions.lo[exact], regions.weights[exact])
        lo = np.append(regions.lo[~exact], regions.first)
        hi = np.append(regions.hi[~exact], regions.last)
        weights = np.append(regions.weights[~exact], -regions.weights)
        counted = (lo > -inf) | (hi < inf)
        self.cuts, places = np.unique(
            [[-inf, *lo[counted]], [inf, *hi[counted]]], return_inverse=True
        )
        places = places.reshape(2, -1)[:, 1:]
        pairs, rows = np.unique(places[0] * len(self.cuts) + places[1], return_inverse=True)
        self.ends = divmod(pairs, len(self.cuts))
        self.shares = np.bincount(rows, weights[counted], len(pairs)) / self.size
        self._last: tuple[bytes, tuple[Any, Any] | None] = b"", None
        self.pairs = np.tril_indices(len(names))

    def __reduce__(self) -> tuple[Any, ...]:
        return Likelihood, self._given

    @cached_property
    def _hints(self) -> Any:
        return np.unique(self.sample.thinned(16).points)

    def _terms(self, values: Values, x: Any, arithmetic: Any = FLOAT) -> list[Any]:
        """ln p, the scores, and the lower half of their slopes."""
        model, point = self.model, values | {self.model.variable: x}
        assert model.hessian
        scores, rows = (arithmetic.call(f, point) for f in (model.gradient, model.hessian))
        terms = [arithmetic.call(model.log_density, point), *(scores[n] for n in model.iterated)]
        return [term + 0 * x for term in (*terms, *(entry for row in rows for entry in row))]

    def sums(self, values: Values, slopes: bool = True) -> tuple[Any, Any] | None:
        """The means of those terms over the observations, and bounds on the quadrature's errors.

        Without `slopes`, that of ln p alone.
        """
        model, size = self.model, len(self.model.iterated) * slopes
        i, j = (each[: len(each) * slopes] for each in self.pairs)

        def some(x: Any) -> list[Any]:
            if slopes:
                return self._terms(values, x)
            return [FLOAT.call(model.log_density, values | {model.variable: x}) + 0 * x]

        support, total = FLOAT.call(model.support, values), np.zeros((2, 1 + size + len(i)))
        if not all(FLOAT.call(each, values) for each in model.conditions.values()):
            return None
        if len(self.exact.points):
            if not support.contains(np.array([self.exact.min, self.exact.max])).all():
                return None
            means = self.exact.means(lambda x: dict(enumerate(some(x))))  # type: ignore[arg-type]
            total[0] += np.array([*means.values()]) * (self.exact.size / self.size)
        if not len(self.shares):
            return total[0], total[1]

        def integrands(x: Any) -> Any:
            terms = np.array(some(x))
            density, terms[0] = np.exp(terms[0]), 1
            terms[1 + size :] += terms[1 + i] * terms[1 + j]
            terms *= density
            terms[~np.isfinite(terms)] = 0
            return terms

        breaks = FLOAT.call(model.breaks, values) if model.breaks else []
        reach = model.extent(self.known)
        moving = support.lo != reach.lo, support.hi != reach.hi
        found = masses(integrands, support, self.cuts, np.append(self._hints, breaks), moving)
        if found is None or not found.error[0] < 1e-6:
            self.failures += 1
            return None
        mass, errors = found.between(*self.ends)
        lo, hi = (self.cuts[each[mass[0] < 1e-300]] for each in self.ends)
        if len(lo):  # a region that the support meets has some mass, however small
            self.failures += bool(((hi > support.lo) & (lo < support.hi)).all())
            return None
        terms = np.concatenate([np.log(mass[:1]), mass[1:] / mass[0]])
        terms[1 + size :] -= terms[1 + i] * terms[1 + j]
        return total[0] + (terms * self.shares).sum(1), (errors * np.abs(self.shares)).sum(1)

    def inside(self, point: Any) -> Values:
        """The unknowns by name; a hair off any closed edge, where the formulas may be 0/0."""
        places = zip(self.model.iterated, self.box, point, strict=True)
        return {
            n: x + 1e-14 * max(abs(x), 1) * (int(x == d.lo) - int(x == d.hi)) for n, d, x in places
        }

    def rounding(self, values: Values) -> Any:
        """A bound on that of the means, from a few points."""
        tracked = {name: TRACKED.number(value) for name, value in values.items()}
        x = self.sample.thinned(24).points
        x = x[FLOAT.call(self.model.support, values).contains(x)]
        terms = self._terms(tracked, TRACKED.number(x), TRACKED)
        return np.array([np.mean(parts(term)[1]) for term in terms])

    def level(self, points: Any, terms: Any = None) -> Any:
        found = (self.sums(self.known | self.inside(point), slopes=False) for point in points)
        return np.array([each[0][0] if each and each[0][0] < inf else -inf for each in found])

    def sums_at(self, point: Any) -> tuple[Any, Any] | None:
        """The last are kept, since a maximum is looked at several times."""
        if (key := point.tobytes()) != (last := self._last)[0] or last[1] is None:
            self._last = last = key, self.sums(self.known | self.inside(point))
        return last[1]

    def at(self, points: Any, batches: Any) -> tuple[Any, Any, Any]:
        (count, size), (i, j) = points.shape, self.pairs
        value, gradient, hessian = (
            np.full(count, -inf),
            np.zeros((count, size)),
            np.zeros((count, size, size)),
        )
        for row, point in enumerate(points):
            found = self.sums_at(point)
            if found and found[0][0] < inf:
                value[row], gradient[row] = found[0][0], found[0][1 : 1 + size]
                hessian[row, i, j] = hessian[row, j, i] = found[0][1 + size :]
        return value, gradient, hessian
