"""Fit many groups at once, in floats. A group that stays in doubt is left to be fitted alone."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from math import log
from typing import Any, cast

import numpy as np

from .arithmetic import FLOAT, Values
from .audit import REACH, Audit, audited, refined
from .blocks import BLOCK, in_blocks, taken
from .compiled import height_terms
from .data import outside
from .estimate import Runaway
from .fit import TIE, movement, no_maximum
from .groups import Grouping, Table
from .model import Model
from .newton import Ascents
from .result import standing
from .sample import SHORT
from .search import CLIMBS, trials_for
from .stack import Stack, Surfaces, laid_out
from .units import Units
from .wide import MOST, Wide

BATCH = 2 * BLOCK  # observations
ITERATIONS = 50
TRIALS = 16  # for each unknown, if there are several


def together(model: Model, known: Values, check: bool, groups: Grouping, table: Table) -> None:
    """Enter in the table each group whose float estimate passes its audit."""
    x, reach = groups.columns.x, model.extent(known)
    inside = reach.contains(x if reach.integer else np.array([x.min(), x.max()])).all()
    if check and not inside:
        raise outside(x, groups.columns.places, reach, model.label, model.variable)
    # Kinks, thresholds and whole numbers take each group's own decisions.
    rough = model.kinks or model.walls or any(model[name].domain.integer for name in model.iterated)
    if rough or any(FLOAT.call(model.corners, known).values()) or not inside:
        return
    batches = list(_batches(groups, BATCH))

    def work(block: slice) -> None:
        (members,) = batches[block]
        _enter(model, known, _stacked(model, groups, members), members, table)

    in_blocks(work, len(batches), 1, len(x), costly=bool(model.iterated))


def _batches(groups: Grouping, room: int) -> Iterator[Any]:
    """Groups of nearly one size, with about so many observations in all."""
    counts = groups.counts
    classes = np.where((counts > 0) & (counts <= SHORT), np.log2(counts.clip(1)) // 0.5, -1)
    for each in np.unique(classes[classes >= 0]):
        members = np.flatnonzero(classes == each)
        step = max(room // counts[members].max(), 1)
        yield from (members[i : i + step] for i in range(0, len(members), step))


def _stacked(model: Model, groups: Grouping, members: Any) -> Stack:
    """A shorter group is filled up with its last observation, at no weight."""
    counts, starts, others = groups.counts[members], groups.starts[members], groups.columns.others
    width, weights = counts.max(), others.get("weights")
    even = counts.min() == width and starts[-1] - starts[0] == width * (len(members) - 1)
    index = None if even else starts[:, None] + np.minimum(np.arange(width), counts[:, None] - 1)

    def rows(column: Any) -> Any:
        if even:
            return laid_out(column[starts[0] : starts[-1] + width].reshape(-1, width))
        return laid_out(column[index])

    shares, size = None, counts.astype(float)
    if weights is not None or counts.min() < width:
        shares = (np.arange(width) < counts[:, None]) * (1.0 if weights is None else rows(weights))
        size = (shares := laid_out(shares)).sum(1)
    x, censored = rows(groups.columns.x), others.get("right_censored")
    events = (
        None if not model.marked else np.ones_like(x) if censored is None else 1 - rows(censored)
    )
    return Stack(x, shares, events, size)


def _in_units(model: Model, stack: Stack) -> tuple[Units, Stack]:
    """Each row about its own centre and at its own scale, so that one set of starts serves all."""
    movable = any(each.shifts for each in model.parameters)
    if model.log_prior or not model.needs_units or not (movable or model.scalable):
        return Units(), stack
    x = np.sort(stack.points[:, :: stack.points.shape[1] // 16 + 1])
    low, centre, high = x[:, [x.shape[1] * i // 4 for i in (1, 2, 3)]].T
    size = high / 2 - low / 2 if movable else np.abs(centre)
    size = np.where(size > 0, size, x[:, -1] / 2 - x[:, 0] / 2)
    exponent = np.frexp(size)[1].clip(-1000, 1000) * model.scalable
    # A shift would round the data that a median or an end of the support has to equal.
    shift = centre * (movable & ((not model.median and not model.reach) | (abs(centre) > 8 * size)))
    points = (stack.points - shift[:, None]) * np.ldexp(1.0, -exponent)[:, None]
    return Units(shift, exponent), replace(stack, points=points)


@np.errstate(all="ignore")
def _enter(model: Model, known: Values, raw: Stack, members: Any, table: Table) -> None:
    units, stack = _in_units(model, raw)
    surface = Surfaces(
        model, cast(Any, stack), {n: units.inward(model[n], v) for n, v in known.items()}
    )
    table.n[members], point, sure = stack.size, Values(), np.ones(len(members), bool)
    status = np.full(len(members), standing(model)[0], "U10")
    if model.iterated:
        if any(np.ndim(end) for domain in surface.box for end in (domain.lo, domain.hi)):
            return
        search = _Search(surface)
        point, sure = dict(zip(model.iterated, search.point.T, strict=True)), search.sure
        for key in np.unique(search.heading[higher := sure & search.is_higher]):
            name, box = model.iterated[abs(key) - 1], surface.box[abs(key) - 1]
            runaway = Runaway(np.inf, {name: box.hi if key > 0 else box.lo})
            rows, some = higher & (search.heading == key), search.value > -np.inf
            where = f"as {movement(model, runaway, Units())}"
            status[rows], table.note[members[rows & some]] = standing(model, where)
            table.status[members[rows & ~some]] = "no_maximum"
            table.note[members[rows & ~some]] = no_maximum(model, runaway, Units())
        sure = sure & (search.value > -np.inf)
    found = audited(surface, point, surface.averages(point), [*range(len(point))], [], model.median)
    _record(found, sure, surface, units, members, status, table)
    short = np.flatnonzero(sure & ~found.within() & found.within(REACH))
    step = min(MOST, max(BLOCK // 2 // stack.points.shape[1], 1))
    for rows in (short[i : i + step] for i in range(0, len(short), step)):
        part, own = (
            surface.rows(rows),
            Units(*(np.broadcast_to(v, sure.shape)[rows] for v in (units.shift, units.exponent))),
        )
        x = (Wide.of(raw.rows(rows).points) - own.shift[:, None]).scaled(-own.exponent[:, None])
        found = refined(part, part.sample.widened(x), {n: v[rows] for n, v in point.items()})
        _record(found, sure[rows], part, own, members[rows], status[rows], table)


def _record(
    found: Audit,
    sure: Any,
    surface: Surfaces,
    units: Units,
    members: Any,
    status: Any,
    table: Table,
) -> None:
    model, stack, estimate, accurate = surface.model, surface.sample, found.estimate, found.within()
    params = []
    for each in model.unknowns:
        params.append(each.wrapped(units.outward(each, estimate.params[each.name])))
        accurate = accurate & each.domain.contains(params[-1])
    rows = members[sure := sure & accurate]
    events = 1 if stack.events is None else stack.averaged(stack.events)
    table.params[rows], table.status[rows] = (
        np.stack(np.broadcast_arrays(*params), 1)[sure],
        status[sure],
    )
    table.loglik[rows] = (stack.size * (estimate.mean_loglik - events * units.exponent * log(2)))[
        sure
    ]
    table.kinked[rows] = model.median and not model.log_prior
    places = [[p.name for p in model.unknowns].index(name) for name in estimate.smooth]
    for j, name in enumerate(estimate.smooth):
        errors = units.stretch(model[name], estimate.deviations[j]) / np.sqrt(stack.size)
        table.stderr[rows, places[j]] = errors[sure]
        for k, entry in enumerate(estimate.correlations[j]):
            table.correlations[rows, places[j], places[k]] = (entry + 0 * stack.size)[sure]


class _Search:
    """For each row: the highest maximum, and the highest ascent that is seen to have no end.

    `heading` is the place, from 1, of the unknown that ran away, with the sign of its direction.
    """

    def __init__(self, surface: Surfaces) -> None:
        count, size, self.surface = len(surface.sample.size), len(surface.box), surface
        self.point, self.u = (np.full((count, size), np.nan, order="F") for _ in range(2))
        self.heading = np.zeros(count, int)
        self.value, self.beyond, self.lost = np.full((3, count), -np.inf)
        self.mixed, rows = np.zeros(count, bool), np.arange(count)
        trials = self._trials()
        if surface.model.unique:
            self._climb([(rows, trials[len(trials) // 2 if size == 1 else 0])])
            rows = rows[~self.sure]
        if not len(rows):
            return
        part, terms, trials = surface.rows(rows), height_terms(surface.model), trials[:, rows]
        levels = np.array([part.level(each, terms) for each in trials])
        around = np.pad(levels, ((1, 1), (0, 0)), constant_values=-np.inf)
        hills = (levels >= around[:-2]) & (levels > around[2:]) & (size == 1)
        best = np.take_along_axis(trials, np.lexsort((-levels, ~hills), 0)[:, :, None], 0)
        # On a line each hill is climbed. Else the first starts are far apart in the ranking.
        first = [0] if size == 1 else [0, len(best) // 8, len(best) // 3]
        self._climb([(rows, best[0])])
        self._climb([(rows, best[rank]) for rank in first[1:]])
        wanted = np.maximum(hills.sum(0), CLIMBS * (self.mixed[rows] | ~self.sure[rows]))
        others = (r for r in range(min(wanted.max(), len(best))) if r not in first)
        self._climb([(rows[wanted > rank], best[rank][wanted > rank]) for rank in others])

    @property
    def is_higher(self) -> Any:
        return self.beyond > self.value + TIE

    @property
    def sure(self) -> Any:
        """Whether something was found, and no ascent that stayed in doubt went higher."""
        top = np.fmax(self.value, self.beyond)
        return (top > -np.inf) & (self.lost <= top + 1e-9)

    def _trials(self) -> Any:
        """By trial, row and unknown. A location is tried at each row's own observations."""
        surface, model, x = self.surface, self.surface.model, self.surface.sample.points
        pooled, rng = np.sort(x.ravel()[:: x.size // 500 + 1]), np.random.default_rng(0)
        known = {name: np.median(value) for name, value in surface.known.items()}
        axes = [
            trials_for(model, model[n], d, pooled, known)
            for n, d in zip(model.iterated, surface.box, strict=True)
        ]
        free = [
            p.shifts and not (p.periodic or model.reach)
            for p in map(model.__getitem__, model.iterated)
        ]
        count = (
            TRIALS * len(axes) if axes[1:] else min(x.shape[1] if free[0] else len(axes[0]), 768)
        )
        trials = np.empty((count, len(x), len(axes)))
        for j, axis in enumerate(axes):
            levels = np.linspace(0, 1, count)
            levels = np.append(0.5, rng.permutation(levels)[1:]) if axes[1:] else levels
            values = np.sort(x) if free[j] else axis[None]
            trials[:, :, j] = values[:, np.round(levels * (values.shape[1] - 1)).astype(int)].T
        return trials

    def _climb(self, turns: list[tuple[Any, Any]]) -> None:
        """Each turn is some rows and a start for each. They go together, if there is room."""
        count = max(4 * len(self.value) // max([1, *(len(rows) for rows, _ in turns)]), 1)
        for some in (turns[i : i + count] for i in range(0, len(turns), count)):
            rows, starts = (np.concatenate(each) for each in zip(*some, strict=True))
            every = len(some) == 1 and len(rows) == len(self.value)
            ascents = Ascents(self.surface if every else self.surface.rows(rows), starts, False)
            if (self.value > -np.inf).any():
                ascents.tops = taken(self.u, rows), self.value[rows]
            going, heading = np.flatnonzero(ascents.value > -np.inf), np.zeros(len(rows), int)
            for _ in range(ITERATIONS):
                if not len(going):
                    break
                going = ascents.advance(going)
                ascents.streak[:] = 0  # longer steps would leap past where a limit can be seen
                heading[going] = _heading(ascents, going)
                going = going[heading[going] == 0]
            # What is left of the rise to an asymptote is the gain of one more step.
            limit = ascents.value + np.abs(ascents.gradient).max(1)
            points = ascents.place(slice(None), ascents.u)[0]
            ends = (rows, ascents.u, points, ascents.value, ascents.converged, heading, limit)
            cuts = np.cumsum([len(rows) for rows, _ in some])[:-1]
            for turn in zip(*(np.split(each, cuts) for each in ends), strict=True):
                self._note(*turn)

    def _note(
        self, rows: Any, u: Any, point: Any, value: Any, ended: Any, heading: Any, limit: Any
    ) -> None:
        before = np.fmax(self.value[rows], self.beyond[rows])
        level = np.where(
            heading != 0, self.beyond[rows] > -np.inf, abs(value - self.value[rows]) < 1e-9
        )
        self.mixed[rows] |= (before > -np.inf) & (value > -np.inf) & ~level
        better = ended & (value > self.value[rows])
        self.u[rows[better]], self.point[rows[better]] = u[better], point[better]
        self.value[rows[better]] = value[better]
        further = (heading != 0) & (limit > self.beyond[rows])
        self.beyond[rows[further]], self.heading[rows[further]] = limit[further], heading[further]
        lost = ~ended & (heading == 0)
        self.lost[rows[lost]] = np.fmax(self.lost[rows], value)[lost]


def _heading(ascents: Ascents, rows: Any) -> Any:
    """Where an ascent nears its limit as 1/θ does, far out: Newton's step there is one e-fold.

    No term that falls more slowly is left to turn it back.
    """
    heading, u = np.zeros(len(rows), int), taken(ascents.u, rows)
    far = np.flatnonzero((np.abs(u) * ~ascents.linear).max(1) > 7)
    if len(far):
        curvature, axes = np.linalg.eigh(-ascents.hessian[rows[far]])
        pull = (axes * ascents.gradient[rows[far], :, None]).sum(1)
        step = (axes * (pull / curvature)[:, None, :]).sum(2) * np.sign(u[far])
        j = (np.abs(u[far]) * ~ascents.linear).argmax(1)
        side = np.sign(u[far, j]).astype(int)
        ends = np.array([[d.lo_closed, d.hi_closed] for d in ascents.surface.box])
        level = (curvature > 0).all(1) & ((pull**2 / curvature).sum(1) < 1e-2)
        open_end = ~ends[j, (side + 1) // 2]
        heading[far] = (
            (j + 1) * side * (level & open_end & (abs(step[np.arange(len(j)), j] - 1) < 0.03))
        )
    return heading
