"""From constants or from data to the distribution of greatest entropy."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from ..arithmetic import FLOAT, Values, arguments, precise
from ..blocks import in_blocks
from ..condense import condensed
from ..data import as_sample, checked
from ..density import digits_for, evaluate
from ..distribution import Distribution
from ..errors import DataError
from ..inputs import PLAIN, split
from ..interval import Interval
from ..sample import Sample
from ..tracked import rounded
from .basis import triangle
from .dual import minimise
from .problem import Problem, note


class MaxEntropy(Distribution):
    """A distribution with its Lagrange `multipliers`, and the `means` of its features.

    `params` are those of its family, if it has a closed form. `relative_entropy` is from the base
    measure: the mean of ln(p/base), which is what was minimised.
    """

    omitted = 0  # missing values

    def __init__(
        self, problem: Problem, values: Values, support: Interval, hints: Any, peaks: Any = ()
    ) -> None:
        own = {n: v for n, v in values.items() if n.endswith("_hat") and n not in problem.known}
        formula = problem.log_closed if own and problem.log_closed else problem.log_density
        used = {name: values[name] for name in arguments(formula) if name in values}
        log_density = partial(evaluate, problem.variable, formula, used)
        super().__init__(log_density, support, [*peaks, *hints], partial(log_density, bulk=True))
        self.peaks, self._based = sorted(map(float, peaks)), problem.log_base is not None
        self.variable = problem.variable
        self.exact_multipliers = [values[name] for name in problem.multipliers]  # in mpmath
        self.multipliers = [float(each) for each in self.exact_multipliers]
        means = (float(values[name]) for name in problem.means)
        self.means = dict(zip(problem.labels, means, strict=True))
        self.relative_entropy = -float(values["the entropy"])
        self.params = {name.removesuffix("_hat"): float(value) for name, value in own.items()}

    def entropy(self) -> float:
        return super().entropy() if self._based else -self.relative_entropy

    def __repr__(self) -> str:
        return f"MaxEntropy(multipliers={self.multipliers!r}, entropy={-self.relative_entropy!r})"


@np.errstate(all="ignore")
def solve(problem: Problem, data: Any, given: Mapping[str, Any]) -> MaxEntropy:
    """With data, the features' means are those of the sample."""
    options, given = split(given, () if data is None else PLAIN, "This fit")
    if data is None:
        known = problem.accept(given, problem.known)
        arithmetic = precise(digits_for(*known.values()))
        values = {name: arithmetic.number(value) for name, value in known.items()}
        values |= {
            n: arithmetic.number(v) for n, v in arithmetic.call(problem.targets, values).items()
        }
    else:
        values = _from_data(problem, sample := as_sample(data, options), given)
    for label, name in zip(problem.labels, problem.means, strict=True):
        if not np.isfinite(rounded(values[name])):
            raise DataError(f"The mean of {label} is {values[name]}, but has to be finite.")
    result = _solved(problem, values)
    if data is not None:
        note(result, sample)
    return result


@np.errstate(all="ignore")
def _solved(problem: Problem, values: Values) -> MaxEntropy:
    floats = {name: rounded(value) for name, value in values.items()}
    support = FLOAT.call(problem.support, floats)
    breaks = [float(each) for each in FLOAT.call(problem.breaks, floats)] if problem.breaks else []
    if found := _closed(problem, values):
        hints = [rounded(value) for name, value in found.items() if name.endswith("_hat")]
        result = MaxEntropy(problem, values | found, support, [*breaks, *hints, *floats.values()])
    else:
        solution = minimise(problem, values, support, [b for b in breaks if np.isfinite(b)])
        number = precise(digits_for(*floats.values())).number
        pairs = zip(solution.multipliers, problem.means, strict=True)
        first = 1 - number(solution.value) - sum(number(each) * values[m] for each, m in pairs)
        found = dict(zip(problem.multipliers, [first, *solution.multipliers], strict=True))
        found["the entropy"] = solution.value
        hints = [*breaks, *solution.hints]
        result = MaxEntropy(problem, values | found, support, hints, solution.peaks)
    result.recipe = _restored, (problem, {name: _integers(value) for name, value in values.items()})
    return result


