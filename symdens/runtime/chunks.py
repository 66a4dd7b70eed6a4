"""A sample that stays on disk or on Dask's workers, and is summed a chunk at a time."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial, reduce
from itertools import accumulate
from math import inf
from typing import Any, TypeVar, cast

import numpy as np

from .arithmetic import Formula, Values
from .blocks import BLOCK
from .data import as_column, as_sample, checked, sample_of
from .errors import DataError
from .inputs import COLUMNS, Options, Places, columns, empty
from .ledger import Ledger
from .model import Model
from .sample import HALVES, Sample
from .tracked import rounded

CHUNK = 2**21  # observations of a memory-mapped array that are in memory at once
SKETCH = 40_000
MOST_GATHERED = 2 * 10**8
FAN = 8  # results that one task of the tree merges
_SIGN = 2**63
Result = TypeVar("Result")
Work = Callable[[Sample], Result]
Merge = Callable[[Result, Result], Result]


def is_chunked(data: Any) -> bool:
    if type(data) is np.ndarray:
        return False
    lazy = hasattr(data, "__dask_graph__") and hasattr(data, "chunks")
    return bool(lazy or (isinstance(data, np.memmap) and data.size > CHUNK))


def require_room(data: Any) -> None:
    """For the jobs that need every observation at hand."""
    if is_chunked(data) and data.size > MOST_GATHERED:
        raise DataError(
            f"This fit needs all the data in memory, which is limited to {MOST_GATHERED:,} numbers "
            f"of a Dask or memory-mapped array, but there are {data.size:,}. Fit a part of them."
        )


def read(
    model: Model, known: Values, data: Any, options: Options, may_be_empty: bool = False
) -> Sample:
    """The caller's data as a sample; in chunks, if they come so and sums over them suffice."""
    if is_chunked(data) and data.shape[1:] in ((), (1,)) and not (model.kinks or model.tied):
        data = data[:, 0] if data.shape[1:] else data
        return Chunked.of(model, known, Source(data, options), may_be_empty)
    require_room(data)
    return as_sample(data, options, may_be_empty)


@dataclass(frozen=True)
class Source:
    """The array, and the options whose columns are cut where it is."""

    data: Any
    options: Options

    def reduce(self, work: Work[Result], merge: Merge[Result]) -> Result | None:
        """Work on each chunk that holds an observation, and merge the results in their order."""
        arrays = {k: v for k, v in self.options.items() if k in COLUMNS}
        arrays = {k: v if hasattr(v, "chunks") else np.asanyarray(v) for k, v in arrays.items()}
        for name in (
            k for k, v in arrays.items() if v.ndim != 1 or abs(v.size - self.data.size) > 0
        ):
            raise DataError(f"{name} needs one entry for each observation. Check its shape.")
        policy = {k: v for k, v in self.options.items() if k not in COLUMNS}
        leaf, join = partial(_leaf, work, policy, tuple(arrays)), partial(_joined, merge)
        every = [self.data, *arrays.values()]
        if isinstance(self.data, np.ndarray):
            starts = range(0, len(self.data), CHUNK)
            parts = (leaf(i, *(a[i : i + CHUNK] for a in every)) for i in starts)
            return cast(Result, reduce(join, parts))
        import dask.array

        every = [dask.array.asarray(each) for each in every]
        if np.isnan(self.data.size):  # a filter has made the chunks' lengths unknown
            every = [each.copy().compute_chunk_sizes() for each in every]
        chunks = every[0].chunks
        pieces = zip(*(each.rechunk(chunks).to_delayed() for each in every), strict=True)
        leaf, join = (dask.delayed(each, traverse=False) for each in (leaf, join))
        tasks = [
            leaf(i, *row) for i, row in zip(accumulate(chunks[0], initial=0), pieces, strict=False)
        ]
        while len(tasks) > 1:
            tasks = [join(*tasks[i : i + FAN]) for i in range(0, len(tasks), FAN)]
        found: Result | None = tasks[0].compute()
        return found


@np.errstate(all="ignore")
def _leaf(work: Work[Result], policy: Options, names: Any, offset: int, x: Any, *more: Any) -> Any:
    options = {**policy, **dict(zip(names, more, strict=True))}
    sample = sample_of(columns(as_column(x), options, Places(offset=offset)))
    return work(sample) if len(sample.points) or getattr(work, "counts", False) else None


def _joined(merge: Merge[Result], *results: Result | None) -> Result | None:
    found = [each for each in results if each is not None]
    return reduce(merge, found) if found else None


