"""What is maximised, as a function of the unknowns, for one sample."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np

from ..arithmetic import FLOAT, Values
from .charts import Chart, Flat, chart
from .linear import cholesky, gram, whiten
from .model import Model
from .rows import Rows
from .space import Space

Charts = dict[str, Chart]
MOST_COUPLED = 1000  # entries of one unknown whose scores' correlations are worked out


class Surface:
    """The log-likelihood over N, plus the log-prior over N. `values` has constants and statistics.

    `rows` serves the statistics that hold an unknown, and `probe`, a part of it, the first guesses.
    """

    def __init__(self, model: Model, rows: Rows, probe: Rows, values: Values) -> None:
        self.model, self.rows, self.probe, self.values = model, rows, probe, values

    @cached_property
    def spaces(self) -> dict[str, Space]:
        return {each.name: each.space.at(self.values) for each in self.model.unknowns}

    @property
    def brief(self) -> Surface:
        """Nearly the same surface, at the cost of the probe."""
        whole = self.rows.size == self.probe.size
        return self if whole else Surface(self.model, self.probe, self.probe, self.values)

    def at(self, point: Values) -> Values:
        """Every value there. The unknowns that the point leaves out follow their formulas."""
        model, values = self.model, self.values | point
        values |= model.moving(self.rows, values)
        if model.solution and any(name not in point for name in self.spaces):
            solved = FLOAT.call(model.solution, values).items()
            values |= {n: v if model[n].space.shape else np.sum(v) for n, v in solved}
        return values

    def fault(self, values: Values) -> str | None:
        """The first condition that fails, or else unknown that is outside its domain."""
        for rule, holds in self.model.conditions.items():
            if not FLOAT.call(holds, values):
                return rule
        order = sorted(self.spaces, key=lambda name: not self.spaces[name].definite)
        return next((name for name in order if not self.spaces[name].has(values[name])), None)

    def height(self, values: Values) -> float:
        """-inf where there is a fault."""
        height = FLOAT.call(self.model.mean_loglik, values)
        if self.model.log_prior:
            height = height + FLOAT.call(self.model.log_prior, values) / values["N"]
        return -np.inf if self.fault(values) else float(np.fmax(np.sum(height), -np.inf))

    def gradient(self, charts: Charts, values: Values) -> Any:
        """By the coordinates. With the other unknowns at their maxima, it is the profile's."""
        scores = FLOAT.call(self.model.scores, values)
        if self.model.prior_scores:
            pulls = FLOAT.call(self.model.prior_scores, values)
            scores = {name: score + pulls[name] / values["N"] for name, score in scores.items()}
        return np.concatenate([each.pulled(scores[name]) for name, each in charts.items()])

    def slope(self, charts: Charts) -> Any:
        return self.gradient(charts, self.at(point_of(charts)))

    def noise(self, charts: Charts) -> float:
        """The rounding of the slope: how much a step in the last digits changes it."""
        grain = max(each.grain for each in charts.values())
        up, down = (self.slope(moved(charts, side * _signs(charts))) for side in (grain, -grain))
        return float(np.fmax(np.abs(up - down).max(initial=0), grain))

    def charts(self, values: Values, names: Iterable[str]) -> Charts:
        """An unbounded unknown has no scale of its own, so the spread of its score gives one."""
        charts = {name: chart(self.spaces[name], values[name]) for name in names}
        if flat := {name: each for name, each in charts.items() if isinstance(each, Flat)}:
            assert self.model.slopes
            slopes = FLOAT.call(self.model.slopes, values | {self.model.variable: self.probe.x})
            for name, each in flat.items():
                each.axes = _axes(slopes[name] + np.zeros((self.probe.size, 1, 1)), each.axes)
            self.brief._balance(flat, values | point_of(charts), list(charts))
        return charts

    def _balance(self, flat: dict[str, Flat], values: Values, names: list[str]) -> None:
        """Rescale each axis along which the curvature is far from 1, as where data do not vary."""

        def slope(charts: Charts) -> Any:
            return self.gradient(charts, self.at({n: values[n] for n in names} | point_of(charts)))

        charts = dict[str, Chart](flat)
        for sweep in range(12):
            step = 1e-4 * _signs(charts, sweep)
            bends = np.abs(slope(moved(charts, step)) - slope(moved(charts, -step))) / 2e-4
            bends = np.nan_to_num(bends, nan=1e8, posinf=1e8)
            # Coupled axes may cancel each other's pull, so a small one alone proves nothing.
            off = (bends > 100) | ((bends > 0) & (bends.max() < 0.01))
            if not off.any():
                return
            for name, share in parts(charts, np.where(off, bends, 1)).items():
                flat[name].axes = flat[name].axes / np.sqrt(share)


def _axes(slopes: Any, otherwise: Any) -> Any:
    """Steps along which the observations' scores are uncorrelated, and of size 1."""
    slopes = np.nan_to_num(slopes.reshape(len(slopes), -1))
    lengths = np.sqrt(np.einsum("ki,ki->i", slopes, slopes) / len(slopes))
    usable = np.isfinite(lengths) & (lengths > 0)
    if len(lengths) > min(len(slopes) // 2, MOST_COUPLED) or not usable.all():
        return np.where(usable, 1 / lengths, otherwise)
    slopes /= lengths
    lower = cholesky(gram(slopes) / len(slopes) + 1e-11 * np.eye(len(lengths)))
    return whiten(lower, np.diag(1 / lengths)).T if np.isfinite(lower[0, 0]) else 1 / lengths


def _signs(charts: Charts, seed: int = 0) -> Any:
    """A fixed, irregular ±1 for each coordinate."""
    return np.sign(np.cos((seed + 1) * np.arange(sum(c.size for c in charts.values())) ** 2.0))


def point_of(charts: Charts) -> Values:
    return {name: each.value for name, each in charts.items()}


def parts(charts: Charts, step: Any) -> dict[str, Any]:
    """Each unknown's share of a vector of coordinates."""
    found, start = {}, 0
    for name, each in charts.items():
        found[name] = step[start : (start := start + each.size)]
    return found


def moved(charts: Charts, step: Any) -> Charts:
    shares = parts(charts, step).items()
    return {name: charts[name].moved(part) if part.any() else charts[name] for name, part in shares}
