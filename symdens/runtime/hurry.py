"""Newton's ascent in Python's floats, for the many surfaces on which it simply converges.

An ascent that meets any difficulty is given up, and left to `newton`.
"""

from __future__ import annotations

from math import inf
from operator import add, sub
from typing import Any

import numpy as np

from . import compiled
from .arithmetic import FLOAT, Values, arguments
from .coordinates import unbounded
from .newton import QUICK, Peak, is_known
from .sample import RUN
from .surface import Surface

STEPS = 25
FURTHEST = 14  # e-folds along the way
ROUGH = 3e-4
_NONE = Values()


def is_plain(surface: Surface) -> bool:
    """Whether it is smooth, in floats, and has ranges that no data or constants move."""
    model = surface.model
    if model.kinks or model.corners is not type(model).corners or surface.arithmetic is not FLOAT:
        return False
    fixed = not (model.limits and arguments(model.limits))
    return fixed and type(surface) is Surface and not any(d.integer for d in surface.box)


def hurry(
    surface: Surface, starts: Any, roughly: bool = False, guide: Surface | None = None
) -> tuple[list[Peak], list[Any]]:
    """The distinct maxima that these starts lead to, and the starts that were given up.

    On a stand-in for a larger sample, a maximum need only be found `roughly`. A `guide` is such
    a stand-in whose maxima the starts are.
    """
    ascent, peaks, hard = _Ascent(surface, ROUGH if roughly else 1e-13), list[Peak](), []
    guiding = _Ascent(guide, ROUGH) if guide else None
    for start in starts:
        if (found := ascent(start, guiding)) is None:
            hard.append(start)
        elif isinstance(found, Peak):
            peaks.append(found)
    return peaks, hard


class _Ascent:
    def __init__(self, surface: Surface, enough: float) -> None:
        model, sample, self.enough = surface.model, surface.sample, enough
        self.surface, self.box, self.spans = surface, tuple(surface.box), tuple(surface.spans)
        self.place = compiled.placing(self.box, self.spans)
        self.look: Any = None
        self.tops: list[tuple[list[float], float]] = []
        self.fixed = (
            *((sample.min, sample.max) if model.reach else (0, 0)),
            *surface.fixed.values(),
        )
        if model.terms and sample.short:
            count, weights = len(sample.points), sample.weights
            shares = np.full(count, 1 / count) if weights is None else weights / sample.size
            pairwise = count > RUN and enough < ROUGH
            means = compiled.short_means(model, weights is not None, pairwise, tuple(surface.fixed))
            self.means = means(shares, *sample.short, *surface.fixed.values())

    def _at(self, u: list[float]) -> Any:
        surface, theta, averages = self.surface, self.place(*u), _NONE
        if surface.model.terms and surface.sample.short:
            averages = self.means(*map(np.float64, theta))
        elif surface.model.terms:
            averages = surface.averages(
                dict(zip(surface.model.iterated, map(np.float64, theta), strict=True))
            )
        if self.look is None:
            names = (*surface.fixed, *averages)
            self.look = compiled.looking(surface.model, self.box, self.spans, names)
        return *self.look(*u, *self.fixed, *averages.values()), theta, averages

    def __call__(self, start: Any, guide: _Ascent | None) -> Peak | bool | None:
        """The maximum; True if it is one that was found before; None if the ascent is given up."""
        places = zip(self.box, start, self.spans, strict=True)
        u = [float(unbounded(d, x, FLOAT)) / span for d, x, span in places]
        here, radius, settled, travelled = self._at(u), 1.0, False, 0.0
        for _ in range(STEPS):
            value, concave, step, gain, longest, length, theta, averages = here
            if not value > -inf or travelled > FURTHEST:
                return None
            if concave and (length <= self.enough or (settled and length <= QUICK.step)):
                self.tops.append((u, value))
                return Peak(start, np.array(theta), value, True, np.zeros(len(u), bool), averages)
            share = radius / longest if longest > radius else 1
            there = [*map(add, u, step if share == 1 else [share * s for s in step])]
            if self.tops and concave and self._is_known(there, longest, value, gain):
                return True
            if guide and concave and not travelled and 1e-7 < longest < 0.1:
                there = [*map(sub, there, guide._overshoot(u, step))]
            found = self._at(there)
            # So near a maximum the rise is lost in rounding, and only the gradient can be trusted.
            near = concave and length < 1e-3 and gain < 100 * QUICK.gain
            if found[0] > value or (near and found[0] > -inf):
                settled = concave and length <= QUICK.step and gain <= QUICK.step**2
                u, here, radius = there, found, max(radius, 3 * share * longest)
                travelled += share * length
            else:
                radius = share * longest / 4
        return None

    def _overshoot(self, u: list[float], step: Any) -> list[float]:
        """By how much Newton's method misses the maximum near u, from a step away.

        A larger sample bends alike, so to allow for this saves a pass over it.
        """
        top = [*map(add, u, self._at(u)[2])]
        away = [*map(add, top, step)]
        miss = [*map(add, step, self._at(away)[2])]
        small = sum(map(abs, miss)) < sum(map(abs, step)) / 4
        return miss if small else [0.0] * len(u)

    def _is_known(self, there: list[float], length: float, value: float, gain: float) -> bool:
        return any(
            is_known(max(map(abs, map(sub, there, top))), length, height - value, gain, self.enough)
            for top, height in self.tops
        )
