"""The predictive density by quadrature: the likelihood of one point, averaged over a posterior."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property
from math import inf, sqrt
from typing import Any

import numpy as np

from .adaptive import integrate
from .arithmetic import FLOAT, Arithmetic, Values
from .axis import Axis
from .coordinates import is_line
from .levels import Levels, Points, along
from .model import Model
from .outline import FLOATS, LOST
from .rule import Rule
from .tabulated import Tabulated, settled
from .tails import Floats

_DEEP = 1e-20  # the share of the posterior that the nodes may leave out
_TERMS = 2**19  # at a time


class Mixture:
    """A level in x. It reuses the posterior's nodes, and adapts to x where they will not do."""

    def __init__(
        self,
        model: Model,
        known: Values,
        posterior: Levels,
        rule: Rule,
        axes: Sequence[Axis],
        rounding: float,
        centre: float,
    ) -> None:
        self.model, self.known, self.posterior = model, known, posterior
        self.rule, self.axes, self.rounding, self.centre = rule, axes, rounding, centre
        self.density = Levels(self._log_density, known, self._supported)
        # Where x meets a kink or an end of the support, no fixed nodes will do.
        self.smooth = not (model.reach or model.breaks)

    def _log_density(self, arithmetic: Arithmetic, values: Values) -> Any:
        return arithmetic.call(self.model.log_density, values)

    def _supported(self, values: Values) -> Any:
        return FLOAT.call(self.model.support, values).contains(values[self.model.variable])

    def __call__(self, rows: Any, x: Floats, aim: Floats) -> tuple[Floats, Floats]:
        (value, noise), aims = np.full((2, x.size), inf), np.repeat(aim, x.shape[1])
        if self.smooth:
            step = max(_TERMS // self._nodes[1].size, 1)
            for block in (slice(start, start + step) for start in range(0, x.size, step)):
                value[block], noise[block] = self._fixed(x.ravel()[block])
            centre = {axis.name: np.full(x.shape, axis.centre) for axis in self.axes}
            own, rounding = (
                e.ravel() for e in self.density(centre | {self.model.variable: x}, inf + aim)
            )
            noise += np.nan_to_num(
                rounding * np.minimum((1 + np.abs(value)) / (1 + np.abs(own)), 1), posinf=0
            )
        if (again := ((noise > aims) & (aims < FLOATS)) | (not self.smooth)).any():
            adaptive = along(self._joint, self.model.variable, {}, self.axes)
            found = adaptive(np.zeros(again.sum(), int), x.reshape(-1, 1)[again], aims[again])
            value[again], noise[again] = found[0][:, 0] - self.rule.log_mass[0], found[1][:, 0]
        return value.reshape(x.shape), noise.reshape(x.shape)

    def _joint(self, points: Points, aim: Floats) -> tuple[Floats, Floats]:
        unknowns = {axis.name: points[axis.name] for axis in self.axes}
        return _product(self.posterior(unknowns, aim), self.density(points, aim))

    @cached_property
    def _nodes(self) -> tuple[Points, Floats, list[Rule]]:
        """Nodes far into the posterior's tails, its log-density there, and the rules in turn."""
        first, *rest = self.axes
        rule = integrate(along(self.posterior, first.name, {}, rest), first, self.rounding, _DEEP)
        if not rest:
            return {first.name: rule.x}, np.log(rule.density), [rule]
        (axis,), given = rest, {first.name: rule.x.ravel()}
        level, rounding = along(self.posterior, axis.name, given), np.full(rule.x.size, FLOATS)
        share = rule.density.ravel()
        rounding[share > 1e-9] = (self.rounding / share[share > 1e-9]).clip(self.rounding, 1e-2)
        inner = integrate(
            level, axis.given(given), rounding, (_DEEP / share).clip(0, 1e-6), inner=True
        )
        weight = np.log(inner.density) + np.log(share[inner.row, None])
        return (
            {first.name: given[first.name][inner.row, None], axis.name: inner.x},
            weight,
            [inner, rule],
        )

    def _fixed(self, x: Floats) -> Floats:
        (nodes, weight, _), variable = self._nodes, self.model.variable
        values = self.known | nodes | {variable: x[:, None, None]}
        logs = FLOAT.call(self.model.log_density, values) + weight + 0 * values[variable]
        missing: Any = 0  # the share of the posterior at which floats fail
        if (failed := ~(logs < inf)).any():
            logs[failed], missing = -inf, np.abs(self._sums(failed * np.exp(weight))[0])
        top = np.clip(logs.max((1, 2)), -1e300, 1e300)
        terms = np.exp(logs - top[:, None, None])
        total = self._sums(terms)[0]
        # What the density itself lacks in smoothness divides out, so only the rest is error.
        error = self._sums(terms - total[:, None, None] * np.exp(weight))[1]
        doubt = np.fmin(error / np.abs(total) + missing, 1)
        # The nodes have lost sight of the integrand if much of it lies at their rim. What they
        # leave out has next to no mass; at worst each e-fold of the distance holds that.
        lost, value = ~(doubt <= 1e-2), top + np.log(total)
        most = np.log(_DEEP / (np.abs(x - self.centre) + 1e-300)).clip(max=0)
        value = np.where(lost, np.fmax(value, most - 500), value)
        return np.array([value, np.where(lost, np.maximum(most - value, LOST), doubt)])

    def _sums(self, terms: Floats) -> tuple[Floats, Floats]:
        error, (*inner, rule) = np.zeros(len(terms)), self._nodes[2]
        for each in inner:
            terms, errors = (e.reshape(len(terms), *rule.x.shape) for e in each.sums(terms))
            error = np.abs(rule.sums(errors)[0][:, 0])
        total, own = rule.sums(terms)
        return total[:, 0], own[:, 0] + error

    def average(self, log_weight: Callable[[Arithmetic, Values], Any]) -> float:
        """The posterior mean of a positive function of the likelihood's own mean and variance."""
        moments = self.model.moments
        assert moments
        weight = Levels(lambda a, values: log_weight(a, a.call(moments, values)), self.known)

        def joint(points: Points, aim: Floats) -> tuple[Floats, Floats]:
            return _product(self.posterior(points, aim), weight(points, aim))

        first, *inner = self.axes
        rule = settled(
            integrate(along(joint, first.name, {}, inner), first, self.rounding),
            "predictive moment",
        )
        return float(np.exp(rule.log_mass[0] - self.rule.log_mass[0]))


def _product(a: tuple[Floats, Floats], b: tuple[Floats, Floats]) -> tuple[Floats, Floats]:
    value = a[0] + b[0]
    return value, np.where((a[0] == -inf) & (a[1] == 0), 0, a[1] + b[1])


class Predictive(Tabulated):
    """Its moments need no integral over x if those of the likelihood have formulas."""

    def __init__(self, mixture: Mixture, axis: Axis) -> None:
        super().__init__(mixture, axis, mixture.rounding, "predictive density", shift=0.0)
        self._mixture = mixture

    @cached_property
    @np.errstate(all="ignore")
    def _mean(self) -> float:
        mixture = self._mixture
        if mixture.model.moments is None:
            return super()._mean
        there = FLOAT.call(
            mixture.model.moments,
            mixture.known | {a.name: FLOAT.number(a.centre) for a in mixture.axes},
        )
        if "log_mean" in there and mixture.average(lambda _, m: m["log_mean"]) == inf:
            return inf
        centre, unit = float(there["mean"]), float(np.sqrt(there["variance"]))

        def side(sign: int) -> float:
            """Twice a smooth positive part. On the whole line it diverges where E|x| does."""

            def log_part(a: Arithmetic, m: Values) -> Any:
                size = a.names["sqrt"](m["variance"]) if is_line(self.support) else a.number(unit)
                return a.names["log"](size) + sign * a.names["arcsinh"]((m["mean"] - centre) / size)

            return mixture.average(log_part)

        return centre + (side(1) - side(-1)) / 2

    @cached_property
    @np.errstate(all="ignore")
    def _std(self) -> float:
        if self._mixture.model.moments is None:
            return super()._std
        if not abs(mean := self._mean) < inf:
            return abs(mean)
        return sqrt(
            self._mixture.average(
                lambda a, m: a.names["log"](m["variance"] + (m["mean"] - mean) ** 2)
            )
        )
