"""Many small samples as the rows of one array, and the likelihood of each at once."""

from __future__ import annotations

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .arithmetic import FLOAT, TRACKED, Arithmetic, Formula, Values, arguments
from .sample import HALVES, Log, Term
from .surface import Surface
from .tracked import ROUNDING, Tracked

PROBE = 5  # observations of each row


def _each(values: Values, index: Any) -> Values:
    """Index the entries that have one number for each row."""

    def at(value: Any) -> Any:
        return (
            value[index] if np.ndim(value.value if isinstance(value, Tracked) else value) else value
        )

    return {name: at(value) for name, value in values.items()}


@dataclass(frozen=True, eq=False)
class Stack:
    """It serves where a `Sample` does, with an array for each number. A row's `shares` add up to 1.

    While statistics are taken each is a column, so that a later term can use it.
    """

    points: Any
    shares: Any  # one row for all, if they have no weights
    events: Any
    size: Any
    arithmetic: Arithmetic = FLOAT
    whole: Stack | None = None

    @property
    def origin(self) -> Stack:
        return self.whole or self

    def rows(self, index: Any) -> Stack:
        shares = self.shares[index] if self.shares.ndim > 1 else self.shares
        events = None if self.events is None else self.events[index]
        return Stack(self.points[index], shares, events, self.size[index])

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
        order = np.argsort(self.points, 1)
        below = np.take_along_axis(np.broadcast_to(self.shares, order.shape), order, 1).cumsum(1)
        places = ((below < half).sum(1) for half in HALVES)
        rows = np.arange(len(order))
        return tuple(self.points[rows, order[rows, place]] for place in places)

    @cached_property
    def probe(self) -> Stack:
        """The first few of each row, on which to measure the rounding error of a term."""
        shares = self.shares[..., :PROBE] / self.shares[..., :PROBE].sum(-1, keepdims=True)
        events = None if self.events is None else self.events[:, :PROBE]
        few = np.ascontiguousarray(self.points[:, :PROBE])
        return Stack(few, shares, events, self.size, TRACKED, self)

    def statistics(self, formula: Formula, constants: Values) -> Values:
        columns = _each(constants, np.s_[:, None]) | {"sample": _Columns(self)}
        return _each(self.arithmetic.call(formula, columns), np.s_[:, 0])

    def means(self, terms: Callable[..., Values]) -> Values:
        x = Tracked.exact(self.points) if self.arithmetic is TRACKED else self.points
        found = terms(x) if self.events is None else terms(x, self.events)
        return {name: self.averaged(term) for name, term in found.items()}

    def averaged(self, term: Any) -> Any:
        term = self.arithmetic.names["log"](term.argument) if isinstance(term, Log) else term
        if isinstance(term, Tracked):
            error = term.error + ROUNDING * abs(term.value)
            return Tracked(np.vecdot(term.value, self.shares), np.vecdot(error, self.shares))
        return np.vecdot(term, self.shares)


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
            centres.append(centre.value if isinstance(centre, Tracked) else centre)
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
        rest = _each({name: values[name] for name in names}, np.s_[:, None]).values()
        found: Values = self.sample.means(lambda *seen: (some or terms)(*seen, *rest))
        return found

    def __call__(self, points: Any, ascents: Any = None) -> tuple[Any, Any, Any]:
        part = self if len(points) == len(self.sample.size) else self.rows(ascents)
        return part.at(points, [slice(None)])
