"""What a fit maximised, away from its estimate: at any values of the unknowns.

A median or an extreme of the data stands in the formulas for the unknown that it estimates. Such
an unknown is moved by giving the formulas another value of that order statistic.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .arithmetic import FLOAT, Values, arguments, finite
from .coordinates import bounded, is_line, unbounded
from .estimate import Estimate
from .interval import Interval
from .model import Model
from .sample import Sample
from .surface import Surface
from .tracked import ROUNDING, Tracked, parts

Order = Mapping[str, float]  # other values for a sample's min, max or middle


@dataclass(frozen=True)
class Ruler:
    """A coordinate that is 0 at `origin`, and counts e-folds toward each end of the domain."""

    domain: Interval
    origin: float
    unit: float  # serves on the whole line

    def value(self, u: Any) -> Any:
        lo, hi = self.domain.lo, self.domain.hi
        if is_line(self.domain):
            return self.origin + self.unit * np.sinh(u)
        if hi == np.inf:
            return lo + (self.origin - lo) * np.exp(u)
        if lo == -np.inf:
            return hi + (self.origin - hi) * np.exp(-u)
        return bounded(self.domain, unbounded(self.domain, self.origin, FLOAT) + u, FLOAT)[0]

    def place(self, value: Any) -> Any:
        if is_line(self.domain):
            return np.arcsinh((value - self.origin) / self.unit)
        return unbounded(self.domain, value, FLOAT) - unbounded(self.domain, self.origin, FLOAT)


@dataclass(frozen=True)
class Ends:
    """The unknowns that move each end of the support that moves at all, and how they are fitted.

    One is `placed` if its formula puts an end on the data, so that the likelihood's has lost it.
    """

    movers: list[set[str]]
    placed: set[str]

    @staticmethod
    def of(model: Model, known: Values) -> Ends:
        names = [n for n in arguments(model.support) if n in model.domains]
        places = zip(names, np.sqrt(np.arange(len(names)) + 0.37), strict=True)  # 1**nan is 1
        some = known | {n: bounded(model.domains[n], u, FLOAT)[0] for n, u in places}
        blanks = {n: FLOAT.call(model.support, some | {n: np.float64(np.nan)}) for n in names}
        movers = [{n for n in names if np.isnan(getattr(blanks[n], e))} for e in ("lo", "hi")]
        kept = {*arguments(model.mean_loglik), *model.iterated}
        return Ends([each for each in movers if each], set(names) - kept)

    @property
    def followed(self) -> set[str]:
        """Those that share an end with a placed one, whose formula may then hold them."""
        return {n for each in self.movers if each & self.placed for n in each} - self.placed

    @property
    def idle(self) -> set[str]:
        """Those that move no end, since the placed ones make up for them."""
        return self.followed if len(self.placed) == len(self.movers) else set()

    @property
    def entangled(self) -> set[str]:
        """Those at whose other values it is not known which end meets the data."""
        return set().union(*self.movers) - self.idle if self.followed else set()


class Heights:
    """The log-likelihood, plus any log-prior, less that at the estimate.

    `few` may stand in for the sample in the terms that are averaged anew at each point.
    """

    def __init__(self, surface: Surface, found: Estimate, few: Sample | None = None) -> None:
        self.real, self.few, self.size = surface, few, float(surface.sample.origin.size)
        self.exact = surface.arithmetic is not FLOAT
        self._surfaces: dict[Any, tuple[Surface, Surface]] = {}
        self.ends = Ends.of(surface.model, surface.known)
        self.top, self.top_noise = surface.arithmetic.number(found.height), 0.0
        top, noise = self._means({n: np.array([v], float) for n, v in found.params.items()}, {})
        if finite(top[0]):  # on an edge it may be 0/0
            self.top, self.top_noise = top[0], noise[0]

    def __call__(self, point: Values, order: Order) -> tuple[Any, Any]:
        """Heights, and bounds on their rounding, at arrays of one length.

        An unknown that `point` leaves out follows its formula.
        """
        means, noise = self._means(point, order)
        heights = (self.size * (means - self.top)).astype(float)
        return heights, np.where(noise == 0, 0, self.size * (noise + self.top_noise))

    def _pair(self, order: Order) -> tuple[Surface, Surface]:
        """The surface, and its twin that tracks rounding."""
        if (key := tuple(order.items())) not in self._surfaces:
            real = self.real
            surface = _reordered(real, real.sample, order) if order else real
            if self.few:
                surface = Surface(real.model, self.few, real.known, surface.fixed)
            audit = surface if self.exact else _reordered(real, real.sample.probe, order)
            self._surfaces[key] = surface, audit
        return self._surfaces[key]

    def _allowed(self, values: Values) -> Any:
        if self.ends.idle:  # placed ones are allowed wherever they follow, but `values` may lag
            holds, names = True, [n for n in self.real.ranges if n not in self.ends.placed]
        else:
            holds, names = self.real.feasible(values), list(self.real.model.iterated)
        for name in names:
            holds = holds & replace(self.real.ranges[name], integer=False).contains(values[name])
        return holds

    def _means(self, point: Values, order: Order) -> tuple[Any, Any]:
        (surface, audit), model = self._pair(order), self.real.model
        rows = len(next(iter(point.values())))
        if self.exact:
            found = []
            for row in zip(*point.values(), strict=True):
                one = dict(zip(point, map(surface.arithmetic.number, row), strict=True))
                values = surface.values(one) | one
                found.append(surface.height(values) if self._allowed(values) else -np.inf)
            return np.array(found, object), np.zeros(rows)
        values = surface.values(point, rows) | point
        columns = {name: Tracked.exact(point[name][:, None]) for name in model.iterated}
        tracked = {each.name: Tracked.exact(values[each.name]) for each in model.unknowns}
        for name, probed in (audit.fixed | audit.averages(columns)).items():
            error = parts(probed)[1]  # the probe may have missed the largest terms
            error = np.fmax(error, ROUNDING * np.abs(values[name]) * (error > 0))
            tracked[name] = Tracked(values[name], error)
        mean, noise = (each + np.zeros(rows) for each in parts(audit.height(tracked)))
        noise = np.where(np.isfinite(mean + noise), noise, np.inf)
        allowed = self._allowed(values)
        # A formula that overflows leaves its unknown outside the domain for no good reason.
        failed = np.isnan(sum(values[each.name] * 0 for each in model.unknowns))
        return np.where(allowed, mean, -np.inf), np.where(allowed | failed, noise, 0)


def _reordered(surface: Surface, sample: Sample, order: Order) -> Surface:
    if order:
        sample = replace(sample)
        for key, value in order.items():
            number = sample.arithmetic.number(value)
            vars(sample)[key] = (number, number) if key == "middle" else number
    return Surface(surface.model, sample, surface.known)


def orders(surface: Surface, found: Estimate, name: str, value: float) -> list[Order]:
    """Each way to move one order statistic so that this unknown's formula gives this value."""
    from scipy.optimize import brentq  # slow to import

    model, sample = surface.model, surface.sample
    small = sample.thinned(9)
    reach = surface.call(model.reach or model.support, surface.known)
    point = {each: np.float64(found.params[each]) for each in model.iterated}
    own = {"middle": sum(sample.middle) / 2} if model.median else {}
    own |= {"min": sample.min, "max": sample.max} if model.reach else {}
    unit, ways = float(sample.max - sample.min) or 1.0, list[Order]()

    def excess(place: float, key: str) -> float:
        return float(_reordered(surface, small, {key: place}).values(point)[name] - value)

    for key, origin in own.items():
        if excess(value, key) == 0:
            ways.append({key: value})
            continue
        ruler = Ruler(reach if reach.lo < origin < reach.hi else Interval(), origin, unit)
        places = ruler.value(np.array([-200, -30, -5, -1, 0, 1, 5, 30, 200]))
        signs = np.sign([excess(place, key) for place in places])
        for i in np.flatnonzero(signs[:-1] * signs[1:] <= 0)[:1]:
            ends = places[i : i + 2]
            place = brentq(excess, ends[0], ends[1], args=(key,), xtol=1e-17 * unit, maxiter=999)
            ways.append({key: place})
    return ways


def is_a_width(surface: Surface, found: Estimate, name: str) -> bool:
    """Whether an unknown moves one way as either end moves outward, so that the ends can slide."""
    sample, point = surface.sample, {n: np.float64(found.params[n]) for n in surface.model.iterated}
    small, step = sample.thinned(9), (sample.max - sample.min) / 4
    own = {"min": sample.min, "max": sample.max}
    moves = (own, {"min": sample.min + step}, {"max": sample.max - step})
    at, *moved = (_reordered(surface, small, own | move).values(point)[name] for move in moves)
    return bool((moved[0] - at) * (moved[1] - at) > 0)
