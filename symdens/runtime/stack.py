"""Many small samples as the rows of one array, and the likelihood of each at once."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .arithmetic import FLOAT, TRACKED, Arithmetic, Formula, Values, arguments
from .blocks import BLOCK, taken
from .sample import HALVES, RUN, Log, Term
from .surface import Surface
from .tracked import ROUNDING, UNDERFLOW, Tracked, parts
from .wide import WIDE, Wide

PROBE = 5  # observations of each row


def _each(values: Values, index: Any) -> Values:
    """Index the entries that have one number for each row."""

    def at(value: Any) -> Any:
        return value[index] if np.ndim(parts(value)[0]) else value

    return {name: at(value) for name, value in values.items()}


def laid_out(rows: Any) -> Any:
    """With the longer axis innermost in memory, where NumPy's loops then run."""
    return np.asfortranarray(rows) if len(rows) > rows.shape[1] else np.ascontiguousarray(rows)


def _folded(join: Any, rows: Any, width: int) -> Any:
    """Join each row's halves until it is no wider than this, which keeps the rounding small."""
    while (count := rows.shape[1]) > width:
        halves = join(rows[:, : count // 2], rows[:, count // 2 : count // 2 * 2])
        if count % 2:
            join(halves[:, 0], rows[:, -1], out=halves[:, 0])
        rows = halves
    return rows


@dataclass(frozen=True, eq=False)
class Stack:
    """It serves where a `Sample` does, with an array for each number. `size` adds up the weights.

    While statistics are taken each is a column, so that a later term can use it.
    """

    points: Any
    weights: Any  # or None, if each is 1
    events: Any
    size: Any
    arithmetic: Arithmetic = FLOAT
    whole: Stack | None = None

    @property
    def origin(self) -> Stack:
        return self.whole or self

    def _each(self, change: Callable[[Any], Any]) -> list[Any]:
        return [a if a is None else change(a) for a in (self.points, self.weights, self.events)]

    def rows(self, index: Any) -> Stack:
        points, weights, events = self._each(lambda array: taken(array, index))
        return Stack(points, weights, events, self.size[index])

    @cached_property
    def min(self) -> Any:
        return self.arithmetic.number(self.whole.min) if self.whole else self.points.min(1)

    @cached_property
    def max(self) -> Any:
        return self.arithmetic.number(self.whole.max) if self.whole else self.points.max(1)

    @cached_property
    def middle(self) -> tuple[Any, ...]:
        if self.whole:
            return tuple(map(self.arithmetic.number, self.whole.middle))
        if self.weights is None:
            ordered = np.sort(self.points)
            return ordered[:, (ordered.shape[1] - 1) // 2], ordered[:, ordered.shape[1] // 2]
        order, rows = np.argsort(self.points, 1), np.arange(len(self.size))
        below = np.take_along_axis(self.weights, order, 1).cumsum(1) / self.size[:, None]
        return tuple(self.points[rows, order[rows, (below < half).sum(1)]] for half in HALVES)

    @cached_property
    def probe(self) -> Stack:
        """The first few of each row, on which to measure the rounding error of a term."""
        points, weights, events = self._each(lambda array: laid_out(array[:, :PROBE]))
        size = points.shape[1] if weights is None else weights.sum(1)
        return Stack(Tracked.exact(points), weights, events, size, TRACKED, self)

    def widened(self, points: Wide) -> Stack:
        """With these points, which are its own before they were rounded."""
        size = self.size if self.weights is None else Wide.of(self.weights).sum()
        return Stack(points, self.weights, self.events, size, WIDE, self)

    def statistics(self, formula: Formula, constants: Values) -> Values:
        columns = _each(constants, np.s_[:, None]) | {"sample": _Columns(self)}
        return _each(self.arithmetic.call(formula, columns), np.s_[:, 0])

    def means(self, terms: Callable[..., Values]) -> Values:
        found = terms(self.points) if self.events is None else terms(self.points, self.events)
        return {name: self.averaged(term) for name, term in found.items()}

    def averaged(self, term: Any) -> Any:
        if isinstance(term, Log):
            return self._mean_log(term.argument)
        if isinstance(term, Tracked):
            error = term.error + ROUNDING * abs(term.value)
            lost = 0 if self.weights is None else UNDERFLOW * PROBE / self.size  # in the products
            return Tracked(self.averaged(term.value), self.averaged(error) + lost)
        term = Wide.of(term) if self.arithmetic is WIDE else term
        return _total(term if self.weights is None else term * self.weights) / self.size

    def _mean_log(self, z: Any) -> Any:
        if self.weights is None and isinstance(z, Wide):
            return z.sum_of_logs() / self.size
        if self.weights is None and self.arithmetic is FLOAT and z.min() > 0:
            with suppress(FloatingPointError), np.errstate(over="raise", under="raise"):
                return self.averaged(np.log(_folded(np.multiply, z, -(-z.shape[1] // 8))))
        mean = self.averaged(self.arithmetic.names["log"](z))
        return Tracked(mean.value, mean.error + ROUNDING) if isinstance(mean, Tracked) else mean


def _total(rows: Any) -> Any:
    if isinstance(rows, Wide):
        return rows.sum()
    if rows.flags.c_contiguous:  # NumPy then adds a long row pairwise
        short = rows.shape[1] <= RUN
        return np.vecdot(rows, np.ones(rows.shape[1])) if short else np.add.reduce(rows, 1)
    count, rest = divmod(rows.shape[1], 8)
    runs = np.add.reduce(rows.T[rest:].reshape(8, count, len(rows)), 0).T
    return np.add.reduce(_folded(np.add, runs, 8), 1) + np.add.reduce(rows[:, :rest], 1)


class _Columns:
    """What a generated function of statistics calls."""

    def __init__(self, stack: Stack) -> None:
        self.stack = stack

    def __getattr__(self, extreme: str) -> Any:
        return getattr(self.stack, extreme)[:, None]

    def median(self, term: Term) -> Any:
        low, high = (each[:, None] for each in self.stack.middle)
        return term(low) / 2 + term(high) / 2

    def mean(self, term: Term) -> Any:
        return self.stack.means(lambda *seen: {"": term(*seen)})[""][:, None]

    def mean_and_variance(self, term: Term) -> tuple[Any, Any]:
        """About a first mean, whose own rounding the second one makes up for."""

        def powers(*seen: Any) -> Values:
            centre = self.stack.averaged(y := term(*seen))[:, None]
            centres.append(parts(centre)[0])
            return {"1": (gap := y - centres[0]), "2": gap * gap}

        centres: list[Any] = []
        offset, square = (each[:, None] for each in self.stack.means(powers).values())
        return offset + centres[0], square - offset * offset


class Surfaces(Surface):
    """Row i of a point belongs to row i of the stack."""

    sample: Any

    def rows(self, index: Any) -> Surfaces:
        part = copy(self)
        part.known, part.fixed = _each(self.known, index), _each(self.fixed, index)
        part.sample = self.sample.rows(index)
        if any(np.ndim(end) for d in self.ranges.values() for end in (d.lo, d.hi)):
            del part.ranges
        return part

    @cached_property
    def spans(self) -> list[float]:
        return [1.0] * len(self.box)

    def averages(self, point: Values, rows: int = 1, some: Formula | None = None) -> Values:
        if self.model.terms is None:
            return {}
        terms, values = self.arithmetic.bind(self.model.terms), self.fixed | point
        names = arguments(terms)[1 + self.model.marked :]
        given = {name: values[name] for name in names}

        def means(stack: Stack, block: slice) -> Values:
            rest = _each(given, (block, None)).values()
            return stack.means(lambda *seen: (some or terms)(*seen, *rest))

        if self.arithmetic is not FLOAT or self.sample.points.size <= BLOCK:
            return means(self.sample, slice(None))
        step = max(BLOCK // self.sample.points.shape[1], 1)
        blocks = (slice(i, i + step) for i in range(0, len(self.sample.size), step))
        found = [means(self.sample.rows(block), block) for block in blocks]
        return {name: np.concatenate([each[name] for each in found]) for name in found[0]}

    def __call__(self, points: Any, ascents: Any = None) -> tuple[Any, Any, Any]:
        part = self if len(points) == len(self.sample.size) else self.rows(ascents)
        return part.at(points, [slice(None)])
