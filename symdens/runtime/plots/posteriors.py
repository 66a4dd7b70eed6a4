"""Prior, likelihood and posterior; the posterior as the sample grows; and the predictive."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ..arithmetic import FLOAT
from ..arrays import posterior as arrays
from ..errors import DataError, NoSolutionError, SymdensError
from ..inputs import as_floats
from ..interval import Interval
from ..ledger import Ledger
from ..likelihood import StandIn, log_posterior
from ..posterior import Posterior, infer
from ..sample import Sample
from ..unknowns import one_of
from . import laws
from .canvas import Panel, draw, finish
from .marks import Drawn, View, crest, curve, frame, line
from .plane import contours, mesh

Level = Callable[[Any], Any]
ROOM = 4  # widths of the posterior, by which the view may grow on each side
PRIOR = {"color": "C1", "linestyle": "--"}
LIKELIHOOD = {"color": "C2", "linestyle": ":"}


def plot(posterior: Any, kind: Any, ax: Any, options: Mapping[str, Any]) -> Any:
    return draw(posterior, KINDS, "posterior" if kind is None else kind, ax, options)


def _after(posterior: Any, data: Any) -> Any:
    """The posterior of these data instead; None if it is improper."""
    try:
        again = infer if isinstance(posterior, Posterior) else arrays.infer
        return again(posterior._model, data, posterior.constants)
    except NoSolutionError:
        return None


def _parts(posterior: Any, name: str | None, entries: Any) -> list[tuple[str, Any, Any, Any]]:
    """The label, the unknown, the index and the marginal of each panel."""
    unknowns = posterior._model.unknowns
    found = []
    for p in unknowns if name is None else [one_of(unknowns, name)]:
        each = laws.marginals(posterior.marginal(p.name), p.label, entries)
        found += [(label, p, index, law) for label, index, law in each]
    return found


def _marginal(posterior: Any, p: Any, index: tuple[int, ...]) -> Any:
    return next(laws.marginals(posterior.marginal(p.name), "", [index]))[2]


def _size(posterior: Any) -> int:
    """Points on a curve: fewer, where each is an integral."""
    return 60 if len(posterior._model.unknowns) > 1 and not posterior._model.conjugate else 300


def _factors(posterior: Posterior, name: str) -> tuple[Level, Level, Interval, str]:
    """The log-prior, the log-likelihood and the prior's range; any others are at their medians."""
    model, known = posterior._model, posterior._known
    others = {p.name: posterior.marginal(p.name).median() for p in model.unknowns if p.name != name}
    empty = Ledger.empty(model, known)
    kept = StandIn(model, posterior._kept, 2) if posterior._kept else None
    prior = log_posterior(model, empty, known)
    likelihood = log_posterior(replace(model, log_prior=lambda: 0), posterior._ledger, known, kept)
    support = model.ranges(FLOAT, prior.floats)[name]

    def level(levels: Any, x: Any) -> Any:
        found, inside = np.full(len(x), -np.inf), support.contains(x)
        point = {n: np.full((inside.sum(), 1), value) for n, value in others.items()}
        aim = np.full(inside.sum(), 1e-3)
        found[inside] = levels(point | {name: x[inside, None]}, aim)[0][:, 0]
        return found

    where = ", ".join(f"{model[n].label} = {value:.3g}" for n, value in others.items())
    return partial(level, prior), partial(level, likelihood), support, f" at {where}" * bool(where)


def _stretched(view: View, before: Any, likelihood: Level | None, support: Interval) -> View:
    """The posterior's view, with the prior's bulk and the likelihood's hill if they are near."""
    if view.log:
        return view
    width, ends = view.hi - view.lo + view.integer, [view.lo, view.hi]
    if before:
        bulk = before.ppf(np.array([0.02, 0.98]))
        near = (bulk > view.lo - ROOM * width) & (bulk < view.hi + ROOM * width)
        ends += list(np.where(near, bulk, bulk.clip(view.lo - width / 4, view.hi + width / 4)))
    if likelihood:
        reach = 3 * ROOM * width
        x = replace(view, lo=max(view.lo - reach, support.lo), hi=min(view.hi + reach, support.hi))
        level = likelihood(x := x.grid(150))
        if 0 < level.argmax() < len(x) - 1:
            hill, top = x[level > level.max() - 3], x[level.argmax()]
            ends += list(hill[[0, -1]].clip(top - 1.5 * width, top + 1.5 * width))
    lo, hi = (np.floor(min(ends)), np.ceil(max(ends))) if view.integer else (min(ends), max(ends))
    return replace(view, lo=max(lo, support.lo), hi=min(hi, support.hi)).within(support)


