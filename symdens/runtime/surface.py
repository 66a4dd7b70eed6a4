"""What one sample gives to maximise, as a function of the unknowns that have no formula."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from .arithmetic import Formula, Values, arguments
from .blocks import BLOCK
from .coordinates import is_line
from .interval import Interval
from .model import Model
from .sample import Sample


class Surface:
    """The profile log-likelihood per observation, in the arithmetic of its sample."""

    def __init__(
        self, model: Model, sample: Sample, known: Values, fixed: Values | None = None
    ) -> None:
        """`fixed` is the constants and the statistics, if those are known already."""
        self.model, self.sample, self.arithmetic = model, sample, sample.arithmetic
        self.known = known
        if fixed is not None:
            self.fixed = fixed
            return
        constants = {name: self.arithmetic.number(value) for name, value in known.items()}
        self.fixed = constants | sample.statistics(model.statistics, constants)
        if model.log_prior:
            self.fixed["N"] = self.arithmetic.number(1.0 * sample.origin.size)

    def rows(self, index: Any) -> Surface:
        """That of some ascents, which differs only if each has its own data."""
        return self

    def call(self, formula: Formula, values: Values) -> Any:
        return self.arithmetic.call(formula, values)

    @cached_property
    def ranges(self) -> dict[str, Interval]:
        """The range of each unknown, given the data and the constants; an angle has no ends."""
        if self.model.limits is None and not self.model.has_angles:
            return self.model.domains
        ranges = self.model.ranges(self.arithmetic, self.fixed)
        return {name: Interval() if self.model[name].periodic else d for name, d in ranges.items()}

    @cached_property
    def box(self) -> list[Interval]:
        return [self.ranges[name] for name in self.model.iterated]

    @cached_property
    def spans(self) -> list[float]:
        """A unit for each iterated unknown that ranges over the line, where data keep their own."""
        if not (model := self.model).log_prior:
            return [1.0] * len(model.iterated)
        x = np.sort(self.sample.origin.thinned(64).points)
        spread = x[3 * len(x) // 4] - x[len(x) // 4] or x[-1] - x[0] or abs(x[0]) or 1
        powers = [
            model[name].power * is_line(d) for name, d in zip(model.iterated, self.box, strict=True)
        ]
        return [
            float(2.0 ** np.round(power * np.log2(spread)).clip(-1000, 1000)) for power in powers
        ]

    def height(self, values: Values) -> Any:
        """What is maximised: the log-likelihood, and the log-prior if there is one, over N."""
        mean = self.call(self.model.mean_loglik, values)
        prior = self.model.log_prior
        return mean + self.call(prior, values) / values["N"] if prior else mean

    def averages(self, point: Values, rows: int = 1, some: Formula | None = None) -> Values:
        """The statistics that change with the iterated unknowns, or `some` of them."""
        if self.model.terms is None:
            return {}
        terms, values = self.arithmetic.bind(self.model.terms), self.fixed | point
        if isinstance(point[self.model.iterated[0]], np.ndarray):
            values |= {name: column[:, None] for name, column in point.items()}
        rest = [values[name] for name in arguments(terms)[1 + self.model.marked :]]
        return self.sample.means(
            lambda *seen: (some or terms)(*seen, *rest), max(BLOCK // rows, 64)
        )

    def values(self, point: Values, rows: int = 1, some: Formula | None = None) -> Values:
        """Every statistic and every parameter, at these values of the iterated unknowns."""
        values = self.fixed | point | self.averages(point, rows, some)
        return {**values, **self.call(self.model.solution, values)}

    def feasible(self, values: Values) -> Any:
        """Whether the parameters are in their domains, and the data in their support."""
        model, holds = self.model, True
        for name, domain in self.ranges.items():
            if name not in model.iterated:
                holds = holds & replace(domain, integer=False).contains(values[name])
        for condition in model.conditions.values():
            holds = holds & self.call(condition, values)
        if model.reach:
            support, low, high = self.call(model.support, values), self.sample.min, self.sample.max
            slack = 1e-15 * (abs(low) + abs(high))  # an end computed from an extreme may be rounded
            holds = holds & (support.lo <= low + slack) & (support.hi >= high - slack)
        return holds

    def __call__(self, points: Any, ascents: Any = None) -> tuple[Any, Any, Any]:
        """The value, gradient and Hessian at each row; the value is −inf where it is not valid.

        `ascents` says whose the rows are, which matters only if each has its own data.
        """
        many = points.dtype == float and len(points) > 1
        return self.at(points, [slice(None)] if many else range(len(points)))

    def level(self, points: Any, terms: Formula | None) -> Any:
        """The value alone, in floats, given the terms that it needs."""
        point = dict(zip(self.model.iterated, points.T, strict=True))
        values = self.values(point, len(points), terms)
        height = self.height(values)
        return np.where(self.feasible(values) & (height < np.inf), height, -np.inf)

    def at(self, points: Any, batches: Iterable[Any]) -> tuple[Any, Any, Any]:
        count, size = points.shape
        value = np.empty(count, points.dtype)
        gradient, hessian = np.empty_like(points), np.empty((count, size, size), points.dtype, "F")
        assert self.model.equations
        for rows in batches:
            point = dict(zip(self.model.iterated, points[rows].T, strict=True))
            values = self.values(point, count)
            height = self.height(values)
            value[rows] = np.where(self.feasible(values) & (height < np.inf), height, -np.inf)[()]
            first, second = self.call(self.model.equations, values)
            for i in range(size):
                gradient[rows, i] = first[i]
                for j in range(i + 1):
                    hessian[rows, i, j] = hessian[rows, j, i] = second[i][j]
        return value, gradient, hessian
