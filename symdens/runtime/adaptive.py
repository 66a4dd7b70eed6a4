"""Integrate many densities along one axis at once, in log space, on Chebyshev cells.

A needle is found because errors are measured against the mass seen so far: the cell that holds the
highest point always matters, so it is cut down until the peak is resolved.
"""

from __future__ import annotations

from contextvars import ContextVar
from dataclasses import dataclass, fields, replace
from math import inf
from typing import Any, Self

import numpy as np

from .axis import Axis
from .errors import NoSolutionError
from .outline import FLOATS, LOST, TOLERANCE, Level, Outline, guessed, peaks
from .quadrature import NODES, SHORT, STANDARD, cumulated, interpolant
from .rule import Rule
from .tails import Floats

ROUNDS = 90
MOST_CELLS = 400_000
BUDGET = 4e9  # terms in floats for one outermost integral: about half a minute
_spent: ContextVar[list[float] | None] = ContextVar("spent", default=None)
_PLACES = np.clip((STANDARD + 1) / 2, 1e-12, 1 - 1e-12)  # a jump on an edge is on neither side
_INDEX = np.arange(NODES)


@dataclass(frozen=True)
class _Cells:
    """Stretches [a, b) that may hold up to exp(log_error) of mass that is not accounted for."""

    row: Any
    a: Floats
    b: Floats
    log_error: Floats
    summit: Any  # whether the density falls beyond each end
    aim: Floats  # the error that was asked of the level

    def __getitem__(self, index: Any) -> Self:
        return type(self)(*(getattr(self, each.name)[index] for each in fields(self)))

    def __add__(self, other: Self) -> Self:
        pairs = ([getattr(self, each.name), getattr(other, each.name)] for each in fields(self))
        return type(self)(*map(np.concatenate, pairs))


@dataclass(frozen=True)
class _Seen(_Cells):
    x: Floats
    height: Floats
    noise: Floats
    log_mass: Floats
    log_doubt: Floats  # of the mass, from rounding


def integrate(
    level: Level, axis: Axis, rounding: Any, tolerance: Any = TOLERANCE, inner: bool = False
) -> Rule:
    """The rule for each row of the level. The caller silences NumPy.

    A row bears that much `rounding`, as a share of its mass, before it asks for more digits.
    """
    token = _spent.set(_spent.get() or (None if inner else [0.0]))
    try:
        return _integrate(level, axis, rounding, tolerance, inner)
    finally:
        _spent.reset(token)


def spend(terms: float) -> None:
    """Count work toward the budget of the integral under way, if there is one."""
    if spent := _spent.get():
        spent[0] += terms
        if spent[0] > BUDGET:
            raise NoSolutionError(
                "The posterior needs too many evaluations of the likelihood to be integrated "
                "accurately. Use derive_map for its mode, or a prior with lighter tails."
            )


