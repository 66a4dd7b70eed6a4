"""What a generated module tells the runtime about its kernel, and what follows from its values."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..arithmetic import Formula
from ..distribution import Distribution
from ..interval import Interval
from ..model import Generated

_DISTANCES = np.concatenate([[0], np.geomspace(0.05, 1e5, 700), np.geomspace(2e5, 1e280, 900)])


@dataclass(frozen=True, eq=False, kw_only=True)
class Kernel(Generated):
    """A density with no parameters. `constants` gives its mean, mean square and roughness."""

    name: str
    variable: str
    support: Formula
    log_density: Formula
    constants: Formula
    breaks: Formula | None = None
    centres: Formula | None = None  # where it may have a narrow peak, besides 0
    bell: Formula | None = None  # a, b and c, if ln φ = c − a(u − b)² on the whole line

    @cached_property
    def ends(self) -> Interval:
        ends: Interval = self.support()
        return ends

    @cached_property
    def edges(self) -> list[float]:
        """Its finite ends, and the places between them where it is not smooth."""
        places = {self.ends.lo, self.ends.hi, *(self.breaks() if self.breaks else ())}
        return sorted(float(u) for u in places if self.ends.lo <= u <= self.ends.hi and u - u == 0)

    def _formula(self, u: Any) -> Any:
        if self.log_density.__code__.co_argcount:
            return self.log_density(u)
        return self.log_density() + 0 * u

    def levels(self, u: Any) -> Any:
        """ln φ(u), anywhere."""
        found = self._formula(u)
        if self.ends.lo > -np.inf or self.ends.hi < np.inf:
            found = np.where(self.ends.contains(u), found, -np.inf)
        if not np.max(found, initial=0) < np.inf:
            found, undefined = np.array(found), ~(found < np.inf)
            found[undefined] = self._limits(np.asarray(u)[undefined])
        return found

    def _limits(self, u: Any) -> Any:
        """ln φ where its formula has no value, as at a 0/0: the lesser of those just beside."""
        beside = u + np.array([[-1], [1]]) * (1e-15 * np.abs(u) + 1e-30)
        found = np.where(self.ends.contains(beside), self._formula(beside), np.inf).min(0)
        return np.where(found < np.inf, found, -np.inf)

    def values(self, u: Any) -> Any:
        return np.exp(self.levels(u))

    @cached_property
    def law(self) -> Distribution:
        return Distribution(self.levels, self.ends, [*self.edges, *self.peaks])

    @property
    def peaks(self) -> list[float]:
        places = (0, *(self.centres() if self.centres else ()))
        return [float(u) for u in places if self.ends.lo < u < self.ends.hi]

    @property
    def surveyed(self) -> bool:
        """Whether quadrature found all its mass. If not, no term may be dropped or approximated."""
        return abs(self.law.mass() - 1) < 1e-10

    @cached_property
    def probes(self) -> Any:
        """Sorted points on each of its features, however narrow: quadrature crowds there."""
        panels = self.law._table.panels
        u = panels.a + np.outer([0.13, 0.5, 0.87], panels.b - panels.a)
        return np.setdiff1d(np.append(u, self.peaks), self.edges)

    @cached_property
    def _outline(self) -> tuple[float, float, float]:
        u = self.law.ppf(np.linspace(0.0005, 0.9995, 1999))
        values = self.values(u)
        top = values.argmax()
        low = np.flatnonzero(np.concatenate([[True], values < values[top] / 2, [True]])) - 1
        width = u[low[low > top][0] - 1] - u[low[low < top][-1] + 1]
        return float(u[top]), float(values[top]), float(width or np.diff(u).min())

    @property
    def height(self) -> float:
        return self._outline[1]

    @property
    def core(self) -> float:
        """The width of a range on which it has at least half its height."""
        return self._outline[2]

    def allowance(self, tol: float) -> float:
        """The integral of an error in φ that changes no estimate by more than `tol` of its peak.

        Data within one core add at least half the height to the peak, which bounds their weight.
        """
        return tol * self.height * self.core / 2

    @cached_property
    @np.errstate(all="ignore")
    def _tails(self) -> list[tuple[Any, Any, Any]]:
        """For each side: points going outward, and bounds on ln φ and on the mass beyond each."""
        found = []
        for side in (-1, 1):
            u = self._outline[0] + side * self.core * _DISTANCES
            outer = [kink for kink in self.edges if side * (kink - u[0]) > 0]
            u = side * np.unique(
                side * np.concatenate([u, outer, self.probes, self.law.ppf(np.arange(1, 64) / 64)])
            )
            u = np.clip(u[side * (u - self._outline[0]) >= 0], self.ends.lo, self.ends.hi)
            levels = np.maximum.accumulate(self.levels(u)[::-1])[::-1]
            areas = np.exp(levels[:-1]) * np.abs(np.diff(u))
            masses = np.append(areas[::-1].cumsum()[::-1], 0) + np.exp(levels) * self.core
            found.append((u, levels, masses))
        return found

    @property
    def summit(self) -> float:
        """The greatest ln φ, which a narrow peak may lift above the height."""
        return float(max(levels[0] for _, levels, _ in self._tails))

    def ceiling(self, low: Any, high: Any) -> Any:
        """How far ln φ stays below its summit, at least, in each range: 0 or a negative number."""
        found = np.where((low > self.ends.hi) | (high < self.ends.lo), -np.inf, 0)
        for side, near, (u, levels, _) in zip((-1, 1), (high, low), self._tails, strict=True):
            drops = np.append(0, levels - self.summit + 2) * self.surveyed
            found = np.fmin(found, drops[np.searchsorted(side * u, side * near)])
        return found

    def above(self, level: Any) -> tuple[Any, Any]:
        """A range outside which ln φ is below each level."""
        level = level if self.surveyed else np.full(np.shape(level), -np.inf)
        low, high = (
            np.append(u, end)[np.searchsorted(-levels, 2 - level, "right")]
            for (u, levels, _), end in zip(self._tails, (self.ends.lo, self.ends.hi), strict=True)
        )
        return low, high

    def reach(self, tol: float) -> tuple[float, float]:
        """A range outside which φ may be taken for 0, within the allowance."""
        if not self.surveyed:
            return self.ends.lo, self.ends.hi
        last = (np.searchsorted(-mass[:-1], -self.allowance(tol) / 2) for *_, mass in self._tails)
        low, high = (float(tail[0][i]) for tail, i in zip(self._tails, last, strict=True))
        return low, high