def _posterior(posterior: Any, name: str | None = None, entries: Any = None) -> list[Panel]:
    prior, model, size = _after(posterior, []), posterior._model, _size(posterior)

    def panel(label: str, p: Any, index: tuple[int, ...], law: Any, ax: Any) -> None:
        before = prior and _marginal(prior, p, index)
        improper, likelihood, support, where = None, None, (before or law).support, ""
        if isinstance(posterior, Posterior) and not (before and len(model.unknowns) > 1):
            improper, likelihood, support, where = _factors(posterior, p.name)
        elif before and not isinstance(law, Drawn):
            # Their ratio is the likelihood, averaged over the prior of the other unknowns.
            def likelihood(x: Any) -> Any:
                return np.fmax(law.logpdf(x) - before.logpdf(x), -np.inf)

            where = ", averaged" if len(model.unknowns) > 1 else ""
        likelihood = likelihood if posterior.n else None
        view = View.of([law], law.support)
        view = _stretched(view, before, likelihood if size > 60 else None, support)
        x, y = curve(law, view, size)
        top, heights = crest(x, y, view), []

        def scaled(level: Any, share: float) -> Any:
            level = np.where(level < np.inf, level, np.nan)
            shape = np.exp(level - np.nanmax(level))
            return shape * share * top / (crest(x, shape, view) or 1)

        drawn = ", from draws" * isinstance(law, Drawn)
        if before:
            heights.append(line(ax, *curve(before, view, size), view, "prior", **PRIOR))
        elif improper:
            shape = scaled(improper(x) + np.log(view.height(x, 1.0)), 0.5)
            line(ax, x, shape, view, f"improper prior{where} (scaled)", **PRIOR)
        if likelihood:
            # Where the prior is 0, the likelihood is not known to be.
            shape = scaled(np.where(support.contains(x), likelihood(x), np.nan), 1)
            line(ax, x, shape, view, f"likelihood{where} (scaled)", **LIKELIHOOD)
        line(ax, x, y, view, f"posterior{drawn}, N = {posterior.n:,}", color="C0")
        frame(ax, view, [1.15 * top, min(max(heights, default=0), 3 * top)])
        finish(ax, label, view.measure, model.name)

    return [partial(panel, *part) for part in _parts(posterior, name, entries)]


def _narrowing(
    posterior: Any,
    name: str | None = None,
    entries: Any = None,
    data: Any = None,
    sizes: Any = None,
) -> list[Panel]:
    """After the first observations, in their order. Those that are improper are left out."""
    n, first = posterior.n, posterior._head
    if data is not None:
        kept, first = first, as_floats(data)
        if first.shape[:1] != (n,) or not np.array_equal(first[: len(kept)].ravel(), kept.ravel()):
            raise DataError(f"These are not the {n} observations of this posterior, in order.")
    if sizes is None:
        ladder = np.geomspace(1, max(min(n, len(first)), 1), 4 + (_size(posterior) > 60))
        sizes = [
            0,
            *(int(float(f"{k:.1g}")) for k in ladder[:-1] if k < min(n, len(first))),
            len(first),
            n,
        ]
    sizes = [int(k) if k == int(k) else k for k in np.unique(sizes).tolist()]
    if not all(k == n or k in range(len(first) + 1) for k in sizes):
        raise DataError(
            f"sizes are whole numbers from 0 to {len(first)}, or {n}."
            + " For others, pass the observations as data=." * (len(first) < n)
        )
    stages = {k: posterior if k == n else _after(posterior, first[:k]) for k in sizes}
    if not (stages := {k: stage for k, stage in stages.items() if stage}):
        raise NoSolutionError("The posterior is improper at each of these sizes. Give larger ones.")

    def panel(label: str, p: Any, index: tuple[int, ...], _: Any, ax: Any) -> None:
        from matplotlib import colormaps

        each = {k: _marginal(stage, p, index) for k, stage in stages.items()}
        found = list(each.values())
        view = View.of(found[len(found) // 2 :], found[0].support)
        view = _stretched(view, found[min(1, len(found) - 1)], None, found[0].support)
        curves = [curve(law, view, _size(posterior)) for law in found]
        tops = [crest(x, y, view) for x, y in curves]
        # A needle would flatten all the rest.
        relative = len(tops) > 1 and tops[-1] > 8 * max(tops[:-1])
        if relative:  # a peak may be out of view
            wide = [replace(View.of([law], law.support), log=view.log) for law in found]
            tops = [crest(*curve(law, v, 60), v) for law, v in zip(found, wide, strict=True)]
        shades, heights = colormaps["viridis"](np.linspace(0.85, 0, len(found))), []
        for k, (x, y), top, shade in zip(each, curves, tops, shades, strict=True):
            text, y = f"N = {k:,}" if k else "prior", y / top if relative else y
            heights.append(line(ax, x, y, view, text, color=shade, linestyle="-" if k else "--"))
        frame(ax, view, heights)
        finish(ax, label, view.measure + " over its peak" * relative, posterior._model.name)

    return [partial(panel, *part) for part in _parts(posterior, name, entries)]


def _predictive(posterior: Any, data: Any = None, entries: Any = None) -> list[Panel]:
    whole = Sample(posterior._head) if 0 < posterior.n == len(posterior._head) else None
    sample = getattr(posterior, "_kept", None) or whole
    shown = laws.Shown(posterior.predictive, sample, "predictive", posterior._model.name)
    return laws.KINDS["density"](shown, data, entries)


def _contour(posterior: Any) -> list[Panel]:
    unknowns = posterior._model.unknowns
    both = [posterior.marginal(p.name) for p in unknowns]
    if len(both) == 1 and laws.shape_of(both[0]):
        return laws.KINDS["contour"](laws.Shown(both[0], None, title="Posterior"))
    if len(both) != 2 or any(
        laws.shape_of(law) or View.of([law], law.support).stems for law in both
    ):
        raise SymdensError(
            'A contour needs two real unknowns. Use the picture "posterior" for each of them.'
        )

    def level(x: Any, y: Any) -> Any:
        return posterior.logpdf(**{unknowns[0].name: x, unknowns[1].name: y})

    def panel(ax: Any) -> None:
        x, y, z = mesh(views := [View.of([law], law.support) for law in both], level, 60)
        contours(ax, views, x, y, np.exp(z))
        title = f"Joint posterior: {posterior._model.name}"
        finish(ax, unknowns[0].label, unknowns[1].label, title)

    return [panel]


KINDS: dict[str, Callable[..., list[Panel]]] = {
    "posterior": _posterior,
    "narrowing": _narrowing,
    "predictive": _predictive,
    "contour": _contour,
}
