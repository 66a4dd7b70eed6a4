"""The standard errors of an estimate of arrays, from differences of its derived scores."""

from __future__ import annotations

from functools import cached_property
from math import prod
from typing import Any, NoReturn

import numpy as np

from ..arithmetic import Values
from ..errors import NoSolutionError
from .charts import Cone
from .density import distribution
from .distribution import Distribution
from .linear import diagonal_of, length, outer, times
from .surface import Charts, Surface, moved, parts

MOST_COORDINATES = 3000


class Uncertainty:
    """The inverse of the observed information, in the free coordinates of the unknowns."""

    def __init__(self, surface: Surface, estimate: Values) -> None:
        self.surface, self.estimate, self.model = surface, estimate, surface.model

    def distribution(self, values: Values) -> Distribution:
        return distribution(self.model, values)

    def free(self) -> int:
        """A symmetric matrix has those of a triangle, and a fixed total takes one away."""
        return sum(
            s.shape[0] * (s.shape[0] + 1) // 2
            if s.definite
            else prod(s.shape) - (s.total is not None)
            for s in self.surface.spaces.values()
        )

    def profile(self, *_: Any) -> NoReturn:
        raise NoSolutionError(
            'A family with vectors or matrices has no profile here. Use interval(method="wald").'
        )

    interval = profile

    @cached_property
    def _charts(self) -> Charts:
        return self.surface.charts(self.surface.at(self.estimate), self.estimate)

    @cached_property
    def _nudge(self) -> float:
        """A step whose error of truncation is that of its rounding."""
        return float(np.cbrt(self.surface.brief.noise(self._charts)))

    def _information(self, direction: Any, nudge: float) -> Any:
        """The information times a vector of coordinates."""
        down, up = (moved(self._charts, side * nudge * direction) for side in (-1, 1))
        slopes = self.surface.slope(down) - self.surface.slope(up)
        return slopes * self.surface.values["N"] / (2 * nudge)

    def _within(self, names: list[str]) -> Any:
        return np.concatenate([np.full(c.size, name in names) for name, c in self._charts.items()])

    def _roots(self, names: list[str]) -> dict[str, Any]:
        """For the entries of each of these unknowns, rows R such that their covariance is R·Rᵀ."""
        inside = self._within(names)
        if (count := int(inside.sum())) > MOST_COORDINATES:
            raise NoSolutionError(
                f"That needs the information between {count} free entries, and the limit is "
                f"{MOST_COORDINATES}. Declare a parameter known, or refit on resampled rows."
            )
        steps = self._whitening(inside) if count else np.eye(0)
        charts, found = {name: self._charts[name] for name in names}, {}
        for name, each in charts.items():
            columns = [np.ravel(each.pushed(parts(charts, step)[name])) for step in steps]
            rows = np.reshape(columns, (count, np.size(each.value))).T
            found[name] = np.where(np.any(rows != 0, axis=1, keepdims=True), rows, np.nan)
        return found

    def _whitening(self, inside: Any) -> Any:
        """Steps, as rows, whose information is the identity.

        Where unknowns are strongly coupled, the differences are taken again along the last steps.
        """
        steps, direction, n = np.eye(inside.sum()), np.zeros(len(inside)), self.surface.values["N"]
        mixture = np.random.default_rng(0).standard_normal(len(steps)) / np.sqrt(len(steps))

        def image(step: Any, nudge: float) -> Any:
            direction[inside] = step
            return times(steps, self._information(direction, nudge)[inside] / n)

        for _ in range(4):
            # Along a curved ridge a shorter difference is better, until rounding takes over.
            nudges = self._nudge / 4.0 ** np.arange(6)
            trials = [image(times(mixture, steps), nudge) for nudge in nudges]
            errors = np.nan_to_num(np.abs(np.diff(trials, axis=0)).max(1), nan=np.inf)
            matrix = np.array([image(step, nudges[errors.argmin()]) for step in steps])
            if not np.isfinite(matrix).all():
                break
            bends, turns = np.linalg.eigh((matrix + matrix.T) / 2)
            turns = (turns / np.sqrt(np.fmax(np.abs(bends), 1e-10 * bends[-1]))).T
            steps, error = turns @ steps, max(np.abs(matrix - matrix.T).max(), errors.min())
            if bends[0] > max(1e-3 * bends[-1], 1e-3, 1e6 * error):
                return steps / np.sqrt(n)
        raise NoSolutionError(
            "The information is singular, or too near it for floats, so there are no standard "
            "errors. Declare a parameter known, or centre and scale the data."
        )

    def _alone(self, name: str) -> Any:
        """A matrix's variances, if it is independent of the rest and alike in every direction."""
        if not isinstance(each := self._charts[name], Cone):
            return None
        step = self._within([name]) * np.random.default_rng(0).standard_normal(
            len(self._within([]))
        )
        image = self._information(step := step / length(step), self._nudge)
        if not np.linalg.norm(image - (size := image @ step) * step) < 1e-8 * size:
            return None
        return (each.value**2 + outer(own := diagonal_of(each.value), own)) / (2 * size)

    @cached_property
    @np.errstate(all="ignore")
    def _variances(self) -> Values:
        found = {name: self._alone(name) for name in self.estimate}
        for name, rows in self._roots([n for n in found if found[n] is None]).items():
            squares = (rows**2).sum(1) if rows.size else np.full(len(rows), np.nan)
            found[name] = squares.reshape(np.shape(self.estimate[name]))
        return found

    def stderr(self) -> dict[str, Any]:
        errors = {name: np.sqrt(each) for name, each in self._variances.items()}
        return self.model.outward(errors, errors)

    @np.errstate(all="ignore")
    def cov(self) -> Any:
        rows = np.vstack(list(self._roots(list(self.estimate)).values()))
        return rows @ rows.T