def _integers(value: Any) -> tuple[int, ...]:
    """A number of a private mpmath context does not pickle, but its integers do."""
    return tuple(map(int, value._mpf_))


def _restored(problem: Problem, parts: Mapping[str, tuple[int, ...]]) -> MaxEntropy:
    context = precise(100).context
    return _solved(problem, {name: context.make_mpf(each) for name, each in parts.items()})


def _closed(problem: Problem, values: Values) -> Values | None:
    """The formulas' values, where they hold. Elsewhere the dual says what is wrong."""
    if problem.closed is None:
        return None
    arithmetic = precise(digits_for(*values.values()))
    values = {name: arithmetic.number(value) for name, value in values.items()}
    try:
        if problem.needs and not all(need > 0 for need in arithmetic.call(problem.needs, values)):
            return None
        found = arithmetic.call(problem.closed, values)
    except ZeroDivisionError:
        return None
    found = {name: arithmetic.number(value) for name, value in found.items()}
    return found if all(abs(value) < np.inf for value in found.values()) else None


def _from_data(problem: Problem, sample: Sample, given: Mapping[str, Any]) -> Values:
    """The constants, and the means."""
    names, passes = problem.beside_data(problem.support, problem.log_base or problem.support)
    known = problem.accept(given, names)

    def inside(values: Values) -> Sample:
        return checked(sample, FLOAT.call(problem.support, values), problem.name, problem.variable)

    early = set(arguments(problem.support)) <= set(known)
    points = inside(known) if early else checked(sample, Interval(), problem.name, problem.variable)
    arithmetic = precise(digits_for(*known.values(), points.min, points.max))
    values = {name: arithmetic.number(value) for name, value in known.items()}
    values |= dict.fromkeys(problem.means, arithmetic.context.nan)
    for _ in range(passes):
        values |= zip(problem.means, _means(problem, points, values, arithmetic), strict=True)
        values |= {n: arithmetic.number(v) for n, v in problem.kept(arithmetic, values).items()}
    floats = {name: rounded(value) for name, value in values.items()}
    if named := {n: floats[n] for n in problem.known if n in floats and np.isfinite(floats[n])}:
        problem.accept(named, tuple(named))
    if not early:
        inside(floats)
    return values


def _means(problem: Problem, sample: Sample, values: Values, arithmetic: Any) -> list[Any]:
    """In floats; and again in mpmath if the features are so alike that their last digits matter."""
    floats = {name: rounded(value) for name, value in values.items()}

    def features(x: Any) -> Any:
        found = FLOAT.call(problem.features, floats | {problem.variable: x})
        return np.array([each + 0 * x for each in found]).reshape(len(problem.means), len(x))

    def sums(block: slice) -> Any:
        found = features(sample.points[block])
        return (found if sample.weights is None else found * sample.weights[block]).sum(1)

    means = np.sum(in_blocks(sums, len(sample.points)), axis=0) / sample.size
    some = features(sample.points[:: len(sample.points) // 200 + 1]).T
    if not (len(means) and np.isfinite(some).all()):
        return [arithmetic.number(mean) for mean in means]
    least = 1e-3 * np.linalg.norm(some, axis=0)
    if len(some) > len(means) and (abs(triangle(some - some.mean(0)).diagonal()) > least).all():
        return [arithmetic.number(mean) for mean in means]
    breaks = FLOAT.call(problem.breaks, floats) if problem.breaks else []
    ends = FLOAT.call(problem.support, floats)
    few = condensed(sample, arithmetic, [p for p in (*breaks, ends.lo, ends.hi) if np.isfinite(p)])
    rows = [arithmetic.call(problem.features, values | {problem.variable: x}) for x in few.points]
    exact = few.weights @ np.array(rows, dtype=object) / few.weights.sum()
    # A Gauss rule is exact only for a feature that is smooth, which the floats confirm.
    close = np.abs(exact.astype(float) - means) <= 1e-13 * np.abs(some).max(0)
    return [arithmetic.number(each) for each in np.where(close, exact, means)]