@dataclass(frozen=True)
class Summary:
    """`sketch` is a seeded draw from the observations, in a random order."""

    size: float
    low: float
    high: float
    sketch: Sample
    ledger: Ledger | None = None
    omitted: int = 0

    @staticmethod
    def of(sample: Sample) -> Summary:
        if not (count := len(sample.points)):
            return Summary(0, inf, -inf, sample, omitted=sample.places.omitted)
        chances = None if sample.weights is None else sample.weights / sample.size
        picks = np.random.default_rng(sample.places.offset).choice(count, SKETCH, p=chances)
        sketch = replace(Sample(**sample.taken(picks)), weights=None)
        return Summary(sample.size, sample.min, sample.max, sketch, None, sample.places.omitted)

    def __add__(self, other: Summary) -> Summary:
        omitted, size = self.omitted + other.omitted, self.size + other.size
        if not (self.size and other.size):
            return replace(self if self.size else other, omitted=omitted)
        cut, order = round(SKETCH * self.size / size), np.random.default_rng(0).permutation(SKETCH)
        ours, theirs = self.sketch.taken(slice(cut)), other.sketch.taken(slice(cut, None))
        both: Values = {k: np.append(v, theirs[k])[order] for k, v in ours.items() if v is not None}
        ledger = self.ledger + other.ledger if self.ledger and other.ledger else None
        low, high = min(self.low, other.low), max(self.high, other.high)
        return Summary(size, low, high, Sample(**both), ledger, omitted)


@dataclass(frozen=True)
class _FirstPass:
    """Checks a chunk, and takes the statistics that no iteration changes."""

    model: Model
    known: Values
    counts = True  # even a chunk that holds only missing values

    def __call__(self, sample: Sample) -> Summary:
        model, known = self.model, self.known
        if not len(sample.points):
            return Summary.of(sample)
        reach = model.extent(known)
        inside = checked(sample, reach, model.label, model.variable)
        ledger = None if model.median else Ledger.of(model, inside, known)
        return replace(Summary.of(sample), ledger=ledger)


@dataclass(eq=False)
class Chunked(Sample):
    """Its `points` are only a sketch. Its size, extremes and means are those of all the data."""

    source: Source = field(kw_only=True)
    summary: Summary = field(kw_only=True)
    is_checked = True

    @staticmethod
    def of(model: Model, known: Values, source: Source, may_be_empty: bool) -> Sample:
        summary = source.reduce(_FirstPass(model, known), Summary.__add__)
        assert summary
        places, sketch = Places(omitted=summary.omitted), summary.sketch
        if not summary.size:
            if not may_be_empty:
                raise empty(places)
            return Sample(np.empty(0), places=places)
        return Chunked(
            sketch.points, events=sketch.events, places=places, source=source, summary=summary
        )

    @cached_property
    def size(self) -> Any:
        return self.summary.size

    @cached_property
    def min(self) -> Any:
        return np.float64(self.seen(self.summary.low))

    @cached_property
    def max(self) -> Any:
        return np.float64(self.seen(self.summary.high))

    def __reduce__(self) -> tuple[Any, ...]:
        given = {name: getattr(self, name) for name in ("events", "places", "source", "summary")}
        return partial(Chunked, **given), (self.points,)

    def reduce(self, work: Work[Result], merge: Merge[Result]) -> Result:
        units = partial(_in_units, work, self.shift, self.scale)
        found = self.source.reduce(units, merge)
        assert found is not None
        return found

    @property
    def ledger(self) -> Ledger | None:
        return None if self.shift or self.scale != 1 else self.summary.ledger

    def statistics(self, formula: Formula, constants: Values) -> Values:
        if self.ledger is None:
            return super().statistics(formula, constants)
        return {name: rounded(entry.value) for name, entry in self.ledger.entries.items()}

    def means(self, terms: Callable[..., Values], step: int = BLOCK) -> Values:
        return self.reduce(partial(_shares, terms, step, self.size), _added)

    @cached_property
    def middle(self) -> tuple[Any, ...]:
        """By the digits of each float's rank among all floats: four passes in constant memory."""
        if self.whole:
            return tuple(self.seen(x) for x in self.whole.middle)
        counts = cache(lambda *known: self.reduce(partial(_digit_counts, *known), np.add))

        def select(level: float) -> Any:
            prefix = 0
            for shift in (48, 32, 16, 0):
                running = np.append(0, np.cumsum(counts(prefix, shift)))
                digit = min(running.searchsorted(level), running.argmax()) - 1
                prefix, level = prefix << 16 | int(digit), level - running[digit]
            return np.uint64(prefix ^ (_SIGN if prefix & _SIGN else 2**64 - 1)).view(float)

        return tuple(select(self.size * share) for share in HALVES)


def _digit_counts(prefix: int, shift: int, sample: Sample) -> Any:
    """The weight of each next digit, among the ranks that start with the prefix."""
    bits = sample.points.view(np.uint64)
    ranks = np.where(np.signbit(sample.points), ~bits, bits | _SIGN) >> shift
    chosen = ranks >> 16 == prefix
    digits = (ranks[chosen] & 0xFFFF).astype(np.intp)
    return np.bincount(digits, sample.taken(chosen)["weights"], 2**16)


def _in_units(work: Work[Result], shift: float, scale: float, sample: Sample) -> Result:
    return work(sample.in_units(shift, scale))


def _shares(terms: Callable[..., Values], step: int, size: float, sample: Sample) -> Values:
    return {name: mean * (sample.size / size) for name, mean in sample.means(terms, step).items()}


def _added(first: Values, second: Values) -> Values:
    return {name: value + second[name] for name, value in first.items()}