def _integrate(level: Level, axis: Axis, rounding: Any, tolerance: Any, inner: bool) -> Rule:
    rounding, tolerance = np.broadcast_arrays(np.atleast_1d(rounding), tolerance)
    outline, count = Outline(level, axis, tolerance, rounding, inner), len(rounding)
    waiting = _Cells(*(cells := outline.cells()), np.full(len(cells[0]), FLOATS))
    for marks in () if axis.marks is None else axis.inward(axis.marks).T:
        waiting = _cut(waiting, (np.ceil(marks) if axis.domain.integer else marks)[waiting.row])
    beyond, bearable = np.logaddexp(*outline.tails.log_mass.T), np.log(tolerance)
    due = waiting.log_error > (outline.floor + bearable - 10)[waiting.row]
    seen, waiting = _evaluate(level, axis, waiting[due]), waiting[~due]
    for _ in range(ROUNDS):
        total = np.logaddexp(beyond, by_row(seen.log_mass - seen.noise, seen.row, count))
        rough = seen.log_error > (total + bearable)[seen.row]
        if not axis.domain.integer:
            rough &= seen.x[:, -1] - seen.x[:, 0] > 64 * np.spacing(np.abs(seen.x).max(1))
        aim = np.minimum(rounding[seen.row] * np.exp(total[seen.row] - seen.log_mass), 1e-2)
        aim[rounding[seen.row] >= FLOATS] = FLOATS
        noisy = (
            ~rough & (aim < seen.aim / 10) & (seen.log_doubt > (total + np.log(rounding))[seen.row])
        )
        if rough.any():
            waiting += _split(axis, seen[rough])
        if noisy.any():
            again = seen[noisy]
            waiting += _Cells(
                again.row, again.a, again.b, again.log_doubt, again.summit, aim[noisy]
            )
        due = waiting.log_error > (total + bearable - 10)[waiting.row]
        if not (due.any() or rough.any()):
            break
        if len(seen.a) + len(waiting.a) > MOST_CELLS:
            raise NoSolutionError(
                f"The density has too many peaks or kinks in {axis.name} to be integrated. "
                "Use derive_map for its mode."
            )
        seen, waiting = seen[~(rough | noisy)] + _evaluate(level, axis, waiting[due]), waiting[~due]
    log_mass = np.logaddexp(beyond, by_row(seen.log_mass, seen.row, count))
    errors = by_row(np.logaddexp(seen.log_error, seen.log_doubt), seen.row, count)
    log_error = np.logaddexp(errors, np.logaddexp(*outline.tails.log_error.T))
    # Once the error passes the mass, it is the logarithm of the mass that is uncertain.
    noise = np.where(np.isfinite(log_mass), np.logaddexp(0, log_error - log_mass), 0)
    noise = np.minimum(noise, LOST + np.abs(log_mass) / 2)  # a needle that floats miss in an abyss
    noise[(log_mass == -inf) & (outline.noise == inf).any(1)] = inf
    seen = seen[np.lexsort([seen.a, seen.row])]
    density = np.exp(seen.height + (np.log(seen.b - seen.a) - log_mass[seen.row])[:, None])
    return Rule(
        axis,
        seen.row,
        seen.a,
        seen.b,
        seen.x,
        np.nan_to_num(density),
        outline.tails,
        log_mass,
        noise,
    )


def _cut(cells: _Cells, marks: Floats) -> _Cells:
    """Mass may lie in a sliver beside a mark, so both parts are sure to be looked at."""
    held = (cells.a < marks) & (marks < cells.b)
    whole, at = cells[held], marks[held]
    whole = replace(whole, log_error=np.full(len(at), inf))
    return cells[~held] + replace(whole, b=at) + replace(whole, a=at)


def by_row(logs: Floats, rows: Any, count: int) -> Floats:
    """ln Σ exp, over the entries of each row."""
    top = np.full(count, -inf)
    np.fmax.at(top, rows, logs)
    shift = np.where(np.isfinite(top), top, 0)
    return np.log(np.bincount(rows, np.exp(np.fmax(logs, -inf) - shift[rows]), count)) + shift


