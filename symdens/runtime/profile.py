"""The profile likelihood: one unknown is held, and the others go to their maximum."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from math import floor, inf, isnan, nan, sqrt
from typing import Any

import numpy as np

from .arithmetic import FLOAT, Arithmetic, Values, arguments, precise
from .condense import condensed
from .density import digits_for
from .errors import NoSolutionError
from .estimate import Estimate
from .heights import Ends, Heights, Order, Ruler, is_a_width, orders
from .sample import Sample
from .search import trials_for
from .summit import summit
from .surface import Surface

FEW = 1000  # observations, which are not worth condensing
KINKS = 4  # on either side of a maximum, tried in each round


@dataclass(frozen=True)
class Top:
    """A maximum over some unknowns, as a height above the estimate's."""

    point: dict[str, float]
    height: float
    noise: float
    firm: bool = False


class Profile:
    """In the units of the fit. A `rough` one is good enough for a picture.

    Each maximum is found in floats, on a Gauss rule of a large sample. It is found again on the
    whole sample if that disagrees, and in mpmath if its rounding tells.
    """

    def __init__(self, surface: Surface, found: Estimate, rough: bool = False) -> None:
        self.surface, self.model, self.found, self.rough = surface, surface.model, found, rough
        self.size = float(surface.sample.origin.size)
        self.tolerance = 5e-3 if rough else 4e-9 * sqrt(self.size)
        self.sketch = np.sort(surface.sample.seen(surface.sample.thinned(32).points))
        low, high = np.quantile(self.sketch, [0.25, 0.75])
        self.spread = float(high - low or np.ptp(self.sketch) or abs(low) or 1)
        self.rulers = {each.name: self._ruler(each.name) for each in self.model.unknowns}
        self._paths: dict[str, list[Top]] = {name: [] for name in self.rulers}
        self.visited: list[Top] = []
        self.entangled = Ends.of(self.model, surface.known).entangled
        self.prepare()

    def prepare(self) -> None:
        surface, found = self.surface, self.found
        formula = {*arguments(self.model.mean_loglik), *self.model.iterated}
        self.movable = [name for name in self.rulers if name in formula]
        self.whole, self._exact = Heights(surface, found), dict[int, Heights]()
        many = self.model.terms and len(surface.sample.points) > FEW
        self.quick = Heights(surface, found, self._condensed(FLOAT)) if many else self.whole
        self._trusted = {name: [value] for name, value in found.params.items()}

    def _ruler(self, name: str) -> Ruler:
        range_, found = self.surface.ranges[name], self.found
        lo, hi, origin = float(range_.lo), float(range_.hi), float(found.params[name])
        unit = dict(zip(found.smooth, found.deviations, strict=True)).get(name, nan)
        unit = float(unit if 0 < unit < inf else self.spread ** self.model[name].power)
        if not lo < origin < hi:
            origin += min(unit, (hi - lo) / 2) / sqrt(self.size) * (1 if origin <= lo else -1)
        return Ruler(replace(range_, lo=lo, hi=hi), origin, unit)

    def _condensed(self, arithmetic: Arithmetic) -> Sample:
        surface, model, sample = self.surface, self.model, self.surface.sample
        reach = model.extent(surface.known)
        values = surface.known | self.found.params
        breaks = list(FLOAT.call(model.breaks, values)) if model.breaks else []
        ends = [reach.lo, reach.hi, *([sample.min, sample.max] if model.reach else [])]
        margin = 6 * self.spread / sqrt(self.size)  # as far as a kink moves within an interval
        raw = [min(breaks) - margin, max(breaks) + margin] if breaks and not self.rough else None
        singular = [each for each in (*ends, *(raw or breaks)) if np.isfinite(each)]
        return condensed(sample, arithmetic, singular, 1 if self.rough else 2, raw)

    def _precise(self, point: Values) -> Heights:
        sample, known = self.surface.sample, self.surface.known
        digits = digits_for(sample.min, sample.max, *known.values(), *point.values()) - 50
        if digits not in self._exact:
            surface = Surface(self.model, self._condensed(precise(digits)), known)
            self._exact[digits] = Heights(surface, self.found)
        return self._exact[digits]

    @cached_property
    def _kinks(self) -> Values:
        """By unknown, the sorted values at which data or prior put a kink."""
        surface, model = self.surface, self.model
        found = dict(surface.call(model.corners, surface.fixed))
        if model.kinks:
            x = {model.variable: surface.sample.seen(surface.sample.points)}
            for name, places in surface.call(model.kinks, surface.fixed | x).items():
                found[name] = np.append(places, found.get(name, []))
        return {name: np.unique(places) for name, places in found.items()}

    def _kinks_near(self, name: str, value: float, count: int) -> Any:
        kinks = self._kinks.get(name, np.empty(0))
        return kinks[max((i := kinks.searchsorted(value)) - count, 0) : i + count]

    @cached_property
    def _trials(self) -> Values:
        """Where another hill may be."""
        model, known = self.model, self.surface.known
        return {
            name: []
            if model.unique
            else trials_for(model, model[name], r.domain, self.sketch, known)
            for name, r in self.rulers.items()
        }

    def ways(self, name: str, value: float) -> list[Order]:
        """The order statistics, if any, that hold the unknown at this value."""
        if name in self.movable or value == self.found.params[name]:
            return [{}]
        return orders(self.surface, self.found, name, value)

    def at(self, name: str, value: float, target: float | None = None) -> float:
        """The height above the estimate's; less exactly, the further it is from a `target`."""
        if isnan(value) or not self.rulers[name].domain.contains(value):
            return nan if isnan(value) else -inf
        if name in self.entangled:
            raise self._refusal(name, "shares an end of the support with another unknown")
        ways = self.ways(name, value)
        heights = [h for way in ways if (h := self.top(name, value, way, target).height) != -inf]
        if len(heights) > 1:
            unsure = np.ptp(heights) > self.tolerance
        else:  # a domain may stop the support as it slides from one extreme to the other
            moved = heights and ways != [{}] and self.model.reach
            unsure = moved and is_a_width(self.surface, self.found, name)
        if unsure:
            raise self._refusal(name, "moves both ends of the support")
        return max(heights, default=-inf)

    def _refusal(self, name: str, why: str) -> NoSolutionError:
        return NoSolutionError(
            f"{self.model[name].label} {why}, so its profile is not computed. "
            "Make each end a parameter of its own."
        )

    def along(self, name: str, values: Any) -> Any:
        """The heights at many values, taken outward so that each maximum leads to the next."""
        heights = np.empty(len(values))
        for i in np.argsort(np.abs(values - self.found.params[name])):
            heights[i] = self.at(name, float(values[i]))
        return heights

    def plane(self, first: str, xs: Any, second: str, ys: Any) -> Any:
        """The heights for the only two unknowns, with a row of `ys` for each of the `xs`."""
        rows = []
        for x, y in zip(xs, ys, strict=True):
            point, row = {first: np.full(len(y), x), second: y}, np.full(len(y), -inf)
            for order in self.ways(first, x):
                row, noise = self.quick(point, order)
                if (again := (noise > self.tolerance) & ~(row + noise < -50)).any():
                    some = {name: values[again] for name, values in point.items()}
                    row[again] = self._precise(self.found.params)(some, order)[0]
            rows.append(row)
        return np.array(rows)

    def top(self, name: str, value: float, order: Order, target: float | None) -> Top:
        """The maximum over the other unknowns, in as cheap a way as is accurate enough."""

        def enough(height: float) -> float:
            far = 0 if target is None else abs(height - target) / 20
            return max(self.tolerance, far if far < inf else 0)

        held = {name: value}
        # With a solved unknown held, the formulas for the others no longer give their maximum.
        solved = name in self.movable and name not in self.model.iterated
        free = [n for n in (self.movable if solved else self.model.iterated) if n != name]
        starts = self._starts(name, value, free)
        top = self._maximum(self.quick, order, held, starts)
        if top.height == -inf and not top.noise and not solved:  # a formula has left its domain
            starts = self._starts(name, value, [n for n in self.movable if n != name])
            top = self._maximum(self.quick, order, held, starts)
        trusted = self._trusted[name]
        if self.quick is not self.whole and not min(trusted) <= value <= max(trusted):
            gap = abs(_evaluated(self.whole, order, top.point).height - top.height)
            if gap <= self.tolerance:
                trusted.append(value)
            elif gap > enough(top.height) + top.noise:
                top = self._maximum(self.whole, order, held, [top.point])
        if top.noise > enough(top.height):
            top = self._maximum(self._precise(top.point), order, held, [top.point, *starts])
        self.visited.append(top)
        if top.firm:
            self._paths[name].append(top)
        return top

    def _starts(self, name: str, value: float, free: list[str]) -> list[Values]:
        """The estimate, the nearest maximum so far, and the line through the nearest two."""
        rulers, home = self.rulers, {n: r.origin for n, r in self.rulers.items()}
        known = [home, *(home | top.point for top in self._paths[name])]
        gaps = rulers[name].place(np.array([each[name] for each in known]))
        gaps = gaps - rulers[name].place(np.float64(value))
        (i, *others), starts = np.argsort(np.abs(gaps)), [home]
        starts += [known[i]] if i else []
        for j in [j for j in others if abs(gaps[j] - gaps[i]) > 1e-3 * abs(gaps[i])][:1]:
            ends = {n: rulers[n].place(np.array([known[i][n], known[j][n]])) for n in free}
            share = gaps[i] / (gaps[i] - gaps[j])
            starts.append({n: rulers[n].value(a + share * (b - a)) for n, (a, b) in ends.items()})
        return [{n: each[n] for n in free} for each in starts]

    def _maximum(self, heights: Heights, order: Order, held: Values, starts: list[Values]) -> Top:
        """Climb as if all were real and smooth; then pin each integer, and try each near kink."""
        top = self._climbed(heights, order, held, starts)
        for name in [n for n in top.point if n not in held and top.height != -inf]:

            def best(values: Any, name: str = name, start: Values = top.point) -> Top:
                tops = [self._maximum(heights, order, held | {name: v}, [start]) for v in values]
                return max(tops, key=lambda each: np.fmax(each.height, -inf))

            if self.rulers[name].domain.integer:
                return best(floor(top.point[name]) + np.arange(2.0))
            while not self.rough and len(kinks := self._kinks_near(name, top.point[name], KINKS)):
                if not (pinned := best(kinks, start=top.point)).height > np.fmax(top.height, -inf):
                    break
                top = pinned
        return top

    def _climbed(self, heights: Heights, order: Order, held: Values, starts: list[Values]) -> Top:
        if not (free := {n: self.rulers[n] for n in starts[0] if n not in held}):
            return _evaluated(heights, order, held)

        def level(u: Any) -> Any:
            point = {n: np.full(len(u), value) for n, value in held.items()}
            point |= {n: ruler.value(u[:, j]) for j, (n, ruler) in enumerate(free.items())}
            # Less its rounding, so that no ascent is drawn to where the formulas cancel.
            value = np.subtract(*heights(point, order))
            return np.where(value < inf, value, -inf)

        places = np.array([[r.place(np.float64(s[n])) for n, r in free.items()] for s in starts])
        trials = [
            r.place(np.append(self._trials[n], self._kinks_near(n, starts[-1][n], 64)))
            for n, r in free.items()
        ]
        found = summit(
            level,
            np.nan_to_num(places, posinf=30, neginf=-30),
            0.01 / sqrt(self.size),
            self.tolerance / 20,
            None if heights.exact and not self._kinks else trials,
        )
        point = {n: float(r.value(u)) for (n, r), u in zip(free.items(), found.point, strict=True)}
        top = _evaluated(heights, order, held | point)
        return replace(top, firm=found.firm) if found.settled else replace(top, height=nan)


def _evaluated(heights: Heights, order: Order, point: Values) -> Top:
    height, noise = heights({n: np.array([value], float) for n, value in point.items()}, order)
    return Top(point, float(height[0]), float(noise[0]))
