"""The distribution of greatest entropy among vectors, from its formulas."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..arithmetic import FLOAT, Formula, Values
from ..inputs import as_floats, empty
from ..maxent.problem import Means, contradictory, note
from .distribution import Distribution
from .linear import cholesky
from .model import Model


@dataclass(frozen=True, eq=False, kw_only=True)
class Problem(Means, Model):
    """`log_density` is in what `closed` gives."""

    closed: Formula
    vectors: tuple[str, ...]  # those among what `closed` gives


class MaxEntropy(Distribution):
    """A distribution with its Lagrange `multipliers`, and the `params` of its family."""

    omitted = 0  # missing values

    @np.errstate(all="ignore")
    def __init__(self, problem: Problem, values: Values) -> None:
        found = FLOAT.call(problem.closed, values)
        shown = {n: v[:, 0] if n in problem.vectors else v for n, v in found.items()}
        shown = {n: np.array(v) if np.ndim(v) else float(v) for n, v in shown.items()}
        self.params = {n.removesuffix("_hat"): v for n, v in shown.items() if n.endswith("_hat")}
        _require_definite(self.params.values())
        support = problem.support.at(values)
        super().__init__(
            problem.variable, support, problem.log_density, problem.shape, values | found
        )
        self.multipliers = [shown[name] for name in problem.multipliers]
        self.relative_entropy = -float(shown["the entropy"])
        self.recipe = MaxEntropy, (problem, values)

    def entropy(self) -> float:
        return -self.relative_entropy


def _require_definite(values: Iterable[Any]) -> None:
    for each in values:
        square = np.ndim(each) == 2 and np.array_equal(each, each.T)
        if square and np.isnan(cholesky(each)).any():
            raise contradictory("the covariance that they give is not positive definite")


@np.errstate(all="ignore")
def solve(problem: Problem, data: Any, given: Mapping[str, Any]) -> MaxEntropy:
    """With data, the features' means are those of the sample."""
    if data is None:
        _require_definite(as_floats(given[name]) for name in problem.means if name in given)
        values = problem.accept(given, problem.known)
        return MaxEntropy(problem, values | FLOAT.call(problem.targets, values))
    names, passes = problem.beside_data()
    rows, values = problem.sample(data := as_floats(data), given, names)
    if not rows.size:
        raise empty(rows.places)
    rows = problem.checked(rows, values)

    def features(x: Any) -> Values:
        found = FLOAT.call(problem.features, values | {problem.variable: x})
        return dict(zip(problem.means, found, strict=True))

    values |= dict.fromkeys(problem.means, np.nan)
    for _ in range(passes):
        values |= rows.means(features) | problem.kept(FLOAT, values)
    note(result := MaxEntropy(problem, values), rows.among(data))
    return result
