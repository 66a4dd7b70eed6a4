"""What is maximised, as a function of the unknowns, for one sample."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np

from ..arithmetic import FLOAT, Values
from .charts import Chart, chart
from .linear import cholesky, whiten
from .model import Model
from .rows import Rows

Charts = dict[str, Chart]
MOST_COUPLED = 1000  # entries of one unknown whose scores' correlations are worked out


class Surface:
    """The log-likelihood over N, plus the log-prior over N. `values` has constants and statistics.

    `rows` serves the statistics that hold an unknown, and `probe`, a part of it, the first guesses.
    """

    def __init__(self, model: Model, rows: Rows, probe: Rows, values: Values) -> None:
        self.model, self.rows, self.probe, self.values = model, rows, probe, values

    @cached_property
    def spaces(self) -> dict[str, Any]:
        return {each.name: each.space.at(self.values) for each in self.model.unknowns}

    def at(self, point: Values) -> Values:
        """Every value there. The unknowns that the point leaves out follow their formulas."""
        model, values = self.model, self.values | point
        values |= model.moving(self.rows, values)
        if model.solution and len(point) < len(model.unknowns):
            solved = FLOAT.call(model.solution, values).items()
            values |= {n: v if model[n].space.shape else np.sum(v) for n, v in solved}
        return values

    def fault(self, values: Values) -> str | None:
        """The first condition that fails, or else unknown that is outside its domain."""
        rules = (
            rule for rule, holds in self.model.conditions.items() if not FLOAT.call(holds, values)
        )
        order = sorted(self.spaces, key=lambda name: not self.spaces[name].definite)
        return next(rules, None) or next(
            (n for n in order if not self.spaces[n].has(values[n])), None
        )

    def height(self, values: Values) -> float:
        height = FLOAT.call(self.model.mean_loglik, values)
        if self.model.log_prior:
            height = height + FLOAT.call(self.model.log_prior, values) / values["N"]
        return float(np.fmax(np.sum(height), -np.inf))

    def gradient(self, charts: Charts, values: Values) -> Any:
        """By the coordinates. With the other unknowns at their maxima, it is the profile's."""
        scores = FLOAT.call(self.model.scores, values)
        if self.model.prior_scores:
            pulls = FLOAT.call(self.model.prior_scores, values)
            scores = {name: score + pulls[name] / values["N"] for name, score in scores.items()}
        return np.concatenate([each.pulled(scores[name]) for name, each in charts.items()])

    def slope(self, charts: Charts) -> Any:
        return self.gradient(charts, self.at(point_of(charts)))

    def charts(self, values: Values, names: Iterable[str]) -> Charts:
        """An unbounded unknown has no scale of its own, so the spread of its score gives one."""
        axes = {}
        if self.model.slopes:
            at = values | {self.model.variable: self.probe.x}
            for name, slopes in FLOAT.call(self.model.slopes, at).items():
                axes[name] = _axes(slopes + np.zeros((self.probe.size, 1, 1)))
        return {name: chart(self.spaces[name], values[name], axes.get(name)) for name in names}


def _axes(slopes: Any) -> Any:
    slopes = np.nan_to_num(slopes.reshape(len(slopes), -1))
    lengths = np.sqrt(np.einsum("ki,ki->i", slopes, slopes) / len(slopes))
    if not (np.isfinite(lengths) & (lengths > 0)).all():
        return None
    if len(lengths) > min(len(slopes) // 2, MOST_COUPLED):
        return 1 / lengths
    slopes /= lengths
    lower = cholesky(slopes.T @ slopes / len(slopes) + 1e-12 * np.eye(len(lengths)))
    return whiten(lower, np.diag(1 / lengths)).T


def point_of(charts: Charts) -> Values:
    return {name: each.value for name, each in charts.items()}


def parts(charts: Charts, step: Any) -> dict[str, Any]:
    """Each unknown's share of a vector of coordinates."""
    cuts = np.cumsum([each.size for each in charts.values()])[:-1]
    return dict(zip(charts, np.split(step, cuts), strict=True))


def moved(charts: Charts, step: Any) -> Charts:
    shares = parts(charts, step).items()
    return {name: charts[name].moved(part) if part.any() else charts[name] for name, part in shares}
