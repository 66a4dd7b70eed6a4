"""The statistics layer: every mean over the data is taken here."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from typing import Any, ClassVar, TypeVar, cast

import numpy as np

from .arithmetic import FLOAT, TRACKED, Arithmetic, Formula, Values
from .blocks import BLOCK, in_blocks
from .inputs import Places
from .tracked import ROUNDING, UNDERFLOW, Tracked, parts
from .wide import WIDE, Wide

ROW = 4096  # below the length at which BLAS starts threads, whose number would change the sum
SHORT = 10_000  # the longest dot product that it leaves to one thread
HALVES = (0.5 - 1e-13, 0.5 + 1e-13)  # so that no rounding of weights breaks a tie for the median
RUN = 256  # the longest whose rounding the audit allows for: on tied data it all falls one way
LONG = 4 * BLOCK  # for one term, which has few temporaries
PROBE = 48
_ONES = np.ones(SHORT)
_IN_ORDER = Places()
Term = Callable[..., Any]
Result = TypeVar("Result")


@dataclass(slots=True)
class Log:
    """The term ln(argument). Its sum needs only one logarithm for a product of many values."""

    argument: Any


@dataclass(slots=True)
class Square:
    """The term argument², summed without a temporary."""

    argument: Any


@dataclass(eq=False)
class Sample:
    """Observations with optional frequencies, seen as (points − shift) · scale.

    A small stand-in for a larger sample names that as its `whole`, and takes its order statistics
    from there. With `events`, which are 0 where an observation is censored, a term takes those too.
    """

    points: Any
    weights: Any = None
    shift: float = 0.0
    scale: float = 1.0
    arithmetic: Arithmetic = FLOAT
    whole: Sample | None = None
    events: Any = None
    places: Places = _IN_ORDER
    is_checked: ClassVar[bool] = False  # against the support, as it was read

    def __post_init__(self) -> None:
        plain = self.arithmetic is FLOAT and len(self.points) <= SHORT and not self.is_checked
        # What a term takes, if one dot product can sum it.
        self.short: tuple[Any, ...] = ()
        if plain:
            self.short = (self.seen(self.points), *[self.events] * (self.events is not None))
        if self.weights is None and not self.is_checked:
            self.size = len(self.points)

    def taken(self, index: Any) -> dict[str, Any]:
        """The fields that hold a number for each observation, for some observations."""
        every = {"points": self.points, "weights": self.weights, "events": self.events}
        return {name: None if column is None else column[index] for name, column in every.items()}

    def reduce(self, work: Callable[[Sample], Result], merge: Callable[..., Result]) -> Result:
        """Work on each part of the sample and merge the results. This one is in one part."""
        return work(self)

    def statistics(self, formula: Formula, constants: Values) -> Values:
        found: Values = self.arithmetic.call(formula, {"sample": self, **constants})
        return found

    def _stand_in(self, arithmetic: Arithmetic, fields: dict[str, Any]) -> Sample:
        units: dict[str, Any] = {"shift": self.shift, "scale": self.scale}
        return Sample(**fields, **units, arithmetic=arithmetic, whole=self.whole or self)

    def seen(self, points: Any) -> Any:
        points = points - self.shift if self.shift else points
        return points * self.scale if self.scale != 1 else points

    @cached_property
    def size(self) -> Any:
        return (
            Wide.of(self.weights).sum() if self.arithmetic is WIDE else _plain(self.weights.sum())
        )

    @property
    def origin(self) -> Sample:
        """The sample that this one stands in for, or itself."""
        return self.whole.origin if self.whole else self

    @cached_property
    def min(self) -> Any:
        if self.whole:
            return self.arithmetic.number(self.seen(self.whole.min))
        return self.points[self.points.argmin()] if self.short else self.points.min()

    @cached_property
    def max(self) -> Any:
        if self.whole:
            return self.arithmetic.number(self.seen(self.whole.max))
        return self.points[self.points.argmax()] if self.short else self.points.max()

    @cached_property
    def middle(self) -> tuple[Any, ...]:
        """The two middle observations, which are one and the same when their number is odd."""
        if self.whole:
            return tuple(self.arithmetic.number(self.seen(x)) for x in self.whole.middle)
        if self.weights is None:
            ordered = np.partition(self.points, half := len(self.points) // 2)
            return ordered[half] if self.size % 2 else ordered[:half].max(), ordered[half]
        order = np.argsort(self.points)
        below = np.cumsum(self.weights[order])
        return tuple(self.points[order[below.searchsorted(below[-1] * half)]] for half in HALVES)

    def median(self, term: Term) -> Any:
        """The median of a monotone term."""
        low, high = self.middle
        return term(low) / 2 + term(high) / 2

    def mean(self, term: Term) -> Any:
        if self.short:
            return self._short_sum(term(*self.short)) / self.size
        return self.means(lambda *seen: {"": term(*seen)}, LONG)[""]

    def mean_and_variance(self, term: Term) -> tuple[Any, Any]:
        centre, offset, variance = self.centred(term)
        return centre + offset, variance

    def centred(self, term: Term) -> tuple[Any, Any, Any]:
        """A centre, the mean's offset from it, and the variance: one pass that loses no digits."""
        if self.short:
            centre = self._short_sum(values := term(*self.short)) / self.size
            offset = self._short_sum(gaps := values - centre) / self.size
            square = gaps.dot(gaps if self.weights is None else gaps * self.weights) / self.size
            return centre, offset, square - offset * offset

        def about(centre: Any) -> tuple[Any, Any]:
            def powers(*seen: Any) -> Values:
                return {"1": (y := term(*seen) - centre if centre else term(*seen)), "2": Square(y)}

            both = self.means(powers, LONG)
            return both["1"], both["2"] - both["1"] ** 2

        event = () if self.events is None else (1,)
        low, centre, high = (parts(term(x, *event))[0] for x in self._quartiles)
        centre = centre if abs(centre) > 3 * abs(high - low) else 0  # which saves a subtraction
        offset, variance = about(centre)
        if offset**2 > 32 * variance:
            centre = centre + parts(offset)[0]
            offset, variance = about(centre)
        return centre, offset, variance

    def means(self, terms: Callable[..., Values], step: int = BLOCK) -> Values:
        """The mean of each named term along its last axis, `step` observations at a time."""
        if self.short and len(self.points) <= step:
            return {n: self._short_sum(t) / self.size for n, t in terms(*self.short).items()}

        def sums(block: Any) -> Values:
            x, weights = self.points[block], None if self.weights is None else self.weights[block]
            if self.arithmetic.context is None:
                x = self.seen(Wide.of(x) if self.arithmetic is WIDE else x)
                x = Tracked.exact(x) if self.arithmetic is TRACKED else x
            found = terms(x) if self.events is None else terms(x, self.events[block])
            return {name: self._sum(term, weights) for name, term in found.items()}

        if self.arithmetic.context or self.arithmetic is WIDE:
            count = len(self.points)
            found = (
                [*map(sums, range(count))]
                if self.arithmetic.context
                else in_blocks(sums, count, 4 * ROW)
            )
            return {name: sum(each[name] for each in found) / self.size for name in found[0]}
        found = in_blocks(sums, len(self.points), step)
        if len(found) == 1:
            return {name: total / self.size for name, total in found[0].items()}
        return {
            name: np.array([each[name] for each in found]).T.sum(-1) / self.size
            for name in found[0]
        }

    def _short_sum(self, term: Any) -> Any:
        weights = _ONES[: len(self.points)] if self.weights is None else self.weights
        if isinstance(term, Log) and self.weights is None:
            return mean_log(term.argument, weights)
        if isinstance(term, Log | Square):
            term = np.log(term.argument) if isinstance(term, Log) else term.argument**2
        if term.ndim > 1:  # the starts of a search, which need few digits
            return np.vecdot(term, weights)
        return term.dot(weights) if len(term) <= RUN else _total(term, self.weights)

    def _sum(self, term: Any, weights: Any) -> Any:
        z = term.argument if isinstance(term, Log | Square) else term
        long = weights is None and self.arithmetic is FLOAT and z.shape[-1] >= ROW
        if long and not isinstance(term, Log):
            return _long_sum(z, isinstance(term, Square))
        if long and (total := _sum_of_logs(z)) is not None:
            return total
        if isinstance(term, Log) and isinstance(z, Wide) and weights is None:
            return z.sum_of_logs()
        if isinstance(term, Square):
            term = z * z
        elif isinstance(term, Log):
            term = self.arithmetic.names["log"](z)
            if isinstance(term, Tracked):  # a long sum rounds once more, in its products
                term = Tracked(term.value, term.error + ROUNDING)
        if self.arithmetic.context is not None:
            return term * weights
        if isinstance(term, Tracked):
            error = _total(term.error + ROUNDING * abs(term.value), weights)
            lost = 0 if weights is None else UNDERFLOW * len(weights)  # in the products
            return Tracked(_total(term.value, weights), error + lost)
        if self.arithmetic is WIDE:
            return (Wide.of(term) if weights is None else Wide.of(term) * weights).sum()
        return _total(term, weights)

    @property
    def probe(self) -> Sample:
        """A few of the points, on which to measure the rounding error of a term."""
        return self._stand_in(TRACKED, self.taken(slice(None, None, len(self.points) // PROBE + 1)))

    @property
    def widened(self) -> Sample:
        return self._stand_in(WIDE, self.taken(slice(None)))

    @property
    def _quartiles(self) -> Any:
        """Rough ones, from a few of the points."""
        points = np.sort(self.points[:: len(self.points) // PROBE + 1])
        points = points[[len(points) * i // 4 for i in (1, 2, 3)]]
        return points if self.arithmetic.context else map(self.arithmetic.number, self.seen(points))

    def in_units(self, shift: float, scale: float) -> Sample:
        return replace(self, shift=shift, scale=scale, whole=self)

    def thinned(self, size: int) -> Sample:
        """A stand-in of about this size: quantiles of a larger, seeded subsample."""
        if len(self.points) <= size:
            return self
        rows = cast(Any, slice(None))
        if len(self.points) > 32 * size and (self.weights is None or self._even):
            rows = _picks(len(self.points), 8 * size)
        points, weights, events = self.taken(rows).values()
        if weights is None and events is None:
            fields = {"points": np.sort(points)[_ranks(len(points), size)]}
            return self._stand_in(self.arithmetic, fields)
        order = np.argsort(points) if events is None else np.lexsort((points, events))
        running = np.cumsum(np.ones(len(order)) if weights is None else weights[order])
        picks = order[running.searchsorted((np.arange(size) + 0.5) / size * running[-1])]
        fields = {"points": points[picks], "events": None if events is None else events[picks]}
        return self._stand_in(self.arithmetic, fields)

    @cached_property
    def _even(self) -> bool:
        """Whether no weight is so large that a subsample would miss it."""
        return bool(self.weights.max() * len(self.points) < 30 * self.size)

    def joined(self, earlier: Sample | None) -> Sample:
        """A copy of these observations, after the earlier ones."""
        both = [earlier, self] if earlier else [self]
        points = np.concatenate([each.points for each in both])
        if all(each.weights is None for each in both):
            return Sample(points)
        counts = [np.ones(len(s.points)) if s.weights is None else s.weights for s in both]
        return Sample(points, np.concatenate(counts)).tallied()

    def __reduce__(self) -> tuple[Any, ...]:
        given = {"events": self.events, "places": self.places}
        return partial(Sample, **given), (self.points, self.weights, self.shift, self.scale)

    def tallied(self) -> Sample:
        """The same sample as its distinct values and their counts."""
        low, width = self.min, self.max - self.min + 1

        def count(block: slice) -> Any:
            places = (x := self.points[block] - low).astype(np.intp)
            weights = None if self.weights is None else self.weights[block]
            return np.bincount(places, weights, int(width)) if (places == x).all() else None

        short = width <= BLOCK and low == np.floor(low)
        found = in_blocks(count, len(self.points)) if short else [None]
        if any(each is None for each in found):  # they are not a short run of integers
            values, places = np.unique(self.points, return_inverse=True)
            counts = np.bincount(places, self.weights, len(values)).astype(float)
        else:
            values, counts = low + np.arange(width), np.array(found, float).sum(0)
        return Sample(values[counts > 0], counts[counts > 0])


@lru_cache(maxsize=8)
def _picks(length: int, count: int) -> Any:
    return np.sort(np.random.default_rng(0).integers(length, size=count))


@lru_cache(maxsize=16)
def _ranks(length: int, count: int) -> Any:
    return ((np.arange(count) + 0.5) / count * length).astype(int)


def _plain(number: Any) -> Any:
    return float(number) if isinstance(number, np.number) else number


def mean_log(z: Any, shares: Any) -> Any:
    """Σ share·ln z, for equal shares."""
    if len(shares) <= RUN:
        return np.log(z).dot(shares) if z.ndim == 1 else np.vecdot(np.log(z), shares)
    total = _sum_of_logs(z) if z.size >= ROW // 2 else None
    return (_total(np.log(z), None) if total is None else total) * shares[0]


def _sum_of_logs(z: Any) -> Any:
    """With one logarithm for each product of 16; None if one of those leaves the floats."""
    whole = z.shape[-1] // 16 * 16
    try:
        with np.errstate(over="raise", under="raise"):
            products = np.multiply.reduce(z[..., :whole].reshape(*z.shape[:-1], 16, -1), -2)
    except FloatingPointError:
        return None
    if not np.minimum.reduce(z, None) > 0:
        return None
    total = np.add.reduce(np.log(products), -1)
    return total + np.add.reduce(np.log(z[..., whole:]), -1) if whole < z.shape[-1] else total


def _long_sum(z: Any, square: bool) -> Any:
    """The sum over a long block, or that of its squares, by way of BLAS."""
    whole, row = z.shape[-1] // ROW * ROW, ROW if square else RUN  # a variance is already centred
    rows, rest = z[..., :whole].reshape(*z.shape[:-1], whole // row, row), z[..., whole:]
    total = np.vecdot(rows, rows if square else _ONES[:row]).sum(-1)
    return total + (rest * rest if square else rest).sum(-1) if rest.size else total


def _total(term: Any, weights: Any) -> Any:
    return np.add.reduce(term if weights is None else term * weights, -1)
