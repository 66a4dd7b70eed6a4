"""A posterior in one or two unknowns, by quadrature."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from math import inf, isfinite, nan
from typing import Any

import numpy as np

from .adaptive import integrate
from .arithmetic import FLOAT, Values
from .axis import Axis
from .coordinates import bounded
from .distribution import Distribution
from .draws import conditional_draws
from .errors import NoSolutionError
from .interval import Interval
from .ledger import Ledger
from .levels import Levels, along
from .likelihood import StandIn, log_posterior
from .locate import ROUGH, locate
from .mixture import Mixture, Predictive
from .model import Model
from .sample import Sample
from .search import trials_for
from .tabulated import Tabulated, UnsettledError, settled
from .tails import Floats

HINTS = (512, 32)  # observations at which a location is tried: with one unknown, and with two


class Numerical:
    """Finds the mass when it is made, and raises if that is infinite or 0."""

    def __init__(self, model: Model, ledger: Ledger, known: Values, sample: Sample | None) -> None:
        self.model, self.ledger, self.known = model, ledger, known
        self.fixed = {name: FLOAT.number(value) for name, value in (known | ledger.values).items()}
        self.ranges = model.ranges(FLOAT, self.fixed)
        tied = sample is not None and len(self.ranges) > 1
        self.rounding = 3e-7 if tied else 1e-8  # there, mpmath would take minutes
        self.axes = [self._first_axis(name, sample) for name in self.ranges]
        data = StandIn(model, sample, 1 if tied else 3) if sample else None
        while True:
            self.levels = log_posterior(model, ledger, known, data)
            self._locate()
            if data is None or data.agrees(known | self._probes()):
                break
            data = data.finer(self._window())
        self._marginals: dict[str, Tabulated] = {}
        self.rule = self.marginal(self.axes[0].name).rule
        self._require_proper(self.rule.log_mass[0], self.rule)
        self.log_mass = float(self.rule.log_mass[0] + self.levels.shift)

    def _first_axis(self, name: str, sample: Sample | None) -> Axis:
        model, domain = self.model, self.ranges[name]
        if (domain.integer and not domain.lo <= domain.hi) or (
            not domain.integer and not domain.lo < domain.hi
        ):
            raise NoSolutionError(
                f"No value of {model[name].label} that the prior allows puts all these data inside "
                f"the {model.name} support. Widen the prior, or check the extremes of the data."
            )
        x = (
            np.sort(sample.thinned(HINTS[len(self.ranges) - 1]).points)
            if sample
            else self.ledger.sketch
        )
        x = x if len(x) else np.ones(1)
        hints = trials_for(model, model[name], replace(domain, integer=False), x, self.fixed)
        hints = np.append(hints, sum(self.ledger.extremes) / 2) if model.reach else hints
        edges = np.array(FLOAT.call(model.landmarks, self.fixed).get(name, []), float)
        kinks = FLOAT.call(model.corners, self.fixed).get(name, [])
        if sample and model.kinks:
            kinks = np.append(
                kinks,
                FLOAT.call(model.kinks, self.fixed | {model.variable: sample.points}).get(name, []),
            )
        hints, kinks = (
            np.unique(v[(v > domain.lo) & (v < domain.hi)]) for v in map(np.asarray, (hints, kinks))
        )
        return replace(
            first_axis(name, domain, hints, kinks),
            edges=edges[(edges > domain.lo) & (edges < domain.hi)],
            costly=len(self.ranges) > 1,
            switches=partial(self._switches, name) if model.switches else None,
        )

    def _switches(self, name: str, given: Values) -> Floats:
        """Where the level has a kink or a jump in this unknown; NaN where that depends on more."""
        model, blank = self.model, np.full(len(next(iter(given.values()))), nan)
        assert model.switches
        values = self.fixed | dict.fromkeys(self.ranges, blank) | given
        xs = [given.get(model.variable, nan), *(self.ledger.extremes if model.reach else ())]
        found = [FLOAT.call(model.switches, values | {model.variable: x}).get(name, []) for x in xs]
        return np.reshape(
            [each + np.zeros_like(blank) for one in found for each in one], (-1, len(blank))
        ).T

    def _locate(self) -> None:
        axes, self.levels.shift = self.axes, 0.0
        if len(axes) > 1:
            self._inner_axis()  # if the mass is infinite along it, that is quickly seen
        for _ in axes:  # the second time, the inner axis is in place
            level = along(self.levels, axes[0].name, {}, axes[1:], ROUGH)
            axes[0], log_mass = locate(level, axes[0])
            if not isfinite(log_mass):
                self._require_proper(log_mass, integrate(level, axes[0], 0.1, ROUGH))
            if len(axes) == 1:
                break
            before, axes[1] = axes[1], self._inner_axis()
            if np.abs(np.diff(before.depth(axes[1].centre + np.array([0, axes[1].scale])))) > 1e-7:
                break
        self.levels.shift = log_mass

    def _inner_axis(self) -> Axis:
        outer, inner = self.axes
        given = {outer.name: np.array([outer.centre])}
        axis, log_mass = locate(along(self.levels, inner.name, given), inner.given(given))
        if log_mass == inf:
            raise _improper("")
        return replace(axis, marks=None)

    def _require_proper(self, log_mass: float, rule: Any) -> None:
        model, name = self.model, rule.axis.name
        if log_mass == -inf:
            raise NoSolutionError(
                f"The {model.name} likelihood of these data is 0 wherever the prior has mass. "
                "Widen the prior, or check the data."
            )
        if not log_mass < inf:
            ends = np.array([rule.axis.domain.lo, rule.axis.domain.hi])[
                rule.tails.log_mass[0] == inf
            ]
            where = (
                f" as {model[name].label} runs to {ends[0]:g}"
                if len(ends) and len(self.axes) == 1
                else ""
            )
            if model.normalised:  # then it cannot diverge, but for tied data at a pole
                raise UnsettledError(
                    f"The posterior's mass{where} is infinite, or too narrow for floats. "
                    "Look for ties in the data, or shift or rescale them."
                )
            raise _improper(where)

    def _probes(self) -> Values:
        """The centre, and points on both sides of it along each axis."""
        steps = np.vstack(
            [np.zeros(len(self.axes)), *(k * np.eye(len(self.axes)) for k in (-4, 4))]
        )
        points = {
            a.name: a.at(a.unit * column) for a, column in zip(self.axes, steps.T, strict=True)
        }
        return {
            a.name: np.floor(points[a.name]) if a.domain.integer else points[a.name]
            for a in self.axes
        }

    def _window(self) -> tuple[float, float] | None:
        """The data that a kink of the density passes while the unknowns range over their mass."""
        if not self.model.breaks:
            return None
        spans = np.meshgrid(*(axis.at(axis.unit * np.array([-16.0, 16])) for axis in self.axes))
        points = {axis.name: span for axis, span in zip(self.axes, spans, strict=True)}
        places = np.concatenate(
            [np.ravel(e) for e in FLOAT.call(self.model.breaks, self.fixed | points)]
        )
        return float(places.min()), float(places.max())

    @property
    def accurate(self) -> bool:
        """Whether the errors of the statistics leave the shape and the mass their digits."""
        if self.model.tied or not self.ledger.size:
            return True
        points = {name: each[:, None] for name, each in self._probes().items()}
        exactly = np.zeros(1 + 2 * len(points))
        exact, blur = self.levels(points, exactly)[0], np.zeros(2)
        for name, entry in self.ledger.entries.items():
            if entry.error:
                if not isfinite(entry.error):
                    return False
                moved = replace(entry, value=entry.value + type(entry.value)(entry.error))
                levels = log_posterior(
                    self.model,
                    replace(self.ledger, entries={**self.ledger.entries, name: moved}),
                    self.known,
                )
                levels.shift = self.levels.shift
                change = np.nan_to_num(levels(points, exactly)[0] - exact)
                blur += abs(change[0, 0]), np.ptp(change)
        return bool(
            blur[0] <= 1e-11 * max(abs(self.log_mass), self.ledger.size) and blur[1] <= 1e-9
        )

    def moment(self, name: str) -> float:
        return nan

    def marginal(self, name: str) -> Tabulated:
        if name not in self._marginals:
            (axis,), inner = (
                [a for a in self.axes if (a.name == name) == own] for own in (True, False)
            )
            level = along(self.levels, name, {}, inner)
            found = Tabulated(level, axis, self.rounding, "posterior")
            if inner and axis is not self.axes[0]:  # the other order has to find the same mass
                settled(found.rule, "posterior", self.rule.log_mass[0])
            self._marginals[name] = found
        return self._marginals[name]

    def joint(self) -> Levels:
        levels = Levels(self.levels.formula, self.levels.constants, self.levels.feasible)
        levels.shift = self.log_mass
        return levels

    def draws(self, _: Any, count: int, rng: Any) -> dict[str, Floats]:
        first, *rest = self.axes
        found = {first.name: self.marginal(first.name).rvs(count, rng)}
        return found | {
            axis.name: conditional_draws(self.levels, axis, found, rng) for axis in rest
        }

    def predictive(self, support: Interval) -> Distribution:
        sketch, corners = self.ledger.sketch, np.array(self.ledger.extremes)
        hints = sketch[:: len(sketch) // 8 + 1]
        hints, corners = (v[(v > support.lo) & (v < support.hi)] for v in (hints, corners))
        axis = first_axis(self.model.variable, support, hints, np.unique(corners))
        mixture = Mixture(
            self.model, self.known, self.levels, self.rule, self.axes, self.rounding, axis.centre
        )
        return Predictive(mixture, replace(axis, costly=True))


class ImproperError(NoSolutionError):
    """The mass is infinite."""


def _improper(where: str) -> ImproperError:
    return ImproperError(
        f"The posterior is improper: prior × likelihood has infinite mass{where}. "
        "Use a proper prior, or more data."
    )


def first_axis(name: str, domain: Interval, hints: Floats, kinks: Floats) -> Axis:
    """An axis to start from, before anything is known of the mass."""
    centre = hints[len(hints) // 2] if len(hints) else bounded(domain, np.float64(0), FLOAT)[0]
    spread = hints[3 * len(hints) // 4] - hints[len(hints) // 4] if len(hints) else 0
    scale = max(spread, 1) if domain.integer else spread or abs(centre) or 1
    axis = Axis(name, domain, float(centre), float(scale), hints, kinks)
    return replace(axis, centre=axis.held(axis.centre))
