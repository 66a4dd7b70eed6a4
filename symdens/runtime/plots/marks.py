"""What the pictures of one variable share: its range, a histogram, and a density's curve."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..errors import DataError
from ..interval import Interval
from .canvas import GREY

LEVELS = np.array([0.001, 0.05, 0.5, 0.95, 0.999])
STEMS = 80  # integers that are drawn one by one
SKEWED = 20  # the central 90% over its lower half, past which a linear axis shows nothing


class Points:
    """Sorted observations. Weights that are no counts are scaled to the number of points."""

    levels = np.array([0, *LEVELS[1:-1], 1])  # a view holds them all, if it can

    def __init__(self, x: Any, weights: Any = None) -> None:
        if not (len(x) and np.isfinite(x).all()):
            raise DataError("The data are empty, or not all finite. Correct them.")
        if weights is None:
            self.x, self.below = np.sort(x), np.arange(len(x) + 1.0)
        else:
            order = np.flatnonzero(weights)[np.argsort(x[weights > 0])]
            self.x, self.below = x[order], np.append(0.0, np.cumsum(weights[order]))
            if (weights != np.round(weights)).any():
                self.below *= len(order) / self.below[-1]
        self.n = round(self.below[-1])

    def ppf(self, q: Any) -> Any:
        return self.x[(self.below.searchsorted(q * self.below[-1]) - 1).clip(0, len(self.x) - 1)]

    def cdf(self, x: Any) -> Any:
        return self.below[self.x.searchsorted(x, "right")] / self.below[-1]

    def shares(self, edges: Any) -> Any:
        """Of the whole sample in each bin; the last is closed."""
        places = np.append(self.x.searchsorted(edges[:-1]), self.x.searchsorted(edges[-1], "right"))
        return np.diff(self.below[places]) / self.below[-1]


@dataclass(frozen=True)
class View:
    """The stretch that is shown. On a `log` axis a density is per decade, so areas stay true."""

    lo: float
    hi: float
    integer: bool = False
    log: bool = False

    @staticmethod
    def of(things: Iterable[Any], support: Interval) -> View:
        """All that has a `ppf`, but for heavy tails."""
        rows = np.array([each.ppf(getattr(each, "levels", LEVELS)) for each in things], float)
        _, low, middle, high, _ = (rows := rows.clip(-1e300, 1e300)).T
        skewed = ((high - low > SKEWED * (middle - low)) & (high > SKEWED * low)).any()
        log = bool(skewed and low.min() > 1e-300 and support.lo >= 0 and not support.integer)
        first, low, _, high, last = (np.log10(rows.clip(1e-300)) if log else rows).T
        room = 0.75 * (high - low) + 2 * support.integer
        lo = np.where(first > low - 2.5 * room, first, low - room).min()
        hi = np.where(last < high + 2.5 * room, last, high + room).max()
        if log:
            return View(10**lo, 10**hi, log=True)
        if support.integer:
            lo, hi = np.floor(lo), np.ceil(hi)
        elif lo == hi:
            lo, hi = lo - (abs(lo) or 1) / 8, hi + (abs(hi) or 1) / 8
        return View(lo, hi, support.integer).within(support)

    def within(self, support: Interval) -> View:
        """With each end of the support that is near."""
        near = (self.hi - self.lo) / 4 + 2 * self.integer
        lo = support.lo if 0 < self.lo - support.lo < near else self.lo
        hi = support.hi if 0 < support.hi - self.hi < near else self.hi
        return self if self.log else replace(self, lo=float(lo), hi=float(hi))

    @property
    def stems(self) -> bool:
        return self.integer and self.hi - self.lo < STEMS

    @property
    def measure(self) -> str:
        return "probability" if self.integer else "density per decade" if self.log else "density"

    def grid(self, size: int = 300) -> Any:
        x = (np.geomspace if self.log else np.linspace)(self.lo, self.hi, size)
        return np.unique(np.round(x)) if self.integer else x

    def edges(self, count: int) -> Any:
        if not self.integer:
            return self.grid(count + 1)
        width = 1 if self.stems else np.ceil((self.hi - self.lo + 1) / count)
        return self.lo - 0.5 + width * np.arange(np.ceil((self.hi - self.lo + 1) / width) + 1)

    def widths(self, edges: Any) -> Any:
        return np.diff(np.log10(edges) if self.log else edges)

    def height(self, x: Any, density: Any) -> Any:
        return density * x * np.log(10) if self.log else density

    def apply(self, ax: Any) -> None:
        margin = 0.7 if self.stems else (self.hi - self.lo) / 50
        if self.log:
            ax.set_xscale("log")
        ax.set_xlim((self.lo, self.hi) if self.log else (self.lo - margin, self.hi + margin))
        if self.stems:
            ax.locator_params(axis="x", integer=True)


class Drawn(Points):
    """Draws that stand for a distribution with no density at hand, as an entry of an array."""

    levels = LEVELS

    def __init__(self, x: Any, support: Interval) -> None:
        super().__init__(np.nan_to_num(np.asarray(x, float)))
        self.support = support


def curve(law: Any, view: View, size: int = 300) -> tuple[Any, Any]:
    """Points of a density: even ones, more where the mass is, and both sides of each end."""
    if isinstance(law, Drawn):
        own = View.of([law], law.support)
        lo, hi = max(own.lo, view.lo), min(own.hi, view.hi)
        view = replace(view, lo=lo, hi=hi) if lo < hi and not view.integer else view
        edges = view.edges(40)
        middles = np.sqrt(edges[1:] * edges[:-1]) if view.log else (edges[1:] + edges[:-1]) / 2
        return middles, law.shares(edges) / view.widths(edges)
    x, support = view.grid(size), law.support
    more = law.ppf(1 / (1 + np.exp(np.linspace(-8, 8, size // 3))))
    more = np.append(more, getattr(law, "peaks", []))
    more = more[(more >= view.lo) & (more <= view.hi)]
    for end in (support.lo, support.hi):
        if not view.integer and view.lo <= end <= view.hi:
            tiny = max((end if view.log else view.hi - view.lo) * 1e-9, np.spacing(abs(end)))
            more = np.append(more, [end - tiny, end + tiny])
    x = np.unique(np.append(x, more))
    if not view.integer:  # an open end has no value of its own
        x = x[(x != support.lo) & (x != support.hi)]
    y = view.height(x, law.pdf(x))
    return x, np.where(np.isfinite(y), y, np.nan)


def crest(x: Any, y: Any, view: View) -> float:
    """The height that a curve needs. A pole at one of its ends runs off the top."""
    top, live = np.nanmax(y, initial=0), x[y > 0]
    if view.integer or view.log or len(live) < 2:
        return float(top)
    depth = np.minimum(x - live[0], live[-1] - x) / (live[-1] - live[0])
    close, inner = (np.nanmax(y[depth > share], initial=0) for share in (1e-5, 1 / 60))
    return float(1.2 * inner if top > 1.3 * close and inner > 0 else top)


def line(ax: Any, x: Any, y: Any, view: View, label: str, **style: Any) -> float:
    """Draw a curve, with a dot on each integer; return the height that it needs."""
    dots = {"marker": "o", "markersize": 4, "linewidth": 0.6} if view.stems else {}
    ax.plot(x, y, label=label, **(style | dots))
    return crest(x, y, view)


def histogram(ax: Any, points: Points, view: View) -> float:
    """On the scale of a density, whatever share of the data is out of view; return its height."""
    bulk = points.ppf(np.array([0.25, 0.75]))
    width = 2 * view.widths(bulk)[0] / np.cbrt(points.n)  # Freedman and Diaconis
    count = view.widths(np.array([view.lo, view.hi]))[0] / width
    edges = view.edges(int(np.clip(np.clip(count, root := np.sqrt(points.n), 4 * root), 5, 80)))
    shares = points.shares(edges)
    outside = round((1 - shares.sum()) * points.n)
    label = f"data, N = {points.n:,}" + f" ({outside:,} out of view)" * (outside > 0)
    heights = shares / view.widths(edges)
    if view.stems:
        ax.bar(edges[:-1] + 0.5, heights, 0.8, color=GREY, label=label)
    else:
        ax.stairs(heights, edges, fill=True, color=GREY, label=label)
    return float(heights.max())


def frame(ax: Any, view: View, heights: Iterable[float]) -> None:
    """Set the limits, with room for the legend, and for what the axes held before."""
    held = ax.get_ylim()[1] if not ax.get_autoscaley_on() else 0
    view.apply(ax)
    ax.set_ylim(0, max(1.25 * max(heights), held) or 1)
