"""Split data into groups, and hold a fit for each."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from .chunks import require_room
from .errors import DataError, NoSolutionError
from .inputs import COLUMNS, RANGE, Columns, Options, Places, as_floats, columns, empty, is_missing
from .result import Fit, Scored
from .unknowns import critical

One = Callable[[Any, Options], Fit]


@dataclass(frozen=True)
class Grouping:
    """The observations, sorted by group. Group i has `counts[i]` of them, from `starts[i]`."""

    columns: Columns
    counts: Any
    labels: Any
    shape: tuple[int, ...]  # of each result

    @staticmethod
    def of(data: Any, options: Options, rank: int = 0) -> Grouping:
        """`rank` is the number of axes of one observation."""
        require_room(data)
        x = as_floats(data)
        if "by" in options and "axis" in options:
            raise DataError("Groups come from by or from axis, but both were given. Pass one.")
        if "by" in options:
            x = x[:, 0] if x.shape[1:] == (1,) and not rank else x
            if x.ndim != rank + 1:
                raise DataError(f"The data have shape {x.shape}. With by, pass one sequence.")
            labels, codes = _coded(options["by"], len(x), options.get("nan_policy") == "omit")
            found = columns(np.where(_column(codes < 0, rank), np.nan, x), options)
            codes = codes if found.places.kept is None else codes[found.places.kept]
            found = found.at(np.argsort(codes, kind="stable"))
            counts, shape = np.bincount(codes, minlength=len(labels)), labels.shape
        else:
            found, shape, length = _along(x, options, rank)
            labels, kept = np.arange(int(np.prod(shape))), found.places.kept
            counts = np.full(len(labels), length)
            counts = counts if kept is None else np.bincount(kept // length, minlength=len(labels))
        if not len(found.x):
            raise empty(found.places)
        return Grouping(found, counts, labels, shape)

    @cached_property
    def starts(self) -> Any:
        return np.cumsum(self.counts) - self.counts

    def member(self, i: int) -> tuple[Any, Options]:
        """The data of one group, and the options that go with them."""
        rows = slice(self.starts[i], self.starts[i] + self.counts[i])
        return self.columns.x[rows], {k: column[rows] for k, column in self.columns.others.items()}

    def fit(self, model: Any, one: One, many: Callable[[Grouping, Table], None] | None) -> Fits:
        """All together as far as `many` can; what it leaves, `one` at a time."""
        table = Table([each.label for each in model.unknowns], self.counts)
        if many:
            many(self, table)
        seen: dict[bytes, Fit | str] = {}
        for i in np.flatnonzero(table.status == "").tolist():
            x, options = self.member(i)
            key = b"".join(np.asarray(each, float).tobytes() for each in (x, *options.values()))
            if key not in seen:
                try:
                    seen[key] = one(x, options)
                except NoSolutionError as error:
                    seen[key] = str(error)
                except DataError as error:
                    raise DataError(f"In group {self.labels[i]!s:.60}, {error}") from None
            table.enter(i, seen[key])
            table.n[i] = options["weights"].sum() if "weights" in options else len(x)
        return Fits(self, table, one)


def _column(values: Any, rank: int) -> Any:
    return values.reshape(-1, *[1] * rank)


def _coded(by: Any, count: int, omit: bool) -> tuple[Any, Any]:
    """The sorted labels, and each observation's place among them; −1 if it has none."""
    given = np.ma.getdata(by) if isinstance(by, np.ma.MaskedArray) else np.asarray(by)
    if given.dtype.kind == "f" and hasattr(by, "to_list") and (given != given).any():
        given = np.array(by.to_list(), object)  # whole numbers beside a null would be rounded
    if given.dtype.kind == "U" and isinstance(by, list | tuple) and {*map(type, by)} != {str}:
        given = np.array(by, object)  # or NaN would become a label
    if given.shape != (count,):
        raise DataError(
            f"by has the shape {given.shape}, but there are {count} observations. Give one label "
            "for each."
        )
    missing = np.ma.getmaskarray(by) if isinstance(by, np.ma.MaskedArray) else np.zeros(count, bool)
    if given.dtype == object:  # hashing is far quicker than comparing Python's objects
        first: dict[Any, int] = {}
        codes = np.fromiter((first.setdefault(k, len(first)) for k in given), np.intp, count)
        given, missing = (
            np.fromiter(first, object),
            missing | np.array([*map(is_missing, first)])[codes],
        )
    else:
        codes, missing = np.arange(count), missing | (given != given)
    if missing.any() and not omit:
        raise DataError(
            f'by[{missing.argmax()}] is missing. Fill it in, or pass nan_policy="omit".'
        )
    present = np.bincount(codes[~missing], minlength=len(given)) > 0
    try:
        labels, places = np.unique(given[present], return_inverse=True)
    except TypeError:
        raise DataError(
            "The labels in by cannot be sorted. Make them all text, or all numbers."
        ) from None
    return labels, np.where(missing, -1, np.append(places, -1)[np.cumsum(present)[codes] - 1])


