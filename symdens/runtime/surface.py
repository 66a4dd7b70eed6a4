"""The likelihood of one sample, as a function of the unknowns that have no formula."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from .arithmetic import Formula, Values, arguments
from .blocks import BLOCK
from .interval import Interval
from .model import Model
from .sample import Sample


class Surface:
    """The profile log-likelihood per observation, in the arithmetic of its sample."""

    def __init__(self, model: Model, sample: Sample, known: Values) -> None:
        self.model, self.sample, self.arithmetic = model, sample, sample.arithmetic
        self.known = known
        constants = {name: self.arithmetic.number(value) for name, value in known.items()}
        self.fixed = constants | self.call(model.statistics, {"sample": sample, **constants})

    def call(self, formula: Formula, values: Values) -> Any:
        return self.arithmetic.call(formula, values)

    @cached_property
    def box(self) -> list[Interval]:
        """The range of each iterated unknown, given the data and the constants."""
        limits = self.call(self.model.limits, self.fixed) if self.model.limits else {}
        domains = [limits.get(name, self.model[name].domain) for name in self.model.iterated]
        periodic = [self.model[name].periodic for name in self.model.iterated]
        return [Interval() if turns else d for d, turns in zip(domains, periodic, strict=True)]

    def averages(self, point: Values, rows: int = 1) -> Values:
        """The statistics that change with the iterated unknowns."""
        if self.model.terms is None:
            return {}
        terms, values = self.arithmetic.bind(self.model.terms), self.fixed | point
        if isinstance(point[self.model.iterated[0]], np.ndarray):
            values |= {name: column[:, None] for name, column in point.items()}
        rest = [values[name] for name in arguments(terms)[1:]]
        return self.sample.means(lambda x: terms(x, *rest), max(BLOCK // rows, 64))

    def values(self, point: Values, rows: int = 1) -> Values:
        """Every statistic and every parameter, at these values of the iterated unknowns."""
        values = self.fixed | point | self.averages(point, rows)
        return {**values, **self.call(self.model.solution, values)}

    def feasible(self, values: Values) -> Any:
        """Whether the parameters are in their domains, and the data in their support."""
        model, holds = self.model, True
        for each in model.unknowns:
            if each.name not in model.iterated and not each.periodic:
                holds = holds & replace(each.domain, integer=False).contains(values[each.name])
        for condition in self.call(model.allowed, values).values() if model.allowed else ():
            holds = holds & condition
        if model.reach:
            support, low, high = self.call(model.support, values), self.sample.min, self.sample.max
            slack = 1e-15 * (abs(low) + abs(high))  # an end computed from an extreme may be rounded
            holds = holds & (support.lo <= low + slack) & (support.hi >= high - slack)
        return holds

    def __call__(self, points: Any) -> tuple[Any, Any, Any]:
        """The value, gradient and Hessian at each row; the value is −inf where it is not valid."""
        count, size = points.shape
        value = np.empty(count, points.dtype)
        gradient, hessian = np.empty_like(points), np.empty((count, size, size), points.dtype)
        assert self.model.equations
        for rows in [slice(None)] if points.dtype == float and count > 1 else range(count):
            point = dict(zip(self.model.iterated, points[rows].T, strict=True))
            values = self.values(point, count)
            height = self.call(self.model.mean_loglik, values)
            value[rows] = np.where(self.feasible(values) & (height < np.inf), height, -np.inf)[()]
            first, second = self.call(self.model.equations, values)
            for i in range(size):
                gradient[rows, i] = first[i]
                for j in range(i + 1):
                    hessian[rows, i, j] = hessian[rows, j, i] = second[i][j]
        return value, gradient, hessian
