"""Evaluate a family at given parameters: in float64, and again with more digits if that cancels."""

from __future__ import annotations

from collections.abc import Mapping
from functools import lru_cache, partial
from math import log10
from typing import Any

import numpy as np

from .arithmetic import FLOAT, TRACKED, Formula, Values, arguments, precise
from .blocks import in_blocks
from .condense import interpolated
from .cumulative import Cumulative
from .data import as_sample, checked
from .distribution import Distribution
from .inputs import PLAIN, as_floats, split
from .interval import Interval
from .model import Model
from .quick import mean_loglik
from .sample import PROBE, Sample
from .tracked import Tracked, parts, rounded

TOLERANCE = 1e-12
FAR = 1e25  # times the largest parameter


def digits_for(*values: Any) -> int:
    """Enough digits for a formula in these numbers: their sizes may cancel against each other."""
    sizes = [abs(log10(size)) for v in values if 0 < (size := abs(rounded(v))) < np.inf]
    return 50 * (2 + int(3 * max(sizes, default=0) / 50))


def evaluate(
    variable: str, formula: Formula, params: Values, x: Any, key: str = "", bulk: bool = False
) -> Any:
    """A formula in x, or its entry `key`, at points inside the support.

    With `bulk`, for quadrature, no care is spent where a log-density shows next to no mass.
    """

    def at(points: Any, arithmetic: Any = FLOAT) -> Any:
        values = {name: arithmetic.number(value) for name, value in params.items()}
        result = arithmetic.call(formula, {**values, variable: points})
        return result[key] if key else result

    def doubtful(points: Any) -> Any:
        value, error, _ = np.broadcast_arrays(*parts(at(Tracked.exact(points), TRACKED)), points)
        # A log-density is right to 1e-12 of 1 or of itself; a score, of its own typical size.
        floor = np.abs(value[np.isfinite(value)]).mean() if key and np.isfinite(value).any() else 1
        wrong = np.isfinite(value) & ~(error <= TOLERANCE * np.maximum(np.abs(value), floor))
        if bulk and wrong.any():
            weight = value + np.log(np.abs(points) + 1e-300)
            best = np.max(weight - error, where=np.isfinite(weight - error), initial=-np.inf)
            wrong &= (error > 10 * TOLERANCE) & (weight + error > max(best, 0) - 60)
        return wrong

    def carefully(points: Any, far: bool = False) -> Any:
        arithmetic = precise(digits_for(*params.values(), *[np.abs(points).max()] * far) - 50)
        return interpolated(partial(at, arithmetic=arithmetic), points, arithmetic)

    def power_law(points: Any, size: Any) -> Any:
        """So far out, a tail that holds any mass at all is a power of x."""
        edge = np.sign(points) * np.abs(points[0] / size[0]) * FAR
        last, before = carefully(edge), carefully(edge / np.e)
        return last + (last - before) * np.log(size / FAR)

    shape, x = np.shape(x), np.ravel(x)
    result = np.empty(len(x))
    with np.errstate(all="ignore"):
        in_blocks(lambda block: np.copyto(result[block], at(x[block])), len(x))
        again = ~np.isfinite(result) if not bulk else np.full(len(x), np.isnan(result).all())
        # Large terms cancel most near the mode, which a few evenly spaced points may miss.
        if len(x) and (
            len(x) < 64 * PROBE
            or doubtful(np.r_[x[:: len(x) // PROBE], x.min(), x.max(), x[result.argmax()]]).any()
        ):
            again |= np.concatenate(in_blocks(lambda block: doubtful(x[block]), len(x)))
        size = np.abs(x) / max(1, *(abs(rounded(value)) for value in params.values()), 0)
        for beyond in (False, True):
            if (chosen := again & ((size > FAR) == beyond)).any():
                points = x[chosen]
                result[chosen] = (
                    power_law(points, size[chosen])
                    if beyond and bulk
                    else carefully(points, beyond)
                )
    return result.reshape(shape)


def distribution(model: Model, given: Mapping[str, Any]) -> Distribution:
    """The member of the family that has these parameters."""
    return _Member(model, model.accept(given))


class _Member(Distribution):
    def __init__(self, model: Model, params: Values) -> None:
        with np.errstate(all="ignore"):
            breaks = FLOAT.call(model.breaks, params) if model.breaks else ()
            support = _support(model, params)
        hints = [float(each) for each in (*breaks, *params.values())]
        log_density = partial(_log_density, model, params)
        super().__init__(log_density, support, hints, partial(log_density, bulk=True))
        self.variable, self._key = model.variable, (model, *params.items())

    def _tabulated(self) -> Cumulative:
        return _table(*self._key)


@lru_cache(maxsize=8)  # for the next call of `rvs`
def _table(model: Model, *params: tuple[str, Any]) -> Cumulative:
    return Distribution._tabulated(_Member(model, dict(params)))


def _support(model: Model, params: Values) -> Interval:
    """With every float that it holds. A closed end also holds the float that it comes to."""
    rough: Interval = FLOAT.call(model.support, params)
    if rough.integer or not arguments(model.support):
        return rough
    arithmetic, ends, brackets = precise(60), [rough.lo, rough.hi], list(rough.ends)
    exact = arithmetic.call(model.support, {n: arithmetic.number(v) for n, v in params.items()})
    for i, end in enumerate((exact.lo, exact.hi)):
        wider = brackets[i] in "[]" and (ends[i] >= end if i else ends[i] <= end)
        if np.isfinite(nearest := rounded(end)) and not wider:
            ends[i] = nearest
            brackets[i] = "[)"[i] if nearest > end else "(]"[i] if nearest < end else brackets[i]
    return Interval(ends[0], ends[1], "".join(brackets))


def _log_density(model: Model, params: Values, x: Any, bulk: bool = False) -> Any:
    return evaluate(model.variable, model.log_density, params, x, bulk=bulk)


def logpdf(model: Model, x: Any, given: Mapping[str, Any]) -> Any:
    """The log-density at each point; −inf outside the support."""
    return distribution(model, given).logpdf(as_floats(x))


def _total(model: Model, formula: Formula, params: Values, sample: Sample, key: str = "") -> float:
    terms = evaluate(model.variable, formula, params, sample.points, key)
    with np.errstate(all="ignore"):
        return float((terms if sample.weights is None else terms * sample.weights).sum())


def _read(model: Model, data: Any, given: Mapping[str, Any]) -> tuple[Sample, Values]:
    options, given = split(given, PLAIN, "This function")
    params = model.accept(given)
    return as_sample(data, options), params


@np.errstate(all="ignore")
def loglik(model: Model, data: Any, given: Mapping[str, Any]) -> float:
    """The log-likelihood; −inf if an observation is outside the support at these parameters."""
    sample, params = _read(model, data, given)
    reach = support = _support(model, params)
    if model.reach:  # which a prior's constants may narrow, and they are not given here
        told = params.keys() >= set(arguments(model.reach))
        reach = FLOAT.call(model.reach, params) if told else Interval(integer=support.integer)
    sample = checked(sample, reach, model.name, model.variable)
    if not (support.contains(sample.min) and support.contains(sample.max)):
        return -np.inf
    if not model.log_prior and (mean := mean_loglik(model, sample, params, TOLERANCE)) is not None:
        return float(mean * sample.size)
    return _total(model, model.log_density, params, sample)


@np.errstate(all="ignore")
def score(model: Model, data: Any, given: Mapping[str, Any]) -> dict[str, float]:
    """The derivative of the log-likelihood by each unknown."""
    sample, params = _read(model, data, given)
    sample = checked(sample, _support(model, params), model.name, model.variable)
    return {p.label: _total(model, model.gradient, params, sample, p.name) for p in model.unknowns}
