"""A conjugate posterior, from its formulas."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial
from math import inf, isfinite, isnan, nan, sqrt
from typing import Any

import numpy as np

from .arithmetic import FLOAT, TRACKED, Arithmetic, Formula, Values, precise
from .axis import Axis
from .density import digits_for, evaluate
from .distribution import Distribution
from .draws import conditional_draws
from .interval import Interval
from .ledger import Ledger, exactly
from .levels import Levels
from .model import Conjugate, Model
from .tails import Floats
from .tracked import Tracked, parts, rounded

TOLERANCE = 1e-11


class Exact:
    """`accurate` says whether the ledger's errors leave the results their digits."""

    def __init__(self, model: Model, ledger: Ledger, known: Values) -> None:
        assert model.conjugate and model.update
        self.model, self.ledger, self.known = model, ledger, known
        self.formulas: Conjugate = model.conjugate
        self.accurate, self.results = self._quick() or self._careful()

    @property
    def valid(self) -> bool:
        """Whether the updated hyperparameters are in their domains."""
        return isfinite(self.results["log_mass"])

    @property
    def log_mass(self) -> float:
        return float(self.results["log_mass"])

    def _results(self, arithmetic: Arithmetic, values: Values) -> Values:
        assert self.model.update
        values = values | arithmetic.call(self.model.update, values)
        return dict(arithmetic.call(self.formulas.results, values))

    def _within(self, results: Values, errors: Values) -> bool:
        def floor(name: str) -> float:
            if name == "log_mass":
                return float(max(self.ledger.size, 1))
            kind, space, unknown = name.partition(" ")
            return sqrt(np.fmax(results.get(f"variance{space}{unknown}", 0), 0)) * (kind == "mean")

        return all(errors[n] <= TOLERANCE * max(abs(v), floor(n)) for n, v in results.items())

    def _quick(self) -> tuple[bool, Values] | None:
        values = {
            name: Tracked.exact(value) for name, value in (self.known | self.ledger.values).items()
        }
        for name, entry in self.ledger.entries.items():
            values[name].error += entry.error
        found = {name: parts(value) for name, value in self._results(TRACKED, values).items()}
        results, errors = ({name: float(pair[i]) for name, pair in found.items()} for i in (0, 1))
        return (
            (True, results)
            if isfinite(sum(results.values())) and self._within(results, errors)
            else None
        )

    def _careful(self) -> tuple[bool, Values]:
        """In mpmath, and again with each statistic moved by its error."""
        arithmetic, values = precise_values(self.known | self.ledger.values)
        exact = self._results(arithmetic, values)
        errors = dict.fromkeys(exact, 0.0)
        for name, entry in self.ledger.entries.items():
            if entry.error:
                moved = self._results(arithmetic, values | {name: values[name] + entry.error})
                errors = {key: errors[key] + float(abs(moved[key] - exact[key])) for key in exact}
        results = {name: float(value) for name, value in exact.items()}
        given = {name: value for name, value in results.items() if not isnan(value)}
        return isfinite(results["log_mass"]) and self._within(given, errors), results

    @cached_property
    def _values(self) -> Values:
        values = self.known | self.ledger.values
        return values | {n: exactly(v) for n, v in updated(self.model, values).items()}

    @cached_property
    def ranges(self) -> dict[str, Interval]:
        return self.model.ranges(FLOAT, {name: FLOAT.number(v) for name, v in self._values.items()})

    def moment(self, name: str) -> float:
        """NaN if it has no formula, or if that does not hold here."""
        return float(self.results.get(name, nan))

    def _distribution(
        self, formula: Formula, variable: str, support: Interval, key: str
    ) -> Distribution | None:
        """None if a part of it overflows, as a Bessel function of high order does."""
        log_density = partial(evaluate, variable, formula, self._values)
        mean, variance = (self.moment(f"{moment}{key}") for moment in ("mean", "variance"))
        hints = [mean, *map(rounded, self._values.values())]
        floats = {name: FLOAT.number(value) for name, value in self._values.items()}
        probes = np.array([*hints, *self.ledger.sketch])
        probes = probes[support.contains(probes)]
        if len(probes) and not np.isfinite(FLOAT.call(formula, floats | {variable: probes})).any():
            return None
        return _Known(log_density, support, hints, mean, variance)

    def marginal(self, name: str) -> Distribution | None:
        return self._distribution(
            self.formulas.marginals[name], name, self.ranges[name], f" {name}"
        )

    def predictive(self, support: Interval) -> Distribution | None:
        formula = self.formulas.predictive
        return self._distribution(formula, self.model.variable, support, "") if formula else None

    def _levels(self, formulas: Sequence[Formula]) -> Levels:
        def total(arithmetic: Arithmetic, values: Values) -> Any:
            return sum(arithmetic.call(formula, values) for formula in formulas)

        return Levels(total, self._values)

    def joint(self) -> Levels:
        return self._levels(list(self._conditionals.values()))

    @property
    def _conditionals(self) -> dict[str, Formula]:
        first = {
            n: f for n, f in self.formulas.marginals.items() if n not in self.formulas.conditionals
        }
        return first | dict(self.formulas.conditionals)

    def draws(self, marginals: Any, count: int, rng: Any) -> dict[str, Floats]:
        """Each unknown in turn, given those before it."""
        found: dict[str, Floats] = {}
        for name, formula in self._conditionals.items():
            if name not in self.formulas.conditionals:
                found[name] = marginals(name).rvs(count, rng)
            elif standard := self.formulas.standardisers.get(name):
                # Only its origin and its unit depend on the others, so one table serves every draw.
                there = {other: marginals(other).median() for other in found}
                floats = {n: FLOAT.number(v) for n, v in self._values.items()}
                (origin, unit), (origins, units) = (
                    FLOAT.call(standard, floats | at) for at in (there, found)
                )
                log_density = partial(evaluate, name, formula, self._values | there)
                draws = _Known(log_density, self.ranges[name], [origin], nan, nan).rvs(count, rng)
                found[name] = origins + units / unit * (draws - origin)
            else:
                low, centre, high = marginals(name).ppf([0.25, 0.5, 0.75])
                axis = Axis(name, self.ranges[name], centre, max(high - low, 1e-290))
                axis = replace(axis, centre=axis.held(centre))
                found[name] = conditional_draws(self._levels([formula]), axis, found, rng)
        return found


def precise_values(values: Values) -> tuple[Arithmetic, Values]:
    arithmetic = precise(digits_for(*map(rounded, values.values())))
    return arithmetic, {name: arithmetic.number(value) for name, value in values.items()}


def updated(model: Model, values: Values) -> Values:
    """The updated hyperparameters, in mpmath."""
    if model.update is None:
        return {}
    arithmetic, numbers = precise_values(values)
    return {n: arithmetic.number(v) for n, v in arithmetic.call(model.update, numbers).items()}


class _Known(Distribution):
    """A distribution whose mean and variance have formulas, unless they are NaN."""

    def __init__(
        self,
        log_density: Any,
        support: Interval,
        hints: Sequence[float],
        mean: float,
        variance: float,
    ) -> None:
        hints = [hint for hint in hints if -inf < hint < inf]
        super().__init__(log_density, support, hints, partial(log_density, bulk=True))
        self._given = mean, variance

    def mean(self) -> float:
        return super().mean() if isnan(self._given[0]) else self._given[0]

    def var(self) -> float:
        return super().var() if isnan(self._given[1]) else self._given[1]

    def std(self) -> float:
        return sqrt(self._given[1]) if 0 < self._given[1] < inf else super().std()
