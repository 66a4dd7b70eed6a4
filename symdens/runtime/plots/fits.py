"""A fit over its data, and its likelihood."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from ..confidence import SIDES, ends, first_step
from ..errors import NoSolutionError, SymdensError
from ..model import Parameter
from ..profile import Profile
from ..result import Fit, ScalarDetails
from ..unknowns import critical, one_of
from . import laws
from .canvas import INK, Kind, Panel, draw, finish, is_one
from .marks import Points, View
from .plane import limit, mesh

REGIONS = (0.99, 0.95, 0.8, 0.5)


def plot(fit: Fit, kind: Any, ax: Any, options: Mapping[str, Any]) -> Any:
    if kind is None:
        alone = is_one(ax) or laws.shape_of(fit.distribution)
        kind = "survival" if _is_censored(fit) else "density" if alone else ["density", "qq"]
    return draw(fit, KINDS, kind, ax, options)


def _is_censored(fit: Fit) -> bool:
    return bool(getattr(fit._details.model, "censored", False))


def _survival(fit: Fit) -> list[Panel]:
    """Beside Kaplan and Meier's estimate, if the data are censored on the right alone."""
    law, model, sample = fit.distribution, _details(fit).model, fit._data.sample()

    def panel(ax: Any) -> None:
        view = View.of([law, Points(sample.points, sample.weights)], law.support)
        if sample.events is not None or not model.censored:
            x, places = np.unique(sample.points, return_inverse=True)
            weights = np.ones(len(places)) if sample.weights is None else sample.weights
            events = np.bincount(places, weights * (1 if sample.events is None else sample.events))
            left = np.cumprod(1 - events / np.bincount(places, weights)[::-1].cumsum()[::-1])
            some = np.unique(np.linspace(0, len(x) - 1, 2000).astype(int))
            steps = np.append(min(view.lo, x[0]), x[some]), np.append(1, left[some])
            ax.step(*steps, where="post", color=INK, linewidth=1, label="Kaplan–Meier")
        style = "steps-post" if view.stems else "default"
        ax.plot(grid := view.grid(), law.sf(grid), drawstyle=style, label="fit")
        view.apply(ax)
        finish(ax, model.variable, "chance of a greater value", model.name)

    return [panel]


def _shown(fit: Fit, data: Any) -> laws.Shown:
    sample = fit._data.sample() if data is None and not _is_censored(fit) else None
    return laws.Shown(fit.distribution, sample, "fit", fit._details.model.name)


def _over_data(kind: str, fit: Fit, data: Any = None, entries: Any = None) -> list[Panel]:
    return laws.KINDS[kind](_shown(fit, data), data, entries)


def _details(fit: Fit) -> ScalarDetails:
    if not isinstance(fit._details, ScalarDetails):
        raise NoSolutionError(
            "The likelihood of a family with vectors or matrices has no picture. "
            'Use "density", "qq" or "cdf".'
        )
    return fit._details


def _view(details: ScalarDetails, profile: Profile, p: Parameter, drop: float) -> View:
    """In the caller's units, as far as the profile has fallen by `drop`, or has levelled off."""
    ruler, best = profile.rulers[p.name], profile.found.params[p.name]
    found = ends(profile, [p.name], drop)[p.name]
    for i in np.flatnonzero(~np.isfinite(found)):
        steps = SIDES[i] * (2 if np.isnan(found[i]) else 4)
        found[i] = ruler.value(steps * first_step(profile, p.name, drop))
    if found[0] == found[1]:
        found = [best - ruler.unit, best + ruler.unit]
    lo, hi, best = (float(details.units.outward(p, each)) for each in (*found, best))
    if ruler.domain.integer:
        return View(np.floor(lo) - 1, np.ceil(hi) + 1, integer=True)
    return View(lo, hi, log=lo > 0 and hi > 8 * best)