def _evaluate(level: Level, axis: Axis, cells: _Cells) -> _Seen:
    a, width, integer = cells.a[:, None], (cells.b - cells.a)[:, None], axis.domain.integer
    u = a + width * _PLACES
    if integer:
        u = np.minimum(np.where(width <= NODES, a + _INDEX, np.round(u)), a + width - 1)
    x = axis.outward(u)
    height, noise = level(cells.row, x, cells.aim) if len(a) else (x, x)
    height = np.where(width <= _INDEX, -inf, height) if integer else height + axis.log_stretch(x)
    lost = noise == inf
    height, noise = guessed(
        height,
        noise,
        np.nan_to_num(cells.log_error[:, None], posinf=-inf, neginf=-inf) - np.log(width),
    )
    top = height.max(1, initial=-inf)
    # The nodes' errors as one for the cell: a share of its top, or a logarithm if that passes 1.
    doubts = np.fmax(height - top[:, None] + noise + np.log(np.minimum(noise, 1)), -inf)
    noise = np.logaddexp(0, doubts.max(1, initial=-inf))
    values = np.nan_to_num(np.exp(height - top[:, None]))
    series = interpolant(values, 2 * (axis.inward(x) - a) / width - 1)
    mass, error = cumulated(series, width, integer).sum(1), np.abs(series[:, -3:]).max(1, initial=0)
    error[error < 3 * noise + TOLERANCE] = 0
    error[lost.any(1) & ~lost.all(1) & (width[:, 0] > axis.unit)] = (
        1  # they may be far from any mass
    )
    if integer:
        termwise, short = width[:, 0] <= NODES, width[:, 0] < SHORT
        mass, error = (
            np.where(termwise, values.sum(1) / width[:, 0], mass),
            np.where(short, 1, error),
        )
        error[termwise] = 0
    size, potential = top + np.log(width[:, 0]), peaks(height, noise[:, None], cells.summit)[0]
    hidden = np.where(potential > height, potential, -inf).max(1, initial=-inf) + np.log(
        width[:, 0]
    )
    log_error = np.fmax(size + np.log(error), -inf)
    log_error = np.maximum(log_error, np.where(integer & (width[:, 0] <= NODES), -inf, hidden))
    log_mass = size + np.log(np.clip(mass, 1e-4, 1))
    log_doubt = np.fmax(log_mass + np.log(-np.expm1(-noise)) + noise, -inf)
    return _Seen(
        cells.row,
        cells.a,
        cells.b,
        log_error,
        cells.summit,
        cells.aim,
        x,
        height,
        noise,
        log_mass,
        log_doubt,
    )


def _split(axis: Axis, cells: _Seen) -> _Cells:
    """In three: around a sharp peak or a jump, at kinks, or else evenly."""
    height, u, each = cells.height, axis.inward(cells.x), np.arange(len(cells.a))[:, None]
    potential, summit = peaks(height, cells.noise[:, None], cells.summit)
    best = potential.argmax(1)[:, None]
    low = height < height[each, best] - 45
    around = np.column_stack([
        np.where(low & (best > _INDEX), _INDEX, 0).max(1),
        np.where(low & (best < _INDEX), _INDEX, NODES - 1).min(1),
    ])  # fmt: skip
    nodes = np.where(np.diff(_PLACES[around]) < 0.6, around, [9, 14])
    jumps = np.diff(height == -inf)
    nodes = np.where(jumps.any(1)[:, None], jumps.argmax(1)[:, None] + [0, 1], nodes)
    a, b = cells.a[:, None], cells.b[:, None]
    cuts = np.select([nodes == 0, nodes == NODES - 1], [a, b], u[each, nodes])
    cuts = np.where(
        (np.diff(cuts) > 0) & (np.diff(cuts) < b - a), cuts, a + (b - a) * [1 / 3, 2 / 3]
    )
    cuts = np.floor(cuts) if axis.domain.integer else cuts
    if len(axis.kinks) and not axis.domain.integer:
        first, last = (
            axis.kinks.searchsorted(cells.x[:, :1], "right"),
            axis.kinks.searchsorted(cells.x[:, -1:]),
        )
        picks = np.minimum(first + (last - first) * [1, 2] // 3, len(axis.kinks) - 1)
        at_kinks = (last > first) & (np.diff(_PLACES[around]) > 0.3)
        cuts = np.where(at_kinks, axis.inward(axis.kinks[picks]), cuts)
    edges = np.clip(np.hstack([a, cuts, b]), a, b)
    start, stop = edges[:, :-1, None], edges[:, 1:, None]
    before, after = np.hstack([a, u[:, :-1]])[:, None], np.hstack([u[:, 1:], b])[:, None]
    near = (after > start) & (before < stop)
    bound = np.where(near, potential[:, None], -inf).max(2) + cells.noise[:, None]
    flags = np.hstack([cells.summit[:, :1], summit[each, nodes], cells.summit[:, 1:]])
    children = _Cells(
        np.repeat(cells.row, 3),
        start.ravel(),
        stop.ravel(),
        np.fmax(bound + np.log(np.diff(edges)), -inf).ravel(),
        np.stack([flags[:, :-1], flags[:, 1:]], 2).reshape(-1, 2),
        np.repeat(cells.aim, 3),
    )
    return children[children.b > children.a]
