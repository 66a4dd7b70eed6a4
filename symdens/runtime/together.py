"""Fit many groups at once. A group that stays in doubt is left to be fitted alone."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from math import log
from typing import Any, cast

import numpy as np

from .arithmetic import FLOAT, Values
from .audit import REACH, Audit, audited, refined
from .blocks import BLOCK, in_blocks
from .climbs import Search
from .data import outside
from .estimate import Estimate, Runaway
from .groups import Grouping, Table
from .model import Model
from .outcome import movement, no_maximum
from .result import standing
from .sample import SHORT
from .stack import Stack, Surfaces, laid_out
from .units import Units, centre_and_size, spans_far
from .valleys import higher
from .wide import MOST, Wide

BATCH = 4 * BLOCK  # observations


def together(model: Model, known: Values, check: bool, groups: Grouping, table: Table) -> None:
    """Enter in the table each group whose estimate passes its audit."""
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

    arranged = laid_out if model.terms else np.ascontiguousarray  # one pass does not repay a copy

    def rows(column: Any) -> Any:
        if even:
            return arranged(column[starts[0] : starts[-1] + width].reshape(-1, width))
        return arranged(column[index])

    shares, size = None, counts.astype(float)
    if weights is not None or counts.min() < width:
        shares = (np.arange(width) < counts[:, None]) * (1.0 if weights is None else rows(weights))
        size = (shares := arranged(shares)).sum(1)
    x, censored = rows(groups.columns.x), others.get("right_censored")
    events = (
        None if not model.marked else np.ones_like(x) if censored is None else 1 - rows(censored)
    )
    return Stack(x, shares, events, size)


def _in_units(model: Model, stack: Stack) -> tuple[Units, Stack]:
    """Each row about its own centre and at its own scale, so that one set of starts serves all."""
    movable = model.movable
    if model.log_prior or not model.needs_units or not (movable or model.scalable):
        return Units(), stack
    x = np.sort(stack.points[:, :: stack.points.shape[1] // 16 + 1])
    centre, size = centre_and_size(model, x)
    size = np.where(size > 0, size, x[:, -1] / 2 - x[:, 0] / 2)
    exponent = np.frexp(size)[1].clip(-1000, 1000) * model.scalable
    # A shift would round the data that a median or an end of the support has to equal.
    shift = centre * (movable & ((not model.median and not model.reach) | (abs(centre) > 8 * size)))
    points = (stack.points - shift[:, None]) * np.ldexp(1.0, -exponent)[:, None]
    return Units(shift, exponent), replace(stack, points=points)


@np.errstate(all="ignore")
def _enter(model: Model, known: Values, raw: Stack, members: Any, table: Table) -> None:
    if Units.may_miss(model) and (far := spans_far(raw)).any():  # each has units of its own to try
        raw, members = raw.rows(np.flatnonzero(~far)), members[~far]
        if not len(members):
            return
    units, stack = _in_units(model, raw)
    surface = Surfaces(model, cast(Any, stack), units.constants(model, known))
    table.n[members], point, sure = stack.size, Values(), np.ones(len(members), bool)
    status = np.full(len(members), standing(model)[0], "U10")
    if any(np.ndim(end) for domain in surface.box for end in (domain.lo, domain.hi)):
        return
    if search := Search(surface) if model.iterated else None:
        point = dict(zip(model.iterated, search.point.T, strict=True))  # views, which climbs change

    def audit() -> Audit:
        return audited(
            surface, point, surface.averages(point), [*range(len(point))], [], model.median
        )

    found = audit()
    if search:
        rows, starts = higher(surface, found.estimate, search.sure & ~search.is_higher)
        if len(rows):
            rows, first = np.unique(rows, return_index=True)
            search.climb([(rows, starts[first])])
            found = audit()
        _note_limits(search, status, members, table)
        sure = search.sure & (search.value > -np.inf)

    def record(found: Audit, rows: Any, stack: Stack, units: Units) -> None:
        params = {
            p.name: p.wrapped(units.outward(p, found.estimate.params[p.name]))
            for p in model.unknowns
        }
        accurate = sure[rows] & found.within()
        for name, value in params.items():
            accurate &= model[name].domain.contains(value)
        if model.reach:  # a fit of its own makes up for an end that is rounded past an extreme
            support = FLOAT.call(model.support, known | params)
            accurate &= (support.lo <= raw.min[rows]) & (support.hi >= raw.max[rows])
        table.status[members[rows][accurate]] = status[rows][accurate]
        _record(
            model,
            replace(found.estimate, params=params),
            accurate,
            stack,
            units,
            members[rows],
            table,
        )

    record(found, slice(None), stack, units)
    short = np.flatnonzero(sure & ~found.within() & found.within(REACH))
    step = min(MOST, max(BLOCK // 2 // stack.points.shape[1], 1))
    for rows in (short[i : i + step] for i in range(0, len(short), step)):
        part, own = (
            surface.rows(rows),
            Units(*(np.broadcast_to(v, sure.shape)[rows] for v in (units.shift, units.exponent))),
        )
        x = (Wide.of(raw.rows(rows).points) - own.shift[:, None]).scaled(-own.exponent[:, None])
        found = refined(part, part.sample.widened(x), {n: v[rows] for n, v in point.items()})
        record(found, rows, part.sample, own)


def _note_limits(search: Search, status: Any, members: Any, table: Table) -> None:
    """Where the likelihood rises for ever, a maximum is local, or there is none."""
    model, some = search.surface.model, search.value > -np.inf
    for key in np.unique(search.heading[rises := search.sure & search.is_higher]):
        name, box = model.iterated[abs(key) - 1], search.surface.box[abs(key) - 1]
        runaway = Runaway(np.inf, {name: box.hi if key > 0 else box.lo})
        rows, where = rises & (search.heading == key), f"as {movement(model, runaway, Units())}"
        status[rows], table.note[members[rows & some]] = standing(model, where)
        table.status[members[rows & ~some]] = "no_maximum"
        table.note[members[rows & ~some]] = no_maximum(model, runaway, Units())


def _record(
    model: Model,
    estimate: Estimate,
    sure: Any,
    stack: Stack,
    units: Units,
    members: Any,
    table: Table,
) -> None:
    """The estimate's parameters are in the caller's units already."""
    rows, events = members[sure], 1 if stack.events is None else stack.averaged(stack.events)
    table.params[rows] = np.stack(np.broadcast_arrays(*estimate.params.values()), 1)[sure]
    loglik = stack.size * (estimate.mean_loglik - events * units.exponent * log(2))
    table.loglik[rows] = loglik[sure]
    table.kinked[rows] = model.median and not model.log_prior
    places = [[p.name for p in model.unknowns].index(name) for name in estimate.smooth]
    for j, name in enumerate(estimate.smooth):
        errors = units.stretch(model[name], estimate.deviations[j]) / np.sqrt(stack.size)
        table.stderr[rows, places[j]] = errors[sure]
        for k, entry in enumerate(estimate.correlations[j]):
            table.correlations[rows, places[j], places[k]] = (entry + 0 * stack.size)[sure]