def _likelihood(fit: Fit, name: str | None = None, level: float = 0.95) -> list[Panel]:
    details, drop = _details(fit), critical(level) ** 2 / 2
    model, units = details.model, details.units
    unknowns = model.unknowns if name is None else [one_of(model.unknowns, name)]
    profile, regular = details.profiler(fit._data, rough=True), details.calibrated()
    if name is None:  # one that shares an end of the support with another has no profile
        unknowns = [p for p in unknowns if p.name not in profile.entangled] or unknowns
    alone, scalloped = len(model.unknowns) == 1, any(p.domain.integer for p in model.unknowns)

    def panel(p: Parameter, ax: Any) -> None:
        view = _view(details, profile, p, depth := max(4.5, 1.5 * drop))
        best = float(units.outward(p, details.found.params[p.name]))
        x = view.grid(120 if alone or (scalloped and len(model.unknowns) == 2) else 30)
        if not view.integer:  # more where the peak is, and at each side of a cliff
            near = np.outer([view.lo - best, view.hi - best], [1e-6, 0.03, 0.08, 0.15, 0.3])
            x = np.unique(np.concatenate([x, [best], best + near.ravel()]))
        y = profile.along(p.name, units.inward(p, x))
        y = np.where(np.isfinite(y), y, np.nan)
        what = f"{'' if alone else 'profile '}log-{model.goal}"
        ax.plot(x, y, "o" if view.stems else "-", markersize=4, label=what)
        ax.plot([best], [0], "o", color="black", markersize=4, label="estimate")
        if p.name in regular:
            cut = f"{100 * level:g}% interval"
            ax.axhline(-drop, color=INK, linestyle="--", linewidth=0.8, label=cut)
        view.apply(ax)
        # The next integers may lie far lower, and still have to show.
        floor = min(-depth, 1.1 * np.nanmin(y, initial=0) if view.stems else 0)
        ax.set_ylim(floor, -floor / 9 + min(np.nanmax(y, initial=0), 10))
        finish(ax, p.label, f"relative log-{model.goal}", model.name)

    return [partial(panel, p) for p in unknowns]


def _contour(fit: Fit, data: Any = None) -> list[Panel]:
    """Of a vector's density; else of the likelihood of two unknowns, at the levels of χ²."""
    if laws.shape_of(fit.distribution):
        return laws.KINDS["contour"](_shown(fit, data), data)
    details = _details(fit)
    model, units = details.model, details.units
    if data is not None or len(details.calibrated()) != 2 or len(model.unknowns) != 2:
        raise SymdensError(
            "A contour needs the fit's own data and two unknowns, of which neither is an integer "
            'or an end of the support. Use the picture "likelihood".'
        )
    profile = details.profiler(fit._data, rough=True)
    # An unknown that a median estimates can only be held at one value at a time.
    across, up = sorted(model.unknowns, key=lambda p: p.name in profile.movable)
    views = [_view(details, profile, p, 5.5) for p in (across, up)]

    def level(x: Any, y: Any) -> Any:
        return profile.plane(
            across.name, units.inward(across, x[:, 0]), up.name, units.inward(up, y)
        )

    x, y, z = mesh(views, level, 61)

    def panel(ax: Any) -> None:
        levels = {float(np.log1p(-share)): f"{share:.0%}" for share in REGIONS}
        lines = ax.contour(x, y, np.fmax(z, -1e3), levels=list(levels), linestyles="-")
        best = [units.outward(p, details.found.params[p.name]) for p in (across, up)]
        ax.plot(*best, "o", color="black", markersize=4)
        limit(ax, views)
        ax.clabel(lines, fmt=levels, fontsize="x-small", inline=False, colors="black")
        finish(ax, across.label, up.label, f"{model.goal.capitalize()} regions: {model.name}")

    return [panel]


KINDS: dict[str, Kind] = {
    "density": partial(_over_data, "density"),
    "qq": partial(_over_data, "qq"),
    "cdf": partial(_over_data, "cdf"),
    "survival": _survival,
    "likelihood": _likelihood,
    "contour": _contour,
}
