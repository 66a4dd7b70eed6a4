"""The density, the log-likelihood and the score of a family with arrays."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..arithmetic import FLOAT, Values
from ..errors import DataError
from ..inputs import PLAIN, as_floats, columns, split
from .distribution import Distribution
from .model import Model


def distribution(model: Model, given: Mapping[str, Any], x: Any = None) -> Distribution:
    """One member of the family; observations `x` may give its sizes."""
    values = model.accept(given, model.own, x)
    support = model.support.at(values)
    found = Distribution(model.variable, support, model.log_density, model.shape, values)
    found.recipe = distribution, (model, model.outward(values, values))
    return found


def logpdf(model: Model, x: Any, given: Mapping[str, Any]) -> Any:
    points, rank = as_floats(x), len(model.support.shape)
    stack = points.reshape(-1, *points.shape[max(points.ndim - rank, 0) :]) if points.size else None
    return distribution(model, given, stack).logpdf(points)


def _summary(model: Model, data: Any, given: Mapping[str, Any]) -> Values:
    rows, values = model.sample(data, given, model.own)
    rows, fixed = model.summarised(rows, values)
    return values | fixed | model.moving(rows, values)


@np.errstate(all="ignore")
def loglik(model: Model, data: Any, given: Mapping[str, Any]) -> float:
    """From the statistics. Outside the support that is -inf, which only the points can show."""
    data = as_floats(data)
    try:
        values = _summary(model, data, given)
        if np.isfinite(found := np.sum(values["N"] * FLOAT.call(model.mean_loglik, values))):
            return float(found)
    except DataError:
        rows, values = model.sample(data, given, model.own)
        if np.isnan(rows.x).any():
            model.checked(rows, values)
    options, given = split(given, PLAIN, "This function")
    found = columns(data, options)
    return float(np.sum(logpdf(model, found.x, given) * found.others.get("weights", 1)))


@np.errstate(all="ignore")
def score(model: Model, data: Any, given: Mapping[str, Any]) -> dict[str, Any]:
    """On the simplex, the gradient less its mean, since only moves that keep the sum count."""
    values = _summary(model, data, given)
    scores = {name: values["N"] * each for name, each in FLOAT.call(model.scores, values).items()}
    for name in (name for name in scores if model[name].space.total is not None):
        scores[name] -= scores[name].mean()
    return model.outward(scores, scores)
