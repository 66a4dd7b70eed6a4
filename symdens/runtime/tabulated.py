"""A distribution whose log-density is costly or unnormalised: a marginal, or a predictive."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property
from math import inf, isfinite, sqrt
from typing import Any

import numpy as np

from .adaptive import integrate
from .axis import Axis
from .cumulative import Cumulative
from .distribution import Distribution, Function
from .errors import NoSolutionError
from .locate import locate
from .outline import FLOATS, Level
from .rule import Rule
from .tails import Floats

WORST = 1e-6  # the largest bound on a relative error with which a result is given


class UnsettledError(NoSolutionError):
    """An integral has no trustworthy value."""


def refined(
    level: Callable[[Any, Floats], tuple[Floats, Floats]], count: int, error: float
) -> Floats:
    """The level at these points, by their index: to that error, or that share of a large value."""
    value, noise = level(slice(None), np.full(count, FLOATS))
    aim = error * np.maximum(np.abs(value[:, 0]) / 100, 1).clip(max=1e4)
    if (again := ~(noise[:, 0] <= aim)).any():
        value[again] = level(again, aim[again])[0]
    return value


def settled(rule: Rule, what: str, log_mass: float | None = None, finite: bool = False) -> Rule:
    """The rule of one row, if its integral is accurate; or infinite, if it need not be finite."""
    error = rule.noise[0] + (0 if log_mass is None else abs(rule.log_mass[0] - log_mass))
    if not error <= WORST or (finite and not isfinite(rule.log_mass[0])):
        raise UnsettledError(
            f"The {what} cannot be integrated accurately in {rule.axis.name}: either "
            f"its mass, near {rule.axis.centre:.6g}, is too narrow for floats, or it falls too "
            "slowly toward an end. "
            "Shift or rescale the data, or reparametrise."
        )
    return rule


class Tabulated(Distribution):
    """The level is a log-density less `shift`. A probability is right to about ±1e-10."""

    def __init__(
        self, level: Level, axis: Axis, rounding: float, what: str, shift: float | None = None
    ) -> None:
        super().__init__(self._exact, axis.domain)
        self.level, self._axis, self.rounding, self.what, self._shift = (
            level,
            axis,
            rounding,
            what,
            shift,
        )

    @cached_property
    @np.errstate(all="ignore")
    def rule(self) -> Rule:
        axis = self._axis if self._shift is None else locate(self.level, self._axis)[0]
        return settled(
            integrate(self.level, axis, self.rounding), self.what, finite=self._shift is not None
        )

    def _exact(self, x: Floats) -> Floats:
        points = x.reshape(-1, 1)
        value = refined(
            lambda i, aim: self.level(np.zeros(len(aim), int), points[i], aim),
            len(points),
            self.rounding,
        )
        shift = self.rule.log_mass[0] if self._shift is None else self._shift
        return np.asarray(value.reshape(x.shape) - shift)

    @cached_property
    def _integral(self) -> Cumulative:
        with np.errstate(all="ignore"):
            table = self.rule.table()
        table.log_mass = 0.0
        return table

    @cached_property
    @np.errstate(all="ignore")
    def _centred(self) -> tuple[float, float]:
        """A point, and the mean's distance from it."""
        # Measured from an end that has a pole, the distance is itself a power law there.
        rule, tails = self.rule, self.rule.tails.log_mass[0] - self.rule.log_mass[0]
        poles = (end for end, tail in zip(rule.axis.ends, tails, strict=True) if tail > -9)
        centre = next(filter(isfinite, poles), rule.axis.centre)
        return centre, self._moment(lambda x: x - centre, 1, ())

    @cached_property
    def _mean(self) -> float:
        return sum(self._centred)

    @cached_property
    def _std(self) -> float:
        centre, offset = self._centred  # their sum may be rounded by much of the spread
        if not isfinite(offset):
            return abs(offset)
        return self._moment(lambda x: np.abs(x - centre - offset), 2, ())

    @np.errstate(all="ignore")
    def _moment(self, function: Function, order: int, kinks: Sequence[float]) -> float:
        rule = self.rule
        values = np.broadcast_to(np.asarray(function(rule.x), float), rule.x.shape)
        size = np.abs(values[rule.density > 0]).max() or 1.0
        terms = np.where(rule.density > 0, rule.density * (values / size) ** order, 0)
        (total, absolute), (error, _) = (
            each[:, 0] for each in rule.sums(np.array([terms, np.abs(terms)]))
        )
        light = (rule.tails.power[0] > order + 1) | np.isfinite(rule.axis.ends)
        if light.all() and error <= max(1e-9, 4 * rule.noise[0]) * absolute < inf:
            return float(size * (total if order == 1 else sqrt(total)))

        def part(sign: int) -> float:
            def level(rows: Any, x: Floats, aim: Floats) -> tuple[Floats, Floats]:
                weight = order * np.log(
                    np.maximum(sign * np.asarray(function(x), float), 0) + 0 * x
                )
                value, noise = np.full(x.shape, -inf), np.zeros(x.shape)
                if (live := (weight > -inf).any(1)).any():
                    value[live], noise[live] = self.level(rows[live], x[live], aim[live])
                return np.fmax(value + weight, -inf), noise

            weighted = settled(integrate(level, rule.axis, self.rounding), self.what)
            return float(np.exp((weighted.log_mass[0] - rule.log_mass[0]) / order))

        return part(1) - part(-1) if order == 1 else part(1)