def _along(x: Any, options: Options, rank: int) -> tuple[Columns, tuple[int, ...], int]:
    """The columns with one group after another, the groups' shape, and their length."""
    outer = x.shape[: x.ndim - rank]
    try:
        axis = normalize_axis_index(options["axis"], len(outer))
    except (TypeError, ValueError):
        raise DataError(
            f"The data have no axis {options['axis']!r:.40}. Check their shape."
        ) from None
    flat = dict(options)
    for name in (n for n in COLUMNS if n in options):
        column = as_floats(options[name], name)
        if column.shape == (outer[axis],):
            column = column.reshape(-1, *[1] * (len(outer) - axis - 1))
        elif column.shape != outer and (column.ndim or name not in RANGE):
            raise DataError(f"{name} has the shape {column.shape}. Give it the data's, {outer}.")
        flat[name] = np.moveaxis(np.broadcast_to(column, outer), axis, -1).ravel()
    x = np.moveaxis(x, axis, len(outer) - 1)
    places = Places(shape=x.shape[: len(outer)], axis=axis)
    return (
        columns(x.reshape(-1, *x.shape[len(outer) :]), flat, places),
        places.shape[:-1],
        outer[axis],
    )


@dataclass
class Table:
    """What is known of each group so far. One with no status is yet to be fitted."""

    names: list[str]
    counts: Any
    alone: dict[int, Fit] = field(default_factory=dict)

    def __post_init__(self) -> None:
        size, count = len(self.names), len(self.counts)
        self.params, self.stderr = np.full((2, count, size), np.nan)
        self.correlations = np.full((count, size, size), np.nan)
        self.loglik, self.n = np.full(count, np.nan), self.counts.astype(float)
        self.status = np.where(self.counts == 0, "no_data", "").astype("U10")
        self.note = np.full(count, "", object)
        self.kinked = np.zeros(count, bool)  # fitted together, but its errors need an integral

    def enter(self, i: int, found: Fit | str) -> None:
        if isinstance(found, str):
            self.status[i], self.note[i] = "no_maximum", found
        else:
            self.alone[i], self.status[i], self.note[i] = found, found.status, found.note
            self.loglik[i] = found.loglik


class Fits(Scored[Any]):
    """A fit for each group: what `Fit` holds, with one entry for each of the sorted `labels`.

    A group whose status is no_maximum or no_data has NaN. `fits[label]` is one group's own `Fit`.
    """

    def __init__(self, groups: Grouping, table: Table, one: One) -> None:
        self._groups, self._table, self._one = groups, table, one
        self.labels, self.omitted = groups.labels, groups.columns.places.omitted
        self.loglik, self.status, self.note, self.n = (
            self._shaped(each) for each in (table.loglik, table.status, table.note, table.n)
        )
        self.params = self._by_name(table.params, lambda fit: fit.params)

    def _shaped(self, values: Any) -> Any:
        return values.reshape(*self._groups.shape, *values.shape[1:])

    def _gathered(self, column: Any, of: Callable[[Fit], Any]) -> Any:
        """A column of the table, with the entries of the groups that were fitted alone."""
        own = {i: of(fit) for i, fit in self._table.alone.items()}
        shape = np.shape(next(iter(own.values()), column[0]))
        column = (
            column.copy() if shape == column.shape[1:] else np.full((len(column), *shape), np.nan)
        )
        for i, value in own.items():
            column[i] = value
        return self._shaped(column)

    def _by_name(self, table: Any, of: Callable[[Fit], Any]) -> dict[str, Any]:
        def entry(name: str) -> Callable[[Fit], Any]:
            return lambda fit: of(fit)[name]

        return {n: self._gathered(table[:, j], entry(n)) for j, n in enumerate(self._table.names)}

    def _settle_kinks(self) -> None:
        for i in np.flatnonzero(self._table.kinked).tolist():
            self._at(i)

    @cached_property
    def stderr(self) -> dict[str, Any]:
        self._settle_kinks()
        return self._by_name(self._table.stderr, lambda fit: fit.stderr)

    @cached_property
    @np.errstate(all="ignore")
    def cov(self) -> Any:
        self._settle_kinks()
        errors = self._table.stderr
        whole = self._table.correlations * errors[:, None] * errors[:, :, None]
        return self._gathered(whole, lambda fit: fit.cov)

    @cached_property
    def _free(self) -> int:
        alone = next(iter(self._table.alone.values()), None)
        return alone._details.free() if alone else len(self._table.names)

    def interval(self, level: float = 0.95) -> dict[str, tuple[Any, Any]]:
        """Wald's. For the profile's, ask one group's own fit."""
        return self._wald(critical(level), self.stderr)

    def _at(self, i: int) -> Fit:
        if i not in self._table.alone:
            self._table.alone[i] = self._one(*self._groups.member(i))
        return self._table.alone[i]

    def __getitem__(self, label: Any) -> Fit:
        if len(shape := self._groups.shape) > 1:
            return self._at(int(np.ravel_multi_index(label, shape)))
        if not len(found := np.flatnonzero(self.labels == label)):
            raise KeyError(label)
        return self._at(int(found[0]))

    def __iter__(self) -> Iterator[Any]:
        shape = self._groups.shape
        return iter(self.labels.tolist()) if len(shape) == 1 else np.ndindex(*shape)

    def __len__(self) -> int:
        return len(self.labels)

    def __repr__(self) -> str:
        return f"Fits(labels={self.labels!r}, params={self.params!r}, status={self.status!r})"
