"""A distribution over data: its density, its cdf, and quantiles against quantiles."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from math import prod
from typing import Any

import numpy as np
from scipy.special import betaincinv

from ..data import as_sample
from ..errors import DataError, NoSolutionError, SymdensError
from ..inputs import as_floats
from ..interval import Interval
from ..sample import Sample
from .canvas import GREY, INK, Panel, draw, finish
from .marks import Drawn, Points, View, curve, frame, histogram, line
from .plane import contours, mesh, scatter

DOTS = 300  # in a Q–Q plot
ENTRIES = 6  # of an array, unless the caller chooses
DRAWS = 100_000


@dataclass(frozen=True)
class Shown:
    """A distribution of numbers or of arrays, and any data that go under it."""

    law: Any
    sample: Sample | None
    label: str = "density"
    title: str = ""

    @property
    def variable(self) -> str:
        return str(getattr(self.law, "variable", None) or self.law._variable)

    def beside(self, data: Any) -> Shown:
        """With other data, if there are any."""
        if data is None:
            return self
        if not (shape := shape_of(self.law)):
            return replace(self, sample=as_sample(data))
        if (rows := as_floats(data)).shape[1:] != shape:
            raise DataError(f"The data have shape {rows.shape}, but each row needs {shape}.")
        return replace(self, sample=Sample(rows))


def shape_of(law: Any) -> tuple[int, ...]:
    return tuple(getattr(law.support, "shape", ()))


def marginals(law: Any, name: str, entries: Any) -> Iterator[tuple[str, tuple[int, ...], Any]]:
    """The name, the index and the distribution of each chosen entry; a number has just itself."""
    if not (shape := shape_of(law)):
        yield name, (), law
        return
    every = [i for i in np.ndindex(shape) if not (law.support.definite and i[1] < i[0])]
    chosen = every[:ENTRIES] if entries is None else indices(entries, shape)
    try:
        draws = law.rvs(max(min(DRAWS, 10**6 // prod(shape)), 2000), 0)
    except NoSolutionError:
        raise NoSolutionError(
            "The entries of this array are drawn from samples, but its density has no sampler. "
            'A vector of two entries has the picture "contour".'
        ) from None
    for index in chosen:
        label = f"{name}[{', '.join(map(str, index))}]"
        yield label, index, Drawn(draws[:, *index], law.support.interval)


def indices(entries: Any, shape: tuple[int, ...]) -> list[tuple[int, ...]]:
    listed = entries if isinstance(entries, list | range | np.ndarray) else [entries]
    found = [tuple(np.ravel(each).tolist()) for each in listed]
    valid = set(np.ndindex(shape))
    if not (found and all(i in valid and all(isinstance(k, int) for k in i) for i in found)):
        raise SymdensError(f"entries is {entries!r:.60}. Give a list of indices into {shape}.")
    return found


def _each(paint: Callable[..., None]) -> Callable[..., list[Panel]]:
    """The kind that has one such panel for each entry."""

    def kind(shown: Shown, data: Any = None, entries: Any = None) -> list[Panel]:
        sample, panels = (shown := shown.beside(data)).sample, list[Panel]()
        if paint is _qq and sample is None:
            raise SymdensError("A Q–Q plot needs observations. Pass them as data=.")
        for name, index, law in marginals(shown.law, shown.variable, entries):
            points = sample and Points(sample.points[:, *index], sample.weights)
            panels.append(partial(paint, shown, name, law, points))
        return panels

    return kind


def _view(law: Any, points: Points | None) -> View:
    return View.of([law, points] if points else [law], law.support)


def _density(shown: Shown, name: str, law: Any, points: Points | None, ax: Any) -> None:
    view = _view(law, points)
    heights = [histogram(ax, points, view)] if points else []
    label = f"{shown.label}, from draws" if isinstance(law, Drawn) else shown.label
    frame(ax, view, [*heights, line(ax, *curve(law, view), view, label)])
    finish(ax, name, view.measure, shown.title)


def _cdf(shown: Shown, name: str, law: Any, points: Points | None, ax: Any) -> None:
    x = (view := _view(law, points)).grid()
    if points:
        steps = points.ppf((np.arange(DOTS) + 0.5) / DOTS)
        steps = np.unique(np.append(x, steps.clip(view.lo, view.hi)))
        ax.step(steps, points.cdf(steps), where="post", color=INK, linewidth=1, label="data")
    ax.plot(x, law.cdf(x), drawstyle="steps-post" if view.stems else "default", label=shown.label)
    view.apply(ax)
    finish(ax, name, "cumulative probability", shown.title)


def _qq(shown: Shown, name: str, law: Any, points: Points, ax: Any) -> None:
    """The k-th observation against the quantile (k − ½)/N; of many, the tails and a spread."""
    n = points.n
    ranks = np.arange(1.0, n + 1) if n <= DOTS else _thinned(n)
    levels = (ranks - 0.5) / n
    x, y = law.ppf(levels), points.ppf(levels)
    low, high = (law.ppf(betaincinv(ranks, n + 1 - ranks, q)) for q in (0.025, 0.975))
    ends = np.clip([min(x[0], y[0]), max(x[-1], y[-1])], -1e300, 1e300)
    view = _view(law, points)
    heavy = ends[1] - ends[0] > 4 * (view.hi - view.lo + view.integer)
    if ends[0] > 0 and (view.log or (heavy and law.support.lo >= 0 and ends[1] > 30 * ends[0])):
        ax.set(xscale="log", yscale="log")
    elif heavy:
        _compress(ax, law.ppf(np.array([0.25, 0.5, 0.75])), ends)
    ax.plot(ends, ends, color=INK, linewidth=0.8)
    ax.plot(x, y, "o", markersize=3, label="data")
    ax.set_ylim(ax.get_ylim())  # the band may reach far beyond the data
    band = "95% for each point"
    ax.fill_between(x, low.clip(-1e300), high.clip(max=1e300), color=GREY, linewidth=0, label=band)
    finish(ax, f"quantile of the {shown.label}", f"observed {name}", "Q–Q plot")


def _thinned(n: int) -> Any:
    outer = np.round(np.geomspace(1, n / 2, DOTS // 3))
    return np.unique(np.concatenate([outer, n + 1 - outer, np.round(np.linspace(1, n, DOTS // 3))]))


def _compress(ax: Any, quartiles: Any, ends: Any) -> None:
    """Axes that are linear about the median, and logarithmic in the tails."""
    low, centre, high = quartiles
    unit = 10.0 ** np.ceil(np.log10(high - low or 1))
    centre = np.round(centre / unit) * unit
    powers = np.arange(np.log10(np.abs(ends - centre).max() / unit + 1) + 1)
    reach = unit * 10.0 ** powers[len(powers) > 3 :: len(powers) // 4 + 1]
    ticks = np.sort(centre + np.concatenate([-reach, [0], reach]))
    ticks = ticks[(ticks >= ends[0]) & (ticks <= ends[1])]
    maps = (lambda x: np.arcsinh((x - centre) / unit), lambda u: centre + unit * np.sinh(u))
    for axis, set_scale in ((ax.xaxis, ax.set_xscale), (ax.yaxis, ax.set_yscale)):
        set_scale("function", functions=maps)
        axis.set_ticks(ticks, [f"{t:.12g}" if centre else f"{t:.4g}" for t in ticks])


def _contour(shown: Shown, data: Any = None) -> list[Panel]:
    law, sample = shown.law, shown.beside(data).sample
    simplex = shape_of(law) == (3,) and law.support.total is not None
    plane = shape_of(law) == (2,) and law.support.total is None
    if not (plane or simplex) or law.support.interval.integer:
        raise SymdensError(
            'A contour needs two free, real entries. Use the picture "density" for each entry.'
        )
    rows = sample.points if sample else law.rvs(4000, 0)
    support: Interval = law.support.interval
    views = [View.of([Points(column)], support) for column in rows.T[:2]]
    views = [v if v.log else _widened(v, 0.15, support) for v in views]

    def level(x: Any, y: Any) -> Any:
        return law.logpdf(np.stack([x, y, 1 - x - y] if simplex else [x, y], -1))

    def panel(ax: Any) -> None:
        if sample:
            scatter(ax, rows[:, :2], sample.weights)
        x, y, z = mesh(views, level, 100)
        contours(ax, views, x, y, np.exp(z))
        finish(ax, f"{shown.variable}[0]", f"{shown.variable}[1]", shown.title)

    return [panel]


def _widened(view: View, share: float, support: Interval) -> View:
    room = share * (view.hi - view.lo)
    return replace(view, lo=max(view.lo - room, support.lo), hi=min(view.hi + room, support.hi))


KINDS: dict[str, Callable[..., list[Panel]]] = {
    "density": _each(_density),
    "qq": _each(_qq),
    "cdf": _each(_cdf),
    "contour": _contour,
}


def plot(law: Any, kind: Any, ax: Any, options: Mapping[str, Any]) -> Any:
    title = "Maximum entropy" if hasattr(law, "multipliers") else ""
    sample = law._data.sample() if law._data and options.get("data") is None else None
    shown = Shown(law, sample, "distribution", title)
    return draw(shown, KINDS, "density" if kind is None else kind, ax, options)
