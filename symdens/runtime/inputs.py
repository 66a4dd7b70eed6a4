"""Read what the caller passed: the data, and the columns and options that go with them."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from numbers import Number
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .errors import DataError

PLAIN = ("weights", "nan_policy")
GROUPING = ("by", "axis")
CENSORING = ("right_censored", "left_censored", "interval_end", "truncated")
RANGE = ("truncated[0]", "truncated[1]")  # its two ends, once they are taken apart
COLUMNS = ("weights", *CENSORING[:3], *RANGE)
OPTIONS = (*PLAIN, *GROUPING, *CENSORING)
Options = Mapping[str, Any]


def split(given: Options, allowed: Collection[str], what: str) -> tuple[Options, Options]:
    """The options that were set, and the constants."""
    if not given or given.keys().isdisjoint(OPTIONS):
        return {}, given
    options = {k: v for k, v in given.items() if k in OPTIONS and v is not None}
    for name in (name for name in options if name not in allowed):
        advice = "Derive with derive_ml(family, censored=True)" * (name in CENSORING)
        raise DataError(f"{what} takes no {name}. {advice or 'Leave it out'}.")
    if not (isinstance(policy := options.get("nan_policy", "raise"), str) and policy in _POLICIES):
        raise DataError(f'nan_policy is {policy!r:.40}, but has to be "raise" or "omit".')
    if "truncated" in options:
        if not (isinstance(ends := options.pop("truncated"), tuple | list) and len(ends) == 2):
            raise DataError("truncated is a pair, such as (0, None). Each end may be a column.")
        options |= {name: end for name, end in zip(RANGE, ends, strict=True) if end is not None}
    return options, {k: v for k, v in given.items() if k not in OPTIONS}


_POLICIES = ("raise", "omit")


def as_floats(data: Any, name: str = "data") -> NDArray[np.float64]:
    """The data as float64 of any shape, with NaN for what is missing; no copy if none is needed."""
    if type(data) is np.ndarray and data.dtype == float:
        return data
    if hasattr(data, "__dask_graph__"):
        data = data.compute()  # NumPy's own conversion would drop a mask
    rows = (
        data if isinstance(data, list | tuple) and data and not isinstance(data[0], Number) else ()
    )
    if any(isinstance(row, np.ma.MaskedArray) for row in rows):
        data = [as_floats(row, name) for row in rows]
    if isinstance(data, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(data), np.nan, as_floats(data.data, name))
    if hasattr(data, "__next__"):
        data = list(data)
    try:
        array = np.asarray(data)
    except ValueError:
        raise DataError(f"The rows of {name} differ in length. Give them all one shape.") from None
    if array.dtype.kind not in "biuf":
        dates, array = array.dtype.kind in "mM", np.array(data, dtype=object)
        for i, item in enumerate(array.flat):
            if is_missing(item) and not dates:
                array.flat[i] = np.nan
            elif dates or isinstance(item, complex) or not isinstance(item, Number | np.bool_):
                raise DataError(f"{name}[{i}] is {item!r:.60}, which is not a real number.")
    try:
        return array.astype(float, copy=False)
    except OverflowError:
        raise DataError(f"A number in {name} is past 1.8e308. Change the units.") from None


def is_missing(item: Any) -> bool:
    """None, NaN, NumPy's masked constant, or pandas's NA."""
    if item is None or item is np.ma.masked or type(item).__name__ == "NAType":
        return True
    return isinstance(item, float | np.floating) and bool(np.isnan(item))


@dataclass(frozen=True)
class Places:
    """Where the observations stood in what the caller passed, and how many were missing."""

    kept: Any = None  # their indices, if some were left out
    offset: int = 0  # of this block in a longer array
    shape: tuple[int, ...] = ()  # of the data, if they were flattened
    axis: int = 0  # which of the caller's axes is the last in `shape`
    omitted: int = 0

    def __call__(self, i: int) -> str:
        i = self.offset + int(i if self.kept is None else self.kept[i])
        if not self.shape:
            return str(i)
        *index, last = np.unravel_index(i, self.shape)
        return ", ".join(map(str, [*index[: self.axis], last, *index[self.axis :]]))


@dataclass(frozen=True)
class Columns:
    """Observations along the first axis, and a number for each under the name of its option."""

    x: Any
    others: Mapping[str, Any] = field(default_factory=dict)
    places: Places = Places()

    def only(self, chosen: Any, omitted: int = 0) -> Columns:
        """The observations in a mask."""
        return self if chosen.all() else self.at(np.flatnonzero(chosen), omitted)

    def at(self, kept: Any, omitted: int = 0) -> Columns:
        before = self.places
        places = replace(
            before,
            kept=kept if before.kept is None else before.kept[kept],
            omitted=before.omitted + omitted,
        )
        return Columns(self.x[kept], {k: v[kept] for k, v in self.others.items()}, places)

    def require(self, name: str, holds: Any, rule: str) -> None:
        """Raise DataError for the first entry of a column that breaks the rule."""
        if not holds.all():
            value = self.others.get(name, self.x)[i := int(np.argmin(holds))]
            found = "missing (NaN)" if np.isnan(value) else f"{value:.15g}"
            raise DataError(f"{name}[{self.places(i)}] is {found}, but {rule}.")


def columns(x: Any, options: Options, places: Places = Places()) -> Columns:
    """Floats with their weights and masks, less those that are omitted or have no weight."""
    others = {}
    for name in (n for n in COLUMNS if n in options):
        column = as_floats(options[name], name)
        column = np.full(len(x), column) if name in RANGE and not column.ndim else column
        if column.shape not in (x.shape[:1], (len(x), 1)):
            raise DataError(
                f"{name} has the shape {column.shape}, but there are {len(x)} observations. "
                "Give one entry for each."
            )
        others[name] = column.reshape(len(x))
    found = Columns(x, others, places)
    if options.get("nan_policy") == "omit":
        missing = np.isnan(x).any(tuple(range(1, x.ndim)))
        for name in others.keys() - {"interval_end"}:  # there NaN says that there is no interval
            missing |= np.isnan(others[name])
        found = found.only(~missing, int(missing.sum()))
    for name in (n for n in CENSORING[:2] if n in others):
        mask = found.others[name]
        found.require(name, (mask == 0) | (mask == 1), "a mask holds True or False. Correct it")
    if "right_censored" in others and "start" in options:
        # To have outlasted the start of the support says nothing.
        found = found.only((found.others["right_censored"] == 0) | ~(found.x <= options["start"]))
    weights = found.others.get("weights")
    if weights is None or (weights.min(initial=1) > 0 and weights.sum() < np.inf):
        return found
    rule = "a weight is a finite number, 0 or more. Correct it"
    found.require("weights", (weights >= 0) & (weights < np.inf), rule)
    if weights.sum() == np.inf:
        raise DataError("No float can hold the sum of the weights. Scale them down.")
    return found.only(weights > 0)


def empty(places: Places) -> DataError:
    if places.kept is None and not places.omitted:
        return DataError("The data are empty. Pass at least one observation.")
    return DataError(
        "Every observation is missing, has no weight, or is censored where the support starts. "
        "Pass at least one that counts."
    )
